//! Data that has device storage, but whose values nobody has asked for (rules 2 and 8).
//!
//! That is scratch, the elements between sections, and what only those lead to. Such data is *dormant*: to an entry it is
//! as good as absent, so a `copyin` sends it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{BlockId, BlockSet, Status, Table, holders::Links};
use crate::{describe::Passage, intervals};

impl Table {
    /// A quick test for what is dormant and has never gone up.
    pub(crate) fn may_be_unsent(&self, id: BlockId) -> bool {
        self[id].status.contains(Status::UNSENT) || !self.partly_sent.is_empty()
    }

    /// Whether a block could be dormant, or have dormant parts, even though it has once gone up.
    pub(crate) fn may_be_dormant(&mut self, id: BlockId) -> bool {
        self.may_be_unsent(id) || (!self[id].status.contains(Status::ENTERED) && self.may_have_scratch())
    }

    /// Whether every way from an entry to a block goes through a scratch member, or through a dormant part.
    pub(crate) fn is_dormant(&mut self, id: BlockId, known: &mut FxHashMap<(BlockId, ()), bool>) -> bool {
        let is_held = |table: &Self, id, ()| table[id].status.contains(Status::ENTERED) || table.trades.keeps(id);
        !self.leads_up(
            (id, ()),
            |_| Links::All,
            known,
            is_held,
            |table, (), holding, link| {
                let is_asked_for = || table.dormant_parts(holding.holder, link.range()).is_empty();
                (link.passage() != Passage::Scratch && is_asked_for()).then_some(())
            },
        )
    }

    pub(crate) fn is_partly_sent(&self, id: BlockId) -> bool {
        self.partly_sent.contains_key(&id)
    }

    /// The parts of a window that are dormant although their block is not.
    pub(crate) fn dormant_parts(&self, id: BlockId, window: Range<usize>) -> Vec<Range<usize>> {
        let (Some(sent), start) = (self.partly_sent.get(&id), self[id].host.0) else { return Vec::new() };
        let (unheld, sent) = match self.sections(id) {
            Some(sections) => {
                let unheld = sections.holders.at_most(0, &[intervals::shifted(&window, start)]);
                let windows = unheld.into_iter().map(|run| run.start - start..run.end - start).collect();
                (windows, if self[id].referrers > 0 { &sent[..] } else { &[] })
            }
            None => (vec![window], &sent[..]),
        };
        let unsent =
            |part: Range<usize>| intervals::outside(part.clone(), intervals::from(sent, part.start).iter().cloned());
        unheld.into_iter().flat_map(unsent).collect()
    }

    /// Notes that no link or entry asks for a part of a block, other than its sections.
    pub(crate) fn note_unsent(&mut self, id: BlockId) {
        self.partly_sent.insert(id, Vec::new());
    }

    /// Notes that a link or an entry has asked for a window of a block.
    pub(crate) fn note_sent(&mut self, id: BlockId, window: Range<usize>) {
        let (whole, has_sections) = (0..self[id].device_bytes(), self.sections(id).is_some());
        let Some(sent) = self.partly_sent.get_mut(&id) else { return };
        intervals::insert(sent, window);
        if sent.first() == Some(&whole) && !has_sections {
            self.partly_sent.remove(&id);
        }
    }

    pub(super) fn forget_sent(&mut self, set: &BlockSet) {
        match set.len() < self.partly_sent.len() {
            true => set.ids().for_each(|id| _ = self.partly_sent.remove(&id)),
            false => self.partly_sent.retain(|&id, _| !set.contains(id)),
        }
    }
}
