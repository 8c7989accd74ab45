//! Home Assistant's MQTT discovery: a retained message for each value of each node.

use anyhow::Result;
use pqiot_config::HomeAssistant;
use pqiot_device::nodes::Nodes;
use pqiot_mqtt::{Message, Session};
use pqiot_protocol::{
    quantity::{self, Quantity},
    topic,
};
use serde_json::json;

use crate::store::Store;

/// Publishes the nodes' discovery messages, and deletes obsolete ones, such as a removed node's.
pub fn announce(
    gateway: &str,
    settings: &HomeAssistant,
    nodes: &Nodes,
    store: &Store,
    session: &Session,
) -> Result<()> {
    let by_gateway = settings.topics_by_gateway;
    let nodes = nodes.iter().filter(|_| settings.discovery);
    let wanted = Vec::from_iter(nodes.flat_map(|(node, _)| describe(gateway, node, by_gateway)));
    for topic in store.announced()? {
        if !wanted.iter().any(|message| message.topic == topic) {
            // A broker that refuses the deletion is not the one that retains the message.
            let deletion = Message { topic: topic.clone(), payload: Vec::new(), retained: true };
            session.publish(&[deletion]).or_else(|_| session.check())?;
            store.set_announced(&topic, false)?;
        }
    }
    for batch in wanted.chunks(Session::MAX_BATCH) {
        session.publish(batch)?;
        batch.iter().try_for_each(|message| store.set_announced(&message.topic, true))?;
    }
    Ok(())
}

fn describe(gateway: &str, node: &str, by_gateway: bool) -> Vec<Message> {
    // A gateway's name has no underscore, so this id is unique.
    let device = format!("pqiot_{gateway}_{node}");
    let messages = quantity::ALL.into_iter().filter_map(|quantity| {
        let Quantity { name: record, symbol: unit, device_class, is_diagnostic, .. } = *quantity;
        let mut config = json!({
            "unique_id": format!("{device}_{record}"),
            "device": {"identifiers": [device], "name": node, "model": "pqiot node"},
            "device_class": device_class?,
            "state_class": "measurement",
            "unit_of_measurement": unit,
            "state_topic": topic::reading(gateway, node),
            "qos": 1,
            // "None" is Home Assistant's word for unknown, as after a sensor fault.
            "value_template": format!(
                "{{{{ value_json | selectattr('n', 'eq', '{record}') | map(attribute='v') | first | default('None') }}}}"
            ),
            "availability_topic": topic::status(gateway),
            "availability_template": "{{ 'online' if value_json.online else 'offline' }}",
        });
        if is_diagnostic {
            config["entity_category"] = "diagnostic".into();
        }
        let topic = match by_gateway {
            true => format!("homeassistant/sensor/{gateway}/{node}_{record}/config"),
            false => format!("homeassistant/sensor/{device}/{record}/config"),
        };
        Some(Message { topic, payload: config.to_string().into(), retained: true })
    });
    messages.collect()
}

#[cfg(test)]
mod tests {
    use minijinja::{context, Environment};
    use pqiot_protocol::{Compact, Reading, Time};
    use serde_json::Value;

    use super::*;

    #[test]
    fn each_template_picks_its_value_from_a_real_message() {
        let states = |fault| {
            let (gateway, node, id) = ("roof".into(), "shed".into(), "a-2-0".parse().unwrap());
            let values = Compact([-55, 0, fault, 4980, -71].map(Some)).values().unwrap();
            let reading = Reading { gateway, node, id, time: Time::Unknown, values };
            let value_json: Value = serde_json::from_slice(&reading.to_senml()).unwrap();
            let states = describe("roof", "shed", false).into_iter().map(|message| {
                let config: Value = serde_json::from_slice(&message.payload).unwrap();
                assert_eq!(config["state_topic"], reading.topic());
                let template = config["value_template"].as_str().unwrap();
                Environment::new().render_str(template, context! { value_json }).unwrap()
            });
            Vec::from_iter(states)
        };
        assert_eq!(states(0), ["-5.5", "0.0", "4.98", "-71.0"]);
        assert_eq!(states(3), ["None", "None", "4.98", "-71.0"]);
    }
}
