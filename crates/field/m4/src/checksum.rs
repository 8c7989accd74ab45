//! The checksum of the link's frames, and of all that a node has in its flash.

use crc::{Crc, CRC_32_ISO_HDLC};

pub static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
