//! Every module's build script.

fn main() {
    // See glue/src/host.rs.
    for symbol in
        ["OQS_CPU_has_extension", "OQS_randombytes", "PQCRYPTO_RUST_randombytes", "randombytes"]
    {
        println!("cargo:rustc-link-arg=-Wl,--wrap={symbol}");
    }
    // Export nothing of the libraries, and leave no symbol for another module to fill.
    println!("cargo:rustc-link-arg=-Wl,--exclude-libs=ALL,--no-undefined");
    // rustc lists pqcrypto's own PQCRYPTO_RUST_randombytes for export, and nothing links it any more.
    println!("cargo:rustc-link-arg=-Wl,--undefined-version");
    println!("cargo:rerun-if-changed=../link.rs");
}
