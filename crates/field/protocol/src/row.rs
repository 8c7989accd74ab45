//! A reading as a flat record, for CSV, JSON and tables.

use std::time::{Duration, UNIX_EPOCH};

use pqiot_radio::frame::Fault;
use serde::{Deserialize, Serialize};

use crate::reading::{Reading, Time};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// RFC 3339, in UTC. None if the gateway's clock was not set.
    pub time: Option<String>,
    /// The reading's age, if that is known and `time` is not.
    pub age_s: Option<i64>,
    pub gateway: String,
    pub node: String,
    pub temperature_c: Option<f64>,
    pub humidity_percent: Option<f64>,
    pub fault: Option<Fault>,
    pub supply_v: f64,
    pub rssi_dbm: i16,
    pub id: String,
}

impl From<&Reading> for Row {
    fn from(reading: &Reading) -> Self {
        let (time, age_s) = match reading.time {
            Time::At { unix_ms } => {
                let moment = UNIX_EPOCH + Duration::from_millis(unix_ms.unsigned_abs());
                (Some(humantime::format_rfc3339_millis(moment).to_string()), None)
            }
            Time::Ago { ms } => (None, Some(ms / 1000)),
            Time::Unknown => (None, None),
        };
        let climate = reading.climate.ok();
        Self {
            time,
            age_s,
            gateway: reading.gateway.clone(),
            node: reading.node.clone(),
            temperature_c: climate.map(|climate| f64::from(climate.temperature) / 10.0),
            humidity_percent: climate.map(|climate| f64::from(climate.humidity) / 10.0),
            fault: reading.climate.err(),
            supply_v: f64::from(reading.supply_mv) / 1000.0,
            rssi_dbm: reading.rssi_dbm,
            id: reading.id.to_string(),
        }
    }
}

/// A name, a unit, and the function that gets the value.
pub type Quantity = (&'static str, &'static str, fn(&Row) -> Option<f64>);

impl Row {
    /// The quantities that the pages plot.
    pub const QUANTITIES: [Quantity; 2] = [
        ("temperature", "°C", |row| row.temperature_c),
        ("humidity", "%", |row| row.humidity_percent),
    ];
    pub const COLUMNS: [&str; 5] = ["time (UTC)", "temperature", "humidity", "supply", "signal"];

    /// Returns the formatted values for `COLUMNS`.
    pub fn cells(&self) -> [String; 5] {
        let time = match (&self.time, self.age_s) {
            (Some(time), _) => time.split('.').next().unwrap_or(time).replace('T', " "),
            (None, Some(age)) => format!("{age} s ago, no clock"),
            (None, None) => "unknown, no clock".to_owned(),
        };
        let temperature = self.temperature_c.map(|celsius| format!("{celsius:.1} °C"));
        let fault = self.fault.map(|fault| format!("fault: {fault}"));
        [
            time,
            temperature.or(fault).unwrap_or_default(),
            self.humidity_percent.map(|percent| format!("{percent:.1} %")).unwrap_or_default(),
            format!("{:.2} V", self.supply_v),
            format!("{} dBm", self.rssi_dbm),
        ]
    }
}
