fn main() {
    // The algorithm modules are never unloaded. They keep a pointer to the provider's random
    // function, and the provider keeps the list of them, so it must stay in memory too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
