//! One end of the serial link: TCP and IPv4 in SLIP frames, with no I/O and no clock of its own.
//!
//! The two addresses exist only on the line. Nothing is routed, so a node cannot name a destination.

use alloc::{string::String, vec, vec::Vec};
use core::{mem, net::Ipv4Addr};

use smoltcp::{
    iface::{Config, Context, Interface, SocketHandle, SocketSet},
    phy::{self, Device, DeviceCapabilities, Medium},
    socket::tcp::{Socket, SocketBuffer},
    time::{Duration, Instant},
    wire::{HardwareAddress, IpCidr},
};

use crate::{
    checksum::CRC,
    slip::{self, Decoder},
};

pub const BAUD: u32 = 115_200;
pub const GATEWAY: Ipv4Addr = Ipv4Addr::new(169, 254, 1, 1);
pub const NODE: Ipv4Addr = Ipv4Addr::new(169, 254, 1, 2);
pub const PORT: u16 = 8883;
/// TCP's window. While a node computes, this much may arrive.
pub const WINDOW_BYTES: usize = 2048;
/// A frame that starts with this is a line of the node's log. No IP packet does.
const LOG_PREFIX: &str = "# ";
/// A CRC follows each packet, since two flipped bits often cancel in TCP's checksum.
const CRC_BYTES: usize = 4;
const MAX_LOG_CHARS: usize = 200;
/// RFC 6298's least retransmission timeout. smoltcp's is 10 ms, which is less than a signature takes.
const MIN_RETRANSMISSION_MS: u64 = 1000;
/// smoltcp does not probe a closed window, so these also make up for a lost update of it.
const KEEP_ALIVE: Duration = Duration::from_secs(4);

pub struct Link {
    interface: Interface,
    sockets: SocketSet<'static>,
    line: Line,
    decoder: Decoder,
    /// TCP's clock. It stands still after each transmission, for `MIN_RETRANSMISSION_MS`.
    clock: Instant,
    /// The time from which it runs on.
    runs_from_ms: u64,
}

impl Link {
    /// `seed` makes TCP's sequence numbers differ from those before a restart.
    pub fn new(address: Ipv4Addr, seed: u64) -> Self {
        let (mut line, mut config) = (Line::default(), Config::new(HardwareAddress::Ip));
        config.random_seed = seed;
        let mut interface = Interface::new(config, &mut line, Instant::ZERO);
        interface.update_ip_addrs(|addresses| addresses.extend([IpCidr::new(address.into(), 30)]));
        let (sockets, decoder) = (SocketSet::new(Vec::new()), Decoder::default());
        Self { interface, sockets, line, decoder, clock: Instant::ZERO, runs_from_ms: 0 }
    }

    pub fn add_socket(&mut self) -> SocketHandle {
        let buffer = || SocketBuffer::new(vec![0; WINDOW_BYTES]);
        let mut socket = Socket::new(buffer(), buffer());
        socket.set_nagle_enabled(false);
        socket.set_ack_delay(None);
        socket.set_keep_alive(Some(KEEP_ALIVE));
        self.sockets.add(socket)
    }

    pub fn socket(&mut self, handle: SocketHandle) -> &mut Socket<'static> {
        self.sockets.get_mut(handle)
    }

    pub fn socket_with_context(
        &mut self,
        handle: SocketHandle,
    ) -> (&mut Socket<'static>, &mut Context) {
        (self.sockets.get_mut(handle), self.interface.context())
    }

    /// Takes bytes from the line. Each line of the peer's log goes to `log`, with only printable ASCII left.
    pub fn receive(&mut self, now_ms: u64, bytes: &[u8], mut log: impl FnMut(String)) {
        self.advance_clock(now_ms);
        for frame in bytes.iter().filter_map(|&byte| self.decoder.push(byte)) {
            if let Some(text) = frame.strip_prefix(LOG_PREFIX.as_bytes()) {
                let printable = text.iter().filter(|byte| (b' '..=b'~').contains(byte));
                log(printable.take(MAX_LOG_CHARS).map(|&byte| char::from(byte)).collect());
            } else if let Some(packet) = without_crc(frame) {
                self.line.received = Some(packet);
                self.interface.poll_ingress_single(self.clock, &mut self.line, &mut self.sockets);
            }
        }
    }

    /// Returns the bytes that are due on the line.
    pub fn transmit(&mut self, now_ms: u64) -> Vec<u8> {
        self.advance_clock(now_ms);
        // Each pass sends at most one segment for each socket.
        while self.interface.poll_egress(self.clock, &mut self.line, &mut self.sockets)
            == smoltcp::iface::PollResult::SocketStateChanged
        {}
        if !self.line.output.is_empty() {
            self.runs_from_ms = now_ms + MIN_RETRANSMISSION_MS;
        }
        mem::take(&mut self.line.output)
    }

    fn advance_clock(&mut self, now_ms: u64) {
        self.clock += Duration::from_millis(now_ms.saturating_sub(self.runs_from_ms));
        self.runs_from_ms = self.runs_from_ms.max(now_ms);
    }
}

/// Returns None if the frame is damaged.
fn without_crc(mut frame: Vec<u8>) -> Option<Vec<u8>> {
    let (packet, crc) = frame.split_last_chunk::<CRC_BYTES>()?;
    let length = (CRC.checksum(packet).to_le_bytes() == *crc).then_some(packet.len())?;
    frame.truncate(length);
    Some(frame)
}

/// Returns the bytes that carry a line of the log. They can be read in a terminal too.
pub fn log_frame(text: &str) -> Vec<u8> {
    let mut line = Vec::new();
    slip::encode([LOG_PREFIX, text, "\r\n"].concat().as_bytes(), &mut line);
    line
}

#[derive(Default)]
struct Line {
    received: Option<Vec<u8>>,
    output: Vec<u8>,
}

struct Received(Vec<u8>);
struct Output<'a>(&'a mut Vec<u8>);

impl Device for Line {
    type RxToken<'a> = Received;
    type TxToken<'a> = Output<'a>;

    fn receive(&mut self, _: Instant) -> Option<(Received, Output)> {
        Some((Received(self.received.take()?), Output(&mut self.output)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Output> {
        Some(Output(&mut self.output))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) =
            (Medium::Ip, slip::MTU - CRC_BYTES);
        capabilities
    }
}

impl phy::RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(&self.0)
    }
}

impl phy::TxToken for Output<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut frame = vec![0; length + CRC_BYTES];
        let (packet, crc) = frame.split_at_mut(length);
        let result = fill(packet);
        crc.copy_from_slice(&CRC.checksum(packet).to_le_bytes());
        slip::encode(&frame, self.0);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends 20 kB through `line`, which may change each transmission. Returns the bytes on it.
    fn transfer(mut line: impl FnMut(u64, &mut Vec<u8>), stalls_until_ms: u64) -> usize {
        let (mut node, mut gateway) = (Link::new(NODE, 1), Link::new(GATEWAY, 2));
        let (client, server) = (node.add_socket(), gateway.add_socket());
        gateway.socket(server).listen(PORT).unwrap();
        gateway.socket(server).set_timeout(Some(Duration::from_secs(120)));
        let (socket, context) = node.socket_with_context(client);
        socket.connect(context, (GATEWAY, PORT), 50_000).unwrap();
        let sent = Vec::from_iter((0..20_000u32).map(|index| (index % 251) as u8));
        let (mut left, mut received, mut total, mut waiting) =
            (&sent[..], Vec::<u8>::new(), 0, vec![]);
        for now_ms in (0..600_000).step_by(10) {
            left = &left[gateway.socket(server).send_slice(left).unwrap_or(0)..];
            let mut down = gateway.transmit(now_ms);
            line(now_ms, &mut down);
            total += down.len();
            waiting.extend(down);
            if (50..stalls_until_ms).contains(&now_ms) {
                continue;
            }
            node.receive(now_ms, &mem::take(&mut waiting), drop);
            let mut buffer = [0; WINDOW_BYTES];
            let length = node.socket(client).recv_slice(&mut buffer).unwrap_or(0);
            received.extend(&buffer[..length]);
            let mut up = node.transmit(now_ms);
            line(now_ms, &mut up);
            gateway.receive(now_ms, &up, drop);
            if received == sent {
                return total;
            }
        }
        panic!("only {} bytes arrived", received.len());
    }

    #[test]
    fn a_noisy_line_delivers_every_byte() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let noise = |_, bytes: &mut Vec<u8>| match random.u8(..8) {
                _ if bytes.is_empty() => {}
                0 => bytes.truncate(random.usize(..bytes.len())),
                1 => (0..4).for_each(|_| *random.choice(&mut *bytes).unwrap() ^= 1),
                _ => {}
            };
            transfer(noise, 0);
        }
    }

    #[test]
    fn nothing_is_sent_again_while_the_node_computes() {
        assert!(transfer(|_, _| {}, 900) <= transfer(|_, _| {}, 0) + 10);
    }

    #[test]
    fn a_pause_after_hours_of_traffic_is_no_timeout() {
        let mut link = Link::new(NODE, 1);
        for now_ms in (0..7_200_000).step_by(500) {
            link.line.output.push(slip::END);
            link.transmit(now_ms);
        }
        link.transmit(7_203_000);
        assert_eq!(link.clock, Instant::from_millis(2500));
    }

    #[test]
    fn a_line_of_the_log_cannot_control_a_terminal() {
        let mut lines = Vec::new();
        let frame = log_frame(&["a\x1b[2J\nb", &"c".repeat(500)].concat());
        Link::new(GATEWAY, 1).receive(0, &frame, |line| lines.push(line));
        assert_eq!(lines, [["a[2Jb", &"c".repeat(MAX_LOG_CHARS - 5)].concat()]);
    }
}
