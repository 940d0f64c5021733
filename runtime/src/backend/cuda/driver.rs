//! Starts the NVIDIA driver, calls it, and puts its errors into words.

use std::ffi::{CStr, c_int};
use std::ops::RangeInclusive;
use std::ptr;
use std::sync::OnceLock;

use cudarc::driver::sys::{CUcontext, CUdevice, CUresult};

use super::library::{Driver, text};
use crate::backend::{Fault, Gpu, Inventory};
use crate::{OpenError, fork};

const LIBRARY: &CStr = c"libcuda.so.1";

/// The errors after which, by `cuda.h`, the context cannot be used again. They are given by number because the
/// bindings for older versions of CUDA lack some of the names.
const STICKY_ERRORS: [u32; 13] = [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

/// The errors named `CUDA_ERROR_STREAM_CAPTURE_*`, and `CUDA_ERROR_CAPTURED_EVENT` among them.
const CAPTURE_ERRORS: RangeInclusive<u32> = 900..=908;

/// Calls one of the driver's functions, and turns its status into a `Result`.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::cuda::driver::check(stringify!($name), ($driver.$name)($($argument),*))
    };
}
pub(super) use call;

/// Opens the driver's library, once.
fn library() -> Result<&'static Driver, OpenError> {
    static DRIVER: OnceLock<Result<Driver, OpenError>> = OnceLock::new();
    DRIVER.get_or_init(|| Driver::open(LIBRARY)).as_ref().map_err(OpenError::clone)
}

/// Starts the driver, once.
pub(super) fn load() -> Result<&'static Driver, OpenError> {
    static STARTED: OnceLock<Result<&Driver, OpenError>> = OnceLock::new();
    STARTED.get_or_init(|| start(library()?).inspect(|_| fork::strand_children())).clone()
}

fn start(driver: &Driver) -> Result<&Driver, OpenError> {
    // SAFETY: the call has no precondition.
    match unsafe { call!(driver, cuInit(0)) } {
        Ok(()) => Ok(driver),
        Err(failure) if failure.is(CUresult::CUDA_ERROR_NO_DEVICE) => Err(OpenError::NoDevice),
        Err(failure) if failure.is(CUresult::CUDA_ERROR_STUB_LIBRARY) => Err(OpenError::DriverFailed {
            reason: format!(
                "{} is a toolkit's stub, which is only for linking. Take its folder off LD_LIBRARY_PATH and the rpath",
                driver.path().unwrap_or_else(|| LIBRARY.to_string_lossy().into_owned())
            ),
        }),
        Err(failure) => Err(failure.into()),
    }
}

/// The GPUs that the driver shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Survey {
    pub(crate) count: usize,
    /// The one whose context is current on this thread.
    pub(crate) current: Option<usize>,
}

pub(crate) fn survey() -> Result<Survey, OpenError> {
    let (driver, mut count, mut current, mut device) = (load()?, 0, 0, 0);
    // SAFETY: the driver is loaded, and each call writes one local variable.
    unsafe {
        call!(driver, cuDeviceGetCount(&mut count))?;
        let has_context = call!(driver, cuCtxGetDevice(&mut current)).is_ok();
        let is_current =
            |&ordinal: &c_int| call!(driver, cuDeviceGet(&mut device, ordinal)).is_ok() && device == current;
        let current = if has_context { (0..count).find(is_current) } else { None };
        Ok(Survey { count: count as usize, current: current.map(|ordinal| ordinal as usize) })
    }
}

pub(crate) fn inventory() -> Result<Inventory, OpenError> {
    let (driver, mut version) = (load()?, 0);
    let gpu = |ordinal: usize| {
        let (mut device, mut bytes) = (0, 0);
        // SAFETY: the driver is loaded, and each call writes one local variable.
        unsafe {
            call!(driver, cuDeviceGet(&mut device, ordinal as c_int))?;
            call!(driver, cuDeviceTotalMem_v2(&mut bytes, device))?;
        }
        Ok(Gpu { name: name_of(driver, device)?, bytes })
    };
    let gpus = (0..survey()?.count).map(gpu).collect::<Result<_, Failure>>()?;
    // SAFETY: as above.
    unsafe { call!(driver, cuDriverGetVersion(&mut version)) }?;
    Ok(Inventory { cuda_version: (version as u32 / 1000, version as u32 % 1000 / 10), gpus })
}

pub(super) fn name_of(driver: &Driver, device: CUdevice) -> Result<String, Failure> {
    let mut name = [0; 256];
    // SAFETY: the driver is loaded. The name's last byte is not offered, so it ends in a null.
    unsafe {
        call!(driver, cuDeviceGetName(name.as_mut_ptr(), 255, device))?;
        Ok(text(name.as_ptr()).unwrap_or_default())
    }
}

/// A call that did not succeed.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    pub(super) call: &'static str,
    pub(super) status: CUresult,
}

pub(super) fn check(call: &'static str, status: CUresult) -> Result<(), Failure> {
    if status == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(Failure { call, status }) }
}

impl Failure {
    pub(super) fn is(self, status: CUresult) -> bool {
        self.status == status
    }
}

impl From<Failure> for Fault {
    fn from(Failure { call, status }: Failure) -> Self {
        match status {
            CUresult::CUDA_ERROR_DEINITIALIZED => Self::ShutDown,
            CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED => Self::Reset,
            _ if CAPTURE_ERRORS.contains(&(status as u32)) => Self::Capturing,
            _ => Self::Driver { call, reason: explain(status as u32, words_for(status)) },
        }
    }
}

/// The driver's name and text for an error.
fn words_for(status: CUresult) -> Option<(String, String)> {
    let (driver, mut name, mut meaning) = (library().ok()?, ptr::null(), ptr::null());
    // SAFETY: each call leaves null or a static string.
    unsafe {
        (driver.cuGetErrorName)(status, &mut name);
        (driver.cuGetErrorString)(status, &mut meaning);
        text(name).zip(text(meaning))
    }
}

impl From<Failure> for OpenError {
    fn from(failure: Failure) -> Self {
        Self::DriverFailed { reason: Fault::from(failure).to_string() }
    }
}

fn explain(status: u32, words: Option<(String, String)>) -> String {
    let error = words.map_or_else(|| format!("CUDA error {status}"), |(name, meaning)| format!("{name} ({meaning})"));
    if !STICKY_ERRORS.contains(&status) {
        return error;
    }
    format!(
        "{error}. Earlier work on the GPU, most likely a kernel, has faulted, and this process cannot use the GPU \
         again. Run the program under compute-sanitizer to find the fault"
    )
}

/// The context that is current on this thread, or null.
pub(super) fn current_context(driver: &Driver) -> Result<CUcontext, Failure> {
    let mut context = ptr::null_mut();
    // SAFETY: the driver is loaded, and the call writes one local variable.
    unsafe { call!(driver, cuCtxGetCurrent(&mut context)) }.map(|()| context)
}

/// The number of a retained primary context. A reset keeps its handle, but never this.
pub(super) fn context_id(driver: &Driver, context: CUcontext) -> Result<u64, Failure> {
    let mut id = 0;
    // SAFETY: the driver is loaded, and the call writes one local variable.
    unsafe { call!(driver, cuCtxGetId(context, &mut id)) }.map(|()| id)
}

/// Runs `body`, in which cudarc may bind another context to this thread, and then binds the earlier one again.
pub(super) fn keeping_current_context<T>(driver: &Driver, body: impl FnOnce() -> T) -> T {
    let before = current_context(driver);
    let result = body();
    if let Ok(before) = before
        && current_context(driver).is_ok_and(|after| after != before)
    {
        // SAFETY: the context was current a moment ago. Null unbinds the one that `body` bound.
        unsafe { (driver.cuCtxSetCurrent)(before) };
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sticky_errors_blame_an_earlier_kernel() {
        let words = Some(("NAME".to_owned(), "meaning".to_owned()));
        assert_eq!(explain(CUresult::CUDA_ERROR_INVALID_VALUE as u32, words.clone()), "NAME (meaning)");
        assert_eq!(explain(CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32, None), "CUDA error 2");
        assert_eq!(Fault::from(Failure { call: "", status: CUresult::CUDA_ERROR_DEINITIALIZED }), Fault::ShutDown);
        for status in [CUresult::CUDA_ERROR_ILLEGAL_ADDRESS, CUresult::CUDA_ERROR_ASSERT] {
            assert!(explain(status as u32, words.clone()).contains("a kernel, has faulted"));
        }
    }
}
