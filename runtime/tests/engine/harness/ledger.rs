//! A directive runtime that only keeps books.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex},
};

use deepmap::{Device, DeviceAddress, DirectiveRuntime, HostAddress, Loops, Result};

/// Keeps what is registered, and like GCC's runtime does not survive a mistake.
pub struct Ledger {
    loops: Loops,
    pub registered: Mutex<BTreeMap<HostAddress, (HostAddress, DeviceAddress)>>,
    pub attached: Mutex<Vec<HostAddress>>,
}

impl DirectiveRuntime for Ledger {
    fn name(&self) -> &str {
        "OpenACC"
    }

    fn device_count(&self) -> Option<usize> {
        Some(1)
    }

    fn device(&self) -> Option<usize> {
        Some(0)
    }

    fn start(&self, _: usize) {}

    fn probe(&self) -> Loops {
        self.loops
    }

    fn wait(&self) {}

    fn is_present(&self, address: HostAddress) -> bool {
        self.registered.lock().unwrap().range(..=address).next_back().is_some_and(|(_, &(end, _))| address < end)
    }

    fn register(&self, host: Range<HostAddress>, device: DeviceAddress) -> bool {
        assert!(!self.is_present(host.start));
        self.registered.lock().unwrap().insert(host.start, (host.end, device)).is_none()
    }

    fn unregister(&self, host: HostAddress) {
        self.registered.lock().unwrap().remove(&host).unwrap();
    }

    fn attach(&self, location: HostAddress) {
        assert!(self.is_present(location));
        self.attached.lock().unwrap().push(location);
    }
}

impl Ledger {
    pub fn new(loops: Loops) -> Arc<Self> {
        Arc::new(Self { loops, registered: Mutex::default(), attached: Mutex::default() })
    }

    pub fn join(self: &Arc<Self>, device: &Device) -> Result<()> {
        device.call().use_runtime(&(self.clone() as Arc<dyn DirectiveRuntime>))
    }
}
