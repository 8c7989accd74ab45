//! Tells Azure that the machine has booted. Without that, one that was made from an image never
//! finishes its deployment. This is the only request that pqiot sends to a cloud's own services.

use std::{
    fs,
    net::Ipv4Addr,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use log::info;
use pqiot_device::Layout;
use pqiot_os::process::{command, output_of};

/// Where Azure documents its WireServer to be, if DHCP does not say.
const WIRE_SERVER: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);
/// How systemd-networkd's lease file names the DHCP option with that address.
const LEASE_OPTION: &str = "OPTION_245=";
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
/// Azure itself gives up on a machine after about this long.
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

pub fn report_ready(layout: &Layout) -> Result<()> {
    let began = Instant::now();
    while let Err(error) = try_to_report(layout) {
        if began.elapsed() > TIMEOUT {
            return Err(error.context("cannot tell Azure that this machine is ready"));
        }
        thread::sleep(RETRY_INTERVAL);
    }
    info!("told Azure that this machine is ready");
    Ok(())
}

fn try_to_report(layout: &Layout) -> Result<()> {
    let leases = fs::read_dir(layout.root.join("run/systemd/netif/leases"))?.flatten();
    let lease = leases.filter_map(|file| fs::read_to_string(file.path()).ok()).next();
    let server = wire_server(&lease.context("it has no address from DHCP")?);
    let request = |path: &str, more: &[&str]| {
        output_of(
            command("curl")
                .args(["--disable", "--silent", "--show-error", "--fail", "--max-time", "30"])
                .args(["--max-filesize", "1M", "--header", "x-ms-version: 2012-11-30"])
                .args(["--header", "x-ms-agent-name: pqiot"])
                .args(more)
                .arg(format!("http://{server}/{path}")),
        )
    };
    let report = health_report(&request("machine/?comp=goalstate", &[])?)?;
    let content = ["--header", "Content-Type: text/xml;charset=utf-8", "--data-raw", &report];
    request("machine?comp=health", &content).map(drop)
}

fn wire_server(lease: &str) -> Ipv4Addr {
    let option = lease.lines().find_map(|line| line.strip_prefix(LEASE_OPTION));
    option.and_then(|hex| u32::from_str_radix(hex, 16).ok()).map_or(WIRE_SERVER, Ipv4Addr::from)
}

fn health_report(goal_state: &str) -> Result<String> {
    let document = roxmltree::Document::parse(goal_state).context("its goal state is not XML")?;
    let field = |name: &str| {
        let element = document.descendants().find(|element| element.has_tag_name(name));
        let text = element.and_then(|element| element.text());
        let text = text.with_context(|| format!("its goal state has no {name}"))?;
        anyhow::Ok(text.trim().replace('&', "&amp;").replace('<', "&lt;"))
    };
    Ok(format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\
         <Health><GoalStateIncarnation>{}</GoalStateIncarnation><Container><ContainerId>{}</ContainerId>\
         <RoleInstanceList><Role><InstanceId>{}</InstanceId><Health><State>Ready</State></Health></Role>\
         </RoleInstanceList></Container></Health>",
        field("Incarnation")?,
        field("ContainerId")?,
        field("InstanceId")?
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_dhcps_or_else_the_documented_one() {
        assert_eq!(wire_server("MTU=1500\nOPTION_245=c0000201\n"), Ipv4Addr::new(192, 0, 2, 1));
        assert_eq!(wire_server("MTU=1500\n"), WIRE_SERVER);
    }

    #[test]
    fn an_incomplete_goal_state_gets_no_report() {
        let error =
            health_report("<GoalState><Incarnation>1</Incarnation></GoalState>").unwrap_err();
        assert_eq!(error.to_string(), "its goal state has no ContainerId");
        assert!(health_report("<html").is_err());
    }
}
