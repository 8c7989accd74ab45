//! Applies the orders of `pqiot site push` (see docs/field/push.md).

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{ensure, Context, Result};
use log::{log, warn, Level};
use pqiot_config::{edit, stored, SettingsFile, FILE};
use pqiot_device::{
    keys::{self, Device, Files},
    nodes::{self, Nodes},
    state_file, Layout,
};
use pqiot_orders::Mailbox;
use pqiot_os::{
    process::{command, output_of},
    replace_file,
};
use pqiot_signing::order::{self, Order, Outcome, Receipt, Update};
use pqiot_update as update;
use pqiot_update::Status;

use crate::{
    card_sync,
    import::{imported_key_ids, merge_nodes},
    receipt::{self, order_keys, LAST_RECEIPT},
    undo,
};

/// How long Wi-Fi, DHCP and the connection to the broker may take with the new settings.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(180);
/// Time for the receipt to be published before a restart.
const REBOOT_DELAY: Duration = Duration::from_secs(5);

/// Applies the order that the network service has left in the mailbox.
pub fn apply_order(layout: &Layout) -> Result<()> {
    let device = layout.device()?;
    let sealed = read_and_remove(&layout.mailbox(device).join(Mailbox::ORDER))?;
    if undo::roll_back(layout, device)? {
        restart(layout, device)?;
    }
    let order = match open(layout, device, &sealed) {
        Ok(Some(order)) => order,
        Ok(None) => return Ok(()),
        Err(error) => {
            warn!("an order is refused: {error:#}");
            return Ok(());
        }
    };
    let (outcome, detail) = execute(layout, device, &order)
        .unwrap_or_else(|error| (Outcome::Failed, format!("{error:#}")));
    let is_success = matches!(outcome, Outcome::Applied | Outcome::Updating);
    log!(if is_success { Level::Info } else { Level::Warn }, "order {}: {detail}", order.sequence);
    state_file::write(
        &layout.identity.join(LAST_RECEIPT),
        &Receipt { sequence: order.sequence, outcome, detail },
    )?;
    receipt::publish(layout)?;
    if outcome == Outcome::Updating {
        thread::sleep(REBOOT_DELAY);
        update::reboot()?;
    }
    Ok(())
}

/// The service that wrote the file may be compromised, so links, pipes and size are guarded.
fn read_and_remove(path: &Path) -> Result<Vec<u8>> {
    let mut sealed = Vec::new();
    let flags = rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK;
    let opened = rustix::fs::open(path, flags, rustix::fs::Mode::empty());
    let _ = fs::remove_file(path);
    File::from(opened?).take(order::MAX_BYTES as u64 + 1).read_to_end(&mut sealed)?;
    Ok(sealed)
}

/// Returns None for the last order, which the broker sends again at each connection.
fn open(layout: &Layout, device: Device, sealed: &[u8]) -> Result<Option<Order>> {
    let (key, certificate) = order_keys(layout, device)?.context("this device takes no orders")?;
    let order = key.open_order(sealed, &certificate)?;
    let last = state_file::read::<Receipt>(&layout.identity.join(LAST_RECEIPT))
        .map_or(0, |receipt| receipt.sequence)
        .max(key.sequence);
    ensure!(order.sequence >= last, "it is older than the last one");
    Ok((order.sequence > last).then_some(order))
}

fn execute(layout: &Layout, device: Device, order: &Order) -> Result<(Outcome, String)> {
    let mut detail = "nothing needed changing".to_owned();
    if store(layout, device, order)
        .or_else(|error| undo::roll_back(layout, device).and(Err(error)))?
    {
        if let Err(why) = restart(layout, device).and_then(|()| wait_for_broker(layout, device)) {
            undo::roll_back(layout, device)?;
            restart(layout, device)?;
            return Ok((
                Outcome::Undone,
                format!("the earlier settings and keys are back: {why:#}"),
            ));
        }
        undo::end(layout)?;
        detail = "the new settings and keys are in effect".to_owned();
    }
    if device == Device::Gateway {
        // A clash among them must not hold up a renewal or an update.
        match import_new_nodes(layout, &order.nodes) {
            Ok(0) => {}
            Ok(count) => detail += &format!(", and it took the keys of {count} nodes"),
            Err(error) => detail += &format!(", but it took no node's key: {error:#}"),
        }
    }
    let Some(Update { url, digest }) = &order.update else { return Ok((Outcome::Applied, detail)) };
    let status = Status::read(layout)?;
    if status.last_update.as_ref().is_some_and(|last| {
        last.installed.digest == *digest && last.outcome == update::Outcome::Confirmed
    }) {
        return Ok((Outcome::Applied, status.sentence()));
    }
    update::install(layout, url, Some(digest), update::OnLoss::Refuse)
        .with_context(|| format!("{detail}, but the update failed"))?;
    Ok((Outcome::Updating, "the update is installed, and the device restarts".to_owned()))
}

/// Checks and stores the order's settings and keys. Returns true if they differ from the old ones,
/// which are then saved for a rollback.
fn store(layout: &Layout, device: Device, order: &Order) -> Result<bool> {
    let (path, dir) = (layout.identity.join(FILE), layout.keys(device));
    let stored = stored::find(&path)?;
    let text = edit::renew(stored.as_ref().map_or("", |source| &source.text), &order.settings)?;
    let settings = SettingsFile::from_bytes(&path, text.as_bytes())
        .map_err(|error| error.without_folder())?
        .settings;

    let (old, names) = (device.read(&dir)?, device.file_names());
    let given = order.keys.iter().filter(|(name, _)| names.contains(name));
    let new: Files = old
        .clone()
        .into_iter()
        .chain(given.map(|(name, pem)| (name.clone(), pem.clone().into())))
        .collect();
    device.check(&new)?;

    if new == old && stored.is_some_and(|source| source.settings == settings) {
        return Ok(false);
    }
    undo::begin(layout, device)?;
    for (name, content) in new.iter().filter(|&(name, content)| old.get(name) != Some(content)) {
        replace_file(&dir.join(name), content, keys::mode_of(name))?;
    }
    replace_file(&path, stored::text_to_store(&text)?.as_bytes(), 0o600)?;
    card_sync::mark_outdated(layout).map(|()| true)
}

/// Imports only keys that were never imported before. A node may since have been removed or
/// provisioned again on the gateway, of which the site knows nothing.
fn import_new_nodes(layout: &Layout, text: &str) -> Result<usize> {
    let (all, known) =
        (Nodes::from_bytes(nodes::FILE.as_ref(), text.as_bytes())?, imported_key_ids(layout));
    let mut new = Nodes::default();
    for (name, node) in all.iter().filter(|(_, node)| !known.contains(&node.key_id())) {
        new.insert(name, node.clone())?;
    }
    let count = new.iter().count();
    if count > 0 {
        merge_nodes(layout, &new)?;
    }
    Ok(count)
}

fn restart(layout: &Layout, device: Device) -> Result<()> {
    let systemctl = |words: &str| output_of(command("systemctl").args(words.split(' '))).map(drop);
    if device == Device::Broker {
        return systemctl("restart pqiot-settings pqiot-broker pqiot-collector pqiot-ssh");
    }
    let wifi = || fs::read(layout.runtime.join("wpa_supplicant.conf")).ok();
    let before = wifi();
    // A connection over the old Wi-Fi must not be taken as proof that the new one works.
    systemctl("stop pqiot-gateway")?;
    let applied = systemctl("restart pqiot-settings");
    if wifi() != before {
        systemctl("stop pqiot-wifi")?;
        systemctl("start --no-block pqiot-wifi")?;
    }
    applied.and(systemctl("restart pqiot-gateway pqiot-ssh pqiot-web"))
}

fn wait_for_broker(layout: &Layout, device: Device) -> Result<()> {
    let began = Instant::now();
    while !layout.mailbox(device).join(Mailbox::CONNECTED).exists() {
        if began.elapsed() > RECONNECT_TIMEOUT {
            let status = pqiot_gateway::status::Status::read(&layout.gateway).ok();
            let why = status.map(|status| format!(" ({})", status.broker)).unwrap_or_default();
            anyhow::bail!(
                "with the new ones it did not reach the broker in {} s{why}",
                RECONNECT_TIMEOUT.as_secs()
            );
        }
        thread::sleep(Duration::from_secs(1));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pqiot_device::layout::scratch;
    use pqiot_site::{InitOptions, Site};

    use super::*;
    use crate::settings::choose;

    fn site(dir: &Path) -> Site {
        let pki = "ML-DSA-65/ML-DSA-65".parse().unwrap();
        let options =
            InitOptions { hosts: vec!["b".to_owned()], port: 8883, pki, ssh_keys: Vec::new() };
        let mut site = Site::init(dir, &options).unwrap();
        site.add_gateways(&["roof".to_owned(), "mast".to_owned()], None).unwrap();
        site
    }

    fn boot(layout: &Layout) -> pqiot_config::Settings {
        let (settings, saved) = choose(layout, Device::Gateway);
        saved.map(|()| settings).unwrap()
    }

    #[test]
    fn only_a_new_whole_order_from_its_own_site_and_for_itself_is_opened() {
        let (root, layout) = scratch();
        let (ours, theirs) = (site(&root.path().join("ours")), site(&root.path().join("theirs")));
        for (site, name) in [(&ours, "roof"), (&ours, "mast"), (&theirs, "roof")] {
            site.order_files(name).unwrap();
        }
        let order = |site: &Site, name| site.order(name, None).unwrap();
        let (older, before_the_card) = (order(&ours, "roof"), order(&ours, "roof"));
        pqiot_card::write(&ours, "roof", &layout.card).unwrap();
        boot(&layout);
        let opened = |sealed: &[u8]| {
            open(&layout, Device::Gateway, sealed)
                .map(|order| order.is_some())
                .map_err(|error| error.to_string())
        };

        let good = order(&ours, "roof");
        assert_eq!((opened(&good), opened(&before_the_card)), (Ok(true), Ok(false)));
        assert!(!good.windows(11).any(|bytes| bytes == b"PRIVATE KEY"));
        let mut altered = good.clone();
        altered[200] ^= 1;
        for (bad, why) in [
            (older, "older"),
            (altered, "not signed"),
            (good[..good.len() - 1].to_vec(), "not signed"),
            (order(&theirs, "roof"), "not signed"),
            (order(&ours, "mast"), "another device's"),
            (vec![0; order::MAX_BYTES + 1], "larger"),
        ] {
            assert!(opened(&bad).unwrap_err().contains(why), "{why}");
        }
    }

    #[test]
    fn a_node_that_was_removed_on_the_gateway_does_not_come_back() {
        let (_root, layout) = scratch();
        let text = format!("version = 1\n[nodes.shed]\naddress = 1\nkey = '{:032}'", 7);
        assert_eq!(import_new_nodes(&layout, &text).unwrap(), 1);
        fs::remove_file(layout.gateway.nodes_file()).unwrap();
        assert_eq!(import_new_nodes(&layout, &text).unwrap(), 0);
        assert_eq!(import_new_nodes(&layout, &text.replace('7', "8")).unwrap(), 1);
    }

    #[test]
    fn an_order_reaches_the_card_without_its_secret_and_a_power_cut_undoes_it() {
        let (root, layout) = scratch();
        let mut site = site(&root.path().join("site"));
        fs::write(layout.card.join(FILE), "radio.power = 3 # mine").unwrap();
        pqiot_card::write(&site, "roof", &layout.card).unwrap();
        let (first, first_keys) =
            (boot(&layout), Device::Gateway.read(&layout.keys(Device::Gateway)).unwrap());
        let take = |site: &Site| {
            let order = open(&layout, Device::Gateway, &site.order("roof", None).unwrap())
                .unwrap()
                .unwrap();
            store(&layout, Device::Gateway, &order).unwrap()
        };
        assert!(!take(&site));

        let own = "wifi = { ssid = 'barn', password = 'hunter2 x', country = 'DE' }";
        fs::write(site.gateway_dir("roof").unwrap().join(FILE), own).unwrap();
        site.renew(&["roof".to_owned()], &[], None).unwrap();
        assert!(take(&site));
        let (second, on_card) =
            (boot(&layout), fs::read_to_string(layout.card.join(FILE)).unwrap());
        assert_eq!(
            (second.wifi.unwrap().password.unwrap().reveal(), second.radio.power),
            ("hunter2 x", 3)
        );
        assert!(
            on_card.contains("barn") && on_card.contains("# mine") && !on_card.contains("hunter2")
        );

        fs::remove_file(layout.runtime.join("order-on-trial")).unwrap();
        assert_eq!((boot(&layout), boot(&layout)), (first.clone(), first));
        assert!(Device::Gateway.read(&layout.keys(Device::Gateway)).unwrap() == first_keys);
    }
}
