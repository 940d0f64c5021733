//! Sets of offsets, as sorted ranges that neither overlap nor touch.

use std::{collections::BTreeMap, ops::Range};

/// Sorts and merges `ranges` into a set.
pub(crate) fn union(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let touches = next.start <= merged.end;
        if touches {
            merged.end = merged.end.max(next.end);
        }
        touches
    });
    ranges
}

/// Adds a range that is not empty to a set.
pub(crate) fn insert(set: &mut Vec<Range<usize>>, range: Range<usize>) {
    let met = set.partition_point(|own| own.end < range.start)..set.partition_point(|own| own.start <= range.end);
    let joined = set[met.clone()].iter().fold(range, |all, own| hull(&all, own));
    set.splice(met, [joined]);
}

/// The parts of `range` outside `holes`, which are sorted by their starts.
pub(crate) fn outside(
    range: Range<usize>,
    holes: impl IntoIterator<Item = Range<usize>>,
) -> impl Iterator<Item = Range<usize>> {
    let Range { mut start, end } = range;
    let holes = holes.into_iter().take_while(move |hole| hole.start < end).chain(std::iter::once(end..end));
    holes.filter_map(move |hole| {
        let part = start..hole.start;
        start = start.max(hole.end);
        (!part.is_empty()).then_some(part)
    })
}

/// The members of `set` from the first that ends after `offset`.
pub(crate) fn from(set: &[Range<usize>], offset: usize) -> &[Range<usize>] {
    &set[set.partition_point(|range| range.end <= offset)..]
}

/// Whether `set` holds `offset`.
#[inline]
pub(crate) fn contains(set: &[Range<usize>], offset: usize) -> bool {
    from(set, offset).first().is_some_and(|range| range.start <= offset)
}

/// The common part of two ranges, which may be empty.
#[inline]
pub(crate) fn intersection<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> Range<T> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// All from the lower start of two ranges to the higher end.
pub(crate) fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

/// `range`, moved up by `bytes`.
#[inline]
pub(crate) fn shifted(range: &Range<usize>, bytes: usize) -> Range<usize> {
    range.start + bytes..range.end + bytes
}

/// Appends a range, or extends the last one if it ends where this starts.
#[inline]
pub(crate) fn push_merged<T: PartialEq>(ranges: &mut Vec<Range<T>>, range: Range<T>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}

/// The `ranges`, with those that follow each other made one.
#[inline]
pub(crate) fn merged<T: PartialEq>(mut ranges: impl Iterator<Item = Range<T>>) -> Vec<Range<T>> {
    let (Some(first), mut all) = (ranges.next(), Vec::new()) else { return Vec::new() };
    let last = ranges.fold(first, |current, next| {
        if current.end == next.start {
            return current.start..next.end;
        }
        all.push(current);
        next
    });
    all.push(last);
    all
}

/// How many ranges cover each offset.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// The count from each offset up to the next. Neighbours differ.
    counts: BTreeMap<usize, usize>,
}

impl Tally {
    /// Adds a range that is not empty, or with a `change` of -1 takes one away.
    pub(crate) fn change(&mut self, range: &Range<usize>, change: isize) {
        for bound in [range.end, range.start] {
            self.counts.insert(bound, self.at(bound));
        }
        self.counts.range_mut(range.clone()).for_each(|(_, count)| *count = count.strict_add_signed(change));
        for bound in [range.end, range.start] {
            if self.at(bound) == bound.checked_sub(1).map_or(0, |before| self.at(before)) {
                self.counts.remove(&bound);
            }
        }
    }

    /// Whether any part of a range that is not empty is covered.
    pub(crate) fn touches(&self, range: &Range<usize>) -> bool {
        self.at(range.start) > 0 || self.counts.range(range.start + 1..range.end).next().is_some()
    }

    /// The parts of a set that at most so many ranges cover.
    pub(crate) fn at_most(&self, most: usize, set: &[Range<usize>]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for range in set {
            let (mut start, mut count) = (range.start, self.at(range.start));
            for (&bound, &next) in self.counts.range(range.start + 1..range.end).chain([(&range.end, &0)]) {
                if count <= most {
                    push_merged(&mut found, start..bound);
                }
                (start, count) = (bound, next);
            }
        }
        found
    }

    fn at(&self, offset: usize) -> usize {
        self.counts.range(..=offset).next_back().map_or(0, |(_, &count)| count)
    }
}
