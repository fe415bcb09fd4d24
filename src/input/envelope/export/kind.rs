//! The kinds of JSON export.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Export {
    Spans,
    OtlpLogs,
    Loki,
    CloudWatch,
    Insights,
    Search,
    Datadog,
    /// A list of anything, and the keys that lead to it.
    List(Vec<String>),
}
