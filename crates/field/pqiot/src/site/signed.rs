//! `pqiot site sign` and `pqiot site push`

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{ensure, Context, Result};
use pqiot_cli::{print, print_json, readable, table, write_new};
use pqiot_mqtt::Endpoint;
use pqiot_orders::push;
use pqiot_os::{Address, BadInput};
use pqiot_signing::{bundle::Bundle, order::Outcome};
use pqiot_site::Site;

#[derive(clap::Args)]
pub struct Sign {
    /// The site's folder
    dir: PathBuf,
    /// A .raucb file, as the build leaves it beside the image
    #[arg(value_parser = readable)]
    bundle: PathBuf,
    /// A new file, for the signed bundle
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn sign(Sign { dir, bundle, out }: Sign) -> Result<()> {
    let site = Site::open(&dir)?;
    let checked = Bundle::open(&bundle).and_then(|opened| opened.check_content().map(|()| opened));
    let checked = checked.with_context(|| BadInput(format!("cannot sign {}", bundle.display())))?;
    write_new(&out, |file| site.sign(&checked, file))?;
    print(format_args!(
        "Signed {} for {} as {}.",
        checked.version,
        checked.compatible,
        out.display()
    ))
}

#[derive(clap::Args)]
pub struct Push {
    /// The site's folder
    dir: PathBuf,
    /// Gateways, or "broker" [default: every device that has been written]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Have them install the bundle at this http or https address
    #[arg(long, value_name = "URL", requires = "bundle", requires = "names")]
    update: Option<String>,
    /// Your copy of that bundle. The devices take no other
    #[arg(long, value_name = "FILE", requires = "update", value_parser = readable)]
    bundle: Option<PathBuf>,
    /// The broker that the devices use now, if the site's settings name another
    #[arg(long, value_name = "HOST:PORT")]
    broker: Option<Address>,
    /// How long to wait for receipts. With 0, it only sends
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    wait: u32,
    /// Send nothing, and show the outcome of the last orders
    #[arg(long, conflicts_with = "update")]
    check: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn push(arguments: Push) -> Result<()> {
    let Push { dir, names, wait, check, .. } = &arguments;
    let (site, scratch) = (Site::open(dir)?, tempfile::tempdir()?);
    let names = if names.is_empty() { site.devices() } else { names.clone() };
    ensure!(
        !names.is_empty(),
        BadInput("no device can take orders yet; use `pqiot site write` first".to_owned())
    );
    let named = site.admin_endpoint(scratch.path())?;
    let in_use = arguments.broker.clone().map(|address| Endpoint { address, ..named.clone() });
    let brokers = Vec::from_iter(in_use.into_iter().chain([named]));
    if !check {
        let update = arguments.update.as_ref().zip(arguments.bundle.as_ref());
        let update = update.map(|(url, bundle)| site.update(url, bundle)).transpose()?;
        let orders = names.iter().map(|name| Ok((name.clone(), site.order(name, update.clone())?)));
        push::send(&brokers[0], orders.collect::<Result<_>>()?)?;
        eprintln!("The broker keeps each order until its device has fetched it.");
    }
    let key = |name: &String| {
        Ok((
            name.clone(),
            site.order_key(name)?.context(BadInput(format!("{name} has had no order")))?,
        ))
    };
    let keys = names.iter().map(key).collect::<Result<BTreeMap<_, _>>>()?;
    // Other commands, and `site serve`, need not wait with us.
    drop(site);

    let receipts = match (check, wait) {
        (true, _) => push::receipts(&brokers, &keys, Duration::ZERO)?,
        (false, 0) => BTreeMap::new(),
        (false, &seconds) => push::receipts(&brokers, &keys, Duration::from_secs(seconds.into()))?,
    };
    let row = |name: &String| {
        let (outcome, detail) = receipts
            .get(name)
            .map_or(("waiting".to_owned(), "no receipt yet; ask again with --check"), |receipt| {
                (format!("{:?}", receipt.outcome).to_lowercase(), &receipt.detail)
            });
        [name.clone(), outcome, detail.replace(char::is_control, " ")]
    };
    let rows = keys.keys().map(row);
    match arguments.json {
        true => print_json(&Vec::from_iter(rows.map(|[name, outcome, detail]| serde_json::json!({"name": name, "outcome": outcome, "detail": detail}))))?,
        false => print(table([["name", "outcome", "detail"].map(str::to_owned)].into_iter().chain(rows)))?,
    }
    let count = |wanted: &[Outcome]| {
        receipts.values().filter(|receipt| wanted.contains(&receipt.outcome)).count()
    };
    let is_success = count(&[Outcome::Undone, Outcome::Failed]) == 0
        && (*wait == 0 || count(&[Outcome::Applied]) == keys.len());
    ensure!(is_success, "not every order has been applied");
    Ok(())
}
