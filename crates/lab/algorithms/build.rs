//! Records how the cryptography is compiled, for run.json. The modules are built with the same
//! compilers, environment and optimisation level as this crate.

use std::{env, ffi::OsStr, process::Command};

fn main() {
    let compiler = cc::Build::new().get_compiler();
    let var = |name| env::var(name).unwrap_or_default();
    let rust_flags = format!(
        "-C opt-level={} {}",
        var("OPT_LEVEL"),
        without_paths(var("CARGO_ENCODED_RUSTFLAGS").split('\x1f'))
    );
    for (name, value) in [
        ("TARGET", var("TARGET")),
        ("C_COMPILER", version_of(compiler.path())),
        ("C_FLAGS", flags_of(&compiler)),
        ("RUST_COMPILER", version_of(var("RUSTC"))),
        ("RUST_FLAGS", rust_flags),
    ] {
        println!("cargo:rustc-env=PQIOT_BUILD_{name}={}", value.trim());
    }
    println!("cargo:rerun-if-changed=build.rs");
}

fn version_of(program: impl AsRef<OsStr>) -> String {
    let output = Command::new(program).arg("--version").output();
    let stdout = output.expect("the compiler runs").stdout;
    let text = String::from_utf8_lossy(&stdout);
    text.lines().next().unwrap_or_default().to_owned()
}

/// Returns the flags as GCC reports them if it can, since Buildroot's wrapper adds its own.
fn flags_of(compiler: &cc::Tool) -> String {
    let dry_run = compiler.to_command().args(["-###", "-E", "-x", "c", "/dev/null"]).output();
    let account = String::from_utf8_lossy(&dry_run.expect("the compiler runs").stderr).into_owned();
    let flags: Vec<String> = match account
        .lines()
        .find_map(|line| line.strip_prefix("COLLECT_GCC_OPTIONS="))
    {
        Some(quoted) => quoted.split(' ').map(|flag| flag.replace('\'', "")).collect(),
        None => compiler.args().iter().map(|flag| flag.to_string_lossy().into_owned()).collect(),
    };
    without_paths(flags.iter().map(String::as_str).filter(|&flag| flag != "-E"))
}

/// Paths would tie the program to the folders that it was built in, and show them in every report.
fn without_paths<'a>(flags: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(flags.filter(|flag| !flag.contains('/'))).join(" ")
}
