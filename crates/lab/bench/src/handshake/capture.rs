//! Captures the connections with dumpcap, and reads them back as tshark's conversations.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::{Seek, SeekFrom},
    ops::RangeInclusive,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use anyhow::{ensure, Context, Result};
use pqiot_os::process::{self, Daemon};
use pqiot_results::Recorder;
use pqiot_runs::CAPTURE;
use tempfile::TempDir;

use super::network::Network;

/// The kernel hands packets over up to 250 ms late. A file that has not grown for this long has all.
const IDLE_TIME: Duration = Duration::from_millis(600);
const MAX_IDLE_WAIT: Duration = Duration::from_secs(12);
/// The bytes of Ethernet's, IPv6's and TCP's headers, with a SYN's options.
const HEADER_BYTES: &str = "94";

/// How much of each packet is kept. Either way, the capture has its whole length.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Headers,
}

/// One section of the run's capture file.
pub struct Capture {
    pub extent: Extent,
    dumpcap: Daemon,
    path: PathBuf,
    offset: u64,
    ports: String,
    scratch: TempDir,
    started: Instant,
}

impl Capture {
    pub fn start(
        network: &Network,
        ports: RangeInclusive<u16>,
        extent: Extent,
        recorder: &Recorder,
    ) -> Result<Self> {
        let ports = format!("{}-{}", ports.start(), ports.end());
        let filter = format!("host {} and tcp portrange {ports}", network.host);
        let mut dumpcap = network.at_client(process::command("dumpcap"));
        // We open the file, since dumpcap gives up its privileges before it would.
        let ((file, offset), scratch) = (recorder.open_capture()?, TempDir::new()?);
        dumpcap.args(["-q", "-p", "-B", "16", "-i", &network.interface, "-f", &filter, "-w", "-"]);
        if extent == Extent::Headers {
            dumpcap.args(["-s", HEADER_BYTES]);
        }
        let dumpcap = Daemon::start(
            dumpcap.stdout(file),
            scratch.path().join("dumpcap.log"),
            "File: ",
        )
        .context(
            "cannot capture packets, which on a real interface takes root or the wireshark group",
        )?;
        Ok(Self {
            extent,
            dumpcap,
            path: recorder.dir().join(CAPTURE),
            offset,
            ports,
            scratch,
            started: Instant::now(),
        })
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    /// Waits until no packet has arrived for a while, or until that has taken too long.
    pub fn wait_until_idle(&self) -> Result<()> {
        let started = Instant::now();
        let (mut length, mut grew_at) = (self.path.metadata()?.len(), started);
        while grew_at.elapsed() < IDLE_TIME && started.elapsed() < MAX_IDLE_WAIT {
            thread::sleep(Duration::from_millis(50));
            if std::mem::replace(&mut length, self.path.metadata()?.len()) != length {
                grew_at = Instant::now();
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Conversations> {
        self.wait_until_idle()?;
        let succeeded = self.dumpcap.stop()?;
        let log = self.dumpcap.log();
        ensure!(
            succeeded && log.contains("/0 (pcap:0/"),
            "the capture is incomplete: {}",
            process::log_tail(&log)
        );
        let mut section = File::open(&self.path)?;
        section.seek(SeekFrom::Start(self.offset))?;

        let mut tshark = process::command("tshark");
        tshark.args(["-n", "-T", "fields", "--disable-protocol", "tls", "-r", "-"]).stdin(section);
        // Only TCP's headers are needed. Giving the payload to the simplest dissector keeps tshark
        // from trying each heuristic one on each packet, which is a quarter of its time.
        tshark.args(["-d", &format!("tcp.port=={},echo", self.ports)]);
        tshark.args(FIELDS.iter().flat_map(|field| ["-e", field]));
        // The user's Wireshark preferences must not change a count.
        tshark.env("WIRESHARK_CONFIG_DIR", self.scratch.path()).env("HOME", self.scratch.path());
        Conversations::parse(&process::output_of(&mut tshark)?)
            .context("cannot understand tshark's output")
    }
}

const FIELDS: [&str; 6] =
    ["tcp.stream", "frame.time_epoch", "frame.len", "tcp.srcport", "tcp.dstport", "tcp.flags"];

const FIN: u16 = 0x01;
const SYN: u16 = 0x02;
const RST: u16 = 0x04;
const ACK: u16 = 0x10;

/// The client's and the server's. The kernel gives connections to different servers the same client port.
pub type Ports = (u16, u16);

/// One TCP connection. Times are since 1970.
#[derive(Debug, Default)]
pub struct Conversation {
    ports: Ports,
    pub first: Duration,
    pub last: Duration,
    /// When the SYN-ACK arrived, and when the client acknowledged it.
    pub answered: Option<Duration>,
    pub established: Option<Duration>,
    pub closed: bool,
    pub packets: u64,
    /// Whole frames, link-layer headers included, as Wireshark counts.
    pub bytes: u64,
    largest_frame: u64,
}

/// A capture's conversations.
pub struct Conversations(HashMap<Ports, Vec<Conversation>>);

impl Conversations {
    fn parse(fields: &str) -> Result<Self> {
        let mut streams = BTreeMap::<u32, Conversation>::new();
        for line in fields.lines() {
            let [stream, time, length, source, destination, flags] =
                *line.split('\t').collect::<Vec<_>>()
            else {
                anyhow::bail!("{line:?} lacks a field");
            };
            let (seconds, fraction) = time.split_once('.').context("a time has no fraction")?;
            let time = Duration::new(seconds.parse()?, format!("{fraction:0<9}").parse()?);
            let (length, ports): (u64, Ports) =
                (length.parse()?, (source.parse()?, destination.parse()?));
            let flags = u16::from_str_radix(flags.trim_start_matches("0x"), 16)?;

            let conversation = streams.entry(stream.parse()?).or_insert(Conversation {
                ports,
                first: time,
                ..Conversation::default()
            });
            match (flags & (SYN | ACK), ports == conversation.ports) {
                (both, false) if both == SYN | ACK => _ = conversation.answered.get_or_insert(time),
                (ACK, true) => _ = conversation.established.get_or_insert(time),
                _ => {}
            }
            conversation.closed |= flags & (FIN | RST) != 0;
            conversation.last = conversation.last.max(time);
            conversation.packets += 1;
            conversation.bytes += length;
            conversation.largest_frame = conversation.largest_frame.max(length);
        }
        let mut by_ports = HashMap::<_, Vec<_>>::new();
        for conversation in streams.into_values() {
            by_ports.entry(conversation.ports).or_default().push(conversation);
        }
        Ok(Self(by_ports))
    }

    pub fn largest_frame(&self) -> u64 {
        self.0
            .values()
            .flatten()
            .map(|conversation| conversation.largest_frame)
            .max()
            .unwrap_or_default()
    }

    /// Finds the conversation that was open at `moment`, since ports are reused in a long run.
    pub fn find(&self, ports: Ports, moment: Duration) -> Option<&Conversation> {
        self.0
            .get(&ports)?
            .iter()
            .find(|conversation| (conversation.first..=conversation.last).contains(&moment))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_syn_counts_and_a_reused_port_is_told_apart() {
        let all = Conversations::parse(
            "0\t10.000000000\t74\t40000\t8883\t0x0002\n0\t11.000000000\t74\t40000\t8883\t0x0002\n\
             0\t11.020000000\t74\t8883\t40000\t0x0012\n0\t11.020001000\t66\t40000\t8883\t0x0010\n\
             0\t11.500000000\t66\t40000\t8883\t0x0011\n\
             1\t90.000000000\t74\t40000\t8883\t0x0002\n1\t90.100000000\t74\t8883\t40000\t0x0012\n",
        )
        .unwrap();
        let first = all.find((40000, 8883), Duration::from_millis(11_100)).unwrap();
        assert_eq!((first.packets, first.bytes, first.closed), (5, 354, true));
        assert_eq!(first.established.unwrap() - first.first, Duration::from_micros(1_020_001));
        assert!(!all.find((40000, 8883), Duration::from_millis(90_050)).unwrap().closed);
        assert!(all.find((40000, 8883), Duration::from_secs(50)).is_none());
    }

    #[test]
    fn connections_to_two_brokers_from_one_port_are_told_apart() {
        let all = Conversations::parse(
            "0\t10.0\t74\t40000\t8883\t0x0002\n1\t10.1\t74\t40000\t8884\t0x0002\n\
             0\t11.0\t100\t40000\t8883\t0x0011\n1\t11.1\t200\t40000\t8884\t0x0011\n",
        )
        .unwrap();
        let bytes =
            |server| all.find((40000, server), Duration::from_millis(10_500)).unwrap().bytes;
        assert_eq!([8883, 8884].map(bytes), [174, 274]);
    }
}
