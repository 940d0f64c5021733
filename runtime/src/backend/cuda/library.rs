//! Opens the driver's library, and finds its functions.
//!
//! cudarc's own loader is not used. It tries `libcuda.so` first, which may be the stub that a toolkit has for linking,
//! and it panics at the first call of a function that is missing.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::mem::{self, MaybeUninit};

use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction, CUmodule, CUpointer_attribute, CUresult,
    CUstream,
};

use crate::OpenError;

/// Declares [`Driver`] from the functions' parameters in `cuda.h`.
macro_rules! functions {
    (required { $($name:ident($($parameter:ty),*);)* } optional { $($extra:ident($($extra_parameter:ty),*);)* }) => {
        /// The driver's functions. Where one has several forms, this is one that every driver since CUDA 12.0 exports.
        #[allow(non_snake_case, reason = "these are the driver's names")]
        pub(super) struct Driver {
            $(pub(super) $name: unsafe extern "C" fn($($parameter),*) -> CUresult,)*
            $(pub(super) $extra: Option<unsafe extern "C" fn($($extra_parameter),*) -> CUresult>,)*
        }

        #[allow(clippy::missing_transmute_annotations, reason = "each field has its type")]
        impl Driver {
            /// The library is never closed, so its functions stay valid.
            pub(super) fn open(name: &CStr) -> Result<Self, OpenError> {
                let library = Library::open(name)?;
                // SAFETY: the types are the signatures that `cuda.h` gives these symbols.
                unsafe {
                    Ok(Self {
                        $($name: mem::transmute(library.find(stringify!($name))?),)*
                        $($extra: library.find(stringify!($extra)).ok().map(|address| mem::transmute(address)),)*
                    })
                }
            }
        }
    };
}

functions! {
    required {
        cuInit(c_uint);
        cuDriverGetVersion(*mut c_int);
        cuGetErrorName(CUresult, *mut *const c_char);
        cuGetErrorString(CUresult, *mut *const c_char);

        cuDeviceGet(*mut CUdevice, c_int);
        cuDeviceGetCount(*mut c_int);
        cuDeviceGetName(*mut c_char, c_int, CUdevice);
        cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
        cuDeviceTotalMem_v2(*mut usize, CUdevice);
        cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
        cuDevicePrimaryCtxRelease_v2(CUdevice);

        cuCtxGetCurrent(*mut CUcontext);
        cuCtxSetCurrent(CUcontext);
        cuCtxGetDevice(*mut CUdevice);
        cuCtxGetId(CUcontext, *mut u64);
        cuCtxPushCurrent_v2(CUcontext);
        cuCtxPopCurrent_v2(*mut CUcontext);
        cuCtxSynchronize();

        cuMemGetInfo_v2(*mut usize, *mut usize);
        cuMemAlloc_v2(*mut CUdeviceptr, usize);
        cuMemAllocManaged(*mut CUdeviceptr, usize, c_uint);
        cuMemFree_v2(CUdeviceptr);
        cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
        cuMemFreeHost(*mut c_void);
        cuMemHostRegister_v2(*mut c_void, usize, c_uint);
        cuMemHostUnregister(*mut c_void);
        cuMemPrefetchAsync(CUdeviceptr, usize, CUdevice, CUstream);
        cuMemAdvise(CUdeviceptr, usize, c_uint, CUdevice);
        cuMemcpyAsync(CUdeviceptr, CUdeviceptr, usize, CUstream);
        cuPointerGetAttributes(c_uint, *mut CUpointer_attribute, *mut *mut c_void, CUdeviceptr);

        cuStreamCreate(*mut CUstream, c_uint);
        cuStreamDestroy_v2(CUstream);
        cuStreamQuery(CUstream);
        cuStreamSynchronize(CUstream);
        cuStreamWaitEvent(CUstream, CUevent, c_uint);

        cuEventCreate(*mut CUevent, c_uint);
        cuEventDestroy_v2(CUevent);
        cuEventRecord(CUevent, CUstream);
        cuEventQuery(CUevent);
        cuEventSynchronize(CUevent);

        cuModuleLoadData(*mut CUmodule, *const c_void);
        cuModuleUnload(CUmodule);
        cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
        cuLaunchKernel(
            CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void,
            *mut *mut c_void
        );
    }
    // These only look for mistakes, so a stand-in for the driver works without them.
    optional {
        cuStreamIsCapturing(CUstream, *mut c_uint);
        cuStreamGetCtx(CUstream, *mut CUcontext);
    }
}

impl Driver {
    /// The file that the functions come from.
    pub(super) fn path(&self) -> Option<String> {
        let mut found = MaybeUninit::uninit();
        // SAFETY: `dladdr` only compares the address, and fills in `found` if it succeeds.
        unsafe {
            let is_found = libc::dladdr(self.cuInit as *const c_void, found.as_mut_ptr()) != 0;
            if is_found { text(found.assume_init().dli_fname) } else { None }
        }
    }
}

struct Library {
    handle: *mut c_void,
    name: String,
}

impl Library {
    fn open(name: &CStr) -> Result<Self, OpenError> {
        // SAFETY: the name is a C string.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) };
        let name = name.to_string_lossy().into_owned();
        if handle.is_null() {
            // SAFETY: `dlerror` returns null or this thread's message.
            let reason = unsafe { text(libc::dlerror()) }.unwrap_or_default();
            // A damaged library is reported by its full path, and a missing dependency by its own name.
            let absent = reason.starts_with(&format!("{name}: "));
            return Err(if absent { OpenError::NoDriver } else { OpenError::DriverFailed { reason } });
        }
        Ok(Self { handle, name })
    }

    fn find(&self, function: &str) -> Result<*mut c_void, OpenError> {
        let symbol = CString::new(function).unwrap_or_default();
        // SAFETY: the library is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.handle, symbol.as_ptr()) };
        let too_old = || format!("{} lacks {function}, so it needs updating", self.name);
        if address.is_null() { Err(OpenError::DriverFailed { reason: too_old() }) } else { Ok(address) }
    }
}

/// # Safety
/// `pointer` is null or a C string.
pub(super) unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg_attr(miri, ignore = "opens a library")]
    fn a_missing_library_or_function_is_an_error_and_no_panic() {
        assert_eq!(Driver::open(c"libdeepmap-absent.so.1").err(), Some(OpenError::NoDriver));
        let error = Driver::open(c"libc.so.6").err().unwrap().to_string();
        assert!(error.contains("libc.so.6 lacks cuInit"), "{error}");
    }
}
