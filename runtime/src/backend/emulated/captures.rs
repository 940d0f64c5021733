//! The emulated device's streams that are capturing a graph. As in CUDA, waiting for one invalidates its capture.

use std::collections::BTreeMap;

use crate::backend::{Fault, Stream};

#[derive(Default)]
pub(super) struct Captures {
    /// Whether each capture is still valid, by its stream's identity.
    is_valid: BTreeMap<usize, bool>,
}

impl Captures {
    pub(super) fn begin(&mut self, stream: Stream) {
        self.is_valid.entry(stream.identity()).or_insert(true);
    }

    /// Whether there was a capture, and it is valid.
    pub(super) fn end(&mut self, stream: Stream) -> bool {
        self.is_valid.remove(&stream.identity()) == Some(true)
    }

    pub(super) fn includes(&self, stream: Stream) -> bool {
        self.is_valid.contains_key(&stream.identity())
    }

    pub(super) fn wait_for(&mut self, stream: Stream) -> Result<(), Fault> {
        let Some(is_valid) = self.is_valid.get_mut(&stream.identity()) else { return Ok(()) };
        *is_valid = false;
        Err(Fault::Capturing)
    }

    pub(super) fn wait_for_all(&mut self) -> Result<(), Fault> {
        self.is_valid.values_mut().for_each(|is_valid| *is_valid = false);
        if self.is_valid.is_empty() { Ok(()) } else { Err(Fault::Capturing) }
    }
}
