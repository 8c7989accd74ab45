use std::fs;

use super::*;

const UNSET: Now = Now { uptime_ms: 10_000, booted_unix_ms: None };
const SET: Now = Now { uptime_ms: 50_000, booted_unix_ms: Some(1_800_000_000_000) };

fn open(dir: &Path, boot_id: &str) -> Result<Store> {
    let (path, boot_id) = (dir.join("queue.sqlite"), boot_id.to_owned());
    Store::open(Config { path, gateway: "roof".to_owned(), capacity: 10, boot_id }, 0)
}

fn take(store: &mut Store, epoch: u32, sequence: u32, now: Now) -> Verdict {
    let climate = Ok(Climate { temperature: -55, humidity: 1000 });
    let report = Report { age_ms: 12_000, interval_s: 60, supply_mv: 5000, climate };
    let id = Id { key_id: u64::MAX, epoch, sequence };
    store.take(&Arrival { node: "shed", id, report, rssi_dbm: -70 }, now).unwrap()
}

fn waiting<T>(store: &Store, now: Now, part: fn(Reading) -> T) -> Vec<T> {
    store.waiting(0, 100, now).unwrap().into_iter().map(|(_, reading)| part(reading)).collect()
}

#[test]
fn repeats_and_replays_are_known_after_a_restart_and_gaps_are_counted() {
    use Verdict::*;
    let dir = tempfile::tempdir().unwrap();
    let verdicts = [(2, 5), (2, 5), (2, 8), (2, 6), (4, 1), (2, 9), (4, 1)]
        .map(|(epoch, sequence)| take(&mut open(dir.path(), "a").unwrap(), epoch, sequence, SET));
    assert_eq!(verdicts, [Stored, Repeat, Stored, Replay, Stored, Replay, Repeat]);
    let (tally, newest) = open(dir.path(), "a").unwrap().sender(u64::MAX, SET).unwrap();
    assert_eq!((tally.received, tally.missed, tally.restarts), (3, 3, 1));
    assert_eq!(newest.unwrap().id.to_string(), "ffffffffffffffff-4-1");
}

#[test]
fn a_full_queue_drops_the_oldest_and_counts_only_the_unpublished() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = open(dir.path(), "a").unwrap();
    for sequence in 0..25 {
        take(&mut store, 2, sequence, SET);
        if sequence == 3 {
            store.release(store.waiting(0, 3, SET).unwrap()[2].0).unwrap();
        }
    }
    // As when the broker confirms a batch that has been dropped meanwhile.
    store.release(5).unwrap();
    assert_eq!(waiting(&store, SET, |it| it.id.sequence), Vec::from_iter(15..25));
    assert_eq!(store.queue().unwrap(), Queue { waiting: 10, capacity: 10, dropped: 12 });
    assert_eq!(store.recent(100, SET).unwrap().len(), 10);
}

#[test]
fn a_reading_gets_its_time_if_the_clock_is_set_in_its_boot_and_is_marked_if_not() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = open(dir.path(), "never set").unwrap();
    take(&mut store, 2, 0, UNSET);
    assert_eq!(waiting(&store, UNSET, |it| it.time), [Time::Ago { ms: 12_000 }]);

    let mut store = open(dir.path(), "set late").unwrap();
    take(&mut store, 2, 1, UNSET);
    let expected = [Time::Unknown, Time::At { unix_ms: 1_800_000_000_000 - 2000 }];
    assert_eq!(waiting(&store, SET, |it| it.time), expected);
    store.note_clock(SET).unwrap();
    assert_eq!(waiting(&open(dir.path(), "next").unwrap(), UNSET, |it| it.time), expected);
}

#[test]
fn a_later_version_or_another_file_is_refused_and_left_as_it_is() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("queue.sqlite");
    let refusal = || {
        let before = fs::read(&path).unwrap();
        let error = open(dir.path(), "a").err().unwrap();
        assert!(fs::read(&path).unwrap() == before);
        format!("{error:#}")
    };
    open(dir.path(), "a").unwrap().db.pragma_update(None, "user_version", 3).unwrap();
    assert!(refusal().contains("it has version 3"));
    fs::write(&path, [7; 8192]).unwrap();
    assert!(refusal().contains("not a database"));
}

#[test]
fn a_queue_of_version_1_keeps_what_waits_and_what_is_done() {
    let dir = tempfile::tempdir().unwrap();
    let old = Connection::open(dir.path().join("queue.sqlite")).unwrap();
    old.execute_batch(STEPS[0]).unwrap();
    old.execute_batch(
        "INSERT INTO senders VALUES (1, -1, 'shed', 2, 1, 2, 60, 2, 0, 0);
         INSERT INTO readings VALUES (1, 1, 2, 0, NULL, 1800000000000, 1, 2, 0, 5000, -70),
                                     (2, 1, 2, 1, NULL, 1800000060000, 1, 2, 0, 5000, -70);
         UPDATE queue SET done = 1, dropped = 7;",
    )
    .unwrap();
    drop(old);
    let mut store = open(dir.path(), "a").unwrap();
    assert_eq!(store.queue().unwrap(), Queue { waiting: 1, capacity: 10, dropped: 7 });
    assert_eq!(store.unpublished(9, SET).unwrap(), store.waiting(0, 9, SET).unwrap());
    assert_eq!(waiting(&store, SET, |it| it.id.sequence), [1]);
    assert_eq!(take(&mut store, 2, 1, SET), Verdict::Repeat);
}
