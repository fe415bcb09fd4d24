//! Draws a [`Scenario`] from a seed. The plainest choice comes first, so that a failure shrinks to its cause.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::scenario::{
    Client, Clock, Collected, Commit, DAY, Declared, Errors, Export, Fault, Ids, Intent, Keys, Layout, Layouts,
    Logging, Lookup, MINUTE, Mishap, Proxy, SECOND, Scenario, Server, Slip, Spelling, Steps, Supplier, Tool, Wording,
};

pub fn scenario() -> impl Strategy<Value = Scenario> {
    let stack = (client(), server(), option::weighted(0.4, proxy()), supplier());
    (vec(intent(), 1..=4), stack, logging(), declared(), chance(0.7)).prop_map(
        |(intents, (client, server, proxy, supplier), logging, declared, has_controls)| {
            let mut scenario = Scenario { intents, client, server, proxy, supplier, logging, declared };
            make_consistent(&mut scenario);
            // Healthy orders before and long after the rest, by which an export can be checked.
            if has_controls && scenario.logging.collected.export.is_some() {
                scenario.intents.extend([-SECOND, 30 * MINUTE].map(Intent::healthy));
            }
            scenario
        },
    )
}

/// Takes out what cannot be, and what the rules leave no way to detect.
fn make_consistent(scenario: &mut Scenario) {
    let Scenario { intents, client, server, proxy, logging, .. } = scenario;
    intents[0].is_twin = false;
    let first_tool = intents[0].tool;
    for intent in intents.iter_mut() {
        intent.tool = if intent.is_twin { first_tool } else { intent.tool };
        intent.lookup.take_if(|_| !intent.tool.writes() || !client.sends_reference);
        // With nothing to tie them, two successes are two orders.
        let is_tied = client.sends_reference || client.keys == Keys::Stable;
        intent.slip.take_if(|slip| *slip == Slip::ReissuesAfterSuccess && !is_tied);
    }
    // A wrong clock shows only in lines that an id links.
    if logging.ids != Ids::Request && logging.client_clock.misleads() {
        logging.client_clock = Clock::default();
    }
    if logging.ids != Ids::Request && (!client.sends_reference || (proxy.is_some() && logging.collected.proxy)) {
        logging.supplier_clock = Clock::default();
    }
    if !client.sends_reference {
        logging.collected.export = None;
        server.steps = if server.steps == Steps::SearchesFirst { Steps::ReadsFirst } else { server.steps };
    }
}

fn chance(probability: f64) -> impl Strategy<Value = bool> {
    proptest::bool::weighted(probability)
}

fn tool() -> impl Strategy<Value = Tool> {
    prop_oneof![
        6 => Just(Tool::CreateOrder),
        2 => Just(Tool::IssueRefund),
        1 => Just(Tool::GetStock),
        1 => Just(Tool::GetShippingLabel),
    ]
}

fn fault() -> impl Strategy<Value = Fault> {
    let commit = select(&[Commit::Never, Commit::AtOnce, Commit::Late]);
    let mishap = prop_oneof![
        4 => Just(Mishap::Silence),
        2 => Just(Mishap::Reset),
        3 => select(&[500, 503, 202]).prop_map(Mishap::Status),
        1 => Just(Mishap::ServerCrash),
        1 => Just(Mishap::ClientCrash),
    ];
    prop_oneof![
        1 => Just(Fault::None),
        1 => Just(Fault::Slow),
        2 => Just(Fault::ConnectionRefused),
        3 => select(&[429, 422, 401]).prop_map(Fault::Refused),
        1 => Just(Fault::Declined),
        6 => (commit, mishap).prop_map(|(commit, mishap)| Fault::Obscured(commit, mishap)),
    ]
}

prop_compose! {
    fn intent()(
        tool in tool(),
        starts_at in prop_oneof![0..SECOND, 0..30 * SECOND],
        faults in vec(fault(), 0..=5),
        slip in option::weighted(0.12, select(&[Slip::DispatchesTwice, Slip::ReissuesAfterSuccess])),
        lookup in option::weighted(0.5, lookup()),
        (is_twin, mail_fails, is_voided) in (chance(0.15), chance(0.5), chance(0.1)),
    ) -> Intent {
        Intent { tool, starts_at, faults, slip, lookup, is_twin, mail_fails, is_voided }
    }
}

prop_compose! {
    fn lookup()(
        after in select(&[2 * SECOND, 40 * SECOND, 5 * MINUTE, 11 * MINUTE]),
        fails in chance(0.15),
        retries_if_empty in chance(0.3),
    ) -> Lookup {
        Lookup { after, fails, retries_if_empty }
    }
}

prop_compose! {
    fn client()(
        attempts in 1..=3_usize,
        backoff in select(&[SECOND / 2, 2 * SECOND, MINUTE]),
        keys in select(&[Keys::None, Keys::Stable, Keys::Stable, Keys::FreshEachAttempt]),
        sends_reference in chance(0.6),
    ) -> Client {
        Client { attempts, backoff, keys, sends_reference }
    }
}

prop_compose! {
    fn server()(
        steps in prop_oneof![
            3 => Just(Steps::One),
            2 => select(&[Steps::ReadsFirst, Steps::SearchesFirst, Steps::ThenMails]),
        ],
        attempts in select(&[1, 1, 2, 3]),
        sdk_retries in select(&[0, 0, 0, 1, 2]),
        timeout in select(&[4 * SECOND, 12 * SECOND, 20 * SECOND]),
        drops_key in chance(0.25),
        honours_cancellation in chance(0.5),
        errors in select(&[Errors::OwnWords, Errors::OwnWords, Errors::Library, Errors::Hidden]),
    ) -> Server {
        Server { steps, attempts, sdk_retries, timeout, drops_key, honours_cancellation, errors }
    }
}

prop_compose! {
    fn proxy()(timeout in select(&[MINUTE, 3 * SECOND]), resends in chance(0.5)) -> Proxy {
        Proxy { timeout, resends }
    }
}

prop_compose! {
    fn supplier()(
        key_retention in option::weighted(0.6, select(&[DAY, DAY, 30 * SECOND])),
        lookup_lag in select(&[0, 20 * SECOND, 5 * MINUTE]),
    ) -> Supplier {
        Supplier { key_retention, lookup_lag }
    }
}

fn export() -> impl Strategy<Value = Export> {
    prop_oneof![
        2 => Just(Export::Whole),
        1 => (0..3_usize).prop_map(Export::RowsMissing),
        1 => (0..2_usize).prop_map(Export::WrongFilter),
        1 => select(&[5 * SECOND, 20 * SECOND, 2 * MINUTE]).prop_map(Export::EndsAt),
    ]
}

prop_compose! {
    fn logging()(
        ids in select(&[Ids::Request, Ids::JsonRpc, Ids::None]),
        (numbers_attempts, server_logs_requests, near_midnight) in (chance(0.5), chance(0.7), chance(0.2)),
        (server, proxy, supplier, export) in (chance(0.75), chance(0.75), chance(0.6), option::weighted(0.3, export())),
        layouts in layouts(),
        spelling in select(&[
            Spelling { reference: "our_ref", key: "idempotency_key", request_id: "request_id" },
            Spelling { reference: "external_id", key: "idem_key", request_id: "correlation_id" },
            Spelling { reference: "clientReference", key: "idempotencyKey", request_id: "requestId" },
        ]),
        wording in prop_oneof![4 => Just(Wording::English), 1 => select(&[Wording::GermanErrors, Wording::German])],
        client_clock in clock(),
        supplier_clock in clock(),
    ) -> Logging {
        let collected = Collected { server, proxy, supplier, export };
        Logging {
            ids, numbers_attempts, server_logs_requests, collected, layouts, spelling, wording, remark: None,
            client_clock, supplier_clock, near_midnight,
        }
    }
}

pub fn layouts() -> impl Strategy<Value = Layouts> {
    let layout = || select(&[Layout::Logfmt, Layout::Json, Layout::Prose]);
    (layout(), layout(), layout()).prop_map(|(client, server, supplier)| Layouts { client, server, supplier })
}

prop_compose! {
    fn clock()(
        skew in select(&[0, 0, 0, 0, 7 * SECOND, -47 * SECOND]),
        zone in select(&[0, 0, 330 * MINUTE, -300 * MINUTE]),
        omits_zone in chance(0.25),
    ) -> Clock {
        Clock { skew, zone, omits_zone }
    }
}

prop_compose! {
    fn declared()(
        (kinds, dedupes, settle) in (chance(0.5), chance(0.7), chance(0.5)),
        (forwards_key, single_request) in (chance(0.4), chance(0.4)),
    ) -> Declared {
        Declared { kinds, dedupes, forwards_key, single_request, settle }
    }
}
