//! Runs a script again and again, and fails another of its calls to the back end each time.

use deepmap::{
    Config, Device, DeviceAddress, Error, ErrorKind, HostAddress, Mapped, Mirror, Result,
    backend::{Emulated, Memory, Route},
};

/// A device on which one call to the back end will fail.
pub struct Trial(pub Device);

impl Trial {
    /// Makes a call, and again if it fails. The failure must be the device's, and leave all as it was.
    #[track_caller]
    pub fn retried<T>(&self, mut call: impl FnMut(&Device) -> Result<T>) -> T {
        let held = || {
            let now = self.0.statistics();
            (now.blocks, now.live_bytes, now.managed_bytes)
        };
        let before = held();
        match call(&self.0) {
            Ok(result) => result,
            Err(error) => {
                assert_injected(&error);
                assert_eq!(held(), before, "{error}");
                call(&self.0).unwrap()
            }
        }
    }

    /// Checks a call that is over even if it fails, and says whether it succeeded.
    #[track_caller]
    pub fn once(&self, result: Result<()>) -> bool {
        result.inspect_err(assert_injected).is_ok()
    }

    #[track_caller]
    pub fn copy(&self, route: Route, bytes: usize) {
        // SAFETY: the tests only name memory of that size which they hold.
        self.retried(|device| unsafe { device.call().memcpy(route, bytes) });
    }

    pub fn enter<T: Mirror>(&self, value: T) -> Mapped<T> {
        self.0.copyin(value).unwrap_or_else(|failed| self.0.copyin(failed.value).unwrap())
    }

    pub fn leave<T: Mirror>(&self, mapped: Mapped<T>) {
        mapped.delete().unwrap_or_else(|failed| failed.value.delete().unwrap());
    }

    pub fn word_at(&self, address: DeviceAddress) -> DeviceAddress {
        let mut word = DeviceAddress::NULL;
        self.copy(Route::Down(HostAddress::of(&raw mut word), address), size_of::<usize>());
        word
    }
}

#[track_caller]
pub fn assert_injected(error: &Error) {
    assert!(matches!(error.kind(), ErrorKind::Device(_)), "{error}");
}

/// [`fail_each_call_with`] either kind of memory, and chunks so small that a transfer takes several.
pub fn fail_each_call(script: impl Fn(&Trial)) {
    for memory in [Memory::Device, Memory::Managed] {
        fail_each_call_with(|config| (config.chunk_bytes, config.memory) = (512, memory), &script);
    }
}

/// [`fail_each_call_on`] a device with room to spare.
pub fn fail_each_call_with(change: impl FnOnce(&mut Config), script: impl Fn(&Trial)) {
    fail_each_call_on(1 << 30, change, script);
}

/// Opens a device and runs `script`, once for every back-end call that they make, and fails that call. Nothing may leak.
pub fn fail_each_call_on(capacity: usize, change: impl FnOnce(&mut Config), script: impl Fn(&Trial)) {
    let mut config = Config::default();
    change(&mut config);
    let fires = |&nth: &usize| {
        let emulated = Emulated::with_capacity(capacity);
        emulated.fail_call(nth);
        let open = || Device::on_emulated(emulated.clone(), &config);
        let trial = Trial(open().inspect_err(assert_injected).or_else(|_| open()).unwrap());
        script(&trial);
        trial.retried(Device::trim);
        let now = trial.0.statistics();
        assert_eq!((now.blocks, now.live_bytes, now.managed_bytes, now.cached_bytes), (0, 0, 0, 0), "call {nth}");
        drop(trial);
        let left = emulated.counts();
        let left = (left.live_bytes, left.pinned_bytes, left.live_streams, left.live_events);
        assert_eq!(left, (0, 0, 0, 0), "call {nth}");
        emulated.fault_fired()
    };
    assert!((1..).take_while(fires).count() > 3);
}
