//! KEMs, through the same calls as the benchmark and the provider.

use pqiot_algorithms::{Exchange, Workload};
use pqiot_catalogue::{find, Algorithm, Implementation};

use crate::{
    bytes, line,
    randomness::{self, Source},
};

/// RFC 7748, section 6.1: both secret keys, both public keys, the shared secret.
const X25519: [&str; 5] = [
    "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a",
    "5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb",
    "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a",
    "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
    "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
];

/// RFC 5903, sections 8.1 and 8.2: both secret keys, the first public key, the shared secret.
const P256: [&str; 4] = [
    "c88f01f510d9ac3f70a292daa2316de544e9aab8afe84049c62a9c57862d1433",
    "c6ef9c5d78ae012a011164acb397ce2088685d8f06bf9be0b283ab46476bee53",
    "04dad0b65394221cf9b051e1feca5787d098dfe637fc90b9ef945d0c3772581180\
       5271a0461cdb8252d61f1c456fa3e59ab1f45b33accf5f58389e0577b8990bb3",
    "d6840f6b42f6edafd13116e0e12565202fef8e9ece7dce03812464d04b9442de",
];
const P384: [&str; 4] = [
    "099f3c7034d4a2c699884d73a375a67f7624ef7c6b3c0f160647b67414dce655e35b538041e649ee3faef896783ab194",
    "41cb0779b4bdb85d47846725fbec3c9430fab46cc8dc5060855cc9bda0aa2942e0308312916b8ed2960e4bd55a7448fc",
    "04667842d7d180ac2cde6f74f37551f55755c7645c20ef73e31634fe72b4c55ee6de3ac808acb4bdb4c88732aee95f41aa\
       9482ed1fc0eeb9cafc4984625ccfc23f65032149e0e144ada024181535a0f38eeb9fcff3c2c947dae69b4c634573a81c",
    "11187331c279962d93d604243fd592cb9d0a926f422e47187521287e7156c5c4d603135569b9e9d09cf5d4a270f59746",
];

pub const OTHERS: [&str; 5] =
    ["X25519", "P-256", "X25519MLKEM768", "SecP256r1MLKEM768", "SecP384r1MLKEM1024"];

/// The first record of a known-answer file.
pub fn record(algorithm: &Algorithm, implementation: &Implementation) -> String {
    let source = if algorithm.family == "HQC" { Source::hqc } else { Source::nist };
    let seed = source(&Vec::from_iter(0..48)).draw(48);
    randomness::install(source(&seed));
    let mut done = Exchange::new(algorithm, implementation).unwrap();
    algorithm.operations().into_iter().for_each(|operation| done.run(operation).unwrap());
    assert_eq!(done.sent_secret, done.received_secret);
    let lines = [
        line("seed", &seed),
        line("pk", &done.public_key),
        line("sk", &done.kem.secret_key().unwrap()),
        line("ct", &done.ciphertext),
        line("ss", &done.sent_secret),
    ];
    format!("count = 0\n{}", lines.concat())
}

/// OpenSSL's curve code may draw blinding values after a key, so each operation has its own script.
fn scripted(name: &str, keygen: &[&[u8]], encaps: &[&[u8]]) -> Exchange {
    let algorithm = find(name).unwrap();
    scripted_by(algorithm, algorithm.primary(), keygen, encaps)
}

fn scripted_by(
    algorithm: &Algorithm,
    by: &Implementation,
    keygen: &[&[u8]],
    encaps: &[&[u8]],
) -> Exchange {
    randomness::hook_libraries();
    let mut done = Exchange::new(algorithm, by).unwrap();
    for (operation, script) in algorithm.operations().into_iter().zip([keygen, encaps, &[]]) {
        randomness::install(Source::script(script));
        done.run(operation).unwrap();
    }
    assert_eq!(done.sent_secret, done.received_secret);
    // OpenSSL does not export a hybrid's secret key.
    if algorithm.family != "Hybrid ML-KEM" {
        assert_eq!(done.kem.secret_key().unwrap().len(), algorithm.secret_key_bytes);
    }
    done
}

#[test]
fn x25519_matches_rfc_7748() {
    let [alice, bob, alice_public, bob_public, secret] = X25519.map(bytes);
    let done = scripted("X25519", &[&alice], &[&bob]);
    assert_eq!(
        (done.public_key, done.ciphertext, done.sent_secret),
        (alice_public, bob_public, secret)
    );
}

#[test]
fn p256_matches_rfc_5903() {
    let [initiator, responder, public_key, secret] = P256.map(bytes);
    let done = scripted("P-256", &[&initiator], &[&responder]);
    assert_eq!((done.public_key, done.sent_secret), (public_key, secret));
}

/// A hybrid has no vectors of its own: it must be those of its two halves, side by side.
#[test]
fn each_hybrid_joins_two_known_answers() {
    let mut nist = Source::nist(&Source::nist(&Vec::from_iter(0..48)).draw(48));
    let (key_seed, message) = (nist.draw(64), nist.draw(32));
    for (name, half, curve, curve_first) in [
        ("X25519MLKEM768", "ML-KEM-768", [0, 1, 2, 4].map(|index| X25519[index]), false),
        ("SecP256r1MLKEM768", "ML-KEM-768", P256, true),
        ("SecP384r1MLKEM1024", "ML-KEM-1024", P384, true),
    ] {
        let [first, second, public_key, secret] = curve.map(bytes);
        let join = |half, curve| if curve_first { [curve, half] } else { [half, curve] };
        let secret_key_bytes = find(half).unwrap().secret_key_bytes + first.len();
        assert_eq!(find(name).unwrap().secret_key_bytes, secret_key_bytes);
        let half = scripted(half, &[&key_seed], &[&message]);
        let expected = [join(half.public_key, public_key), join(half.sent_secret, secret)];
        let hybrid = find(name).unwrap();
        for by in hybrid.implementations {
            let whole = scripted_by(hybrid, by, &[&key_seed, &first], &[&message, &second]);
            assert_eq!(
                [whole.public_key, whole.sent_secret],
                expected.each_ref().map(|parts| parts.concat()),
                "{name}"
            );
        }
    }
}
