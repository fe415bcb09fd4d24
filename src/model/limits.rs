//! Every time limit that a verdict depends on, and the counts that bound correlation, each with its reason.

use crate::base::time::Span;

// Set by the rules.

/// Linked lines in an impossible order show a skewed clock only beyond this. So any two times may be this far off.
pub const TOLERATED_SKEW: Span = Span::seconds(2);
/// An answer that took this long, and confirms nothing, is as likely a timeout in other words.
pub const ODDLY_SLOW: Span = Span::seconds(5);
/// A like call this soon after a failure is its retry.
pub const RETRY_WINDOW: Span = Span::minutes(10);
/// Successes under one reference that lie further apart were both intended.
pub const RECURRENCE: Span = Span::DAY;
/// Zones differ by a multiple of this.
pub const ZONE_STEP: Span = Span::minutes(15);
/// A call that took longer than this may have made a try that no line shows, so its refusal proves nothing.
pub const QUICK_CALL: Span = Span::seconds(5);

// Set by the rules, unless `triage.toml` says otherwise. Each errs on the side of leaving a write open.

/// Some suppliers show a write only after a nightly batch.
pub const DEFAULT_SETTLE: Span = Span::DAY;
/// Some suppliers forget a key within minutes.
pub const DEFAULT_RETENTION: Span = Span::minutes(5);
/// A failure that has come three times is no longer taken to be passing.
pub const DEFAULT_MAX_ATTEMPTS: usize = 3;

// How programs behave.

/// A duration that is logged in whole milliseconds is rounded at both ends.
pub const ROUNDING: Span = Span::millis(2);
/// A program logs a start and starts its timer within this time.
pub const SAME_INSTANT: Span = Span::millis(5);
/// A program writes its lines about one event within this time.
pub const AT_ONCE: Span = Span::millis(100);
/// A timeout fires up to this much after its setting, or 2% of it if that is more.
pub const TIMER_DRIFT: Span = Span::millis(150);
/// Two lines about one step lie this close, on one clock. A wider gap leaves room for another try or another parent.
pub const SLACK: Span = Span::millis(250);
/// A hop usually passes a call or an answer on within this time.
pub const PROMPT: Span = Span::millis(500);
/// A second logger repeats an end, and a client sends a second copy of a call, within this time.
pub const ECHO: Span = Span::seconds(1);
/// A program gets from one step of a call to the next within this time.
pub const NEXT_STEP: Span = Span::seconds(5);
/// A connection is made or given up within this time, so a longer wait leaves room for another try.
pub const QUICK_CONNECT: Span = Span::seconds(15);
/// A call's request may still be retried or take effect this long after its last line.
pub const AFTERMATH: Span = Span::minutes(2);
/// How long a request may be on its way, unless `settle` says.
pub const IN_TRANSIT: Span = Span::minutes(2);
/// A record this long before the first line of its reference may come from an attempt that the logs have lost.
pub const LOST_ATTEMPT: Span = RETRY_WINDOW;
/// A connect timeout can be set to any length, so a request that a log shows ending in one is not doubted for its time.
pub const LONGEST_CONNECT: Span = Span::DAY;

// How people work.

/// A whole list may be noted as `reissued` first and sent then. A call that is later still may be someone else's.
pub const NOTE_TO_CALL: Span = Span::minutes(60);
/// A person's watch may be this far ahead of this machine's clock.
pub const CLOCK_ERROR: Span = Span::minutes(1);

// How clocks and dates go wrong.

/// Beyond this, a line with our reference is taken to be another attempt, and not a wrong clock.
pub const LIKELY_SKEW: Span = Span::minutes(3);
/// No zone is further from UTC.
pub const WIDEST_ZONE: Span = Span::minutes(14 * 60);
/// A date this near to another log's is the same incident.
pub const NEARBY_DATE: Span = Span::minutes(3 * 24 * 60);

// Counts, which keep a storm of like lines linear.

/// How many others a line or a call is compared with, for each clue and on each side.
pub const NEIGHBOURS: usize = 32;
/// How many possible parents a node keeps, and how many logs of one paste are compared with each other.
pub const MOST_CANDIDATES: usize = 16;
/// How many of a log's first lines stand for it when it is compared with another, line by line.
pub const SAMPLE: usize = 200;
/// A rollback or a banner of a rehearsal speaks for the records within so many lines of it.
pub const SAME_RUN: u64 = 500;
/// How many of a call's arguments are indexed. Any one that is shared finds the call.
pub const INDEXED_ARGUMENTS: usize = 8;
/// More logs than this are not pasted one under the other with no heading.
pub const MOST_PASTED_LOGS: usize = 6;
/// One record that fits no call may be from before our own logs start. This many show that others write there too.
pub const OTHERS_RECORDS: usize = 2;
/// No supplier's field for a reference is taken to be smaller, so a shorter value that starts like ours is another's.
pub const SHORTEST_REFERENCE_FIELD: usize = 12;
