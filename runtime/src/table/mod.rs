//! The present table: which host ranges are on the device, how they are linked, and what keeps them there.
//!
//! Blocks and marks live in flat arrays, so a graph enters and leaves with no allocation for each block. Blocks that
//! entered together have consecutive ids and consecutive device addresses.

#![forbid(unsafe_code)]

mod attachments;
mod collect;
mod entries;
mod holders;
mod index;
mod links;
mod routes;
mod samples;
mod sections;
mod selection;
mod sent;
mod slots;
mod trades;
mod views;
mod writers;

use std::{collections::BTreeSet, ops::Range};

pub(crate) use crate::block::{Block, BlockId, BlockSet, Elements, Status};
use crate::{
    DeviceAddress, ErrorKind, HostAddress,
    backend::Side,
    describe::{Kind, Mark, Object},
    error::{Failure, Outcome},
    intervals::{merged, push_merged},
    workers::Workers,
};
pub(crate) use attachments::Attachments;
pub use entries::{Count, Counts};
pub(crate) use entries::{Entry, Stakes};
pub(crate) use holders::{Holding, Links};
use index::Index;
pub(crate) use links::{Detail, Words};
pub(crate) use routes::{Known, Routes};
use rustc_hash::FxHashMap;
pub(crate) use samples::{Sampled, Samples};
pub(crate) use sections::{Runs, Section, Sections};
pub(crate) use selection::{Selection, Span};
pub(crate) use slots::Slots;
pub(crate) use trades::{Place, TradeNumber, Trades, Unclaimed};
pub(crate) use views::Rebinding;

/// How a host range relates to the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Absent,
    Inside(BlockId),
    /// It extends before or after this block, which is the last that it touches.
    Overlaps(BlockId),
}

/// Replacements for ranges of a block's marks, in order.
pub(crate) type Edits = Vec<(Range<usize>, Vec<Mark>)>;

/// A word that must be written on the device.
pub(crate) type Patch = (DeviceAddress, DeviceAddress);

pub(crate) struct Table {
    pub blocks: Slots<Block>,
    pub marks: Slots<Mark>,
    pub elements: Slots<Elements>,
    pub attachments: Attachments,
    /// Words that the table has changed and the device has not seen yet.
    pub patches: Vec<Patch>,
    pub routes: Routes,
    pub samples: Samples,
    pub trades: Trades,
    /// The program's loops run on the host, so every block that keeps its layout is its own device copy.
    pub shares_host_memory: bool,
    details: Slots<Detail>,
    entries: FxHashMap<BlockId, Entry>,
    /// The blocks that have entries, by their starts. Kernels ask for these before every launch.
    roots: FxHashMap<HostAddress, BlockId>,
    by_host: Index,
    /// Built when it is first needed, and kept up from then on.
    by_device: Option<Index>,
    holders: Option<holders::Holders>,
    /// For blocks of which some parts may never have gone up: the windows that links and entries have asked for.
    partly_sent: FxHashMap<BlockId, Vec<Range<usize>>>,
    /// Views whose target is not mapped: the address that they wait for, and their detail.
    waiting: BTreeSet<(HostAddress, u32)>,
    /// The other views: their target, and their detail.
    bound: BTreeSet<(BlockId, u32)>,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            blocks: Slots::default(),
            marks: Slots::default(),
            elements: Slots::default(),
            attachments: Attachments::default(),
            patches: Vec::new(),
            routes: Routes::default(),
            samples: Samples::default(),
            trades: Trades::default(),
            shares_host_memory: false,
            details: Slots::default(),
            entries: FxHashMap::default(),
            roots: FxHashMap::default(),
            by_host: Index::new(Side::Host),
            by_device: None,
            holders: None,
            partly_sent: FxHashMap::default(),
            waiting: BTreeSet::new(),
            bound: BTreeSet::new(),
        }
    }
}

impl std::ops::Index<BlockId> for Table {
    type Output = Block;

    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks.items[id.index()]
    }
}

impl std::ops::IndexMut<BlockId> for Table {
    #[inline]
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks.items[id.index()]
    }
}

impl Table {
    #[inline]
    pub(crate) fn marks_of(&self, block: &Block) -> &[Mark] {
        &self.marks.items[block.marks()]
    }

    /// The marks of a block that touch a range of its device bytes.
    #[inline]
    pub(crate) fn marks_in(&self, block: &Block, window: &Range<usize>) -> &[Mark] {
        let marks = self.marks_of(block);
        &marks[Mark::touching(marks, window)]
    }

    /// Whether a range of a block holds nothing but plain data.
    pub(crate) fn is_data(&self, block: &Block, range: &Range<usize>) -> bool {
        self.marks_in(block, range).is_empty()
            && (self.attachments.is_empty() || self.attached(block, range).is_empty())
    }

    /// How a range that is not empty relates to the table.
    pub(crate) fn presence(&self, range: &Range<HostAddress>) -> Presence {
        if let Some(&id) = self.roots.get(&range.start).filter(|&&id| range.end <= self[id].host_range().end) {
            return Presence::Inside(id);
        }
        let Some(id) = self.by_host.last_before(&self.blocks.items, range.end.0) else { return Presence::Absent };
        match self[id].host_range() {
            present if present.end <= range.start => Presence::Absent,
            present if present.start <= range.start && range.end <= present.end => Presence::Inside(id),
            _ => Presence::Overlaps(id),
        }
    }

    /// The block that holds the byte at `address`.
    pub(crate) fn block_at(&self, address: HostAddress) -> Option<BlockId> {
        let byte = address..HostAddress(address.0.checked_add(1)?);
        if let Presence::Inside(id) = self.presence(&byte) { Some(id) } else { None }
    }

    /// The block that holds all of `object`, or `None` if none of it is present (rule 2).
    pub(crate) fn find(&self, object: &Object) -> Outcome<Option<BlockId>> {
        match self.presence(&object.host_range()) {
            Presence::Absent => Ok(None),
            Presence::Inside(id) => Ok(Some(id)),
            Presence::Overlaps(id) => Err(self.overlap(object, id)),
        }
    }

    /// The blocks that touch `range`, from the last to the first.
    pub(crate) fn touching(&self, range: Range<HostAddress>) -> impl Iterator<Item = BlockId> {
        let before = |end: HostAddress| self.by_host.last_before(&self.blocks.items, end.0);
        std::iter::successors(before(range.end), move |&id| before(self[id].host))
            .take_while(move |&id| self[id].host_range().end > range.start)
    }

    /// Where the first block at or after `address` starts.
    pub(crate) fn next_start(&self, address: HostAddress) -> HostAddress {
        self.by_host.first_from(&self.blocks.items, address.0).map_or(HostAddress(usize::MAX), |id| self[id].host)
    }

    /// The last block that starts before the device address `end`.
    pub(crate) fn last_on_device_before(&mut self, end: DeviceAddress, workers: &Workers) -> Option<BlockId> {
        let blocks = &self.blocks.items;
        let index = self.by_device.get_or_insert_with(|| {
            let mut ids: Vec<_> = self.by_host.ids().collect();
            workers.sort(&mut ids, |id| blocks[id.index()].device.0);
            let mut index = Index::new(Side::Device);
            index.insert(blocks, &ids, workers);
            index
        });
        index.last_before(blocks, end.0)
    }

    /// The error for an object that conflicts with a present block.
    #[cold]
    pub(crate) fn overlap(&self, object: &Object, present: BlockId) -> Failure {
        let (range, mapped_by) = (object.host_range(), self.origin_of(present));
        Failure::of(*object, ErrorKind::Overlap { range, present: self[present].host_range(), mapped_by })
    }

    /// Makes blocks findable by their host addresses, in whose order `ids` is.
    pub(crate) fn index(&mut self, ids: &[BlockId], workers: &Workers) {
        self.by_host.insert(&self.blocks.items, ids, workers);
    }

    /// Makes blocks findable by device address too, once they have one.
    pub(crate) fn index_on_device(&mut self, ids: Range<usize>, workers: &Workers) {
        if let Some(index) = &mut self.by_device {
            let mut ids: Vec<_> = ids.map(BlockId::new).collect();
            workers.sort(&mut ids, |id| self.blocks.items[id.index()].device.0);
            index.insert(&self.blocks.items, &ids, workers);
        }
    }

    /// Gives up the host addresses of blocks. They keep their storage and links, so this can be undone.
    pub(crate) fn unindex(&mut self, set: &BlockSet, workers: &Workers) {
        for index in [Some(&mut self.by_host), self.by_device.as_mut()].into_iter().flatten() {
            index.remove(&self.blocks.items, set, workers);
        }
    }

    /// Undoes [`Self::unindex`].
    pub(crate) fn reindex(&mut self, set: &BlockSet, workers: &Workers) {
        let mut ids: Vec<_> = set.ids().filter(|&id| !self[id].status.contains(Status::ORPHANED)).collect();
        workers.sort(&mut ids, |&id| self[id].host.0);
        self.index(&ids, workers);
        self.by_device = None;
    }

    /// Replaces some marks of a block, and returns the edits that restore them. It counts no links.
    pub(crate) fn edit(&mut self, id: BlockId, mut edits: Edits) -> Edits {
        // No route goes through a block that is not walked, but a remembered selection rests on its marks too.
        if self[id].element.is_walked() {
            self.routes.forget_through(id)
        } else {
            self.routes.clear()
        }
        let old = self[id].marks();
        if edits.iter().all(|(positions, marks)| positions.len() == marks.len()) {
            for (positions, marks) in &mut edits {
                self.marks.items[old.clone()][positions.clone()].swap_with_slice(marks);
                self.note_links(id.index()..id.index() + 1, positions.clone());
            }
            return edits;
        }
        let before = self.marks.items[old.clone()].to_vec();
        let (mut after, mut copied) = (Vec::new(), 0);
        for (positions, marks) in edits {
            after.extend(before[copied..positions.start].iter().chain(&marks));
            copied = positions.end;
        }
        after.extend(&before[copied..]);
        self.marks.release(old);
        (self[id].first_mark, self[id].mark_count) = (self.marks.insert(&after) as u32, after.len() as u32);
        self.note_links(id.index()..id.index() + 1, 0..after.len());
        vec![(0..after.len(), before)]
    }

    /// Removes blocks that are no longer indexed, and returns the device storage that they owned.
    pub(crate) fn remove(&mut self, set: &BlockSet, workers: &Workers) -> Vec<Range<DeviceAddress>> {
        self.routes.forget_from(set, &self.blocks.items);
        let storage = self.vacate(set, workers);
        let marks = self.marks_of_all(set, workers);
        // Links within the set need no counting down, and nearly all links are such.
        let found = workers.map(workers.split_ranges(&marks), |marks| {
            let (mut outward, mut elements, mut details) = (Vec::new(), Vec::new(), Vec::new());
            for &mark in marks.into_iter().flat_map(|positions| &self.marks.items[positions]) {
                let entry = mark.payload as usize..mark.payload as usize + 1;
                if mark.kind() == Kind::View || self.target(mark).is_some_and(|target| !set.contains(target)) {
                    outward.push(mark);
                } else if mark.kind() == Kind::Elements {
                    push_merged(&mut elements, entry);
                } else if matches!(mark.kind(), Kind::Inner | Kind::Constant) {
                    push_merged(&mut details, entry);
                }
            }
            (outward, elements, details)
        });
        for (outward, elements, details) in found {
            elements.into_iter().for_each(|range| self.elements.release(range));
            outward.into_iter().for_each(|mark| self.forget(mark));
            details.into_iter().for_each(|range| self.details.release(range));
        }
        marks.into_iter().for_each(|range| self.marks.release(range));
        self.forget_holders(set);
        self.trades.forget_holders(set);
        self.forget_sent(set);
        set.ranges().iter().for_each(|ids| self.blocks.release(ids.clone()));
        self.samples.truncate(self.blocks.items.len());
        storage
    }

    /// The positions of the marks of some blocks.
    fn marks_of_all(&self, set: &BlockSet, workers: &Workers) -> Vec<Range<usize>> {
        let found = workers.map(workers.split_ranges(set.ranges()), |ids| {
            let blocks = ids.into_iter().flat_map(|ids| &self.blocks.items[ids]);
            merged(blocks.filter(|block| block.mark_count > 0).map(Block::marks))
        });
        crate::intervals::union(found.concat())
    }

    /// Takes the storage of blocks that are no longer indexed. They stay as orphans at the null address, and their links
    /// keep other blocks alive.
    pub(crate) fn evict(&mut self, set: &BlockSet, workers: &Workers) -> Vec<Range<DeviceAddress>> {
        self.routes.clear();
        let storage = self.vacate(set, workers);
        for id in set.ids() {
            self[id].device = DeviceAddress::NULL;
            self[id].status -= Status::PLACED | Status::BORROWED_STORAGE;
            self[id].status |= Status::ORPHANED | Status::EXPENDABLE;
        }
        storage
    }

    /// Returns the storage of blocks, once no patch or attached pointer has to do with it.
    fn vacate(&mut self, set: &BlockSet, workers: &Workers) -> Vec<Range<DeviceAddress>> {
        let storage = self.storage(set, workers);
        if !self.patches.is_empty() {
            let freed = crate::intervals::union(storage.iter().map(|range| range.start.0..range.end.0).collect());
            self.patches.retain(|(location, _)| !crate::intervals::contains(&freed, location.0));
        }
        self.end_attachments(set);
        storage
    }

    /// The device storage that blocks own, in merged ranges.
    pub(crate) fn storage(&self, set: &BlockSet, workers: &Workers) -> Vec<Range<DeviceAddress>> {
        let tasks = workers.map(workers.split_ranges(set.ranges()), |ids| {
            merged(ids.into_iter().flat_map(|ids| &self.blocks.items[ids]).filter_map(Block::storage))
        });
        merged(tasks.into_iter().flatten())
    }

    /// The host memory that the table holds on to.
    pub(crate) fn bookkeeping_bytes(&self) -> usize {
        let indexes = self.by_host.bytes() + self.by_device.as_ref().map_or(0, Index::bytes);
        let links = self.marks.bytes() + self.elements.bytes() + self.details.bytes();
        let holders = self.holders.as_ref().map_or(0, holders::Holders::bytes);
        self.blocks.bytes() + self.samples.bytes() + links + indexes + holders + self.routes.bytes()
    }

    /// Gives back the spare room that makes a later entry quick.
    pub(crate) fn trim(&mut self) {
        self.routes.clear();
        self.holders = None;
        self.samples.trim();
        self.blocks.items.shrink_to_fit();
        self.marks.items.shrink_to_fit();
        self.elements.items.shrink_to_fit();
        self.details.items.shrink_to_fit();
    }
}
