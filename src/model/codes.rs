//! The fixed words of the rules. Their spellings are public: scripts and playbook files use them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares an enum whose variants each have one stable code.
macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        $(#[$doc])*
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $code)] $variant,)+
        }

        impl Coded for $name {
            const ALL: &[Self] = &[$(Self::$variant),+];

            fn code(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(self.code())
            }
        }
    };
}

pub trait Coded: Copy + 'static {
    const ALL: &[Self];

    fn code(self) -> &'static str;
}

codes! {
    /// Where a line was written, outermost first. A proxy before the supplier counts as the supplier.
    Hop {
        Client = "client",
        Server = "server",
        Supplier = "supplier",
    }
}

codes! {
    Kind {
        Read = "read",
        Write = "write",
    }
}

codes! {
    /// Which rule decided between read and write.
    KindRule {
        Config = "config",
        HttpMethod = "http_method",
        /// A 201, or a record that the supplier made for the call.
        Record = "record",
        /// The call carries an idempotency key.
        Key = "key",
        ReadOnlyHint = "read_only_hint",
        Name = "name",
        Default = "default",
    }
}

codes! {
    /// The failure's name, from the first of the four questions that is answered yes.
    Class {
        UncertainAction = "uncertain_action",
        PolicyConflict = "policy_conflict",
        MissingEvidence = "missing_evidence",
        TemporaryFailure = "temporary_failure",
        Unrecoverable = "unrecoverable",
    }
}

codes! {
    /// What all the evidence proves about side effects.
    Effect {
        None = "none",
        NotExecuted = "not_executed",
        Unknown = "unknown",
        Executed = "executed",
        MaybeDuplicated = "maybe_duplicated",
        Duplicated = "duplicated",
    }
}

codes! {
    /// What probably happened to a write whose effect is open.
    Leaning {
        NotExecuted = "not_executed",
        Executed = "executed",
    }
}

codes! {
    /// A field of `triage.toml` that would turn a leaning into proof.
    SettlingField {
        SingleRequest = "single_request",
        Settle = "settle",
        ForwardsKey = "forwards_key",
        SucceedsWith = "succeeds_with",
    }
}

codes! {
    /// What to do now.
    Step {
        None = "none",
        Retry = "retry",
        AskRequester = "ask_requester",
        QueryOurRef = "query_our_ref",
        Reconcile = "reconcile",
        Escalate = "escalate",
        Stop = "stop",
    }
}

codes! {
    /// The list that an action is on, in the order in which the lists are shown.
    #[derive(Default)]
    Todo {
        Stop = "stop",
        Escalate = "escalate",
        Reverse = "reverse",
        #[default]
        QueryOurRef = "query_our_ref",
        Record = "record",
        Reissue = "reissue",
        AskRequester = "ask_requester",
        /// Of a read.
        Retry = "retry",
        Nothing = "nothing",
    }
}

impl Todo {
    pub fn of(step: Step, kind: Kind, effect: Effect) -> Self {
        match step {
            Step::None => Self::Nothing,
            Step::Retry if kind == Kind::Write => Self::Reissue,
            Step::Retry => Self::Retry,
            Step::AskRequester => Self::AskRequester,
            Step::QueryOurRef => Self::QueryOurRef,
            Step::Reconcile if effect == Effect::Duplicated => Self::Reverse,
            Step::Reconcile => Self::Record,
            Step::Escalate => Self::Escalate,
            Step::Stop => Self::Stop,
        }
    }
}

codes! {
    /// Something that stands in for proof. Only `read_by_name` is made; saved reports and playbooks may name the others.
    Assumption {
        ReadByName = "read_by_name",
        SingleTry = "single_try",
        KeyForwarded = "key_forwarded",
        LookupSeesAll = "lookup_sees_all",
    }
}

codes! {
    /// Why it happened.
    FindingCode {
        LateSuccess = "late_success",
        BlindRetry = "blind_retry",
        NoKey = "no_key",
        KeyChanged = "key_changed",
        KeyNotForwarded = "key_not_forwarded",
        KeyIgnored = "key_ignored",
        KeyExpired = "key_expired",
        HintNotEnforced = "hint_not_enforced",
        DoubleDispatch = "double_dispatch",
        PartlyApplied = "partly_applied",
        ReceiptMismatch = "receipt_mismatch",
        FailureReportedAsEmpty = "failure_reported_as_empty",
        PartialRead = "partial_read",
        ContractDrift = "contract_drift",
        FutileRetry = "futile_retry",
        RetryAmplification = "retry_amplification",
        ClockSkew = "clock_skew",
    }
}

codes! {
    /// Why the step is `escalate` or `stop`.
    Escalation {
        LookupFailed = "lookup_failed",
        NoLookup = "no_lookup",
        ReceiptMismatch = "receipt_mismatch",
        /// Attempts under one reference differ in their arguments.
        ArgumentsDiffer = "arguments_differ",
        /// The action's only records never took effect, were undone, or are in a state that is not known.
        RecordState = "record_state",
        /// Several records exist, and nothing shows that they are like records which both stand.
        RecordsDiffer = "records_differ",
        /// A later call differs only in its tool, our_ref, a time or a free text, and may be the same intent planned again.
        MaybeReplanned = "maybe_replanned",
        AttemptsSpent = "attempts_spent",
        DeadlinePassed = "deadline_passed",
        Unrecoverable = "unrecoverable",
    }
}

codes! {
    /// How one attempt turned out.
    Fate {
        Succeeded = "succeeded",
        /// Answered with an earlier attempt's result.
        Replayed = "replayed",
        NeverSent = "never_sent",
        Refused = "refused",
        /// A conclusive lookup shows that it left nothing behind.
        RuledOut = "ruled_out",
        /// It made a record that never took effect, or that has been taken back.
        Void = "void",
        /// A read that did not complete.
        Failed = "failed",
        Unknown = "unknown",
    }
}

codes! {
    /// What a line of the timeline shows.
    Happening {
        CallSent = "call_sent",
        CallReceived = "call_received",
        RequestSent = "request_sent",
        /// The writer of the line stopped waiting: a timeout or a cancellation.
        GaveUp = "gave_up",
        Failed = "failed",
        Succeeded = "succeeded",
        /// Answered, with the outcome hidden or still to come.
        Answered = "answered",
        RetryAnnounced = "retry_announced",
        LookedUp = "looked_up",
    }
}

codes! {
    LookupOrigin {
        Logs = "logs",
        Live = "live",
        Person = "person",
        /// A list of the supplier's records.
        Export = "export",
    }
}

codes! {
    LookupOutcome {
        Found = "found",
        Empty = "empty",
        Partial = "partial",
        CouldNotLook = "could_not_look",
    }
}
