//! The kinds of JSON export.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Export {
    /// OTLP spans, and the keys that lead to them.
    Spans(Vec<String>),
    /// The keys that lead to the spans, and each service by its trace and its process.
    Jaeger(Vec<String>, BTreeMap<(String, String), String>),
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
