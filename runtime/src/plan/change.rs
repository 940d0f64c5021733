//! A plan in the table: what it uploads, and how it becomes final or is undone (rule 10).

use std::ops::Range;

use super::{Plan, Purpose};
use crate::{
    DeviceAddress,
    describe::{Mark, Object, Passage},
    error::{Failure, Outcome},
    intervals,
    table::{BlockId, BlockSet, Edits, Place, Rebinding, Selection, Status, Table, Unclaimed},
    workers::Workers,
};

/// A plan that the table reflects, but that can still be undone. Nothing has been freed, unless it has evicted.
#[must_use]
pub(crate) struct Change<'a> {
    pub(super) plan: Plan<'a>,
    /// The ids of the new blocks.
    pub(crate) new: Range<usize>,
    /// For each object of the survey, its block. Empty if the survey's blocks are the new ones.
    pub(super) homes: Vec<BlockId>,
    pub(super) undo: Vec<(BlockId, Edits)>,
    pub(super) added: Vec<Mark>,
    pub(super) removed: Vec<Mark>,
    /// Where the removed marks were.
    pub(super) cut: Vec<Place>,
    /// Dead and stale blocks.
    pub(super) leaving: BlockSet,
    /// Views that were recorded before, and whose target comes or goes.
    pub(super) rebindings: Vec<Rebinding>,
    /// The dead blocks have given up their storage, which no undoing brings back.
    pub(super) has_evicted: bool,
    /// The new blocks do not lie one behind the other.
    pub(crate) is_scattered: bool,
}

impl Change<'_> {
    /// The block of the scope's first start.
    pub(crate) fn root(&self) -> BlockId {
        self.homes.first().copied().unwrap_or(BlockId::new(self.new.start))
    }

    /// Whether it sends only what kernels cannot do without.
    pub(crate) fn is_a_creation(&self) -> bool {
        self.plan.purpose == Purpose::Create
    }

    pub(crate) fn is_an_entry(&self) -> bool {
        self.plan.purpose.is_entry()
    }

    pub(crate) fn dead(&self) -> &BlockSet {
        &self.plan.dead
    }

    /// The blocks that give up their host addresses.
    pub(crate) fn leaving(&self) -> &BlockSet {
        &self.leaving
    }

    /// The surveyed objects whose types have a plain rest and that are not shared, each with its block.
    pub(crate) fn objects_with_a_rest(&self, table: &Table) -> Vec<(BlockId, Object)> {
        let (survey, types) = (&self.plan.survey, &self.plan.survey.findings.rests.types);
        let is_wanted = |&(id, object): &(BlockId, Object)| {
            types.contains(&object.element) && !table[id].status.contains(Status::SHARED)
        };
        if types.is_empty() {
            Vec::new()
        } else if self.homes.is_empty() {
            self.new.clone().map(BlockId::new).map(|id| (id, table[id].object())).filter(is_wanted).collect()
        } else {
            self.homes
                .iter()
                .enumerate()
                .map(|(position, &id)| (id, survey.object(position)))
                .filter(is_wanted)
                .collect()
        }
    }

    /// Adds the values that must go up in the present blocks to `selection`: in a full update, all of them.
    pub(crate) fn select_values(&self, table: &Table, selection: &mut Selection, workers: &Workers) {
        let Plan { survey, scope, purpose, resent, .. } = &self.plan;
        if *purpose == Purpose::Update {
            let mut parts = workers.map(workers.split(self.homes.len()), |task| {
                let mut part = Selection::default();
                for position in task.filter(|&position| !self.new.contains(&self.homes[position].index())) {
                    let (id, object) = (self.homes[position], &survey.object(position));
                    let windows = scope.windows(object, (position < scope.starts.len()).then_some(position));
                    part.add_for_upload(table, id, table[id].offset_of(object).unwrap_or_default(), object, windows);
                }
                part
            });
            parts.iter_mut().for_each(|part| selection.append(part));
        }
        resent.iter().for_each(|(id, window)| selection.add(table, *id, window.clone()));
    }

    /// Adds the links that change in the present blocks to `selection`.
    pub(crate) fn select_links(&self, table: &Table, selection: &mut Selection) {
        for revision in &self.plan.revisions {
            revision.windows.iter().for_each(|window| selection.add(table, revision.block, window.clone()));
        }
    }

    /// Adds the new blocks that must go up to `selection`, once they are placed. `statuses` is the union of theirs.
    pub(crate) fn select_new(&self, table: &Table, statuses: Status, selection: &mut Selection, workers: &Workers) {
        let is_created = self.plan.purpose == Purpose::Create;
        if self.new.is_empty() {
            return;
        }
        if !is_created && !self.is_scattered && !statuses.intersects(Status::UNSENT | Status::SHARED) {
            return selection.add_run(table, self.new.clone());
        }
        let inputs = if is_created { self.inputs(table) } else { Vec::new() };
        let is_shared = |index: usize| table.blocks.items[index].status.contains(Status::SHARED);
        let is_sent = |index: usize| {
            let block = &table.blocks.items[index];
            let holds_input = || {
                inputs[index - self.new.start]
                    || block.status.contains(Status::EXPENDABLE)
                    || block.element.codec.is_some_and(|codec| !codec.is_all_results)
            };
            // A plain rest may hold a forgotten pointer, which must not come back as whatever the device's memory held.
            let has_rest = self.plan.survey.findings.rests.types.contains(&block.element);
            block.mark_count > 0
                || has_rest
                || (!block.status.contains(Status::UNSENT) && (!is_created || holds_input()))
        };
        let mut parts = workers.map(workers.split(self.new.len()), |task| {
            let (mut part, Range { mut start, end }) =
                (Selection::default(), intervals::shifted(&task, self.new.start));
            while start < end {
                let (first_is_sent, first_is_shared) = (is_sent(start), is_shared(start));
                let differs = |&next: &usize| {
                    self.is_scattered || first_is_shared || is_shared(next) || is_sent(next) != first_is_sent
                };
                let next = (start + 1..end).find(differs).unwrap_or(end);
                if first_is_sent || first_is_shared {
                    part.add_run(table, start..next);
                }
                start = next;
            }
            part
        });
        parts.iter_mut().for_each(|part| selection.append(part));
    }

    /// For each new block, whether it lies behind an input-only or constant link, even if other links may write it.
    fn inputs(&self, table: &Table) -> Vec<bool> {
        let links = table.blocks.items[self.new.clone()].iter().flat_map(|block| table.marks_of(block));
        let reads = |link: &&Mark| matches!(link.passage(), Passage::Input | Passage::Constant);
        let (mut pending, mut inputs) =
            (Vec::from_iter(links.chain(&self.added).filter(reads)), vec![false; self.new.len()]);
        while let Some(&link) = pending.pop() {
            if let Some(id) = table.target(link).filter(|id| self.new.contains(&id.index()))
                && !std::mem::replace(&mut inputs[id.index() - self.new.start], true)
            {
                pending.extend(table.marks_of(&table[id]).iter().filter(|link| link.passage() != Passage::Scratch));
            }
        }
        inputs
    }

    /// An update that starts inside a cycle can cut the very link that keeps its start on the device.
    pub(super) fn require_anchored_starts(&self, table: &mut Table) -> Outcome<()> {
        if self.plan.purpose.is_entry() || self.plan.scope.is_anchored {
            return Ok(());
        }
        let starts: BlockSet = self.homes[..self.plan.scope.starts.len()].iter().copied().collect();
        let mut lost = self.removed.iter().filter_map(|&mark| table.target(mark));
        if !lost.any(|id| table[id].mark_count > 0 || starts.contains(id)) {
            return Ok(());
        }
        let is_kept = |table: &Table, id: BlockId| table[id].status.contains(Status::ENTERED) || table.trades.keeps(id);
        let mut known = Default::default();
        if starts.ids().all(|id| table.is_reached_from(id, &mut known, is_kept)) {
            return Ok(());
        }
        let reason = "the new links would cut off the data that this update starts from. Nothing was changed. \
                      Update from the root that was mapped";
        Err(Failure::invalid(reason))
    }

    /// The bytes of present blocks in which links change.
    pub(crate) fn revised_windows(&self) -> Vec<(BlockId, Range<usize>)> {
        let revisions =
            self.plan.revisions.iter().map(|revision| (revision.block, intervals::union(revision.windows.clone())));
        revisions.flat_map(|(id, windows)| windows.into_iter().map(move |window| (id, window))).collect()
    }

    /// Takes the storage of the dead blocks ahead of the commit.
    pub(crate) fn evict(&mut self, table: &mut Table, workers: &Workers) -> Vec<Range<DeviceAddress>> {
        self.has_evicted = true;
        table.evict(&self.plan.dead, workers)
    }

    /// Makes the change final. Returns the storage of the blocks that vanished.
    pub(crate) fn commit(self, table: &mut Table, workers: &Workers) -> Vec<Range<DeviceAddress>> {
        self.removed.into_iter().for_each(|mark| table.forget(mark));
        if !self.plan.stale.is_empty() {
            table.routes.clear();
        }
        self.plan.stale.ids().for_each(|id| table[id].status |= Status::ORPHANED);
        self.plan
            .revisions
            .iter()
            .filter(|revision| revision.is_mixed)
            .for_each(|revision| table[revision.block].status |= Status::MIXED);
        let (woken, asked) = &self.plan.woken;
        woken.iter().for_each(|&id| table.note_unsent(id));
        asked.iter().for_each(|(id, window)| table.note_sent(*id, window.clone()));
        self.cut.into_iter().for_each(|place| table.trades.settle(place));
        self.plan.claimed.iter().for_each(|&id| table.claim(id));
        let outdated = Vec::from_iter(self.plan.outdated.iter().map(|&(place, _)| place));
        let unclaimed = if self.plan.purpose == Purpose::Links { Unclaimed::Protected } else { Unclaimed::Discarded };
        if let Some(trade) = table.trades.open(&outdated, unclaimed).or(self.plan.continued) {
            table.keep_for(trade, &self.plan.spared);
        }
        let storage = table.remove(&self.plan.dead, workers);
        self.plan.assign_roles(table, &self.homes);
        table.index_on_device(self.new, workers);
        for rebinding in self.rebindings {
            let patch = table.bind_view(rebinding);
            table.patches.extend(patch);
        }
        storage
    }

    /// Puts the table back as it was, and the device's links too if an upload `has_started`. Links and views to evicted
    /// blocks become null. Returns the storage of the new blocks.
    pub(crate) fn undo(self, table: &mut Table, has_started: bool, workers: &Workers) -> Vec<Range<DeviceAddress>> {
        let outdated = if has_started || self.has_evicted { self.revised_windows() } else { Vec::new() };
        for (id, edits) in self.undo {
            table.edit(id, edits);
        }
        self.added.into_iter().for_each(|mark| table.forget(mark));
        let new = BlockSet::from(self.new);
        table.unindex(&new, workers);
        let storage = table.remove(&new, workers);
        table.reindex(&self.leaving, workers);
        if self.has_evicted {
            table.unbind_views_into(&self.plan.dead);
        }
        outdated.iter().for_each(|(id, window)| table.restore_links(*id, window, has_started));
        storage
    }
}
