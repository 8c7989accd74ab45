extern crate std;

use alloc::{format, rc::Rc, vec, vec::Vec};
use core::cell::RefCell;
use std::collections::BTreeSet;

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use serde_json::{json, Value};

use crate::{Ack, Id, Now, Queue, Reading, Round, Sender};

const PAGE: usize = 1024;
const PAGES: usize = 8;
const UNDATED: Now = Now { uptime_ms: 5000, boot_ms: None };

/// NOR flash that outlasts its queue, and whose power can fail in the middle of any operation.
#[derive(Clone)]
struct Flash(Rc<RefCell<Chip>>);

struct Chip {
    bytes: Vec<u8>,
    /// The power fails when this many more bytes have changed.
    power: usize,
    /// Writing leaves these bytes as they are.
    stuck: Vec<usize>,
}

impl Flash {
    fn filled_with(byte: u8) -> Self {
        let chip = Chip { bytes: vec![byte; PAGES * PAGE], power: usize::MAX, stuck: Vec::new() };
        Self(Rc::new(RefCell::new(chip)))
    }

    fn open(&self) -> Queue<Self> {
        Queue::open(self.clone(), 0xab).unwrap()
    }
}

impl Chip {
    fn set(&mut self, address: usize, byte: u8) -> Result<(), NorFlashErrorKind> {
        self.power = self.power.checked_sub(1).ok_or(NorFlashErrorKind::Other)?;
        self.bytes[address] = byte;
        Ok(())
    }
}

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 1;

    fn read(&mut self, start: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        bytes.copy_from_slice(&self.0.borrow().bytes[start as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.0.borrow().bytes.len()
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = PAGE;

    /// A real page fades all at once, so this one is erased in no simple order.
    fn erase(&mut self, start: u32, end: u32) -> Result<(), Self::Error> {
        let mut chip = self.0.borrow_mut();
        assert_eq!((start as usize % PAGE, (end - start) as usize), (0, PAGE));
        (0..PAGE).try_for_each(|index| chip.set(start as usize + index * 37 % PAGE, 0xff))
    }

    fn write(&mut self, start: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        let mut chip = self.0.borrow_mut();
        (start as usize..).zip(bytes).try_for_each(|(address, &byte)| {
            let new = chip.bytes[address] & if chip.stuck.contains(&address) { 0xff } else { byte };
            chip.set(address, new)
        })
    }
}

fn ids_in(queue: &mut Queue<Flash>) -> Vec<Id> {
    queue.after((0, 0), usize::MAX).unwrap().iter().map(|reading| reading.id).collect()
}

fn ack(confirmed: &[Id], round: Option<&Round>) -> Ack {
    let readings = Vec::from_iter(confirmed.iter().map(|id| format!("{id}")));
    let answer = round.map(
        |round| json!({"probe": json!(round.probe)["id"], "time_ms": 5, "takes_batches": true}),
    );
    let json =
        json!({"version": 1, "readings": readings, "answer": answer, "mark": [7, 1], "later": {}});
    Ack::from_json(format!("{json}").as_bytes()).unwrap()
}

#[test]
fn no_power_cut_loses_a_stored_reading_or_repeats_an_id() {
    for seed in 0..40 {
        let (mut random, flash) = (fastrand::Rng::with_seed(seed), Flash::filled_with(0xff));
        let (mut stored, mut used) = (BTreeSet::new(), BTreeSet::new());
        for _ in 0..100 {
            flash.0.borrow_mut().power = random.usize(..3000);
            let mut queue = Queue::open(flash.clone(), random.u64(..)).unwrap();
            let found = BTreeSet::from_iter(ids_in(&mut queue).iter().map(|id| format!("{id}")));
            assert_eq!(stored.difference(&found).next(), None, "seed {seed}");
            assert_eq!((queue.waiting() as usize, queue.dropped()), (found.len(), 0));
            while queue.push(UNDATED, Some(80)).is_ok() {
                let ids = ids_in(&mut queue);
                let newest = format!("{}", ids[ids.len() - 1]);
                assert!(used.insert(newest.clone()) && stored.insert(newest), "seed {seed}");
                let confirmed = &ids[..ids.len().saturating_sub(random.usize(..40))];
                confirmed.iter().for_each(|id| _ = stored.remove(&format!("{id}")));
                if queue.release(confirmed).is_err() {
                    break;
                }
            }
        }
        assert!(used.len() > 500);
    }
}

#[test]
fn a_full_queue_drops_its_oldest_readings_and_remembers_how_many() {
    let flash = Flash::filled_with(0xff);
    let mut queue = flash.open();
    (0..1000).for_each(|_| queue.push(UNDATED, Some(80)).unwrap());
    let mut queue = flash.open();
    let sequences = Vec::from_iter(ids_in(&mut queue).iter().map(|id| id.sequence));
    assert_eq!(sequences, Vec::from_iter(queue.dropped()..1000));
    assert!(sequences.len() >= (PAGES - 1) * (PAGE / 48));
}

#[test]
fn what_another_firmware_has_left_in_the_flash_is_ignored() {
    for seed in 0..50 {
        let (mut random, flash) = (fastrand::Rng::with_seed(seed), Flash::filled_with(0));
        let length = random.usize(..=PAGES * PAGE);
        random.fill(&mut flash.0.borrow_mut().bytes[..length]);
        let mut queue = flash.open();
        (0..100).for_each(|_| queue.push(UNDATED, None).unwrap());
        assert_eq!((ids_in(&mut flash.open()).len(), queue.dropped()), (100, 0));
    }
}

#[test]
fn a_bad_cell_costs_at_most_its_own_reading() {
    let flash = Flash::filled_with(0xff);
    flash.0.borrow_mut().stuck = vec![0, 50, PAGE + 1];
    let mut queue = flash.open();
    (0..50).for_each(|_| queue.push(UNDATED, None).unwrap());
    assert_eq!(ids_in(&mut queue).len(), 50);
    flash.0.borrow_mut().bytes[3 * 48 + 2] ^= 1;
    let ids = ids_in(&mut queue);
    queue.release(&ids).unwrap();
    assert_eq!((ids.len(), queue.waiting(), queue.dropped()), (49, 0, 1));
}

#[test]
fn the_largest_numbers_fit_a_slot() {
    let id = Id { key_id: u64::MAX, epoch: u32::MAX, sequence: u32::MAX };
    let time = Now { uptime_ms: u64::MAX, boot_ms: None }.time();
    let record = (1u8, Reading { id, time, temperature: Some(i16::MIN) }, u32::MAX);
    assert!(postcard::to_allocvec(&record).unwrap().len() + 4 <= 44);
}

/// Two slots of version 1, as nodes in the field have them.
#[test]
fn the_stored_form_stays_as_it_is() {
    const STORED: &str = "\
        01ab0000000000000001000188270000aa5e9dd4ffffffffffffffffffffffffffffffffffffffffffffffffffffffff\
        01ab0000000000000001010088c7f1c2b1340105006eec16daffffffffffffffffffffffffffffffffffffffffffffff";
    let (written, stored) = (Flash::filled_with(0xff), Flash::filled_with(0xff));
    for (index, byte) in stored.0.borrow_mut().bytes[..STORED.len() / 2].iter_mut().enumerate() {
        *byte = u8::from_str_radix(&STORED[2 * index..][..2], 16).unwrap();
    }
    let mut queue = written.open();
    queue.push(UNDATED, None).unwrap();
    queue.push(Now { boot_ms: Some(1_800_000_000_000), ..UNDATED }, Some(-3)).unwrap();
    assert_eq!(written.0.borrow().bytes, stored.0.borrow().bytes);

    let mut queue = Queue::open(stored, 0xcd).unwrap();
    queue.push(UNDATED, Some(81)).unwrap();
    let packs = queue.after((0, 0), 9).unwrap().into_iter().map(|reading| {
        let now = Now { uptime_ms: 9000, boot_ms: None };
        serde_json::from_slice::<Value>(&reading.to_senml("barn", queue.epoch(), now, false))
            .unwrap()
    });
    let head =
        |id: &str| json!({"bn": "barn/barn/", "n": "id", "vs": format!("00000000000000ab-{id}")});
    let at = |id, time: f64| {
        let mut record = head(id);
        record["bt"] = time.into();
        record
    };
    let unset = json!({"n": "clock", "vs": "unset"});
    let expected = [
        json!([head("1-0"), {"n": "fault", "vs": "no answer"}, unset]),
        json!([at("1-1", 1_800_000_005.0), {"n": "temperature", "u": "Cel", "v": -0.75}]),
        json!([at("2-0", -4.0), {"n": "temperature", "u": "Cel", "v": 20.25}, unset]),
    ];
    assert_eq!(Vec::from_iter(packs), expected);
}

#[test]
fn a_reading_from_before_the_time_was_known_is_dated_afterwards() {
    let mut queue = Flash::filled_with(0xff).open();
    queue.push(UNDATED, Some(80)).unwrap();
    let now = Now { uptime_ms: 99_000, boot_ms: Some(1_800_000_000_000) };
    let pack = queue.after((0, 0), 1).unwrap()[0].to_senml("barn", queue.epoch(), now, true);
    let pack: Value = serde_json::from_slice(&pack).unwrap();
    assert_eq!(
        (&pack[0]["bt"], &pack[2]),
        (&json!(1_800_000_005.0), &json!({"n": "emulated", "vb": true}))
    );
}

#[test]
fn every_reading_arrives_over_a_lossy_link_and_none_is_released_before() {
    for seed in 0..30 {
        let (mut random, mut queue) =
            (fastrand::Rng::with_seed(seed), Flash::filled_with(0xff).open());
        let (mut sender, mut collected) = (Sender::new(0), BTreeSet::new());
        for second in 0..20_000 {
            let (now_ms, is_stormy) = (1000 * second, second < 6000);
            if is_stormy && second % 50 == 0 {
                queue.push(UNDATED, Some(80)).unwrap();
            }
            if is_stormy && random.u16(..500) == 0 {
                sender = Sender::new(random.u32(..));
            }
            let Some(round) = sender.poll(now_ms, &mut queue).unwrap() else { continue };
            let mut passes = || !is_stormy || random.u8(..3) > 0;
            let arrived = Vec::from_iter(
                round.readings.iter().map(|reading| reading.id).filter(|_| passes()),
            );
            collected.extend(arrived.iter().map(|id| id.sequence));
            let answered = passes().then_some(&round);
            if passes() {
                sender.handle_ack(now_ms, ack(&arrived, answered), &mut queue).unwrap();
            }
            let waiting = BTreeSet::from_iter(ids_in(&mut queue).iter().map(|id| id.sequence));
            assert_eq!(collected.union(&waiting).count() as u64, 120.min(second / 50 + 1));
        }
        assert_eq!((collected.len(), queue.waiting()), (120, 0), "seed {seed}");
    }
}

#[test]
fn only_the_answer_to_the_last_probe_tells_the_time() {
    let (mut sender, mut queue) = (Sender::new(0), Flash::filled_with(0xff).open());
    let rounds = [0, 10_000].map(|now_ms| sender.poll(now_ms, &mut queue).unwrap().unwrap());
    assert_eq!(rounds.map(|round| sender.time_in(&ack(&[], Some(&round)))), [None, Some(5)]);
}

#[test]
fn readings_wait_for_a_collector_and_refused_ones_hold_no_others_up() {
    let (mut sender, mut queue) = (Sender::new(0), Flash::filled_with(0xff).open());
    (0..60).for_each(|_| queue.push(UNDATED, Some(80)).unwrap());
    let mut sent = 0;
    for second in 0..7200 {
        let Some(round) = sender.poll(1000 * second, &mut queue).unwrap() else { continue };
        sent += round.readings.len();
        if second < 100 {
            assert_eq!(sent, 0);
            continue;
        }
        let ids = round.readings.iter().map(|reading| reading.id);
        let mut answer = ack(&Vec::from_iter(ids.filter(|id| id.sequence >= 40)), Some(&round));
        answer.refused.push(crate::ack::Refusal { reason: "no".into() });
        sender.handle_ack(1000 * second, answer, &mut queue).unwrap();
    }
    assert_eq!((queue.waiting(), sender.refusal()), (40, Some("no")));
    assert!((200..500).contains(&sent), "{sent}");
}
