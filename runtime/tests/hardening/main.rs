//! Faults, bad descriptions, the limits of docs/limits.md, and the life of a process.
//!
//! With `--include-ignored` it takes the module `gpu`, the tests named `huge`, which need 32 GiB on each side, and the
//! long `soak`.
#![cfg(not(loom))]

mod descriptions;
mod eviction;
mod faults;
mod fork;
mod gpu;
#[path = "../engine/harness/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the engine's tests use the rest")]
mod harness;
mod loss;
mod repairs;
mod sizes;
mod trial;
mod workload;

use deepmap::{Config, Device, backend::Emulated};

static KERNELS: [&harness::Kernel; 1] = [&loss::STRAY];

/// Runs the calling test in a process of its own, which is killed if it hangs.
#[track_caller]
fn apart(body: impl FnOnce()) {
    let Some(output) = harness::in_a_new_process(|| {
        // SAFETY: it only sets a timer.
        unsafe { libc::alarm(900) };
        body();
    }) else {
        return;
    };
    let [printed, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success() && printed.contains("1 passed"), "{}\n{printed}\n{errors}", output.status);
}

fn emulated() -> Device {
    Device::on_emulated(Emulated::new(), &Config::default()).unwrap()
}
