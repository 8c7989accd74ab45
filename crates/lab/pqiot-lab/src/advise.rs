//! `pqiot advise`

use std::path::PathBuf;

use anyhow::{Context, Result};
use pqiot_cli::{not_negative, print, print_json};
use pqiot_os::BadInput;
use pqiot_report::advice::{advise, certificates, Advice, NoAdvice, Priority, Requirements};
use pqiot_results::Results;

use crate::bench::keyword;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run on the kind of device, and the link, that it is for
    dir: PathBuf,
    /// The most memory that one operation may need
    #[arg(long, value_name = "BYTES")]
    max_memory: Option<u32>,
    /// The most traffic for one connection
    #[arg(long, value_name = "BYTES")]
    max_bytes: Option<u32>,
    /// The longest median time to connect
    #[arg(long, value_name = "MS", value_parser = not_negative)]
    max_latency_ms: Option<f64>,
    /// The lowest NIST level
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=5))]
    min_level: u8,
    /// Only standardised algorithms, as a device in the field should have
    #[arg(long, alias = "standardized")]
    standardised: bool,
    /// What decides among those that meet the limits
    #[arg(long, default_value_t = Priority::Balanced, value_parser = keyword::<Priority>())]
    priority: Priority,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let results =
        Results::load(&arguments.dir).context(BadInput("there is no advice".to_owned()))?;
    let requirements = Requirements {
        memory_bytes: arguments.max_memory.map(f64::from),
        connection_bytes: arguments.max_bytes.map(f64::from),
        latency_ns: arguments.max_latency_ms.map(|ms| ms * 1e6),
        level: arguments.min_level,
        standardised: arguments.standardised,
        priority: arguments.priority,
    };
    let is_sound = |name: &str| {
        pqiot_catalogue::find(name).is_ok_and(|algorithm| {
            algorithm.name == name && algorithm.tls_group().is_some() && algorithm.is_sound()
        })
    };
    let advice = advise(&results, &requirements, is_sound).map_err(|error| match error {
        NoAdvice::Unmeasured(why) => anyhow::Error::msg(BadInput(why)),
        NoAdvice::Unmet(_) => error.into(),
    })?;

    let mut warnings = pqiot_report::all_warnings(&results);
    let (Advice { algorithm, status, nist_level, reason, .. }, is_standard) =
        (&advice, advice.status == "standard");
    let mut settings = format!("[broker]\ngroup = \"{algorithm}\"\n");
    if !is_standard {
        settings += &format!("\n[server]\nextra_groups = [\"{algorithm}\"]\n");
        warnings.push(format!("{algorithm} is not standardised, and its code is not maintained. For the field, add --standardised."));
    }
    let certificates = certificates(&results, &requirements);
    if arguments.json {
        let mut json = serde_json::to_value(&advice)?;
        (json["settings"], json["warnings"]) = (settings.into(), warnings.into());
        json["certificates"] = serde_json::to_value(certificates)?;
        return print_json(&json);
    }
    print(format_args!("Use {algorithm} ({status}, NIST level {nist_level}).\n{reason}"))?;
    print(format_args!("\nIn the site's pqiot.toml:\n\n{}", settings.trim_end()))?;
    if let Some(advised) = certificates {
        let command =
            advised.pki.map(|pki| format!("For certificates: pqiot site init --pki {pki}\n"));
        print(format_args!("\n{}{}", command.unwrap_or_default(), advised.reason))?;
    }
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}
