//! Moves bytes between rustls's unbuffered connection and a transport.

use alloc::{vec, vec::Vec};

use rustls::{
    client::UnbufferedClientConnection,
    unbuffered::{ConnectionState, EncodeError, EncryptError, UnbufferedStatus},
    HandshakeKind,
};

use crate::{config::Config, error::Error, transport::Transport};

/// It holds TLS's largest record. A message of the handshake, such as a chain, must fit too.
const MAX_HANDSHAKE_BYTES: usize = 17 * 1024;
/// The largest later record, and the most plain text that waits. An ack of a hundred readings has less than 5 kB.
const MAX_RECEIVED_BYTES: usize = 8 * 1024;

pub struct Tls {
    connection: UnbufferedClientConnection,
    incoming: Vec<u8>,
    filled: usize,
    outgoing: Vec<u8>,
    /// Plain text. What is to be sent waits for the end of the handshake.
    pub to_send: Vec<u8>,
    pub received: Vec<u8>,
}

impl Tls {
    pub fn new(config: &Config) -> Result<Self, Error> {
        Ok(Self {
            connection: UnbufferedClientConnection::new(config.tls.clone(), config.broker.clone())?,
            incoming: vec![0; MAX_HANDSHAKE_BYTES],
            filled: 0,
            outgoing: Vec::new(),
            to_send: Vec::new(),
            received: Vec::new(),
        })
    }

    pub fn is_resumed(&self) -> bool {
        self.connection.handshake_kind() == Some(HandshakeKind::Resumed)
    }

    /// Reads once, and writes what it can. Returns true if any bytes were read.
    pub fn poll(&mut self, transport: &mut impl Transport) -> Result<bool, Error> {
        // rustls copies each record of data, and the heap has no room for a copy of the largest.
        if !self.connection.is_handshaking()
            && self.incoming.len() > MAX_RECEIVED_BYTES.max(self.filled)
        {
            self.incoming.truncate(MAX_RECEIVED_BYTES.max(self.filled));
            self.incoming.shrink_to_fit();
        }
        if self.filled == self.incoming.len() {
            return Err(Error::TooLarge);
        }
        let length = transport.read(&mut self.incoming[self.filled..])?;
        self.filled += length;
        while self.step()? {}
        if !self.outgoing.is_empty() {
            self.outgoing.drain(..transport.write(&self.outgoing));
        }
        if self.outgoing.is_empty() {
            self.outgoing = Vec::new();
        }
        Ok(length > 0)
    }

    /// Returns false when rustls needs more input.
    fn step(&mut self) -> Result<bool, Error> {
        let UnbufferedStatus { mut discard, state } =
            self.connection.process_tls_records(&mut self.incoming[..self.filled]);
        let mut has_more = true;
        match state? {
            ConnectionState::ReadTraffic(mut records) => {
                while let Some(record) = records.next_record().transpose()? {
                    discard += record.discard;
                    if self.received.len() + record.payload.len() > MAX_RECEIVED_BYTES {
                        return Err(Error::TooLarge);
                    }
                    self.received.extend(record.payload);
                }
            }
            ConnectionState::EncodeTlsData(mut data) => {
                if let Err(EncodeError::InsufficientSize(needed)) = data.encode(&mut []) {
                    data.encode(grow(&mut self.outgoing, needed.required_size)).expect("it fits");
                }
            }
            ConnectionState::TransmitTlsData(data) => data.done(),
            ConnectionState::WriteTraffic(mut traffic) if !self.to_send.is_empty() => {
                let text = core::mem::take(&mut self.to_send);
                let Err(EncryptError::InsufficientSize(needed)) = traffic.encrypt(&text, &mut [])
                else {
                    return Err(rustls::Error::EncryptError.into());
                };
                let room = grow(&mut self.outgoing, needed.required_size);
                traffic.encrypt(&text, room).map_err(|_| rustls::Error::EncryptError)?;
            }
            ConnectionState::WriteTraffic(_) | ConnectionState::BlockedHandshake => {
                has_more = false
            }
            _ => return Err(Error::Closed),
        }
        if discard > 0 {
            self.incoming.copy_within(discard..self.filled, 0);
            self.filled -= discard;
        }
        Ok(has_more)
    }
}

/// Adds room at the end of `buffer`, and returns it.
fn grow(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    let start = buffer.len();
    buffer.reserve_exact(length);
    buffer.resize(start + length, 0);
    &mut buffer[start..]
}
