use std::{fs, path::Path};

use anyhow::Result;
use pqiot_delivery::{Changes, Progress, Selection};
use pqiot_protocol::{Id, Reading, Time};
use pqiot_radio::frame::{Climate, Report};
use rusqlite::Connection;

use super::*;
use crate::{clock::Now, status::Queue};

const UNSET: Now = Now { uptime_ms: 10_000, booted_unix_ms: None };
const SET: Now = Now { uptime_ms: 50_000, booted_unix_ms: Some(1_800_000_000_000) };

fn open(dir: &Path, boot_id: &str) -> Result<Store> {
    let (path, boot_id) = (dir.join("queue.sqlite"), boot_id.to_owned());
    Store::open(Config { path, gateway: "roof".to_owned(), capacity: 10, boot_id }, 0)
}

fn insert(store: &mut Store, epoch: u32, sequence: u32, now: Now) -> Verdict {
    let climate = Ok(Climate { temperature: -55, humidity: 1000 });
    let report = Report { age_ms: 12_000, interval_s: 60, supply_mv: 5000, climate };
    let id = Id { key_id: u64::MAX, epoch, sequence };
    store.insert(&Arrival { node: "shed", id, report, rssi_dbm: -70 }, Some(now)).unwrap()
}

fn waiting<T>(store: &Store, now: Now, part: fn(Reading) -> T) -> Vec<T> {
    let all =
        Selection::Range { after: store.progress().unwrap().done, through: i64::MAX, limit: 100 };
    store.load(&all, now).unwrap().into_iter().map(|row| part(row.reading.unwrap())).collect()
}

fn release(store: &mut Store, done: i64) {
    let progress = Progress { done, ..Progress::default() };
    store.save(&Changes { progress, ..Changes::default() }).unwrap();
}

#[test]
fn repeats_and_replays_are_known_after_a_restart_and_gaps_are_counted() {
    use Verdict::*;
    let dir = tempfile::tempdir().unwrap();
    let verdicts = [(2, 5), (2, 5), (2, 8), (2, 6), (4, 1), (2, 9), (4, 1)]
        .map(|(epoch, sequence)| insert(&mut open(dir.path(), "a").unwrap(), epoch, sequence, SET));
    assert_eq!(verdicts, [Stored, Repeat, Stored, Replay, Stored, Replay, Repeat]);
    let (counts, newest) = open(dir.path(), "a").unwrap().sender(u64::MAX, SET).unwrap();
    assert_eq!((counts.received, counts.missed, counts.restarts), (3, 3, 1));
    assert_eq!(newest.unwrap().id.to_string(), "ffffffffffffffff-4-1");
}

#[test]
fn a_full_queue_drops_the_oldest_and_counts_only_the_unpublished() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = open(dir.path(), "a").unwrap();
    for sequence in 0..25 {
        insert(&mut store, 2, sequence, SET);
        if sequence == 3 {
            release(&mut store, 3);
        }
    }
    // As when the broker confirms a batch that has been dropped meanwhile.
    release(&mut store, 5);
    assert_eq!(waiting(&store, SET, |reading| reading.id.sequence), Vec::from_iter(15..25));
    assert_eq!(store.queue().unwrap(), Queue { waiting: 10, capacity: 10, dropped: 12, lost: 0 });
    assert_eq!(store.recent(100, SET).unwrap().len(), 10);
}

#[test]
fn a_reading_gets_its_time_if_the_clock_is_set_in_its_boot_and_is_marked_if_not() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = open(dir.path(), "never set").unwrap();
    insert(&mut store, 2, 0, UNSET);
    assert_eq!(waiting(&store, UNSET, |reading| reading.time), [Time::Ago { ms: 12_000 }]);

    let mut store = open(dir.path(), "set late").unwrap();
    insert(&mut store, 2, 1, UNSET);
    let expected = [Time::Unknown, Time::At { unix_ms: 1_800_000_000_000 - 2000 }];
    assert_eq!(waiting(&store, SET, |reading| reading.time), expected);
    store.save_boot_time(SET).unwrap();
    assert_eq!(
        waiting(&open(dir.path(), "next").unwrap(), UNSET, |reading| reading.time),
        expected
    );
}

#[test]
fn another_version_or_another_kind_of_file_is_refused_and_left_unchanged() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("queue.sqlite");
    let refusal = || {
        let before = fs::read(&path).unwrap();
        let error = open(dir.path(), "a").err().unwrap();
        assert!(fs::read(&path).unwrap() == before);
        (format!("{error:#}"), pqiot_database::is_damage(&error))
    };
    drop(open(dir.path(), "a").unwrap());
    for version in [1, 3, -1] {
        Connection::open(&path).unwrap().pragma_update(None, "user_version", version).unwrap();
        let (message, is_damage) = refusal();
        assert!(message.contains(&format!("it has version {version},")) && !is_damage, "{message}");
    }
    fs::write(&path, [7; 8192]).unwrap();
    assert!(refusal().0.contains("not a database"));
}
