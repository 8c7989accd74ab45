//! Prints a command's result.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use pqiot_os::BadInput;
use tabled::{builder::Builder, settings::Style};

/// Creates and writes a file that must not exist yet. If writing fails, the file is removed.
pub fn write_new(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let cannot = || format!("cannot make {}", path.display());
    let mut file = File::create_new(path).with_context(|| BadInput(cannot()))?;
    write(&mut file).with_context(cannot).inspect_err(|_| _ = fs::remove_file(path))
}

/// Formats a table, whose first row is the headings.
pub fn table(rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> String {
    Builder::from_iter(rows).build().with(Style::blank()).to_string()
}

/// Like `println!`, but a closed pipe is an error and not a panic.
pub fn print(text: impl fmt::Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}
