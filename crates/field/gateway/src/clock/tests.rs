use tempfile::TempDir;

use super::*;
use crate::status::ClockSource::{Collector, System, TimeServer, User};

const DAY: i64 = 86_400_000;
/// When the boot began: by the image's date, by the floor, and in truth.
const INITIAL: i64 = PLAUSIBLE_MS.start + DAY;
const FLOOR: i64 = INITIAL + 100 * DAY;
const TRUE: i64 = FLOOR + 10 * DAY;

/// A gateway's image, whose clocks the test sets.
struct Image {
    _root: TempDir,
    home: GatewayPaths,
    clock: Clock,
}

impl Image {
    fn boot() -> Self {
        let root = tempfile::tempdir().unwrap();
        for folder in ["data/gateway", "run/pqiot", "run/systemd/timesync"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        let home = GatewayPaths::of_image(root.path());
        Self { clock: Clock::new(&home, "first".to_owned(), INITIAL), home, _root: root }
    }

    fn restart_service(&mut self, boot_id: &str) {
        self.clock = Clock::new(&self.home, boot_id.to_owned(), INITIAL);
    }

    fn record_raises(&self, raised_boots_ms: &[i64]) {
        let floor = ClockFloor { unix_ms: FLOOR, raised_boots_ms: raised_boots_ms.to_vec() };
        floor.write(&self.home.clock_floor()).unwrap();
    }

    fn synchronize(&self) {
        fs::write(self.home.clock_flag.as_ref().unwrap(), "").unwrap();
    }

    fn at(&self, uptime_s: i64, system_boot_ms: i64) -> Option<(ClockSource, i64)> {
        self.clock.read(|| uptime_s * 1000, || system_boot_ms)
    }

    /// Returns the boot's time after the collector's answer, with a system clock that is not set.
    fn answer(&self, uptime_s: i64, boot_ms: i64) -> Option<i64> {
        self.clock.observe_collector(uptime_s * 1000, boot_ms);
        self.at(uptime_s, INITIAL).map(|(_, boot_ms)| boot_ms)
    }
}

#[test]
fn a_clock_that_is_raised_to_its_floor_is_not_set_until_a_user_sets_it() {
    let mut image = Image::boot();
    assert_eq!(image.at(1, INITIAL), None);
    image.record_raises(&[FLOOR]);
    assert_eq!([image.at(2, INITIAL), image.at(3, FLOOR), image.at(99, FLOOR)], [None; 3]);
    image.record_raises(&[FLOOR, FLOOR + DAY]);
    image.restart_service("first");
    assert_eq!([image.at(100, FLOOR), image.at(200, FLOOR + DAY)], [None; 2]);

    assert_eq!([image.at(300, TRUE), image.at(310, TRUE)], [None, Some((User, TRUE))]);
    image.restart_service("first");
    assert_eq!(image.at(311, TRUE), Some((User, TRUE)));
}

#[test]
fn a_users_time_stops_counting_when_the_clock_is_raised_from_it() {
    let image = Image::boot();
    assert_eq!(image.at(1, FLOOR - DAY), Some((User, FLOOR - DAY)));
    image.record_raises(&[FLOOR]);
    assert_eq!(image.at(2, FLOOR), None);
}

#[test]
fn a_time_server_counts_at_once_and_before_all_others() {
    let image = Image::boot();
    assert_eq!(image.answer(1, TRUE + DAY), Some(TRUE + DAY));
    assert_eq!(image.at(2, TRUE - DAY), Some((Collector, TRUE + DAY)));
    assert_eq!(image.at(12, TRUE - DAY), Some((User, TRUE - DAY)));
    image.synchronize();
    assert_eq!(image.at(13, TRUE), Some((TimeServer, TRUE)));
}

#[test]
fn a_leap_of_the_system_clock_counts_only_if_it_lasts() {
    for synchronized in [false, true] {
        let image = Image::boot();
        let usual = if synchronized { TRUE } else { INITIAL };
        synchronized.then(|| image.synchronize());
        let before = image.at(0, usual);
        for (start, leap) in [(10, 400 * DAY), (30, 400 * DAY), (50, -DAY), (70, -usual)] {
            for uptime_s in start..start + 9 {
                assert_eq!(image.at(uptime_s, usual + leap), before);
            }
            assert_eq!(image.at(start + 9, usual), before);
        }
        assert_eq!(image.at(100, usual + DAY), before);
        assert_eq!(image.at(110, usual + DAY).unwrap().1, usual + DAY);
    }
}

#[test]
fn another_computers_clock_is_trusted_from_2026_on() {
    let folder = tempfile::tempdir().unwrap();
    let clock = Clock::new(&GatewayPaths::in_folder(folder.path()), "first".to_owned(), 0);
    assert_eq!(clock.read(|| 1000, || 0), None);
    assert_eq!(clock.read(|| 2000, || TRUE), Some((System, TRUE)));
}

#[test]
fn the_collectors_drift_is_followed_and_its_brief_leaps_are_not() {
    let image = Image::boot();
    for step in 0..100 {
        let (uptime_s, drifted) = (step * 900, TRUE + step * 90);
        assert_eq!(image.answer(uptime_s, drifted), Some(drifted));
        assert_eq!(image.answer(uptime_s + 300, TRUE + 400 * DAY), Some(drifted));
        assert_eq!(image.answer(uptime_s + 303, TRUE + 400 * DAY), Some(drifted));
    }
}

#[test]
fn a_wrong_first_answer_gives_way_to_two_that_agree_even_across_restarts() {
    let mut image = Image::boot();
    for (uptime_s, answer, believed) in
        [(0, TRUE + DAY, TRUE + DAY), (300, TRUE, TRUE + DAY), (600, TRUE, TRUE)]
    {
        assert_eq!(image.answer(uptime_s, answer), Some(believed));
        image.restart_service("first");
        assert_eq!(image.at(uptime_s, INITIAL), Some((Collector, believed)));
    }
    image.restart_service("second");
    assert_eq!(image.at(0, INITIAL), None);
}

#[test]
fn an_answer_that_says_nothing_new_is_not_written() {
    let image = Image::boot();
    image.answer(0, TRUE);
    fs::remove_file(&image.clock.file).unwrap();
    image.answer(300, TRUE + 100);
    assert!(!image.clock.file.exists());
}

#[test]
fn a_collectors_impossible_time_is_ignored() {
    let image = Image::boot();
    for impossible in [i64::MIN, 0, PLAUSIBLE_MS.start - DAY, i64::MAX] {
        assert_eq!(image.answer(1, impossible), None);
    }
    image.record_raises(&[]);
    assert_eq!([image.answer(1, FLOOR - DAY), image.answer(2, FLOOR)], [None, Some(FLOOR)]);
}
