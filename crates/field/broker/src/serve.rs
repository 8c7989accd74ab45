//! Runs a site's broker and collector on this computer, with their data in the site's folder.

use std::{
    fs::{self, File},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use anyhow::{bail, ensure, Context, Result};
use log::{info, warn};
use pqiot_collector::fleet::Fleet;
use pqiot_fleet::Roster;
use pqiot_os::{
    make_private_folder,
    process::{command, find, log_tail, Daemon},
    replace_file, Address,
};
use pqiot_site::{Bundle, Site, BROKER};
use pqiot_tls::provider;
use rustix::{
    fs::{flock, FlockOperation},
    process::{getrlimit, setrlimit, Resource, Rlimit},
};

use crate::{
    collector::collector_config,
    configuration::{Environment, BENCHMARK, MAIN},
    persistence::set_aside_if_damaged,
};

/// Runs until `stop` is set. `page` overrides the site's setting.
pub fn serve(
    dir: &Path,
    listen: SocketAddr,
    page: Option<SocketAddr>,
    stop: &AtomicBool,
) -> Result<()> {
    let mut stamp = Site::modification_times(dir);
    let (mut bundle, roster) =
        Site::open(dir).and_then(|site| Ok((site.bundle(BROKER)?, site.roster())))?;
    ensure!(
        find("mosquitto").is_some(),
        "cannot find mosquitto; run `sudo apt-get install mosquitto`"
    );
    let data = std::path::absolute(Site::data_dir(dir))?;
    make_private_folder(&data.join("run"))?;
    let lock = File::open(&data)?;
    flock(&lock, FlockOperation::NonBlockingLockExclusive)
        .ok()
        .context("this site is being served already")?;
    // Each gateway needs a socket.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;

    let mut brokers = Brokers { data: data.clone(), listen, running: Vec::new(), state: None };
    brokers.start(&bundle)?;
    let database = data.join(pqiot_collector::FILE);
    let fleet = Fleet::from(&*database);
    set_roster(&fleet, &roster);
    let mut config = collector_config(
        &bundle.settings.settings,
        local_address(listen),
        &data.join("run"),
        database,
        &data,
    );
    config.page = page.unwrap_or(config.page);

    let served = thread::scope(|scope| {
        let collector = scope.spawn(|| pqiot_collector::run(&config, stop));
        let mut watch = || {
            while !stop.load(Relaxed) && !collector.is_finished() {
                brokers.check()?;
                if std::mem::replace(&mut stamp, Site::modification_times(dir)) != stamp {
                    match reload(dir, &mut bundle, &fleet) {
                        Ok(()) => brokers.start(&bundle)?,
                        Err(error) => warn!(
                            "the broker goes on as it was, without any new revocation: {error:#}"
                        ),
                    }
                }
                thread::sleep(Duration::from_millis(250));
            }
            Ok(())
        };
        let watched = watch();
        stop.store(true, Relaxed);
        watched.and(collector.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    served.and(brokers.stop())
}

/// A mistake in the settings must not hold up a revocation.
fn reload(dir: &Path, bundle: &mut Bundle, fleet: &Fleet) -> Result<()> {
    let (roster, keys, settings) =
        Site::open(dir).map(|site| (site.roster(), site.broker_keys(), site.broker_settings()))?;
    set_roster(fleet, &roster);
    bundle.keys = keys?;
    match settings {
        Ok(settings) => {
            if settings.settings.collector != bundle.settings.settings.collector {
                warn!("[collector] has changed, which takes effect when `pqiot site serve` next starts");
            }
            bundle.settings = settings;
        }
        Err(error) => warn!("the last good settings stay in use: {error:#}"),
    }
    Ok(())
}

fn set_roster(fleet: &Fleet, roster: &Roster) {
    if let Err(error) = fleet.set_roster(roster) {
        warn!("the fleet page does not know the site's present members: {error:#}");
    }
}

fn local_address(listen: SocketAddr) -> Address {
    let host: IpAddr = match listen.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        other => other,
    };
    Address { host: host.to_string(), port: listen.port() }
}

struct Brokers {
    data: PathBuf,
    listen: SocketAddr,
    running: Vec<Daemon>,
    /// The files that they started from.
    state: Option<Vec<(String, Vec<u8>)>>,
}

impl Brokers {
    /// Starts the processes, or restarts them if their files have changed. A restart also ends a
    /// revoked member's connection.
    fn start(&mut self, bundle: &Bundle) -> Result<()> {
        let environment = Environment {
            address: Some(self.listen.ip()),
            ports: &[self.listen.port()],
            configuration: "run",
            keys: "run",
            benchmark_keys: "run",
            data: ".",
            heartbeat: None,
        };
        let texts = environment.configure(&bundle.settings.settings);
        let names = Vec::from_iter(
            [MAIN, BENCHMARK]
                .into_iter()
                .filter(|name| texts.contains_key(&format!("{name}.conf"))),
        );
        let texts = texts.into_iter().map(|(name, text)| (name, text.into_bytes()));
        let files = Vec::from_iter(texts.chain(bundle.keys.clone()));
        if self.state.as_ref() == Some(&files) {
            return Ok(());
        }
        self.stop()?;
        files.iter().try_for_each(|(name, content)| {
            replace_file(&self.data.join("run").join(name), content, 0o600)
        })?;
        self.state = Some(files);
        // If the check fails, the broker may well start all the same.
        set_aside_if_damaged(&self.data).unwrap_or_else(|error| warn!("{error:#}"));

        for name in names {
            let mut mosquitto = command("mosquitto");
            mosquitto.args(["-c", &format!("run/{name}.conf")]).current_dir(&self.data);
            mosquitto.env("OPENSSL_CONF", format!("run/{name}.cnf"));
            mosquitto.envs(provider::folder().map(|folder| ("OPENSSL_MODULES", folder)));
            let log = self.data.join(format!("{name}.log"));
            if log.exists() {
                fs::rename(&log, log.with_extension("log.1"))?;
            }
            match Daemon::start(&mut mosquitto, log, " running") {
                Err(error) if name == BENCHMARK => {
                    warn!("there is no benchmark listener: {error:#}")
                }
                started => self.running.push(started?),
            }
        }
        if self.running.len() > 1 && !self.listen.ip().is_loopback() {
            warn!("the benchmark's listener runs research code for anyone who connects, as the user who holds the site's keys");
        }
        info!(
            "the broker listens on {}, and logs to {}",
            self.listen,
            self.data.join("mosquitto.log").display()
        );
        Ok(())
    }

    /// Anyone can reach the benchmark's process, so its exit must not stop the broker.
    fn check(&mut self) -> Result<()> {
        self.running.iter().for_each(Daemon::rotate_log);
        if !self.running[0].is_running() {
            bail!("mosquitto has stopped: {}", log_tail(&self.running[0].log()));
        }
        if self.running.get_mut(1).is_some_and(|daemon| !daemon.is_running()) {
            warn!(
                "the benchmark's listener has stopped: {}",
                log_tail(&self.running.remove(1).log())
            );
        }
        Ok(())
    }

    fn stop(&mut self) -> Result<()> {
        Ok(self.running.drain(..).try_for_each(|mut daemon| daemon.stop().map(drop))?)
    }
}
