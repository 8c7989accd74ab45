//! Reads a setting that is a list of tables, such as `[[benchmark.runs]]`.

use toml_edit::{Item, Key, TableLike};

use crate::diagnostic::Refusal;

/// How a list is called in errors, and how long it may be.
pub struct List {
    /// The list's section and key, with a dot between them.
    pub heading: &'static str,
    /// What its entries are, in the plural.
    pub entries: &'static str,
    pub max_entries: usize,
}

impl List {
    /// Accepts tables under the heading, or a list of inline tables. `read_entry` gets each with the
    /// entries before it, and returns what is valid in it, and a refusal for the rest.
    pub fn read<T>(
        &self,
        item: &Item,
        read_entry: impl Fn(&dyn TableLike, &[T]) -> (T, Vec<Refusal>),
    ) -> Result<Vec<T>, Vec<Refusal>> {
        let Self { heading, entries, max_entries } = self;
        let refuse = |why: String| vec![Refusal { offset: None, why }];
        let tables = tables_of(item).ok_or_else(|| {
            refuse(format!(
                "must be a list of {entries}, each under a line [[{heading}]], with double brackets"
            ))
        })?;
        if tables.len() > *max_entries {
            return Err(refuse(format!("must have at most {max_entries} {entries}")));
        }
        let (mut all, mut all_refusals) = (Vec::new(), Vec::new());
        for (index, table) in tables.into_iter().enumerate() {
            let (entry, refusals) = read_entry(table, &all);
            all_refusals.extend(refusals.into_iter().map(|Refusal { offset, why }| Refusal {
                offset,
                why: format!("entry {}: {why}", index + 1),
            }));
            all.push(entry);
        }
        all_refusals.is_empty().then_some(all).ok_or(all_refusals)
    }
}

fn tables_of(item: &Item) -> Option<Vec<&dyn TableLike>> {
    match item {
        Item::ArrayOfTables(tables) => Some(tables.iter().map(|table| table as _).collect()),
        _ => item.as_array()?.iter().map(|entry| Some(entry.as_inline_table()? as _)).collect(),
    }
}

/// Returns where a key of an entry starts in the file.
pub fn offset(table: &dyn TableLike, key: &str) -> Option<usize> {
    Some(table.key(key).and_then(Key::span)?.start)
}

pub fn refusal(table: &dyn TableLike, key: &str, why: &str) -> Refusal {
    Refusal { offset: offset(table, key), why: format!("{} {why}", key.escape_debug()) }
}
