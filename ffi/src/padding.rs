//! Padding, which a C compiler reveals on the first run of a description. It is plain data from then on.

use std::{ffi::c_void, ops::Range, ptr};

use crate::{types::Callback, visitor::deepmap_visitor};

const LARGEST: usize = 64 << 10;

/// Bytes that stand for one object, and in which the compiler clears the padding.
pub(crate) struct Mask {
    object: *const c_void,
    storage: Vec<u8>,
    /// The part of the storage that is aligned as the object is.
    window: Range<usize>,
}

impl Mask {
    fn new(callback: &Callback, object: *const c_void) -> Self {
        let size = if callback.size <= LARGEST { callback.size } else { 0 };
        let storage = vec![u8::MAX; 2 * size];
        let start = storage.as_ptr().align_offset(callback.alignment).min(size);
        Self { object, storage, window: start..start + size }
    }

    fn runs(&self) -> Box<[Range<usize>]> {
        let mut end = 0;
        let runs = self.storage[self.window.clone()].chunk_by(|a, b| (*a == 0) == (*b == 0)).filter_map(|run| {
            end += run.len();
            (run[0] == 0).then(|| end - run.len()..end)
        });
        runs.collect()
    }
}

impl deepmap_visitor {
    /// Runs a description whose padding is not known yet. Of several threads the first decides, so that all elements agree.
    #[cold]
    pub(crate) fn learn_padding<'a>(
        &mut self,
        callback: &'a Callback,
        object: *const c_void,
        describe: impl FnOnce(&mut Self),
    ) -> &'a [Range<usize>] {
        let mut mask = Mask::new(callback, object);
        let outer = std::mem::replace(&mut self.mask, &raw mut mask);
        describe(self);
        self.mask = outer;
        callback.padding.get_or_init(|| mask.runs())
    }

    pub(crate) fn show_padding(&mut self, runs: &[Range<usize>], object: *const c_void) {
        let base = self.offset_of(object);
        for run in runs.iter().map(|run| base + run.start..base + run.end) {
            self.members().padding(run.clone());
            self.members().data(run);
        }
    }
}

/// Null, or `bytes` bytes that stand for the `object` that is being described. The caller zeroes those that are padding.
/// deepmap only asks on a description's first run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_padding_mask(
    visitor: *mut deepmap_visitor,
    object: *const c_void,
    bytes: usize,
) -> *mut c_void {
    // SAFETY: the crate's contract, and `learn_padding` keeps the mask for as long as the visitor leads to it.
    let mask = unsafe { visitor.as_ref().and_then(|visitor| visitor.mask.as_mut()) };
    let mask = mask.filter(|mask| mask.object == object && mask.window.len() == bytes);
    mask.map_or(ptr::null_mut(), |mask| mask.storage.as_mut_ptr().wrapping_add(mask.window.start).cast())
}
