//! `deepmap_is_present` and device addresses. A program makes these calls for every kernel, so they allocate nothing.

use std::{ffi::c_int, ptr};

use deepmap::{DeviceAddress, ErrorKind, HostAddress, Root};

use super::{
    NO_ELEMENTS,
    array::{Array, Axis},
    subject::{OPEN_ENDED, Object, Standard},
    verbs::{Options, Place},
};
use crate::call::{Descriptor, Outcome, Problem};

#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_is_present(object: &Object) -> c_int {
    let mut is_present = false;
    let look_up = |call: &Descriptor<'_>| {
        let array = object.checked_array()?;
        is_present = match (array.is_empty(), object.open_ended) {
            (true, HostAddress::NULL) => true,
            // It is empty or of an assumed size. Both count as present if the first element is, and otherwise they differ.
            (true, first) if call.look_up(|call| call.is_present(Root::bytes(first, 0)))? => true,
            (true, _) => Err(OPEN_ENDED.to_owned())?,
            (false, _) => call.look_up(|call| call.is_present(array.bytes()))?,
        };
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { Options { queue: None, place: None, stat: ptr::null_mut(), errmsg: None }.run("is_present", look_up) };
    is_present.into()
}

/// The device's address of the first element, or null if there is none. With `is_whole` it is for a Fortran pointer: the
/// data must be contiguous, and only a failure gives null.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_deviceptr(
    object: &Object,
    is_whole: c_int,
    place: Option<&Place>,
    stat: *mut c_int,
    errmsg: Option<&Standard>,
) -> *mut u8 {
    let look_up = |call: &Descriptor<'_>| {
        let (array, start) = (object.checked_array()?, object.open_ended);
        // SAFETY: the crate's contract.
        unsafe {
            match (is_whole != 0, array.is_empty()) {
                // It may only look empty. If it is, any address will do.
                (false, true) if !start.is_null() => Ok(call.locate(start, Root::bytes(start, 0))?.unwrap_or_default()),
                (false, true) => Ok(DeviceAddress::NULL),
                (true, false) if !array.is_contiguous() => {
                    Err("it is not contiguous. Take a pointer to the whole array, and a section of that".to_owned())?
                }
                _ => first_on_device(call, &array),
            }
        }
    };
    // SAFETY: the crate's contract.
    unsafe { answer(Options { queue: None, place, stat, errmsg }, look_up) }
}

/// [`deepmap_fortran_deviceptr`] with `is_whole`, for a scalar of this size.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_scalar_deviceptr(
    first: HostAddress,
    element_bytes: usize,
    place: Option<&Place>,
    stat: *mut c_int,
    errmsg: Option<&Standard>,
) -> *mut u8 {
    let scalar = Array { first, element_bytes, axes: &[][..] };
    // SAFETY: the crate's contract.
    unsafe { answer(Options { queue: None, place, stat, errmsg }, |call| first_on_device(call, &scalar)) }
}

/// What `look_up` finds, or null if it fails.
#[inline]
unsafe fn answer(options: Options<'_>, look_up: impl FnOnce(&Descriptor<'_>) -> Outcome<DeviceAddress>) -> *mut u8 {
    let mut device = DeviceAddress::NULL;
    // SAFETY: the crate's contract.
    unsafe { options.run("deviceptr", |call| look_up(call).map(|found| device = found)) };
    device.as_ptr()
}

#[inline]
unsafe fn first_on_device(call: &Descriptor<'_>, array: &Array<&[Axis]>) -> Outcome<DeviceAddress> {
    if array.is_empty() {
        return Ok(DeviceAddress(NO_ELEMENTS));
    }
    let (start, hull) = (array.start(), array.hull());
    // SAFETY: the crate's contract.
    match unsafe { call.locate(array.first, array.bytes()) }? {
        Some(lowest) => Ok(lowest + hull.before),
        None => Err(Problem::Bare(Box::new(ErrorKind::NotPresent(start..start + hull.bytes)))),
    }
}
