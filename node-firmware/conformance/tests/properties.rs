use ascon_aead::{
    aead::{Aead, KeyInit},
    AsconAead128,
};
use pqiot_conformance::{check_parsers, decode, firmware};
use pqiot_radio::{
    ascon,
    frame::{Climate, Fault, Frame, Header, Report},
    link, Key,
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

prop_compose! {
    fn headers()((network, address, epoch, counter, sequence) in any::<(u8, u8, u32, u32, u32)>()) -> Header {
        Header { network, address, epoch, counter, sequence }
    }
}

prop_compose! {
    fn reports()((age_ms, interval_s, supply_mv, temperature, humidity) in any::<(u32, u16, u16, i16, u16)>(), fault in 0..5u8) -> Report {
        let climate = Fault::from_code(fault).map_or(Ok(Climate { temperature, humidity }), Err);
        Report { age_ms, interval_s, supply_mv, climate }
    }
}

fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[bit / 8] ^= 1 << (bit % 8);
    bytes
}

fn open(key: &Key, frame: &[u8]) -> Option<Report> {
    let Frame::Reading(sealed) = Frame::parse(frame) else { return None };
    sealed.open(key)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, cases: 128, ..Default::default() })]

    /// The frames use 0 and 13 bytes.
    #[test]
    fn both_ascons_agree_with_the_crate_at_every_length(key: [u8; 16], nonce: [u8; 16], text in vec(any::<u8>(), 60)) {
        for text in (0..=text.len()).map(|size| &text[..size]) {
            let expected = AsconAead128::new(&key.into()).encrypt(&nonce.into(), text).unwrap();
            prop_assert_eq!(&firmware::seal(&Key(key), &nonce, text), &expected);
            prop_assert_eq!(&ascon::seal(&Key(key), &nonce, text), &expected);
            prop_assert_eq!(ascon::open(&Key(key), &nonce, &expected).unwrap(), text);
        }
    }

    #[test]
    fn a_frame_opens_only_whole_and_unchanged(key in any::<[u8; 16]>().prop_map(Key), header in headers(), report in reports()) {
        let (reading, answer) = (firmware::reading(&key, &header, &report), header.acknowledge(&key));
        prop_assert_eq!(open(&key, &reading), Some(report));
        prop_assert!((0..8 * reading.len()).all(|bit| open(&key, &flipped(&reading, bit)).is_none()));
        prop_assert!((0..reading.len()).all(|size| open(&key, &reading[..size]).is_none()));
        prop_assert!(firmware::acknowledges(&key, &header, &answer));
        prop_assert!((0..8 * answer.len()).all(|bit| !firmware::acknowledges(&key, &header, &flipped(&answer, bit))));
    }

    #[test]
    fn an_answer_is_bound_to_its_reading_and_its_direction(key in any::<[u8; 16]>().prop_map(Key), header in headers(), report in reports()) {
        // Where the two addresses are the same, only the flag tells the directions apart.
        let header = Header { address: header.network, ..header };
        let (reading, answer) = (firmware::reading(&key, &header, &report), header.acknowledge(&key));
        prop_assert_ne!(&reading[..16], &answer[..16]);
        prop_assert_eq!(Frame::parse(&answer), Frame::Acknowledgement);
        prop_assert!(!firmware::acknowledges(&key, &header, &reading[..answer.len()]));
        let answers = |sent| firmware::acknowledges(&key, &sent, &answer);
        let (retry, next, restarted) = (Header { counter: header.counter ^ 1, ..header }, Header { sequence: header.sequence ^ 1, ..header }, Header { epoch: header.epoch ^ 1, ..header });
        prop_assert_eq!([retry, next, restarted].map(answers), [true, false, false]);
    }

    #[test]
    fn noise_costs_only_the_message_that_it_hits(messages in vec(vec(any::<u8>(), 1..=66), 3), noise in vec(any::<u8>(), 0..300), bit: prop::sample::Index) {
        let [first, hit, last] = [0, 1, 2].map(|at| link::wrap(&messages[at]));
        let inside = 8 + bit.index(8 * (hit.len() - 2));
        let line = [first, noise, flipped(&hit, inside), last].concat();
        let expected = [&messages[0][..], &messages[2]];
        prop_assert_eq!(decode(&line), expected);
        prop_assert_eq!(firmware::decode(&line), expected);
    }

    #[test]
    fn no_input_breaks_a_parser(inputs in vec(vec(prop_oneof![any::<u8>(), 0..4u8, 0x80..0x84u8], 0..160), 40)) {
        inputs.iter().for_each(|bytes| check_parsers(bytes));
    }
}
