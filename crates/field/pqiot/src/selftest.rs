//! `pqiot selftest`

use std::{path::PathBuf, process::ExitCode};

use anyhow::{ensure, Context, Result};
use pqiot_device::keys::Device;
use pqiot_doctor::Target;
use pqiot_os::{replace_file, BadInput};

use crate::{device, doctor};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the report, which holds no key or password
    #[arg(long, value_name = "FILE", default_value = "/tmp/pqiot-selftest.txt")]
    out: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { out, json }: Arguments) -> Result<ExitCode> {
    let layout = device::layout("selftest")?;
    ensure!(
        layout.device()? == Device::Gateway,
        BadInput("`pqiot selftest` is for a gateway's board; here, run `pqiot doctor`".to_owned())
    );
    eprintln!("Testing the board, which takes up to a minute.");
    let mut checks = pqiot_doctor::selftest(&layout);
    let target = Target::image(&layout.root);
    checks.extend(target.run_checks());
    let status = doctor::show(&checks, json)?;
    replace_file(&out, target.support_bundle(&checks).as_bytes(), 0o600)
        .context(BadInput("the report was not saved; name another file with --out".to_owned()))?;
    doctor::announce_bundle(&out);
    Ok(status)
}
