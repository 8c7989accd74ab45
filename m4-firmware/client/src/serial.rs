//! The transport over the board's UART: a TCP connection to the gateway.

use m4_board::{clock::uptime_ms, serial};
use pqiot_m4::{
    link::{self, Link},
    smoltcp::{iface::SocketHandle, socket::tcp::State},
};

use crate::{error::Error, transport::Transport};

/// The dynamic ports are those from here on.
const FIRST_PORT: u16 = 0xc000;

pub struct Serial {
    link: Link,
    socket: SocketHandle,
    port: u16,
    /// The bytes so far in both directions: of the streams, and on the line.
    pub stream_bytes: u32,
    pub line_bytes: u32,
}

impl Default for Serial {
    fn default() -> Self {
        let seed = getrandom::u64().expect("the generator is seeded");
        let mut link = Link::new(link::NODE, seed);
        let socket = link.add_socket();
        Self { link, socket, port: seed as u16, stream_bytes: 0, line_bytes: 0 }
    }
}

impl Serial {
    fn exchange(&mut self) {
        let (now_ms, mut buffer) = (uptime_ms(), [0; 128]);
        while let bytes @ [_, ..] = serial::read(&mut buffer) {
            self.line_bytes = self.line_bytes.wrapping_add(bytes.len() as u32);
            self.link.receive(now_ms, bytes, drop);
        }
        self.transmit();
    }

    fn transmit(&mut self) {
        let bytes = self.link.transmit(uptime_ms());
        self.line_bytes = self.line_bytes.wrapping_add(bytes.len() as u32);
        serial::write(&bytes);
    }

    fn count(&mut self, length: usize) -> usize {
        self.stream_bytes = self.stream_bytes.wrapping_add(length as u32);
        // This sends the data, or the window that has opened, before TLS computes.
        if length > 0 {
            self.transmit();
        }
        length
    }
}

impl Transport for Serial {
    fn open(&mut self) {
        self.close();
        self.port = self.port.wrapping_add(1) | FIRST_PORT;
        let (socket, context) = self.link.socket_with_context(self.socket);
        socket.connect(context, (link::GATEWAY, link::PORT), self.port).expect("it is closed");
        self.transmit();
    }

    fn close(&mut self) {
        self.link.socket(self.socket).abort();
        self.transmit();
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let socket = self.link.socket(self.socket);
        if socket.state() == State::SynSent {
            return Ok(0);
        }
        let length = socket.recv_slice(buffer).map_err(|_| Error::Closed)?;
        Ok(self.count(length))
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        // If the stream has ended, `read` says so, after what arrived before that.
        let length = self.link.socket(self.socket).send_slice(bytes).unwrap_or(0);
        self.count(length)
    }

    fn wait(&mut self) {
        serial::wait();
        self.exchange();
    }
}
