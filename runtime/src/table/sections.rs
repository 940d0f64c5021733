//! Strided sections that share a block. Each has counts of its own, and moves only the elements that no other holds
//! (rule 2).

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{BlockId, Counts, Detail, Stakes, Status, Table};
use crate::{DeviceAddress, HostAddress, describe::Kind, intervals::Tally};

/// The elements of a section, as sorted ranges of host addresses.
pub(crate) type Runs = Vec<Range<usize>>;

/// An entered section.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Section {
    pub counts: Counts,
    pub stakes: Stakes,
    /// It has brought its elements. One that only a `present` region names has not.
    pub holds: bool,
}

/// The sections of a block that was mapped for one.
#[derive(Debug, Default)]
pub(crate) struct Sections {
    pub open: FxHashMap<Runs, Section>,
    /// The device memory that the block may grow into, with its own.
    pub room: Range<DeviceAddress>,
    /// The sections that hold each host address, and those that may write it.
    pub holders: Tally,
    pub writers: Tally,
}

impl Sections {
    /// Counts entries of a section.
    pub(crate) fn add(&mut self, runs: Runs, mut entered: Section) {
        let known = self.open.get(&runs).copied().unwrap_or_default();
        entered.counts = entered.counts.plus(known.counts);
        entered.stakes.writers += known.stakes.writers;
        entered.stakes.present += known.stakes.present;
        entered.holds |= known.holds;
        self.set(runs, entered);
    }

    /// Gives a section new counts. With none, it ends.
    pub(crate) fn set(&mut self, runs: Runs, section: Section) {
        let old = self.open.remove(&runs).unwrap_or_default();
        let new = if section.counts.total() > 0 { section } else { Section::default() };
        for (tally, before, after) in [
            (&mut self.holders, old.holds, new.holds),
            (&mut self.writers, old.stakes.writers > 0, new.stakes.writers > 0),
        ] {
            if before != after {
                runs.iter().for_each(|run| tally.change(run, if after { 1 } else { -1 }));
            }
        }
        if new.counts.total() > 0 {
            self.open.insert(runs, new);
        }
    }
}

impl Table {
    pub(crate) fn sections(&self, id: BlockId) -> Option<&Sections> {
        self.entry(id)?.sections.as_deref()
    }

    pub(crate) fn sections_mut(&mut self, id: BlockId) -> Option<&mut Sections> {
        self.entry_mut(id)?.sections.as_deref_mut()
    }

    /// Makes a block that is not indexed, and that no link leads to, stand for another `range` whose copy is at `device`.
    /// All of its marks lie in that range.
    pub(crate) fn resize(&mut self, id: BlockId, range: Range<HostAddress>, device: DeviceAddress) {
        let old = self[id];
        let moved = |offset: usize| old.host + offset - range.start;
        for mark in &mut self.marks.items[old.marks()] {
            *mark = mark.at(moved(mark.offset()));
            if mark.kind() == Kind::View
                && let Detail::View { offset, .. } = &mut self.details.items[mark.payload as usize]
            {
                *offset = moved(*offset);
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
