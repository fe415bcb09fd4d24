//! One writer's events go in, in order. For each answer that names no request, what it can answer comes out.
//!
//! Many HTTP clients log a request on one line, and only `Response 200` on a later one.

use foldhash::HashMap;

use crate::model::event::{Event, UNNAMED_ANSWER, What};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    Supplier,
    /// A service that fails under a 200, as GraphQL does.
    Rpc,
    /// No request is open, or one to a model or for a token is.
    NotKnown,
}

/// The requests that a writer has sent, and not seen answered.
#[derive(Default)]
pub struct OpenRequests {
    count: usize,
    /// Of all that were sent since none was open.
    has_rpc: bool,
    has_other: bool,
    /// The ids under which the last request was one whose 200 proves nothing.
    by_id: HashMap<String, Sender>,
}

impl OpenRequests {
    /// Takes in the next event. If it is an answer that names no request, says who sent it.
    pub fn note(&mut self, event: &Event) -> Option<Sender> {
        let by_id = self.sender_by_id(event);
        self.sender_by_order(event).or(by_id)
    }

    fn sender_by_id(&mut self, event: &Event) -> Option<Sender> {
        let (facts, mut ids) = (&event.facts, event.facts.ids.iter().map(|id| &id.value));
        match event.what {
            What::OtherRequestSent => self.by_id.extend(ids.map(|id| (id.clone(), Sender::NotKnown))),
            What::RequestSent if is_rpc(event) => self.by_id.extend(ids.map(|id| (id.clone(), Sender::Rpc))),
            What::RequestSent => ids.for_each(|id| _ = self.by_id.remove(id)),
            What::RequestEnded(_) if facts.request.is_none() && facts.status != Some(201) => {
                let shows_more = |sender| !facts.receipts.is_empty() || (sender == Sender::Rpc && facts.body.is_some());
                return ids.find_map(|id| self.by_id.remove(id)).filter(|&sender| !shows_more(sender));
            }
            _ => {}
        }
        None
    }

    fn sender_by_order(&mut self, event: &Event) -> Option<Sender> {
        let sender = match self {
            // Neither MCP nor a model answers so.
            _ if event.facts.status == Some(201) => Sender::Supplier,
            Self { count: 0, .. } | Self { has_other: true, .. } => Sender::NotKnown,
            Self { has_rpc: true, .. } => Sender::Rpc,
            Self { .. } => Sender::Supplier,
        };
        match event.what {
            What::RequestSent | What::OtherRequestSent => {
                self.count += 1;
                self.has_rpc |= is_rpc(event);
                self.has_other |= event.what == What::OtherRequestSent;
            }
            What::RequestEnded(_) if self.count > 1 => self.count -= 1,
            What::RequestEnded(_) => (self.count, self.has_rpc, self.has_other) = (0, false, false),
            _ => {}
        }
        (event.rule == UNNAMED_ANSWER && event.facts.tool.is_none()).then_some(sender)
    }
}

fn is_rpc(event: &Event) -> bool {
    event.facts.request.as_ref().is_some_and(|request| request.is_rpc)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    fn timed_out(between: &str) -> Vec<String> {
        actions(&format!(
            "server.log
            00:00.0 calling tool book_van day=4
            {between}
            00:09.0 tool book_van timed out"
        ))
    }

    #[test]
    fn an_answer_that_names_no_request_is_the_open_one_s() {
        for answer in [
            "Response 200 OK",
            "response: Status 201",
            "<--- HTTP/1.1 200 (801ms)",
            "<-- 201 Created https://vans.example/bookings (801ms, 54-byte body)",
            "Received HTTP response headers after 801.5ms - 200",
        ] {
            let lines = format!("00:00.1 POST https://vans.example/bookings\n00:00.9 {answer}");
            assert_eq!(timed_out(&lines), ["book_van executed 1"], "{answer}");
        }
    }

    #[test]
    fn it_proves_nothing_where_another_service_may_have_sent_it() {
        for lines in [
            "00:00.9 Response 200 OK",
            "00:00.1 POST https://vans.example/graphql\n00:00.9 Response 200 OK",
            "00:00.1 POST https://vans.example/bookings
            00:00.2 POST https://api.openai.com/v1/chat/completions
            00:00.9 Response 200 OK",
            "00:00.1 POST https://vans.example/bookings
            00:00.2 POST https://login.example/oauth/token
            00:00.9 Response 401 UNAUTHORIZED",
        ] {
            assert!(timed_out(lines)[0].starts_with("book_van unknown"), "{lines}");
        }
    }

    #[test]
    fn its_body_may_follow_on_a_line_of_its_own() {
        let with_body = |body: &str| {
            timed_out(&format!(
                "00:00.1 --> POST https://vans.example/bookings
                00:00.9 <-- 200 https://vans.example/bookings (801ms)
                00:00.9 content-type: application/json
                00:00.9 content-length: 64
                00:00.9 server: edge
                00:00.9 {body}"
            ))
        };
        assert_eq!(with_body(r#"{"id":"BK-7710"}"#), ["book_van executed 1 BK-7710"]);
        assert_eq!(with_body(r#"{"ok":false}"#), ["book_van unknown 1"]);
    }
}
