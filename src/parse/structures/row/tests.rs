//! Exports in columns that no vendor is known by, each against the same call.

use crate::model::codes::{Effect, Step};
use crate::model::report::ActionReport;
use crate::testing::{self, Files};

const CALL: &str = r#"{"ts":"2026-05-12T09:30:01Z","msg":"calling tool","tool":"send_payout","request_id":"q17","arguments":{"reference":"PAY-5521","amount":235050}}
{"ts":"2026-05-12T09:30:31Z","msg":"tool call failed","tool":"send_payout","request_id":"q17","error":"Request timed out"}
"#;

/// The export is declared complete, so a row that is overlooked shows as `not_executed`.
fn verdict(log: &str, export: &str) -> ActionReport {
    let files = [("agent.log".to_owned(), log.to_owned()), ("export.csv".to_owned(), format!("{export}\n"))];
    let mut query = testing::query(false);
    query.now = crate::base::time::Moment::midnight(2026, 6, 1).unwrap();
    query.complete_until = Some(query.now);
    Files::read(&files, "").unwrap().judge(&query).actions.remove(0)
}

#[test]
fn one_record_is_found_however_it_is_written() {
    for export in [
        "id;reference;amount;created\nTR-7;PAY-5521;2.350,50 €;12.05.2026 11:30",
        "id,reference,amount,created\nTR-7,'pay-5521,\"($2,350.50)\",2026-05-12",
        "Payout No,Memo,Amount,Date\nTR-7,Rent for May (PAY-5521).,2350.5,12 May 2026",
        "id,tags,due date\nTR-7,\"urgent, PAY-5521\",2026-01-31",
        "id,reference,bank reference,amount\nTR-7,PAY-5521,B-881,235050",
        "id,reference,item,amount\nTR-7,PAY-5521,rent,2000.00\nTR-7,PAY-5521,heat,350.50",
        "id,type,reference,amount\nFE-3,fee,PAY-5521,-0.25\nTR-7,payout,PAY-5521,-2350.50",
        "id,type,reference,parent id\nTR-7,sepa,PAY-5521,\nFX-3,conversion,PAY-5521,TR-7",
        "id,reference,memo\nTR-7,PAY-5521,\nTR-8,PAY-6000,instead of PAY-5521",
        "id,reference\nTR-6,pay-5521\nTR-7,PAY-5521",
        "id,reference,city,state\nTR-7,PAY-5521,Reno,NV",
        "id,reference,created\nTR-2,PAY-5521,2026-04-12 09:30:05\nTR-7,PAY-5521,2026-05-12 09:30:05",
        r#"[{"id":"TR-7","metadata":{"ours":"PAY-5521"},"created":1778578205,"status":{"name":"Paid"}}]"#,
    ] {
        let action = verdict(CALL, export);
        assert_eq!((action.effect, action.step), (Effect::Executed, Step::Reconcile), "{export}");
        assert_eq!(action.receipts, ["TR-7"], "{export}");
    }
}

#[test]
fn a_row_that_may_or_may_not_be_ours_settles_nothing() {
    for export in [
        "id,reference,created\nTR-2,PAY-5521,2026-05-12T07:30:00Z",
        "id,reference,created\nTR-2,PAY-5521,2026-04-12",
        "id,reference,created\nTR-2,PAY-5521,46124.39589",
        "id,reference\nTR-7,PAY-5521-B",
        "id,reference\nTR-7,\"6,02146E+12\"",
        "id,reference\nTR-7,PAY5521",
        "reference,amount,status\nPAY-5521,2350.50,declined",
        "id,reference,amount\nTR-6,PAY-1,5.00\nTR-7,PAY-5521,2,350.50\nTR-8,PAY-2,5.00",
        "id,type,reference\nTR-6,payout,PAY-1\nIN-7,invoice,PAY-5521",
        "invoice id,reference\nIN-6,PAY-1",
        "id,gateway reference\nTR-6,G-1",
    ] {
        let action = verdict(CALL, export);
        assert_eq!((action.effect, action.receipts.len()), (Effect::Unknown, 0), "{export}");
    }
}

#[test]
fn the_records_of_others_are_not_ours() {
    for export in [
        "id,reference,created\nTR-6,PAY-55210,2026-05-12T09:30:05Z",
        "id,reference,amount,created\nTR-5,PAY-1,5,2026-05-12T09:00:00Z\nTR-6,,7,2026-05-12T09:30:05Z",
    ] {
        assert_eq!(verdict(CALL, export).effect, Effect::NotExecuted, "{export}");
    }
}

#[test]
fn only_a_record_that_stands_is_an_effect() {
    for state in ["declined", "Cancelled", "Abgelehnt"] {
        let action = verdict(CALL, &format!("id,reference,status\nTR-7,PAY-5521,{state}"));
        assert_eq!((action.effect, action.step), (Effect::Unknown, Step::Escalate), "{state}");
    }
}

#[test]
fn only_like_rows_are_duplicates() {
    assert_eq!(verdict(CALL, "id,reference,amount\nTR-7,PAY-5521,2350.50\nTR-8,PAY-5521,2350.50").reverse, ["TR-8"]);
    for export in [
        "id,reference,amount\nTR-7,PAY-5521,-2350.50\nTR-8,PAY-5521,2350.50",
        "id,reference,side\nTR-7,PAY-5521,debit\nTR-8,PAY-5521,credit",
        "id,reference,type\nTR-7,PAY-5521,Payout\nTR-8,PAY-5521,Payout Reversal",
        "id,reference,gross\nTR-7,PAY-5521,2000.00\nTR-8,PAY-5521,350.50",
        "id,reference,payee\nTR-7,PAY-5521,Pier Chandlery\nTR-8,PAY-5521,Sound Ferries",
    ] {
        assert_eq!(verdict(CALL, export).reverse, [""; 0], "{export}");
    }
}

#[test]
fn another_sum_is_a_mismatch() {
    assert_eq!(verdict(CALL, "id,reference,amount\nTR-7,PAY-5521,235.05").step, Step::Escalate);
}

#[test]
fn the_record_that_a_call_changes_is_not_its_effect() {
    let export = "id,reference,created\nTR-7,PAY-5521,2026-05-12T09:29:00Z";
    assert_eq!(verdict(&CALL.replace("send_payout", "cancel_payout"), export).effect, Effect::Unknown);
}

#[test]
fn a_list_of_messages_spans_or_runs_holds_no_records() {
    for list in [
        r#"[{"id":"msg_81","role":"user","content":"Please send PAY-5521"}]"#,
        r#"[{"id":"a81f03","traceId":"77c1e0","name":"plan","duration":40,"tags":{"reference":"PAY-5521"}}]"#,
        r#"[{"id":"run-81","name":"planner","inputs":{"reference":"PAY-5521"},"error":null}]"#,
    ] {
        let action = verdict(CALL, list);
        assert_eq!((action.effect, action.receipts.len()), (Effect::Unknown, 0), "{list}");
    }
}
