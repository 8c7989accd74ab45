//! The worker's side, under massif: it asks for snapshots around each operation.
//!
//! massif takes an exact snapshot only at the highest peak of a whole process, and the
//! program's start-up often needs more than the operation does. So a block of ballast, larger
//! than any earlier peak, is allocated before each operation. The operation's peak is then the
//! process's, and a snapshot just before it gives what to subtract.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString},
    hint::black_box,
    io,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
};

use anyhow::{ensure, Context, Result};
use pqiot_algorithms::{Implementation, Workload};
use rustix::process::{set_parent_process_death_signal, wait, Signal, WaitOptions};

use crate::{subject::Subject, worker};

/// Never touched, so it takes no real memory.
const BALLAST_BYTES: usize = 32 << 20;

/// The files for the operation at `index`: a snapshot before it, one after it, and all so far.
pub fn files(index: usize) -> [String; 3] {
    ["before", "after", "all"].map(|name| format!("{name}{index}"))
}

pub fn is_openssl(subject: Subject) -> bool {
    matches!(subject.implementation(), Implementation::OpenSsl(_))
}

/// Valgrind's start, and OpenSSL's under it, take longer than most exchanges. So they are paid
/// once, and each subject gets a fork, with a record of its own.
pub fn serve() -> Result<()> {
    for subject in worker::requests() {
        worker::introduce(subject)?;
        if is_openssl(subject) {
            warmed_up(subject)?;
        }
        // SAFETY: this process has one thread.
        match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error().into()),
            0 => {
                set_parent_process_death_signal(Some(Signal::KILL))?;
                worker::answer_failure(probe(subject))?;
                // SAFETY: nothing is left to flush, and exit handlers are slow under valgrind.
                unsafe { libc::_exit(0) };
            }
            _ => {
                let (_, status) = wait(WaitOptions::empty())?.context("the fork is lost")?;
                let status = ExitStatus::from_raw(status.as_raw());
                ensure!(status.success(), "the probe ended with {status}");
            }
        }
    }
    Ok(())
}

/// The libraries set things up on first use, which no later operation needs to do again.
fn warmed_up(subject: Subject) -> Result<Box<dyn Workload>> {
    let mut workload = subject.workload()?;
    subject.algorithm().operations().into_iter().try_for_each(|it| workload.run(it))?;
    workload.finish()?;
    Ok(workload)
}

fn probe(subject: Subject) -> Result<()> {
    let mut workload = warmed_up(subject)?;
    let mut ballast = Vec::new();
    for (index, operation) in subject.algorithm().operations().into_iter().enumerate() {
        let [before, after, all] = files(index);
        let before = CString::new(format!("snapshot {before}"))?;
        let after = CString::new(format!("snapshot {after}"))?;
        let all = CString::new(format!("all_snapshots {all}"))?;
        ballast.push(black_box(Vec::<u8>::with_capacity(BALLAST_BYTES)));
        tell_massif(&before);
        workload.run(operation)?;
        tell_massif(&after);
        tell_massif(&all);
    }
    workload.finish()?;
    worker::reply(&())
}

/// Valgrind's client request for a monitor command. Inlined, so that a snapshot sees the stack
/// as the operation finds it.
#[inline(always)]
fn tell_massif(command: &CStr) {
    const MONITOR_COMMAND: usize = 0x1202;
    let request = [MONITOR_COMMAND, command.as_ptr() as usize, 0, 0, 0, 0];
    // SAFETY: the rotations add up to whole turns, so a processor sees no operation at all.
    // Valgrind recognises them, reads the request, and writes only the result register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") request.as_ptr(), inout("rdx") 0_usize => _, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61", "orr x10, x10, x10",
            in("x4") request.as_ptr(), inout("x3") 0_usize => _, options(nostack),
        );
    }
}
