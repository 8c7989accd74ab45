//! The result of a check.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// There is no sensor for it, or the service that would know is down.
    Unknown,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub verdict: Verdict,
    pub finding: String,
    pub remedy: Option<String>,
}

/// A check's verdict, finding and remedy.
pub struct Finding(pub Verdict, pub String, pub Option<String>);

pub fn ok(finding: impl ToString) -> Finding {
    Finding(Verdict::Ok, finding.to_string(), None)
}

pub fn unknown(finding: impl ToString) -> Finding {
    Finding(Verdict::Unknown, finding.to_string(), None)
}

pub fn warning(finding: impl ToString, remedy: &str) -> Finding {
    Finding(Verdict::Warning, finding.to_string(), Some(remedy.to_owned()))
}

pub fn failed(finding: impl ToString, remedy: &str) -> Finding {
    Finding(Verdict::Failed, finding.to_string(), Some(remedy.to_owned()))
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, " {:8} {:13} {}", self.verdict, self.name, self.finding)?;
        self.remedy.as_ref().map_or(Ok(()), |remedy| write!(f, "\n {:22} {remedy}", ""))
    }
}
