//! A network namespace with nothing in it but a loopback that behaves like Ethernet.
#![allow(unsafe_code)]

use std::{
    ffi::CStr,
    fs::File,
    io,
    os::{fd::AsFd, unix::process::CommandExt},
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::{Context, Result};
use pqiot_programs as programs;
use rustix::{
    fs::{Mode, OFlags},
    process::{getegid, geteuid},
    thread::{move_into_link_name_space, unshare_unsafe, LinkNameSpaceType as Kind, UnshareFlags},
};

pub const MTU: u32 = 1500;

/// The descriptors keep it alive; it goes when they do. The user namespace, if any, is first.
pub struct Namespace(Arc<[(File, Kind)]>);

impl Namespace {
    pub fn new() -> Result<Self> {
        let namespace = Self::open(false).or_else(|_| Self::open(true)).context(
            "cannot make a network namespace; run as root, allow unprivileged user namespaces, or use --broker",
        )?;
        // With offloads on, a capture shows a whole flight as one impossibly large packet.
        let mtu = MTU.to_string();
        for (program, arguments) in [
            ("ip", &["link", "set", "lo", "mtu", &mtu, "up"][..]),
            ("ethtool", &["-K", "lo", "tso", "off", "gso", "off", "gro", "off"]),
        ] {
            let mut command = programs::command(program);
            namespace.admit(&mut command);
            programs::output_of(command.args(arguments))?;
        }
        Ok(namespace)
    }

    /// Has a `cat` make the namespaces, and holds on to them when it has gone. An ordinary
    /// user needs a user namespace as well, and is root in it.
    fn open(with_user: bool) -> Result<Self> {
        let uid_map = format!("0 {} 1", geteuid().as_raw());
        let gid_map = format!("0 {} 1", getegid().as_raw());
        let mut maker = programs::command("cat");
        // SAFETY: the closure only makes system calls, and leaves the descriptor table alone.
        unsafe {
            maker.pre_exec(move || {
                if with_user {
                    unshare_unsafe(UnshareFlags::NEWUSER)?;
                    write(c"/proc/self/setgroups", "deny")?;
                    write(c"/proc/self/uid_map", &uid_map)?;
                    write(c"/proc/self/gid_map", &gid_map)?;
                }
                Ok(unshare_unsafe(UnshareFlags::NEWNET)?)
            });
        }
        let mut maker = maker.stdin(Stdio::piped()).spawn()?;
        let kinds = [("user", Kind::User), ("net", Kind::Network)]
            .into_iter()
            .skip(usize::from(!with_user));
        let open =
            |(name, kind)| Ok((File::open(format!("/proc/{}/ns/{name}", maker.id()))?, kind));
        let files: io::Result<_> = kinds.map(open).collect();
        maker.wait()?; // closes its input
        Ok(Self(files?))
    }

    /// Makes the command run inside.
    pub fn admit(&self, command: &mut Command) {
        let files = self.0.clone();
        // SAFETY: the closure only makes system calls, on descriptors that it owns. It names
        // each kind, because systemd's RestrictNamespaces refuses "any".
        unsafe {
            command.pre_exec(move || {
                Ok(files.iter().try_for_each(|(file, kind)| {
                    move_into_link_name_space(file.as_fd(), Some(*kind))
                })?)
            });
        }
    }
}

fn write(path: &CStr, text: &str) -> rustix::io::Result<usize> {
    rustix::io::write(rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())
}
