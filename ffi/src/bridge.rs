//! Directive runtimes, as `deepmap_openacc.h`, `deepmap_openmp.h` and their Fortran modules hand them over.

use std::{
    ffi::{c_char, c_int, c_void},
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use deepmap::{DeviceAddress, DirectiveRuntime, HostAddress, Loops};

use crate::{
    arguments::{Checked, required, text, unknown},
    call::{Descriptor, Outcome, deepmap_call, guard},
    libgomp,
    status::deepmap_status,
};

/// A region ran on the CPU, in the host's own memory.
pub const DEEPMAP_LOOPS_ON_HOST: c_int = 0;
/// A region ran on a GPU.
pub const DEEPMAP_LOOPS_ON_GPU: c_int = 1;
/// A region ran on the CPU, in memory of its own.
pub const DEEPMAP_LOOPS_ON_EMULATOR: c_int = 2;

/// The routines of an OpenACC or OpenMP runtime, which act on the calling thread's device and may not call deepmap. In
/// a file compiled without directives they are all null. Otherwise only the last two may be.
#[repr(C)]
pub struct deepmap_runtime {
    /// "OpenACC" or "OpenMP".
    pub name: *const c_char,
    /// How many GPUs it can use.
    pub device_count: Option<unsafe extern "C" fn() -> c_int>,
    /// The GPU that regions go to, or -1. It starts nothing.
    pub device: Option<unsafe extern "C" fn() -> c_int>,
    /// Starts a GPU, and sends regions to it.
    pub start: Option<unsafe extern "C" fn(device: c_int)>,
    /// Runs a region, and returns a `DEEPMAP_LOOPS_`.
    pub probe: Option<unsafe extern "C" fn() -> c_int>,
    /// Waits for its asynchronous work.
    pub wait: Option<unsafe extern "C" fn()>,
    /// Whether it has a mapping for one byte.
    pub is_present: Option<unsafe extern "C" fn(host: *mut c_void) -> c_int>,
    /// Makes `device` its copy of `host`, and returns 0 if that worked.
    pub map: Option<unsafe extern "C" fn(host: *mut c_void, device: *mut c_void, bytes: usize) -> c_int>,
    /// Undoes `map`.
    pub unmap: Option<unsafe extern "C" fn(host: *mut c_void)>,
    /// Counts an attachment of a mapped pointer to its mapped target.
    pub attach: Option<unsafe extern "C" fn(location: *mut c_void)>,
    /// Takes the place of `unmap` for data in which pointers may have been attached.
    pub unmap_holder: Option<unsafe extern "C" fn(host: *mut c_void)>,
}

/// The runtime of the first set-up.
static IN_USE: OnceLock<Arc<dyn DirectiveRuntime>> = OnceLock::new();

struct Routines {
    name: String,
    table: deepmap_runtime,
    /// Its last probe went through the redirected libgomp.
    announces: AtomicBool,
}

// SAFETY: the table's one data pointer is never read, and its routines may be called from any thread.
unsafe impl Send for Routines {}
// SAFETY: as above.
unsafe impl Sync for Routines {}

impl Routines {
    unsafe fn new(table: &deepmap_runtime) -> Checked<Self> {
        let deepmap_runtime { device_count, device, start, probe, wait, is_present, map, unmap, .. } = *table;
        let given = [device.is_some(), start.is_some(), probe.is_some(), wait.is_some()];
        let mut given = given.into_iter().chain([is_present.is_some(), map.is_some(), unmap.is_some()]);
        if given.any(|is_given| is_given != device_count.is_some()) {
            return Err("the runtime has some of its routines, and lacks others".to_owned());
        }
        // SAFETY: the crate's contract.
        let name = unsafe { text(table.name) }.into_owned();
        Ok(Self { name, table: deepmap_runtime { ..*table }, announces: AtomicBool::new(false) })
    }
}

/// Calls a routine, if the program has it.
macro_rules! routine {
    ($routines:ident.$name:ident($($argument:expr),*)) => {
        // SAFETY: the program gave the routine for this use.
        $routines.table.$name.map(|routine| unsafe { routine($($argument),*) })
    };
}

impl DirectiveRuntime for Routines {
    fn name(&self) -> &str {
        &self.name
    }

    fn device_count(&self) -> Option<usize> {
        routine!(self.device_count()).map(|count| count.try_into().unwrap_or(0))
    }

    fn device(&self) -> Option<usize> {
        routine!(self.device())?.try_into().ok()
    }

    fn start(&self, device: usize) {
        let device = device as c_int;
        libgomp::unannounced(|| routine!(self.start(device)));
    }

    fn probe(&self) -> Loops {
        let is_redirected = self.device_count().is_some_and(|count| count > 0) && libgomp::redirect();
        let (place, was_seen) = libgomp::unannounced(|| routine!(self.probe()));
        self.announces.store(is_redirected && was_seen, Ordering::Relaxed);
        place.and_then(|place| loops(place).ok()).unwrap_or(Loops::OnHost)
    }

    fn wait(&self) {
        routine!(self.wait());
    }

    fn is_present(&self, address: HostAddress) -> bool {
        libgomp::unannounced(|| routine!(self.is_present(address.as_ptr()))).0.is_some_and(|answer| answer != 0)
    }

    fn register(&self, host: Range<HostAddress>, device: DeviceAddress) -> bool {
        libgomp::unannounced(|| routine!(self.map(host.start.as_ptr(), device.as_ptr(), host.end - host.start))).0
            == Some(0)
    }

    fn unregister(&self, host: HostAddress) {
        libgomp::unannounced(|| routine!(self.unmap(host.as_ptr())));
    }

    fn attach(&self, location: HostAddress) {
        libgomp::unannounced(|| routine!(self.attach(location.as_ptr())));
    }

    fn unregister_holder(&self, host: HostAddress) {
        if libgomp::unannounced(|| routine!(self.unmap_holder(host.as_ptr()))).0.is_none() {
            self.unregister(host);
        }
    }

    fn announces(&self) -> bool {
        self.announces.load(Ordering::Relaxed)
    }

    fn static_data(&self) -> Vec<Range<HostAddress>> {
        libgomp::static_data()
    }
}

/// Takes the program's loops along to the device that it has just chosen.
pub(crate) fn follow_device(call: &Descriptor<'_>) -> Outcome {
    IN_USE.get().map_or(Ok(()), |runtime| join(call, runtime))
}

fn join(call: &Descriptor<'_>, runtime: &Arc<dyn DirectiveRuntime>) -> Outcome {
    call.run(|call| call.use_runtime(runtime))?;
    call.on_device(|device, _| {
        if runtime.announces() {
            libgomp::announce_to(device, runtime);
        }
        Ok(())
    })
}

fn loops(place: c_int) -> Checked<Loops> {
    match place {
        DEEPMAP_LOOPS_ON_HOST => Ok(Loops::OnHost),
        DEEPMAP_LOOPS_ON_GPU => Ok(Loops::OnGpu),
        DEEPMAP_LOOPS_ON_EMULATOR => Ok(Loops::OnEmulator),
        other => unknown(other, "a DEEPMAP_LOOPS_"),
    }
}

/// Joins the call's device to a directive runtime, or if it is joined already, probes where this runtime's loops run.
/// After a failure, every call on that device that could move data fails too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_use_runtime(
    call: *const deepmap_call,
    runtime: *const deepmap_runtime,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "use", |call| {
            let runtime: Arc<dyn DirectiveRuntime> = Arc::new(Routines::new(required(runtime, "the runtime")?)?);
            // A GPU that was chosen in the runtime's way has no context yet. A region makes one current, which `auto`
            // respects. Number 0 is the runtime's default, and no sign of a choice.
            if runtime.device().is_some_and(|number| (1..runtime.device_count().unwrap_or(0)).contains(&number)) {
                runtime.probe();
            }
            IN_USE.get_or_init(|| runtime.clone());
            join(call, &runtime)
        })
    }
}

/// Checks that a region which ran at `place`, a `DEEPMAP_LOOPS_`, ran where those of the set-up do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_check_loops(call: *const deepmap_call, place: c_int) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "probe", |call| {
            let loops = loops(place)?;
            call.run(|call| call.check_loops(loops))
        })
    }
}
