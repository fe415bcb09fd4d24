//! The kinds of JSON export.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Export {
    Spans,
    OtlpLogs,
    Loki,
    CloudWatch,
    /// What a CloudWatch subscription delivers.
    Subscription,
    Insights,
    Search,
    Datadog,
    /// A list of anything, and the keys that lead to it.
    List(Vec<String>),
}
