//! Random graphs and random sequences of calls, against plain CPU models.
//!
//! Runs are seeded. `PROPTEST_CASES` makes them longer, and `PROPTEST_RNG_SEED` makes them different.

#![cfg(not(loom))]

mod memory;
mod pools;
mod queues;
mod reuse;
mod round_trip;
mod sections;
mod sequences;
mod several_roots;
mod sharing;
mod surveys;
mod trades;
mod wide;

use std::num::NonZeroUsize;

use deepmap::{
    Config, Device,
    backend::{Counts, Emulated},
};
use proptest::{prelude::*, test_runner::RngSeed};

fn seeded(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

fn config(threads: usize, chunk_bytes: usize) -> Config {
    let mut config = Config::default();
    (config.threads, config.chunk_bytes) = (NonZeroUsize::new(threads), chunk_bytes);
    config
}

/// Mostly tiny chunks, so that batches are cut everywhere.
fn any_config() -> impl Strategy<Value = Config> {
    (1..5usize, prop_oneof![3 => 64..200usize, 1 => 200..5000usize]).prop_map(|(threads, bytes)| config(threads, bytes))
}

/// Runs `body` on a device of its own, and checks that it leaves nothing behind.
fn on_a_device<R>(config: &Config, body: impl FnOnce(&Device, &Emulated) -> R) -> R {
    on_emulated(Emulated::new(), config, body)
}

fn on_emulated<R>(emulated: Emulated, config: &Config, body: impl FnOnce(&Device, &Emulated) -> R) -> R {
    let device = Device::on_emulated(emulated.clone(), config).unwrap();
    let result = body(&device, &emulated);
    device.wait().unwrap();
    let statistics = device.statistics();
    assert_eq!((statistics.blocks, statistics.live_bytes, statistics.bookkeeping_bytes), (0, 0, 0));
    drop(device);
    let Counts { live_bytes, pinned_bytes, live_streams, live_events, .. } = emulated.counts();
    assert_eq!((live_bytes, pinned_bytes, live_streams, live_events), (0, 0, 0, 0));
    result
}
