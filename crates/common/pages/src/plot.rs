//! Plots a sensor's values as inline SVG, small enough for a phone.

use std::ops::Range;

use anyhow::Result;
use plotters::{coord::combinators::BindKeyPoints, prelude::*};

use crate::format::with_separators;

const SIZE: (u32, u32) = (340, 180);
const BLUE: RGBColor = RGBColor(0, 114, 178);
const INK: RGBColor = RGBColor(128, 128, 128); // readable on light and dark

/// One value, or the mean and the range of several.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub at: i64,
    pub mean: f64,
    pub least: f64,
    pub most: f64,
}

pub(crate) struct TimeAxis<'a> {
    pub range: Range<i64>,
    pub ticks: Vec<i64>,
    pub label: &'a dyn Fn(&i64) -> String,
    pub title: &'a str,
}

/// Plots values by their seconds from now, for a device that may have no clock. Returns None if
/// there are too few for a line.
pub fn history(mut values: Vec<(f64, f64)>, unit: &str) -> Result<Option<String>> {
    values.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let [(first, _), _, ..] = values[..] else { return Ok(None) };
    let minutes = (-first / 60.0).ceil().max(1.0) as i64;
    let steps = (0..12).flat_map(|power| [1, 2, 5].map(|step| step * 10_i64.pow(power)));
    let step = steps.into_iter().find(|step| minutes / step < 5).unwrap_or(minutes);
    let axis = TimeAxis {
        range: -60 * minutes..0,
        ticks: (0..=minutes / step).map(|tick| -60 * step * tick).collect(),
        label: &|seconds| with_separators(&(seconds / 60).to_string()),
        title: "minutes from now",
    };
    let line =
        values.into_iter().map(|(at, mean)| Point { at: at as i64, mean, least: mean, most: mean });
    draw(vec![line.collect()], axis, unit).map(Some)
}

/// Draws each line over a band for its range. A line of one point is a dot.
pub(crate) fn draw(mut lines: Vec<Vec<Point>>, axis: TimeAxis, unit: &str) -> Result<String> {
    let unit = match scale(&mut lines) {
        0 => unit.to_owned(),
        exponent => format!("×1e{exponent} {unit}"),
    };
    let least = lines.iter().flatten().map(|point| point.least).fold(f64::MAX, f64::min);
    let most = lines.iter().flatten().map(|point| point.most).fold(f64::MIN, f64::max);
    let tick = |value: &f64| with_separators(&((value * 100.0).round() / 100.0).to_string());
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(8)
            .margin_right(26)
            .x_label_area_size(34)
            .y_label_area_size(66)
            .build_cartesian_2d(axis.range.with_key_points(axis.ticks), least - 0.5..most + 0.5)?;
        let font = ("sans-serif", 14).into_font().color(&INK);
        chart
            .configure_mesh()
            .y_labels(5)
            .max_light_lines(0)
            .bold_line_style(INK.mix(0.2))
            .axis_style(INK)
            .label_style(font.clone())
            .axis_desc_style(font)
            .x_label_formatter(axis.label)
            .y_label_formatter(&tick)
            .x_desc(axis.title)
            .y_desc(unit)
            .draw()?;
        for line in lines {
            if line.iter().any(|point| point.least < point.most) {
                let upper = line.iter().map(|point| (point.at, point.most));
                let lower = line.iter().rev().map(|point| (point.at, point.least));
                chart.draw_series([Polygon::new(
                    Vec::from_iter(upper.chain(lower)),
                    BLUE.mix(0.25),
                )])?;
            }
            let means = Vec::from_iter(line.iter().map(|point| (point.at, point.mean)));
            match means[..] {
                [only] => chart.draw_series([Circle::new(only, 2, BLUE.filled())])?,
                _ => chart.draw_series(LineSeries::new(means, BLUE))?,
            };
        }
        area.present()?;
    }
    Ok(svg)
}

/// Divides very large or small values by a power of ten, and returns its exponent. Otherwise they
/// would give an axis that has no length, no end or no room for its labels.
fn scale(lines: &mut [Vec<Point>]) -> i32 {
    let largest = lines
        .iter()
        .flatten()
        .map(|point| point.least.abs().max(point.most.abs()))
        .fold(0.0, f64::max);
    if largest == 0.0 || (0.1..1e6).contains(&largest) {
        return 0;
    }
    let exponent = (largest.log10().floor() as i32 - 1).max(-300);
    for Point { mean, least, most, .. } in lines.iter_mut().flatten() {
        [mean, least, most].into_iter().for_each(|value| *value /= 10f64.powi(exponent));
    }
    exponent
}
