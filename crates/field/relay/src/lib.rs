//! Passes an M4 node's TCP connection from its serial line to a socket, unread (see docs/reference/m4.md).
//!
//! The caller alone opens that socket. Nothing that a node sends has any say in where it leads.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    os::fd::{FromRawFd, IntoRawFd, OwnedFd},
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{bail, Context, Result};
use pqiot_m4::{
    link::{self, Link},
    smoltcp::{self, iface::SocketHandle, socket::tcp::State},
};
use rustix::{
    event::{poll, PollFd, PollFlags, Timespec},
    net::sockopt::set_socket_linger,
};
use serialport::SerialPort;

const POLL_TIMEOUT: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// A node that takes none of its data for this long is gone.
const NODE_TIMEOUT: Duration = Duration::from_secs(120);
/// What cannot be written to the line is dropped beyond this, and TCP sends it again.
const MAX_UNWRITTEN_BYTES: usize = 8 * link::WINDOW_BYTES;

pub enum Event {
    /// The node has connected. Until [`Relay::accept`] or [`Relay::refuse`], its data waits.
    Connected,
    /// A line of its log. Nothing authenticates it.
    Log(String),
}

pub struct Relay {
    line: File,
    unwritten: Vec<u8>,
    link: Link,
    /// One socket always listens, so that a node that has restarted can replace its old connection.
    listener: SocketHandle,
    current: SocketHandle,
    upstream: Option<TcpStream>,
    started: Instant,
    heard: Option<Instant>,
}

impl Relay {
    #[allow(unsafe_code)]
    pub fn open(path: &Path) -> Result<Self> {
        let port = serialport::new(path.to_string_lossy(), link::BAUD).open_native();
        let mut port = port.with_context(|| format!("cannot open {}", path.display()))?;
        // The kit's USB port is silent without DTR. A pseudo-terminal has none.
        let _ = port.write_data_terminal_ready(true);
        // SAFETY: the port has given its descriptor up.
        Self::over(unsafe { OwnedFd::from_raw_fd(port.into_raw_fd()) })
    }

    /// `line` is anything that carries bytes both ways, such as an emulator's socket.
    pub fn over(line: OwnedFd) -> Result<Self> {
        rustix::io::ioctl_fionbio(&line, true)?;
        let mut link = Link::new(link::GATEWAY, fastrand::u64(..));
        let [listener, current] = [(); 2].map(|()| link.add_socket());
        let (line, started) = (File::from(line), Instant::now());
        Ok(Self {
            line,
            unwritten: Vec::new(),
            link,
            listener,
            current,
            upstream: None,
            heard: None,
            started,
        })
    }

    /// Passes the node's newest connection on to `upstream`.
    pub fn accept(&mut self, upstream: TcpStream) -> io::Result<()> {
        upstream.set_nonblocking(true)?;
        upstream.set_nodelay(true)?;
        // It ends with a reset. OpenSSL takes a FIN without TLS's own goodbye for an attack, and
        // forgets the session that the node is about to resume.
        set_socket_linger(&upstream, Some(Duration::ZERO))?;
        self.upstream = Some(upstream);
        Ok(())
    }

    /// Returns how long ago the last byte came, if any has.
    pub fn silence(&self) -> Option<Duration> {
        self.heard.map(|heard| heard.elapsed())
    }

    /// Returns the first byte that waits on the newest connection. The benchmark tells its reports from TLS by it.
    pub fn peek(&mut self) -> Option<u8> {
        self.link.socket(self.current).peek(1).ok()?.first().copied()
    }

    /// Resets the node's newest connection.
    pub fn refuse(&mut self) {
        self.link.socket(self.current).abort();
    }

    /// Moves what can be moved, after a wait of at most 0.1 s. Fails only if the line does.
    pub fn poll(&mut self) -> Result<Vec<Event>> {
        self.listen();
        self.wait()?;
        let (mut events, mut buffer) = (Vec::new(), [0; link::WINDOW_BYTES]);
        let length = match self.line.read(&mut buffer) {
            Ok(0) => bail!("it was unplugged"),
            read => unless_blocked(read).context("it was unplugged")?,
        };
        if length > 0 {
            self.heard = Some(Instant::now());
        }
        let now_ms = self.started.elapsed().as_millis() as u64;
        self.link.receive(now_ms, &buffer[..length], |text| events.push(Event::Log(text)));
        if self.link.socket(self.listener).state() == State::Established {
            self.refuse();
            (self.current, self.listener, self.upstream) = (self.listener, self.current, None);
            events.push(Event::Connected);
        }
        self.forward();

        let output = self.link.transmit(now_ms);
        if self.unwritten.len() < MAX_UNWRITTEN_BYTES {
            self.unwritten.extend(output);
        }
        if !self.unwritten.is_empty() {
            let written = unless_blocked(self.line.write(&self.unwritten));
            self.unwritten.drain(..written.context("it was unplugged")?);
        }
        Ok(events)
    }

    fn listen(&mut self) {
        let listener = self.link.socket(self.listener);
        if !listener.is_open() {
            listener.listen(link::PORT).expect("it is closed");
            listener.set_timeout(Some(smoltcp::time::Duration::from(NODE_TIMEOUT)));
        }
    }

    fn wait(&mut self) -> io::Result<()> {
        let when = |is_wanted: bool, flag| if is_wanted { flag } else { PollFlags::empty() };
        let line = PollFlags::IN | when(!self.unwritten.is_empty(), PollFlags::OUT);
        let socket = self.link.socket(self.current);
        let wanted =
            when(socket.can_send(), PollFlags::IN) | when(socket.can_recv(), PollFlags::OUT);
        let upstream = self.upstream.iter().filter(|_| !wanted.is_empty());
        let upstream = upstream.map(|upstream| PollFd::new(upstream, wanted));
        let mut all = Vec::from_iter(upstream.chain([PollFd::new(&self.line, line)]));
        unless_blocked(poll(&mut all, Some(&POLL_TIMEOUT)).map_err(io::Error::from)).map(drop)
    }

    /// Copies in both directions. What the broker said before it closed, such as an alert, still reaches the node.
    fn forward(&mut self) {
        let Some(upstream) = &mut self.upstream else { return };
        let socket = self.link.socket(self.current);
        if socket.can_recv() {
            // If the broker has closed, the bytes are dropped, and the read below says so.
            let write = |bytes: &mut [u8]| {
                (unless_blocked(upstream.write(bytes)).unwrap_or(bytes.len()), ())
            };
            socket.recv(write).expect("it has data");
        }
        let mut has_ended = !socket.may_recv();
        if socket.can_send() {
            let read = |room: &mut [u8]| match upstream.read(room) {
                Ok(0) => (0, true),
                read => unless_blocked(read).map_or((0, true), |length| (length, false)),
            };
            has_ended |= socket.send(read).expect("it has room");
        }
        if has_ended {
            socket.close();
            self.upstream = None;
        }
    }
}

fn unless_blocked(result: io::Result<usize>) -> io::Result<usize> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(0)
        }
        other => other,
    }
}
