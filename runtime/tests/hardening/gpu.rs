//! What ruins a process's use of its GPU. Each test has a process of its own, and harms no other user of the card.

use cudarc::driver::{CudaContext, sys};
use deepmap::{Config, Device, DeviceChoice};

use crate::{
    apart,
    fork::{STRANDED, in_a_child},
    harness::Series,
    loss::{Holdings, RESET, survive_a_reset, survive_a_stray_kernel},
};

fn gpu() -> Device {
    let mut config = Config::default();
    config.device = DeviceChoice::Cuda;
    Device::isolated(&config).unwrap()
}

/// What `cudaDeviceReset` does: it destroys this process's context.
fn reset_the_context(device: &Device) {
    // SAFETY: no work is running, and deepmap is all that holds anything in the context.
    unsafe { sys::cuDevicePrimaryCtxReset_v2(device.cuda_context().unwrap().cu_device()) }.result().unwrap();
}

fn assert_round_trip(device: &Device) {
    assert_eq!(device.copyin(Series::after(0, 1000)).unwrap().copyout().unwrap(), Series::after(0, 1000));
}

#[test]
#[ignore = "needs a GPU"]
fn after_a_kernel_has_faulted_every_call_says_so() {
    apart(|| survive_a_stray_kernel(&gpu(), "a kernel, has faulted"));
}

#[test]
#[ignore = "needs a GPU"]
fn after_a_reset_only_cleaning_up_succeeds() {
    apart(|| {
        let device = gpu();
        survive_a_reset(&device, || reset_the_context(&device));
    });
}

/// The context comes back under the same handle, and new allocations take the old addresses.
#[test]
#[ignore = "needs a GPU"]
fn after_a_reset_the_next_context_is_left_alone() {
    apart(|| {
        let old = gpu();
        let holdings = Holdings::on(&old);
        reset_the_context(&old);
        let _context = CudaContext::new(old.cuda_context().unwrap().ordinal()).unwrap();
        let new = gpu();
        let mut kept = Holdings::on(&new);
        Holdings::assert_nothing_is_allocated(&old, RESET);
        holdings.assert_useless(&old, RESET);
        drop(old);
        kept.series.values.fill(-1.0);
        kept.series.update_self().unwrap();
        assert_eq!(*kept.series, Series::after(0, 100));
        assert_round_trip(&new);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_forked_child_is_refused_and_its_parent_goes_on() {
    apart(|| {
        let device = gpu();
        let mut holdings = Some(Holdings::on(&device));
        in_a_child(|| {
            Holdings::assert_nothing_is_allocated(&device, STRANDED);
            holdings.take().unwrap().assert_useless(&device, STRANDED);
        });
        holdings.unwrap().series.update_self().unwrap();
        assert_round_trip(&device);
    });
}
