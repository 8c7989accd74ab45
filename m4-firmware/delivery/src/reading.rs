//! A reading, as the flash holds it and as SenML (RFC 8428).

use alloc::{format, string::ToString, vec::Vec};
use core::fmt;

use serde::{Deserialize, Serialize};

/// The order of the fields, here and in `Reading`, is the stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Id {
    /// A random number that a board takes at its first start. It is no part of its TLS key.
    #[serde(with = "postcard::fixint::le")]
    pub key_id: u64,
    /// It grows with each start.
    pub epoch: u32,
    pub sequence: u32,
}

impl Id {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (key_id, rest) = text.split_once('-')?;
        let (epoch, sequence) = rest.split_once('-')?;
        let key_id = u64::from_str_radix(key_id, 16).ok()?;
        Some(Self { key_id, epoch: epoch.parse().ok()?, sequence: sequence.parse().ok()? })
    }

    /// Readings are in the queue in this order.
    pub(crate) fn position(self) -> (u32, u32) {
        (self.epoch, self.sequence)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}-{}-{}", self.key_id, self.epoch, self.sequence)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Time {
    Unix {
        ms: u64,
    },
    /// The node did not know the date yet.
    SinceBoot {
        ms: u64,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub uptime_ms: u64,
    /// When the node started, in milliseconds since 1970, if it knows.
    pub boot_ms: Option<u64>,
}

impl Now {
    pub(crate) fn time(self) -> Time {
        let dated = self.boot_ms.map(|boot_ms| Time::Unix { ms: boot_ms + self.uptime_ms });
        dated.unwrap_or(Time::SinceBoot { ms: self.uptime_ms })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub id: Id,
    pub(crate) time: Time,
    /// In quarters of a degree Celsius. None if the sensor did not answer.
    pub(crate) temperature: Option<i16>,
}

#[derive(Default, Serialize)]
struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    bn: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bt: Option<f64>,
    n: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    u: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    v: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vs: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vb: Option<bool>,
}

impl Reading {
    /// `epoch` is that of this start. A reading of an earlier one that was never dated has no time.
    pub fn to_senml(&self, name: &str, epoch: u32, now: Now, is_emulated: bool) -> Vec<u8> {
        let (base_ms, has_date) = match (self.time, now.boot_ms) {
            (Time::Unix { ms }, _) => (Some(ms as i64), true),
            _ if self.id.epoch != epoch => (None, false),
            (Time::SinceBoot { ms }, Some(boot_ms)) => (Some((boot_ms + ms) as i64), true),
            (Time::SinceBoot { ms }, None) => (Some(ms as i64 - now.uptime_ms as i64), false),
        };
        let (base, id) = (format!("{name}/{name}/"), self.id.to_string());
        let text = |n, text| Record { n, vs: Some(text), ..Record::default() };
        let pack = [
            Some(Record {
                bn: Some(&base),
                bt: base_ms.map(|ms| ms as f64 / 1e3),
                ..text("id", &id)
            }),
            Some(self.temperature.map_or(text("fault", "no answer"), |quarters| Record {
                n: "temperature",
                u: Some("Cel"),
                v: Some(f64::from(quarters) / 4.0),
                ..Record::default()
            })),
            is_emulated.then(|| Record { n: "emulated", vb: Some(true), ..Record::default() }),
            (!has_date).then(|| text("clock", "unset")),
        ];
        serde_json::to_vec(&Vec::from_iter(pack.into_iter().flatten())).expect("it is JSON")
    }
}
