//! Rule 10 on a device so full that an update must take the room of the blocks that have vanished.

use std::{cell::Cell, mem, ptr};

use deepmap::{
    Checking, Config, Device, DeviceAddress, ErrorKind, HostAddress, Loops, Mirror, Parts, Queue,
    backend::{Emulated, Fault, Route},
};

use crate::{
    harness::{Buffer, Ledger, flat, ramp},
    trial::{Trial, assert_injected, fail_each_call_on},
};

const CAPACITY: usize = 10_000;

#[derive(Mirror)]
struct Row {
    values: Vec<f64>,
    #[mirror(unsafe(view))]
    cursor: *const f64,
}

impl Row {
    fn new(count: usize, cursor: *const f64) -> Self {
        Self { values: ramp(count), cursor }
    }
}

#[derive(Mirror)]
struct Onlooker {
    #[mirror(unsafe(view))]
    cursor: *const f64,
}

/// A table of two rows is replaced by one that keeps the short row, with a kernel's result in it, and has a new long one.
/// Returns whether that failed after the old rows had given up their room.
fn replace_a_long_row(trial: &Trial, has_own_slab: bool) -> bool {
    let later = ramp(3);
    let table = |count| vec![Row::new(2, ptr::null()), Row::new(count, later.as_ptr())];
    let (mut rows, mut onlooker) = (trial.enter(Vec::new()), trial.enter(Onlooker { cursor: ptr::null() }));
    let locations = [rows.deviceptr().address(), onlooker.deviceptr().address()];
    *rows = table(700);
    if has_own_slab {
        rows[0].values.clear();
        trial.retried(|_| rows.update_device());
        rows[0].values = ramp(2);
    }
    trial.retried(|_| rows.update_device());
    onlooker.cursor = &raw const rows[1].values[5];
    trial.retried(|_| onlooker.update_device());
    let kept = trial.0.call().deviceptr(HostAddress::of(rows[0].values.as_ptr())).unwrap().unwrap();
    trial.copy(Route::Up(kept, HostAddress::of(&-1.0f64)), 8);
    trial.retried(Device::trim);

    let mut old = mem::replace(&mut *rows, table(if has_own_slab { 800 } else { 600 }));
    mem::swap(&mut old[0], &mut rows[0]);
    let pointers = || locations.map(|location| trial.word_at(location));
    let held = || trial.0.statistics().live_bytes;
    let (before, update) = (held(), || rows.update_device_parts(&Parts::links().discard()));
    let mut is_evicted = false;
    if let Err(error) = update() {
        assert_injected(&error);
        is_evicted = held() != before;
        assert!(!(is_evicted && matches!(error.kind(), ErrorKind::Device(Fault::CannotPin { .. }))));
        assert_eq!(pointers().map(DeviceAddress::is_null), [is_evicted; 2], "{error}");
        if is_evicted {
            // This takes the old table's room, and then the view that the table held gets a target.
            let (mut successors, target) =
                (Vec::from_iter((0..12).map(|_| trial.enter([7.0; 40]))), trial.enter(later));
            assert!(successors.drain(..).all(|successor| successor.copyout().unwrap() == [7.0; 40]));
            trial.leave(target);
            // The old rows have no values left to lose.
            rows.update_device_parts(&Parts::links()).unwrap();
        }
        update().unwrap();
    }
    assert_eq!(pointers().map(DeviceAddress::is_null), [false, true]);
    trial.retried(|_| rows.update_self());
    assert!(rows[0].values == [-1.0, 1.0] && rows[1].values == ramp(rows[1].values.len()));
    trial.leave(onlooker);
    trial.leave(rows);
    is_evicted
}

#[test]
fn nothing_leads_into_room_that_a_failed_update_has_taken() {
    for (check, has_own_slab) in [(Checking::Off, false), (Checking::Off, true), (Checking::Strict, false)] {
        let evictions = Cell::new(0);
        let change = |config: &mut Config| (config.chunk_bytes, config.check) = (512, check);
        fail_each_call_on(CAPACITY, change, |trial| {
            evictions.set(evictions.get() + usize::from(replace_a_long_row(trial, has_own_slab)));
        });
        assert!(evictions.get() > 0);
    }
}

#[test]
fn a_directive_runtime_forgets_a_block_whose_room_a_queued_update_has_taken() {
    let evictions = Cell::new(0);
    let script = |trial: &Trial| {
        let ledger = Ledger::new(Loops::OnEmulator);
        if let Err(error) = ledger.join(&trial.0) {
            return assert!(error.to_string().contains("injected"), "{error}");
        }
        let (queue, mut old, mut new) = (trial.retried(Queue::new), ramp(700), ramp(600));
        let (mut buffer, start) = (Buffer::over(&mut old), HostAddress::of(old.as_ptr()));
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            trial.retried(|device| device.call().copyin(buffer.root()));
            buffer = Buffer::over(&mut new);
            let root = buffer.root();
            let update = || queue.call().update_device(&[root], &Parts::all());
            if let Err(error) = update() {
                assert_injected(&error);
                let known = ledger.registered.lock().unwrap().get(&start).map(|known| known.1);
                assert_eq!(known, trial.0.call().deviceptr(start).unwrap());
                evictions.set(evictions.get() + usize::from(known.is_none()));
                update().unwrap();
            }
            buffer.data.write_bytes(0, 600);
            trial.retried(|device| device.call().copyout(root));
        }
        assert!(ledger.registered.lock().unwrap().is_empty() && new == ramp(600));
    };
    fail_each_call_on(CAPACITY, |config| config.chunk_bytes = 512, script);
    assert!(evictions.get() > 0);
}

#[test]
fn a_queued_download_of_an_evicted_block_fails_at_its_own_wait() {
    let evictions = Cell::new(0);
    let script = |trial: &Trial| {
        let (queue, mut old, mut new, mut other) = (trial.retried(Queue::new), ramp(700), ramp(600), ramp(100));
        let (mut buffer, successor) = (Buffer::over(&mut old), flat(&mut other));
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            trial.retried(|device| device.call().copyin(buffer.root()));
            trial.retried(|_| queue.call().update_self(&[buffer.root()], &Parts::all()));
            buffer = Buffer::over(&mut new);
            let has_failed = !trial.once(trial.0.call().update_device(&[buffer.root()], &Parts::links().discard()));
            if has_failed && trial.0.call().deviceptr(HostAddress::of(old.as_ptr())).unwrap().is_none() {
                evictions.set(evictions.get() + 1);
                trial.0.call().copyin(successor).unwrap();
                trial.0.call().copyout(successor).unwrap();
            }
            assert!(queue.wait().is_err());
            // If it was only the wait that failed, the download is still queued.
            _ = queue.wait();
            trial.retried(|device| device.call().delete(buffer.root()));
        }
    };
    fail_each_call_on(CAPACITY, |config| config.chunk_bytes = 1 << 16, script);
    assert!(evictions.get() > 0);
}

#[test]
fn a_finding_stops_an_update_before_it_evicts() {
    let mut config = Config::default();
    config.check = Checking::Strict;
    let trial = Trial(Device::on_emulated(Emulated::with_capacity(CAPACITY), &config).unwrap());
    let mut rows = trial.enter(vec![ramp(8), ramp(700)]);
    let first = trial.0.call().deviceptr(HostAddress::of(rows[0].as_ptr())).unwrap().unwrap();
    trial.copy(Route::Up(first + size_of_val(&rows[0][..]), HostAddress::of(&1.0f64)), 8);
    let mut old = mem::replace(&mut rows[1], ramp(600));
    let error = rows.update_device().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Finding(_)), "{error}");
    mem::swap(&mut rows[1], &mut old);
    assert!(rows.copyout().unwrap() == [ramp(8), ramp(700)]);
}
