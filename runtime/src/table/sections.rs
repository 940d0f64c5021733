//! Strided sections that share a block. Each has counts of its own, and moves only the elements that no other holds
//! (rule 2).

use std::{collections::BTreeMap, ops::Range};

use rustc_hash::FxHashMap;

use super::{BlockId, Counts, Detail, Status, Table};
use crate::{DeviceAddress, HostAddress, describe::Kind};

/// The elements of a section, as sorted ranges of host addresses.
pub(crate) type Runs = Vec<Range<usize>>;

/// An entered section.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Section {
    pub counts: Counts,
    /// It has brought its elements. One that only a `present` region names has not.
    pub holds: bool,
}

/// The sections of a block that was mapped for one.
#[derive(Debug, Default)]
pub(crate) struct Sections {
    pub open: FxHashMap<Runs, Section>,
    /// The device memory that the block may grow into, with its own.
    pub room: Range<DeviceAddress>,
    /// How many sections hold the bytes from each address up to the next.
    pub holders: BTreeMap<usize, usize>,
}

impl Sections {
    /// Counts entries of a section.
    pub(crate) fn add(&mut self, runs: Runs, entered: Section) {
        if entered.holds && !self.open.get(&runs).is_some_and(|section| section.holds) {
            self.hold(&runs, 1);
        }
        let section = self.open.entry(runs).or_default();
        section.counts.structured += entered.counts.structured;
        section.counts.dynamic += entered.counts.dynamic;
        section.holds |= entered.holds;
    }

    /// Leaves an open section with lower `counts`.
    pub(crate) fn leave(&mut self, runs: &Runs, counts: Counts) {
        if let Some(section) = self.open.get_mut(runs).filter(|_| counts.total() > 0) {
            section.counts = counts;
        } else if self.open.remove(runs).is_some_and(|section| section.holds) {
            self.hold(runs, -1);
        }
    }

    /// Adds a holder to some elements, or with a `change` of -1 takes one.
    fn hold(&mut self, runs: &Runs, change: isize) {
        for run in runs {
            for bound in [run.end, run.start] {
                self.holders.insert(bound, self.holders_at(bound));
            }
            self.holders.range_mut(run.clone()).for_each(|(_, count)| *count = count.strict_add_signed(change));
            for bound in [run.end, run.start] {
                if self.holders_at(bound) == self.holders_at(bound - 1) {
                    self.holders.remove(&bound);
                }
            }
        }
    }

    /// The parts of `runs` that have at most so many holders.
    pub(crate) fn held_by_at_most(&self, most: usize, runs: &Runs) -> Runs {
        let mut found = Vec::new();
        for run in runs {
            let (mut start, mut holders) = (run.start, self.holders_at(run.start));
            for (&bound, &next) in self.holders.range(run.start + 1..run.end).chain([(&run.end, &0)]) {
                if holders <= most {
                    crate::intervals::push_merged(&mut found, start..bound);
                }
                (start, holders) = (bound, next);
            }
        }
        found
    }

    fn holders_at(&self, address: usize) -> usize {
        self.holders.range(..=address).next_back().map_or(0, |(_, &count)| count)
    }
}

impl Table {
    pub(crate) fn sections(&self, id: BlockId) -> Option<&Sections> {
        self.entry(id)?.sections.as_deref()
    }

    pub(crate) fn sections_mut(&mut self, id: BlockId) -> Option<&mut Sections> {
        self.entry_mut(id)?.sections.as_deref_mut()
    }

    /// Makes a block that is not indexed, and that no link leads to, stand for a larger `range` whose copy is at `device`.
    pub(crate) fn grow(&mut self, id: BlockId, range: Range<HostAddress>, device: DeviceAddress) {
        let (old, shift) = (self[id], self[id].host - range.start);
        for mark in &mut self.marks.items[old.marks()] {
            *mark = mark.shifted(shift);
            if mark.kind() == Kind::View
                && let Detail::View { offset, .. } = &mut self.details.items[mark.payload as usize]
            {
                *offset += shift;
            }
        }
        self.routes.clear();
        self.roots.remove(&old.host);
        self.roots.insert(range.start, id);
        let block = &mut self[id];
        (block.host, block.count, block.device) =
            (range.start, (range.end - range.start) / old.element.host_size, device);
        block.lead = (device.0 % super::Block::GRANULE) as u16;
        block.status -= Status::GUARDED;
        block.status.set(Status::PLACED, !old.status.contains(Status::SHARED));
    }
}
