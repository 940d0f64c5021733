//! Every interleaving of two threads over the real table and staging ring.
//!
//! `RUSTFLAGS="--cfg loom" cargo test -p deepmap --test loom --target-dir target/loom`

#![cfg(loom)]

use std::{cell::UnsafeCell, num::NonZeroUsize, sync::Arc};

use deepmap::{Config, Device, DeviceAddress, ErrorKind, Parts, Queue, Root, backend::Emulated};

/// Two chunks' worth.
type Data = [u64; 12];
const FIRST: Data = [1; 12];
const SECOND: Data = [2; 12];

struct Scene {
    device: Device,
    emulated: Emulated,
    host: UnsafeCell<Data>,
}

// SAFETY: while there are two threads, only deepmap touches `host`, under its lock.
unsafe impl Sync for Scene {}

impl Scene {
    fn root(&self) -> Root {
        Root::slice(self.host.get() as *const [u64])
    }

    fn host(&self) -> Data {
        // SAFETY: only called while there is one thread.
        unsafe { *self.host.get() }
    }

    fn copyin(&self) -> DeviceAddress {
        // SAFETY: the data outlives the device's use of it.
        unsafe { self.device.call().copyin(self.root()) }.unwrap()
    }

    /// Enters on a queue of its own, and returns the address and what a kernel on that queue sees there.
    fn copyin_queued(&self) -> (DeviceAddress, Data) {
        let (queue, (sender, receiver)) = (Queue::new(&self.device).unwrap(), std::sync::mpsc::channel());
        // SAFETY: as above.
        let address = unsafe { queue.call().copyin(self.root()) }.unwrap();
        self.emulated.launch(queue.stream(), move || sender.send(read(address)).unwrap());
        drop(queue);
        (address, receiver.try_recv().unwrap())
    }

    fn copyout(&self) {
        // SAFETY: as above.
        unsafe { self.device.call().copyout(self.root()) }.unwrap();
    }

    /// Maps the data, and gives the device newer values.
    fn compute(&self) {
        // SAFETY: the data is mapped, and the device is idle.
        unsafe { self.copyin().as_ptr::<Data>().write(SECOND) };
    }

    fn count(&self) -> usize {
        self.device.call().counts(self.root()).unwrap().map_or(0, |counts| counts.dynamic)
    }
}

fn read(address: DeviceAddress) -> Data {
    // SAFETY: callers hold a count on the data.
    unsafe { address.as_ptr::<Data>().read() }
}

/// Runs `left` and `right` side by side, between `before` and `after`.
fn race<Left: Send + 'static, Right: 'static>(
    before: fn(&Scene),
    left: fn(&Scene) -> Left,
    right: fn(&Scene) -> Right,
    after: fn(&Scene, Left, Right),
) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(2);
    model.check(move || {
        // The model's first thread has too small a stack for an unoptimised build.
        let spawn = || loom::thread::Builder::new().stack_size(1 << 18);
        let thread = spawn().spawn(move || {
            let (emulated, mut config) = (Emulated::new(), Config::default());
            (config.threads, config.chunk_bytes) = (NonZeroUsize::new(1), 64);
            let device = Device::on_emulated(emulated.clone(), &config).unwrap();
            let scene = Arc::new(Scene { device, emulated, host: FIRST.into() });
            before(&scene);
            let other = scene.clone();
            let other = spawn().spawn(move || left(&other)).unwrap();
            let right = right(&scene);
            after(&scene, other.join().unwrap(), right);
        });
        thread.unwrap().join().unwrap();
    });
}

fn copyin_and_read(scene: &Scene) -> (DeviceAddress, Data) {
    let address = scene.copyin();
    (address, read(address))
}

fn both_see_one_copy(scene: &Scene, left: (DeviceAddress, Data), right: (DeviceAddress, Data)) {
    assert_eq!((left, left.1), (right, FIRST));
    assert_eq!((scene.count(), scene.device.statistics().bytes_up), (2, size_of::<Data>()));
}

#[test]
fn two_blocking_entries() {
    race(|_| (), copyin_and_read, copyin_and_read, both_see_one_copy);
}

#[test]
fn a_queued_entry_against_a_blocking_one() {
    race(|_| (), Scene::copyin_queued, copyin_and_read, both_see_one_copy);
}

#[test]
fn entries_on_two_queues() {
    race(|_| (), Scene::copyin_queued, Scene::copyin_queued, both_see_one_copy);
}

#[test]
fn an_exit_against_an_update() {
    // SAFETY: the data outlives the device's use of it.
    let update = |scene: &Scene| unsafe { scene.device.call().update_device(&[scene.root()], &Parts::all()) };
    race(Scene::compute, Scene::copyout, update, |scene, (), updated| {
        match updated {
            Ok(()) => assert_eq!(scene.host(), FIRST),
            Err(error) => assert!(matches!(error.kind(), ErrorKind::NotPresent(_)) && scene.host() == SECOND),
        }
        assert_eq!(scene.device.statistics().live_bytes, 0);
    });
}

fn the_newest_values_are_mapped(scene: &Scene, (): (), (address, seen): (DeviceAddress, Data)) {
    assert_eq!((seen, read(address), scene.count()), (SECOND, SECOND, 1));
    assert_eq!(scene.device.statistics().blocks, 1);
}

#[test]
fn the_last_exit_against_a_new_entry() {
    race(Scene::compute, Scene::copyout, copyin_and_read, the_newest_values_are_mapped);
}

#[test]
fn a_queued_last_exit_against_a_new_entry() {
    let copyout = |scene: &Scene| {
        let queue = Queue::new(&scene.device).unwrap();
        // SAFETY: the data outlives the device's use of it.
        unsafe { queue.call().copyout(scene.root()) }.unwrap();
        queue.wait().unwrap();
    };
    race(Scene::compute, copyout, copyin_and_read, the_newest_values_are_mapped);
}
