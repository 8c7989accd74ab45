//! Tells a fault of the network from one of the broker. It asks DNS for the broker's name, and
//! sends nothing else.

use pqiot_device::keys::Device;
use pqiot_os::{interfaces, Address};

use crate::{
    check::{Check, Verdict},
    target::Target,
};

fn check(verdict: Verdict, finding: impl ToString) -> Check {
    Check::new("network", verdict, finding)
}

impl Target {
    pub(crate) fn network(&self) -> Check {
        let broker = self.settings.as_ref().ok().and_then(|settings| settings.broker.as_ref());
        let Some(broker) = broker.filter(|_| self.device == Device::Gateway) else {
            return match interfaces::addresses().first() {
                Some((interface, address)) => {
                    check(Verdict::Ok, format!("{interface} is up, as {address}"))
                }
                None => check(Verdict::Warning, "no interface has an address")
                    .with_remedy("Check the cable, or [wifi] in pqiot.toml."),
            };
        };
        let address = Address { host: broker.host.clone(), port: broker.port };
        let Ok(routes) = address.routes() else {
            return check(Verdict::Failed, format!("{} has no address", broker.host)).with_remedy(
                "Check the cable or [wifi], the network's DNS, and the spelling of [broker] host.",
            );
        };
        match routes.first() {
            Some(route) => {
                check(Verdict::Ok, format!("there is a route from {} to {}", route.own, route.peer))
            }
            None => check(Verdict::Failed, format!("there is no route to {}", broker.host))
                .with_remedy(
                    "Check the cable or [wifi], and the network's DHCP or [network] router.",
                ),
        }
    }
}
