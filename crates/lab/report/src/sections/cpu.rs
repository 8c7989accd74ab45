//! Tables 4 to 7 and Figure 6 of Septien-Hernandez et al. (2022).

use anyhow::Result;
use pqiot_pages::{
    format::{Unit, CYCLES, MICROSECONDS},
    plot,
};
use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};

use crate::{
    data::{by_kind, Data, Entry},
    page::{owned, Block, Cell, Content, Plot, Row, Scale, Section},
};

pub fn section(data: &Data) -> Result<Section> {
    let mut blocks = Vec::new();
    for (kind, operations, entries) in by_kind(data.entries(Suite::Cpu, Method::Default)) {
        let paper = |counterpart: &str| {
            if kind.is_empty() {
                counterpart.to_owned()
            } else {
                String::new()
            }
        };
        let times = |entry: &Entry| operations.map(|operation| entry.mean(operation, Metric::Time));
        let bars = Content::bars(&entries, &operations, Scale::Logarithmic, MICROSECONDS, times);
        blocks.extend([
            Block::new(
                format!("Mean time, µs{kind}"),
                means(&entries, operations, Metric::Time, MICROSECONDS),
            )
            .paper(paper("Table 4")),
            Block::new(format!("Mean time of each operation, µs{kind}"), bars)
                .paper(paper("Figure 6")),
        ]);
        for (operation, table) in operations.into_iter().zip(["Table 5", "Table 6", "Table 7"]) {
            let statistics = Content::statistics(&entries, operation, Metric::Time, MICROSECONDS);
            blocks.push(
                Block::new(format!("Time of {operation}, µs{kind}"), statistics)
                    .paper(paper(table))
                    .paper(paper(super::cost_against_size::TAG)),
            );
        }
        blocks.push(Block::new(
            format!("Mean cycles{kind}"),
            means(&entries, operations, Metric::Cycles, CYCLES),
        ));
        for operation in operations {
            let statistics = Content::statistics(&entries, operation, Metric::Cycles, CYCLES);
            blocks.push(Block::new(format!("Cycles of {operation}{kind}"), statistics).folded());
        }
        let plots = entries.iter().map(time_series).collect::<Result<_>>()?;
        blocks.push(
            Block::new(format!("Time over the iterations{kind}"), Content::Plots { legend: owned(&operations), plots })
                .note("Each plot has its own scale. A slope or a step that all share is the machine's doing."),
        );
    }
    let cap = data.run.settings.operation_cap_seconds.map_or(String::new(), |seconds| {
        format!(
            " An n below {} means that an operation used up its {seconds} s.",
            data.run.settings.iterations
        )
    });
    Ok(Section {
        id: "cpu",
        title: "CPU",
        paragraphs: vec![format!(
            "Each operation is timed alone on one pinned core, after a warm-up, with the algorithms taking turns. \
             Every round's result is checked. The least in a column is bold.{cap}"
        )],
        blocks,
    })
}

fn means(
    entries: &[Entry],
    [first, second, third]: [&str; 3],
    metric: Metric,
    unit: Unit,
) -> Content {
    let rows = entries.iter().filter(|entry| entry.total(metric).is_some()).map(|entry| {
        let means = [first, second, third].map(|operation| entry.mean(operation, metric));
        let cells =
            means.into_iter().chain([entry.total(metric)]).map(|mean| Cell::cost(mean, unit));
        Row { label: entry.label(), cells: cells.collect() }
    });
    Content::table(&[first, second, third, "Total"], rows)
}

fn time_series(entry: &Entry) -> Result<Plot> {
    let lines = entry.operations().map(|operation| {
        let values =
            entry.get(operation, Metric::Time).into_iter().flat_map(|summary| &summary.values);
        (0..).map(f64::from).zip(values.map(|time| time / MICROSECONDS.divisor)).collect()
    });
    Ok(Plot { label: entry.label(), svg: plot::lines(&lines, "iteration", MICROSECONDS.name)? })
}
