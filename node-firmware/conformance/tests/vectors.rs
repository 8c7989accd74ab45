//! frames.csv is version 1 of the radio frame. Nodes in the field use it, so it never changes.

use std::collections::HashMap;

use pqiot_conformance::firmware;
use pqiot_radio::{
    frame::{Climate, Fault, Frame, Header, Report},
    link::Request,
    Key,
};

#[test]
fn firmware_and_gateway_agree_with_the_vectors() {
    let mut lines = include_str!("../frames.csv").lines();
    let columns = lines.next().unwrap();
    assert_eq!(lines.clone().count(), 4);
    for line in lines {
        let row: HashMap<_, _> = columns.split(',').zip(line.split(',')).collect();
        let bytes = |column| hex::decode(row[column]).unwrap();
        macro_rules! number {
            ($column:ident) => {
                row[stringify!($column)].parse().unwrap()
            };
        }
        let key = Key(bytes("key").try_into().unwrap());
        let header = Header {
            network: number!(network),
            address: number!(address),
            epoch: number!(epoch),
            counter: number!(counter),
            sequence: number!(sequence),
        };
        let climate = Climate { temperature: number!(temperature), humidity: number!(humidity) };
        let report = Report {
            age_ms: number!(age_ms),
            interval_s: number!(interval_s),
            supply_mv: number!(supply_mv),
            climate: Fault::from_code(number!(fault)).map_or(Ok(climate), Err),
        };
        let (reading, answer) = (bytes("reading"), bytes("acknowledgement"));

        assert_eq!(firmware::reading(&key, &header, &report), reading);
        let Frame::Reading(sealed) = Frame::parse(&reading) else { panic!("{line}") };
        assert_eq!((sealed.header, sealed.open(&key)), (header, Some(report)));

        assert_eq!(header.acknowledge(&key), answer);
        assert!(firmware::acknowledges(&key, &header, &answer));

        let on_the_line = bytes("acknowledgement_on_the_line");
        assert_eq!(Request::Transmit(&answer).encode(), on_the_line);
        assert_eq!(firmware::decode(&on_the_line), [[&[3], &answer[..]].concat()]);
    }
}
