//! Random faults, with a check after each spell of them.
//!
//! A spell has only some kinds of fault. With all at once they would hide each other: a lost database
//! has everything sent again, and so mends whatever went wrong before.

use std::time::Duration;

use crate::{
    broker::{Rejection, Unwanted},
    collector::Database,
    gateway::NODES,
    world::{World, DEFAULT, HOUR, METERED, MINUTE, NO_COLLECTOR, SECOND},
};

/// Readings that are set aside are tried again at least hourly.
const RECOVERY_TIME: Duration = Duration::from_secs(2 * 3600);
const FAULTS_IN_A_SPELL: usize = 12;
const DAY_MS: i64 = 86_400_000;

#[derive(Clone, Copy)]
enum Fault {
    Loss,
    Duplication,
    Reordering,
    GatewayRestart,
    Disconnect,
    Outage,
    Latency,
    SmallPackets,
    ClockLeap,
    Burst,
    BrokerDown,
    BrokerRule,
    CollectorDown,
    FullDisk,
    BackupOrRestore,
    LostDatabase,
    OtherRelease,
}

const FAULTS: [Fault; 17] = {
    use Fault::*;
    [
        Loss,
        Duplication,
        Reordering,
        GatewayRestart,
        Disconnect,
        Outage,
        Latency,
        SmallPackets,
        ClockLeap,
        Burst,
        BrokerDown,
        BrokerRule,
        CollectorDown,
        FullDisk,
        BackupOrRestore,
        LostDatabase,
        OtherRelease,
    ]
};

struct Chaos {
    world: World,
    backup: Database,
    /// The most readings in a burst, and the longest time from one fault to the next.
    max_burst: usize,
    max_pause: Duration,
}

impl Chaos {
    fn run(seed: u64, duration: Duration, max_burst: usize, max_pause: Duration) {
        println!("seed {seed}");
        let mut world = World::new(seed, &[DEFAULT, METERED, NO_COLLECTOR]);
        world.gateways.iter_mut().for_each(|gateway| gateway.capacity = 4 * max_burst);
        let mut chaos = Self { world, backup: Database::default(), max_burst, max_pause };
        while chaos.world.network.now < duration {
            let rng = &mut chaos.world.network.rng;
            let count = rng.usize(2..8);
            let kinds = rng.choose_multiple(FAULTS, count);
            chaos.backup = chaos.world.collector.database.clone();
            for _ in 0..FAULTS_IN_A_SPELL {
                let fault = *chaos.world.network.rng.choice(&kinds).unwrap();
                chaos.inject(fault);
                chaos.pause();
            }
            chaos.heal();
            chaos.world.run(RECOVERY_TIME);
            chaos.world.assert_all_is_stored();
            chaos.forget_what_no_gateway_holds();
        }
    }

    /// The pause is spread evenly over the orders of magnitude, so that faults also hit each other.
    fn pause(&mut self) {
        let rng = &mut self.world.network.rng;
        let pause =
            Duration::from_millis((self.max_pause.as_millis() as f64).powf(rng.f64()) as u64);
        let interval = (pause / rng.u32(1..40)).max(SECOND / 10);
        self.world.run_measuring(pause, interval);
    }

    /// A fault that lasts is either begun or ended.
    fn inject(&mut self, fault: Fault) {
        let World { network, broker, collector, gateways } = &mut self.world;
        let gateway = network.rng.usize(..gateways.len());
        let gateway = &mut gateways[gateway];
        let (is_on, share) = (network.rng.bool(), network.rng.f64());
        match fault {
            Fault::Loss => network.loss = share / 2.0,
            Fault::Duplication => network.duplication = share / 2.0,
            Fault::Reordering => network.reordering = share / 2.0,
            Fault::GatewayRestart => gateway.restart(network, is_on),
            Fault::Disconnect => gateway.disconnect(network),
            Fault::Outage => gateway.link_is_down = is_on,
            Fault::Latency => gateway.latency = (3 * SECOND).mul_f64(share.powi(3)) + SECOND / 1000,
            Fault::SmallPackets if is_on => gateway.max_batch = (share * 40.0) as usize,
            Fault::SmallPackets => gateway.max_batch = usize::MAX,
            Fault::ClockLeap => {
                let leaps = [0, 0, 400 * DAY_MS, -400 * DAY_MS, 1 << 61, -20_000 * DAY_MS];
                gateway.clock_error_ms = network.rng.choice(leaps).unwrap();
                collector.clock_error_ms = network.rng.choice(leaps).unwrap();
            }
            Fault::Burst => self.world.measure((share * self.max_burst as f64) as usize),
            Fault::BrokerDown => broker.is_down = is_on,
            Fault::BrokerRule if share < 0.3 => broker.rule = None,
            Fault::BrokerRule => {
                let kinds = [
                    Unwanted::AllReadings,
                    Unwanted::Node(network.rng.choice(NODES).unwrap()),
                    Unwanted::EveryNth(network.rng.u32(2..50)),
                    Unwanted::Batches,
                    Unwanted::Above(network.rng.u32(2..200)),
                ];
                broker.rule = network.rng.choice(kinds).zip(network.rng.choice(Rejection::ALL));
            }
            Fault::CollectorDown if is_on => collector.stop(broker),
            Fault::CollectorDown => collector.connect(network, broker),
            Fault::FullDisk => collector.disk_is_full = is_on,
            Fault::BackupOrRestore if is_on => self.backup = collector.database.clone(),
            Fault::BackupOrRestore => {
                collector.database = self.backup.clone();
                collector.connect(network, broker);
            }
            Fault::LostDatabase => {
                collector.database = Database::default();
                collector.connect(network, broker);
            }
            Fault::OtherRelease => {
                collector.is_old = is_on;
                collector.connect(network, broker);
            }
        }
    }

    fn heal(&mut self) {
        let World { network, broker, collector, gateways } = &mut self.world;
        (network.loss, network.duplication, network.reordering) = (0.0, 0.0, 0.0);
        (broker.is_down, broker.rule, collector.disk_is_full) = (false, None, false);
        for gateway in gateways {
            (gateway.link_is_down, gateway.clock_error_ms) = (false, 0);
        }
        if std::mem::take(&mut collector.is_old) || broker.collector_run.is_none() {
            self.world.restart_collector();
        }
    }

    /// Keeps the models small, however many years pass.
    fn forget_what_no_gateway_holds(&mut self) {
        let World { broker, collector, gateways, .. } = &mut self.world;
        let is_held = |id: &pqiot_protocol::Id| {
            gateways[id.key_id as usize].queue.contains_key(&id.sequence.into())
        };
        collector.database.readings.retain(|id, _| is_held(id));
        collector.ever_stored.retain(is_held);
        broker.seen.retain(|id, _| is_held(id));
        broker.dropped.retain(is_held);
    }
}

#[test]
fn every_reading_is_stored_whatever_breaks() {
    for seed in 0..12 {
        Chaos::run(seed, 12 * HOUR, 150, 10 * MINUTE);
    }
}

/// A year for each seed.
#[test]
fn slow_every_reading_is_stored_through_years_of_faults() {
    std::thread::scope(|scope| {
        for seed in 1000..1005 {
            scope.spawn(move || Chaos::run(seed, 365 * 24 * HOUR, 1500, 24 * HOUR));
        }
    });
}
