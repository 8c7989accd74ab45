//! The serial line to a board: COBS between zero bytes, with a CRC-16. Whatever noise does to
//! one message, the next one is read.

use crc::{Crc, CRC_16_IBM_3740};

use crate::{ascon::Key, tuning::Tuning};

pub const BAUD: u32 = 115_200;
pub const VERSION: u8 = 1;
const CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_IBM_3740);
/// On the line: a type, a signal strength, the radio's 64 bytes, the CRC, and COBS's own byte.
const MAX_ENCODED_BYTES: usize = 69;

#[derive(Debug, PartialEq)]
pub enum Request<'a> {
    Identify,
    /// Tunes the bridge's radio.
    Tune(Tuning),
    Transmit(&'a [u8]),
    /// Gives a node its settings and its key.
    Provision {
        tuning: Tuning,
        network: u8,
        address: u8,
        interval_s: u16,
        key: &'a Key,
    },
}

impl Request<'_> {
    pub fn encode(&self) -> Vec<u8> {
        wrap(&match *self {
            Self::Identify => vec![0x01],
            Self::Tune(tuning) => [vec![0x02], tuning.to_bytes()].concat(),
            Self::Transmit(frame) => [&[0x03], frame].concat(),
            Self::Provision { tuning, network, address, interval_s, key } => {
                let (tuning, interval) = (tuning.to_bytes(), interval_s.to_le_bytes());
                [&[0x04], &tuning[..], &interval, &[network, address], &key.0].concat()
            }
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    /// The answer to `Identify` and `Tune`. A board also sends it as it starts.
    Identity(Identity),
    Received {
        rssi_dbm: i16,
        frame: Vec<u8>,
    },
    Provisioned(Provisioned),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Identity {
    pub version: u8,
    pub role: Role,
    pub has_radio: bool,
    /// True for a tuned bridge, or a provisioned node.
    pub is_set_up: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Role {
    Bridge = b'B',
    Node = b'N',
}

#[derive(Debug, Clone, Copy, PartialEq, strum::FromRepr)]
#[repr(u8)]
pub enum Provisioned {
    Done,
    BadSettings,
    SameKey,
    EepromFailed,
}

/// Bytes between two zeros that were no message.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Noise;

impl Reply {
    pub fn parse(message: &[u8]) -> Result<Self, Noise> {
        Ok(match *message {
            // Later versions may say more, and must still be recognised.
            [0x81, b'p', b'q', version, role, flags, ..] => Self::Identity(Identity {
                version,
                role: Role::from_repr(role).ok_or(Noise)?,
                has_radio: flags & 1 != 0,
                is_set_up: flags & 2 != 0,
            }),
            // The RFM69 counts half decibels below 1 mW.
            [0x82, rssi, ref frame @ ..] => {
                Self::Received { rssi_dbm: -i16::from(rssi) / 2, frame: frame.to_vec() }
            }
            [0x83, outcome] => Self::Provisioned(Provisioned::from_repr(outcome).ok_or(Noise)?),
            _ => return Err(Noise),
        })
    }
}

/// A message as it goes on the line. The first zero ends any noise that came before.
pub fn wrap(message: &[u8]) -> Vec<u8> {
    let checked = [message, &CRC.checksum(message).to_be_bytes()].concat();
    [&[0], &cobs::encode_vec(&checked)[..], &[0]].concat()
}

#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
}

impl Decoder {
    /// Returns the message that this byte completes, if any.
    pub fn push(&mut self, byte: u8) -> Option<Result<Vec<u8>, Noise>> {
        if byte != 0 {
            if self.pending.len() <= MAX_ENCODED_BYTES {
                self.pending.push(byte);
            }
            return None;
        }
        let line = std::mem::take(&mut self.pending);
        (!line.is_empty()).then(|| unwrap(&line).ok_or(Noise))
    }
}

fn unwrap(line: &[u8]) -> Option<Vec<u8>> {
    let checked = cobs::decode_vec(line).ok().filter(|_| line.len() <= MAX_ENCODED_BYTES)?;
    let (message, crc) = checked.split_last_chunk()?;
    let is_intact = !message.is_empty() && CRC.checksum(message) == u16::from_be_bytes(*crc);
    is_intact.then(|| message.to_vec())
}
