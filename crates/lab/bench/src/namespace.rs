//! Network namespaces of the suite's own, from which nothing leads out.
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
use pqiot_os::process;
use rustix::{
    fs::{Mode, OFlags},
    process::{getegid, geteuid},
    thread::{move_into_link_name_space, unshare_unsafe, LinkNameSpaceType as Kind, UnshareFlags},
};

/// A namespace that lives as long as these descriptors do. The user namespace, if any, is first.
pub struct Namespace(Arc<[(File, Kind)]>);

impl Namespace {
    pub fn new() -> Result<Self> {
        Self::open(process::command("cat"), false, false).or_else(|_| Self::open(process::command("cat"), true, true)).context(
            "cannot make a network namespace; run as root, allow unprivileged user namespaces, or use --broker",
        )
    }

    /// Makes another network namespace in the same user namespace, so that the two can be joined.
    pub fn sibling(&self) -> Result<Self> {
        Self::open(self.enter(process::command("cat")), false, self.0.len() > 1)
    }

    /// Runs a program inside, with `arguments` split at spaces.
    pub fn run(&self, program: &str, arguments: &str) -> Result<String> {
        process::output_of(self.enter(process::command(program)).args(arguments.split_whitespace()))
    }

    /// Brings `interface` up without offloads. With them, a capture would show a whole flight as one impossibly large packet.
    pub fn bring_up(&self, interface: &str, mtu: u16) -> Result<()> {
        self.run("ip", &format!("link set {interface} mtu {mtu} up"))?;
        self.run("ethtool", &format!("-K {interface} tso off gso off gro off")).map(drop)
    }

    /// Makes a veth pair, with `interface` in this namespace and `peer` in `other`.
    pub fn join(&self, interface: &str, other: &Self, peer: &str) -> Result<()> {
        let mut ip = self.enter(process::command("ip"));
        ip.args([
            "link",
            "add",
            interface,
            "type",
            "veth",
            "peer",
            "name",
            peer,
            "netns",
            "/proc/self/fd/0",
        ]);
        let (network, _) = other.0.last().expect("it has a network namespace");
        process::output_of(ip.stdin(network.try_clone()?)).map(drop)
    }

    /// Sets a boolean sysctl under /proc/sys/net in the namespace.
    pub fn set(&self, sysctl: &'static CStr, on: bool) -> Result<()> {
        let mut setter = self.enter(process::command("cat"));
        // SAFETY: the closure only makes system calls.
        unsafe {
            setter.pre_exec(move || Ok(write(sysctl, if on { "1" } else { "0" }).map(drop)?))
        };
        setter.status().map(drop).with_context(|| format!("cannot write {sysctl:?} in a namespace"))
    }

    /// Has a `cat` make the namespaces, and holds on to them when it has gone. An ordinary
    /// user needs a user namespace as well, and is root in it.
    fn open(mut maker: Command, new_user: bool, with_user: bool) -> Result<Self> {
        let uid_map = format!("0 {} 1", geteuid().as_raw());
        let gid_map = format!("0 {} 1", getegid().as_raw());
        // SAFETY: the closure only makes system calls, and leaves the descriptor table alone.
        unsafe {
            maker.pre_exec(move || {
                if new_user {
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
    pub fn enter(&self, mut command: Command) -> Command {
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
        command
    }
}

fn write(path: &CStr, text: &str) -> rustix::io::Result<usize> {
    rustix::io::write(rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())
}
