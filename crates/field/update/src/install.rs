//! Gets a bundle, checks all of it, and only then gives it to RAUC.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{ensure, Context, Result};
use log::{info, warn};
use openssl::x509::X509;
use pqiot_device::Layout;
use pqiot_os::{
    make_private_folder,
    process::{command, output_of},
    BadInput,
};
use pqiot_signing::bundle::{self, Bundle};
use rustix::fs::{flock, FlockOperation};

use crate::{
    boot::Boot,
    data_level::{self, OnLoss},
    history::{History, Installed},
    links::Links,
    sequence,
    trial::{self, TrialRecord},
};

pub(super) fn lock(layout: &Layout) -> Result<File> {
    let lock = File::create(layout.runtime.join("update.lock")).context("updates are for root")?;
    flock(&lock, FlockOperation::NonBlockingLockExclusive).ok().context(
        "an update is being installed, or the first boot is still filling the other slot",
    )?;
    Ok(lock)
}

#[derive(Default)]
pub struct InstallOptions<'a> {
    /// The digest in an order. No other bundle is then taken.
    pub ordered: Option<&'a str>,
    pub on_loss: OnLoss,
    pub allow_downgrade: bool,
}

/// `source` is a file or a URL. The next boot tries it.
pub fn install(layout: &Layout, source: &str, options: InstallOptions) -> Result<()> {
    let InstallOptions { ordered, on_loss, allow_downgrade } = options;
    let _lock = lock(layout)?;
    // A URL may hold a password or a token, and this message reaches the status.
    let is_url = source.contains("://");
    let name = if is_url { "the downloaded bundle" } else { source };
    let refusal = || BadInput(format!("{name} is refused, and nothing was changed"));
    let (boot, certificate) = (Boot::read(layout)?, certificate(layout).with_context(refusal)?);
    ensure!(!boot.is_on_trial(), BadInput("this slot is still on trial, and the other is the only good one; try again in a minute".to_owned()));
    let download = is_url.then(|| Download::of(layout, source)).transpose()?;
    let path = download
        .as_ref()
        .map_or_else(|| std::path::absolute(source), |download| Ok(download.0.clone()))?;
    let bundle = open(layout, &path, &certificate).with_context(refusal)?;
    let is_expected = ordered.is_none_or(|expected| expected == bundle.digest);
    is_expected
        .then_some(())
        .context("it is not the bundle that the order names")
        .with_context(refusal)?;
    if !allow_downgrade {
        sequence::check(layout, &bundle.version, bundle.sequence).with_context(refusal)?;
    }
    data_level::check(layout, bundle.data_level, on_loss).with_context(refusal)?;
    bundle.check_content().with_context(refusal)?;

    let (slot, mut history) = (boot.running.other(), History::read(layout));
    info!("installing {} into slot {slot}", bundle.version);
    history
        .versions
        .extend([(boot.running, pqiot_os::release(&layout.root)), (slot, bundle.version.clone())]);
    history.write(layout)?;
    data_level::record(layout, &bundle.version, bundle.data_level)?;
    sequence::record(layout, bundle.sequence.map(|sequence| (bundle.version.clone(), sequence)))?;
    // The slot is about to be overwritten, so what it held gets no further trial.
    trial::acknowledge(layout)?;
    let needs =
        if ordered.is_some() { Links::present_at_an_order(layout) } else { Links::present(layout) };
    output_of(command("rauc").arg("install").arg(&path))
        .context("the update was not installed, and this slot stays in use; the log has more")?;
    history.installed.push(Installed { slot, version: bundle.version, digest: bundle.digest });
    history.write(layout)?;
    TrialRecord::new(layout, slot, needs).write(layout)?;
    info!("the next boot tries slot {slot}");
    Ok(())
}

/// Installs the one bundle at the top of a USB stick that is new to this device. Returns true if
/// there was one. A stick may thus stay plugged in, even after a rollback.
pub fn install_from_stick(layout: &Layout, dir: &Path) -> Result<bool> {
    let files = fs::read_dir(dir)?.flatten().map(|entry| entry.path());
    let is_bundle = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("raucb"))
    };
    // macOS leaves a hidden metadata file beside each file.
    let is_hidden = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let (history, mut new) = (History::read(layout), Vec::new());
    for path in files.filter(|path| is_bundle(path) && !is_hidden(path)) {
        let name = path.file_name().unwrap_or_default();
        match certificate(layout).and_then(|certificate| open(layout, &path, &certificate)) {
            Ok(bundle)
                if history.installed.iter().any(|installed| installed.digest == bundle.digest) =>
            {
                info!("the stick's {name:?} has been installed before")
            }
            Ok(bundle) => match sequence::check(layout, &bundle.version, bundle.sequence) {
                Ok(()) => new.push(path.to_string_lossy().into_owned()),
                Err(error) => warn!("the stick's {name:?} is refused: {error:#}"),
            },
            Err(error) => warn!("the stick's {name:?} is refused: {error:#}"),
        }
    }
    match &new[..] {
        [] => Ok(false),
        [path] => install(layout, path, InstallOptions::default()).map(|()| true),
        _ => Err(BadInput(format!(
            "the stick has {} new bundles for this device; leave one",
            new.len()
        ))
        .into()),
    }
}

fn certificate(layout: &Layout) -> Result<X509> {
    let pem = fs::read(layout.keyring()).ok().context("this device has no signing certificate, and takes no update; `pqiot site write` gives it one")?;
    Ok(X509::from_pem(&pem)?)
}

fn open(layout: &Layout, path: &Path, certificate: &X509) -> Result<Bundle> {
    let (bundle, ours) = (Bundle::open(path)?, format!("pqiot-{}", layout.board()?));
    bundle.check_signer(certificate)?;
    ensure!(bundle.compatible == ours, "it is for {}, and this is {ours}", bundle.compatible);
    Ok(bundle)
}

/// A file on the data partition, until this is dropped.
struct Download(PathBuf);

impl Download {
    fn of(layout: &Layout, url: &str) -> Result<Self> {
        let dir = layout.data.join("update");
        make_private_folder(&dir)?;
        let download = Self(dir.join("download.raucb"));
        let mut curl = command("curl");
        curl.args([
            "--disable",
            "--silent",
            "--show-error",
            "--fail",
            "--globoff",
            "--location",
            "--max-redirs",
            "5",
        ]);
        curl.args(["--proto", "=http,https", "--max-filesize", &bundle::MAX_BYTES.to_string()]);
        curl.args([
            "--connect-timeout",
            "60",
            "--speed-limit",
            "100",
            "--speed-time",
            "120",
            "--retry",
            "3",
        ]);
        curl.args(["--retry-all-errors", "--max-time", "21600"]);
        info!("downloading the bundle");
        output_of(curl.arg("--output").arg(&download.0).arg("--url").arg(url))
            .context("cannot download the bundle, and nothing was changed")?;
        Ok(download)
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
