//! What the tests share: a device, kernels for both kinds of device, and types described by hand.

mod described;
mod kernel;
mod ledger;

use std::{
    env,
    fmt::Display,
    ops::Deref,
    process::{Command, Output},
    sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError},
    thread,
};

use bytemuck::Pod;
use cudarc::driver::CudaContext;
use deepmap::{Config, Counts, Device, DeviceAddress, HostAddress, Result, Root, backend::Route};

pub use described::{Buffer, Described, Fields, Linked, described};
pub use kernel::{INCREMENT, Kernel, Series, SeriesMirror, compile, load};
pub use ledger::Ledger;

/// How many tests have a device open. A test that must be alone on the GPU holds the lock while it is zero.
static USERS: Mutex<usize> = Mutex::new(0);
static USER_LEFT: Condvar = Condvar::new();

/// A table of the test's own, on the device that the environment chooses.
pub struct TestDevice {
    device: Device,
    _user: User,
}

struct User;

pub fn device() -> TestDevice {
    device_with(|_| ())
}

pub fn device_with(change: impl FnOnce(&mut Config)) -> TestDevice {
    *USERS.lock().unwrap_or_else(PoisonError::into_inner) += 1;
    let (user, mut config) = (User, Config::from_environment().unwrap());
    change(&mut config);
    TestDevice { device: open(&config), _user: user }
}

pub fn open(config: &Config) -> Device {
    /// Without a lasting user, the driver would destroy and create the context between tests.
    static CONTEXT: OnceLock<Arc<CudaContext>> = OnceLock::new();
    let device = Device::isolated(config).unwrap();
    if let Some(context) = device.cuda_context() {
        CONTEXT.get_or_init(|| context.clone());
    }
    device
}

/// Keeps all other tests off the GPU, since pinning, freeing and loading modules wait for every running kernel.
pub fn alone() -> MutexGuard<'static, usize> {
    let users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
    USER_LEFT.wait_while(users, |users| *users > 0).unwrap_or_else(PoisonError::into_inner)
}

impl Drop for User {
    fn drop(&mut self) {
        *USERS.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        USER_LEFT.notify_all();
    }
}

impl Deref for TestDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl TestDevice {
    /// `count` values at an address in the test's device memory.
    pub fn read<T: Pod>(&self, address: DeviceAddress, count: usize) -> Vec<T> {
        let mut values = vec![T::zeroed(); count];
        let route = Route::Down(HostAddress::of(values.as_mut_ptr()), address);
        // SAFETY: the host's end has that size, and the tests only name device memory that they hold.
        unsafe { self.call().memcpy(route, size_of_val(&values[..])) }.unwrap();
        values
    }

    pub fn write<T: Pod>(&self, address: DeviceAddress, values: &[T]) {
        // SAFETY: as in `read`.
        unsafe { self.call().memcpy(Route::Up(address, HostAddress::of(values)), size_of_val(values)) }.unwrap();
    }

    /// Where the device keeps its copy of `host`, which must be present.
    #[track_caller]
    pub fn address_of<T: ?Sized>(&self, host: *const T) -> DeviceAddress {
        self.call().deviceptr(HostAddress::of(host)).unwrap().expect("the data is present")
    }

    /// The device's copy of `host`.
    #[track_caller]
    pub fn copy_of<T: Pod>(&self, host: &[T]) -> Vec<T> {
        self.read(self.address_of(host), host.len())
    }

    /// Overwrites the device's copy of `host`, as a kernel would.
    #[track_caller]
    pub fn fill<T: Pod>(&self, host: &[T], value: T) {
        self.write(self.address_of(host), &vec![value; host.len()]);
    }

    /// Maps `host` as a flat range, and overwrites the copy.
    ///
    /// # Safety
    /// As for `copyin`.
    pub unsafe fn copyin_and_fill<T: Pod>(&self, host: &mut [T], value: T) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.call().copyin(flat(host)) }.map(|_| self.fill(host, value))
    }

    /// What the device's copy of a pointer holds.
    #[track_caller]
    pub fn pointer_in<T>(&self, location: &*mut T) -> DeviceAddress {
        self.read(self.address_of(location), 1)[0]
    }

    pub fn has<T>(&self, host: &[T]) -> bool {
        self.counts(host).is_some()
    }

    /// The structured and the dynamic count of the block that holds `host`.
    pub fn counts<T>(&self, host: &[T]) -> Option<(usize, usize)> {
        let counts = self.call().counts(Root::bytes(HostAddress::of(host), size_of_val(host))).unwrap();
        counts.map(|Counts { structured, dynamic }| (structured, dynamic))
    }

    /// The bytes that went up and down during `work`.
    #[track_caller]
    pub fn traffic(&self, work: impl FnOnce() -> Result<()>) -> (usize, usize) {
        let before = self.statistics();
        work().unwrap();
        let after = self.statistics();
        (after.bytes_up - before.bytes_up, after.bytes_down - before.bytes_down)
    }

    #[track_caller]
    pub fn assert_empty(&self) {
        let statistics = self.statistics();
        assert_eq!((statistics.blocks, statistics.live_bytes), (0, 0));
    }
}

/// A flat range, as OpenACC's routines take it.
pub fn flat<T>(host: &mut [T]) -> Root {
    Root::bytes(HostAddress::of(host.as_mut_ptr()), size_of_val(host))
}

/// 0, 1, 2 and so on.
pub fn ramp(count: usize) -> Vec<f64> {
    (0..count).map(|index| index as f64).collect()
}

#[track_caller]
pub fn assert_mentions(error: impl Display, phrases: &[&str]) {
    let message = error.to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "`{phrase}` is missing from: {message}");
    }
}

/// Runs the calling test again in a process of its own, where this calls `body` and returns nothing.
pub fn in_a_new_process(body: impl FnOnce()) -> Option<Output> {
    const MARKER: &str = "ENGINE_TEST_IS_A_CHILD";
    if env::var_os(MARKER).is_some() {
        body();
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", "--include-ignored", thread::current().name().unwrap()]);
    Some(command.env(MARKER, "1").current_dir(env::temp_dir()).output().unwrap())
}
