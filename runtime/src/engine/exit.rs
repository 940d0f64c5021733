//! Leaving (rules 1 and 2).

use rustc_hash::FxHashSet;

use super::{
    Operation, Subject, Ticket,
    download::{GivenUp, Request},
};
use crate::{
    describe::{Flow, Intent, Object},
    error::{Failure, Outcome, Place},
    plan,
    table::{Block, BlockId, BlockSet, Count, Counts, Stakes, Status, Table},
    transfer::Order,
    walk::{Parts, Walk},
};

/// What an exit does with data that leaves the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    /// Copies it back.
    Copyout,
    /// Drops it, and reads no host memory.
    Delete,
}

/// What an exit takes from an entry's counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// One, from this count.
    One(Count),
    /// All of the dynamic count.
    Finalize,
    /// The structured count of a `present` region.
    PresentRegion,
}

impl Release {
    /// What it leaves of `counts`.
    pub(super) fn leaves(self, mut counts: Counts) -> Counts {
        match self {
            Self::One(count) => *counts.of(count) = counts.of(count).saturating_sub(1),
            Self::Finalize => counts.dynamic = 0,
            Self::PresentRegion => counts.structured = counts.structured.saturating_sub(1),
        }
        counts
    }

    /// What it leaves of the `stakes` that go with `counts`. Only a root that `has_a_stake` gives one up.
    pub(super) fn leaves_of(self, mut stakes: Stakes, counts: Counts, has_a_stake: bool) -> Stakes {
        let left = self.leaves(counts);
        if has_a_stake {
            let own = if self == Self::PresentRegion { &mut stakes.present } else { &mut stakes.writers };
            *own = own.saturating_sub(counts.total() - left.total());
        }
        stakes.present = stakes.present.min(left.structured);
        stakes.writers = stakes.writers.min(left.total() - stakes.present);
        stakes
    }

    /// Whether it ends a region, whose count goes even if the exit fails.
    pub(crate) fn is_structured(self) -> bool {
        matches!(self, Self::One(Count::Structured) | Self::PresentRegion)
    }
}

impl Operation<'_> {
    /// Returns the ticket of its download, if it is a queued copyout that has one.
    ///
    /// # Safety
    /// For a copyout, as for [`Operation::walking`], and nothing else reads the graph either.
    pub(crate) unsafe fn exit(
        &mut self,
        subject: &Subject,
        leaving: Leaving,
        release: Release,
    ) -> Outcome<Option<Ticket>> {
        let (root, table) = (subject.root, &mut self.state.table);
        if root.is_empty() {
            return Ok(None);
        }
        let Some(id) = table.find(&root)? else {
            if leaving == Leaving::Copyout && root.element.is_walked() && table.blocks.live() > 0 {
                // SAFETY: passed on to the caller.
                let mut walk = unsafe { Walk::new(self.workers, Intent::Read) };
                plan::refuse_moved_root(&mut walk, table, &root)
                    .map_err(|failure| failure.in_place(Place::Path(String::new())))?;
            }
            return Ok(None);
        };
        let Some(entry) = table.entry(id) else { return Ok(None) };
        // SAFETY: passed on to the caller.
        unsafe {
            match entry.sections {
                Some(_) => self.exit_section(id, subject, leaving, release),
                None => self.exit_root(id, subject, leaving, release),
            }
        }
    }

    unsafe fn exit_root(
        &mut self,
        id: BlockId,
        subject: &Subject,
        leaving: Leaving,
        release: Release,
    ) -> Outcome<Option<Ticket>> {
        let (root, is_whole) = (subject.root, subject.writes_all(&self.state.table[id]));
        let entry = self.state.table.enter(id, self.origin);
        let (before, counts) = (entry.stakes, release.leaves(entry.counts));
        let taken = entry.counts.total() - counts.total();
        if taken == 0 {
            return Ok(None);
        }
        let stakes = release.leaves_of(before, entry.counts, is_whole);
        let is_last = counts == Counts::default() && !entry.is_mapped;
        let enters_again = !is_whole && !is_last && entry.open(&root).is_some_and(|open| *open > taken);
        let is_due = leaving == Leaving::Copyout && stakes.writers == 0 && !entry.is_mapped && !enters_again;
        let given_up = GivenUp {
            dynamic: entry.counts.dynamic - counts.dynamic,
            writers: before.writers - stakes.writers,
            section: None,
        };
        let dies_at_once = entry.downloads == 0 && self.order == Order::Blocking;
        if is_last {
            let workers = self.workers;
            self.listen(|listener| listener.leaving(id, leaving, workers))?;
        }

        let (mut ticket, mut is_skipped) = (None, leaving == Leaving::Copyout);
        let dead = if is_due && is_last { self.dying_with(id) } else { BlockSet::default() };
        self.state.table.enter(id, self.origin).stakes = stakes;
        let member = if is_last || enters_again { None } else { self.unreturned_member(id, &root) };
        let is_a_member = member.is_some();
        if let Some(returning) = member.filter(|set| leaving == Leaving::Copyout && !set.is_empty()) {
            let request = Request { roots: vec![root], parts: Parts::all(), returning: Some(returning), given_up };
            // SAFETY: passed on to the caller.
            (ticket, is_skipped) = (unsafe { self.download(request) }?, false);
        } else if is_due {
            let downloaded =
                self.copyout_request(id, subject, is_last || before.writers > 0, &dead).and_then(|request| {
                    // SAFETY: passed on to the caller.
                    request.map(|request| unsafe { self.download(Request { given_up, ..request }) }).transpose()
                });
            let downloaded = downloaded.inspect_err(|_| self.state.table.enter(id, self.origin).stakes = before)?;
            (ticket, is_skipped) = (downloaded.flatten(), downloaded.is_none());
        }
        let entry = self.state.table.enter(id, self.origin);
        entry.counts = counts;
        if let Some(open) = entry.open(&root) {
            *open = open.saturating_sub(taken).min(counts.total());
        }
        if is_a_member {
            entry.roots.remove(&(root.address, root.host_range().end));
        }
        self.note(|record| (record.counts, record.skipped) = (Some(counts), is_skipped && !is_last));
        self.sweep(id, (is_due && is_last && dies_at_once).then_some(dead));
        Ok(ticket)
    }

    /// What the copyout of a scratch or input-only container in a block brings back, if the root is one.
    fn unreturned_member(&mut self, id: BlockId, root: &Object) -> Option<BlockSet> {
        let table = &mut self.state.table;
        let offset =
            table[id].offset_of(root).filter(|_| root.element.is_walked() && root.element != table[id].element)?;
        table.returning_member(id, offset..offset + root.device_bytes())
    }

    /// What a copyout from a block brings back, if anything. One that ends the entry or its last writer also speaks
    /// `for_all` the graphs that have entered there.
    fn copyout_request(
        &mut self,
        id: BlockId,
        subject: &Subject,
        for_all: bool,
        dead: &BlockSet,
    ) -> Outcome<Option<Request>> {
        let (table, root) = (&mut self.state.table, subject.root);
        let block = table[id];
        let is_untyped =
            root.host_range() == block.host_range() && block.element.visit.is_some() && !root.element.is_walked();
        let own =
            if is_untyped && subject.section.is_none() { Object { flow: root.flow, ..block.object() } } else { root };
        let known = table.entry(id).filter(|_| for_all).into_iter().flat_map(|entry| entry.roots.values());
        let mut roots =
            Vec::from_iter(known.map(|&(root, _)| root).filter(|known| !known.is(own.address, own.count, own.element)));
        match &subject.section {
            _ if block.offset_of(&own).is_none() => {}
            Some((runs, _)) => roots.extend(super::sections::objects(&root, runs)),
            None => roots.push(own),
        }
        let is_a_field = root.flow.contains(Flow::SOLE) && block.offset_of(&own).is_none();
        if is_a_field && table.has_no_writer(id) {
            return Err(Failure::invalid(
                "it is a field of an element that nothing else will bring back, and cannot come back alone. Its results are \
                 still on the device. Put the scope on the element",
            ));
        }
        let window = |root: &Object| block.offset_of(root).map(|offset| offset..offset + root.device_bytes());
        let returning = table.returning(id, roots.iter().filter_map(window).collect(), dead, self.workers);
        Ok((returning.contains(id) && !roots.is_empty()).then(|| Request {
            roots,
            parts: Parts::all(),
            returning: Some(returning),
            given_up: GivenUp::default(),
        }))
    }

    /// The blocks that die when the entry of one ends.
    pub(super) fn dying_with(&mut self, id: BlockId) -> BlockSet {
        // A part of a mapped graph takes nothing with it, however much it reaches.
        let is_another_entry = |table: &Table, other| other != id && table[other].status.contains(Status::ENTERED);
        if self.state.table.has_entries_besides(id)
            && self.state.table.is_reached_from(id, &mut Default::default(), is_another_entry)
        {
            return BlockSet::default();
        }
        let is_kept = |other, block: &Block| block.status.contains(Status::ENTERED) && other != id;
        self.state.table.collect(&[id], &FxHashSet::default(), is_kept, self.workers)
    }

    /// Ends the entry of a block if nothing wants it any more, and removes what dies with it, which may be known.
    pub(super) fn sweep(&mut self, id: BlockId, dead: Option<BlockSet>) {
        if self.state.table.entry(id).is_none_or(|entry| entry.is_counted() || entry.downloads > 0) {
            return;
        }
        let dead = dead.unwrap_or_else(|| self.dying_with(id));
        self.release_margins(id);
        self.state.table.remove_entry(id);
        self.remove(&dead);
    }

    /// Removes the blocks that were kept for a root which has not claimed them.
    pub(super) fn end_trades(&mut self) {
        self.state.table.end_stranded_trades();
        while let ended @ [_, ..] = &self.state.table.trades.take_ended()[..] {
            let (table, is_kept) = (&mut self.state.table, |_, block: &Block| block.status.contains(Status::ENTERED));
            let dead = table.collect_losing(ended, &[], &FxHashSet::default(), is_kept, self.workers);
            ended.iter().for_each(|&id| table[id].referrers -= 1);
            self.remove(&dead);
        }
    }

    /// Removes blocks that nothing keeps.
    pub(super) fn remove(&mut self, dead: &BlockSet) {
        self.retire(dead);
        let table = &mut self.state.table;
        table.unindex(dead, self.workers);
        table.unbind_views_into(dead);
        let storage = table.remove(dead, self.workers);
        self.release(storage);
    }

    /// Tells all that keep track of blocks that these are about to lose their storage.
    pub(super) fn retire(&mut self, dead: &BlockSet) {
        self.state.watch.removing(&self.state.table, dead);
        self.state.rests.remove(dead);
        self.unregister(dead);
        self.state.downloads.spoil(dead);
    }
}
