//! The heading of a row, a bar or a plot.

use pqiot_runs::AlgorithmFacts;
use serde::Serialize;

#[derive(Serialize, Clone)]
pub struct Label {
    pub name: String,
    pub status: String,
    pub detail: String,
    /// The NIST level, by which the page's filter selects.
    pub level: Option<u8>,
}

impl Label {
    /// Labels something that is not an algorithm.
    pub fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), status: String::new(), detail: String::new(), level: None }
    }

    pub fn new(algorithm: &AlgorithmFacts, detail: &str) -> Self {
        Self {
            name: algorithm.name.clone(),
            status: algorithm.status.clone(),
            detail: detail.to_owned(),
            level: Some(algorithm.nist_level),
        }
    }
}
