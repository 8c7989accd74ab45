//! A reading as a SenML pack in JSON (RFC 8428).

use anyhow::{ensure, Context, Result};
use pqiot_radio::frame::{Climate, Fault};
use serde::{Deserialize, Serialize};

use crate::{
    reading::{Reading, Time},
    row::Row,
    topic,
};

const MAX_BYTES: usize = 4096;
/// SenML takes a time below this as relative to now.
const FIRST_ABSOLUTE_S: f64 = (1 << 28) as f64;
const YEAR_10000_S: f64 = 253_402_300_799.0;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    #[serde(skip_serializing_if = "Option::is_none")]
    bn: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bt: Option<f64>,
    #[serde(default)]
    n: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    u: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    v: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vs: Option<String>,
}

impl Reading {
    pub fn topic(&self) -> String {
        topic::reading(&self.gateway, &self.node)
    }

    pub fn to_senml(&self) -> Vec<u8> {
        let number = |name: &str, unit: Option<&str>, value: Option<f64>| Record {
            n: name.to_owned(),
            u: unit.map(str::to_owned),
            v: value,
            ..Record::default()
        };
        let text =
            |name: &str, value| Record { n: name.to_owned(), vs: value, ..Record::default() };
        let (base_ms, clock) = match self.time {
            Time::At { unix_ms } => (Some(unix_ms), None),
            Time::Ago { ms } => (Some(-ms), Some("unset".to_owned())),
            Time::Unknown => (None, Some("unset".to_owned())),
        };
        let row = Row::from(self);
        let mut pack = vec![
            Record {
                bn: Some(format!("{}/{}/", self.gateway, self.node)),
                bt: base_ms.map(|ms| ms as f64 / 1000.0),
                ..text("id", Some(row.id))
            },
            number("temperature", Some("Cel"), row.temperature_c),
            number("humidity", Some("%RH"), row.humidity_percent),
            text("fault", row.fault.map(|fault| fault.to_string())),
            number("supply", Some("V"), Some(row.supply_v)),
            // dBm is not among SenML's primary units.
            number("rssi_dbm", None, Some(row.rssi_dbm.into())),
            text("clock", clock),
        ];
        pack.retain(|record| record.v.is_some() || record.vs.is_some());
        serde_json::to_vec(&pack).expect("text and finite numbers are JSON")
    }

    /// Parses a published reading. Unknown records are ignored.
    pub fn from_senml(topic: &str, payload: &[u8]) -> Result<Self> {
        let (gateway, node) =
            topic::parse_reading(topic).context("its topic is not a reading's")?;
        ensure!(payload.len() <= MAX_BYTES, "it is larger than {MAX_BYTES} bytes");
        let pack: Vec<Record> = serde_json::from_slice(payload).ok().context("it is not SenML")?;
        let record = |name: &str| pack.iter().find(|record| record.n == name);
        let text = |name| record(name).and_then(|record| record.vs.as_deref());

        let time = match (pack.first().and_then(|record| record.bt), text("clock")) {
            (Some(s @ FIRST_ABSOLUTE_S..YEAR_10000_S), None) => {
                Time::At { unix_ms: (s * 1e3).round() as i64 }
            }
            (Some(s @ ..=0.0), Some(_)) => Time::Ago { ms: (-s * 1e3).round() as i64 },
            (None, Some(_)) => Time::Unknown,
            _ => anyhow::bail!("it has no valid time"),
        };
        let climate = match text("fault") {
            Some(name) => Err(serde_json::from_value(name.into()).unwrap_or(Fault::Other)),
            None => Ok(Climate {
                temperature: fixed_point(&pack, "temperature", 10.0)?,
                humidity: fixed_point(&pack, "humidity", 10.0)?,
            }),
        };
        Ok(Self {
            gateway: gateway.to_owned(),
            node: node.to_owned(),
            id: text("id").unwrap_or_default().parse()?,
            time,
            climate,
            supply_mv: fixed_point(&pack, "supply", 1000.0)?,
            rssi_dbm: fixed_point(&pack, "rssi_dbm", 1.0)?,
        })
    }
}

fn fixed_point<T: TryFrom<i64>>(pack: &[Record], name: &str, per_unit: f64) -> Result<T> {
    let value = pack.iter().find(|record| record.n == name).and_then(|record| record.v);
    let fixed_point = value.and_then(|value| T::try_from((value * per_unit).round() as i64).ok());
    fixed_point.with_context(|| format!("it has no valid {name}"))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::reading::Id;

    const PACK: &str = r#"[{"bn":"roof/shed/","bt":1798200000.25,"n":"id","vs":"00000000000000ab-2-7"},{"n":"temperature","u":"Cel","v":-0.1},{"n":"humidity","u":"%RH","v":65.2},{"n":"supply","u":"V","v":4.98},{"n":"rssi_dbm","v":-71.0}]"#;
    const TOPIC: &str = "pqiot/roof/shed/reading";

    #[test]
    fn the_published_form_stays_as_it_is() {
        let reading = Reading::from_senml(TOPIC, PACK.as_bytes()).unwrap();
        assert_eq!(reading.climate, Ok(Climate { temperature: -1, humidity: 652 }));
        assert_eq!(Row::from(&reading).time.unwrap(), "2026-12-25T12:00:00.250Z");
        assert_eq!((reading.topic(), reading.to_senml()), (TOPIC.to_owned(), PACK.into()));
    }

    #[test]
    fn what_is_no_reading_is_refused_with_the_reason() {
        for (topic, payload, reason) in [
            ("pqiot/=cmd()/shed/reading", PACK.to_owned(), "topic"),
            (TOPIC, " ".repeat(5000), "larger"),
            (TOPIC, "21.5".to_owned(), "not SenML"),
            (TOPIC, PACK.replace("1798200000.25", "1e300"), "time"),
            (TOPIC, PACK.replace("65.2", "-1"), "humidity"),
            (TOPIC, PACK.replace("-2-7", "\\u001b[2J"), "id"),
        ] {
            let error = Reading::from_senml(topic, payload.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_reading_reads_back(
            (key_id, epoch, sequence, temperature, humidity, supply_mv, rssi_dbm) in any::<(u64, u32, u32, i16, u16, u16, i16)>(),
            fault in 0..6u8,
            time in prop_oneof![
                (1_000_000_000_000..4_000_000_000_000i64).prop_map(|unix_ms| Time::At { unix_ms }),
                (0..1i64 << 40).prop_map(|ms| Time::Ago { ms }),
                Just(Time::Unknown),
            ],
        ) {
            let climate = Fault::from_code(fault).map_or(Ok(Climate { temperature, humidity }), Err);
            let id = Id { key_id, epoch, sequence };
            let reading = Reading { gateway: "a".into(), node: "b".into(), id, time, climate, supply_mv, rssi_dbm };
            prop_assert_eq!(Reading::from_senml(&reading.topic(), &reading.to_senml()).unwrap(), reading);
        }
    }
}
