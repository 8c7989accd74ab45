//! A site's folder: its CA, its members and their settings.

mod bundle;
mod ledger;
mod listing;
mod members;
mod orders;

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
pub use bundle::Bundle;
pub use ledger::Role;
use ledger::{now, Ledger};
pub use listing::Line;
use pqiot_config as settings;
use pqiot_config::parse::parse;
use pqiot_device::keys::CRL;
use pqiot_os::{make_private_folder, refuse_unless, replace_file, Address, BadInput};
use pqiot_pki as pki;
use pqiot_pki::{Credentials, Pki, Purpose, Request, Validity};
use pqiot_tls::provider;
use rustix::fs::{flock, FlockOperation};

pub const BROKER: &str = "broker";
const DAY: i64 = 86_400;
const CA_DAYS: i64 = 30 * 365;
const SIGNING_ALGORITHM: &str = "ML-DSA-65";

/// While it exists, no other command changes the site.
pub struct Site {
    dir: PathBuf,
    ledger: Ledger,
    ca: Credentials,
    _lock: File,
}

pub struct Founding {
    /// The gateways connect to the first.
    pub hosts: Vec<String>,
    pub port: u16,
    /// With no client's algorithm, the clients get the server's.
    pub pki: Pki,
    /// Lines of .pub files.
    pub ssh_keys: Vec<String>,
}

impl Site {
    /// In a new or empty folder.
    pub fn found(dir: &Path, founding: &Founding) -> Result<Self> {
        let shown = dir.display();
        refuse_unless!(
            !dir.exists() || fs::read_dir(dir).is_ok_and(|mut it| it.next().is_none()),
            "{shown} exists and is not an empty folder; a site is never overwritten, so name another"
        );
        check_hosts(&founding.hosts)?;
        let template = template(founding)?;
        load_provider_for(&founding.pki)?;

        make_private_folder(dir)?;
        fs::set_permissions(dir, Permissions::from_mode(0o700))
            .with_context(|| format!("cannot make {shown} private"))?;
        Self::fill(dir, founding, &template)
    }

    /// The ledger comes last, so a folder that has one is whole.
    fn fill(dir: &Path, founding: &Founding, template: &str) -> Result<Self> {
        let lock = lock(dir)?;
        refuse_unless!(!dir.join(ledger::FILE).exists(), "{} was just made a site", dir.display());
        // From yesterday, for a broker whose clock is a little behind this one.
        let validity = Validity { from: now() - DAY, until: now() + CA_DAYS * DAY };
        // Its name is its own, so that a certificate of another site is named as such.
        let mut tag = [0; 4];
        openssl::rand::rand_bytes(&mut tag)?;
        let root = |algorithm, what: &str, purpose| {
            let name = &format!("pqiot {what} {}", hex::encode(tag));
            Request { algorithm, name, member: None, purpose, validity }.self_sign()
        };
        let ca = root(founding.pki.ca, "site CA", Purpose::Authority)?;
        ca.write(dir, "ca")?;
        root(pki::signature(SIGNING_ALGORITHM)?, "signing key", Purpose::Signing)?
            .write(dir, "signing")?;
        replace_file(&dir.join(settings::FILE), template.as_bytes(), 0o600)?;

        let ledger = Ledger {
            version: ledger::VERSION,
            signature: founding.pki.ca.name.to_owned(),
            pki: (founding.pki.algorithms().len() > 1).then(|| founding.pki.to_string()),
            hosts: founding.hosts.clone(),
            certificates: Vec::new(),
        };
        let mut site = Self { dir: dir.to_owned(), ledger, ca, _lock: lock };
        site.make_benchmark_keys()?;
        site.issue(&[(BROKER, Role::Broker), (BROKER, Role::Collector)], None)?;
        Ok(site)
    }

    pub fn open(dir: &Path) -> Result<Self> {
        refuse_unless!(
            Self::is_at(dir),
            "{} is not a site's folder; `pqiot site init` makes one",
            dir.display()
        );
        let lock = lock(dir)?;
        let ledger = Ledger::read(dir)?;
        load_provider_for(&ledger.pki()?)?;
        let ca = Credentials::read(dir, "ca")?;
        Ok(Self { dir: dir.to_owned(), ledger, ca, _lock: lock })
    }

    pub fn is_at(dir: &Path) -> bool {
        // Where it cannot be seen, reading it names the cause.
        dir.is_dir() && dir.join(ledger::FILE).try_exists().unwrap_or(true)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn hosts(&self) -> &[String] {
        &self.ledger.hosts
    }

    /// Where `pqiot site serve` keeps its data.
    pub fn data_dir(dir: &Path) -> PathBuf {
        dir.join("data")
    }

    /// Changes when the broker's settings or keys may have.
    pub fn modification_times(dir: &Path) -> Vec<Option<std::time::SystemTime>> {
        let files = [
            dir.join(settings::FILE),
            dir.join(BROKER).join(settings::FILE),
            dir.join(ledger::FILE),
        ];
        Vec::from_iter(files.iter().map(|file| file.metadata().and_then(|it| it.modified()).ok()))
    }

    /// Laid out as `pqiot node --dir` expects.
    pub fn gateway_dir(&self, name: &str) -> Result<PathBuf> {
        let role = self.ledger.newest(name)?.role;
        refuse_unless!(role == Role::Gateway, "{name} is not a gateway");
        Ok(self.member_dir(name, role))
    }

    fn benchmark_dir(&self) -> PathBuf {
        self.dir.join("benchmark")
    }

    fn member_dir(&self, name: &str, role: Role) -> PathBuf {
        match role {
            Role::Broker | Role::Collector => self.dir.join(BROKER),
            Role::Gateway => self.dir.join("gateways").join(name),
            Role::Subscriber => self.dir.join("subscribers").join(name),
        }
    }

    fn save(&self) -> Result<()> {
        self.ledger.write(&self.dir)?;
        self.revocation_list().map(drop)
    }

    /// crl.pem, made anew unless it agrees with the ledger, which only ever gains revocations.
    fn revocation_list(&self) -> Result<Vec<u8>> {
        let revoked =
            self.ledger.certificates.iter().filter_map(|it| Some((&*it.serial, it.revoked?)));
        let (revoked, path) = (Vec::from_iter(revoked), self.dir.join(CRL));
        let is_current = |pem: &Vec<u8>| self.ca.count_revoked(pem) == Some(revoked.len());
        fs::read(&path).ok().filter(is_current).map(Ok).unwrap_or_else(|| {
            let pem = self.ca.revocation_list(&revoked)?;
            replace_file(&path, &pem, 0o644).map(|()| pem)
        })
    }
}

fn load_provider_for(pki: &Pki) -> Result<()> {
    if pki.algorithms().iter().any(|it| it.needs_provider()) {
        provider::load()?;
    }
    Ok(())
}

fn check_hosts(hosts: &[String]) -> Result<()> {
    refuse_unless!(!hosts.is_empty(), "the broker needs a host name");
    for host in hosts {
        refuse_unless!(
            Address::is_host(host),
            "{host:?} is not a host name or an IP address; give it with no mqtts:// and no port"
        );
    }
    Ok(())
}

fn template(Founding { hosts, port, ssh_keys, pki }: &Founding) -> Result<String> {
    let keys = match &ssh_keys[..] {
        [] => "# authorized_keys = [\"ssh-ed25519 AAAA... me@desk\"]".to_owned(),
        _ => format!("authorized_keys = {}", toml_edit::Value::from_iter(ssh_keys)),
    };
    let text = include_str!("pqiot.toml")
        .replace("@HOST@", &hosts[0])
        .replace("@PORT@", &port.to_string());
    let extra = pki.algorithms().into_iter().filter(|it| it.needs_provider()).map(|it| it.name);
    let signatures = match toml_edit::Array::from_iter(extra) {
        none if none.is_empty() => String::new(),
        names => format!("# The site's certificates need these, which OpenSSL lacks.\nextra_signatures = {names}\n"),
    };
    let text = text.replace("@SIGNATURES@\n", &signatures).replace("@KEYS@", &keys);
    match parse(&text) {
        Ok(_) => Ok(text),
        Err(mistakes) => Err(BadInput(mistakes[0].what.clone()).into()),
    }
}

fn lock(dir: &Path) -> Result<File> {
    let lock =
        File::open(dir).and_then(|it| Ok(flock(&it, FlockOperation::LockExclusive).map(|()| it)?));
    lock.with_context(|| format!("cannot lock {}", dir.display()))
}
