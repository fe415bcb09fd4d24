//! Plays a scenario on a simulated clock. Each program acts only on what has reached it.

use std::collections::{BTreeMap, BTreeSet};

use super::history::{
    Call, CallId, Event, Fact, History, IntentId, Outcome, Purpose, Record, RecordId, RequestId, Source, Try, TryId,
    token,
};
use super::scenario::{Commit, Fault, Intent, Keys, Millis, Mishap, SECOND, Scenario, Slip};

const NETWORK: Millis = 8;
const WORK: Millis = 120;
const SLOW_WORK: Millis = 15 * SECOND;
const CLIENT_TIMEOUT: Millis = 10 * SECOND;
const RESTART: Millis = 1500;
pub const SERVER_BACKOFF: Millis = 200;

pub fn play(scenario: &Scenario) -> History {
    let mut world = World::new(scenario);
    world.log(Source::Client, Fact::Started);
    world.log(Source::Server, Fact::Started);
    for (id, intent) in scenario.intents.iter().enumerate() {
        let start = SECOND + intent.starts_at;
        world.after(start, move |world| world.call(id, Purpose::Act, None));
        if intent.slip == Some(Slip::DispatchesTwice) {
            world.after(start + 20, move |world| world.call(id, Purpose::Repeat, None));
        }
    }
    while let Some(((due, _), step)) = world.agenda.pop_first() {
        // Distinct events get distinct times: two equal lines are, by the rules, one event logged twice.
        world.now = due.max(world.now + 1);
        step(&mut world);
    }
    world.history
}

type Step<'a> = Box<dyn FnOnce(&mut World<'a>) + 'a>;

struct World<'a> {
    scenario: &'a Scenario,
    history: History,
    now: Millis,
    agenda: BTreeMap<(Millis, usize), Step<'a>>,
    steps_planned: usize,
    faults: Vec<std::slice::Iter<'a, Fault>>,
    looked_up: BTreeSet<IntentId>,
    next_rpc_id: usize,
    client_down_until: Millis,
    server_down_until: Millis,
    awaited_by_client: BTreeSet<CallId>,
    /// The calls that the server is working on, and since when.
    handling: BTreeMap<CallId, Millis>,
    requests: Vec<Request>,
    awaited_tries: BTreeSet<TryId>,
}

struct Request {
    call: CallId,
    sent_at: Millis,
    open: bool,
    /// The status of each try that the proxy has finished with.
    upstream: Vec<u16>,
}

impl<'a> World<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        Self {
            scenario,
            history: History::default(),
            now: 0,
            agenda: BTreeMap::new(),
            steps_planned: 0,
            faults: scenario.intents.iter().map(|intent| intent.faults.iter()).collect(),
            looked_up: BTreeSet::new(),
            next_rpc_id: 1,
            client_down_until: 0,
            server_down_until: 0,
            awaited_by_client: BTreeSet::new(),
            handling: BTreeMap::new(),
            requests: Vec::new(),
            awaited_tries: BTreeSet::new(),
        }
    }

    fn after(&mut self, delay: Millis, step: impl FnOnce(&mut Self) + 'a) {
        self.steps_planned += 1;
        self.agenda.insert((self.now + delay, self.steps_planned), Box::new(step));
    }

    fn log(&mut self, source: Source, fact: Fact) {
        self.history.events.push(Event { at: self.now, source, fact });
    }

    fn intent_of(&self, call: CallId) -> &'a Intent {
        &self.scenario.intents[self.history.calls[call].intent]
    }
}

/// The client.
impl World<'_> {
    fn call(&mut self, intent: IntentId, purpose: Purpose, retry_of: Option<CallId>) {
        if self.now <= self.client_down_until {
            return self.after(RESTART, move |world| world.call(intent, purpose, retry_of));
        }
        let call = self.history.calls.len();
        let key = match self.scenario.client.keys {
            _ if purpose == Purpose::Lookup || !self.scenario.intents[intent].tool.writes() => None,
            Keys::None => None,
            Keys::Stable => Some(token(1, intent)),
            Keys::FreshEachAttempt => Some(token(2, call)),
        };
        let attempt = retry_of.map_or(1, |earlier| self.history.calls[earlier].attempt + 1);
        self.next_rpc_id += 1;
        let (rpc_id, sent_at) = (self.next_rpc_id, self.now);
        self.history.calls.push(Call { intent, purpose, attempt, retry_of, rpc_id, key, sent_at });
        self.awaited_by_client.insert(call);
        self.log(Source::Client, Fact::CallBegan(call));
        self.after(NETWORK, move |world| world.receive_call(call));
        self.after(CLIENT_TIMEOUT, move |world| world.end_call(call, Outcome::NoAnswer));
    }

    fn end_call(&mut self, call: CallId, outcome: Outcome) {
        if !self.awaited_by_client.remove(&call) {
            return;
        }
        if outcome == Outcome::NoAnswer && self.scenario.server.honours_cancellation {
            self.after(NETWORK, move |world| world.cancel(call));
        }
        self.follow_up(call, &outcome);
        let took = self.now - self.history.calls[call].sent_at;
        self.log(Source::Client, Fact::CallEnded { call, outcome, took });
    }

    fn follow_up(&mut self, call: CallId, outcome: &Outcome) {
        let Call { intent, purpose, attempt, .. } = self.history.calls[call];
        let (plan, client) = (self.intent_of(call), self.scenario.client);
        let repeat = move |world: &mut Self| world.call(intent, Purpose::Repeat, None);
        match purpose {
            Purpose::Act if outcome.is_error() && attempt < client.attempts => {
                self.after(client.backoff, move |world| world.call(intent, Purpose::Act, Some(call)));
            }
            Purpose::Act if outcome.is_error() => {
                if let Some(lookup) = plan.lookup.filter(|_| self.looked_up.insert(intent)) {
                    self.after(lookup.after, move |world| world.call(intent, Purpose::Lookup, None));
                }
            }
            Purpose::Act if plan.slip == Some(Slip::ReissuesAfterSuccess) => self.after(client.backoff, repeat),
            Purpose::Lookup if *outcome == Outcome::Found(Vec::new()) => {
                if plan.lookup.is_some_and(|lookup| lookup.retries_if_empty) {
                    self.after(SECOND, repeat);
                }
            }
            Purpose::Act | Purpose::Repeat | Purpose::Lookup => {}
        }
    }

    /// It comes back with no memory of its attempts, and starts each unanswered call over.
    fn crash_client(&mut self) {
        self.client_down_until = self.now + RESTART;
        self.next_rpc_id = 1;
        self.after(RESTART, |world| world.log(Source::Client, Fact::Started));
        for call in std::mem::take(&mut self.awaited_by_client) {
            let Call { intent, purpose, .. } = self.history.calls[call];
            self.after(2 * RESTART, move |world| world.call(intent, purpose, None));
        }
    }
}

/// The MCP server.
impl World<'_> {
    fn receive_call(&mut self, call: CallId) {
        if self.now <= self.server_down_until {
            return self.end_call(call, Outcome::ServerUnreachable);
        }
        self.handling.insert(call, self.now);
        self.log(Source::Server, Fact::CallBegan(call));
        self.after(2, move |world| world.send_request(call));
    }

    fn send_request(&mut self, call: CallId) {
        if !self.handling.contains_key(&call) {
            return;
        }
        let request = self.requests.len();
        self.requests.push(Request { call, sent_at: self.now, open: true, upstream: Vec::new() });
        self.log(Source::Server, Fact::RequestSent { call, request });
        self.after(NETWORK, move |world| world.begin_try(request));
        self.after(self.scenario.server.timeout, move |world| {
            if world.hang_up(request) {
                world.end_request(request, Outcome::TimedOut);
            }
        });
    }

    fn end_request(&mut self, request: RequestId, outcome: Outcome) {
        let call = self.requests[request].call;
        self.log_request_end(Source::Server, request, outcome.clone());
        let sent = self.requests.iter().filter(|request| request.call == call).count();
        let may_pass = outcome.is_error() && !matches!(outcome, Outcome::Status(401 | 422));
        if may_pass && sent < self.scenario.server.attempts {
            self.log(Source::Server, Fact::WillRetry(call));
            self.after(SERVER_BACKOFF, move |world| world.send_request(call));
        } else {
            self.after(2, move |world| world.answer(call, outcome));
        }
    }

    fn answer(&mut self, call: CallId, outcome: Outcome) {
        let Some(since) = self.handling.remove(&call) else { return };
        let told = match &outcome {
            _ if outcome.is_error() && self.scenario.server.hides_causes => Outcome::Unexplained,
            _ => outcome.clone(),
        };
        self.log(Source::Server, Fact::CallEnded { call, outcome, took: self.now - since });
        self.after(NETWORK, move |world| world.end_call(call, told));
    }

    fn cancel(&mut self, call: CallId) {
        let Some(since) = self.handling.remove(&call) else { return };
        self.abandon_requests(call);
        self.log(Source::Server, Fact::CallEnded { call, outcome: Outcome::Cancelled, took: self.now - since });
    }

    fn crash_server(&mut self) {
        self.server_down_until = self.now + RESTART;
        self.next_rpc_id = 1;
        self.after(RESTART, |world| world.log(Source::Server, Fact::Started));
        for call in std::mem::take(&mut self.handling).into_keys() {
            self.abandon_requests(call);
            self.after(NETWORK, move |world| world.end_call(call, Outcome::ServerGone));
        }
    }

    fn abandon_requests(&mut self, call: CallId) {
        for request in 0..self.requests.len() {
            if self.requests[request].call == call {
                self.hang_up(request);
            }
        }
    }

    /// Closes the connection, which stops nothing at the supplier. Returns whether it was still open.
    fn hang_up(&mut self, request: RequestId) -> bool {
        let was_open = std::mem::take(&mut self.requests[request].open);
        if was_open && self.scenario.proxy.is_some() {
            self.log_request_end(Source::ProxyAccess, request, Outcome::Cancelled);
        }
        was_open
    }

    fn log_request_end(&mut self, source: Source, request: RequestId, outcome: Outcome) {
        let Request { call, sent_at, ref upstream, .. } = self.requests[request];
        let (took, upstream) = (self.now - sent_at, upstream.clone());
        self.log(source, Fact::RequestEnded { call, request, outcome, took, upstream });
    }
}

/// The proxy, or the bare connection where there is none.
impl World<'_> {
    fn begin_try(&mut self, request: RequestId) {
        let this = Try { id: self.history.tries.len(), request, call: self.requests[request].call };
        self.history.tries.push(this);
        self.awaited_tries.insert(this.id);
        if let Some(proxy) = self.scenario.proxy {
            self.after(proxy.timeout, move |world| world.end_try(this, Outcome::TimedOut));
        }
        self.serve(this);
    }

    fn end_try(&mut self, this: Try, mut outcome: Outcome) {
        if !self.awaited_tries.remove(&this.id) || !self.requests[this.request].open {
            return;
        }
        if let Some(proxy) = self.scenario.proxy {
            self.requests[this.request].upstream.push(outcome.proxy_status());
            if outcome.status().is_none() {
                self.log(Source::ProxyErrors, Fact::TryEnded(this, outcome.clone()));
                if proxy.resends && self.requests[this.request].upstream.len() == 1 {
                    return self.begin_try(this.request);
                }
                outcome = Outcome::Status(outcome.proxy_status());
            }
            self.log_request_end(Source::ProxyAccess, this.request, outcome.clone());
        }
        self.requests[this.request].open = false;
        self.end_request(this.request, outcome);
    }
}

/// The supplier.
impl World<'_> {
    fn serve(&mut self, this: Try) {
        let Call { intent, purpose, .. } = self.history.calls[this.call];
        if purpose == Purpose::Lookup {
            return self.reply(this, WORK, self.search(intent));
        }
        match self.faults[intent].next().copied().unwrap_or(Fault::None) {
            Fault::None => self.work_and_reply(this, WORK),
            Fault::Slow => self.work_and_reply(this, SLOW_WORK),
            Fault::ConnectionRefused => self.after(2, move |world| world.end_try(this, Outcome::ConnectionRefused)),
            Fault::Refused(status) => self.reply(this, NETWORK, Outcome::Status(status)),
            Fault::Obscured(commit, mishap) => {
                match commit {
                    Commit::Never => {}
                    Commit::AtOnce => drop(self.work(this, WORK)),
                    Commit::Late => drop(self.work(this, SLOW_WORK)),
                }
                self.suffer(this, mishap);
            }
        }
    }

    fn suffer(&mut self, this: Try, mishap: Mishap) {
        match mishap {
            Mishap::Silence => {}
            Mishap::Reset => self.after(2 * WORK, move |world| world.end_try(this, Outcome::Reset)),
            Mishap::Status(status) => self.reply(this, 2 * WORK, Outcome::Status(status)),
            Mishap::ServerCrash => self.after(2 * WORK, Self::crash_server),
            Mishap::ClientCrash => self.after(2 * WORK, Self::crash_client),
        }
    }

    fn work_and_reply(&mut self, this: Try, duration: Millis) {
        let outcome = self.work(this, duration);
        self.reply(this, duration + 2, outcome);
    }

    fn work(&mut self, this: Try, duration: Millis) -> Outcome {
        let (tool, call) = (self.intent_of(this.call).tool, &self.history.calls[this.call]);
        if !tool.writes() {
            return Outcome::InStock;
        }
        let key = call.key.clone().filter(|_| !self.scenario.server.drops_key);
        let outcome = match key.as_deref().and_then(|key| self.remembered(key)) {
            Some(first) if self.history.ledger[first].committed_at > self.now => return Outcome::Status(409),
            Some(first) => Outcome::Replayed(first),
            None => {
                let record = self.history.ledger.len();
                self.history.ledger.push(Record {
                    receipt: format!("{}-{}", tool.record()[..3].to_uppercase(), 44_812 + record),
                    intent: call.intent,
                    made_by: this,
                    key,
                    committed_at: self.now + duration,
                });
                Outcome::Created(record)
            }
        };
        let fact = Fact::TryEnded(this, outcome.clone());
        let is_exported = matches!(outcome, Outcome::Created(_)) && tool.record() == "order";
        self.after(duration, move |world| {
            if is_exported {
                world.log(Source::Export, fact.clone());
            }
            world.log(Source::Supplier, fact);
        });
        outcome
    }

    fn remembered(&self, key: &str) -> Option<RecordId> {
        let retention = self.scenario.supplier.key_retention?;
        let ledger = &self.history.ledger;
        ledger
            .iter()
            .position(|record| record.key.as_deref() == Some(key) && self.now < record.committed_at + retention)
    }

    fn search(&self, intent: IntentId) -> Outcome {
        if self.scenario.intents[intent].lookup.is_some_and(|lookup| lookup.fails) {
            return Outcome::Status(503);
        }
        let indexed_until = self.now - self.scenario.supplier.lookup_lag;
        let is_found = |record: &Record| record.intent == intent && record.committed_at <= indexed_until;
        let ledger = self.history.ledger.iter().enumerate();
        Outcome::Found(ledger.filter(|(_, record)| is_found(record)).map(|(id, _)| id).collect())
    }

    fn reply(&mut self, this: Try, delay: Millis, outcome: Outcome) {
        self.after(delay, move |world| {
            // A commit or a replay has its own line already.
            if !matches!(outcome, Outcome::Created(_) | Outcome::Replayed(_)) {
                world.log(Source::Supplier, Fact::TryEnded(this, outcome.clone()));
            }
            world.after(NETWORK, move |world| world.end_try(this, outcome));
        });
    }
}
