//! Memory that the program handles itself.

use std::ffi::{c_int, c_void};

use deepmap::{DeviceAddress, HostAddress, backend::Route};

use crate::{
    arguments::{length, output, unknown},
    call::{deepmap_call, guard},
    data::deepmap_root,
    device,
    status::deepmap_status,
    update::{DEEPMAP_TO_DEVICE, DEEPMAP_TO_HOST, DEEPMAP_WITHIN_DEVICE, checked_side},
};

/// Allocates device memory from the pool, aligned to 256. For 0 bytes it gives null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_malloc(
    call: *const deepmap_call,
    bytes: isize,
    device: *mut *mut c_void,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "malloc", |call| {
            let (device, bytes) = (output(device)?, length(bytes, "the size")?);
            *device = call.run(|call| call.malloc(bytes))?.as_ptr();
            Ok(())
        })
    }
}

/// Frees what `deepmap_call_malloc` gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_free(call: *const deepmap_call, device: *mut c_void) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "free", |call| call.run(|call| call.free(DeviceAddress::of(device)))) }
}

/// Copies bytes as they are: `DEEPMAP_TO_DEVICE`, `DEEPMAP_TO_HOST` or `DEEPMAP_WITHIN_DEVICE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_memcpy(
    call: *const deepmap_call,
    direction: c_int,
    destination: *mut c_void,
    source: *const c_void,
    bytes: isize,
) -> deepmap_status {
    let route = match direction {
        DEEPMAP_TO_DEVICE => Ok(Route::Up(DeviceAddress::of(destination), HostAddress::of(source))),
        DEEPMAP_TO_HOST => Ok(Route::Down(HostAddress::of(destination), DeviceAddress::of(source))),
        DEEPMAP_WITHIN_DEVICE => Ok(Route::Across(DeviceAddress::of(destination), DeviceAddress::of(source))),
        other => unknown(other, "the direction of a copy"),
    };
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "memcpy", |call| {
            let (route, bytes) = (route?, length(bytes, "the size")?);
            call.run(|call| call.memcpy(route, bytes))
        })
    }
}

/// Copies one device's copy of the host's `source` to another's of the host's `destination`. Both are present and plain.
/// The numbers are those of devices of the call's kind, and may be equal. It always blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_memcpy_d2d(
    call: *const deepmap_call,
    destination: *const c_void,
    source: *const c_void,
    bytes: isize,
    destination_number: c_int,
    source_number: c_int,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "memcpy_d2d", |call| {
            let bytes = length(bytes, "the size")?;
            if bytes == 0 {
                return Ok(());
            }
            let sibling = |number| call.on_device(|device, _| Ok(device::sibling(device, number)?));
            let (to, from) = (sibling(destination_number)?, sibling(source_number)?);
            let copy = call.labelled(to.call());
            Ok(copy.memcpy_d2d(HostAddress::of(destination), from, HostAddress::of(source), bytes)?)
        })
    }
}

/// Makes the program's own device memory the copy of a plain `root`, until `deepmap_call_unmap_data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_map_data(
    call: *const deepmap_call,
    root: *const deepmap_root,
    device: *mut c_void,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "map_data", |call| call.run_on(root, |call, root| call.map_data(root, DeviceAddress::of(device))))
    }
}

/// Undoes `deepmap_call_map_data`. It neither copies nor frees.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_unmap_data(call: *const deepmap_call, host: *const c_void) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "unmap_data", |call| call.run(|call| call.unmap_data(HostAddress::of(host)))) }
}

/// Pins the root's own bytes in place, so that blocking calls copy them at the link's speed. Unpin before freeing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_pin(call: *const deepmap_call, root: *const deepmap_root) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "pin", |call| call.run_on(root, |call, root| call.pin(root))) }
}

/// Undoes `deepmap_call_pin` of the same root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_unpin(call: *const deepmap_call, root: *const deepmap_root) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "unpin", |call| call.run_on(root, |call, root| call.unpin(root))) }
}

/// Allocates managed memory, which host and device share, aligned to at least 16. For 0 bytes it gives null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_malloc_managed(
    call: *const deepmap_call,
    bytes: isize,
    alignment: isize,
    host: *mut *mut c_void,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "malloc_managed", |call| {
            let (host, bytes, alignment) =
                (output(host)?, length(bytes, "the size")?, length(alignment, "the alignment")?);
            *host = call.look_up(|call| call.allocate_managed(bytes, alignment))?.as_ptr();
            Ok(())
        })
    }
}

/// Frees what `deepmap_call_malloc_managed` gave on the same device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_free_managed(call: *const deepmap_call, host: *mut c_void) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "free_managed", |call| call.look_up(|call| call.free_managed(HostAddress::of(host)))) }
}

/// Moves the root's own bytes `DEEPMAP_TO_DEVICE` or `DEEPMAP_TO_HOST`. They must lie in one managed allocation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_prefetch(
    call: *const deepmap_call,
    direction: c_int,
    root: *const deepmap_root,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "prefetch", |call| {
            let side = checked_side(direction)?;
            call.run_on(root, |call, root| call.prefetch(root, side))
        })
    }
}

/// Lets host and device each keep a copy of the root's own bytes until one writes. They must be managed memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_advise_read_mostly(
    call: *const deepmap_call,
    root: *const deepmap_root,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "advise_read_mostly", |call| call.run_on(root, |call, root| call.advise_read_mostly(root))) }
}
