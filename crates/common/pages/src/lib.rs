//! What pqiot's HTML pages share: the base template, its style, number formats and plots.

pub mod format;
pub mod plot;
pub mod timeline;

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior};

/// Returns templates that escape every value, and can extend the common page, "base.html".
pub fn templates() -> Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_template("base.html", include_str!("../templates/base.html"))?;
    templates.add_template("problem.html", include_str!("../templates/problem.html"))?;
    templates.add_template("style.css", include_str!("../templates/style.css"))?;
    Ok(templates)
}
