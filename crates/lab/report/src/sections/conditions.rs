//! The machine, the versions and the conditions in run.json.

use std::collections::BTreeMap;

use pqiot_runs::Range;

use crate::{
    data::Data,
    page::{Block, Content, Section},
};

pub fn section(data: &Data) -> Section {
    let (run, machine, conditions) = (data.run, &data.run.machine, &data.run.conditions);
    let yes_no = |flag| if flag { "yes" } else { "no" }.to_owned();
    let range = |range: Option<Range>, unit| {
        range.map(|Range { min, max }| format!("{min:.0} to {max:.0} {unit}"))
    };
    let clock =
        if conditions.clock_synchronised { "" } else { " (by a clock that was not synchronised)" };
    let facts = [
        ("Started", Some(format!("{}{clock}", run.started))),
        ("Took", Some(format!("{:.0} s", run.seconds))),
        ("Profile", Some(run.settings.profile.to_string())),
        ("Plain C only", Some(yes_no(run.settings.portable))),
        ("Board", machine.board.clone()),
        ("Processor", machine.cpu.clone()),
        (
            "Cores",
            Some(format!(
                "{} × {}; timed on CPU {}",
                machine.cores, machine.architecture, conditions.pinned_cpu
            )),
        ),
        ("System", machine.os.clone()),
        ("Kernel", Some(machine.kernel.clone())),
        ("Emulated", Some(yes_no(conditions.emulated))),
        ("Under a hypervisor", Some(yes_no(machine.virtual_machine))),
        ("Governor", conditions.governor.clone()),
        ("Frequency", range(conditions.frequency_mhz, "MHz")),
        ("Temperature", range(conditions.temperature_celsius, "°C")),
        (
            "Lost to other programs",
            conditions
                .preempted_percent
                .map(|percent| format!("{percent}% of the cpu suite's time")),
        ),
        (
            "Lost between connections",
            conditions.handshake_preempted_percent.map(|percent| format!("{percent}%")),
        ),
        ("Throttled", conditions.throttled.map(yes_no)),
    ];
    let facts = facts.map(|(name, value)| {
        (name.to_owned(), value.unwrap_or("not reported by this machine".to_owned()))
    });
    let listed = |map: &BTreeMap<String, String>| Content::Facts {
        facts: map.clone().into_iter().collect(),
    };
    let notes = run.notes.iter().cloned().chain(pqiot_runs::gateway_note(run)).collect();
    let m4 = conditions.m4.iter().flat_map(|firmware| {
        [
            ("Board", firmware.board.clone()),
            ("Emulated", yes_no(firmware.emulated)),
            ("Release", firmware.release.clone()),
            ("Libraries", firmware.libraries.clone()),
            ("Compilers", firmware.compilers.clone()),
        ]
    });
    let m4 = Content::Facts { facts: m4.map(|(name, value)| (name.to_owned(), value)).collect() };
    let title = if conditions.m4.is_some() { "The computer that ran pqiot" } else { "The machine" };
    Section {
        id: "conditions",
        title: "Conditions",
        paragraphs: Vec::new(),
        blocks: vec![
            Block::new("notes", "Notes", Content::List { items: notes }),
            Block::new("m4", "The Cortex-M4", m4),
            Block::new("machine", title, Content::Facts { facts: facts.into() }),
            Block::new("versions", "Versions", listed(&run.versions)),
            Block::new("build", "Compilers and flags", listed(&run.build)),
        ],
    }
}
