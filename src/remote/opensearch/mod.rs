//! Fetches from an OpenSearch cluster the lines that a verdict needs.
//!
//! The cluster first filters for lines that may be about a call. Those are judged, and each failing action's ids and
//! moments are followed to its other lines, until nothing new turns up.

mod cluster;
mod documents;
mod leads;
mod query;

use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::Value;

use self::cluster::{Cluster, ClusterError};
use self::documents::{Hit, Hits};
use self::leads::{Lead, Leads};
use self::query::QueryScope;
use crate::base::time::{Moment, Span};
use crate::config::OpenSearch;
use crate::input::Input;
use crate::model::codes::Kind;
use crate::model::query::{Query, Selection};
use crate::model::report::Report;

/// Up to this many documents, one request for all of them is cheaper than filtering.
const FEW: u64 = 2000;
/// An attempt can belong with one that came ten minutes before it.
const MARGIN: Span = Span::minutes(15);
/// A token in more documents than this names a host or a session, and not one action.
const COMMON: u64 = 200;
/// With more leads than this in one round, reading everything is faster than following them.
const MANY_LEADS: usize = 2000;
const MAX_ROUNDS: usize = 8;
const BATCH: usize = 64;

/// Gives the verdicts on what has been fetched so far.
pub type Judge<'a> = dyn Fn(&[Input], &Query) -> Result<Report> + 'a;

pub fn fetch(settings: &OpenSearch, query: &Query, judge: &Judge<'_>) -> Result<Vec<Input>> {
    let cluster = Cluster::new(settings)?;
    let scope = QueryScope::new(settings, start(settings, query));
    let selection = Selection { all: !query.selection.refs.is_empty(), ..query.selection.clone() };
    let mut search = LogSearch {
        documents: Hits::new(settings.max_documents()),
        leads: Leads::default(),
        has_read_all: false,
        judged: None,
        query: Query { selection, ..query.clone() },
        cluster,
        scope,
        judge,
    };
    match search.run(settings.read_all) {
        Ok(()) => {}
        Err(failure) if search.documents.is_empty() => bail!("cannot search {}: {failure}", search.cluster.name()),
        Err(failure) => search.cluster.gaps.push(format!("the search stopped early: {failure}")),
    }
    let LogSearch { cluster, documents, scope, .. } = search;
    if documents.is_empty() {
        match cluster.gaps.first() {
            Some(gap) => bail!("cannot search {}: {gap}", cluster.name()),
            None => bail!("{} holds no documents{scope}; check --index and --since", cluster.name()),
        }
    }
    Ok(documents.inputs(cluster.gaps))
}

/// Where the filtering starts. It has no end, since a later attempt changes an earlier one's verdict.
fn start(settings: &OpenSearch, query: &Query) -> Option<Moment> {
    let Some(since) = query.selection.since else { return settings.since.map(|age| query.now - age - MARGIN) };
    let Some(wall) = since.wall() else { return Some(query.now - Span::DAY - Span::DAY) };
    // With no zone stated, take the one in which that time came first.
    let offset = since.offset.or(query.zone.map(|zone| zone.offset_at(wall))).unwrap_or(Span::minutes(14 * 60));
    Some(wall - offset - MARGIN)
}

struct LogSearch<'a> {
    cluster: Cluster,
    scope: QueryScope,
    documents: Hits,
    leads: Leads,
    has_read_all: bool,
    /// The latest report, and on how many documents.
    judged: Option<(usize, Rc<Report>)>,
    query: Query,
    judge: &'a Judge<'a>,
}

impl LogSearch<'_> {
    fn run(&mut self, read_all: bool) -> Result<(), ClusterError> {
        let [in_window, untimed] = self.cluster.count(&self.scope.any_time(), &self.scope.count_filters())?[..] else {
            return Err(ClusterError::not_a_search());
        };
        if untimed > 0 {
            self.cluster.gaps.push(self.scope.untimed(untimed));
        }
        let references: Vec<_> = self.query.selection.refs.iter().cloned().map(Lead::Reference).collect();
        if read_all || in_window <= FEW {
            self.read_all()?;
        }
        let references = self.leads.unseen(references);
        self.follow(references)?;
        if !self.has_read_all
            && (self.query.selection.refs.is_empty() || self.report()?.is_none_or(|report| report.actions.is_empty()))
        {
            self.read_calls()?;
        }
        for _ in 0..MAX_ROUNDS {
            let before = self.documents.len();
            self.follow_report()?;
            if self.documents.len() == before {
                return Ok(());
            }
        }
        self.read_all()
    }

    fn report(&mut self) -> Result<Option<Rc<Report>>, ClusterError> {
        let count = self.documents.len();
        if count > self.judged.as_ref().map_or(0, |(judged, _)| *judged) {
            let report = (self.judge)(&self.documents.inputs(Vec::new()), &self.query);
            self.judged = Some((count, Rc::new(report.map_err(|error| ClusterError::Other(format!("{error:#}")))?)));
        }
        Ok(self.judged.as_ref().map(|(_, report)| Rc::clone(report)))
    }

    /// Whether no lead could find anything more.
    fn has_everything(&self) -> bool {
        self.has_read_all && !self.scope.has_start()
    }

    fn read_all(&mut self) -> Result<(), ClusterError> {
        if !std::mem::replace(&mut self.has_read_all, true) {
            self.read(&self.scope.in_window(query::everything()), |_| true)?;
        }
        Ok(())
    }

    fn read_calls(&mut self) -> Result<(), ClusterError> {
        match self.read(&self.scope.in_window(query::about_calls()), |_| true) {
            // A cluster may forbid such a query, and logs may use none of its words.
            Err(ClusterError::TooComplex(_)) => self.read_all(),
            Ok(()) if self.report()?.is_none_or(|report| report.summary.actions == 0) => self.read_all(),
            outcome => outcome,
        }
    }

    fn follow_report(&mut self) -> Result<(), ClusterError> {
        if self.has_everything() {
            return Ok(());
        }
        let Some(report) = self.report()? else { return Ok(()) };
        let mut leads = leads::of(&report, &self.documents);
        if !self.query.selection.refs.is_empty() {
            // A write may have been planned again under another reference.
            let open = report.actions.iter().filter(|action| action.kind == Kind::Write && action.class.is_some());
            leads.extend(open.filter(|action| action.tool != "unknown").map(|action| Lead::Tool(action.tool.clone())));
        }
        let mut leads = self.leads.unseen(leads);
        if leads.len() > MANY_LEADS {
            self.read_all()?;
            leads.retain(|lead| matches!(lead, Lead::Reference(_)));
        }
        self.follow(leads)
    }

    fn follow(&mut self, mut leads: Vec<Lead>) -> Result<(), ClusterError> {
        if self.has_everything() {
            return Ok(());
        }
        leads.sort();
        leads.chunks(BATCH).try_for_each(|batch| self.follow_batch(batch))
    }

    /// How many leads fit in one query depends on how many fields the indices have.
    fn follow_batch(&mut self, leads: &[Lead]) -> Result<(), ClusterError> {
        match self.read_leads(leads) {
            Err(ClusterError::TooComplex(_)) if leads.len() > 1 => {
                let (first, second) = leads.split_at(leads.len() / 2);
                self.follow_batch(first)?;
                self.follow_batch(second)
            }
            Err(ClusterError::TooComplex(_)) => self.read_all(),
            outcome => outcome,
        }
    }

    fn read_leads(&mut self, leads: &[Lead]) -> Result<(), ClusterError> {
        let queries: Vec<_> = leads.iter().map(|lead| self.scope.for_lead(lead, self.has_read_all)).collect();
        let counts = self.cluster.count(&self.scope.any_time(), &queries)?;
        let is_worth_it = |lead: &Lead, count| count > 0 && (count <= COMMON || !matches!(lead, Lead::Token(_)));
        let (leads, queries): (Vec<&Lead>, Vec<Value>) = leads
            .iter()
            .zip(queries)
            .zip(counts)
            .filter(|((lead, _), count)| is_worth_it(lead, *count))
            .map(|(pair, _)| pair)
            .unzip();
        if leads.is_empty() {
            return Ok(());
        }
        self.read(&self.scope.any_of(queries), |document| leads.iter().any(|lead| lead.leads_to(document)))
    }

    fn read(&mut self, query: &Value, is_wanted: impl Fn(&Hit) -> bool) -> Result<(), ClusterError> {
        let documents = &mut self.documents;
        self.cluster.scroll(query, &self.scope.newest_first(), &mut |hit| {
            let document = Hit::of(hit)?;
            if is_wanted(&document) { documents.add(document) } else { Ok(()) }
        })
    }
}
