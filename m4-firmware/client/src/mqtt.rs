//! An MQTT 3.1.1 connection with a clean session.

use alloc::{vec, vec::Vec};

use m4_board::{clock::uptime_ms, random};
use mqttrs::{
    Connect, ConnectReturnCode, LastWill, Packet, Pid, Protocol, Publish, QoS, QosPid, Subscribe,
    SubscribeTopic,
};

use crate::{config::Config, error::Error, tls::Tls, transport::Transport};

/// The caller publishes at least every minute, so the client needs no pings.
const KEEP_ALIVE_S: u16 = 90;
/// How long the broker may be silent while it owes a CONNACK or a PUBACK.
const ANSWER_TIMEOUT_MS: u64 = 20_000;
/// More than the headers of any packet need.
const HEADER_BYTES: usize = 32;
/// The first bytes of the packets that a broker sends this client.
const CONNACK: u8 = 0x20;
const PUBLISH: u8 = 0x30;
const RETAINED_PUBLISH: u8 = 0x31;
const PUBACK: u8 = 0x40;
const SUBACK: u8 = 0x90;

pub struct Login<'a> {
    pub client_id: &'a str,
    /// The topic and the payload of a retained last will.
    pub will: Option<(&'a str, &'a [u8])>,
}

pub enum Event {
    Connected,
    /// The payload of a message on the subscribed topic.
    Message(Vec<u8>),
}

pub struct Connection {
    tls: Tls,
    packet_id: Pid,
    /// How many answers the broker owes, and since when it has been silent.
    unanswered: u32,
    silent_since_ms: u64,
}

impl Connection {
    pub fn open(
        config: &Config,
        login: &Login,
        transport: &mut impl Transport,
    ) -> Result<Self, Error> {
        random::reseed();
        let tls = Tls::new(config)?;
        transport.open();
        let mut connection = Self { tls, packet_id: Pid::new(), unanswered: 0, silent_since_ms: 0 };
        let Login { client_id, will } = *login;
        let last_will = will.map(|(topic, message)| LastWill {
            topic,
            message,
            qos: QoS::AtLeastOnce,
            retain: true,
        });
        let connect = Connect {
            protocol: Protocol::MQTT311,
            keep_alive: KEEP_ALIVE_S,
            client_id,
            clean_session: true,
            last_will,
            username: None,
            password: None,
        };
        let will_bytes = will.map_or(0, |(topic, message)| topic.len() + message.len());
        connection.send(connect.into(), client_id.len() + will_bytes);
        Ok(connection)
    }

    pub fn is_resumed(&self) -> bool {
        self.tls.is_resumed()
    }

    /// Subscribes at QoS 0.
    pub fn subscribe(&mut self, topic: &str) {
        let filter = SubscribeTopic { topic_path: topic.into(), qos: QoS::AtMostOnce };
        let subscribe = Subscribe::new(self.next_id(), [filter].into_iter().collect());
        self.send(subscribe.into(), topic.len());
    }

    /// Publishes at QoS 1, so that the broker keeps the message for subscribers that are away.
    pub fn publish(&mut self, topic_name: &str, payload: &[u8], retain: bool) {
        let qospid = QosPid::AtLeastOnce(self.next_id());
        let publish = Publish { dup: false, qospid, retain, topic_name, payload };
        self.send(publish.into(), topic_name.len() + payload.len());
    }

    fn next_id(&mut self) -> Pid {
        self.packet_id = self.packet_id + 1;
        self.packet_id
    }

    /// Each packet that this client sends gets one answer.
    fn send(&mut self, packet: Packet, content_bytes: usize) {
        let mut bytes = vec![0; HEADER_BYTES + content_bytes];
        let length = mqttrs::encode_slice(&packet, &mut bytes).expect("it fits");
        self.tls.to_send.extend(&bytes[..length]);
        if self.unanswered == 0 {
            self.silent_since_ms = uptime_ms();
        }
        self.unanswered += 1;
    }

    /// Does all that can be done now. Call it again after an event, and otherwise after a wait.
    pub fn poll(&mut self, transport: &mut impl Transport) -> Result<Option<Event>, Error> {
        loop {
            if let Some(event) = self.next_event()? {
                return Ok(Some(event));
            }
            if !self.tls.poll(transport)? {
                let is_late = uptime_ms() > self.silent_since_ms + ANSWER_TIMEOUT_MS;
                return if self.unanswered > 0 && is_late { Err(Error::Timeout) } else { Ok(None) };
            }
            self.silent_since_ms = uptime_ms();
        }
    }

    fn next_event(&mut self) -> Result<Option<Event>, Error> {
        while let Some(bytes) = self.take_packet()? {
            // The decoder panics on a packet that is too short for its type, so it gets only these.
            if !matches!(
                bytes[..],
                [CONNACK | PUBACK, 2, ..]
                    | [SUBACK, 3, ..]
                    | [PUBLISH | RETAINED_PUBLISH, _, _, _, ..]
            ) {
                return Err(Error::NotMqtt);
            }
            match mqttrs::decode_slice(&bytes).map_err(|_| Error::NotMqtt)? {
                Some(Packet::Publish(message)) => {
                    return Ok(Some(Event::Message(message.payload.into())))
                }
                Some(Packet::Connack(answer)) if answer.code != ConnectReturnCode::Accepted => {
                    return Err(Error::Refused(answer.code))
                }
                Some(answer @ (Packet::Connack(_) | Packet::Puback(_) | Packet::Suback(_))) => {
                    self.unanswered = self.unanswered.saturating_sub(1);
                    if matches!(answer, Packet::Connack(_)) {
                        return Ok(Some(Event::Connected));
                    }
                }
                _ => return Err(Error::NotMqtt),
            }
        }
        Ok(None)
    }

    fn take_packet(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let received = &mut self.tls.received;
        let mut packet = vec![0; received.len()];
        match mqttrs::clone_packet(received, &mut packet).map_err(|_| Error::NotMqtt)? {
            0 => Ok(None),
            length => {
                packet.truncate(length);
                *received = received.split_off(length);
                Ok(Some(packet))
            }
        }
    }
}
