//! Formats numbers for display.

/// What a stored value is divided by, and the fewest decimals that it then gets.
#[derive(Debug, Clone, Copy)]
pub struct Unit {
    pub name: &'static str,
    pub divisor: f64,
    /// Whether the unit is a count, so that a whole number of it has no decimals.
    counted: bool,
}

pub const MICROSECONDS: Unit = Unit { name: "µs", divisor: 1e3, counted: false };
pub const MILLISECONDS: Unit = Unit { name: "ms", divisor: 1e6, counted: false };
pub const MICROJOULES: Unit = Unit { name: "µJ", divisor: 1e3, counted: false };
pub const MILLIJOULES: Unit = Unit { name: "mJ", divisor: 1e6, counted: false };
pub const TIMES: Unit = Unit { name: "×", divisor: 1.0, counted: false };
pub const PERCENT: Unit = Unit { name: "%", divisor: 1.0, counted: false };
pub const YEARS: Unit = Unit { name: "years", divisor: 1.0, counted: false };
pub const COUNT: Unit = Unit::counting("");
pub const BYTES: Unit = Unit::counting("bytes");
pub const CYCLES: Unit = Unit::counting("cycles");
pub const INSTRUCTIONS: Unit = Unit::counting("instructions");
pub const PACKETS: Unit = Unit::counting("packets");

impl Unit {
    const fn counting(name: &'static str) -> Self {
        Self { name, divisor: 1.0, counted: true }
    }

    /// Four significant digits, or all that there are before the point.
    pub fn show(self, value: f64) -> String {
        let value = value / self.divisor;
        let decimals = match value.abs() {
            _ if self.counted && value.fract() == 0.0 => 0,
            1000.0.. => 0,
            100.0.. => 1,
            10.0.. => 2,
            _ => 3,
        };
        with_separators(&format!("{value:.decimals$}"))
    }
}

pub fn with_separators(number: &str) -> String {
    let start = usize::from(number.starts_with('-'));
    let mut at = number.find('.').unwrap_or(number.len());
    let mut text = number.to_owned();
    while at > start + 3 {
        at -= 3;
        text.insert(at, ',');
    }
    text
}

/// Returns a CSV field that no spreadsheet takes for a formula: what looks like one gets an
/// apostrophe before it. That goes for text after a semicolon too, where some countries'
/// spreadsheets start a new cell.
pub fn spreadsheet_text(text: &str) -> String {
    let escape =
        |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            true => format!("'{part}"),
            false => part.to_owned(),
        };
    Vec::from_iter(text.replace(char::is_control, " ").split(';').map(escape)).join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_scaled_rounded_and_grouped() {
        assert_eq!(MICROSECONDS.show(21_117.7), "21.12");
        assert_eq!(MILLISECONDS.show(394_220.0), "0.394");
        assert_eq!(MICROSECONDS.show(-123_456_700.0), "-123,457");
        assert_eq!(CYCLES.show(1_234_567.0), "1,234,567");
        assert_eq!((PACKETS.show(18.0), PACKETS.show(17.9)), ("18".into(), "17.90".into()));
    }
}
