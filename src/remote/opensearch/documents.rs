//! The documents fetched so far, put back into the order in which they were written.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::cluster::ClusterError;
use crate::base::time::Moment;
use crate::input::{Input, Origin, Stored};

pub struct Hit {
    index: String,
    /// `index/id`
    citation: String,
    pub time: Moment,
    /// Among those of one millisecond: the shipper's offset in the file, then the order of indexing.
    order: (Option<u64>, Option<u64>),
    /// `{"_source": ...}`, on one line.
    pub hit: String,
}

impl Hit {
    pub fn of(hit: &Value) -> Result<Self, ClusterError> {
        let (Some(index), Some(id)) = (hit["_index"].as_str(), hit["_id"].as_str()) else {
            return Err(ClusterError::not_a_search());
        };
        let source = &hit["_source"];
        if !source.is_object() {
            return Err(ClusterError::Other(format!(
                "{index} does not keep or show _source, so its lines cannot be read"
            )));
        }
        Ok(Self {
            index: index.to_owned(),
            citation: format!("{index}/{id}"),
            time: Moment(hit["sort"][0].as_i64().unwrap_or_default().saturating_mul(1000)),
            order: (source["log"]["offset"].as_u64().or(source["log.offset"].as_u64()), hit["_seq_no"].as_u64()),
            hit: json!({"_source": source}).to_string(),
        })
    }

    /// Daily or rolled-over indices hold one log.
    fn log(&self) -> &str {
        let dated = self.index.trim_end_matches(|c: char| c.is_ascii_digit() || "-._".contains(c));
        if self.index.len() - dated.len() > 5 { dated } else { &self.index }
    }
}

pub struct Hits {
    by_citation: HashMap<String, Hit>,
    limit: usize,
}

impl Hits {
    pub fn new(limit: usize) -> Self {
        Self { by_citation: HashMap::new(), limit }
    }

    pub fn len(&self) -> usize {
        self.by_citation.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_citation.is_empty()
    }

    pub fn get(&self, citation: &str) -> Option<&Hit> {
        self.by_citation.get(citation)
    }

    pub fn add(&mut self, document: Hit) -> Result<(), ClusterError> {
        if self.len() >= self.limit && self.get(&document.citation).is_none() {
            return Err(ClusterError::Other(format!(
                "more than {} documents match; narrow it with --since, --ref or query, or raise max_documents under [opensearch]",
                self.limit
            )));
        }
        self.by_citation.insert(document.citation.clone(), document);
        Ok(())
    }

    /// One input for each log. The first carries `gaps`.
    pub fn inputs(&self, mut gaps: Vec<String>) -> Vec<Input> {
        let mut logs: BTreeMap<&str, Vec<&Hit>> = BTreeMap::new();
        for document in self.by_citation.values() {
            logs.entry(document.log()).or_default().push(document);
        }
        let input = |(log, mut documents): (&str, Vec<&Hit>)| {
            documents.sort_by_key(|document| (document.time, document.order, &document.citation));
            let index = &documents[0].index;
            let stored = Stored {
                name: if documents.iter().all(|other| other.index == *index) {
                    index.clone()
                } else {
                    format!("{log}*")
                },
                text: documents.iter().flat_map(|document| [&document.hit, "\n"]).collect(),
                documents: documents.iter().map(|document| document.citation.clone()).collect(),
                gaps: std::mem::take(&mut gaps),
            };
            Input { origin: Origin::Stored(Arc::new(stored)), hop: None }
        };
        logs.into_iter().map(input).collect()
    }
}
