//! The m4 suite.

use crate::{data::Data, m4::M4};

pub fn sentences(data: &Data) -> Vec<String> {
    let Some(M4 { firmware, connections, .. }) = M4::of(data) else { return Vec::new() };
    let counted = match firmware.emulated {
        true => "We counted instructions, by the emulator's clock with -icount shift=0, to the nearest 40",
        false => "We read the processor's cycle counter",
    };
    let mut sentences = vec![
        format!(
            "The figures for a Cortex-M4 come from release {} of pqiot's firmware on {}, with {}, compiled by {}.",
            firmware.release, firmware.board, firmware.libraries, firmware.compilers
        ),
        format!("{counted}, without the time asleep and with interrupts."),
        "The firmware restarted for each sample, which had new keys; a signed message had 59 bytes.".to_owned(),
        "Stack use is the depth to which a painted stack was overwritten, heap use the allocator's peak, and flash the size of the algorithm's code and constants without Keccak.".to_owned(),
    ];
    sentences.extend((!connections.is_empty()).then(|| {
        "Its connections led over TCP and SLIP on a UART to Mosquitto, used TLS 1.3 with ChaCha20-Poly1305 and certificates at both ends from one root, \
         and ended with MQTT's CONNACK; the certificates were the same for all samples of a series."
            .to_owned()
    }));
    sentences
}
