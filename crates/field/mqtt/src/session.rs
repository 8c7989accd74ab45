//! A long-lived connection, to publish at QoS 1 or to subscribe.
//!
//! It speaks MQTT 5, because under 3.1.1 a broker acknowledges even what it refuses.

use std::{
    sync::{mpsc, Arc, Mutex, OnceLock, PoisonError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{bail, ensure, Context, Result};
use paho_mqtt::{
    AsyncClient, ConnectOptions, ConnectOptionsBuilder, CreateOptionsBuilder, MessageBuilder,
    Properties, PropertyCode, ReasonCode, Receiver, SubscribeOptions, Token, QOS_0,
};
use pqiot_catalogue::FIELD_GROUP;

use crate::{
    connect_with_policy,
    diagnosis::{self, Sent},
    Endpoint, Handshake, Limits, PahoTls, TicketCache, TlsOptions, TIMEOUT,
};

pub struct Message {
    pub topic: String,
    pub payload: Vec<u8>,
    pub retained: bool,
}

impl Message {
    fn to_paho(&self, limits: Limits) -> paho_mqtt::Message {
        let message = MessageBuilder::new().topic(&self.topic).payload(&self.payload[..]);
        message.qos(limits.qos).retained(self.retained && limits.retains).finalize()
    }
}

impl From<paho_mqtt::Message> for Message {
    fn from(message: paho_mqtt::Message) -> Self {
        Self {
            topic: message.topic().to_owned(),
            payload: message.payload().to_vec(),
            retained: message.retained(),
        }
    }
}

pub struct Login<'a> {
    pub client_id: &'a str,
    /// Has the broker keep the subscriptions, and their messages, while the client is away.
    pub persistent: bool,
    pub will: Option<Message>,
}

/// What one connection leaves for the next to the same broker.
#[derive(Default)]
pub struct SessionCache {
    pub tickets: TicketCache,
    /// The will must obey them, and is sent before CONNACK states them.
    limits: Limits,
}

pub struct Session {
    client: AsyncClient,
    inbox: Receiver<Option<paho_mqtt::Message>>,
    /// The code in the broker's DISCONNECT.
    disconnect_reason: Arc<OnceLock<ReasonCode>>,
    pub handshake: Handshake,
    pub limits: Limits,
}

impl Session {
    /// The most messages for one call of `publish`.
    pub const MAX_BATCH: usize = 500;
    /// The most messages that may await the broker's answer. Paho fails any more.
    pub const MAX_UNANSWERED: usize = 4 * Self::MAX_BATCH;
    /// Room for a payload of 1 MiB and its topic. The broker is told to send no larger packet.
    pub const MAX_PACKET_BYTES: usize = (1 << 20) + 1024;

    pub fn open(endpoint: &Endpoint, login: &Login) -> Result<Self> {
        Self::resume(endpoint, login, &mut SessionCache::default())
    }

    /// Offers the ticket in `cache`, and leaves the next one there. Keys are exchanged either way.
    pub fn resume(endpoint: &Endpoint, login: &Login, cache: &mut SessionCache) -> Result<Self> {
        let mut refusal = None;
        let result = Self::attempt(endpoint, login, cache, &mut refusal);
        if let Some(lower) = refusal.and_then(|reason| cache.limits.after_refusal(reason)) {
            cache.limits = lower;
            return Self::resume(endpoint, login, cache);
        }
        result.inspect(|session| cache.limits = session.limits)
    }

    /// If the broker refuses the login, its reason is left in `refusal`.
    fn attempt(
        endpoint: &Endpoint,
        login: &Login,
        SessionCache { tickets, limits }: &mut SessionCache,
        refusal: &mut Option<ReasonCode>,
    ) -> Result<Self> {
        crate::trace::disable_unless_requested();
        let endpoint = &endpoint.routed();
        let client = CreateOptionsBuilder::new()
            .mqtt_version(paho_mqtt::MQTT_VERSION_5)
            .server_uri(endpoint.uri())
            .client_id(login.client_id)
            .persistence(None)
            .max_buffered_messages(Self::MAX_UNANSWERED as i32)
            .create_client()?;
        let inbox = client.start_consuming();
        let disconnect_reason = Arc::new(OnceLock::new());
        let on_disconnect = disconnect_reason.clone();
        client.set_disconnected_callback(move |_, _, reason| _ = on_disconnect.set(reason));

        let mut properties = Properties::new();
        properties.push_u32(PropertyCode::MaximumPacketSize, Self::MAX_PACKET_BYTES as u32)?;
        // This is MQTT's default. Unless it is stated, Mosquitto sends only 20 messages ahead, and
        // drops what overflows its queue behind them.
        properties.push_u16(PropertyCode::ReceiveMaximum, u16::MAX)?;
        if login.persistent {
            let never = u32::MAX;
            properties.push_u32(PropertyCode::SessionExpiryInterval, never)?;
        }
        let mut options = ConnectOptionsBuilder::new_v5();
        options
            .clean_start(!login.persistent)
            .properties(properties)
            .keep_alive_interval(endpoint.keep_alive)
            .connect_timeout(TIMEOUT);
        if let Some(will) = &login.will {
            options.will_message(will.to_paho(*limits));
        }

        let account = endpoint.account.as_ref();
        let username = account
            .map(|account| account.username.clone().map_or_else(|| common_name(endpoint), Ok))
            .transpose()?;
        let password = account.and_then(|account| account.password.as_ref());
        username.iter().for_each(|name| _ = options.user_name(name));
        password.iter().for_each(|&password| _ = options.password(password));

        let algorithm = endpoint.group.map_or_else(|| pqiot_catalogue::find(FIELD_GROUP), Ok)?;
        if endpoint.signatures.iter().chain([&algorithm]).any(|used| used.needs_provider()) {
            pqiot_tls::provider::load()?;
        }
        pqiot_tls::provider::prefer(endpoint.library)?;
        let group = algorithm
            .tls_group()
            .with_context(|| format!("{} is not a TLS group", algorithm.name))?;
        // OpenSSL would ask the terminal for a key's passphrase.
        diagnosis::check_files(endpoint)?;
        let binding = crate::ticket::binding(endpoint);
        let prefers_chacha = !pqiot_tls::cpu::has_aes();
        let tls_options = TlsOptions {
            no_delay: true,
            prefers_chacha,
            omits_root: true,
            resume: tickets.ticket(&binding),
            before_handshake: None,
        };
        let connect = |tls: &PahoTls| {
            let result = connect(&client, options.ssl_options(tls.ssl_options()?).finalize());
            if let Err(paho_mqtt::Error::ReasonCode(reason)) = result {
                *refusal = Some(reason);
            }
            // A ticket is offered only once, in case it is what makes the broker fail.
            if tls.handshake_started() {
                *tickets = TicketCache::default();
            }
            Ok(result?)
        };
        let (limits, handshake) = connect_with_policy(endpoint, group, tls_options, connect)
            .map_err(|error| {
                defer_drop(client.clone());
                let sent = Sent {
                    client_id: login.client_id,
                    username: username.as_deref(),
                    has_password: password.is_some(),
                    has_certificate: endpoint.identity.is_some(),
                    will_topic: login.will.as_ref().map(|will| &*will.topic),
                };
                diagnosis::refine_by_probing(
                    endpoint,
                    group,
                    diagnosis::refused_login(error, *refusal, &sent),
                )
            })?;
        tickets.keep(&binding, handshake.session.as_ref());
        Ok(Self { client, inbox, disconnect_reason, handshake, limits })
    }

    /// Returns when the broker has accepted them all.
    pub fn publish(&self, messages: &[Message]) -> Result<()> {
        let tokens = messages.iter().map(|message| self.start_publishing(message));
        let tokens = tokens.collect::<Result<Vec<_>>>()?;
        for (place, (mut token, message)) in tokens.into_iter().zip(messages).enumerate() {
            let answer = token.try_wait().unwrap_or_else(|| {
                // Waking for each answer costs more than the answer.
                if messages.len() - place > 50 {
                    thread::sleep(Duration::from_millis(2));
                }
                token.wait_for(TIMEOUT)
            });
            if answer.is_err() {
                self.check()?;
                bail!(
                    "the broker did not accept a message on {}; check its access rules",
                    message.topic
                );
            }
        }
        Ok(())
    }

    /// Fails if the broker would disconnect for the message's size.
    pub fn check_size(&self, Message { topic, payload, .. }: &Message) -> Result<()> {
        ensure!(
            payload.len() <= self.limits.max_payload_bytes(topic),
            "a message of {} bytes on {topic} does not fit into the broker's largest packet, of {}",
            payload.len(),
            self.limits.max_packet_bytes
        );
        Ok(())
    }

    /// Returns a token that completes when the broker has the message.
    pub(crate) fn start_publishing(&self, message: &Message) -> Result<Token> {
        self.check_size(message)?;
        let token = self.client.publish(message.to_paho(self.limits));
        Ok(match self.limits.qos {
            // There is no PUBACK, but the answer to any later request shows that it has arrived.
            QOS_0 => self.client.unsubscribe(&message.topic),
            _ => token.into(),
        })
    }

    pub fn subscribe(&self, filter: &str) -> Result<()> {
        self.subscribe_at(self.limits.qos, &[filter])
    }

    /// Returns when the broker has granted them all, and has sent their retained messages.
    pub fn subscribe_all(&self, filters: &[String]) -> Result<()> {
        // A Mosquitto queues only so many messages for one client.
        const MAX_AT_ONCE: usize = 100;
        for some in filters.chunks(MAX_AT_ONCE) {
            self.subscribe_at(QOS_0, &Vec::from_iter(some.iter().map(String::as_str)))?;
        }
        // The retained messages follow the SUBACK, but come before the answer to a later request.
        filters.first().map_or(Ok(()), |filter| self.unsubscribe(&format!("{filter}/none")))
    }

    /// Subscribes at QoS 0, which suits messages that are resent until they are acknowledged.
    pub fn subscribe_qos0(&self, filter: &str) -> Result<()> {
        self.subscribe_at(QOS_0, &[filter])
    }

    /// What this session publishes does not come back to it.
    fn subscribe_at(&self, qos: i32, filters: &[&str]) -> Result<()> {
        let options = SubscribeOptions::with_no_local();
        let ask = |&filter| self.client.subscribe_with_options(filter, qos, options, None);
        for (token, filter) in Vec::from_iter(filters.iter().map(ask)).into_iter().zip(filters) {
            let granted =
                token.wait_for(TIMEOUT).is_ok_and(|response| response.reason_code() as i32 == qos);
            ensure!(granted, "the broker did not grant a subscription to {filter} at QoS {qos}");
        }
        Ok(())
    }

    /// The broker may still send the messages that it has queued.
    pub fn unsubscribe(&self, filter: &str) -> Result<()> {
        self.client.unsubscribe(filter).wait_for(TIMEOUT)?;
        Ok(())
    }

    /// Has Paho's thread hand each further message to `receiver`, and not to [`Self::receive`], whose
    /// queue has no bound. `receiver` must not block.
    pub fn deliver_to(&self, mut receiver: impl FnMut(Message) + Send + 'static) {
        self.client.set_message_callback(move |_, message| {
            message.into_iter().map(Message::from).for_each(&mut receiver)
        });
    }

    /// Returns None if no message came in time.
    pub fn receive(&self, timeout: Duration) -> Result<Option<Message>> {
        match self.inbox.recv_timeout(timeout) {
            Ok(Some(message)) => Ok(Some(message.into())),
            _ => self.check().map(|()| None),
        }
    }

    /// Takes the messages that are waiting, which the broker already counts as delivered.
    pub fn drain_received(&self) -> impl Iterator<Item = Message> + '_ {
        self.inbox.try_iter().flatten().map(Message::from)
    }

    pub fn check(&self) -> Result<()> {
        match self.client.is_connected() {
            true => Ok(()),
            false => Err(diagnosis::explain_disconnect(
                self.disconnect_reason.get().copied(),
                &self.client.client_id(),
            )),
        }
    }

    /// Disconnects cleanly, so that the will is not sent.
    pub fn close(&self) -> Result<()> {
        self.client.disconnect(None).wait_for(TIMEOUT)?;
        Ok(())
    }
}

/// Connects and waits. Paho's own error leaves out the reason that an MQTT 5 broker gave.
fn connect(client: &AsyncClient, options: ConnectOptions) -> paho_mqtt::Result<Limits> {
    let (sender, code) = mpsc::channel();
    let on_failure = move |_: &AsyncClient, _, code| _ = sender.send(code);
    let token = client.connect_with_callbacks(options, |_, _| {}, on_failure);
    match (token.wait_for(2 * TIMEOUT), code.try_recv()) {
        (Ok(connack), _) => Ok(Limits::in_connack(connack.properties())),
        (_, Ok(refusal @ 0x80..=0xff)) => {
            Err(paho_mqtt::Error::ReasonCode((refusal as u32).into()))
        }
        (Err(error), _) => Err(error),
    }
}

/// Keeps a client that failed to connect until a later failure. Paho's thread may still be in its
/// callback, and if that held the last reference, the client would be destroyed from inside itself.
fn defer_drop(client: AsyncClient) {
    const GRACE_PERIOD: Duration = Duration::from_secs(1);
    static FAILED: Mutex<Vec<(Instant, AsyncClient)>> = Mutex::new(Vec::new());
    let mut failed = FAILED.lock().unwrap_or_else(PoisonError::into_inner);
    failed.retain(|(since, _)| since.elapsed() < GRACE_PERIOD);
    failed.push((Instant::now(), client));
}

fn common_name(endpoint: &Endpoint) -> Result<String> {
    let identity = endpoint.identity.as_ref();
    let subject =
        identity.context("a password needs a user name, or a client certificate")?.subject()?;
    Ok(subject.context("the client certificate has no common name; give a user name")?.common_name)
}
