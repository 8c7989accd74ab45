//! Prints settings as TOML, with secrets masked.

use std::fmt::{self, Write};

use toml_edit::Value;

use crate::schema::{definitions, Settings};

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let document = toml_edit::ser::to_document(self).map_err(|_| fmt::Error)?;
        let mut separator = "";
        for section in definitions().chunk_by(|a, b| a.section == b.section) {
            let Some(table) = document.get(section[0].section) else { continue };
            let mut lines = String::new();
            for definition in section {
                if (definition.section, definition.key) == ("benchmark", "runs") {
                    for run in &self.benchmark.runs {
                        write!(lines, "\n[[benchmark.runs]]\n{run}")?;
                    }
                    continue;
                }
                let Some(value) = table.get(definition.key) else { continue };
                let (value, default) = (value.to_string(), definition.default.as_ref());
                if !definition.hide_default
                    || default.map(Value::to_string).as_ref() != Some(&value)
                {
                    writeln!(lines, "{} = {value}", definition.key)?;
                }
            }
            if !lines.is_empty() {
                write!(f, "{separator}[{}]\n{lines}", section[0].section)?;
                separator = "\n";
            }
        }
        Ok(())
    }
}
