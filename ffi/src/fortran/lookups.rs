//! `deepmap_is_present` and device addresses. A program makes these calls for every kernel, so they allocate nothing.

use std::{ffi::c_int, ptr};

use deepmap::{ErrorKind, HostAddress, Root};

use super::{
    NO_ELEMENTS,
    array::{Array, Axis},
    subject::{Object, Standard},
    verbs::{Options, Place},
};
use crate::call::{Descriptor, Outcome, Problem};

#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_is_present(object: &Object) -> c_int {
    let mut is_present = false;
    let look_up = |call: &Descriptor<'_>| {
        let array = object.checked_array()?;
        is_present = array.is_empty() || call.look_up(|call| call.is_present(array.bytes()))?;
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
    let mut device = ptr::null_mut();
    let look_up = |call: &Descriptor<'_>| {
        let array = object.checked_array()?;
        device = if array.is_empty() && is_whole == 0 && !object.open_ended.is_null() {
            // If it is really empty, any address will do.
            // SAFETY: the crate's contract.
            unsafe { call.locate(object.open_ended, Root::bytes(object.open_ended, 0)) }?.unwrap_or_default().as_ptr()
        } else if array.is_empty() {
            ptr::without_provenance_mut(if is_whole != 0 { NO_ELEMENTS } else { 0 })
        } else if is_whole != 0 && !array.is_contiguous() {
            Err("it is not contiguous. Take a pointer to the whole array, and a section of that".to_owned())?
        } else {
            // SAFETY: the crate's contract.
            unsafe { first_on_device(call, &array) }?
        };
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { Options { queue: None, place, stat, errmsg }.run("deviceptr", look_up) };
    device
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
    let mut device = ptr::null_mut();
    let look_up = |call: &Descriptor<'_>| {
        let scalar = Array { first, element_bytes, axes: &[][..] };
        device = match scalar.is_empty() {
            true => ptr::without_provenance_mut(NO_ELEMENTS),
            // SAFETY: the crate's contract.
            false => unsafe { first_on_device(call, &scalar) }?,
        };
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { Options { queue: None, place, stat, errmsg }.run("deviceptr", look_up) };
    device
}

#[inline]
unsafe fn first_on_device(call: &Descriptor<'_>, array: &Array<&[Axis]>) -> Outcome<*mut u8> {
    let (start, hull) = (array.start(), array.hull());
    // SAFETY: the crate's contract.
    match unsafe { call.locate(array.first, array.bytes()) }? {
        Some(lowest) => Ok((lowest + hull.before).as_ptr()),
        None => Err(Problem::Bare(Box::new(ErrorKind::NotPresent(start..start + hull.bytes)))),
    }
}
