//! How commands print problems, and other text that has come from a device.

use anyhow::Result;
use pqiot_cli::print;
use pqiot_problems::Problem;

/// Terminals obey control characters.
pub fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', " ")
}

/// Prints each problem with its device, if that is not obvious. A remedy is given once.
pub fn show<'a>(problems: impl IntoIterator<Item = (Option<&'a str>, &'a Problem)>) -> Result<()> {
    let mut all = Vec::from_iter(problems);
    all.sort_by_key(|(_, problem)| (problem.severity, problem.code));
    for group in all.chunk_by(|(_, one), (_, next)| one.code == next.code) {
        for (device, Problem { severity, code, message, since, .. }) in group {
            let device = device.map(|name| format!("{name}: ")).unwrap_or_default();
            let since = since.as_ref().map(|time| format!(", since {time}")).unwrap_or_default();
            print(printable(&format!(" {severity:8} {device}{message} [{code}{since}]")))?;
        }
        print(format_args!(" {:8} {}", "", printable(&group[0].1.remedy)))?;
    }
    Ok(())
}
