//! A best-fit allocator of ranges of numbers. It knows nothing of what they stand for.
#![forbid(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// How many ranges that fit only with luckier alignment are tried, before turning to those that are sure to fit.
const TIGHT_ATTEMPTS: usize = 8;

/// A set of free ranges. Neighbours merge, and every operation takes logarithmic time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ranges {
    start_by_end: BTreeMap<usize, usize>,
    /// The length and start of each range.
    by_length: BTreeSet<(usize, usize)>,
    total: usize,
}

impl Ranges {
    /// Makes `range` free. No part of it may be free already.
    pub(crate) fn add(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let mut end = range.end;
        if let Some((&next_end, &next_start)) = self.start_by_end.range(range.start + 1..).next() {
            assert!(next_start >= range.end, "{range:?} is freed twice: {:?} is free", next_start..next_end);
            if next_start == range.end {
                end = next_end;
                self.take_tail(next_end);
            }
        }
        let start = self.take_tail(range.start);
        self.insert(start..end);
    }

    /// Takes `length` numbers, starting at a multiple of `align`, from the shortest range that has room.
    pub(crate) fn take(&mut self, length: usize, align: usize) -> Option<usize> {
        let sure = length.checked_add(align - 1)?;
        let tight = self.by_length.range((length, 0)..(sure, 0)).take(TIGHT_ATTEMPTS);
        let (free, taken) = tight.chain(self.by_length.range((sure, 0)..)).find_map(|&(room, start)| {
            let taken = start.checked_next_multiple_of(align)?;
            (taken - start <= room - length).then_some((start..start + room, taken))
        })?;
        self.take_tail(free.end);
        self.insert(free.start..taken);
        self.insert(taken + length..free.end);
        Some(taken)
    }

    /// Takes the free range that ends exactly at `end`, and returns its start. Returns `end` if there is none.
    pub(crate) fn take_tail(&mut self, end: usize) -> usize {
        let Some(start) = self.start_by_end.remove(&end) else { return end };
        self.by_length.remove(&(end - start, start));
        self.total -= end - start;
        start
    }

    /// The summed length of the free ranges.
    pub(crate) fn total(&self) -> usize {
        self.total
    }

    /// The free ranges, in order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.start_by_end.iter().map(|(&end, &start)| start..end)
    }

    pub(crate) fn longest(&self) -> usize {
        self.by_length.last().map_or(0, |&(length, _)| length)
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.start_by_end.insert(range.end, range.start);
            self.by_length.insert((range.len(), range.start));
            self.total += range.len();
        }
    }
}
