//! An event on one line, as `triage events` prints it and parser samples state it.

use std::fmt::{self, Display, Formatter};

use super::{Event, Facts, Key, Outcome, Standing, What};
use crate::base::text::words;

impl Display for Event {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self.what {
            What::CallSent => "call_sent",
            What::CallEnded(_) => "call_ended",
            What::CallMentioned => "call_mentioned",
            What::RequestSent => "request_sent",
            What::RequestEnded(_) => "request_ended",
            What::ProxyTried(_) => "proxy_tried",
            What::Recorded(_) => "recorded",
            What::Listed => "listed",
            What::SomethingFailed(_) => "something_failed",
            What::RetryAnnounced => "retry_announced",
            What::OtherRpcSent => "other_rpc_sent",
            What::OtherRequestSent => "other_request_sent",
            What::EvidenceMissed => "evidence_missed",
            What::StartupFailed => "startup_failed",
            What::Rehearsal => "rehearsal",
            What::Declared(_) => "declared",
            What::Unread => "unread",
        })?;
        if let Some(outcome) = self.what.outcome() {
            write!(out, " {outcome}")?;
        }
        write!(out, "{}", self.facts)?;
        if let What::Declared(declaration) = &self.what {
            field(out, "read_only", declaration.read_only)?;
            field(out, "idempotent", declaration.idempotent)?;
        }
        Ok(())
    }
}

impl Display for Outcome {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let variant = self.cause().map_or_else(|| format!("{self:?}"), |cause| format!("{cause:?}"));
        // Parser files' samples know it by this name.
        let variant = if *self == Self::Unconfirmed { "hidden".to_owned() } else { variant };
        out.write_str(&words(&variant).join("_"))
    }
}

impl Display for Facts {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        field(out, "tool", self.tool.as_ref())?;
        field(out, "request", self.request.as_ref())?;
        field(out, "status", self.status)?;
        self.ids.iter().try_for_each(|id| field(out, "id", Some(&id.value)))?;
        field(out, "rpc_id", self.rpc_id.as_ref())?;
        field(out, "our_ref", self.reference())?;
        field(out, "key", if self.key == Key::Absent { Some("(none)") } else { self.key.value() })?;
        field(out, "receipt", self.receipt())?;
        field(
            out,
            "state",
            self.state.as_ref().filter(|state| state.standing != Standing::Stands).map(|state| &state.word),
        )?;
        field(out, "attempt", self.attempt)?;
        field(out, "tries", self.tries_taken)?;
        field(out, "ms", self.duration.map(|span| span.as_millis()))?;
        field(out, "retry_after_ms", self.retry_after.map(|span| span.as_millis()))?;
        field(out, "found", self.body.as_ref().filter(|body| body.empty).map(|_| "nothing"))?;
        self.arguments
            .iter()
            .try_for_each(|argument| field(out, &format!("args.{}", argument.name), Some(&argument.value)))
    }
}

fn field(out: &mut Formatter<'_>, name: &str, value: Option<impl Display>) -> fmt::Result {
    match value.map(|value| value.to_string()) {
        Some(value) if value.contains(char::is_whitespace) => write!(out, " {name}={value:?}"),
        Some(value) => write!(out, " {name}={value}"),
        None => Ok(()),
    }
}
