//! A radio frame: a clear header, which is also the nonce, followed by Ascon's ciphertext and tag.

use serde::{Deserialize, Serialize};

use crate::ascon::{self, Key};

const VERSION: u8 = 1;
/// RadioHead's acknowledgement flag.
const ACKNOWLEDGEMENT: u8 = 0x80;
const REPORT_BYTES: usize = 13;

/// The clear part of a reading's frame. It is unauthenticated until the frame is opened.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Header {
    pub network: u8,
    pub address: u8,
    /// Higher after each start of the node.
    pub epoch: u32,
    /// Counts the node's frames in this epoch, retries included.
    pub counter: u32,
    /// Counts its readings in this epoch.
    pub sequence: u32,
}

/// The encrypted part of a reading's frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Report {
    pub age_ms: u32,
    pub interval_s: u16,
    pub supply_mv: u16,
    pub climate: Result<Climate, Fault>,
}

/// In the DHT22's own steps: tenths of a degree Celsius, and of a percent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Climate {
    pub temperature: i16,
    pub humidity: u16,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, strum::FromRepr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[repr(u8)]
pub enum Fault {
    NoAnswer = 1,
    CutShort,
    Checksum,
    OutOfRange,
    /// A code that only a later firmware knows.
    Other = 255,
}

impl Fault {
    /// Returns None for 0, which means no fault.
    pub fn from_code(code: u8) -> Option<Self> {
        (code != 0).then(|| Self::from_repr(code).unwrap_or(Self::Other))
    }
}

/// A received frame.
#[derive(Debug, PartialEq)]
pub enum Frame<'a> {
    Reading(Sealed<'a>),
    /// Another gateway's acknowledgement.
    Acknowledgement,
    Malformed,
}

#[derive(Debug, PartialEq)]
pub struct Sealed<'a> {
    pub header: Header,
    body: &'a [u8],
}

impl<'a> Frame<'a> {
    pub fn parse(bytes: &'a [u8]) -> Self {
        let Some((clear, body)) = bytes.split_first_chunk::<16>() else { return Self::Malformed };
        let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|next| clear[at + next]));
        let header = Header {
            network: clear[0],
            address: clear[1],
            epoch: word(4),
            counter: word(8),
            sequence: word(12),
        };
        match body.len().checked_sub(ascon::TAG_BYTES) {
            Some(0) if clear[3] == ACKNOWLEDGEMENT | VERSION => Self::Acknowledgement,
            Some(REPORT_BYTES) if *clear == header.uplink_bytes() => {
                Self::Reading(Sealed { header, body })
            }
            _ => Self::Malformed,
        }
    }
}

impl Sealed<'_> {
    /// Returns None unless the holder of `key` made this very frame.
    pub fn open(&self, key: &Key) -> Option<Report> {
        let plain = ascon::open(key, &self.header.uplink_bytes(), self.body)?;
        let pair = |at: usize| [plain[at], plain[at + 1]];
        let climate = Climate {
            temperature: i16::from_le_bytes(pair(4)),
            humidity: u16::from_le_bytes(pair(6)),
        };
        Some(Report {
            age_ms: u32::from_le_bytes(*plain.first_chunk()?),
            supply_mv: u16::from_le_bytes(pair(8)),
            interval_s: u16::from_le_bytes(pair(10)),
            climate: Fault::from_code(plain[12]).map_or(Ok(climate), Err),
        })
    }
}

impl Header {
    /// Returns the acknowledgement of this frame. It depends on nothing else, so the gateway
    /// needs no counter of its own, and can never seal two things under one nonce.
    pub fn acknowledge(&self, key: &Key) -> Vec<u8> {
        let clear = self.to_bytes([self.address, self.network], ACKNOWLEDGEMENT);
        [&clear[..], &ascon::seal(key, &clear, &[])].concat()
    }

    fn uplink_bytes(&self) -> [u8; 16] {
        self.to_bytes([self.network, self.address], 0)
    }

    fn to_bytes(self, [to, from]: [u8; 2], flags: u8) -> [u8; 16] {
        let radiohead = [to, from, self.counter as u8, flags | VERSION];
        let [epoch, counter, sequence] =
            [self.epoch, self.counter, self.sequence].map(u32::to_le_bytes);
        let words = [radiohead, epoch, counter, sequence];
        std::array::from_fn(|at| words[at / 4][at % 4])
    }
}
