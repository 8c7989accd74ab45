//! A node's readings as one line for each thing that it measures, for the pages' plots.

use crate::reading::Reading;

/// A node that keeps inventing names gets no more plots than this.
const MAX_SERIES: usize = 32;

/// `points` collects the values.
pub struct Series<T = Vec<(f64, f64)>> {
    pub name: String,
    /// The unit as people write it.
    pub symbol: String,
    pub points: T,
}

impl Series {
    /// Takes readings with their place on the time axis. The lines are in the order of first mention.
    pub fn of<'a>(readings: impl IntoIterator<Item = (f64, &'a Reading)>) -> Vec<Self> {
        let mut all = Vec::new();
        for (at, reading) in readings {
            Self::add(&mut all, reading, Vec::new, |points, number| points.push((at, number)));
        }
        all
    }
}

impl<T> Series<T> {
    /// Calls `add` for each thing that `reading` measures, with its series in `all`, or with a `new` one.
    pub fn add(
        all: &mut Vec<Self>,
        reading: &Reading,
        new: impl Fn() -> T,
        mut add: impl FnMut(&mut T, f64),
    ) {
        for value in &reading.values {
            let Some(number) = value.measurement() else { continue };
            let (name, symbol) = (&*value.name, value.symbol());
            let place =
                all.iter().position(|series| series.name == name && series.symbol == symbol);
            let place = place.unwrap_or(all.len());
            if place == all.len() && place < MAX_SERIES {
                all.push(Self { name: name.into(), symbol: symbol.into(), points: new() });
            }
            all.get_mut(place).into_iter().for_each(|series| add(&mut series.points, number));
        }
    }
}
