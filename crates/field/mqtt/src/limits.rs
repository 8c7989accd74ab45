//! What a broker says in CONNACK that it cannot do. It disconnects a client that does not obey.
//!
//! Paho itself obeys the other two limits: the keep-alive, and the number of messages in flight.

use paho_mqtt::{Properties, PropertyCode, ReasonCode, QOS_0, QOS_1};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    pub retains: bool,
    /// 1, or 0 for a broker that has no other.
    pub(crate) qos: i32,
    pub max_packet_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { retains: true, qos: QOS_1, max_packet_bytes: usize::MAX }
    }
}

impl Limits {
    pub(crate) fn in_connack(properties: &Properties) -> Self {
        let size = properties.get_int(PropertyCode::MaximumPacketSize);
        Self {
            retains: properties.get_int(PropertyCode::RetainAvailable) != Some(0),
            qos: properties.get_int(PropertyCode::MaximumQos).unwrap_or(QOS_1).min(QOS_1),
            max_packet_bytes: size.map_or(usize::MAX, |bytes| bytes as u32 as usize),
        }
    }

    /// Returns the limits under which a will is taken that was refused with `reason`, if there are any.
    pub(crate) fn after_refusal(self, reason: ReasonCode) -> Option<Self> {
        match reason {
            ReasonCode::RetainNotSupported if self.retains => Some(Self { retains: false, ..self }),
            ReasonCode::QosNotSupported if self.qos > QOS_0 => Some(Self { qos: QOS_0, ..self }),
            _ => None,
        }
    }

    /// Returns the largest payload that can be published on `topic`.
    pub fn max_payload_bytes(&self, topic: &str) -> usize {
        // The type, the longest remaining length, the topic's length, the id and no properties.
        const HEADER_BYTES: usize = 1 + 4 + 2 + 2 + 1;
        self.max_packet_bytes.saturating_sub(HEADER_BYTES + topic.len())
    }
}
