//! Announces GCC's directives to the engine, just before libgomp carries them out.
//!
//! Registering every row of a large graph would take longer than copying it, and protecting each link costs a copy of
//! its own. So the set-up redirects libgomp's entry points, and a block is registered when a clause first names it.
//!
//! - **`libdeepmap` defines none of libgomp's symbols.** The order of libraries does not matter, a static `libgomp` or
//!   another compiler's runtime links as ever, and a program with no set-up is not touched.
//! - **The probe decides.** Unless the set-up sees its own region arrive here, the engine registers every block.

mod clauses;
mod entry_points;
mod loader;

use std::{
    cell::Cell,
    sync::{Arc, OnceLock, PoisonError, RwLock},
};

use deepmap::{Call, Device, DirectiveRuntime, Site, backend::Identity};

pub(crate) use entry_points::redirect;
pub(crate) use loader::static_data;

static RUNTIME: OnceLock<Arc<dyn DirectiveRuntime>> = OnceLock::new();

/// The devices that are joined to the runtime.
static DEVICES: RwLock<Vec<Device>> = RwLock::new(Vec::new());

/// Whose calls of libgomp a thread is making.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Caller {
    Program,
    /// The bridge's own routines, which may run under the device's lock.
    Bridge,
    /// The same, and one of their calls has reached a redirected entry point.
    BridgeSeen,
}

thread_local! {
    static CALLER: Cell<Caller> = const { Cell::new(Caller::Program) };
}

/// From now on, directives that go to `device` are announced to it.
pub(crate) fn announce_to(device: &Device, runtime: &Arc<dyn DirectiveRuntime>) {
    RUNTIME.get_or_init(|| runtime.clone());
    let mut devices = DEVICES.write().unwrap_or_else(PoisonError::into_inner);
    if !devices.contains(device) {
        devices.push(device.clone());
    }
}

/// Runs a routine of the bridge, whose calls go straight on to libgomp. Also says whether any was redirected.
pub(crate) fn unannounced<R>(routine: impl FnOnce() -> R) -> (R, bool) {
    let outer = CALLER.replace(Caller::Bridge);
    (routine(), CALLER.replace(outer) == Caller::BridgeSeen)
}

/// Whether the call that has just reached an entry point is the program's.
fn is_the_programs() -> bool {
    let is_the_programs = CALLER.get() == Caller::Program;
    if !is_the_programs {
        CALLER.set(Caller::BridgeSeen);
    }
    is_the_programs
}

/// The joined device that the runtime knows by `number`, or with none, that this thread's regions go to.
fn device(number: Option<usize>) -> Option<Device> {
    let runtime = RUNTIME.get()?;
    let number = number.or_else(|| runtime.device())?;
    let has_number = |device: &&Device| {
        let (Identity::Cuda(own) | Identity::Emulated(own)) = device.identity();
        own == number
    };
    DEVICES.read().unwrap_or_else(PoisonError::into_inner).iter().find(has_number).cloned()
}

/// A call on behalf of a directive, whose place in the source libgomp is not told.
fn call(device: &Device) -> Call<'_> {
    device.call().at(Site { file: "", line: 0 })
}
