//! node-firmware/lib/protocol, through firmware.cpp.

use pqiot_radio::{
    frame::{Climate, Header, Report},
    Key,
};

extern "C" {
    fn firmware_seal(key: &[u8; 16], nonce: &[u8; 16], text: *mut u8, size: u8);
    fn firmware_reading(
        sender: &Sender,
        numbers: &[u32; 3],
        age_ms: u32,
        temperature: i16,
        rest: &[u16; 3],
        fault: u8,
        out: &mut [u8; 45],
    );
    fn firmware_acknowledges(
        sender: &Sender,
        numbers: &[u32; 3],
        received: *const u8,
        size: u8,
    ) -> bool;
    fn firmware_encode(message: *const u8, size: u8, out: *mut u8) -> usize;
    fn firmware_decode(bytes: *const u8, count: usize, out: *mut u8) -> usize;
}

#[repr(C)]
struct Sender(u8, u8, [u8; 16]);

fn split(key: &Key, header: &Header) -> (Sender, [u32; 3]) {
    (Sender(header.network, header.address, key.0), [header.epoch, header.counter, header.sequence])
}

fn size(bytes: &[u8]) -> u8 {
    bytes.len().try_into().expect("the firmware counts in bytes")
}

pub fn seal(key: &Key, nonce: &[u8; 16], plaintext: &[u8]) -> Vec<u8> {
    let mut text = [plaintext, &[0; 16]].concat();
    // SAFETY: there is room for the tag behind the text.
    unsafe { firmware_seal(&key.0, nonce, text.as_mut_ptr(), size(plaintext)) };
    text
}

pub fn reading(key: &Key, header: &Header, report: &Report) -> Vec<u8> {
    let ((sender, numbers), mut frame) = (split(key, header), [0; 45]);
    let climate = report.climate.unwrap_or(Climate { temperature: 0, humidity: 0 });
    let rest = [climate.humidity, report.supply_mv, report.interval_s];
    let fault = report.climate.err().map_or(0, |fault| fault as u8);
    // SAFETY: every argument has the size that firmware.cpp takes it to have.
    unsafe {
        firmware_reading(
            &sender,
            &numbers,
            report.age_ms,
            climate.temperature,
            &rest,
            fault,
            &mut frame,
        )
    };
    frame.to_vec()
}

pub fn acknowledges(key: &Key, sent: &Header, received: &[u8]) -> bool {
    let (sender, numbers) = split(key, sent);
    // SAFETY: it reads no more than `size` bytes.
    unsafe { firmware_acknowledges(&sender, &numbers, received.as_ptr(), size(received)) }
}

pub fn encode(message: &[u8]) -> Vec<u8> {
    let mut line = vec![0; message.len() + 5];
    // SAFETY: it adds two zeros, a CRC and one byte of COBS.
    let used = unsafe { firmware_encode(message.as_ptr(), size(message), line.as_mut_ptr()) };
    line.truncate(used);
    line
}

pub fn decode(line: &[u8]) -> Vec<Vec<u8>> {
    let mut out = vec![0; line.len()];
    // SAFETY: a message and its size are shorter than what it took on the line.
    let used = unsafe { firmware_decode(line.as_ptr(), line.len(), out.as_mut_ptr()) };
    let (mut messages, mut rest) = (Vec::new(), &out[..used]);
    while let Some((&size, after)) = rest.split_first() {
        let message;
        (message, rest) = after.split_at(size.into());
        messages.push(message.to_vec());
    }
    messages
}
