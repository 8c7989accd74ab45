//! The result of a check.

use std::fmt;

use pqiot_problems::{Code, Problem, Severity};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// There is no sensor for it, or the service that would know is down.
    Unknown,
    Warning,
    Failed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub finding: String,
    pub remedy: Option<String>,
    /// These three are those of the problem, if it has found one.
    pub code: Option<Code>,
    pub node: Option<String>,
    pub since: Option<String>,
}

impl Check {
    pub(crate) fn new(name: &str, verdict: Verdict, finding: impl ToString) -> Self {
        let (name, finding) = (name.to_owned(), finding.to_string());
        Self { name, verdict, finding, remedy: None, code: None, node: None, since: None }
    }

    pub(crate) fn with_remedy(self, remedy: &str) -> Self {
        Self { remedy: Some(remedy.to_owned()), ..self }
    }
}

impl From<Problem> for Check {
    fn from(Problem { severity, code, node, message, remedy, since }: Problem) -> Self {
        let verdict = match severity {
            Severity::Failed => Verdict::Failed,
            Severity::Warning => Verdict::Warning,
        };
        Self {
            code: Some(code),
            node,
            since,
            remedy: Some(remedy),
            ..Self::new(code.check(), verdict, message)
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, " {:8} {:13} {}", self.verdict, self.name, self.finding)?;
        self.code.iter().try_for_each(|code| write!(f, " [{code}]"))?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "\n {:22} {remedy}", ""))
    }
}
