fn main() {
    let protocol = "../lib/protocol";
    cc::Build::new()
        .cpp(true)
        .std("gnu++14")
        .include(protocol)
        .files(["ascon", "frame", "line"].map(|name| format!("{protocol}/{name}.cpp")))
        .file("src/firmware.cpp")
        // Undefined behaviour, such as an index beyond an array, stops the test.
        .flag("-fsanitize=undefined,bounds-strict")
        .flag("-fsanitize-trap=all")
        .compile("firmware");
    println!("cargo:rerun-if-changed={protocol}");
    println!("cargo:rerun-if-changed=src/firmware.cpp");
}
