//! Frames on a serial line, as SLIP has them (RFC 1055).

use alloc::vec::Vec;
use core::mem;

pub const END: u8 = 0xc0;
const ESC: u8 = 0xdb;
const ESC_END: u8 = 0xdc;
const ESC_ESC: u8 = 0xdd;
/// The longest frame that RFC 1055 asks a receiver to take.
pub const MTU: usize = 1006;

/// Appends a frame to `line`. Its first END ends whatever noise came before.
pub fn encode(frame: &[u8], line: &mut Vec<u8>) {
    line.reserve(frame.len() + frame.len() / 32 + 2);
    line.push(END);
    for &byte in frame {
        match byte {
            END => line.extend([ESC, ESC_END]),
            ESC => line.extend([ESC, ESC_ESC]),
            _ => line.push(byte),
        }
    }
    line.push(END);
}

#[derive(Default)]
pub struct Decoder {
    frame: Vec<u8>,
    is_escaped: bool,
}

impl Decoder {
    /// Returns the frame that `byte` completes. One that is empty or too long is dropped.
    #[inline]
    pub fn push(&mut self, byte: u8) -> Option<Vec<u8>> {
        let byte = match (mem::replace(&mut self.is_escaped, byte == ESC), byte) {
            (_, END) => {
                let frame = mem::take(&mut self.frame);
                return (1..=MTU).contains(&frame.len()).then_some(frame);
            }
            (_, ESC) => return None,
            (true, ESC_END) => END,
            (true, ESC_ESC) => ESC,
            (_, byte) => byte,
        };
        if self.frame.len() <= MTU {
            self.frame.push(byte);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    #[test]
    fn every_byte_passes_and_an_endless_frame_costs_only_itself() {
        let (frame, mut line) = (Vec::from_iter(0..=255), vec![7; 100 * MTU]);
        encode(&frame, &mut line);
        let mut decoder = Decoder::default();
        let frames = line.iter().filter_map(|&byte| {
            assert!(decoder.frame.len() <= MTU + 1);
            decoder.push(byte)
        });
        assert_eq!(Vec::from_iter(frames), [frame]);
    }

    #[test]
    fn the_escapes_are_those_of_the_rfc() {
        let mut line = Vec::new();
        encode(&[1, 0o300, 0o333], &mut line);
        assert_eq!(line, [0o300, 1, 0o333, 0o334, 0o333, 0o335, 0o300]);
    }
}
