//! `pqiot site`

mod arguments;
mod nodes;
mod push;
mod request;
mod sign;

use std::{path::Path, process::ExitCode};

use anyhow::{Context, Result};
pub use arguments::Command;
use arguments::Issue;
use pqiot_card as card;
use pqiot_card::Target;
use pqiot_catalogue::Status;
use pqiot_cli::{print, print_json, stop_flag, table};
use pqiot_device::{Network, Tuning, NO_BAND};
use pqiot_os::BadInput;
use pqiot_pki::Pki;
use pqiot_site::{InitOptions, Row, Site, BROKER};

/// No command prints while it has the site open. A reader that has stopped would hold up all others.
pub fn run(command: Command) -> Result<ExitCode> {
    let done = match command {
        Command::Init { dir, host, port, signature, pki, band, ssh_key } => {
            let uniform =
                || Pki::new(signature, signature, None).context(BadInput("use --pki".to_owned()));
            let pki = pki.map_or_else(uniform, Ok)?;
            let rows =
                Site::init(&dir, &InitOptions { hosts: host, port, pki, band, ssh_keys: ssh_key })?
                    .list()?;
            for signature in
                pki.algorithms().iter().filter(|algorithm| algorithm.status != Status::Standard)
            {
                eprintln!(
                    "warning: {} is a {} signature, not a post-quantum standard",
                    signature.name, signature.status
                );
            }
            show(rows)?;
            let dir = dir.display();
            eprintln!(
                "The site's settings are in {dir}/pqiot.toml. Keep {dir} private, and back it up."
            );
            if band.is_none() {
                eprintln!("Before you add nodes, set `band` under [radio] there: 433, 868 (Europe) or 915 (the Americas).");
            }
            Ok(())
        }
        Command::AddGateway(issue) => {
            change(&issue, |site| site.add_gateways(&issue.names, issue.days))
        }
        Command::AddM4Node(issue) => {
            change(&issue, |site| site.add_m4_nodes(&issue.names, issue.days))
        }
        Command::AddSubscriber(issue) => {
            change(&issue, |site| site.add_subscribers(&issue.names, issue.days))
        }
        Command::Renew { issue, host } => {
            change(&issue, |site| site.renew(&issue.names, &host, issue.days))?;
            eprintln!("Push, write or export the new ones, and then revoke the old ones with `pqiot site revoke --old`.");
            if !host.is_empty() {
                eprintln!("A new name gives the benchmark listener a new CA. Gateways that use it must be written again.");
            }
            Ok(())
        }
        Command::Revoke { dir, names, stolen: true, .. }
            if names.iter().any(|name| name == BROKER) =>
        {
            let count = Site::open(&dir)?.revoke_with_broker(&names)?;
            print(format_args!("Certificates revoked: {count}. The broker has new keys."))?;
            eprintln!("It can take no order now, so give it those with `pqiot site write`. Gateways then get the list with `pqiot site push DIR`, and M4 nodes with a new identity.");
            Ok(())
        }
        Command::Revoke { dir, names, old, .. } => {
            let count = Site::open(&dir)?.revoke(&names, old)?;
            print(format_args!("Certificates revoked: {count}."))?;
            if count == 0 && old {
                eprintln!(
                    "--old revokes only what `pqiot site renew` has replaced, and there is none."
                );
                return Ok(ExitCode::SUCCESS);
            }
            eprintln!("`pqiot site serve` follows at once. The broker's image gets the new list with `pqiot site push DIR broker`, and any other with `write`.");
            if names.iter().any(|name| name == BROKER) {
                eprintln!("Gateways refuse those certificates once they have the list too: `pqiot site push DIR`. An M4 node gets it with a new identity, from `write`.");
            }
            Ok(())
        }
        Command::Node(command) => nodes::run(command),
        Command::List { dir, json } => {
            let rows = Site::open(&dir)?.list()?;
            if json {
                print_json(&rows)
            } else {
                show(rows)
            }
        }
        Command::Write { dir, name, target, allow_radio_change } => {
            write(&dir, &name, &target, allow_radio_change)
        }
        Command::Sign(arguments) => sign::run(arguments),
        Command::Push(arguments) => push::run(arguments),
        Command::Doctor { device, json } => return device.doctor(json),
        Command::Log { device, lines, warnings } => device.log(lines, warnings),
        Command::Restart(device) => device.restart(),
        Command::Export { dir, name, out } => {
            Site::open(&dir)?.export(&name, &out)?;
            print(format_args!("Wrote ca.crt, client.crt and client.key into {}.", out.display()))
        }
        Command::Serve { dir, listen, page } => {
            pqiot_broker::serve(&dir, listen, page, &*stop_flag()?)
        }
    };
    done.map(|()| ExitCode::SUCCESS)
}

/// Opens the site, applies a change, and lists the members that it concerned.
fn change(
    Issue { dir, names, .. }: &Issue,
    apply: impl FnOnce(&mut Site) -> Result<()>,
) -> Result<()> {
    let mut site = Site::open(dir)?;
    apply(&mut site)?;
    let rows = site.list_of(|name| names.iter().any(|given| given == name))?;
    drop(site);
    show(rows)
}

fn show(listed: Vec<Row>) -> Result<()> {
    let rows =
        listed.into_iter().map(|Row { name, role, state, expires, network, nodes, .. }| {
            let network = network.map(|network| network.to_string()).unwrap_or_default();
            [name, role, expires[..10].to_owned(), state.to_owned(), network, nodes.join(" ")]
        });
    let headings = ["name", "role", "expires", "state", "network", "nodes"].map(str::to_owned);
    print(table([headings].into_iter().chain(rows)))
}

fn write(dir: &Path, name: &str, target: &Path, allow_radio_change: bool) -> Result<()> {
    let site = Site::open(dir)?;
    if site.is_m4_node(name)? {
        site.write_m4_identity(name, target)?;
        drop(site);
        print(format_args!("Wrote the identity of {name} into {}.", target.display()))?;
        eprintln!("Flash it beside m4-node.hex, on one board only, and then delete it: it holds the node's key.");
        return Ok(());
    }
    if !allow_radio_change {
        site.check_tuning(name)?;
    }
    let ((kind, mut warnings), shown) = (card::write(&site, name, target)?, target.display());
    if name != BROKER {
        let (radio, nodes) = (site.gateway_settings(name)?.settings.radio, site.nodes(name)?);
        match Network::of(&radio, &nodes).zip(Tuning::of(&radio, &nodes)) {
            Some((network, tuning)) => {
                site.record_tuning(name, tuning, allow_radio_change)?;
                warnings.extend(network.describe_limit(&radio));
                warnings.extend(network.describe_limits_of(&nodes));
            }
            None => warnings.push(NO_BAND.to_owned()),
        }
    }
    // The card has all that an earlier order had.
    site.settle_orders([(name, u64::MAX)])?;
    drop(site);
    print(format_args!("Wrote the settings and keys of {name} into {shown}."))?;
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    match kind {
        Target::Image if Path::new(&format!("{shown}.bmap")).exists() => {
            eprintln!("Use this very file, and keep it secret. The .xz, .bmap and .sha256 beside it are of the image as it was.")
        }
        Target::Image => eprintln!("Keep that file secret, and use it for this one device."),
        Target::BootPartition => eprintln!("Eject the card before you pull it."),
        Target::Folder if target.join(pqiot_gateway::QUEUE).exists() => {
            eprintln!("A gateway that runs there takes the nodes at once, and the settings at its next start.")
        }
        Target::Folder => eprintln!(
            "Drag that whole folder onto the drive PQIOT. It holds keys, so pass it on privately."
        ),
    }
    Ok(())
}
