//! A device that is lost while the program holds all kinds of things on it.

use deepmap::{
    Clause, Device, ErrorKind, HostAddress, ManagedVec, Mapped, Mirror, Parts, Pinned, Queue, Release, Root,
};

use crate::harness::{Kernel, Series, assert_mentions, flat, ramp};

pub const RESET: &str = "context was reset";

/// Writes through a pointer that leads nowhere.
pub static STRAY: Kernel = Kernel {
    header: Series::cuda_header,
    cuda: "(Series* series) { *reinterpret_cast<volatile double*>(series->steps + 8) = 1; }",
    emulated: |_| panic!("a stray write"),
};

/// One of each thing that a program can hold, with memory in every cache.
pub struct Holdings {
    pub series: Mapped<Series>,
    queue: Queue,
    _pinned: Pinned<f64>,
    _managed: ManagedVec<f64>,
}

impl Holdings {
    pub fn on(device: &Device) -> Self {
        let (queue, rows) = (Queue::new(device).unwrap(), vec![ramp(3); 50_000]);
        queue.copyin(rows).unwrap().copyout().unwrap();
        let series = device.copyin(Series::after(0, 100)).unwrap();
        let (_pinned, _managed) = (Pinned::new(device, ramp(9)).unwrap(), ManagedVec::zeroed(device, 9).unwrap());
        Self { series, queue, _pinned, _managed }
    }

    /// Checks that each call which needs the device fails with `words`, that the host keeps its data, and that all can
    /// be dropped. Only a reset leaves nothing to wait for or to trim.
    pub fn assert_useless(self, device: &Device, words: &str) {
        let Self { mut series, queue, .. } = self;
        for outcome in [device.wait(), queue.test().map(drop), queue.wait(), device.trim()] {
            match words {
                RESET => outcome.unwrap(),
                _ => assert_mentions(outcome.unwrap_err(), &[words]),
            }
        }
        let errors = [
            queue.copyin(vec![ramp(3); 100]).err().map(|failed| failed.error),
            series.update_device_async(&queue, &Parts::all()).err(),
            series.update_self_async(&queue, &Parts::all()).err(),
            series.update_self().err(),
            series.update_device().err(),
            device.create(ramp(3)).err().map(|failed| failed.error),
        ];
        for (position, error) in errors.into_iter().enumerate() {
            let error = error.unwrap_or_else(|| panic!("call {position} succeeded"));
            assert!(matches!(error.kind(), ErrorKind::Device(_) | ErrorKind::Forked), "{error}");
            assert_mentions(error, &[words]);
        }
        assert_eq!(*series.copyout().unwrap_err().value, Series::after(0, 100));
    }

    /// Checks that no cache hands out memory that has gone.
    pub fn assert_nothing_is_allocated(device: &Device, words: &str) {
        assert_mentions(device.call().malloc(8).unwrap_err(), &[words]);
        assert_mentions(device.call().allocate_managed(8, 8).unwrap_err(), &[words]);
        assert_mentions(Queue::new(device).unwrap_err(), &[words]);
    }
}

pub fn survive_a_stray_kernel(device: &Device, words: &str) {
    let holdings = Holdings::on(device);
    let kernel = STRAY.on(device);
    kernel.launch(holdings.series.deviceptr().address());
    // Dropping it would wait for it, and expect success.
    let _kernel = std::mem::ManuallyDrop::new(kernel);
    holdings.assert_useless(device, words);
    assert_eq!(device.statistics().blocks, 0);
}

/// All that cleans up succeeds after `reset`, and all else says why it cannot.
pub fn survive_a_reset(device: &Device, reset: impl FnOnce()) {
    let (holdings, call) = (Holdings::on(device), device.call());
    let (idle, busy) = (Queue::new(device).unwrap(), Queue::new(device).unwrap());
    let (mut values, mut lent, mut awaited) = (ramp(4), ramp(4), ramp(4));
    let mut pointer = values.as_mut_ptr();
    let (location, own) = (HostAddress::of(&raw mut pointer), call.malloc(32).unwrap());
    let (holder, awaited_root) = (Root::bytes(location, size_of::<usize>()), flat(&mut awaited));
    // SAFETY: the data outlives its mappings, and only this thread touches it.
    unsafe {
        let region = call.region(flat(&mut values), Clause::Copyin).unwrap();
        call.copyin(holder).unwrap();
        call.attach(location).unwrap();
        call.map_data(flat(&mut lent), own).unwrap();
        call.create(awaited_root).unwrap();
        busy.call().copyout(awaited_root).unwrap();
        reset();

        assert_mentions(busy.test().unwrap_err(), &[RESET]);
        assert_mentions(busy.call().finish().unwrap_err(), &[RESET]);
        idle.call().finish().unwrap();
        call.detach(location, Release::Finalize).unwrap();
        idle.call().delete(holder).unwrap();
        call.delete(awaited_root).unwrap();
        region.end().unwrap();
        call.unmap_data(HostAddress::of(lent.as_ptr())).unwrap();
        call.free(own).unwrap();
        assert_mentions(call.free(own).unwrap_err(), &["freed already"]);
    }
    Holdings::assert_nothing_is_allocated(device, RESET);
    holdings.assert_useless(device, RESET);
    assert_eq!((device.statistics().blocks, device.statistics().live_bytes, awaited), (0, 0, ramp(4)));
}

#[test]
fn after_a_reset_only_cleaning_up_succeeds() {
    let device = crate::emulated();
    survive_a_reset(&device, || device.emulated().unwrap().reset());
}

#[test]
fn after_a_kernel_has_panicked_every_call_says_so() {
    let device = crate::emulated();
    survive_a_stray_kernel(&device, "a stray write");
    Holdings::assert_nothing_is_allocated(&device, "a stray write");
}
