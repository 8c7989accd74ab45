//! Makes an ack fit into the broker's packets.

use pqiot_protocol::Ack;

/// Half of what a gateway accepts.
const MAX_BYTES: usize = 256 << 10;

/// Returns the payloads of acks that together say what `ack` says, with its answer last. Only what
/// a gateway will send again is ever left out.
pub fn split(ack: Ack, max_bytes: usize) -> Vec<Vec<u8>> {
    let mut payloads = Vec::new();
    add(ack, max_bytes.min(MAX_BYTES), &mut payloads);
    payloads
}

fn add(mut ack: Ack, max_bytes: usize, payloads: &mut Vec<Vec<u8>>) {
    let payload = ack.to_json();
    if payload.len() <= max_bytes {
        return payloads.push(payload);
    }
    let mut first = Ack::default();
    first.mark = ack.mark;
    let items = ack.readings.len() + ack.benchmarks.len() + ack.refused.len() + ack.batches.len();
    if !ack.refused.is_empty() && !ack.batches.is_empty() {
        // A batch's id confirms all that is not refused beside it, so the two cannot be parted.
        ack.batches.clear();
        return add(ack, max_bytes, payloads);
    } else if items + usize::from(ack.answer.is_some()) > 1 {
        let mut count = items.div_ceil(2);
        first.readings = take(&mut ack.readings, &mut count);
        first.refused = take(&mut ack.refused, &mut count);
        first.batches = take(&mut ack.batches, &mut count);
        first.benchmarks = take(&mut ack.benchmarks, &mut count);
        add(first, max_bytes, payloads);
    } else if !shorten(&mut ack) {
        return payloads.push(payload);
    }
    add(ack, max_bytes, payloads);
}

/// Takes up to `count` items from the front, and lowers `count` by as many.
fn take<T>(items: &mut Vec<T>, count: &mut usize) -> Vec<T> {
    let taken = Vec::from_iter(items.drain(..items.len().min(*count)));
    *count -= taken.len();
    taken
}

/// Shortens a reason, or leaves the oldest run out of a history. Returns false if it cannot.
fn shorten(ack: &mut Ack) -> bool {
    let history = ack.answer.as_mut().and_then(|answer| answer.history.as_mut());
    match history.filter(|history| !history.is_empty()) {
        Some(history) => {
            history.remove(0);
            true
        }
        None => ack.refused.first_mut().and_then(|refusal| refusal.reason.pop()).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use pqiot_protocol::{Answer, Mark, Refusal};

    use super::*;

    fn parts(ack: &Ack, max_bytes: usize) -> Vec<Ack> {
        let payloads = split(ack.clone(), max_bytes);
        assert!(payloads.iter().all(|payload| payload.len() <= max_bytes));
        Vec::from_iter(payloads.iter().map(|payload| Ack::from_json(payload).unwrap()))
    }

    #[test]
    fn small_packets_carry_every_id_in_order_and_then_the_answer_with_the_newest_runs() {
        let history = Vec::from_iter((0..32).map(|run| Mark { run: !run, commits: 100_000 }));
        let mut ack = Ack::default();
        ack.readings.extend((0..1000).map(|sequence| format!("00000000000000ab-1-{sequence}")));
        (ack.batches, ack.mark) = (vec![7, 8], history.last().copied());
        ack.answer = Some(Answer {
            probe: 1,
            time_ms: Some(1 << 40),
            takes_batches: true,
            history: Some(history.clone()),
        });
        assert_eq!(parts(&ack, 1 << 20), [ack.clone()]);

        let parts = parts(&ack, 300);
        assert!(parts.iter().flat_map(|part| &part.readings).eq(&ack.readings));
        assert!(parts.iter().flat_map(|part| &part.batches).eq(&ack.batches));
        assert!(parts.iter().all(|part| part.mark == ack.mark));
        let (last, others) = parts.split_last().unwrap();
        let kept = last.answer.as_ref().unwrap().history.as_ref().unwrap();
        assert!(kept.len() > 4 && history.ends_with(kept));
        assert!(others.iter().all(|part| part.answer.is_none()));
    }

    #[test]
    fn a_batch_is_never_confirmed_apart_from_its_refusals() {
        let mut ack = Ack::default();
        ack.batches.push(7);
        ack.refused
            .extend((0..3).map(|id| Refusal { id: id.to_string(), reason: "°".repeat(200) }));
        let parts = parts(&ack, 200);
        assert_eq!(parts.iter().flat_map(|part| &part.refused).count(), 3);
        assert!(parts.iter().all(|part| part.batches.is_empty()));
    }
}
