//! An NVIDIA GPU, through the driver API and the primary context.

mod calls;
mod driver;
mod ledger;
mod library;
mod scatter;

use std::ffi::c_int;
use std::ptr;
use std::sync::{Arc, OnceLock};

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
use cudarc::driver::sys::{CUcontext, CUdevice, CUresult};

use self::driver::{Failure, call};
pub(super) use self::driver::{Survey, inventory, survey};
use self::ledger::Ledger;
use self::library::Driver;
use self::scatter::Scatter;
use super::Identity;
use crate::OpenError;
use crate::sync::Mutex;

pub(crate) struct Cuda {
    driver: &'static Driver,
    ordinal: usize,
    primary: Primary,
    context_id: u64,
    /// Made when the program asks for it, since cudarc loads the driver in a way of its own.
    for_cudarc: OnceLock<Arc<CudaContext>>,
    name: String,
    has_concurrent_managed_access: bool,
    ledger: Mutex<Ledger>,
    /// Loaded at first need. Empty where the driver cannot compile PTX, and plain copies do the work.
    scatter: OnceLock<Option<Scatter>>,
}

/// One count on a GPU's primary context.
struct Primary {
    driver: &'static Driver,
    device: CUdevice,
    context: CUcontext,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Primary {}
// SAFETY: as above.
unsafe impl Sync for Primary {}

impl Primary {
    fn retain(driver: &'static Driver, ordinal: usize) -> Result<Self, Failure> {
        let (mut device, mut context) = (0, ptr::null_mut());
        // SAFETY: each call writes one local variable.
        unsafe {
            call!(driver, cuDeviceGet(&mut device, c_int::try_from(ordinal).unwrap_or(c_int::MAX)))?;
            call!(driver, cuDevicePrimaryCtxRetain(&mut context, device))?;
        }
        Ok(Self { driver, device, context })
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: it gives back the count that `retain` took. It can only fail once the driver has shut down.
        unsafe { (self.driver.cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}

impl Cuda {
    pub(super) fn open(ordinal: usize) -> Result<Self, OpenError> {
        let driver = driver::load()?;
        let (primary, mut concurrent) = (Primary::retain(driver, ordinal)?, 0);
        let attribute = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
        // SAFETY: the call writes one local variable.
        unsafe { call!(driver, cuDeviceGetAttribute(&mut concurrent, attribute, primary.device)) }?;
        Ok(Self {
            driver,
            ordinal,
            context_id: driver::context_id(driver, primary.context)?,
            name: driver::name_of(driver, primary.device)?,
            primary,
            for_cudarc: OnceLock::new(),
            has_concurrent_managed_access: concurrent != 0,
            ledger: Mutex::new(Ledger::default()),
            scatter: OnceLock::new(),
        })
    }

    /// The GPU of a context that the program has opened, which must be the primary one.
    pub(crate) fn identity_of(context: &CudaContext) -> Result<Identity, OpenError> {
        let ordinal = context.ordinal();
        if context.is_primary() { Ok(Identity::Cuda(ordinal)) } else { Err(OpenError::NotPrimary { ordinal }) }
    }

    pub(super) fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// cudarc's handle of the primary context.
    ///
    /// # Panics
    /// If cudarc cannot use the driver.
    pub(crate) fn context(&self) -> &Arc<CudaContext> {
        self.for_cudarc.get_or_init(|| {
            driver::keeping_current_context(self.driver, || CudaContext::new(self.ordinal)).unwrap_or_else(|error| {
                panic!(
                    "cudarc cannot open cuda:{} ({:?}). It loads the first libcuda.so that it finds, so take a \
                     toolkit's stubs folder off LD_LIBRARY_PATH",
                    self.ordinal, error.0
                )
            })
        })
    }

    /// Whether the thread's current context is another one on our GPU, as after `cuCtxCreate`. Its kernels can reach our
    /// memory, and a wait for our context does not cover them.
    fn is_under_another_context(&self) -> Result<bool, Failure> {
        let (current, mut device) = (driver::current_context(self.driver)?, 0);
        if current.is_null() || current == self.primary.context {
            return Ok(false);
        }
        // SAFETY: the call writes one local variable. It fails for a context that was destroyed, which runs nothing.
        Ok(unsafe { call!(self.driver, cuCtxGetDevice(&mut device)) }.is_ok() && device == self.primary.device)
    }

    /// Fails once the context has been reset. Our streams, events and addresses then dangle, and the driver would follow
    /// them, or take them for newer ones of the program's.
    fn require_same_context(&self) -> Result<(), Failure> {
        let is_same = driver::context_id(self.driver, self.primary.context)? == self.context_id;
        driver::check(
            "cuCtxGetId",
            if is_same { CUresult::CUDA_SUCCESS } else { CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED },
        )
    }

    /// Runs `body` with our context current, and leaves the thread's own as it was.
    fn within<T>(&self, body: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.require_same_context()?;
        let ours = self.primary.context;
        if driver::current_context(self.driver)? == ours {
            return body();
        }
        // SAFETY: we keep the context alive.
        unsafe { call!(self.driver, cuCtxPushCurrent_v2(ours)) }?;
        let result = body();
        let mut popped = ptr::null_mut();
        // SAFETY: it pops what was pushed above. It can only fail once the driver has shut down.
        unsafe { (self.driver.cuCtxPopCurrent_v2)(&mut popped) };
        result
    }

    /// Gives something back to the driver. That fails only when the context is lost or the process is exiting,
    /// and then the driver has taken it back itself.
    fn give_back(&self, body: impl FnOnce() -> Result<(), Failure>) {
        self.within(body).ok();
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if let Some(scatter) = self.scatter.take().flatten() {
            // SAFETY: `give_back` makes the context current.
            self.give_back(|| unsafe { scatter.unload() });
        }
        // Dropping cudarc's handle binds it to the thread.
        driver::keeping_current_context(self.driver, || drop(self.for_cudarc.take()));
    }
}
