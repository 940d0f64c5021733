//! The rest of an element: bytes that a description declares plain without naming them. They may hide a pointer that it
//! has forgotten, so the engine learns which types have a rest and, when names are collected, where it lies.

use std::ops::Range;

use super::{Members, Type};
use crate::intervals;

/// What descriptions have shown of their rests.
#[derive(Default)]
pub(crate) struct Rests {
    /// The types whose descriptions have declared one.
    pub types: Vec<&'static Type>,
    /// When names are collected: the bytes of the last element's rest that no data was shown for. Marks may lie there.
    pub unnamed: Vec<Range<usize>>,
    /// When names are collected: the parts of the element being described whose rest is plain.
    declared: Vec<Range<usize>>,
}

impl Rests {
    #[inline]
    pub(crate) fn add_type(&mut self, element: &'static Type) {
        if !self.types.contains(&element) {
            self.types.push(element);
        }
    }
}

impl Members<'_> {
    /// Declares that all bytes of the element that are not otherwise shown are plain data. A download is refused if it
    /// would undo the host's change to a pointer among them.
    pub fn rest_is_plain(&mut self) {
        (self.rest_is_plain, self.has_rest) = (true, true);
    }

    /// Says that the [`Self::data`] in `range` stands for all that is not otherwise shown there, as
    /// [`Self::rest_is_plain`] does for the whole element. When names are collected, that data must be one range.
    #[inline]
    pub fn rest(&mut self, range: Range<usize>) {
        self.has_rest = true;
        if self.outline_to_grow().is_some() && range.end <= self.size {
            self.findings.rests.declared.push(intervals::shifted(&range, self.base));
        }
    }

    /// Works out [`Rests::unnamed`] for the element that has just been shown.
    #[cold]
    pub(super) fn find_unnamed_rest(&mut self) {
        let (mut declared, mut named) = (std::mem::take(&mut self.findings.rests.declared), self.findings.data.clone());
        // One that has no data is input-only or scratch.
        declared.retain(|rest| named.iter().position(|data| data == rest).map(|at| named.swap_remove(at)).is_some());
        declared.extend(self.rest_is_plain.then(|| self.base..self.base + self.size));
        let named = intervals::union(named);
        let unnamed = |rest: Range<usize>| {
            let holes = intervals::from(&named, rest.start).iter().cloned();
            intervals::outside(rest, holes)
        };
        self.findings.rests.unnamed = intervals::union(declared).into_iter().flat_map(unnamed).collect();
    }
}
