//! A line's level, in every logger's spelling.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Debug,
    Info,
    #[default]
    Unstated,
    Warning,
    Error,
}

impl Severity {
    pub fn of_syslog(number: u64) -> Self {
        match number {
            ..=3 => Self::Error,
            4 => Self::Warning,
            5 | 6 => Self::Info,
            7.. => Self::Debug,
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        Some(match word.to_ascii_lowercase().as_str() {
            "trace" | "trce" | "trc" | "debug" | "dbug" | "dbg" | "verbose" | "vrb" | "fine" | "10" | "20" => {
                Self::Debug
            }
            "info" | "inf" | "information" | "notice" | "30" => Self::Info,
            // NestJS's and PostgreSQL's.
            "log" if word == "LOG" => Self::Info,
            "warn" | "warning" | "wrn" | "40" => Self::Warning,
            "error" | "err" | "eror" | "erro" | "fatal" | "ftl" | "critical" | "crit" | "severe" | "50" | "60" => {
                Self::Error
            }
            _ => return None,
        })
    }
}
