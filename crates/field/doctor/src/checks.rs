//! The list of checks, and what each says if it has no problem.

use std::path::Path;

use pqiot_collector::backup::DailyBackups;
use pqiot_device::{keys::Device, Layout};
use pqiot_gateway::status::ClockSource;
use pqiot_os::time::{now, rfc3339, DAY};
use pqiot_problems::{disk, expiry::End, sensors};

use crate::{
    check::{Check, Verdict},
    target::Target,
};

const NOT_RUNNING: &str = "the gateway is not running";

/// What is so, or why that is unknown.
type State = Result<String, String>;

impl Target {
    pub fn run_checks(&self) -> Vec<Check> {
        let (mut problems, mut all) = (self.problems(), Vec::new());
        for check in self.states() {
            let (found, rest): (Vec<_>, _) =
                problems.into_iter().partition(|problem| problem.code.check() == check.name);
            problems = rest;
            all.extend(found.is_empty().then_some(check));
            all.extend(found.into_iter().map(Check::from));
        }
        all.into_iter().chain(problems.into_iter().map(Check::from)).collect()
    }

    fn states(&self) -> Vec<Check> {
        let (sys, is_gateway, image) =
            (Path::new("/sys"), self.device == Device::Gateway, self.image.as_ref());
        let check = |name, state: State| match state {
            Ok(finding) => Check::new(name, Verdict::Ok, finding),
            Err(why) => Check::new(name, Verdict::Unknown, why),
        };
        let all = [
            Some(check(
                "settings",
                Ok("valid; a change takes effect at the next start".to_owned()),
            )),
            image.map(|_| check("services", Ok("none has failed".to_owned()))),
            is_gateway.then(|| check("radio", self.radio())),
            Some(check("clock", self.clock())),
            Some(self.network()),
            Some(check("certificates", Ok(self.certificates()))),
            Some(check("broker", self.broker())),
            Some(check("storage", self.storage())),
            image.map(|layout| check("updates", updates(layout))),
            self.broker_image().map(|layout| check("backups", Ok(backups(layout)))),
            is_gateway.then(|| check("supply", supply(sys))),
            is_gateway.then(|| check("temperature", temperature(sys))),
        ];
        all.into_iter().flatten().collect()
    }

    fn radio(&self) -> State {
        let status = self.status.as_ref().map_err(|_| NOT_RUNNING)?;
        let heard = status.nodes.iter().filter(|node| node.counts.received > 0).count();
        match status.nodes.len() {
            _ if !status.has_bridge() => Err(format!("the bridge is {}", status.bridge)),
            0 => Ok("the bridge listens; add a node with `pqiot node provision NAME`".to_owned()),
            all => Ok(format!("the bridge has heard {heard} of {all} nodes")),
        }
    }

    fn clock(&self) -> State {
        let shown = rfc3339(now());
        let source = match (&self.status, &self.home.clock_flag) {
            (Ok(status), _) => status.clock_source,
            (Err(_), Some(flag)) => flag.exists().then_some(ClockSource::TimeServer),
            (Err(_), None) => Some(ClockSource::System),
        };
        match source {
            None => Err(format!("it says {shown}, and no time server has set it")),
            Some(source @ ClockSource::Collector) => {
                Ok(format!("readings are dated by {source}; the system's own clock says {shown}"))
            }
            Some(ClockSource::System) => Ok(shown),
            Some(source) => Ok(format!("{shown}, set by {source}")),
        }
    }

    fn certificates(&self) -> String {
        let files = self.device.dated_files(&self.keys);
        let ends = files.iter().filter_map(|file| {
            Some((End::of(file)?.unix_seconds(), file.file_name()?.to_string_lossy()))
        });
        match ends.min() {
            Some((end, name)) => {
                format!("the first to expire is {name}, in {} days", (end - now()) / DAY)
            }
            None => "it has no site certificates".to_owned(),
        }
    }

    fn broker(&self) -> State {
        if self.device == Device::Broker {
            return Ok("Mosquitto and the collector are running".to_owned());
        }
        let status = self.status.as_ref().map_err(|_| NOT_RUNNING)?;
        match status.has_uplink() {
            true => Ok(format!("{}; {} readings wait", status.broker, status.queue.waiting)),
            false => Err(status.broker.to_string()),
        }
    }

    fn storage(&self) -> State {
        let dir = self.image.as_ref().map_or(&self.home.data, |layout| &layout.data);
        let free = disk::free_bytes(dir).ok_or(format!("there is no {}", dir.display()))?;
        Ok(format!("{} has {} MiB free", dir.display(), free >> 20))
    }
}

fn updates(layout: &Layout) -> State {
    let status = pqiot_update::Status::read(layout).map_err(|error| format!("{error:#}"))?;
    Ok(format!("slot {} runs. {}", status.running, status.sentence()))
}

fn backups(layout: &Layout) -> String {
    match DailyBackups(layout.backups.clone()).newest() {
        Some(newest) => format!("the newest is {}", newest.display()),
        None => "there is none yet; the first is made an hour after the start".to_owned(),
    }
}

fn supply(sys: &Path) -> State {
    sensors::has_undervoltage(sys).ok_or("this kernel or board has no undervoltage sensor")?;
    Ok("no undervoltage".to_owned())
}

fn temperature(sys: &Path) -> State {
    Ok(format!("{:.0} °C", sensors::celsius(sys).ok_or("there is no sensor")?))
}
