//! `pqiot battery`

use anyhow::{Context, Result};
use pqiot_cli::{not_negative, print, print_json};
use pqiot_energy::Battery;
use pqiot_os::BadInput;
use serde_json::json;

#[derive(clap::Args)]
pub struct Arguments {
    /// The energy of one transfer, in millijoules
    #[arg(long, value_name = "E", value_parser = not_negative)]
    energy_mj: f64,
    /// Transfers a day
    #[arg(long, value_name = "N", value_parser = not_negative)]
    per_day: f64,
    /// The cell's voltage
    #[arg(long, default_value_t = Battery::PUBLISHED.volts, value_parser = not_negative)]
    volts: f64,
    /// The cell's capacity
    #[arg(long, default_value_t = Battery::PUBLISHED.amp_hours, value_parser = not_negative)]
    amp_hours: f64,
    /// What ageing leaves of the capacity
    #[arg(long, default_value_t = Battery::PUBLISHED.usable_percent, value_parser = not_negative)]
    usable_percent: f64,
    /// The device's current between transfers, in microamperes
    #[arg(long, default_value_t = Battery::PUBLISHED.sleep_ua, value_parser = not_negative)]
    sleep_ua: f64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { energy_mj, per_day, volts, amp_hours, usable_percent, sleep_ua, json } =
        arguments;
    let battery = Battery { volts, amp_hours, usable_percent, sleep_ua };
    battery.check().context(BadInput("there is no estimate".to_owned()))?;
    let years = battery.years(energy_mj, per_day);
    let years =
        years.context(BadInput("with these figures, nothing is ever drawn from it".to_owned()))?;
    match json {
        true => print_json(&json!({
            "years": years, "estimate": true, "energy_mj": energy_mj, "per_day": per_day, "battery": battery,
        })),
        false => print(format_args!(
            "An estimate: {years:.1} years, from {volts} V and {amp_hours} Ah, {usable_percent}% usable, with {sleep_ua} µA asleep.\n\
             It leaves out the sensors, and the cell's own shelf life."
        )),
    }
}
