//! Entering and leaving: roots, regions, attached pointers and lookups.

use std::ffi::{c_int, c_void};

use deepmap::{Clause, Count, DeviceAddress, Entering, HostAddress, Leaving, Region, Release, Root};

use crate::{
    arguments::{Checked, length, optional_output, output, required, unknown},
    call::{deepmap_call, guard},
    handles::Handles,
    status::deepmap_status,
    types::{check_alignment, deepmap_type, resolve},
    visitor::{DEEPMAP_INPUT, DEEPMAP_NORMAL},
};

/// The clause that copies in at the start of a region, and out at its end.
pub const DEEPMAP_COPY: c_int = 0;
/// The clause that copies in.
pub const DEEPMAP_COPYIN: c_int = 1;
/// The clause that copies out.
pub const DEEPMAP_COPYOUT: c_int = 2;
/// The clause that gives storage, and uploads only the blocks that hold links or input.
pub const DEEPMAP_CREATE: c_int = 3;
/// The clause for data that must be present already.
pub const DEEPMAP_PRESENT: c_int = 4;
/// The clause that leaves, and copies nothing.
pub const DEEPMAP_DELETE: c_int = 5;

/// Takes one from the dynamic count, or from the count of attachments.
pub const DEEPMAP_ONCE: c_int = 0;
/// Takes all of that count.
pub const DEEPMAP_FINALIZE: c_int = 1;

/// A region ends as its clause says.
pub const DEEPMAP_COMPLETE: c_int = 0;
/// A region ends and copies nothing back.
pub const DEEPMAP_ABANDON: c_int = 1;

/// The role of a root that its caller only reads, as a `const` one in C++. Its entry holds back no other root's results.
pub const DEEPMAP_CONST_ROOT: c_int = 3;

/// A structured region. It is never 0.
pub type deepmap_region = i64;

static REGIONS: Handles<Region> = Handles::new("region", 1);

/// An array in host memory, with all that it links to. A null or empty one is allowed, and maps nothing.
#[repr(C)]
pub struct deepmap_root {
    /// The first element.
    pub address: *const c_void,
    /// The number of elements.
    pub count: isize,
    /// Their type. That of a flat range is the plain "byte".
    pub r#type: *mut deepmap_type,
    /// `DEEPMAP_NORMAL`, `DEEPMAP_CONST_ROOT`, or `DEEPMAP_INPUT` if nothing may be copied back.
    pub role: c_int,
}

/// The counts of a block. Both are 0 for one that only links keep on the device.
#[repr(C)]
#[derive(Default)]
pub struct deepmap_counts {
    /// Open regions.
    pub structured: usize,
    /// Calls not yet undone.
    pub dynamic: usize,
    /// 1 if the root's own bytes all lie in one block on the device, else 0.
    pub present: c_int,
}

pub(crate) unsafe fn checked_root(root: *const deepmap_root) -> Checked<Root> {
    // SAFETY: the crate's contract.
    let root = unsafe { required(root, "the root") }?;
    // SAFETY: the crate's contract.
    let element = unsafe { resolve(root.r#type) }?.element;
    let (address, count) = (HostAddress::of(root.address), length(root.count, "the length")?);
    if count > 0 {
        check_alignment(element, address)?;
    }
    match root.role {
        DEEPMAP_NORMAL => Ok(Root::new(address, count, element)),
        DEEPMAP_INPUT => Ok(Root::new(address, count, element).input_only()),
        DEEPMAP_CONST_ROOT => Ok(Root::new(address, count, element).constant()),
        other => unknown(other, "DEEPMAP_NORMAL, DEEPMAP_INPUT or DEEPMAP_CONST_ROOT"),
    }
}

pub(crate) fn checked_clause(clause: c_int) -> Checked<Clause> {
    match clause {
        DEEPMAP_COPY => Ok(Clause::Copy),
        DEEPMAP_COPYIN => Ok(Clause::Copyin),
        DEEPMAP_COPYOUT => Ok(Clause::Copyout),
        DEEPMAP_CREATE => Ok(Clause::Create),
        DEEPMAP_PRESENT => Ok(Clause::Present),
        other => unknown(other, "the clause of a region"),
    }
}

pub(crate) fn checked_release(release: c_int) -> Checked<Release> {
    match release {
        DEEPMAP_ONCE => Ok(Release::One(Count::Dynamic)),
        DEEPMAP_FINALIZE => Ok(Release::Finalize),
        other => unknown(other, "DEEPMAP_ONCE or DEEPMAP_FINALIZE"),
    }
}

/// Adds one to the dynamic count of `root`, and maps what is missing. `clause` is `DEEPMAP_COPYIN`, `DEEPMAP_CREATE` or
/// `DEEPMAP_PRESENT`. `device` receives the root's device address, unless it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_enter(
    call: *const deepmap_call,
    root: *const deepmap_root,
    clause: c_int,
    device: *mut *mut c_void,
) -> deepmap_status {
    let (verb, entering) = match clause {
        DEEPMAP_COPYIN => ("copyin", Ok(Entering::Copyin)),
        DEEPMAP_CREATE => ("create", Ok(Entering::Create)),
        DEEPMAP_PRESENT => ("present", Ok(Entering::Present)),
        other => ("enter", unknown(other, "DEEPMAP_COPYIN, DEEPMAP_CREATE or DEEPMAP_PRESENT")),
    };
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, verb, |call| {
            let (device, root, entering) = (optional_output(device)?, checked_root(root)?, entering?);
            let address = call.run(|call| call.enter(root, entering, Count::Dynamic))?;
            device.into_iter().for_each(|device| *device = address.as_ptr());
            Ok(())
        })
    }
}

/// Takes from the dynamic count of `root`, and unmaps what nothing keeps any more. `clause` is `DEEPMAP_COPYOUT` or
/// `DEEPMAP_DELETE`, and `release` is `DEEPMAP_ONCE` or `DEEPMAP_FINALIZE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_exit(
    call: *const deepmap_call,
    root: *const deepmap_root,
    clause: c_int,
    release: c_int,
) -> deepmap_status {
    let (verb, leaving) = match clause {
        DEEPMAP_COPYOUT => ("copyout", Ok(Leaving::Copyout)),
        DEEPMAP_DELETE => ("delete", Ok(Leaving::Delete)),
        other => ("exit", unknown(other, "DEEPMAP_COPYOUT or DEEPMAP_DELETE")),
    };
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, verb, |call| {
            let (root, leaving, release) = (checked_root(root)?, leaving?, checked_release(release)?);
            call.run(|call| call.exit(root, leaving, release))
        })
    }
}

/// Starts a structured region, with any clause but `DEEPMAP_DELETE`. `device` is as for `deepmap_call_enter`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_begin_region(
    call: *const deepmap_call,
    root: *const deepmap_root,
    clause: c_int,
    region: *mut deepmap_region,
    device: *mut *mut c_void,
) -> deepmap_status {
    let clause = checked_clause(clause);
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "begin_region", |call| {
            let (handle, device) = (output(region)?, optional_output(device)?);
            let (root, clause) = (checked_root(root)?, clause?);
            let region = call.run(|call| call.region(root, clause))?;
            device.into_iter().for_each(|device| *device = region.deviceptr().as_ptr());
            *handle = REGIONS.insert(region);
            Ok(())
        })
    }
}

/// Ends a region, with `DEEPMAP_COMPLETE` or `DEEPMAP_ABANDON`. It always blocks, and the region ends even if its data
/// cannot be copied back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_end_region(
    call: *const deepmap_call,
    region: deepmap_region,
    ending: c_int,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "end_region", |_| match ending {
            DEEPMAP_COMPLETE => Ok(REGIONS.remove(region)?.end()?),
            DEEPMAP_ABANDON => Ok(REGIONS.remove(region)?.abandon()?),
            other => Ok(unknown(other, "DEEPMAP_COMPLETE or DEEPMAP_ABANDON")?),
        })
    }
}

/// Points the device's copy of the pointer at `location` to the device's copy of its target.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_attach(call: *const deepmap_call, location: *const c_void) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "attach", |call| call.run(|call| call.attach(HostAddress::of(location)))) }
}

/// Undoes one attach with `DEEPMAP_ONCE`, or all with `DEEPMAP_FINALIZE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_detach(
    call: *const deepmap_call,
    location: *const c_void,
    release: c_int,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "detach", |call| {
            let release = checked_release(release)?;
            call.run(|call| call.detach(HostAddress::of(location), release))
        })
    }
}

/// Whether `root` is present, and the counts of the block that holds it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_counts(
    call: *const deepmap_call,
    root: *const deepmap_root,
    counts: *mut deepmap_counts,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "is_present", |call| {
            let (counts, root) = (output(counts)?, checked_root(root)?);
            if let Some(found) = call.look_up(|call| call.counts(root))? {
                *counts = deepmap_counts { structured: found.structured, dynamic: found.dynamic, present: 1 };
            }
            Ok(())
        })
    }
}

/// The device address of any mapped byte. For one that is not mapped, it succeeds and gives null. The checker
/// takes this call to mean that a kernel is about to use the data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_deviceptr(
    call: *const deepmap_call,
    host: *const c_void,
    device: *mut *mut c_void,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "deviceptr", |call| {
            let (device, host) = (output(device)?, HostAddress::of(host));
            *device = call.locate(host, Root::bytes(host, 0))?.unwrap_or_default().as_ptr();
            Ok(())
        })
    }
}

/// As `deepmap_call_deviceptr`, for an object of `bytes` bytes. One that is only partly mapped is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_locate(
    call: *const deepmap_call,
    host: *const c_void,
    bytes: isize,
    device: *mut *mut c_void,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "deviceptr", |call| {
            let (device, host) = (output(device)?, HostAddress::of(host));
            *device = call.locate(host, Root::bytes(host, length(bytes, "the size")?))?.unwrap_or_default().as_ptr();
            Ok(())
        })
    }
}

/// The inverse of `deepmap_call_deviceptr`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_hostptr(
    call: *const deepmap_call,
    device: *const c_void,
    host: *mut *mut c_void,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "hostptr", |call| {
            let host = output(host)?;
            *host = call.look_up(|call| call.hostptr(DeviceAddress::of(device)))?.unwrap_or_default().as_ptr();
            Ok(())
        })
    }
}
