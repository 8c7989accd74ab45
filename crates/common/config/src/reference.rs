//! The table of settings in docs/reference/settings.md.

use crate::{definition::Definition, schema::definitions, values::VERSION};

/// Returns a Markdown table with a row for each setting.
pub fn markdown_table() -> String {
    let head = "| setting | default | meaning |\n|---|---|---|\n";
    let rows: String = definitions().iter().map(row).collect();
    format!("{head}| `version` | `{VERSION}` | The version of this format. |\n{rows}")
}

fn row(definition: &Definition) -> String {
    let Definition { section, key, doc, .. } = definition;
    let default = match &definition.default {
        Some(value) => format!("`{value}`"),
        None => definition.unset.unwrap_or_default().to_owned(),
    };
    let range = definition.range.map(|(low, high)| format!(" From {low} to {high}."));
    let needs = definition.needs.map(|needs| format!(" Needs `{}`.", needs.key));
    let (range, needs) = (range.unwrap_or_default(), needs.unwrap_or_default());
    format!("| `[{section}] {key}` | {default} | {doc}{range}{needs} |\n")
}
