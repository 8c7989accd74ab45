//! One problem, as everything shows it.

use std::fmt;

use pqiot_os::time::rfc3339;
use serde::{Deserialize, Serialize};

use crate::code::{Code, Severity};

/// Problems sort by their importance.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    pub code: Code,
    /// None if it is the device's own.
    pub node: Option<String>,
    /// It holds no count or age, since a gateway publishes its status whenever this changes.
    pub message: String,
    pub remedy: String,
    /// When it began or was first noticed, in RFC 3339. None if no clock can tell.
    pub since: Option<String>,
}

impl Problem {
    /// Control characters become spaces, since the message may quote a peer.
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self {
            severity: code.severity(),
            code,
            node: None,
            message: message.to_string().replace(char::is_control, " "),
            remedy: code.remedy().to_owned(),
            since: None,
        }
    }

    pub fn of_node(self, node: &str) -> Self {
        Self { node: Some(node.to_owned()), ..self }
    }

    pub fn since(self, unix_seconds: Option<i64>) -> Self {
        Self { since: unix_seconds.map(rfc3339), ..self }
    }
}

/// Returns a service's `reported` list, with `fresh` problems in place of those that `is_replaced`.
pub fn refresh(
    reported: Vec<Problem>,
    fresh: Vec<Problem>,
    is_replaced: impl Fn(&Problem) -> bool,
) -> Vec<Problem> {
    let (replaced, mut all): (Vec<_>, Vec<_>) = reported.into_iter().partition(is_replaced);
    for problem in fresh {
        let is_same = |known: &&Problem| known.message == problem.message;
        if !all.iter().any(|kept| is_same(&kept)) {
            all.push(replaced.iter().find(is_same).cloned().unwrap_or(problem));
        }
    }
    all.sort();
    all
}
