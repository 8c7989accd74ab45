//! A reading as a SenML pack in JSON (RFC 8428).

use std::borrow::Cow;

use anyhow::{bail, ensure, Context, Result};
use serde::{de::IgnoredAny, Deserialize, Serialize};

use crate::{
    reading::{Id, Reading, Time},
    topic,
    value::{Data, Value},
};

#[derive(Default, Serialize, Deserialize)]
struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    bn: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bt: Option<f64>,
    #[serde(skip_serializing)]
    bu: Option<String>,
    #[serde(default, borrow)]
    n: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    u: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    v: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vs: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vb: Option<bool>,
    /// pqiot's own label, which other readers of SenML ignore.
    #[serde(skip_serializing_if = "Option::is_none")]
    backfill: Option<bool>,
    #[serde(skip_serializing)]
    t: Option<f64>,
    /// The other labels that change what a record means. A reading has no place for them.
    #[serde(skip_serializing, alias = "bv", alias = "bs", alias = "s")]
    vd: Option<IgnoredAny>,
}

impl<'a> Record<'a> {
    fn text(name: &'a str, text: impl Into<Cow<'a, str>>) -> Self {
        Self { n: name.into(), vs: Some(text.into()), ..Self::default() }
    }

    fn of(value: &'a Value) -> Self {
        let (n, u) = (Cow::from(&*value.name), value.unit.as_deref().map(Cow::from));
        let record = Self { n, u, ..Self::default() };
        match &value.data {
            Data::Number(number) => Self { v: Some(*number), ..record },
            Data::Text(text) => Self { vs: Some(text.into()), ..record },
            Data::Boolean(boolean) => Self { vb: Some(*boolean), ..record },
        }
    }

    fn into_value(self, base_unit: Option<&str>) -> Result<Value> {
        let data = match (self.v, self.vs, self.vb) {
            (Some(number), None, None) => Data::Number(number),
            (None, Some(text), None) => Data::Text(text.into_owned()),
            (None, None, Some(boolean)) => Data::Boolean(boolean),
            _ => bail!("a record has not exactly one of v, vs and vb"),
        };
        let base_unit = base_unit.filter(|_| self.v.is_some());
        let unit = self.u.as_deref().or(base_unit).map(|unit| unit.to_owned().into());
        Ok(Value { name: self.n.into_owned().into(), unit, data })
    }
}

impl Reading {
    /// The largest pack that is parsed.
    pub const MAX_BYTES: usize = 4096;

    pub fn topic(&self) -> String {
        topic::reading(&self.gateway, &self.node)
    }

    pub fn to_senml(&self) -> Vec<u8> {
        self.to_marked_senml(false)
    }

    /// The mark tells a collector that the reading was delivered before. It is left out if it does not fit.
    pub fn to_marked_senml(&self, is_backfill: bool) -> Vec<u8> {
        let (base_ms, clock) = match self.time {
            Time::At { unix_ms } => (Some(unix_ms), None),
            Time::Ago { ms } => (Some(-ms), Some("unset")),
            Time::Unknown => (None, Some("unset")),
        };
        let mut pack = Vec::with_capacity(self.values.len() + 2);
        pack.push(Record {
            bn: Some(format!("{}/{}/", self.gateway, self.node)),
            bt: base_ms.map(|ms| ms as f64 / 1000.0),
            backfill: is_backfill.then_some(true),
            ..Record::text("id", self.id.to_string())
        });
        pack.extend(self.values.iter().map(Record::of));
        pack.extend(clock.map(|clock| Record::text("clock", clock)));
        match serde_json::to_vec(&pack).expect("text and numbers are JSON") {
            marked if is_backfill && marked.len() > Self::MAX_BYTES => self.to_senml(),
            senml => senml,
        }
    }

    /// Fails if its pack is larger than a collector or a subscriber takes.
    pub fn check_size(&self) -> Result<()> {
        check_size(&self.to_senml())
    }

    /// Parses a published reading. It fails if any part would be lost.
    pub fn from_senml(topic: &str, payload: &[u8]) -> Result<Self> {
        Self::from_marked_senml(topic, payload).map(|(reading, _)| reading)
    }

    /// Also returns true if the reading is marked as part of a backfill.
    pub fn from_marked_senml(topic: &str, payload: &[u8]) -> Result<(Self, bool)> {
        let (gateway, node) =
            topic::parse_reading(topic).context("its topic is not a reading's")?;
        let pack = parse(payload)?;
        let (id, base_s) = (id_in(&pack)?, pack.first().and_then(|record| record.bt));
        let is_backfill = pack.iter().any(|record| record.backfill == Some(true));
        let (mut values, mut base_unit, mut has_clock) = (Vec::new(), None, true);
        for mut record in pack {
            let has_own_time = record.t.is_some_and(|t| t != 0.0)
                || record.bt.is_some_and(|bt| Some(bt) != base_s);
            ensure!(!has_own_time, "its records have different times");
            ensure!(record.vd.is_none(), "it has one of vd, s, bv and bs, which cannot be stored");
            base_unit = record.bu.take().or(base_unit);
            match &*record.n {
                "id" => {}
                "clock" => has_clock = false,
                // A record may hold nothing but base fields.
                "" if record.v.is_none() && record.vs.is_none() && record.vb.is_none() => {}
                _ => values.push(record.into_value(base_unit.as_deref())?),
            }
        }
        let time = match (base_s.map(|seconds| (seconds * 1e3).round()), has_clock) {
            (Some(ms), true) => Time::At { unix_ms: ms as i64 },
            (Some(ms), false) => Time::Ago { ms: -ms as i64 },
            (None, false) => Time::Unknown,
            (None, true) => bail!("it has no valid time"),
        };
        let reading = Self { gateway: gateway.to_owned(), node: node.to_owned(), id, time, values };
        reading.check().map(|()| (reading, is_backfill))
    }
}

impl Id {
    /// Returns the id in a pack that may be no valid reading, so that its refusal can name it.
    pub fn in_senml(payload: &[u8]) -> Option<Self> {
        id_in(&parse(payload).ok()?).ok()
    }
}

fn check_size(pack: &[u8]) -> Result<()> {
    ensure!(pack.len() <= Reading::MAX_BYTES, "it is larger than {} bytes", Reading::MAX_BYTES);
    Ok(())
}

fn parse(payload: &[u8]) -> Result<Vec<Record>> {
    check_size(payload)?;
    serde_json::from_slice(payload).ok().context("it is not SenML")
}

fn id_in(pack: &[Record]) -> Result<Id> {
    let record = pack.iter().find(|record| record.n == "id");
    record.and_then(|record| record.vs.as_deref()).unwrap_or_default().parse()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{Compact, Row};

    const PACK: &str = r#"[{"bn":"roof/shed/","bt":1798200000.25,"n":"id","vs":"00000000000000ab-2-7"},{"n":"temperature","u":"Cel","v":-0.1},{"n":"humidity","u":"%RH","v":65.2},{"n":"supply","u":"V","v":4.98},{"n":"rssi_dbm","v":-71.0}]"#;
    const TOPIC: &str = "pqiot/roof/shed/reading";

    #[test]
    fn the_published_form_stays_as_it_is() {
        let reading = Reading::from_senml(TOPIC, PACK.as_bytes()).unwrap();
        let compact = Compact([-1, 652, 0, 4980, -71].map(Some));
        assert_eq!(Compact::nearest(&reading.values), (compact, true));
        assert_eq!(Row::from(&reading).time.unwrap(), "2026-12-25T12:00:00.250Z");
        assert_eq!((reading.topic(), reading.to_senml()), (TOPIC.to_owned(), PACK.into()));

        let marked = PACK.replace(r#"-7"}"#, r#"-7","backfill":true}"#);
        assert_eq!(reading.to_marked_senml(true), marked.as_bytes());
        assert_eq!(Reading::from_marked_senml(TOPIC, marked.as_bytes()).unwrap(), (reading, true));
    }

    #[test]
    fn a_mark_makes_no_pack_too_large() {
        let mut reading = Reading::from_senml(TOPIC, PACK.as_bytes()).unwrap();
        reading.gateway += &"x".repeat(Reading::MAX_BYTES - PACK.len());
        assert_eq!(reading.to_marked_senml(true).len(), Reading::MAX_BYTES);
    }

    fn with(records: &str) -> String {
        format!("{},{records}]", PACK.trim_end_matches(']'))
    }

    #[test]
    fn any_value_is_kept_and_gets_a_column() {
        let pack = with(
            r#"{"n":"pressure","u":"Pa","v":98765},{"bu":"m/s"},{"n":"wind","v":1.5},
               {"n":"door","vb":true},{"n":"note","vs":"=1+1"},{"n":"temperature","u":"K","v":273}"#,
        );
        let row = Row::from(&Reading::from_senml(TOPIC, pack.as_bytes()).unwrap());
        let expected = serde_json::json!({
            "temperature_c": -0.1, "humidity_percent": 65.2, "fault": null, "supply_v": 4.98,
            "rssi_dbm": -71, "pressure_Pa": 98765.0, "wind_m_per_s": 1.5, "door": true,
            "note": "=1+1", "temperature_K": 273.0,
        });
        assert_eq!(serde_json::Value::from(row.values), expected);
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
            (TOPIC, PACK.replace("1798200000.25", "1"), "time"),
            (TOPIC, with(r#"{"n":"humidity","u":"%RH","v":1}"#), "taken"),
            (TOPIC, with(r#"{"n":"node","vs":"barn"}"#), "taken"),
            (TOPIC, with(r#"{"n":"=x","v":1}"#), "name"),
            (TOPIC, with(r#"{"n":"x","u":"<b>","v":1}"#), "unit"),
            (TOPIC, with(r#"{"n":"x","v":1,"t":-60}"#), "different times"),
            (TOPIC, with(r#"{"n":"energy","s":7}"#), "cannot be stored"),
            (TOPIC, with(r#"{"n":"x"}"#), "exactly one"),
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
            fault in 0..6i64,
            extra in proptest::option::of(proptest::num::f64::NORMAL),
            time in prop_oneof![
                (1_000_000_000_000..4_000_000_000_000i64).prop_map(|unix_ms| Time::At { unix_ms }),
                (0..1i64 << 40).prop_map(|ms| Time::Ago { ms }),
                Just(Time::Unknown),
            ],
        ) {
            let compact = Compact([temperature.into(), humidity.into(), fault, supply_mv.into(), rssi_dbm.into()].map(Some));
            let mut values = compact.values().unwrap();
            prop_assert!(Compact::nearest(&values).1);
            values.extend(extra.map(|number| Value { name: "x".into(), unit: Some("lx".into()), data: Data::Number(number) }));
            let reading = Reading { gateway: "a".into(), node: "b".into(), id: Id { key_id, epoch, sequence }, time, values };
            prop_assert_eq!(Reading::from_senml(&reading.topic(), &reading.to_senml()).unwrap(), reading);
        }
    }
}
