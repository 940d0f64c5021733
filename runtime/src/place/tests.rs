//! The range allocator against a bitmap, and the pool against the emulated device's own counts.

use std::ops::Range;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Pool;
use crate::DeviceAddress;
use crate::backend::{Backend, Emulated, Fault, Memory, Stream};
use crate::ranges::Ranges;

const MIB: usize = 1 << 20;

fn pool(capacity: usize, memory: Memory, cache_limit: usize) -> (Emulated, Pool) {
    let device = Emulated::with_capacity(capacity);
    (device.clone(), Pool::new(Arc::new(device), memory, cache_limit))
}

fn allocate(pool: &mut Pool, bytes: usize) -> Range<DeviceAddress> {
    let start = pool.allocate(bytes, 8).unwrap();
    start..start + bytes
}

#[test]
fn ranges_merge_fit_best_and_keep_alignment_slack() {
    let mut ranges = Ranges::default();
    [1..10, 20..40, 10..20, 50..55].into_iter().for_each(|range| ranges.add(range));
    assert_eq!(ranges.take(5, 1), Some(50));
    assert_eq!(ranges.take(8, 16), Some(16));
    assert_eq!((ranges.take(17, 1), ranges.take(usize::MAX, 8), ranges.total()), (None, None, 31));
    assert_eq!([39, 40, 16].map(|end| ranges.take_tail(end)), [39, 24, 1]);
}

#[test]
#[should_panic(expected = "freed twice")]
fn freeing_a_range_twice_is_caught() {
    let mut ranges = Ranges::default();
    [0..10, 9..12].into_iter().for_each(|range| ranges.add(range));
}

#[test]
fn many_small_allocations_need_few_driver_calls() {
    let (_, mut pool) = pool(1 << 30, Memory::Device, 0);
    for _ in 0..100_000 {
        allocate(&mut pool, 256);
    }
    assert_eq!(pool.statistics().live_bytes, 25_600_000);
    assert!(pool.statistics().driver_allocations <= 8, "{:?}", pool.statistics());
}

#[test]
fn a_cached_slab_serves_a_similar_request_and_not_a_tiny_one() {
    let (device, mut pool) = pool(64 * MIB, Memory::Device, 32 * MIB);
    let graph = allocate(&mut pool, 16 * MIB);
    pool.release(graph.start + MIB..graph.end);
    pool.release(graph.start..graph.start + MIB);
    let tiny = allocate(&mut pool, 8);
    let grown = allocate(&mut pool, 16 * MIB + 4096);
    assert_eq!((grown.start, pool.statistics().driver_allocations), (graph.start, 2));
    pool.release(grown);
    pool.release(tiny);
    pool.trim();
    assert_eq!((device.counts().live_bytes, pool.statistics().peak_live_bytes), (0, 16 * MIB + 4104));
}

#[test]
fn quarantined_memory_is_reused_and_poisoned_only_after_earlier_work() {
    let (device, mut pool) = pool(64 * MIB, Memory::Device, 32 * MIB);
    let first = allocate(&mut pool, 8);
    let byte = first.start;
    // SAFETY: the pool keeps the memory until the kernel has run.
    device.launch(Stream(0), move || unsafe { byte.as_ptr::<u8>().write(1) });
    pool.release_later(first.clone());
    assert_ne!(allocate(&mut pool, 8), first);
    device.wait_for_all().unwrap();
    pool.device_is_idle();
    assert_eq!(allocate(&mut pool, 8), first);
    // SAFETY: the CPU can read the emulated device's live memory.
    assert_eq!(unsafe { byte.as_ptr::<u8>().read() }, Emulated::POISON);
}

#[test]
fn the_pool_waits_for_the_device_rather_than_overfill_its_cache_or_fail() {
    for cache_limit in [MIB, 8 * MIB] {
        let (device, mut pool) = pool(8 * MIB, Memory::Device, cache_limit);
        let first = allocate(&mut pool, 5 * MIB);
        let kernel = Arc::new(());
        let held = Arc::clone(&kernel);
        device.launch(Stream(0), move || drop(held));
        pool.release_later(first);
        assert_eq!(Arc::strong_count(&kernel) == 1, cache_limit == MIB);
        allocate(&mut pool, 7 * MIB);
        assert_eq!(Arc::strong_count(&kernel), 1);
    }
}

#[test]
fn too_large_a_request_is_refused_with_both_sizes() {
    for memory in [Memory::Device, Memory::Managed] {
        let (_, mut pool) = pool(8 * MIB, memory, 8 * MIB);
        let cached = allocate(&mut pool, 64);
        pool.release(cached);
        for requested in [9 * MIB, usize::MAX - 7] {
            assert_eq!(pool.allocate(requested, 8), Err(Fault::OutOfMemory { requested, free: 8 * MIB }));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn ranges_agree_with_a_bitmap(steps in vec((any::<bool>(), 0..256_usize, 1..24_usize, 0..5_u32), 1..200)) {
        let (mut ranges, mut free) = (Ranges::default(), [false; 256]);
        for (adding, start, length, shift) in steps {
            let align = 1 << shift;
            if adding {
                let length = free[start..].iter().take(length).take_while(|&&free| !free).count();
                ranges.add(start..start + length);
                free[start..][..length].fill(true);
            } else if let Some(start) = ranges.take(length, align) {
                prop_assert!(start % align == 0 && !free[start..][..length].contains(&false));
                free[start..][..length].fill(false);
            } else {
                prop_assert!(free.windows(length + align - 1).all(|window| window.contains(&false)));
            }
            prop_assert_eq!(ranges.total(), free.iter().filter(|&&free| free).count());
        }
    }

    #[test]
    fn the_pool_keeps_its_books_and_its_forecasts(
        steps in vec((0..6_u8, prop_oneof![1..100_usize, 1..400_000_usize], 3..13_u32), 1..60),
        cache_limit in 0..6 * MIB,
    ) {
        let (device, mut pool) = pool(8 * MIB, Memory::Device, cache_limit);
        let mut live: Vec<Range<DeviceAddress>> = Vec::new();
        for (action, words, shift) in steps {
            let (bytes, align) = (words * 8, if action == 0 { 1 << shift } else { 256 });
            let mut leaving = Vec::new();
            if action >= 2 && !live.is_empty() {
                let whole = live.swap_remove(words % live.len());
                let cut = whole.start + if shift % 2 == 0 { 0 } else { bytes % (whole.end - whole.start) };
                live.extend(Some(whole.start..cut).filter(|kept| !kept.is_empty()));
                leaving.push(cut..whole.end);
            }
            let forecast = pool.would_fit_after(bytes, &leaving);
            for range in leaving {
                if action % 2 == 0 { pool.release(range) } else { pool.release_later(range) }
            }
            if action < 4 {
                let allocated = pool.allocate(bytes, align);
                prop_assert!(align != 256 || allocated.is_ok() == forecast);
                if let Ok(start) = allocated {
                    prop_assert_eq!(start.0 % align, 0);
                    prop_assert!(live.iter().all(|other| other.end <= start || start + bytes <= other.start));
                    live.push(start..start + bytes);
                }
            }
            prop_assert_eq!(pool.statistics().live_bytes, live.iter().map(|range| range.end - range.start).sum::<usize>());
            prop_assert!(pool.statistics().cached_bytes <= cache_limit);
        }
        drop(pool);
        prop_assert_eq!((device.counts().live_bytes, device.synchronize()), (0, Ok(())));
    }
}
