//! QEMU's Cortex-M4, with a clock that counts instructions. Its UART is its only connection.

use std::{
    fs,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::Path,
};

use anyhow::Result;
use pqiot_os::process::{self, Daemon};
use tempfile::TempDir;

/// Where the emulator's firmware takes its seed from.
const SEED_ADDRESS: u32 = 0x10_0000;

pub struct Qemu {
    daemon: Daemon,
    _folder: TempDir,
}

impl Qemu {
    /// Also returns the other end of its UART.
    pub fn start(firmware: &Path) -> Result<(Self, OwnedFd)> {
        let (folder, mut seed) = (TempDir::new()?, [0; 32]);
        openssl::rand::rand_bytes(&mut seed)?;
        // In QEMU's options, a comma in a path would start another option.
        fs::write(folder.path().join("seed"), seed)?;
        fs::copy(firmware, folder.path().join("firmware"))?;

        let (ours, theirs) = UnixStream::pair()?;
        let mut command = process::command("qemu-system-arm");
        command
            .args(["-machine", "mps2-an386", "-icount", "shift=0", "-nodefaults", "-nic", "none"])
            .args(["-display", "none", "-serial", "stdio", "-kernel", "firmware", "-device"])
            .arg(format!("loader,file=seed,addr={SEED_ADDRESS:#x},force-raw=on"))
            .current_dir(folder.path())
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs));
        // QEMU prints nothing when it is ready. The firmware's first report shows that.
        let daemon = Daemon::start(&mut command, folder.path().join("log"), "")?;
        Ok((Self { daemon, _folder: folder }, ours.into()))
    }

    pub fn log_tail(&self) -> String {
        process::log_tail(&self.daemon.log())
    }
}
