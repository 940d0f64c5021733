//! Rule 13, and what many small blocks cost.

use deepmap::{
    Config, Device, Error, ErrorKind, Mirror, Parts, Queue, Result,
    backend::{Emulated, Fault},
};

use crate::harness::{Series, device, device_with, flat, ramp};

const MIB: usize = 1 << 20;

#[test]
fn a_hundred_thousand_rows_cost_under_200_copies_and_10_allocations() -> Result<()> {
    let device = device();
    let expected = Vec::from_iter((0..100_000).map(|row| vec![f64::from(row); 1 + row as usize % 31]));
    let mut rows = device.copyin(expected.clone())?;
    assert_eq!(device.statistics().blocks, 100_002);
    rows.iter_mut().for_each(|row| row.fill(-1.0));
    assert!(rows.copyout()? == expected);
    let statistics = device.statistics();
    assert!(statistics.driver_copies < 200 && statistics.driver_allocations < 10, "{statistics:?}");
    Ok(())
}

#[derive(Mirror, Clone, PartialEq)]
struct Particle {
    mass: f32,
    is_alive: bool,
}

#[test]
fn a_million_link_free_structs_are_one_block() -> Result<()> {
    let (device, particle) = (device(), Particle { mass: 2.0, is_alive: true });
    let mut particles = device.copyin(vec![particle.clone(); 1_000_000])?;
    let statistics = device.statistics();
    assert!(statistics.blocks == 2 && statistics.bookkeeping_bytes < 100_000, "{statistics:?}");
    particles.fill(Particle { mass: 0.0, is_alive: false });
    assert!(particles.copyout()?.iter().all(|other| *other == particle));
    Ok(())
}

#[test]
fn statistics_follow_what_is_held_and_moved() -> Result<()> {
    let (device, mut u, mut v) = (device(), ramp(128), ramp(256));
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(flat(&mut u))?;
        device.call().create(flat(&mut v))?;
        device.call().copyout(flat(&mut v))?;
    }
    let now = device.statistics();
    assert_eq!((now.blocks, now.live_bytes, now.peak_live_bytes), (1, 1024, 3072));
    assert_eq!((now.bytes_up, now.bytes_down, now.driver_copies, now.driver_allocations), (1024, 2048, 2, 1));
    Ok(())
}

#[test]
fn released_memory_is_reused_until_it_is_trimmed() -> Result<()> {
    let device = device();
    drop(device.copyin(vec![0u8; 4 * MIB])?);
    let first = device.statistics();
    drop(device.copyin(vec![0u8; 4 * MIB])?);
    assert!(first.cached_bytes >= 4 * MIB);
    assert_eq!(device.statistics().driver_allocations, first.driver_allocations);
    device.trim()?;
    assert_eq!((device.statistics().cached_bytes, device.statistics().staging_bytes), (0, 0));
    Ok(())
}

#[test]
fn the_cache_stays_within_its_limit() -> Result<()> {
    let device = device_with(|config| config.cache_limit = Some(5 * MIB));
    let arrays = [2, 3, 4, 6].map(|size| device.create(vec![0u8; size * MIB]));
    for array in arrays {
        drop(array?);
        assert!(device.statistics().cached_bytes <= 5 * MIB);
    }
    Ok(())
}

#[test]
fn staging_grows_on_need_and_stays_bounded() -> Result<()> {
    let device = device_with(|config| config.chunk_bytes = 4096);
    assert_eq!(device.statistics().staging_bytes, 0);
    drop(device.copyin(vec![vec![0u8; 1000]; 4000])?);
    assert!((1..=64 * 4096).contains(&device.statistics().staging_bytes));
    Ok(())
}

#[test]
fn a_dropped_device_gives_everything_back() -> Result<()> {
    let emulated = Emulated::new();
    {
        let device = Device::on_emulated(emulated.clone(), &Config::default())?;
        let queue = Queue::new(&device)?;
        drop(queue.copyin(vec![ramp(1000); 500])?.copyout_async(&queue)?);
        device.call().malloc(100)?;
    }
    let left = emulated.counts();
    assert_eq!((left.live_bytes, left.pinned_bytes, left.live_streams, left.live_events), (0, 0, 0, 0));
    Ok(())
}

/// A device of 32 MiB that would cache all of it.
fn small_device() -> Result<Device> {
    let mut config = Config::default();
    config.cache_limit = Some(usize::MAX);
    Device::on_emulated(Emulated::with_capacity(32 * MIB), &config)
}

fn series_of(mebibytes: usize) -> Series {
    Series { steps: 0, values: vec![1.0; mebibytes * MIB / 8] }
}

#[track_caller]
fn assert_lacks(error: &Error, mebibytes: usize) {
    let ErrorKind::Device(Fault::OutOfMemory { requested, free }) = *error.kind() else { panic!("{error}") };
    assert!(requested / MIB == mebibytes && free <= 32 * MIB, "{error}");
}

#[test]
fn out_of_memory_gives_both_sizes_and_the_value_back() -> Result<()> {
    let device = small_device()?;
    let failed = device.copyin(series_of(40)).unwrap_err();
    assert_lacks(&failed.error, 40);
    assert!(failed.value == series_of(40));
    assert_eq!((device.statistics().blocks, device.statistics().live_bytes), (0, 0));
    Ok(())
}

#[test]
fn the_cache_is_given_back_before_memory_runs_out() -> Result<()> {
    let device = small_device()?;
    drop(device.create(series_of(16))?);
    assert!(device.statistics().cached_bytes >= 16 * MIB);
    assert!(device.copyin(series_of(24))?.copyout()? == series_of(24));
    Ok(())
}

#[test]
fn growth_that_fits_only_without_the_vanished_block_succeeds() -> Result<()> {
    let device = small_device()?;
    let mut series = device.copyin(series_of(4))?;
    for mebibytes in [16, 20, 24] {
        series.values = series_of(mebibytes).values;
        series.update_device()?;
    }
    series.values.fill(0.0);
    assert!(series.copyout()? == series_of(24));
    Ok(())
}

#[test]
fn growth_that_does_not_fit_leaves_the_old_block_and_its_values() -> Result<()> {
    let device = small_device()?;
    let mut series = device.copyin(series_of(8))?;
    let mut old = std::mem::replace(&mut series.values, series_of(40).values);
    assert_lacks(&series.update_device_parts(&Parts::all()).unwrap_err(), 40);
    old.fill(0.0);
    series.values = old;
    assert!(series.copyout()? == series_of(8));
    Ok(())
}

#[test]
fn a_mesh_that_keeps_its_size_reuses_the_holes_that_its_cells_leave() -> Result<()> {
    for (capacity, most_held) in [(14 * MIB, 14 * MIB), (1024 * MIB, 32 * MIB)] {
        let (emulated, mut seed) = (Emulated::with_capacity(capacity), 1_usize);
        let device = Device::on_emulated(emulated.clone(), &Config::default())?;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % bound
        };
        let mut mesh = device.copyin(vec![ramp(1000); 1000])?;
        for step in 0..100 {
            (0..100).for_each(|_| mesh[below(1000)] = vec![f64::from(step); 500 + below(1000)]);
            mesh.update_device()?;
        }
        assert!(emulated.counts().live_bytes <= most_held, "{:?}", emulated.counts());
        let expected = mesh.clone();
        mesh.iter_mut().for_each(|cell| cell.fill(-1.0));
        assert!(mesh.copyout()? == expected);
    }
    Ok(())
}
