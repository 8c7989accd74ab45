//! Plots a sensor's recent values as inline SVG, small enough for a phone.

use anyhow::Result;
use plotters::prelude::*;

use crate::format::with_separators;

const SIZE: (u32, u32) = (340, 180);
const BLUE: RGBColor = RGBColor(0, 114, 178);
const INK: RGBColor = RGBColor(128, 128, 128); // readable on light and dark

/// Plots values over time, with the present at 0. Returns None if there are too few for a line.
pub fn history(mut line: Vec<(f64, f64)>, x_title: &str, unit: &str) -> Result<Option<String>> {
    line.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let [(first, _), _, ..] = line[..] else { return Ok(None) };
    let unit = match scale(&mut line) {
        0 => unit.to_owned(),
        exponent => format!("×1e{exponent} {unit}"),
    };
    let values = || line.iter().map(|&(_, value)| value);
    let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    let tick = |value: &f64| with_separators(&((value * 100.0).round() / 100.0).to_string());
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(8)
            .margin_right(26)
            .x_label_area_size(34)
            .y_label_area_size(66)
            .build_cartesian_2d(first.min(-1.0)..0.0, least - 0.5..most + 0.5)?;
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
            .y_desc(unit)
            .draw()?;
        chart.draw_series(LineSeries::new(line, BLUE))?;
        area.present()?;
    }
    Ok(Some(svg))
}

/// Divides very large or small values by a power of ten, and returns its exponent. Otherwise they
/// would give an axis that has no length, no end or no room for its labels.
fn scale(line: &mut [(f64, f64)]) -> i32 {
    let largest = line.iter().map(|(_, value)| value.abs()).fold(0.0, f64::max);
    if largest == 0.0 || (0.1..1e6).contains(&largest) {
        return 0;
    }
    let exponent = (largest.log10().floor() as i32 - 1).max(-300);
    line.iter_mut().for_each(|(_, value)| *value /= 10f64.powi(exponent));
    exponent
}
