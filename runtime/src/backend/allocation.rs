//! Device memory with an owner.

use std::{ops::Range, sync::Arc};

use super::{Backend, Fault, Memory};
use crate::DeviceAddress;

/// Memory from a back end, which goes back when this is dropped.
///
/// Only unsafe code can start work on it, and as with a pointer into a `Vec`, that code answers for the work ending
/// before the memory is discarded or dropped.
pub(crate) struct Allocation {
    backend: Arc<dyn Backend>,
    range: Range<DeviceAddress>,
}

impl Allocation {
    pub(crate) fn new(backend: &Arc<dyn Backend>, bytes: usize, memory: Memory) -> Result<Self, Fault> {
        let start = backend.allocate(bytes, memory)?;
        Ok(Self { backend: Arc::clone(backend), range: start..start + bytes })
    }

    pub(crate) fn start(&self) -> DeviceAddress {
        self.range.start
    }

    pub(crate) fn bytes(&self) -> usize {
        self.range.end - self.range.start
    }

    /// Says that the contents of a part are no longer wanted.
    pub(crate) fn discard(&mut self, part: Range<DeviceAddress>) {
        let is_inside = self.range.start <= part.start && part.start <= part.end && part.end <= self.range.end;
        assert!(is_inside, "{part:?} is no part of {:?}", self.range);
        // SAFETY: it lies in this allocation, and see the type's comment.
        unsafe { self.backend.discard(part) };
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it came from this back end's `allocate`, and see the type's comment.
        unsafe { self.backend.free(self.range.start) };
    }
}
