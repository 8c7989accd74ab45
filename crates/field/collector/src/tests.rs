//! From messages into a real database and out again, under a simulated clock.

use std::{fs, io::Write, path::PathBuf, time::Duration};

use pqiot_delivery::Receipt;
use pqiot_fleet::Report;
use pqiot_mqtt::Message;
use pqiot_protocol::{topic, Batch, Mark, Pack};
use rusqlite::Connection;
use serde_json::{json, Value};
use tempfile::TempDir;

use crate::{
    clock::{tests::START_MS, Clock, DAY_MS, HOUR_MS, MINUTE_MS},
    export::{Export, Format},
    inbox::Turn,
    ingest::{store_round, Outcome},
    retention::Retention,
    store::{CollectorContents, Filter, Store},
    web::routes,
};

const RUN: u32 = 7;
const RETENTION_DAYS: u32 = 2;
const PRESSURE: &str = r#",{"n":"pressure","u":"Pa","v":98765}"#;
const HEADER: &str =
    "time,clock,received,gateway,node,temperature_c,humidity_percent,fault,supply_v,rssi_dbm,id";
const AS_RELEASED: &str =
    "DROP INDEX series_by_key; DROP TRIGGER reading_deleted; DROP TABLE reading_values;
    DROP TABLE value_names; DROP TABLE histories; DROP TABLE expired; DROP TABLE clock;
    DROP TABLE doubted_times; DROP TABLE last_expiry;";

struct Collector {
    store: Store,
    clock: Clock,
    retention: Retention,
    path: PathBuf,
    _dir: TempDir,
}

impl Collector {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("db");
        let (store, retention) = (Store::open(&path).unwrap(), Retention::new(RETENTION_DAYS));
        Self { store, clock: Clock::at(START_MS), retention, path, _dir: dir }
    }

    fn receive(&mut self, messages: impl IntoIterator<Item = Message>) -> Outcome {
        let messages = Vec::from_iter(messages);
        let gateway = topic::gateway_of(&messages[0].topic).unwrap().to_owned();
        let turns = vec![Turn { gateway, messages, dropped: 0 }];
        let retention_ms = Some(self.retention.period_ms);
        store_round(&mut self.store, turns, RUN, &mut self.clock, retention_ms).unwrap().remove(0)
    }

    fn receipt(&mut self, messages: impl IntoIterator<Item = Message>) -> Receipt {
        self.receive(messages).receipt.unwrap()
    }

    /// Stores readings that are dated `date_ms`.
    fn take(&mut self, sequences: impl IntoIterator<Item = u32>, date_ms: i64) {
        self.receipt(sequences.into_iter().map(|sequence| single(pack(sequence, date_ms, ""))));
    }

    /// Lets time pass, and then has retention make two passes.
    fn run_for(&mut self, ms: i64) {
        self.clock.run_for(ms);
        for _ in 0..2 {
            loop {
                let now = self.retention.wake_at();
                self.retention.step(now, &self.clock, &mut self.store).unwrap();
                if self.retention.wake_at() > now + Duration::from_secs(1) {
                    break;
                }
            }
        }
    }

    fn export(&self, filter: &Filter, format: Format) -> String {
        let mut text = Vec::new();
        Export::open(&self.path).unwrap().readings(filter, format, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    }

    fn rows(&self) -> Vec<Value> {
        let text = self.export(&Filter::default(), Format::Json);
        Vec::from_iter(text.lines().map(|line| serde_json::from_str(line).unwrap()))
    }

    fn sequences(&self) -> Vec<u32> {
        let mut all = Vec::new();
        let visited = self.store.each_reading(&Filter::default(), i64::MAX, |stored| {
            all.extend(stored.map(|stored| stored.reading.id.sequence));
            Ok(())
        });
        visited.map(|()| all).unwrap()
    }

    fn page(&self, target: &str) -> String {
        let (contacts, now) = (self.store.contacts().unwrap(), self.clock.system_ms() / 1000);
        let report = Report::of(Default::default(), contacts, &Default::default(), now);
        routes::render(&self.store, &report, target, now).unwrap().unwrap().text
    }
}

/// A DHT22's reading from the node "shed", with `more` records.
fn pack(sequence: u32, date_ms: i64, more: &str) -> Pack {
    let senml = format!(
        r#"[{{"bt":{},"n":"id","vs":"ab-2-{sequence}"}},{{"n":"temperature","u":"Cel","v":21.5}},{{"n":"humidity","u":"%RH","v":40}},{{"n":"supply","u":"V","v":5}},{{"n":"rssi_dbm","v":-71}}{more}]"#,
        date_ms / 1000
    );
    Pack { node: "shed".to_owned(), senml: senml.into() }
}

fn message(topic: String, payload: impl Into<Vec<u8>>) -> Message {
    Message { topic, payload: payload.into(), retained: false }
}

fn single(Pack { node, senml }: Pack) -> Message {
    message(topic::reading("roof", &node), senml)
}

fn batch(republish: bool, packs: impl IntoIterator<Item = Pack>) -> Message {
    message(
        topic::batch("roof"),
        Batch { id: 9, republish, packs: Vec::from_iter(packs) }.to_bytes(),
    )
}

/// Marks a reading as one of a backfill that goes one by one.
fn backfilled(Pack { node, senml }: Pack) -> Message {
    let marked = String::from_utf8(senml).unwrap().replacen('{', r#"{"backfill":true,"#, 1);
    single(Pack { node, senml: marked.into() })
}

fn status(status: Value) -> Message {
    message(topic::status("roof"), status.to_string())
}

#[test]
fn a_repeat_is_confirmed_and_not_stored_and_no_gateway_shuts_out_another() {
    let mut collector = Collector::new();
    collector.receipt([message(topic::reading("cellar", "shed"), pack(1, START_MS, "").senml)]);
    collector.take([1], START_MS);
    let receipt = collector.receipt([1, 2, 2].map(|sequence| single(pack(sequence, START_MS, ""))));
    assert_eq!((receipt.readings.len(), collector.sequences()), (3, vec![1, 1, 2]));
    assert_eq!(receipt.history.0, [Mark { run: RUN, commits: 2 }]);
    assert_eq!(collector.receipt([status(json!({"online": true}))]).history, receipt.history);
}

#[test]
fn a_gateway_is_silent_when_its_promised_status_is_late_and_a_retained_one_is_no_contact() {
    let mut collector = Collector::new();
    let probing = || status(json!({"online": true, "probe": {"id": 1, "next_s": 900}}));
    let receipt = collector.receipt([Message { retained: true, ..probing() }]);
    assert_eq!(receipt.status.unwrap().unwrap().id, 1);
    assert!(collector.page("/").contains(">silent<"));

    for (status, online_ms) in
        [(probing(), 17 * MINUTE_MS), (status(json!({"online": true})), 3 * MINUTE_MS)]
    {
        collector.receipt([status]);
        collector.clock.run_for(online_ms - 10_000);
        assert!(collector.page("/").contains(">online<"));
        collector.clock.run_for(10_000);
        assert!(collector.page("/").contains(">silent<"));
    }
    assert!(collector.receive([status(json!({"online": false}))]).receipt.is_none());
}

#[test]
fn a_batch_is_confirmed_by_its_id_only_if_each_reading_is_stored_or_named_as_refused() {
    let mut collector = Collector::new();
    let (good, bad) = (|| pack(1, START_MS, ""), || pack(2, 1000, ""));
    let nameless = || Pack { senml: b"21.5".to_vec(), ..good() };

    let receipt = collector.receipt([batch(false, [good(), bad()])]);
    assert_eq!(
        (&receipt.batches[..], &*receipt.refused[0].reason),
        (&[9][..], "it has no valid time")
    );
    let receipt = collector.receipt([batch(false, [good(), nameless()])]);
    assert_eq!((receipt.batches.len(), receipt.readings.len()), (0, 1));

    let Outcome { receipt, republication, .. } = collector.receive([batch(true, [good(), bad()])]);
    assert!(receipt.unwrap().batches.is_empty() && republication.batches == [9]);
    let [Message { topic, payload, .. }] = &republication.messages[..] else { panic!("not one") };
    assert_eq!((&**topic, payload), ("pqiot/roof/shed/reading", &good().senml));

    let receipt = collector.receipt([message(topic::benchmark("roof"), r#"{"id":"x"}"#)]);
    assert_eq!(receipt.refused[0].id, "x");
}

#[test]
fn the_export_has_a_further_column_for_each_value_in_the_selection() {
    let mut collector = Collector::new();
    let door = Pack { node: "barn".to_owned(), ..pack(2, START_MS, r#",{"n":"door","vb":true}"#) };
    collector
        .receipt([pack(0, START_MS, ""), pack(1, START_MS + 1000, PRESSURE), door].map(single));
    let csv = |filter| collector.export(&filter, Format::Csv);

    let all = csv(Filter::default());
    let ends = Vec::from_iter(all.lines().map(|line| line.rsplit_once("ab-2-").unzip().1));
    assert!(all.starts_with(&format!("{HEADER},door,pressure_Pa\n")));
    assert_eq!(ends[1..], ["0,,", "1,,98765.0", "2,true,"].map(Some));
    let plain =
        Filter { node: Some("shed".into()), until_ms: Some(START_MS + 1), ..Filter::default() };
    let time = "2027-01-15T08:00:00.000Z";
    let row = format!("{time},gateway,{time},roof,shed,21.5,40.0,,5.0,-71,00000000000000ab-2-0");
    assert_eq!(csv(plain), format!("{HEADER}\n{row}\n"));
}

#[test]
fn a_reading_that_was_stored_in_part_becomes_whole_and_no_value_outlives_its_reading() {
    let mut collector = Collector::new();
    collector.take([1], START_MS);
    collector.store.execute(AS_RELEASED);
    let mut expected = collector.rows();

    collector.store = Store::open(&collector.path).unwrap();
    collector.clock.run_for(HOUR_MS);
    collector.receipt([batch(false, [pack(1, START_MS, PRESSURE)]), single(pack(1, START_MS, ""))]);
    expected[0]["pressure_Pa"] = 98765.0.into();
    assert_eq!(collector.rows(), expected);

    // These are the statements of release 0.1.0, which reuse the row's id.
    collector.store.execute(
        "DELETE FROM readings WHERE id IN (SELECT id FROM readings ORDER BY id LIMIT 10000);
         INSERT INTO readings VALUES (NULL, 1, 2, 5, 0, NULL, NULL, 1, 1, 0, 1, 1);
         INSERT INTO readings VALUES (NULL, 1, 2, 1, 0, NULL, NULL, 1, 1, 0, 1, 1)",
    );
    assert!(collector.export(&Filter::default(), Format::Csv).starts_with(&format!("{HEADER}\n")));
}

#[test]
fn a_restore_brings_every_value_back() {
    let (mut lost, mut new) = (Collector::new(), Collector::new());
    lost.receipt([single(pack(1, START_MS, PRESSURE))]);
    new.receipt([message(topic::reading("cellar", "shed"), pack(1, START_MS, "").senml)]);
    new.store.merge(&lost.store).unwrap();
    let pressures = Vec::from_iter(new.rows().iter().map(|row| row["pressure_Pa"].as_f64()));
    assert_eq!(pressures, [None, Some(98765.0)]);
}

#[test]
fn a_restore_mends_a_row_that_is_impossible_or_has_no_time() {
    let (mut lost, mut new) = (Collector::new(), Collector::new());
    lost.take(1..=2, START_MS);
    lost.store.execute("UPDATE readings SET time_ms = NULL, age_ms = 5000");
    new.clock.run_for(DAY_MS);
    new.take(1..=2, START_MS);
    new.store.execute(
        "UPDATE readings SET time_ms = NULL; UPDATE readings SET humidity = -5 WHERE id = 2",
    );
    new.store.merge(&lost.store).unwrap();
    assert_eq!(new.rows(), lost.rows());
}

#[test]
fn a_reading_whose_names_a_salvage_lost_is_not_doubled_by_a_backfill_or_a_restore() {
    let (mut backup, mut collector) = (Collector::new(), Collector::new());
    backup.take([1], START_MS);
    collector.take(1..=3, START_MS);
    collector.store.execute(concat!("DELETE FROM series;", include_str!("store/repair.sql")));
    collector.receipt([batch(false, [pack(2, START_MS, ""), pack(3, START_MS + 1000, "")])]);
    collector.store.merge(&backup.store).unwrap();
    let rows = collector.rows();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["gateway"])),
        ["unknown", "roof", "roof", "roof"]
    );
    assert_eq!(collector.sequences(), [3, 2, 3, 1]);
}

#[test]
fn a_reading_whose_list_a_salvage_lost_gets_no_invented_value_and_a_restore_mends_it() {
    let only_pressure = || {
        let senml = format!(r#"[{{"bt":{},"n":"id","vs":"ab-2-2"}}{PRESSURE}]"#, START_MS / 1000);
        Pack { senml: senml.into(), ..pack(2, START_MS, "") }
    };
    let (mut backup, mut collector) = (Collector::new(), Collector::new());
    for each in [&mut backup, &mut collector] {
        each.receipt([pack(1, START_MS, PRESSURE), only_pressure()].map(single));
    }
    // Closing it empties its log.
    collector.store = Store::open(&collector.path.with_extension("other")).unwrap();
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'reading_values'";
    let root: usize = Connection::open(&collector.path)
        .and_then(|db| db.query_row(root, [], |row| row.get(0)))
        .unwrap();
    let mut bytes = fs::read(&collector.path).unwrap();
    bytes.chunks_mut(4096).nth(root - 1).unwrap().fill(0);
    fs::write(&collector.path, bytes).unwrap();

    let path = &collector.path;
    pqiot_database::open(path, &CollectorContents, || pqiot_database::check(path)).unwrap();
    collector.store = Store::open(path).unwrap();
    assert_eq!(collector.sequences(), [1]);
    assert!(pqiot_database::notices(&collector.path)[0].contains("1 or more readings were lost"));
    collector.store.merge(&backup.store).unwrap();
    assert_eq!(collector.rows(), backup.rows());
}

#[test]
fn a_backfill_after_a_rename_adds_only_what_is_not_there_under_the_former_name() {
    for former in [topic::reading("pqiot", "shed"), topic::reading("roof", "node-1")] {
        let mut collector = Collector::new();
        collector.receipt((1..=3).map(|n| message(former.clone(), pack(n, START_MS, "").senml)));
        let sent = [
            (1, START_MS, ""),
            (2, START_MS + 1000, ""),
            (3, START_MS, PRESSURE),
            (4, START_MS, ""),
        ];
        let receipt =
            collector.receipt([batch(false, sent.map(|(n, ms, more)| pack(n, ms, more)))]);
        assert_eq!((receipt.batches, collector.sequences()), (vec![9], vec![1, 2, 3, 2, 3, 4]));
        let receipt = collector.receipt([backfilled(pack(1, START_MS, ""))]);
        assert_eq!((receipt.readings.len(), collector.sequences().len()), (1, 6));
    }
}

#[test]
fn a_restore_doubles_no_reading_that_has_come_again_under_a_new_name() {
    let (mut backup, mut new) = (Collector::new(), Collector::new());
    let former = |n| message(topic::reading("pqiot", "shed"), pack(n, START_MS, "").senml);
    backup.receipt([1, 2, 3].map(former));
    backup.take([3], START_MS);
    new.take([2], START_MS);
    new.store.execute("UPDATE readings SET time_ms = NULL");
    new.store.merge(&backup.store).unwrap();
    assert_eq!(new.sequences(), [2, 1, 3, 3]);
    assert_eq!(new.rows()[0]["time"], backup.rows()[1]["time"]);
}

#[test]
fn a_restore_spoils_no_reading_with_a_backups_impossible_row() {
    let (mut backup, mut collector) = (Collector::new(), Collector::new());
    backup.take([1], START_MS);
    backup.store.execute("INSERT INTO reading_values VALUES (1, 2, 1, '')");
    collector.take([1], START_MS);
    collector.store.merge(&backup.store).unwrap();
    assert_eq!(collector.sequences(), [1]);
}

#[test]
fn an_impossible_row_is_left_out_and_named_and_is_mended_when_its_reading_comes_again() {
    for damage in [
        "UPDATE readings SET time_ms = 1 << 62 WHERE id = 2",
        "UPDATE readings SET received_ms = -1 << 63 WHERE id = 2",
        "UPDATE readings SET humidity = -5 WHERE id = 2",
        "INSERT INTO reading_values VALUES (1, 2, 1, '[{')",
    ] {
        let mut collector = Collector::new();
        collector.take(0..3, START_MS);
        let sound = collector.rows();
        collector.store.execute(damage);
        collector.store.execute(
            "UPDATE gateways SET last_contact_ms = -1 << 63, status = CAST(x'ff' AS TEXT);
             INSERT INTO benchmarks VALUES ('roof', 'x', 0, '{}')",
        );
        assert_eq!(collector.rows(), [sound[0].clone(), sound[2].clone()]);
        let page = collector.page("/gateway/roof");
        assert!(page.contains("row 2 of the table readings") && page.contains("table benchmarks"));
        assert!(collector.page("/").contains("roof"));
        let export = Export::open(&collector.path).unwrap();
        export.benchmarks(&Filter::default(), Format::Csv, Vec::new()).unwrap();

        collector.take([1], START_MS);
        assert_eq!(collector.rows(), sound);
    }
}

#[test]
fn any_number_can_be_plotted() {
    for [low, high] in [[-f64::MAX, f64::MAX], [1e17, 1e17], [0.0, 5e-324], [0.001, 0.002]] {
        let mut collector = Collector::new();
        let record = |number: f64| format!(r#",{{"n":"flux","v":{number:e}}}"#);
        let packs = [pack(1, START_MS - MINUTE_MS, &record(low)), pack(2, START_MS, &record(high))];
        collector.receipt(packs.map(single));
        assert_eq!(collector.page("/gateway/roof").matches("<svg").count(), 3);
    }
}

#[test]
fn a_leap_deletes_nothing_and_what_arrives_during_it_is_kept_as_long_as_any_reading() {
    for leap_ms in [400 * DAY_MS, -400 * DAY_MS, -START_MS] {
        let mut collector = Collector::new();
        collector.take([1], START_MS);
        collector.clock.restart_after(leap_ms);
        collector.run_for(DAY_MS);
        collector.take([2], START_MS + DAY_MS);
        collector.clock.leap(-leap_ms);
        collector.run_for(DAY_MS - HOUR_MS);
        assert_eq!(collector.sequences(), [1, 2]);
        collector.run_for(2 * HOUR_MS);
        assert_eq!(collector.sequences(), [2]);
        collector.run_for(DAY_MS);
        assert!(collector.sequences().is_empty());
    }
}

#[test]
fn a_clock_that_was_behind_from_the_start_deletes_nothing_when_it_is_set() {
    let mut collector = Collector::new();
    collector.clock = Clock::at(START_MS - 100 * DAY_MS);
    collector.take([1], START_MS);
    collector.clock.leap(100 * DAY_MS);
    collector.take([2], START_MS);
    collector.run_for(HOUR_MS);
    assert_eq!(collector.clock.proven_ms(), START_MS + HOUR_MS);
    assert_eq!(collector.sequences(), [1, 2]);
}

#[test]
fn a_leap_that_the_gateways_make_too_ages_no_reading() {
    let mut collector = Collector::new();
    collector.take([1], START_MS);
    collector.run_for(DAY_MS);
    collector.clock.leap(100 * DAY_MS);
    collector.take([2], START_MS + 101 * DAY_MS);
    collector.run_for(HOUR_MS);
    collector.store.save_times(collector.clock.times()).unwrap();
    assert_eq!(collector.store.load_times(0).unwrap(), *collector.clock.times());

    for (ms, expected) in [(22 * HOUR_MS, &[1, 2][..]), (2 * HOUR_MS, &[2]), (DAY_MS, &[])] {
        collector.run_for(ms);
        assert_eq!(collector.sequences(), expected);
    }
}

#[test]
fn what_came_under_an_unset_clock_survives_turning_retention_on() {
    let mut collector = Collector::new();
    collector.clock = Clock::at(DAY_MS);
    let messages = vec![single(pack(1, START_MS, ""))];
    let turns = vec![Turn { gateway: "roof".to_owned(), messages, dropped: 0 }];
    store_round(&mut collector.store, turns, RUN, &mut collector.clock, None).unwrap();
    collector.clock.restart_after(START_MS - DAY_MS);
    collector.take([2], START_MS);
    collector.run_for(HOUR_MS);
    assert_eq!(collector.sequences(), [1, 2]);
}

#[test]
fn after_a_long_downtime_only_a_gateway_with_its_own_clock_lets_retention_go_on() {
    for (said, expected) in [
        (json!({"online": true, "clock_source": "time-server"}), &[2][..]),
        (json!({"online": true, "clock_source": "collector"}), &[1, 2]),
        (json!({"online": false}), &[1, 2]),
    ] {
        let mut collector = Collector::new();
        collector.take([1], START_MS);
        collector.clock.restart_after(90 * DAY_MS);
        collector.receive([status(said)]);
        collector.take([2], START_MS + 90 * DAY_MS);
        collector.run_for(MINUTE_MS);
        assert_eq!(collector.sequences(), expected);
    }
}

#[test]
fn rows_from_the_future_do_not_stop_retention_and_go_in_their_turn() {
    let mut collector = Collector::new();
    collector.store.execute(&format!(
        "INSERT INTO series VALUES (1, 'roof', 'shed', 171);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10010)
         INSERT INTO readings SELECT i, 1, 2, i, {START_MS} + iif(i > 10001, -3, 9999) * {DAY_MS},
         NULL, NULL, 1, 1, 0, 1, 1 FROM n"
    ));
    collector.run_for(0);
    assert_eq!(collector.sequences().len(), 10_001);
    collector.run_for(2 * DAY_MS + HOUR_MS);
    assert!(collector.sequences().is_empty());
}

#[test]
fn what_retention_has_deleted_is_confirmed_and_does_not_come_back() {
    // Release 0.1.0 deletes a part or all, and then this one does.
    for (is_released, deleted) in [(true, 2), (true, 4), (false, 2), (false, 4)] {
        let mut collector = Collector::new();
        collector.take(1..=4, START_MS - 1000);
        collector.store.execute(if is_released { AS_RELEASED } else { "" });
        collector.store.execute(&format!("DELETE FROM readings WHERE id <= {deleted}"));
        collector.store = Store::open(&collector.path).unwrap();

        let old = (1..=4).map(|sequence| pack(sequence, START_MS - 1000, ""));
        let history = batch(false, old.chain([pack(5, START_MS + 1000, "")]));
        assert_eq!(collector.receipt([history]).batches, [9]);
        collector.receipt([backfilled(pack(1, START_MS - 1000, ""))]);
        assert_eq!(collector.sequences(), Vec::from_iter(deleted + 1..=5));
        // One that comes for the first time, however late, is kept.
        collector.take([0], START_MS - 9 * DAY_MS);
        assert_eq!(collector.sequences().last(), Some(&0));
    }
}

#[test]
fn a_new_database_takes_back_only_what_both_clocks_put_within_its_retention() {
    for leap_ms in [0, 400 * DAY_MS] {
        let mut collector = Collector::new();
        collector.clock = Clock::at(START_MS + leap_ms);
        collector.receipt([
            status(json!({"online": true, "newest": "2027-01-15T08:00:00.000Z"})),
            batch(false, [pack(1, START_MS - 3 * DAY_MS, ""), pack(2, START_MS - DAY_MS, "")]),
        ]);
        assert_eq!(collector.sequences(), [2]);
    }
}

#[test]
fn invented_names_are_refused_beyond_a_limit_and_make_no_page_larger() {
    let mut collector = Collector::new();
    collector.take([1], START_MS);
    let node = |number| Pack { node: format!("n{number:04}"), ..pack(1, START_MS, "") };
    let value =
        |number: u32| pack(number + 2, START_MS, &format!(r#",{{"n":"v{number}","vb":true}}"#));
    let key = |number: u32| {
        let Pack { node, senml } = pack(1, START_MS, "");
        let senml = String::from_utf8(senml).unwrap().replace("ab-", &format!("f{number:04}-"));
        Pack { node, senml: senml.into() }
    };
    for (packs, stored, limit) in [
        (Vec::from_iter((0..1100).map(node)), 999, "1000 nodes"),
        (Vec::from_iter((0..300).map(value)), 256, "256 names of values"),
        (Vec::from_iter((0..4100).map(key)), 4000, "5000 node keys"),
    ] {
        let count = packs.len();
        let Receipt { readings, refused, .. } = collector.receipt(packs.into_iter().map(single));
        assert_eq!((readings.len(), refused.len()), (stored, count - stored));
        assert!(refused[0].reason.contains(limit));
    }
    let known = single(pack(9999, START_MS, r#",{"n":"v0","vb":false}"#));
    let other = message(topic::reading("cellar", "new"), pack(1, START_MS, PRESSURE).senml);
    assert!([known, other].into_iter().all(|sent| collector.receipt([sent]).refused.is_empty()));

    let first = collector.page("/gateway/roof");
    assert!(
        first.contains(">n0049<") && !first.contains(">n0050<") && first.contains("?node=n0050")
    );
    let last = collector.page("/gateway/roof?node=n0990");
    assert!(last.contains(">shed<") && !last.contains("More nodes"));
}

#[test]
fn a_gateway_has_room_for_a_thousand_runs_and_its_page_shows_the_newest() {
    let mut collector = Collector::new();
    let sample = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("../../../tests/formats/samples/collector-1.sqlite");
    let copy = collector.path.with_extension("sample");
    fs::copy(sample, &copy).unwrap();
    let mut upload = Store::open(&copy).unwrap().benchmark(1).unwrap().unwrap().upload;
    let mut run = |id: &str| {
        upload.id = id.to_owned();
        message(topic::benchmark("roof"), upload.to_json().unwrap())
    };
    collector.store.execute(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 994)
         INSERT INTO benchmarks SELECT 'roof', i, 0, '' FROM n",
    );
    let receipt = collector.receipt(["a", "b", "c", "d", "e", "f", "g", "a"].map(&mut run));
    assert_eq!(receipt.benchmarks.concat(), "abcdefa");
    assert!(receipt.refused[0].reason.contains("1000 benchmark runs"));
    let page = collector.page("/gateway/roof");
    assert!(page.matches("<details").count() == 5 && page.contains("?run=5"));
    assert_eq!(collector.page("/gateway/roof?run=5").matches("<details").count(), 1);
}

#[test]
fn an_export_holds_no_transaction_open_while_it_writes() {
    /// At each line that it is given, it writes to the database and empties the log.
    struct Meddler(Connection, usize);
    impl Write for Meddler {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.1 += bytes.iter().filter(|&&byte| byte == b'\n').count();
            if self.1 % 1000 == 2 {
                let add =
                    "INSERT INTO readings VALUES (NULL, 1, 3, ?, 0, NULL, NULL, 1, 1, 0, 1, 1)";
                self.0.execute(add, [self.1]).unwrap();
                let empty = "PRAGMA wal_checkpoint(TRUNCATE)";
                let is_blocked: bool = self.0.query_row(empty, [], |row| row.get(0)).unwrap();
                assert!(!is_blocked);
            }
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let mut collector = Collector::new();
    collector.take(0..2500, START_MS);
    let mut out = Meddler(Connection::open(&collector.path).unwrap(), 0);
    let export = Export::open(&collector.path).unwrap();
    export.readings(&Filter::default(), Format::Csv, &mut out).unwrap();
    assert_eq!((out.1, collector.sequences().len()), (1 + 2500, 2503));
}
