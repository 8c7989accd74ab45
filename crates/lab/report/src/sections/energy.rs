//! A Cortex-M4's energy and battery life with this run's algorithms, as in Figures 8, 11 and 12 of
//! Schöffel et al. (2022). None of the run's times goes into it.

use anyhow::Result;
use pqiot_energy::{Battery, Calibration};
use pqiot_pages::{format::MILLIJOULES, plot};
use pqiot_runs::Method;

use crate::{
    data::Data,
    page::{Block, Cell, Content, Label, Plot, Row, Scale, Section},
};

const TRANSFERS_A_DAY: [u16; 3] = [24, 144, 1440];

pub fn section(data: &Data) -> Result<Section> {
    let calibration = Calibration::published();
    let device = &calibration.device;
    let mut unknown = Vec::new();
    let mut estimate = |label: Label, kem: &str, pki| match device.estimate(kem, pki) {
        Ok(estimate) => Some((label, estimate.energy_mj)),
        Err(_) => {
            unknown.push(label.name);
            None
        }
    };
    let kems = data.run.algorithms.iter().filter(|facts| facts.kind == "kem");
    let kems = Vec::from_iter(
        kems.filter_map(|facts| estimate(Label::new(facts, "estimate"), &facts.name, None)),
    );
    let pkis = Vec::from_iter(data.compared(Method::Default).iter().filter_map(|entry| {
        let parties = Vec::from_iter(entry.pki?.split('/')).try_into().ok()?;
        estimate(
            Label { detail: format!("with {}, estimate", entry.algorithm.name), ..entry.label() },
            &entry.algorithm.name,
            Some(parties),
        )
    }));

    let (mut rows, mut plots) = (Vec::new(), Vec::new());
    for (label, energy_mj) in kems.iter().chain(&pkis) {
        let years = |a_day: u16| device.battery.years(*energy_mj, a_day.into()).unwrap_or_default();
        let mut cells = vec![Cell::text(format!("{energy_mj:.1}"))];
        cells.extend(TRANSFERS_A_DAY.map(|a_day| Cell::text(format!("{:.1}", years(a_day)))));
        rows.push(Row { label: label.clone(), cells });
        let line = (0..=500).step_by(10).map(|a_day| (f64::from(a_day), years(a_day))).collect();
        plots.push(Plot {
            label: label.clone(),
            svg: plot::lines(&[line], "transfers a day", "years")?,
        });
    }
    let bars = |estimates: Vec<(Label, f64)>, scale| {
        Content::labelled_bars(
            estimates.into_iter().map(|(label, mj)| (label, vec![mj * 1e6])).collect(),
            &[],
            scale,
            MILLIJOULES,
        )
    };

    let mut paragraphs = vec![format!(
        "Nothing here was measured in this run. It is a model of another device, a {}, with that \
         device's own computation times, and with ECDSA certificates where no PKI is named. {calibration}",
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
        Block::new("Estimated energy of a handshake, mJ", bars(kems, Scale::Logarithmic)).paper("Schöffel, Figure 8"),
        Block::new("Estimated energy under each PKI, mJ", bars(pkis, Scale::Linear)).paper("Schöffel, Figure 11"),
        Block::new("Estimated life against transfers a day", Content::Plots { legend: Vec::new(), plots }).paper("Schöffel, Figure 12"),
    ];
    Ok(Section { id: "energy", title: "Energy (estimated)", paragraphs, blocks })
}
