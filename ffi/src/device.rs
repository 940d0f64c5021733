//! Choosing the device, and asking about it.

use std::{
    cell::Cell,
    ffi::{CString, c_char, c_int},
    num::NonZeroUsize,
    ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicPtr, Ordering},
    },
};

use deepmap::{
    Config, Device, DeviceChoice, ErrorKind,
    backend::{Identity, Memory},
};

use crate::{
    arguments::{Checked, length, optional, output, unknown},
    call::{Outcome, Problem, deepmap_call, guard},
    status::deepmap_status,
};

/// The device that the variable `DEEPMAP_DEVICE` chooses.
pub const DEEPMAP_DEVICE_DEFAULT: c_int = 0;
/// A GPU, or the emulated device if no NVIDIA driver is installed.
pub const DEEPMAP_DEVICE_AUTO: c_int = 1;
/// A GPU.
pub const DEEPMAP_DEVICE_CUDA: c_int = 2;
/// An emulated device.
pub const DEEPMAP_DEVICE_EMULATED: c_int = 3;
/// As a device's number: the GPU whose context is current, else that of the MPI rank, else the first.
pub const DEEPMAP_ANY_NUMBER: c_int = -1;

/// Mirrors live where the variable `DEEPMAP_MEMORY` says.
pub const DEEPMAP_MEMORY_DEFAULT: c_int = 0;
/// Mirrors live in device memory.
pub const DEEPMAP_MEMORY_DEVICE: c_int = 1;
/// Mirrors live in managed memory.
pub const DEEPMAP_MEMORY_MANAGED: c_int = 2;

/// As a cache limit: keep no released memory.
pub const DEEPMAP_NO_CACHE: c_int = -1;

/// The device becomes this thread's, and that of every thread that has not chosen its own.
pub const DEEPMAP_FOR_PROCESS: c_int = 0;
/// The device becomes this thread's.
pub const DEEPMAP_FOR_THREAD: c_int = 1;

/// Which device to use, and how. A setting of 0 is left to the environment or the default. Any other must be given
/// before the device's first use, or agree with what it was then.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct deepmap_config {
    /// A `DEEPMAP_DEVICE_`.
    pub kind: c_int,
    /// The number of a GPU or an emulated device, or `DEEPMAP_ANY_NUMBER`. The other kinds ignore it.
    pub number: c_int,
    /// A `DEEPMAP_MEMORY_`.
    pub memory: c_int,
    /// The most workers to use.
    pub threads: c_int,
    /// The most bytes of released device memory to keep for reuse, or `DEEPMAP_NO_CACHE`.
    pub cache_limit: isize,
    /// The size of each chunk of pinned staging memory.
    pub chunk_bytes: isize,
}

/// A device that is in use.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct deepmap_device {
    /// `DEEPMAP_DEVICE_CUDA` or `DEEPMAP_DEVICE_EMULATED`.
    pub kind: c_int,
    /// Its number.
    pub number: c_int,
    /// Its name, such as "NVIDIA H100 80GB HBM3". It stays valid.
    pub name: *const c_char,
}

/// What a device holds now, and what it has done since it was opened.
#[repr(C)]
#[derive(Default)]
pub struct deepmap_statistics {
    /// Blocks on the device.
    pub blocks: usize,
    /// Device memory in use, padding included.
    pub live_bytes: usize,
    /// Device memory kept for reuse.
    pub cached_bytes: usize,
    /// The most that `live_bytes` has been.
    pub peak_live_bytes: usize,
    /// Managed memory that the program has allocated through deepmap and not freed.
    pub managed_bytes: usize,
    /// Managed memory that the program has freed, kept for reuse.
    pub cached_managed_bytes: usize,
    /// Pinned host memory in the staging ring.
    pub staging_bytes: usize,
    /// Host memory that the present table uses.
    pub bookkeeping_bytes: usize,
    /// Allocations asked of the driver.
    pub driver_allocations: usize,
    /// Copies asked of the driver.
    pub driver_copies: usize,
    /// Prefetches of managed memory asked of the driver.
    pub prefetches: usize,
    /// Bytes sent to the device.
    pub bytes_up: usize,
    /// Bytes brought to the host.
    pub bytes_down: usize,
}

struct Opened {
    device: Device,
    config: Config,
    name: CString,
}

static OPENED: Mutex<Vec<&Opened>> = Mutex::new(Vec::new());
/// Null, or a device in `OPENED`.
static OF_PROCESS: AtomicPtr<Device> = AtomicPtr::new(ptr::null_mut());

thread_local! {
    static OF_THREAD: Cell<Option<&'static Device>> = const { Cell::new(None) };
}

/// The thread's device, else the process's, which the environment chooses if the program has not.
#[inline]
pub(crate) fn current() -> Outcome<&'static Device> {
    // SAFETY: opened devices are never freed.
    OF_THREAD.get().or_else(|| unsafe { OF_PROCESS.load(Ordering::Acquire).as_ref() }).map_or_else(open_default, Ok)
}

#[cold]
fn open_default() -> Outcome<&'static Device> {
    let device = ptr::from_ref(open(&deepmap_config::default())?).cast_mut();
    // Another thread may have been first.
    _ = OF_PROCESS.compare_exchange(ptr::null_mut(), device, Ordering::AcqRel, Ordering::Acquire);
    current()
}

/// The kind and number of a device.
fn numbered(device: &Device) -> (c_int, usize) {
    match device.identity() {
        Identity::Cuda(number) => (DEEPMAP_DEVICE_CUDA, number),
        Identity::Emulated(number) => (DEEPMAP_DEVICE_EMULATED, number),
    }
}

/// The device in use that has this number, and the same kind.
pub(crate) fn sibling(device: &Device, number: c_int) -> Checked<&'static Device> {
    let wanted = (numbered(device).0, length(number as isize, "the device's number")?);
    let opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    let found = opened.iter().map(|known| &known.device).find(|known| numbered(known) == wanted);
    found
        .ok_or_else(|| format!("device {number} is not in use, so it holds no data. Choose it, and map the data first"))
}

/// Changes a setting that devices read when they are opened.
pub(crate) fn before_any_is_open(change: impl FnOnce()) -> Outcome {
    let opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    if !opened.is_empty() {
        return Err("a device is in use already. Make this call before any other".to_owned().into());
    }
    change();
    Ok(())
}

fn open(wanted: &deepmap_config) -> Outcome<&'static Device> {
    let from_environment = Config::from_environment().map_err(|error| Problem::Bare(Box::new(ErrorKind::Open(error))));
    let mut config = wanted.applied_to(from_environment?)?;
    let number = match wanted.number {
        DEEPMAP_ANY_NUMBER => Ok(None),
        number => length(number as isize, "the device's number").map(Some),
    };
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    crate::observe::apply(&mut config);
    config.device = match wanted.kind {
        DEEPMAP_DEVICE_DEFAULT => config.device,
        DEEPMAP_DEVICE_AUTO => DeviceChoice::Auto,
        DEEPMAP_DEVICE_CUDA => number.clone()?.map_or(DeviceChoice::Cuda, DeviceChoice::CudaOrdinal),
        DEEPMAP_DEVICE_EMULATED => DeviceChoice::Emulated,
        other => unknown(other, "a DEEPMAP_DEVICE_")?,
    };
    let device = match wanted.kind {
        DEEPMAP_DEVICE_EMULATED => Device::open_at(Identity::Emulated(number?.unwrap_or(0)), &config),
        _ => Device::open_with(&config),
    };
    let device = device.map_err(Problem::without_origin)?;
    if let Some(known) = opened.iter().find(|known| known.device == device) {
        let settings = |config: &Config| (config.memory, config.threads, config.cache_limit, config.chunk_bytes);
        if settings(&wanted.applied_to(known.config.clone())?) != settings(&known.config) {
            return Err(format!("{device} is in use with other settings. Configure it before any other call").into());
        }
        return Ok(&known.device);
    }
    let name = CString::new(device.name()).unwrap_or_default();
    let new: &Opened = Box::leak(Box::new(Opened { device, config, name }));
    opened.push(new);
    Ok(&new.device)
}

impl deepmap_config {
    fn applied_to(&self, mut config: Config) -> Checked<Config> {
        config.memory = match self.memory {
            DEEPMAP_MEMORY_DEFAULT => config.memory,
            DEEPMAP_MEMORY_DEVICE => Memory::Device,
            DEEPMAP_MEMORY_MANAGED => Memory::Managed,
            other => return unknown(other, "a DEEPMAP_MEMORY_"),
        };
        let setting = |value, what| length(value, what).map(NonZeroUsize::new);
        config.threads = setting(self.threads as isize, "the number of threads")?.or(config.threads);
        config.chunk_bytes = setting(self.chunk_bytes, "the chunk size")?.map_or(config.chunk_bytes, usize::from);
        config.cache_limit = match self.cache_limit {
            limit if limit == DEEPMAP_NO_CACHE as isize => Some(0),
            limit => setting(limit, "the cache limit")?.map(usize::from).or(config.cache_limit),
        };
        Ok(config)
    }
}

/// Opens a device and makes it current, `DEEPMAP_FOR_PROCESS` or `DEEPMAP_FOR_THREAD`. Each device has its own mapped
/// data, which stays while another is current. A null `config` is one of zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_set_device(
    call: *const deepmap_call,
    config: *const deepmap_config,
    scope: c_int,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "set_device", |call| {
            let config = optional(config, "the configuration")?.copied().unwrap_or_default();
            match scope {
                DEEPMAP_FOR_THREAD => OF_THREAD.set(Some(open(&config)?)),
                DEEPMAP_FOR_PROCESS => {
                    OF_PROCESS.store(ptr::from_ref(open(&config)?).cast_mut(), Ordering::Release);
                    OF_THREAD.set(None);
                }
                other => unknown(other, "DEEPMAP_FOR_PROCESS or DEEPMAP_FOR_THREAD")?,
            }
            crate::bridge::follow_device(call)
        })
    }
}

/// The device that the call uses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_get_device(
    call: *const deepmap_call,
    device: *mut deepmap_device,
) -> deepmap_status {
    let describe = |device: &Device| {
        let (kind, number) = numbered(device);
        let opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        let known = opened.iter().find(|known| known.device == *device).expect("every device comes from `open`");
        deepmap_device { kind, number: number as c_int, name: known.name.as_ptr() }
    };
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "get_device", |call| {
            let answer = output(device)?;
            *answer = call.on_device(|device, _| Ok(describe(device)))?;
            Ok(())
        })
    }
}

/// The statistics of the call's device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_statistics(
    call: *const deepmap_call,
    statistics: *mut deepmap_statistics,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "statistics", |call| {
            let (answer, found) = (output(statistics)?, call.look_up(|call| call.statistics())?);
            *answer = deepmap_statistics {
                blocks: found.blocks,
                live_bytes: found.live_bytes,
                cached_bytes: found.cached_bytes,
                peak_live_bytes: found.peak_live_bytes,
                managed_bytes: found.managed_bytes,
                cached_managed_bytes: found.cached_managed_bytes,
                staging_bytes: found.staging_bytes,
                bookkeeping_bytes: found.bookkeeping_bytes,
                driver_allocations: found.driver_allocations,
                driver_copies: found.driver_copies,
                prefetches: found.prefetches,
                bytes_up: found.bytes_up,
                bytes_down: found.bytes_down,
            };
            Ok(())
        })
    }
}

/// Gives cached device and managed memory, idle staging and spare bookkeeping back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_trim(call: *const deepmap_call) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "trim", |call| call.on_device(|device, _| device.trim().map_err(Problem::without_origin))) }
}
