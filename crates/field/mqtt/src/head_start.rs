//! Gives Paho's sending thread a head start on its receiving thread.
//!
//! A connect starts both, and only then asks the sender for a socket. A receiver that finds none
//! sleeps for 100 ms, and on an idle core it always looks too soon. Started on the caller's core,
//! the two run in order once the caller waits. If anything here fails, a connect is only slower.

use std::{fs, thread, time::Duration};

use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity, CpuSet, Pid};

/// Dropping it gives Paho's threads their other cores back.
pub struct HeadStart(Option<CpuSet>);

impl HeadStart {
    /// `begin` starts the connect, and does not wait for it.
    pub fn give<T>(begin: impl FnOnce() -> T) -> (Self, T) {
        // For a fresh time slice, so that neither new thread takes the core from the caller.
        thread::sleep(Duration::from_micros(1));
        let mut here = CpuSet::new();
        here.set(sched_getcpu());
        let all = sched_getaffinity(None).ok().filter(|_| sched_setaffinity(None, &here).is_ok());
        let begun = begin();
        all.iter().for_each(|all| _ = sched_setaffinity(None, all));
        (Self(all), begun)
    }
}

impl Drop for HeadStart {
    fn drop(&mut self) {
        let Some(all) = &self.0 else { return };
        for task in fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
            let name = fs::read_to_string(task.path().join("comm")).unwrap_or_default();
            let id = task.file_name().to_string_lossy().parse().ok().and_then(Pid::from_raw);
            if name.starts_with("MQTTAsync") && id.is_some() {
                let _ = sched_setaffinity(id, all);
            }
        }
    }
}
