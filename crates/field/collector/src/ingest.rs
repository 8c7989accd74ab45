//! Parses a batch of messages, stores them, and makes their acknowledgements.

use std::collections::BTreeMap;

use anyhow::{ensure, Context, Result};
use pqiot_mqtt::Message;
use pqiot_protocol::{topic, Ack, Reading};
use pqiot_runs::BenchmarkUpload;
use serde_json::Value;

use crate::store::Store;

const MAX_STATUS_BYTES: usize = 16 << 10;

enum Content<'a> {
    Reading(Reading),
    Benchmark { id: String, text: &'a str },
    Status { is_online: bool, text: &'a str },
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// The acknowledgement for each gateway.
    pub acks: BTreeMap<&'a str, Ack>,
    /// The first message that was skipped, and why.
    pub first_error: Option<String>,
}

/// Stores the messages in one transaction. Whatever the outcome confirms is on the disk.
pub fn store_batch<'a>(
    store: &mut Store,
    messages: &'a [Message],
    now_ms: i64,
) -> Result<Outcome<'a>> {
    let (batch, mut outcome, mut contacts) =
        (store.begin(now_ms)?, Outcome::default(), BTreeMap::new());
    for message in messages {
        let (gateway, content) = match parse(message) {
            Ok(parsed) => parsed,
            Err(error) => {
                outcome
                    .first_error
                    .get_or_insert_with(|| format!("{:.200?}: {error}", message.topic));
                continue;
            }
        };
        if let Content::Status { is_online, text } = content {
            batch.set_status(gateway, text)?;
            if !is_online {
                continue;
            }
        }
        // A retained message may be of any age.
        *contacts.entry(gateway).or_default() |= !message.retained;
        let ack = outcome.acks.entry(gateway).or_default();
        match content {
            Content::Reading(reading) => {
                batch.add_reading(&reading)?;
                ack.readings.push(reading.id.to_string());
            }
            Content::Benchmark { id, text } => {
                batch.add_benchmark(gateway, &id, text)?;
                ack.benchmarks.push(id);
            }
            Content::Status { .. } => {}
        }
    }
    contacts.retain(|_, is_fresh: &mut bool| *is_fresh);
    contacts.keys().try_for_each(|gateway| batch.record_contact(gateway))?;
    batch.commit().map(|()| outcome)
}

fn parse(Message { topic, payload, .. }: &Message) -> Result<(&str, Content)> {
    let gateway = topic::gateway_of(topic).context("its topic is no gateway's")?;
    let text = || std::str::from_utf8(payload).context("it is not UTF-8");
    let content = if *topic == topic::benchmark(gateway) {
        Content::Benchmark { id: BenchmarkUpload::from_json(payload)?.id, text: text()? }
    } else if *topic == topic::status(gateway) {
        ensure!(payload.len() <= MAX_STATUS_BYTES, "it is larger than {MAX_STATUS_BYTES} bytes");
        let status: Value = serde_json::from_slice(payload).unwrap_or_default();
        let is_online = status["online"].as_bool().context("it is not a status")?;
        Content::Status { is_online, text: text()? }
    } else {
        Content::Reading(Reading::from_senml(topic, payload)?)
    };
    Ok((gateway, content))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Filter;

    fn message(topic: &str, payload: &str, retained: bool) -> Message {
        Message { topic: format!("pqiot/{topic}"), payload: payload.into(), retained }
    }

    fn reading(gateway: &str, sequence: u32) -> Message {
        let pack = format!(
            r#"[{{"bt":-5,"n":"id","vs":"00000000000000ab-2-{sequence}"}},{{"n":"fault","vs":"checksum"}},
                {{"n":"supply","v":5}},{{"n":"rssi_dbm","v":-71}},{{"n":"clock","vs":"unset"}}]"#
        );
        message(&format!("{gateway}/shed/reading"), &pack, false)
    }

    fn kept(store: &Store) -> Vec<(String, u32, i64)> {
        let mut all = Vec::new();
        let keep = |stored: crate::store::Stored| {
            all.push((
                stored.reading.gateway.clone(),
                stored.reading.id.sequence,
                stored.time().unwrap().0,
            ));
            Ok(())
        };
        store.each_reading(&Filter::default(), keep).unwrap();
        all
    }

    #[test]
    fn a_repeat_is_confirmed_and_not_stored_and_no_gateway_shuts_out_another() {
        let dir = tempfile::tempdir().unwrap();
        let open = || Store::open(&dir.path().join("db")).unwrap();
        let first = [reading("b", 1), message("b/shed/reading", "21.5", false), reading("a", 1)];
        let outcome = store_batch(&mut open(), &first, 10_000).unwrap();
        assert!(outcome.first_error.unwrap().contains("not SenML") && outcome.acks.len() == 2);

        let again = [reading("a", 1), reading("a", 2), reading("a", 2)];
        assert_eq!(store_batch(&mut open(), &again, 20_000).unwrap().acks["a"].readings.len(), 3);
        let expected = [("b".into(), 1, 5000), ("a".into(), 1, 5000), ("a".into(), 2, 15_000)];
        assert_eq!(kept(&open()), expected);

        assert_eq!(open().delete_expired(20_000).unwrap(), 2);
        assert_eq!(kept(&open()), expected[2..]);
    }

    #[test]
    fn neither_a_retained_status_nor_a_will_is_contact() {
        let dir = tempfile::tempdir().unwrap();
        let mut store = Store::open(&dir.path().join("db")).unwrap();
        let messages = [
            message("fresh/status", r#"{"online":true}"#, false),
            message("gone/status", r#"{"online":false}"#, false),
            message("old/status", r#"{"online":true}"#, true),
        ];
        let answered =
            Vec::from_iter(store_batch(&mut store, &messages, 7).unwrap().acks.into_keys());
        assert_eq!(answered, ["fresh", "old"]);
        let contacts =
            store.gateways(None).unwrap().into_iter().map(|gateway| gateway.last_contact_ms);
        assert_eq!(Vec::from_iter(contacts), [Some(7), None, None]);
    }
}
