//! What both sides held when a block last moved, and the comparison of images.

use std::ops::Range;

use crate::{Origin, describe::Type};

/// How a block last moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transfer {
    /// It was given storage, and has not moved.
    Never,
    Up,
    Down,
}

pub(super) struct Shadow {
    /// The host's scratch data is not read until all of it moves.
    pub host: Option<Vec<u8>>,
    pub device: Vec<u8>,
    pub last: Transfer,
    pub origin: Origin,
    /// The window that last went up.
    pub sent: Range<usize>,
    /// The checker's count of results when all of the block last moved.
    pub results: u64,
    /// It has been searched for host addresses since it last went up.
    pub is_searched: bool,
}

impl Shadow {
    pub(super) fn set_host(&mut self, window: &Range<usize>, image: Vec<u8>) {
        match &mut self.host {
            _ if image.len() == self.device.len() => self.host = Some(image),
            Some(host) => host[window.clone()].copy_from_slice(&image),
            None => {}
        }
    }

    /// Notes that a window has moved, and left `image` on the device.
    pub(super) fn set_device(&mut self, window: &Range<usize>, image: &[u8], moved: (Transfer, Origin), results: u64) {
        self.device[window.clone()].copy_from_slice(image);
        (self.last, self.origin) = moved;
        if self.last == Transfer::Up {
            self.sent = window.clone();
        }
        if image.len() == self.device.len() {
            self.results = results;
        }
    }
}

/// Two images of one window.
pub(super) type Pair<'a> = (&'a [u8], &'a [u8]);

/// The values in a window, as ranges of its images.
pub(super) struct Values {
    ranges: Vec<Range<usize>>,
    start: usize,
    /// Images are compared in aligned pieces of this size, since a value may change in one byte and differ in another.
    unit: usize,
}

impl Values {
    pub(super) fn new(element: &Type, window: &Range<usize>, mut ranges: Vec<Range<usize>>) -> Self {
        ranges.iter_mut().for_each(|range| *range = range.start - window.start..range.end - window.start);
        Self { ranges, start: window.start, unit: if element == Type::bytes() { 8 } else { element.align().min(8) } }
    }

    pub(super) fn bytes(&self) -> usize {
        super::length(&self.ranges)
    }

    /// The bytes in `count` values.
    pub(super) fn bytes_in(&self, count: usize) -> usize {
        (count * self.unit).min(self.bytes())
    }

    pub(super) fn are_equal(&self, (a, b): Pair<'_>) -> bool {
        self.ranges.iter().all(|range| a[range.clone()] == b[range.clone()])
    }

    /// The first byte, as an offset in the block, of the values that differ within every pair, and their number.
    pub(super) fn differing(&self, pairs: &[Pair<'_>]) -> Option<(usize, usize)> {
        /// Most of an image is usually equal, and is passed over in stretches of this size.
        const STRETCH: usize = 1024;
        let differs = |range: &Range<usize>| pairs.iter().all(|(a, b)| a[range.clone()] != b[range.clone()]);
        let stretches = self.ranges.iter().flat_map(|range| self.pieces(range.clone(), STRETCH)).filter(differs);
        let mut units = stretches.flat_map(|stretch| self.pieces(stretch, self.unit)).filter(differs);
        let mut first = units.next()?;
        let byte = first.find(|&byte| pairs[0].0[byte] != pairs[0].1[byte])?;
        Some((self.start + byte, 1 + units.count()))
    }

    /// Cuts `range` where the block's offsets are multiples of `size`.
    fn pieces(&self, mut range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let end = range.end.min(range.start + size - (self.start + range.start) % size);
            (!range.is_empty()).then(|| std::mem::replace(&mut range.start, end)..end)
        })
    }
}
