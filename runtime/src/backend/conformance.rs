//! What every back end must do. `DEEPMAP_DEVICE` chooses the one under test.

use std::ops::Range;
use std::sync::Arc;
use std::{ptr, slice, thread};

use cudarc::driver::{CudaContext, result};

use super::{ALIGNMENT, Advice, Backend, Cuda, Fault, Identity, Memory, Opened, Piece, Route, Side, Stream, resolve};
use crate::{Config, DeviceAddress, DeviceChoice, HostAddress, OpenError};

const MIB: usize = 1 << 20;
const UNTOUCHED: u8 = 0xee;

fn open() -> Arc<dyn Backend> {
    Opened::open(resolve(Config::from_environment().unwrap().device).unwrap()).unwrap().backend()
}

pub(super) fn pattern(bytes: usize, seed: usize) -> Vec<u8> {
    (0..bytes).map(|index| ((index + seed) % 233) as u8).collect()
}

/// A stream, and buffers of one size that live as long as it does.
pub(super) struct Bench {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) stream: Stream,
    pub(super) device: [DeviceAddress; 2],
    pub(super) pinned: HostAddress,
    bytes: usize,
}

impl Bench {
    pub(super) fn new(backend: Arc<dyn Backend>, bytes: usize, memory: Memory) -> Self {
        let device = [(); 2].map(|()| backend.allocate(bytes, memory).unwrap());
        let (stream, pinned) = (backend.create_stream().unwrap(), backend.allocate_pinned(bytes).unwrap());
        Self { backend, stream, device, pinned, bytes }
    }

    pub(super) fn staging(&mut self) -> &mut [u8] {
        // SAFETY: the buffer is ours, and the tests look at it only while no copy runs.
        unsafe { slice::from_raw_parts_mut(self.pinned.as_ptr(), self.bytes) }
    }

    /// Enqueues a copy of a whole buffer.
    pub(super) fn copy(&self, stream: Stream, route: Route) -> Result<(), Fault> {
        // SAFETY: the tests keep both ends until they have waited.
        unsafe { self.backend.copy(stream, Piece { route, bytes: self.bytes }) }
    }

    pub(super) fn scatter(&self, pieces: &[Piece]) -> Result<usize, Fault> {
        // SAFETY: as in `copy`.
        unsafe { self.backend.copy_scattered(self.stream, pieces) }
    }

    pub(super) fn write(&self, to: DeviceAddress, data: &[u8]) {
        self.copy(self.stream, Route::Up(to, HostAddress::of(data))).unwrap();
    }

    pub(super) fn read(&self, from: DeviceAddress) -> Vec<u8> {
        let mut data = vec![0; self.bytes];
        self.copy(self.stream, Route::Down(HostAddress::of(data.as_mut_ptr()), from)).unwrap();
        self.backend.wait_for_stream(self.stream).unwrap();
        data
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.backend.wait_for_all().ok();
        self.backend.destroy_stream(self.stream);
        // SAFETY: the buffers are ours, and the device is idle.
        unsafe {
            self.device.iter().for_each(|&address| self.backend.free(address));
            self.backend.free_pinned(self.pinned);
        }
    }
}

fn check_round_trip(backend: Arc<dyn Backend>, bytes: usize, memory: Memory) {
    let mut bench = Bench::new(backend, bytes, memory);
    let ([first, second], pinned) = (bench.device, bench.pinned);
    assert_eq!([first.0, second.0, pinned.0].map(|address| address % ALIGNMENT), [0; 3]);

    let pageable = pattern(bytes, 1);
    bench.write(first, &pageable);
    bench.copy(bench.stream, Route::Across(second, first)).unwrap();
    bench.copy(bench.stream, Route::Down(pinned, second)).unwrap();
    bench.backend.wait_for_stream(bench.stream).unwrap();
    assert!(bench.staging() == pattern(bytes, 1), "{bytes} bytes from pageable memory");

    bench.staging().copy_from_slice(&pattern(bytes, 2));
    bench.copy(bench.stream, Route::Up(first, pinned)).unwrap();
    assert!(bench.read(first) == pattern(bytes, 2), "{bytes} bytes from pinned memory");
}

#[test]
fn copies_take_every_route_in_order() {
    [1, 4096, 100_001, 4 * MIB].into_iter().for_each(|bytes| check_round_trip(open(), bytes, Memory::Device));
}

#[test]
fn copies_reach_managed_memory() {
    [1, 4096, 100_001, 4 * MIB].into_iter().for_each(|bytes| check_round_trip(open(), bytes, Memory::Managed));
}

#[test]
fn sixteen_threads_copy_at_once() {
    let backend = open();
    thread::scope(|scope| {
        for thread in 0..16 {
            let backend = &backend;
            scope.spawn(move || check_round_trip(backend.clone(), 50_000 + thread, Memory::Device));
        }
    });
}

/// Scatters pieces, given as the misalignment of each end and a length, along each route. Returns the driver calls.
fn check_scatter(shapes: &[(usize, usize, usize)], memory: Memory) -> usize {
    let mut end = 0;
    let mut lay_out = |&(to, from, bytes): &(usize, usize, usize)| {
        let start = end;
        end += (bytes + 16).next_multiple_of(16);
        (start + to, start + from, bytes)
    };
    let offsets: Vec<_> = shapes.iter().map(&mut lay_out).collect();
    let (source, blank) = (pattern(end, 3), vec![UNTOUCHED; end]);
    let mut expected = blank.clone();
    offsets.iter().for_each(|&(to, from, bytes)| expected[to..][..bytes].copy_from_slice(&source[from..][..bytes]));

    let mut bench = Bench::new(open(), end, memory);
    let ([filled, target], pinned) = (bench.device, bench.pinned);
    let along = |route: &dyn Fn(usize, usize) -> Route| -> Vec<Piece> {
        offsets.iter().map(|&(to, from, bytes)| Piece { route: route(to, from), bytes }).collect()
    };
    let difference = |actual: &[u8]| actual.iter().zip(&expected).position(|(actual, expected)| actual != expected);
    bench.write(filled, &source);
    bench.staging().copy_from_slice(&source);

    let up = along(&|to, from| Route::Up(target + to, pinned + from));
    let across = along(&|to, from| Route::Across(target + to, filled + from));
    for pieces in [up, across] {
        bench.write(target, &blank);
        bench.scatter(&pieces).unwrap();
        assert_eq!(difference(&bench.read(target)), None, "{:?}", pieces[0].route);
    }
    bench.staging().fill(UNTOUCHED);
    let calls = bench.scatter(&along(&|to, from| Route::Down(pinned + to, filled + from))).unwrap();
    bench.backend.wait_for_stream(bench.stream).unwrap();
    assert_eq!(difference(bench.staging()), None, "down");
    calls
}

fn every_alignment(lengths: &[usize]) -> Vec<(usize, usize, usize)> {
    lengths.iter().flat_map(|&bytes| (0..256).map(move |both| (both / 16, both % 16, bytes))).collect()
}

#[test]
fn scattered_copies_write_exactly_their_bytes_at_every_alignment() {
    let shapes = every_alignment(&Vec::from_iter((0..=50).chain([255, 256, 257, 4111, 9000])));
    let calls = check_scatter(&shapes, Memory::Device);
    assert!((1..shapes.len() / 100).contains(&calls), "{calls} calls for {} pieces", shapes.len());
}

#[test]
fn scattered_copies_take_any_number_of_pieces_of_any_size() {
    for count in [1, 3, 4, 203, 204, 205, 409] {
        assert!((1..=3).contains(&check_scatter(&vec![(8, 0, 24); count], Memory::Device)));
    }
    let lengths = [1, (32 << 10) - 1, 32 << 10, 100_003];
    let mixed: Vec<_> = lengths.iter().flat_map(|&bytes| [0, 1, 2, 4, 8].map(|from| (0, from, bytes))).collect();
    check_scatter(&mixed, Memory::Device);
    assert_eq!(check_scatter(&[(0, 0, 0)], Memory::Device), 0);
}

#[test]
fn scattered_copies_reach_managed_memory() {
    check_scatter(&every_alignment(&[1, 40, 300]), Memory::Managed);
}

#[test]
fn an_event_orders_one_stream_after_another() {
    let mut bench = Bench::new(open(), 8 * MIB, Memory::Device);
    let backend = bench.backend.clone();
    let (other, event) = (backend.create_stream().unwrap(), backend.create_event().unwrap());
    assert!(backend.is_reached(event).unwrap(), "an event that was never recorded is reached");
    bench.staging().fill(5);
    bench.copy(other, Route::Up(bench.device[0], bench.pinned)).unwrap();
    backend.record(event, other).unwrap();
    backend.order_after(bench.stream, event).unwrap();
    backend.destroy_event(event);
    backend.destroy_stream(other);
    assert!(bench.read(bench.device[0]) == vec![5; 8 * MIB]);
}

#[test]
fn every_kind_of_wait_completes_the_work() {
    let mut bench = Bench::new(open(), MIB, Memory::Device);
    let (backend, stream) = (bench.backend.clone(), bench.stream);
    let event = backend.create_event().unwrap();
    let waits: [&dyn Fn(); 5] = [
        &|| backend.wait_for_event(event).unwrap(),
        &|| backend.wait_for_stream(stream).unwrap(),
        &|| backend.wait_for_all().unwrap(),
        &|| while !backend.is_reached(event).unwrap() {},
        &|| while !backend.is_idle(stream).unwrap() {},
    ];
    for (seed, wait) in waits.into_iter().enumerate() {
        let data = pattern(MIB, seed);
        bench.write(bench.device[0], &data);
        bench.copy(stream, Route::Down(bench.pinned, bench.device[0])).unwrap();
        backend.record(event, stream).unwrap();
        wait();
        assert!(bench.staging() == data, "wait number {seed}");
        assert!(backend.is_reached(event).unwrap());
    }
    backend.destroy_event(event);
}

#[test]
fn the_users_memory_can_be_pinned_and_unpinned_again() {
    let data = pattern(MIB, 4);
    let bench = Bench::new(open(), MIB, Memory::Device);
    let start = HostAddress::of(data.as_ptr());
    for device in bench.device {
        // SAFETY: the data outlives the pinning, and `read` has waited for the copy.
        unsafe {
            bench.backend.pin(start..start + MIB).unwrap();
            bench.write(device, &data);
            assert!(bench.read(device) == data);
            bench.backend.unpin(start);
        }
    }
}

#[test]
fn managed_memory_is_recognised_and_shared_with_the_host() {
    let bytes = 3 * MIB;
    let (bench, plain) = (Bench::new(open(), bytes, Memory::Managed), Bench::new(open(), 256, Memory::Device));
    let (backend, start) = (&bench.backend, HostAddress(bench.device[0].0));
    for offset in [0, 1, bytes - 1] {
        assert_eq!(backend.managed_allocation(start + offset), Some(start..start + bytes));
    }
    for other in [HostAddress::of(&bytes), bench.pinned, HostAddress(plain.device[0].0), HostAddress::NULL] {
        assert_eq!(backend.managed_allocation(other), None::<Range<_>>);
    }
    let data = pattern(bytes, 5);
    // SAFETY: the host may write managed memory.
    unsafe { ptr::copy(data.as_ptr(), start.as_ptr(), bytes) };
    backend.advise(start..start + bytes, Advice::ReadMostly).unwrap();
    for side in [Side::Device, Side::Host] {
        backend.prefetch(bench.stream, start + 8..start + bytes, side).unwrap();
        assert!(bench.read(bench.device[0]) == data);
    }
}

#[test]
fn running_out_of_memory_gives_both_sizes_and_harms_nothing() {
    let backend = open();
    let fault = backend.allocate(1 << 44, Memory::Device).unwrap_err();
    assert!(matches!(fault, Fault::OutOfMemory { requested, free } if requested == 1 << 44 && free > 0), "{fault}");
    check_round_trip(backend, 64, Memory::Device);
}

#[test]
#[ignore = "needs a GPU"]
fn the_callers_context_is_restored() {
    let current = || result::ctx::get_current().unwrap();
    let use_a_gpu = move || {
        let backend = Opened::open(Identity::Cuda(0)).unwrap().backend();
        let after_opening = current();
        check_round_trip(backend.clone(), 64, Memory::Device);
        let after_calls = current();
        drop(backend);
        [after_opening, after_calls, current()]
    };
    let fresh_thread = thread::spawn(move || {
        assert_eq!(use_a_gpu(), [None; 3]);
        let primary = CudaContext::new(0).unwrap();
        assert_eq!(use_a_gpu(), [Some(primary.cu_ctx()); 3]);
        assert_eq!(resolve(DeviceChoice::Auto), Ok(Identity::Cuda(0)));
        let own = CudaContext::new_non_primary(0, 0).unwrap();
        assert_eq!(use_a_gpu(), [Some(own.cu_ctx()); 3]);
        assert_eq!(Cuda::identity_of(&own).err(), Some(OpenError::NotPrimary { ordinal: 0 }));
    });
    fresh_thread.join().unwrap();
}
