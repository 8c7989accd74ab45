//! Tells the linker where memory.x is, and the firmware what it was built from.

use std::{env, process::Command};

const LIBRARIES: [&str; 7] = [
    "pqcrypto-mlkem",
    "pqcrypto-mldsa",
    "pqcrypto-falcon",
    "x25519-dalek",
    "chacha20poly1305",
    "rustls",
    "smoltcp",
];

fn main() {
    println!("cargo:rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo:rerun-if-changed=memory.x");
    // Inside a crate, an archive's objects lose its name, by which memory.x tells the algorithms apart.
    for archive in include_str!("memory.x").split("*lib").skip(1) {
        println!("cargo:rustc-link-lib=static={}", archive.split_once(".a:").expect(archive).0);
    }

    let lock = include_str!("../Cargo.lock");
    let libraries = LIBRARIES.map(|name| {
        let (_, rest) = lock.split_once(&format!("name = \"{name}\"\nversion = \"")).expect(name);
        format!("{name} {}", rest.split('"').next().expect(name))
    });
    println!("cargo:rustc-env=LIBRARIES={}", libraries.join(", "));

    let version = |program: &str, flag| {
        let output = Command::new(program).arg(flag).output().expect(program).stdout;
        String::from_utf8_lossy(&output).trim().to_owned()
    };
    println!(
        "cargo:rustc-env=COMPILERS={}; arm-none-eabi-gcc {} {} -O3, and -O2 for Falcon",
        version(&env::var("RUSTC").expect("cargo sets it"), "--version"),
        version("arm-none-eabi-gcc", "-dumpfullversion"),
        env::var("CFLAGS_thumbv7em_none_eabihf").expect("scripts/firmware-m4 sets it"),
    );
}
