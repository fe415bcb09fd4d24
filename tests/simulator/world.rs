//! Plays a scenario on a simulated clock. Each program acts only on what has reached it.

use std::collections::{BTreeMap, BTreeSet};

use super::history::{
    Call, CallId, Event, Fact, History, IntentId, Outcome, Purpose, Record, RecordId, Request, Send, SendId, Source,
    State, Step, Try, TryId, token,
};
use super::scenario::{Commit, Errors, Fault, Intent, Keys, Millis, Mishap, SECOND, Scenario, Slip, Steps, Tool};

const NETWORK: Millis = 8;
const WORK: Millis = 120;
const SLOW_WORK: Millis = 15 * SECOND;
const CLIENT_TIMEOUT: Millis = 10 * SECOND;
const RESTART: Millis = 1500;
const SDK_BACKOFF: Millis = 300;
const VOIDED_AFTER: Millis = 20 * SECOND;
pub const SERVER_BACKOFF: Millis = 200;

pub fn play(scenario: &Scenario) -> History {
    let mut world = World::new(scenario);
    world.log(Source::Client, Fact::Started);
    world.log(Source::Server, Fact::Started);
    for (id, intent) in scenario.intents.iter().enumerate() {
        let start = 2 * SECOND + intent.starts_at;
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

type Work<'a> = Box<dyn FnOnce(&mut World<'a>) + 'a>;

struct World<'a> {
    scenario: &'a Scenario,
    history: History,
    now: Millis,
    agenda: BTreeMap<(Millis, usize), Work<'a>>,
    planned: usize,
    faults: Vec<std::slice::Iter<'a, Fault>>,
    looked_up: BTreeSet<IntentId>,
    next_rpc_id: usize,
    client_down_until: Millis,
    server_down_until: Millis,
    awaited_by_client: BTreeSet<CallId>,
    /// The calls that the server is working on, and since when.
    handling: BTreeMap<CallId, Millis>,
    /// What each call will answer once its mail is out.
    results: BTreeMap<CallId, Outcome>,
    mailed: BTreeSet<IntentId>,
    sends: Vec<Send>,
    /// The sends whose connection is open, with the status of each try that the proxy has finished with.
    open_sends: BTreeMap<SendId, Vec<u16>>,
    awaited_tries: BTreeSet<TryId>,
}

impl<'a> World<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        Self {
            scenario,
            history: History::default(),
            now: 0,
            agenda: BTreeMap::new(),
            planned: 0,
            faults: scenario.intents.iter().map(|intent| intent.faults.iter()).collect(),
            looked_up: BTreeSet::new(),
            next_rpc_id: 1,
            client_down_until: 0,
            server_down_until: 0,
            awaited_by_client: BTreeSet::new(),
            handling: BTreeMap::new(),
            results: BTreeMap::new(),
            mailed: BTreeSet::new(),
            sends: Vec::new(),
            open_sends: BTreeMap::new(),
            awaited_tries: BTreeSet::new(),
        }
    }

    fn after(&mut self, delay: Millis, step: impl FnOnce(&mut Self) + 'a) {
        self.planned += 1;
        self.agenda.insert((self.now + delay, self.planned), Box::new(step));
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
        let has_failed = outcome.is_error() || matches!(outcome, Outcome::Declined(_));
        match purpose {
            Purpose::Act if has_failed && attempt < client.attempts => {
                self.after(client.backoff, move |world| world.call(intent, Purpose::Act, Some(call)));
            }
            Purpose::Act if has_failed => {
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
        let first = match self.scenario.server.steps {
            _ if self.history.calls[call].purpose == Purpose::Lookup => Step::Search,
            _ if !self.intent_of(call).tool.writes() => Step::Main,
            Steps::ReadsFirst => Step::ReadAccount,
            Steps::SearchesFirst => Step::Search,
            Steps::One | Steps::ThenMails => Step::Main,
        };
        self.after(2, move |world| world.request(call, first));
    }

    fn request(&mut self, call: CallId, step: Step) {
        if !self.handling.contains_key(&call) {
            return;
        }
        let request = Request { id: self.history.requests.len(), call, step, sent_at: self.now };
        self.history.requests.push(request);
        self.log(Source::Server, Fact::RequestSent(request));
        if step != Step::Mail {
            return self.send(request);
        }
        // Mail goes to another host, whose logs nobody has.
        let fails = self.intent_of(call).mail_fails && self.mailed.insert(self.history.calls[call].intent);
        let outcome = if fails { Outcome::Status(429) } else { Outcome::Done };
        self.after(WORK, move |world| world.end_request(request, outcome));
    }

    fn end_request(&mut self, request: Request, outcome: Outcome) {
        let (call, server) = (request.call, self.scenario.server);
        if !self.handling.contains_key(&call) {
            return;
        }
        self.log(Source::Server, Fact::RequestEnded(request, outcome.clone()));
        let is_the_job = request.step == Step::Main || self.history.calls[call].purpose == Purpose::Lookup;
        let made = self.history.requests.iter().filter(|other| (other.call, other.step) == (call, request.step));
        if is_the_job && outcome.may_pass() && made.count() < server.attempts {
            self.log(Source::Server, Fact::WillRetry(call));
            return self.after(SERVER_BACKOFF, move |world| world.request(call, request.step));
        }
        let stands = |record: &&RecordId| self.history.ledger[**record].status(self.now) == "confirmed";
        let result = match (request.step, outcome.records().iter().find(stands)) {
            (Step::Main, Some(_)) if server.steps == Steps::ThenMails => {
                self.results.insert(call, outcome);
                return self.after(2, move |world| world.request(call, Step::Mail));
            }
            _ if is_the_job => outcome,
            (Step::Mail, _) => self.results.remove(&call).filter(|_| !outcome.is_error()).unwrap_or(outcome),
            (_, Some(&found)) => Outcome::Replayed(found),
            (_, None) => return self.after(2, move |world| world.request(call, Step::Main)),
        };
        self.after(2, move |world| world.answer(call, result));
    }

    fn answer(&mut self, call: CallId, outcome: Outcome) {
        let Some(since) = self.handling.remove(&call) else { return };
        let told = match &outcome {
            _ if outcome.is_error() && self.scenario.server.errors == Errors::Hidden => Outcome::Unexplained,
            _ => outcome.clone(),
        };
        self.log(Source::Server, Fact::CallEnded { call, outcome, took: self.now - since });
        self.after(NETWORK, move |world| world.end_call(call, told));
    }

    fn cancel(&mut self, call: CallId) {
        let Some(since) = self.handling.remove(&call) else { return };
        self.abandon_sends(call);
        self.log(Source::Server, Fact::CallEnded { call, outcome: Outcome::Cancelled, took: self.now - since });
    }

    fn crash_server(&mut self) {
        self.server_down_until = self.now + RESTART;
        self.next_rpc_id = 1;
        self.after(RESTART, |world| world.log(Source::Server, Fact::Started));
        for call in std::mem::take(&mut self.handling).into_keys() {
            self.abandon_sends(call);
            self.after(NETWORK, move |world| world.end_call(call, Outcome::ServerGone));
        }
    }

    fn abandon_sends(&mut self, call: CallId) {
        for send in self.sends.clone().into_iter().filter(|send| send.request.call == call) {
            self.hang_up(send);
        }
    }
}

/// The supplier's SDK, inside the server.
impl World<'_> {
    fn send(&mut self, request: Request) {
        if !self.handling.contains_key(&request.call) {
            return;
        }
        let send = Send { id: self.sends.len(), request, sent_at: self.now };
        self.sends.push(send);
        self.open_sends.insert(send.id, Vec::new());
        self.after(NETWORK, move |world| world.begin_try(send));
        self.after(self.scenario.server.timeout, move |world| {
            if world.hang_up(send) {
                world.end_send(send, Outcome::TimedOut);
            }
        });
    }

    fn end_send(&mut self, Send { request, .. }: Send, outcome: Outcome) {
        let sent = self.sends.iter().filter(|send| send.request == request).count();
        match outcome.may_pass() && sent <= self.scenario.server.sdk_retries {
            true => self.after(SDK_BACKOFF, move |world| world.send(request)),
            false => self.end_request(request, outcome),
        }
    }

    /// Closes the connection, which stops nothing at the supplier. Returns whether it was still open.
    fn hang_up(&mut self, send: Send) -> bool {
        self.close(send, Outcome::Cancelled)
    }

    fn close(&mut self, send: Send, outcome: Outcome) -> bool {
        let Some(upstream) = self.open_sends.remove(&send.id) else { return false };
        if self.scenario.proxy.is_some() {
            self.log(Source::ProxyAccess, Fact::SendEnded(send, outcome, upstream));
        }
        true
    }
}

/// The proxy, or the bare connection where there is none.
impl World<'_> {
    fn begin_try(&mut self, send: Send) {
        let this = Try { id: self.history.tries.len(), send };
        self.history.tries.push(this);
        self.awaited_tries.insert(this.id);
        if let Some(proxy) = self.scenario.proxy {
            self.after(proxy.timeout, move |world| world.end_try(this, Outcome::TimedOut));
        }
        self.serve(this);
    }

    fn end_try(&mut self, this: Try, mut outcome: Outcome) {
        let is_awaited = self.awaited_tries.remove(&this.id);
        let Some(upstream) = self.open_sends.get_mut(&this.send.id).filter(|_| is_awaited) else { return };
        upstream.push(outcome.proxy_status());
        let is_first = upstream.len() == 1;
        if let Some(proxy) = self.scenario.proxy.filter(|_| outcome.status().is_none()) {
            self.log(Source::ProxyErrors, Fact::TryEnded(this, outcome.clone()));
            if proxy.resends && is_first {
                return self.begin_try(this.send);
            }
            outcome = Outcome::Status(outcome.proxy_status());
        }
        self.close(this.send, outcome.clone());
        self.end_send(this.send, outcome);
    }
}

/// The supplier.
impl World<'_> {
    fn serve(&mut self, this: Try) {
        let Request { call, step, .. } = this.send.request;
        let intent = self.history.calls[call].intent;
        match step {
            Step::Search => return self.reply(this, WORK, self.search(intent)),
            Step::ReadAccount | Step::Mail => return self.reply(this, NETWORK, Outcome::Done),
            Step::Main => {}
        }
        match self.faults[intent].next().copied().unwrap_or(Fault::None) {
            Fault::None => self.work_and_reply(this, WORK, State::Stands),
            Fault::Slow => self.work_and_reply(this, SLOW_WORK, State::Stands),
            Fault::Declined => self.work_and_reply(this, WORK, State::Declined),
            Fault::ConnectionRefused => self.after(2, move |world| world.end_try(this, Outcome::ConnectionRefused)),
            Fault::Refused(status) => self.reply(this, NETWORK, Outcome::Status(status)),
            Fault::Obscured(commit, mishap) => {
                match commit {
                    Commit::Never => {}
                    Commit::AtOnce => drop(self.work(this, WORK, State::Stands)),
                    Commit::Late => drop(self.work(this, SLOW_WORK, State::Stands)),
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

    fn work_and_reply(&mut self, this: Try, duration: Millis, state: State) {
        let outcome = self.work(this, duration, state);
        self.reply(this, duration + 2, outcome);
    }

    fn work(&mut self, this: Try, duration: Millis, state: State) -> Outcome {
        let (plan, call) = (self.intent_of(this.send.request.call), &self.history.calls[this.send.request.call]);
        if !plan.tool.writes() {
            return Outcome::Done;
        }
        let key = call.key.clone().filter(|_| !self.scenario.server.drops_key);
        let outcome = match key.as_deref().and_then(|key| self.remembered(key)) {
            Some(first) if self.history.ledger[first].committed_at > self.now => return Outcome::Status(409),
            Some(first) => Outcome::Replayed(first),
            None => {
                let (id, intent, committed_at) = (self.history.ledger.len(), call.intent, self.now + duration);
                let is_voided = plan.is_voided && state == State::Stands && self.history.records(intent).count() == 0;
                let state = if is_voided { State::VoidedAt(committed_at + VOIDED_AFTER) } else { state };
                let receipt = format!("{}-{}", plan.tool.record()[..3].to_uppercase(), 44_812 + id);
                self.history.ledger.push(Record { id, receipt, intent, made_by: this, key, committed_at, state });
                if state == State::Declined { Outcome::Declined(id) } else { Outcome::Created(id) }
            }
        };
        let fact = Fact::TryEnded(this, outcome.clone());
        let is_exported = !matches!(outcome, Outcome::Replayed(_)) && plan.tool == Tool::CreateOrder;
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
        let is_kept = |record: &Record| record.state != State::Declined && self.now < record.committed_at + retention;
        self.history.ledger.iter().position(|record| record.key.as_deref() == Some(key) && is_kept(record))
    }

    fn search(&self, intent: IntentId) -> Outcome {
        if self.scenario.intents[intent].lookup.is_some_and(|lookup| lookup.fails) {
            return Outcome::Status(503);
        }
        let indexed_until = self.now - self.scenario.supplier.lookup_lag;
        let found = self.history.records(intent).filter(|record| record.committed_at <= indexed_until);
        Outcome::Found(found.map(|record| record.id).collect())
    }

    fn reply(&mut self, this: Try, delay: Millis, outcome: Outcome) {
        self.after(delay, move |world| {
            // A record or a replay has its own line already.
            if !matches!(outcome, Outcome::Created(_) | Outcome::Replayed(_) | Outcome::Declined(_)) {
                world.log(Source::Supplier, Fact::TryEnded(this, outcome.clone()));
            }
            world.after(NETWORK, move |world| world.end_try(this, outcome));
        });
    }
}
