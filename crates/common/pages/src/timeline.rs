//! Plots a day, a week or a year of one quantity against the calendar, in bounded memory.

use std::collections::BTreeMap;

use anyhow::Result;
use pqiot_os::time::{rfc3339, DAY};

use crate::plot::{draw, Point, TimeAxis};

const HOUR: i64 = 3600;
/// The line breaks where this many readings in a row are missing.
const MISSED_FOR_A_GAP: i64 = 3;
/// How many spacings show what the usual one is.
const MAX_SPACINGS: usize = 1000;
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    Day,
    Week,
    Year,
}

impl Period {
    pub fn seconds(self) -> i64 {
        match self {
            Self::Day => DAY,
            Self::Week => 7 * DAY,
            Self::Year => 365 * DAY,
        }
    }

    /// A bucket is about a pixel wide. A year's are whole days, or the daily cycle would show as a ripple.
    fn bucket_seconds(self) -> i64 {
        match self {
            Self::Day => HOUR / 12,
            Self::Week => HOUR / 2,
            Self::Year => DAY,
        }
    }

    fn has_tick_at(self, time: i64) -> bool {
        match self {
            Self::Day => time % (6 * HOUR) == 0,
            Self::Week => time % (2 * DAY) == 0,
            Self::Year => {
                time % DAY == 0 && matches!(month_and_day(time), (month, 1) if month % 2 == 1)
            }
        }
    }

    fn label(self, time: i64) -> String {
        let (month, day) = month_and_day(time);
        match self {
            Self::Day => rfc3339(time)[11..16].to_owned(),
            Self::Week => format!("{day} {}", MONTHS[month - 1]),
            Self::Year => MONTHS[month - 1].to_owned(),
        }
    }
}

fn month_and_day(time: i64) -> (usize, usize) {
    let date = rfc3339(time);
    (date[5..7].parse().unwrap_or(1), date[8..10].parse().unwrap_or(1))
}

/// Times are in seconds since 1970.
pub struct Timeline {
    period: Period,
    end: i64,
    buckets: BTreeMap<i64, Bucket>,
    previous: Option<i64>,
    spacings: Vec<i64>,
}

struct Bucket {
    first: i64,
    last: i64,
    count: f64,
    point: Point,
}

impl Timeline {
    pub fn new(period: Period, end: i64) -> Self {
        Self { period, end, buckets: BTreeMap::new(), previous: None, spacings: Vec::new() }
    }

    /// Takes the values of the period, in the order of their times or in the reverse.
    pub fn add(&mut self, time: i64, value: f64) {
        if let Some(previous) =
            self.previous.replace(time).filter(|_| self.spacings.len() < MAX_SPACINGS)
        {
            self.spacings.push((time - previous).abs());
        }
        let point = Point { at: time, mean: value, least: value, most: value };
        let Bucket { first, last, count, point } = self
            .buckets
            .entry(time / self.period.bucket_seconds())
            .or_insert(Bucket { first: time, last: time, count: 0.0, point });
        (*first, *last, *count) = (time.min(*first), time.max(*last), *count + 1.0);
        // Dividing first keeps the largest numbers finite.
        let mean = point.mean + (value / *count - point.mean / *count);
        *point = Point {
            at: (*first + *last) / 2,
            mean,
            least: value.min(point.least),
            most: value.max(point.most),
        };
    }

    /// Returns the stretches between the gaps.
    fn lines(mut self) -> Vec<Vec<Point>> {
        self.spacings.sort_unstable();
        let usual =
            self.spacings.get(self.spacings.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        let gap = self.period.bucket_seconds().max(MISSED_FOR_A_GAP * usual);
        let buckets = Vec::from_iter(self.buckets.into_values());
        let stretches = buckets.chunk_by(|earlier, later| later.first - earlier.last <= gap);
        stretches.map(|stretch| stretch.iter().map(|bucket| bucket.point).collect()).collect()
    }

    pub fn svg(self, unit: &str) -> Result<String> {
        let (period, end) = (self.period, self.end);
        let start = end - period.seconds();
        let hours = (start / HOUR + 1..=end / HOUR).map(|hour| hour * HOUR);
        let axis = TimeAxis {
            range: start..end,
            ticks: hours.filter(|&time| period.has_tick_at(time)).collect(),
            label: &|&time| period.label(time),
            title: &format!("UTC, up to {}", &rfc3339(end)[..10]),
        };
        draw(self.lines(), axis, unit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2027-01-15, at 08:00.
    const END: i64 = 1_800_000_000;

    fn timeline(period: Period, interval: usize, is_present: impl Fn(i64) -> bool) -> Timeline {
        let mut timeline = Timeline::new(period, END);
        let ages = (0..period.seconds()).step_by(interval).filter(|&age| is_present(age));
        ages.for_each(|age| timeline.add(END - age, if age == 600 { 90.0 } else { 20.0 }));
        timeline
    }

    #[test]
    fn a_line_breaks_at_an_outage_and_not_between_rare_readings() {
        let outage = |age| !(5 * HOUR..6 * HOUR).contains(&age);
        assert_eq!(timeline(Period::Day, 60, outage).lines().len(), 2);
        assert_eq!(timeline(Period::Day, 60, |age| age != 6000).lines().len(), 1);
        assert_eq!(timeline(Period::Week, 43_200, |_| true).lines().len(), 1);
    }

    #[test]
    fn a_year_has_few_points_and_keeps_its_peak() {
        let [line] = &timeline(Period::Year, 300, |_| true).lines()[..] else { panic!() };
        assert!(
            line.len() <= 366 && line.iter().any(|point| point.most == 90.0 && point.mean < 25.0)
        );
    }

    #[test]
    fn the_axis_shows_the_calendar() {
        for (period, labels) in [
            (Period::Day, ["12:00", "06:00"]),
            (Period::Week, ["10 Jan", "14 Jan"]),
            (Period::Year, ["Mar", "Jan"]),
        ] {
            let svg = timeline(period, 3600, |_| true).svg("°C").unwrap();
            assert!(
                labels.iter().all(|label| svg.contains(label)) && svg.contains("2027-01-15"),
                "{svg}"
            );
        }
    }
}
