//! A node's readings as one line for each thing that it measures, for the pages' plots.

use crate::reading::Reading;

/// A node that keeps inventing names gets no more plots than this.
const MAX_SERIES: usize = 32;

pub struct Series {
    pub name: String,
    /// The unit as people write it.
    pub symbol: String,
    pub points: Vec<(f64, f64)>,
}

impl Series {
    /// Takes readings with their place on the time axis. The lines are in the order of first mention.
    pub fn of<'a>(readings: impl IntoIterator<Item = (f64, &'a Reading)>) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (at, reading) in readings {
            for value in &reading.values {
                let Some(point) = value.measurement().map(|number| (at, number)) else { continue };
                let (name, symbol) = (&*value.name, value.symbol());
                let has_room = all.len() < MAX_SERIES;
                match all.iter_mut().find(|series| series.name == name && series.symbol == symbol) {
                    Some(series) => series.points.push(point),
                    None if has_room => all.push(Self {
                        name: name.into(),
                        symbol: symbol.into(),
                        points: vec![point],
                    }),
                    None => {}
                }
            }
        }
        all
    }
}
