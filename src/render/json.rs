//! `--format json`.

use anyhow::Result;
use serde::Serialize;

pub fn render(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
