//! What the vocabulary can say of a field, a phrase or a word within a name.

use serde::Deserialize;

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Time,
    /// The time at which the thing began, on a line that may be written at its end.
    StartTime,
    Level,
    Message,
    Logger,
    Hop,
    Tool,
    /// A tool if its value looks like one.
    MaybeTool,
    CallId,
    RpcId,
    /// A JSON-RPC id, a call's id or a receipt, by the look of the line.
    Id,
    Trace,
    Connection,
    OurRef,
    Key,
    Receipt,
    Attempt,
    /// Counts the tries after the first.
    Retries,
    WillRetry,
    Arguments,
    Result,
    /// Arguments on the way out, a result on the way back.
    Payload,
    /// An object whose members are fields of the line.
    Context,
    Error,
    ErrorFlag,
    SuccessFlag,
    /// A command's.
    ExitCode,
    /// An HTTP status, or a word such as `ok`.
    Status,
    /// The status of each of a proxy's tries.
    UpstreamStatus,
    Method,
    Url,
    Millis,
    Seconds,
    RetryAfter,
    Replayed,
    Count,
    NextPage,
    Partial,
    /// Says nothing about the call.
    Ambient,
}

/// What a phrase means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sense {
    ReadTimedOut,
    Broken,
    BadReply,
    ConnectTimedOut,
    TimedOut,
    /// A timeout, unless the line also says that no connection was made.
    Unanswered,
    Cancelled,
    NotConnected,
    StaleSession,
    NotDispatched,
    Conflict,
    Unavailable,
    RateLimited,
    Rejected,
    Absent,
    Network,
    Failed,
    Succeeded,
    Finished,
    Created,
    Replayed,
    Pending,
    Empty,
    Partial,
    Started,
    Sent,
    Received,
    Forwarded,
    Progress,
    Retrying,
    Call,
    Supplier,
    Lookup,
    EvidenceMissed,
    Startup,
    Unrelated,
    /// The writer does not know, or does not commit itself.
    Hedge,
    /// What follows takes back some of what came before.
    Contrast,
    /// More than one try was made, and no number says how many.
    Retried,
    /// Within a refusal, it says that an earlier request had its effect.
    Earlier,
    /// Within a refusal, it says that the refused request was not the call's first.
    LaterStep,
    /// What follows is yet to happen, or only a condition.
    Future,
    Not,
    /// Hides a shorter phrase that would mislead.
    Neutral,
}

impl Sense {
    pub const STARTS: [Self; 4] = [Self::Started, Self::Sent, Self::Received, Self::Forwarded];
    pub const SUCCESSES: [Self; 3] = [Self::Succeeded, Self::Created, Self::Replayed];
    pub const ENDS: [Self; 5] = [Self::Succeeded, Self::Finished, Self::Created, Self::Replayed, Self::Empty];

    pub fn is_failure(self) -> bool {
        self <= Self::Failed
    }
}

/// What a word says within a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NamePart {
    ReadVerb,
    WriteVerb,
    /// A write verb that is never a noun or an adjective.
    OnlyVerb,
    /// A write verb that is a noun at the end of a name: `read_file`.
    CommonNoun,
    /// A write verb whose object is the record that it makes.
    MakingVerb,
    /// A write verb that changes a record which exists either way.
    ChangingVerb,
    /// Starts a tool's name, and does not say whether the tool writes.
    OtherVerb,
    /// Labels a number that lines of one call share: `step 8`.
    Tag,
    /// Names a field that explains a failure, when there is one.
    Detail,
    /// In a validator's complaint, it is about the form of a value.
    Malformed,
    /// In such a complaint, it denies, demands or compares.
    Demand,
    /// Names what a batch or an order is counted in: `rows`, `qty`.
    Pieces,
    /// Says of such a count that it is what was asked for, or what there is room for.
    Bound,
    /// Marks a header that any answer may have, whatever became of its request: `cache`, `ratelimit`.
    RoutineHeader,
    /// Names a sum that each record moves on, so that copies differ in it.
    RunningTotal,
    /// Ends the name of something that is not a tool.
    NotTool,
    /// A reference with this word is the supplier's, and so a receipt.
    Theirs,
    /// A reference with this word is ours, wherever it appears.
    Ours,
    /// A name that ends like a reference, and is none.
    NotRef,
    /// Ends a path to which a POST is a read.
    SearchPath,
    /// Ends a path that carries MCP, fetches a token or calls a model.
    OtherPath,
    /// Names a host that serves a model, or collects its traces.
    OtherHost,
    /// Names the logger of something that any service runs beside its calls.
    Infrastructure,
    /// Names a thing that any request needs: a connection, a token, a rate limiter.
    Equipment,
    /// Says what is routinely done to such a thing.
    Upkeep,
    /// Tells of a check that comes before the work.
    Check,
    /// Someone whom a record is for. Their id is seldom the receipt.
    Party,
    /// Says whose a field is, and leaves its role as it is: the `upstream` of `upstream_path`.
    Qualifier,
    /// A length of time with this word is a wait or a limit, and not how long something took.
    Wait,
    /// After a verb and a hyphen, it makes an ordinary word: `read-only`.
    Particle,
    /// Says nothing of what was done, so a message that holds it is still a plain one.
    Filler,
    /// A word of success that may be about a step, and not about the write: `accepted`.
    Unsure,
    /// Names a request that only tells someone: a mail or a chat notice.
    Notice,
    /// Starts the name of a field that is set only if something went wrong: `failure_code`.
    Trouble,
    /// May follow such a word in that name.
    Aspect,
    /// Names a flag that is false only if the write was not made: `committed`.
    Effect,
    /// Names a flag, a mode or an endpoint under which nothing is written: `dry_run`.
    Rehearsal,
    /// Ends a path at which a tool signs in before its work.
    SignIn,
    /// Introduces the id of a transaction, which a rollback may name.
    Transaction,
    /// Names an id that stands for work in progress, or for the agent's own state: `job_id`.
    Handle,
    /// Names what a program saves on its way to the write: `draft`, `outbox`.
    Bookkeeping,
    /// Labels what the model or the user said.
    Speaker,
    /// Starts the name of a tool or an endpoint that takes a record back.
    UndoingVerb,
    /// Says that a record was taken back.
    Undone,
    /// Says that a record has changed.
    Change,
    /// Marks a field that holds what was so before a change.
    Former,
    /// Starts or ends another name for a status column. Many languages and schemas join their words.
    StatusStem,
    /// Stands within the name of a column that is set once a record is taken back.
    UndoingStem,
    /// Likewise, for one that is set while a record is not in force.
    DoubtingStem,
    /// Within such a name, says that the column tells what may be done, or by when.
    PermittingStem,
    /// Names a field in which two copies of one record differ anyway: an id, a time, a link.
    PerRecord,
    /// Names a field that says where a record goes.
    Address,
    /// Names a sum of money.
    Money,
    /// Names whose call a line is about, outside the arguments.
    Caller,
    /// On a line that names no call, says that something was written or passed on: `committed`, `uploaded`.
    HandedOn,
    /// Names a system whose records are not real: `sandbox`.
    TestSystem,
    LiveSystem,
    /// Names a field that gives the record of which this is a copy, or a tool that makes one.
    Copy,
    /// Names the server, unless another word names a hop.
    WeakServer,
    Client,
    Server,
    Supplier,
    Proxy,
}
