//! Every KEM implementation against its published known answers, through the same calls as
//! the benchmark and the provider. scripts/check runs this on each kind of processor.

mod randomness;

use pqiot_algorithms::{find, Algorithm, Exchange, Implementation, Workload, CATALOGUE};
use randomness::Source;

/// SHA-256 of the first record of NIST's known-answer file, as published in liboqs 0.13's
/// kats.json and PQClean's META.yml.
const NIST_RECORDS: [(&str, &str); 8] = [
    ("Kyber512", "bb0481d3325d828817900b709d23917cefbc10026fc857f098979451f67bb0ca"),
    ("LightSaber", "dc2233ae221cfabbb1db5ab1a76c93967d37de9f87a8092561f95ab28eff6061"),
    ("NTRU-HPS-2048-509", "fc314366fbe795e2db6d29abb9f5b2ff43f0f608d0bd66161f9450364f0d271b"),
    ("ntrulpr653", "1b24f14e46c7a2fe7d3b5b1d15f5d901311e1a94d64d35ee2e17a6deb7a75d61"),
    ("FrodoKEM-640-AES", "c1f006531583896c47416e10707d1c8e487fe549df304d7a9c43155d5e47b8b6"),
    ("ML-KEM-512", "c70041a761e01cd6426fa60e9fd6a4412c2be817386c8d0f3334898082512782"),
    ("ML-KEM-768", "5352539586b6c3df58be6158a6250aeff402bd73060b0a3de68850ac074c17c3"),
    ("ML-KEM-1024", "f580d851e5fb27e6876e5e203fa18be4cdbfd49e05d48fec3d3992c8f43a13e6"),
];

/// RFC 7748, section 6.1: both secret keys, both public keys, the shared secret.
const X25519: [&str; 5] = [
    "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a",
    "5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb",
    "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a",
    "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
    "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
];

/// RFC 5903, section 8.1: both secret keys, the first public key, the shared secret.
const P256: [&str; 4] = [
    "c88f01f510d9ac3f70a292daa2316de544e9aab8afe84049c62a9c57862d1433",
    "c6ef9c5d78ae012a011164acb397ce2088685d8f06bf9be0b283ab46476bee53",
    "04dad0b65394221cf9b051e1feca5787d098dfe637fc90b9ef945d0c3772581180\
       5271a0461cdb8252d61f1c456fa3e59ab1f45b33accf5f58389e0577b8990bb3",
    "d6840f6b42f6edafd13116e0e12565202fef8e9ece7dce03812464d04b9442de",
];

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text).unwrap()
}

fn first_nist_seed() -> Vec<u8> {
    Source::nist(&Vec::from_iter(0..48)).draw(48)
}

fn exchange(algorithm: &Algorithm, implementation: &Implementation, source: Source) -> Exchange {
    let mut exchange = Exchange::new(algorithm, implementation).unwrap();
    randomness::install(source);
    for operation in algorithm.operations() {
        exchange.run(operation).unwrap();
    }
    assert_eq!(exchange.sent_secret, exchange.received_secret);
    let secret_key = exchange.kem.secret_key().unwrap();
    assert_eq!(secret_key.len(), algorithm.secret_key_bytes);
    println!("{} {}", algorithm.name, implementation.label());
    exchange
}

fn scripted<const N: usize>(name: &str, script: [Vec<u8>; N]) -> Exchange {
    let algorithm = find(name).unwrap();
    exchange(algorithm, algorithm.primary(), Source::Script(script.into()))
}

#[test]
fn no_kem_lacks_a_known_answer() {
    let mut tested = NIST_RECORDS.map(|(name, _)| name).to_vec();
    tested.extend(["X25519MLKEM768", "X25519", "P-256"]);
    for kem in CATALOGUE.iter().filter(|a| a.tls_group().is_some()) {
        assert!(tested.contains(&kem.name), "{}", kem.name);
    }
}

#[test]
fn nist_records_match() {
    let seed = first_nist_seed();
    for (name, published) in NIST_RECORDS {
        let algorithm = find(name).unwrap();
        for implementation in algorithm.implementations {
            let done = exchange(algorithm, implementation, Source::nist(&seed));
            let mut record = "count = 0\n".to_owned();
            for (label, value) in [
                ("seed", &seed),
                ("pk", &done.public_key),
                ("sk", &done.kem.secret_key().unwrap()),
                ("ct", &done.ciphertext),
                ("ss", &done.sent_secret),
            ] {
                record += &format!("{label} = {}\n", hex::encode_upper(value));
            }
            let digest = hex::encode(openssl::sha::sha256(record.as_bytes()));
            assert_eq!(digest, published, "{name} {}", implementation.label());
        }
    }
}

#[test]
fn x25519_matches_rfc_7748() {
    let [alice, bob, alice_public, bob_public, secret] = X25519.map(bytes);
    let done = scripted("X25519", [alice, bob]);
    assert_eq!(done.public_key, alice_public);
    assert_eq!(done.ciphertext, bob_public);
    assert_eq!(done.sent_secret, secret);
}

#[test]
fn p256_matches_rfc_5903() {
    let [initiator, responder, public_key, secret] = P256.map(bytes);
    // OpenSSL's portable curve code draws blinding values between the two keys, so each key
    // gets a script of its own.
    let algorithm = find("P-256").unwrap();
    let mut done = Exchange::new(algorithm, algorithm.primary()).unwrap();
    for (operation, key) in
        algorithm.operations().into_iter().zip([Some(initiator), Some(responder), None])
    {
        randomness::install(Source::Script(key.into_iter().collect()));
        done.run(operation).unwrap();
    }
    assert_eq!(done.public_key, public_key);
    assert_eq!(done.sent_secret, secret);
    assert_eq!(done.received_secret, secret);
}

/// The hybrid has no vectors of its own: it must be those of its two halves, side by side.
#[test]
fn the_hybrid_joins_both_known_answers() {
    let [alice, bob, alice_public, bob_public, secret] = X25519.map(bytes);
    let mut nist = Source::nist(&first_nist_seed());
    let (key_seed, message) = (nist.draw(64), nist.draw(32));
    let half = scripted("ML-KEM-768", [key_seed.clone(), message.clone()]);
    let whole = scripted("X25519MLKEM768", [key_seed, alice, message, bob]);
    assert_eq!(whole.public_key, [half.public_key, alice_public].concat());
    assert_eq!(whole.ciphertext, [half.ciphertext, bob_public].concat());
    assert_eq!(whole.sent_secret, [half.sent_secret, secret].concat());
}
