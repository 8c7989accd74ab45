//! For `make fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pqiot_conformance::check_parsers(bytes));
