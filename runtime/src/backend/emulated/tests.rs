//! What the emulated device promises beyond the conformance suite: that it shows up mistakes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use super::{Counts, Emulated};
use crate::HostAddress;
use crate::backend::conformance::Bench;
use crate::backend::{Advice, Backend, Fault, Memory, Piece, Route, Stream};

const POISONED: [u8; 64] = [Emulated::POISON; 64];

fn bench() -> (Emulated, Bench) {
    let device = Emulated::new();
    (device.clone(), Bench::new(Arc::new(device), 64, Memory::Device))
}

#[test]
fn fresh_and_discarded_memory_is_poisoned() {
    let (device, bench) = bench();
    let buffer = bench.device[0];
    assert_eq!(bench.read(buffer), POISONED);
    bench.write(buffer, &[1; 64]);
    device.synchronize().unwrap();
    // SAFETY: the buffer is allocated and idle.
    unsafe { device.discard(buffer + 8..buffer + 64) };
    assert_eq!(bench.read(buffer), [&[1; 8], &POISONED[8..]].concat());
}

#[test]
fn pinned_memory_is_read_and_written_only_at_the_wait() {
    let (device, mut bench) = bench();
    bench.staging().fill(1);
    bench.copy(bench.stream, Route::Up(bench.device[0], bench.pinned)).unwrap();
    bench.staging().fill(2);
    assert_eq!(bench.read(bench.device[0]), [2; 64]);

    bench.copy(bench.stream, Route::Down(bench.pinned, bench.device[1])).unwrap();
    assert!(!device.is_idle(bench.stream).unwrap());
    assert_eq!(bench.staging(), [2; 64]);
    device.synchronize().unwrap();
    assert_eq!(bench.staging(), POISONED);
}

#[test]
fn a_wait_runs_only_the_work_that_it_depends_on() {
    let (device, bench) = bench();
    let (buffer, event) = (bench.device[0], device.create_event().unwrap());
    // SAFETY: the buffer outlives the kernel.
    let fill = |value| device.launch(Stream(0), move || unsafe { buffer.as_ptr::<u8>().write_bytes(value, 64) });
    fill(1);
    device.record(event, Stream(0)).unwrap();
    fill(2);
    assert_eq!(bench.read(buffer), POISONED);
    device.order_after(bench.stream, event).unwrap();
    device.record(event, Stream(0)).unwrap();
    assert_eq!(bench.read(buffer), [1; 64]);
    device.wait_for_all().unwrap();
    assert_eq!(bench.read(buffer), [2; 64]);
}

#[test]
fn threads_can_wait_for_streams_that_wait_for_each_other() {
    let (device, steps) = (Emulated::new(), Arc::new(AtomicUsize::new(0)));
    let (streams, event) = ([(); 4].map(|()| device.create_stream().unwrap()), device.create_event().unwrap());
    for step in 0..2000 {
        let (stream, steps) = (streams[step % 4], Arc::clone(&steps));
        device.order_after(stream, event).unwrap();
        device.launch(stream, move || assert_eq!(steps.fetch_add(1, Ordering::Relaxed), step));
        device.record(event, stream).unwrap();
    }
    thread::scope(|scope| {
        for &stream in streams.iter().cycle().take(16) {
            let device = &device;
            scope.spawn(move || device.wait_for_stream(stream).unwrap());
        }
    });
    assert_eq!(steps.load(Ordering::Relaxed), 2000);
}

#[test]
fn a_running_kernel_holds_up_no_other_stream() {
    let (device, bench) = bench();
    let ((start, started), (finish, finished)) = (mpsc::channel(), mpsc::channel());
    device.launch(Stream(0), move || start.send(()).map(|()| finished.recv().unwrap()).unwrap());
    thread::scope(|scope| {
        scope.spawn(|| device.synchronize().unwrap());
        started.recv().unwrap();
        bench.write(bench.device[0], &[3; 64]);
        let read = bench.read(bench.device[0]);
        finish.send(()).unwrap();
        assert_eq!(read, [3; 64]);
    });
}

#[test]
fn a_stray_copy_is_refused_and_harms_nothing() {
    let ((device, bench), (_, other)) = (bench(), bench());
    let ([first, second], pageable) = (bench.device, [7; 64]);
    let strays = [
        Route::Up(first + 1, bench.pinned),
        Route::Down(bench.pinned + 1, first),
        Route::Across(first, second + 1),
        Route::Up(first, HostAddress(second.0)),
        Route::Up(other.device[0], bench.pinned),
    ];
    for route in strays {
        assert!(matches!(bench.copy(bench.stream, route), Err(Fault::InvalidCopy { .. })), "{route:?}");
    }
    let unpinned = Piece { route: Route::Up(first, HostAddress::of(&pageable)), bytes: 64 };
    assert!(bench.scatter(&[unpinned]).unwrap_err().to_string().contains("allocate_pinned"));
    assert_eq!(device.counts().copies, 0);
    assert_eq!(bench.read(first), POISONED);
}

#[test]
fn freeing_memory_under_a_copy_loses_the_device() {
    let (device, bench) = bench();
    let buffer = device.allocate(64, Memory::Device).unwrap();
    bench.write(buffer, &[1; 64]);
    // SAFETY: this device notices the broken promise before the copy runs.
    unsafe { device.free(buffer) };
    assert!(device.synchronize().unwrap_err().to_string().contains("freed or unpinned"));
}

#[test]
fn a_kernel_that_panics_fails_every_later_call() {
    let device = Emulated::new();
    device.launch(Stream(0), || panic!("cell {} is negative", 7));
    for fault in [device.wait_for_all().unwrap_err(), device.create_event().unwrap_err()] {
        assert!(fault.to_string().contains("a kernel panicked: cell 7 is negative"), "{fault}");
    }
}

#[test]
fn an_injected_fault_fires_once_and_suits_the_call() {
    let device = Emulated::with_capacity(1000);
    device.fail_call(2);
    assert_eq!((device.free_bytes(), device.fault_fired()), (Ok(1000), false));
    assert_eq!(device.allocate(8, Memory::Device), Err(Fault::OutOfMemory { requested: 8, free: 1000 }));
    assert_eq!((device.free_bytes(), device.fault_fired()), (Ok(1000), true));
    device.fail_call(1);
    assert_eq!(device.allocate_pinned(8), Err(Fault::CannotPin { requested: 8 }));
    device.fail_call(1);
    assert!(matches!(device.create_stream(), Err(Fault::Driver { call: "create_stream", .. })));
    assert_eq!(device.counts(), Counts::default());
}

#[test]
fn counts_follow_what_is_held_and_moved() {
    let (device, bench) = bench();
    bench.write(bench.device[0], &[1; 64]);
    let down = |offset| Piece { route: Route::Down(bench.pinned + offset, bench.device[0]), bytes: 8 };
    bench.scatter(&[down(0), down(8)]).unwrap();
    let moved = Counts { copies: 2, bytes_up: 64, bytes_down: 16, ..Counts::default() };
    let held = Counts { live_bytes: 128, live_allocations: 2, pinned_bytes: 64, live_streams: 1, ..moved };
    assert_eq!(device.counts(), held);
    drop(bench);
    assert_eq!(device.counts(), moved);
}

#[test]
fn managed_memory_has_its_own_granule_and_is_seen_by_every_device() {
    let (device, other) = (Emulated::new(), Emulated::numbered(1));
    let start = HostAddress(device.allocate(100, Memory::Managed).unwrap().0);
    assert_eq!(start.0 % (2 << 20), 0);
    assert_eq!(other.managed_allocation(start + 99), Some(start..start + 100));
    assert_eq!(other.managed_allocation(start + 100), None);
    assert!(other.advise(start..start + 101, Advice::ReadMostly).is_err());
    assert_eq!((device.counts().managed_queries, other.counts().managed_queries), (0, 2));
}
