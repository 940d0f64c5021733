//! Devices: opening one, and mapping Rust values on it.

use std::{
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use cudarc::driver::CudaContext;

use super::{Borrowed, Call, Clause, Failed, Mapped, Root};
use crate::{
    Config, Entering, Error, Mirror, Origin, Result, Site, Statistics,
    backend::{self, Cuda, Emulated, Identity, Opened},
    engine::Engine,
    error::{Failure, Outcome},
    observe::{Ending, watch_exit},
};

/// A GPU, or the emulated device, with its present table. Clones share it, and every call is thread-safe.
#[derive(Clone)]
pub struct Device(Arc<(Opened, Engine)>);

/// The process's devices. They are never closed, so calls from static destructors still find them.
static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());

impl Device {
    /// The device that `DEEPMAP_DEVICE` chooses: by default the GPU, or the emulated device if no driver is installed.
    /// Opening a device again gives the same table.
    #[track_caller]
    pub fn open() -> Result<Self> {
        Self::opening(|| {
            let config = Config::from_environment()?;
            Self::shared(backend::resolve(config.device)?, &config)
        })
    }

    /// The process's table for one device. `config` only counts if this is the first time that it is opened.
    #[track_caller]
    pub fn open_at(identity: Identity, config: &Config) -> Result<Self> {
        Self::opening(|| Self::shared(identity, config))
    }

    /// The device that `config` chooses, as [`Self::open`] would by the environment.
    #[track_caller]
    pub fn open_with(config: &Config) -> Result<Self> {
        Self::opening(|| Self::shared(backend::resolve(config.device)?, config))
    }

    /// The GPU of the program's own cudarc context.
    #[track_caller]
    pub fn for_context(context: &Arc<CudaContext>) -> Result<Self> {
        Self::opening(|| Self::shared(Cuda::identity_of(context)?, &Config::from_environment()?))
    }

    /// A table, pool and staging ring of its own on the device that `config` chooses. They are freed with the last clone.
    #[track_caller]
    pub fn isolated(config: &Config) -> Result<Self> {
        Self::opening(|| Self::new(Opened::open(backend::resolve(config.device)?)?, config))
    }

    /// A table of its own on an emulated device that the caller has set up, with a capacity or a planted fault.
    #[track_caller]
    pub fn on_emulated(emulated: Emulated, config: &Config) -> Result<Self> {
        Self::opening(|| Self::new(Opened::Emulated(emulated), config))
    }

    /// Which device this is.
    pub fn identity(&self) -> Identity {
        self.0.0.identity()
    }

    /// Its name, such as "NVIDIA H100 80GB HBM3".
    pub fn name(&self) -> &str {
        self.engine().backend.name()
    }

    /// The GPU's primary context, in which to load and launch kernels. The emulated device has none.
    ///
    /// # Panics
    /// If cudarc cannot use the driver, as when it finds a toolkit's stub `libcuda.so` first.
    pub fn cuda_context(&self) -> Option<&Arc<CudaContext>> {
        if let Opened::Cuda(cuda) = &self.0.0 { Some(cuda.context()) } else { None }
    }

    /// The emulated device, if this is one. Its "kernels" are closures that follow device pointers.
    pub fn emulated(&self) -> Option<&Emulated> {
        if let Opened::Emulated(emulated) = &self.0.0 { Some(emulated) } else { None }
    }

    /// Copies `value` and all that it reaches to the device.
    #[track_caller]
    pub fn copyin<T: Mirror>(&self, value: T) -> Result<Mapped<T>, Failed<T>> {
        Mapped::enter(self.call(), value, Entering::Copyin)
    }

    /// Gives `value` and all that it reaches device storage, and uploads only the blocks that hold links.
    #[track_caller]
    pub fn create<T: Mirror>(&self, value: T) -> Result<Mapped<T>, Failed<T>> {
        Mapped::enter(self.call(), value, Entering::Create)
    }

    /// Maps a borrowed value while `body` runs, and copies it in and out as `clause` says.
    ///
    /// ```
    /// # use deepmap::{Clause, Device};
    /// # let device = Device::open()?;
    /// let mut rows = vec![vec![1.0f64; 3], vec![2.0; 5]];
    /// device.scope(&mut rows, Clause::Copy, |rows| {
    ///     let _kernel_argument = rows.deviceptr();
    /// })?;
    /// # Ok::<(), deepmap::Error>(())
    /// ```
    #[track_caller]
    pub fn scope<T: Mirror, R>(
        &self,
        value: &mut T,
        clause: Clause,
        body: impl for<'scope> FnOnce(&mut Mapped<T, Borrowed<'scope>>) -> R,
    ) -> Result<R> {
        let value = std::ptr::from_mut(value);
        // SAFETY: the value is borrowed until the region ends, and only `mapped` gives access to it.
        let region = unsafe { self.call().region(Root::exclusive(value), clause) }?;
        // SAFETY: as above. `body` cannot move `mapped` out, since no other value has its type.
        let result = body(&mut unsafe { Mapped::borrowed(self.call(), value, region.deviceptr()) });
        region.end().map(|()| result)
    }

    /// Starts a call on bare addresses: OpenACC's data routines, and graphs of hand-described types.
    #[track_caller]
    pub fn call(&self) -> Call<'_> {
        Call { device: self, name: None, site: Site::caller(), queue: None }
    }

    /// Waits for all work on the device, and brings every queued download on bare addresses to the host.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.call().wait()
    }

    /// Gives cached device and managed memory, idle staging and spare bookkeeping back.
    #[track_caller]
    pub fn trim(&self) -> Result<()> {
        self.call().clean_up("trim", |operation| {
            operation.trim();
            self.engine().managed.trim();
            Ok(())
        })
    }

    /// What the device holds, and what it has done.
    ///
    /// # Panics
    /// If called from a description, or in a forked child that may not use deepmap.
    #[track_caller]
    pub fn statistics(&self) -> Statistics {
        self.call().statistics().unwrap_or_else(|error| panic!("{error}"))
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.1
    }

    fn new(opened: Opened, config: &Config) -> Outcome<Self> {
        let engine = Engine::new(opened.backend(), opened.identity(), config)?;
        if engine.observer.is_on() {
            watch_exit(Self::close_all);
        }
        Ok(Self(Arc::new((opened, engine))))
    }

    fn shared(identity: Identity, config: &Config) -> Outcome<Self> {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.iter().find(|device| device.identity() == identity) {
            return Ok(device.clone());
        }
        let device = Self::new(Opened::open(identity)?, config)?;
        open.push(device.clone());
        Ok(device)
    }

    /// Has the checker of each of the process's devices report what is left. Says whether that fails a strict one.
    fn close_all(ending: Ending) -> bool {
        // A thread that is opening a device may never let go of the list.
        let open = OPEN.try_lock().map(|open| open.clone()).unwrap_or_default();
        open.iter().filter(|device| device.engine().close(ending)).count() > 0
    }

    #[track_caller]
    fn opening(open: impl FnOnce() -> Outcome<Self>) -> Result<Self, Error> {
        let origin = Origin { operation: "open", name: "", site: Site::caller() };
        crate::error::admit(origin)?;
        open().map_err(|failure: Failure| failure.into_error(origin))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // The last handle would take locks, and call the driver.
        if crate::fork::is_stranded() {
            std::mem::forget(self.0.clone());
        }
    }
}

/// Two handles are equal if they share a table.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.identity(), self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
