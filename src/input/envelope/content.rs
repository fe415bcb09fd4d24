//! What is found inside an envelope, a row or an item of an export.

use serde_json::Value;

use super::fragments::Fragment;
use crate::base::time::Stamp;
use crate::input::record::Form;

/// What an envelope, a row or an item of an export holds.
pub struct Opened {
    pub stream: String,
    pub time: Option<Stamp>,
    pub content: Content,
}

pub enum Content {
    /// Log text, which may be wrapped again.
    Text(String),
    /// Docker's `log`, which lacks its line end if it was cut.
    Docker(String, Fragment),
    /// A finished record.
    Record(Form, String),
    /// Why the envelope is empty.
    Lost(&'static str),
}

impl Opened {
    pub fn record(form: Form, value: &Value) -> Self {
        Self { stream: String::new(), time: None, content: Content::Record(form, value.to_string()) }
    }
}
