//! A Cortex-M4's battery life with this run's key exchanges. None of the run's times goes into it.

use anyhow::Result;
use pqiot_energy::{Battery, Calibration};

use crate::{
    data::Data,
    page::{Block, Cell, Content, Label, Plot, Row, Section},
    plot,
};

const TRANSFERS_A_DAY: [u16; 3] = [24, 144, 1440];

pub fn section(data: &Data) -> Result<Section> {
    let calibration = Calibration::published();
    let device = &calibration.device;
    let (mut rows, mut plots, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for algorithm in data.run.algorithms.iter().filter(|it| it.kind == "kem") {
        let Ok(estimate) = device.estimate(&algorithm.name, None) else {
            unknown.push(&*algorithm.name);
            continue;
        };
        let years =
            |a_day: u16| device.battery.years(estimate.energy_mj, a_day.into()).unwrap_or_default();
        let mut cells = vec![Cell::text(format!("{:.1}", estimate.energy_mj))];
        cells.extend(TRANSFERS_A_DAY.map(|a_day| Cell::text(format!("{:.1}", years(a_day)))));
        rows.push(Row { label: Label::new(algorithm, "estimate"), cells });
        let line = (0..=500).step_by(10).map(|a_day| (f64::from(a_day), years(a_day))).collect();
        let svg = plot::lines(&[line], "transfers a day", "years")?;
        plots.push(Plot { label: Label::new(algorithm, "estimate"), svg });
    }

    let mut paragraphs = vec![format!(
        "Nothing here was measured in this run. It is a model of another device, a {}, with that \
         device's own computation times and ECDSA certificates. {calibration}",
        device.name
    )];
    if !unknown.is_empty() {
        paragraphs.push(format!("Its times are not known for {}.", unknown.join(", ")));
    }
    let Battery { volts, amp_hours, usable_percent, sleep_ua } = device.battery;
    let columns = TRANSFERS_A_DAY.map(|a_day| format!("Years at {a_day} a day"));
    let columns =
        Vec::from_iter(["Handshake, mJ"].into_iter().chain(columns.iter().map(String::as_str)));
    let blocks = vec![
        Block::new("Estimated energy and battery life", Content::table(&columns, rows)).note(format!(
            "{volts} V and {amp_hours} Ah, {usable_percent}% usable, and {sleep_ua} µA asleep. A transfer counts \
             only as its handshake, and the cell's shelf life is left out, so each life is an upper bound."
        )),
        Block::new("Estimated life against transfers a day", Content::Plots { legend: Vec::new(), plots }),
    ];
    Ok(Section { id: "energy", title: "Energy (estimated)", paragraphs, blocks })
}
