//! Why a description runs, for bindings that can save work by knowing.

use std::ffi::{c_int, c_void};

use crate::visitor::deepmap_visitor;

/// The description runs to find links and data. Names are not read.
pub const DEEPMAP_TO_WALK: c_int = 0;
/// It runs to follow a member path or to word an error, so names are read.
pub const DEEPMAP_TO_NAME: c_int = 1;
/// It runs to learn whether the links are still those of an earlier walk. Data need not be shown.
pub const DEEPMAP_TO_COMPARE: c_int = 2;

/// Why the description runs: `DEEPMAP_TO_WALK`, `DEEPMAP_TO_NAME` or `DEEPMAP_TO_COMPARE`. It may show the same for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_purpose(visitor: *mut deepmap_visitor) -> c_int {
    // SAFETY: the crate's contract.
    match unsafe { visitor.as_mut() }.map(deepmap_visitor::members) {
        Some(members) if members.only_compares() => DEEPMAP_TO_COMPARE,
        Some(members) if members.wants_names() => DEEPMAP_TO_NAME,
        _ => DEEPMAP_TO_WALK,
    }
}

/// Stands in for the link or length at `field`, with `DEEPMAP_TO_COMPARE` only. One of the three words must differ
/// whenever the member does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_fingerprint(
    visitor: *mut deepmap_visitor,
    field: *const c_void,
    first: usize,
    second: usize,
    third: usize,
) {
    // SAFETY: the crate's contract. Nothing below can panic.
    if let Some(visitor) = unsafe { visitor.as_mut() } {
        let offset = visitor.offset_of(field);
        visitor.members().fingerprint(offset, [first, second, third]);
    }
}
