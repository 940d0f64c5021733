//! Takes the program that needs a GPU out of the Rust guide, for `gpu.rs`.

use std::{env, fs, path::Path};

const PAGE: &str = "../../docs/rust.md";

fn main() {
    println!("cargo::rerun-if-changed={PAGE}");
    let page = fs::read_to_string(PAGE).expect("the guide can be read");
    let (_, rest) = page.split_once("```rust,no_run\n").expect("the guide has a program that doctests cannot run");
    let (program, _) = rest.split_once("```").expect("its block ends");
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("kernel.rs"), program).expect("cargo's folder can be written");
}
