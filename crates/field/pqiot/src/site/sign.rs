//! `pqiot site sign`

use std::path::PathBuf;

use anyhow::{Context, Result};
use pqiot_cli::{print, readable, write_new};
use pqiot_os::BadInput;
use pqiot_signing::bundle::Bundle;
use pqiot_site::Site;

#[derive(clap::Args)]
pub struct Sign {
    /// The site's folder
    dir: PathBuf,
    /// A .raucb file, as the build leaves it beside the image
    #[arg(value_parser = readable)]
    bundle: PathBuf,
    /// A new file, for the signed bundle
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Sign { dir, bundle, out }: Sign) -> Result<()> {
    let checked = Bundle::open(&bundle).and_then(|opened| opened.check_content().map(|()| opened));
    let checked = checked.with_context(|| BadInput(format!("cannot sign {}", bundle.display())))?;
    let signer = Site::open(&dir)?.bundle_signer(&checked)?;
    write_new(&out, |file| signer.write(&checked, file))?;
    if !signer.is_newest {
        eprintln!("warning: the site has signed this bundle before, and others since. A device that runs one of those takes it only with --allow-downgrade.");
    }
    let Bundle { version, compatible, .. } = &checked;
    print(format_args!(
        "Signed {version} for {compatible} as {}, with the sequence number {}.",
        out.display(),
        signer.sequence
    ))
}
