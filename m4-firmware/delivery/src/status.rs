//! The node's status. It has the form of a gateway's, so a collector needs to know nothing of nodes.

use alloc::{string::String, vec::Vec};

use serde::Serialize;

use crate::sender::Probe;

/// The last will.
pub const OFFLINE: &[u8] = br#"{"version":1,"online":false}"#;

pub struct Status<'a> {
    pub release: &'a str,
    pub board: &'a str,
    pub uptime_s: u64,
    pub has_clock: bool,
    pub is_resumed: bool,
    pub waiting: u32,
    pub dropped: u32,
    pub memory: Memory,
    pub problems: Vec<Problem>,
    pub probe: Probe,
}

/// In bytes. The peaks are since the start.
#[derive(Serialize)]
pub struct Memory {
    pub stack_peak: usize,
    pub stack_size: usize,
    pub heap_peak: usize,
    pub heap_size: usize,
}

#[derive(Serialize)]
pub struct Problem {
    /// One of those in docs/field/problems.md.
    pub code: &'static str,
    #[serde(skip)]
    pub message: String,
}

impl Status<'_> {
    pub fn to_json(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct Published<'a> {
            version: u32,
            online: bool,
            kind: &'a str,
            release: &'a str,
            board: &'a str,
            uptime_s: u64,
            clock_is_set: bool,
            clock_source: &'a str,
            resumed: bool,
            queue: Counts,
            memory: &'a Memory,
            problems: Vec<&'a str>,
            problem_details: &'a [Problem],
            probe: Probe,
        }
        #[derive(Serialize)]
        struct Counts {
            waiting: u32,
            dropped: u32,
        }
        let published = Published {
            version: 1,
            online: true,
            kind: "m4-node",
            release: self.release,
            board: self.board,
            uptime_s: self.uptime_s,
            clock_is_set: self.has_clock,
            clock_source: "collector",
            resumed: self.is_resumed,
            queue: Counts { waiting: self.waiting, dropped: self.dropped },
            memory: &self.memory,
            problems: self.problems.iter().map(|problem| &*problem.message).collect(),
            problem_details: &self.problems,
            probe: self.probe,
        };
        serde_json::to_vec(&published).expect("it is JSON")
    }
}
