#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| gatefold::fuzzing::tolerant(text));
