//! Plots as inline SVG, small enough for a phone.

use std::{collections::BTreeSet, ops::Range};

use anyhow::Result;
use plotters::prelude::*;

use crate::format::with_separators;

const SIZE: (u32, u32) = (340, 180);
const MAX_STEPS: usize = 125;
/// The colours of .s0 to .s3 in style.css, from Okabe and Ito's palette, which colour-blind readers tell apart.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];
const INK: RGBColor = RGBColor(128, 128, 128); // readable on light and dark

pub type Line = Vec<(f64, f64)>;
/// A range and a title.
type Axis<'a> = (Range<f64>, &'a str);

/// Both axes start at zero.
pub fn lines(lines: &[Line], x_title: &'static str, y_title: &'static str) -> Result<String> {
    let (x, y) = extent(lines);
    let thinned = Vec::from_iter(lines.iter().map(|line| thin(line)));
    lines_within(&thinned, (0.0..x, x_title), (0.0..y * 1.05, y_title))
}

/// Both axes start at zero.
pub fn dots(dots: &[Line], x_title: &str, y_title: &str) -> Result<String> {
    let (x, y) = extent(dots);
    draw(dots, Mark::Dots, (0.0..x * 1.05, x_title), (0.0..y * 1.05, y_title), plain_tick)
}

fn extent(lines: &[Line]) -> (f64, f64) {
    lines.iter().flatten().fold((1.0, 1.0), |(x, y), point| (point.0.max(x), point.1.max(y)))
}

/// Keeps the lowest and the highest of the points that share a few pixels, so that no peak is lost.
fn thin(line: &[(f64, f64)]) -> Line {
    let ends = |points: &[(f64, f64)]| {
        let by_height = |a: &usize, b: &usize| points[*a].1.total_cmp(&points[*b].1);
        let places = [(0..points.len()).min_by(by_height), (0..points.len()).max_by(by_height)];
        Vec::from_iter(
            BTreeSet::from_iter(places.into_iter().flatten()).into_iter().map(|at| points[at]),
        )
    };
    line.chunks(line.len().div_ceil(MAX_STEPS).max(1)).flat_map(ends).collect()
}

/// Plots values over time, with the present at 0. Returns None if there are too few for a line.
pub fn history(
    mut line: Line,
    x_title: &'static str,
    unit: &'static str,
) -> Result<Option<String>> {
    line.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let [(first, _), _, ..] = line[..] else { return Ok(None) };
    let values = || line.iter().map(|&(_, value)| value);
    let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    lines_within(&[line], (first.min(-1.0)..0.0, x_title), (least - 0.5..most + 0.5, unit))
        .map(Some)
}

/// Plots a dot for each point above zero. Both axes span whole powers of ten.
pub fn log_log(dots: &[Line], x_title: &str, y_title: &str) -> Result<String> {
    let exponents = |line: &Line| {
        let positive = line.iter().filter(|&&(x, y)| x > 0.0 && y > 0.0);
        Line::from_iter(positive.map(|(x, y)| (x.log10(), y.log10())))
    };
    let dots = Vec::from_iter(dots.iter().map(exponents));
    let axis = |of: fn(&(f64, f64)) -> f64| {
        let all = || dots.iter().flatten().map(of);
        let least = all().reduce(f64::min).unwrap_or_default().floor();
        least..all().fold(least + 1.0, f64::max).ceil()
    };
    let tick = |exponent: f64| match exponent.fract() == 0.0 {
        true if exponent > 5.0 => format!("1e{exponent}"),
        true => with_separators(&10_f64.powf(exponent).to_string()),
        false => String::new(),
    };
    draw(
        &dots,
        Mark::Dots,
        (axis(|point| point.0), x_title),
        (axis(|point| point.1), y_title),
        tick,
    )
}

fn lines_within(lines: &[Line], x: Axis, y: Axis) -> Result<String> {
    draw(lines, Mark::Line, x, y, plain_tick)
}

fn plain_tick(value: f64) -> String {
    with_separators(&((value * 100.0).round() / 100.0).to_string())
}

enum Mark {
    Line,
    Dots,
}

fn draw(
    lines: &[Line],
    mark: Mark,
    (x, x_title): Axis,
    (y, y_title): Axis,
    tick: fn(f64) -> String,
) -> Result<String> {
    let tick = |value: &f64| tick(*value);
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(8)
            .margin_right(26)
            .x_label_area_size(34)
            .y_label_area_size(66)
            .build_cartesian_2d(x, y)?;
        let font = ("sans-serif", 14).into_font().color(&INK);
        chart
            .configure_mesh()
            .x_labels(5)
            .y_labels(5)
            .max_light_lines(0)
            .bold_line_style(INK.mix(0.2))
            .axis_style(INK)
            .label_style(font.clone())
            .axis_desc_style(font)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()?;
        for (line, colour) in lines.iter().zip(COLOURS) {
            let points = line.iter().copied();
            match mark {
                Mark::Line => chart.draw_series(LineSeries::new(points, colour))?,
                Mark::Dots => chart.draw_series(
                    points.map(|point| Circle::new(point, 3, colour.mix(0.7).filled())),
                )?,
            };
        }
        area.present()?;
    }
    Ok(svg)
}
