//! The answer as about a dozen lines of text.

use pqiot_results::Results;

use super::overview::Answer;
use crate::{contrast::Contrast, data::Data, wording::list};

/// Returns the summary with which `pqiot bench` ends. It has no final newline.
pub fn summary(results: &Results) -> String {
    let Answer { machine, trust, recommendation, overhead, library, modules, m4, has_only_m4 } =
        Answer::of(&Data::new(results));
    let mut lines =
        vec![format!("Trust in this run on {machine}: {}. {}", trust.level, trust.verdict)];
    lines.extend(trust.reasons.iter().map(|reason| format!("  {reason}")));
    if !has_only_m4 {
        lines.extend([recommendation.headline, format!("  {}", recommendation.merit)]);
        lines.extend(recommendation.certificates.map(|advice| format!("  {advice}")));
        lines.extend(table(&overhead));
    }
    lines.extend(library.map(|library| library.headline));
    lines.extend(modules.into_iter().chain(m4));
    let swept = list(results.run.settings.sweeps.iter().map(|sweep| sweep.factor.to_string()));
    lines.extend(
        (!swept.is_empty()).then(|| format!("The report has a chart for each sweep: {swept}.")),
    );
    lines.join("\n")
}

fn table(contrast: &Contrast) -> Vec<String> {
    let Contrast { headline, subject, baseline, rows, .. } = contrast;
    if rows.is_empty() {
        return vec![headline.clone()];
    }
    let rows = rows.iter().map(|row| {
        format!(
            "  {:<8} {:>14} against {:>14}  {}",
            row.quantity, row.subject, row.baseline, row.change
        )
    });
    [format!("{subject} against the classical {baseline}:")].into_iter().chain(rows).collect()
}
