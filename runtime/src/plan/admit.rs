//! Writes a plan into the table: new blocks and their marks in bulk, then the few marks that need more care.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Change, Plan,
    blend::Draft,
    group::{Group, Home},
    share,
    take::Site,
};
use crate::{
    ErrorKind,
    backend::Backend,
    describe::{Kind, Mark},
    error::{Failure, Outcome},
    table::{Block, BlockId, Detail, Status, Table},
    walk::{Survey, within_limit},
    workers::Workers,
};

/// A stretch of the survey's objects, and the blocks and marks that they found.
#[derive(Clone)]
struct Share {
    objects: Range<usize>,
    blocks: usize,
    marks: usize,
    /// Its objects in stretches with about equally many marks: the objects, which marks of each, and how many in all.
    stretches: Vec<(Range<usize>, Range<usize>, usize)>,
}

/// An array's marks are shared out among the workers from this many on.
const MARKS_PER_TASK: usize = 1 << 16;

impl<'a> Plan<'a> {
    /// Applies the plan. The new blocks have no device storage yet.
    pub(crate) fn apply(mut self, table: &mut Table, backend: &dyn Backend, workers: &Workers) -> Outcome<Change<'a>> {
        let leaving = self.dead.ids().chain(self.stale.ids()).collect();
        let (new, homes, unfinished) = match self.site {
            Site::Table(before) => {
                let new = before.blocks..table.blocks.items.len();
                (new.clone(), Vec::new(), self.views_and_constants(table, new, workers))
            }
            Site::Survey => {
                let shares = workers.map(workers.split(self.survey.blocks.len()), |objects| self.measure(objects));
                let shares = shares.into_iter().collect::<Outcome<Vec<_>>>()?;
                let (blocks, marks) =
                    shares.iter().fold((0, 0), |sum, share| (sum.0 + share.blocks, sum.1 + share.marks));
                within_limit(table.blocks.items.len() + blocks, "blocks")?;
                within_limit(table.marks.items.len() + marks, "links")?;

                self.keeps_links = self.keeps_links(marks);
                table.unindex(&leaving, workers);
                let (first_block, first_mark) = (table.blocks.claim(blocks), table.marks.claim(marks));
                let homes = self.write_blocks(table, &shares, first_block, first_mark, workers);
                let unfinished = self.write_marks(table, &shares, &homes, first_mark, workers);
                (first_block..first_block + blocks, homes, unfinished)
            }
        };
        let (cut, (undo, added, removed, rebindings, has_evicted, is_scattered)) =
            (self.cut_places(table).collect(), Default::default());
        let mut change = Change {
            plan: self,
            new,
            homes,
            undo,
            added,
            removed,
            cut,
            leaving,
            rebindings,
            has_evicted,
            is_scattered,
        };

        let mut views = Vec::new();
        for (holder, position) in unfinished {
            table.marks.items[position] = change.record(table, holder, table.marks.items[position], &mut views);
        }
        change.revise(table, &mut views);
        let by_address = change.plan.groups.take_order(&change.homes, &change.new, workers);
        table.index(&by_address, workers);
        let finished = change.bind_views(table, &views, &by_address).and_then(|()| {
            table.note_links(change.new.clone(), 0..usize::MAX);
            change.require_anchored_starts(table)?;
            let shared = share::decide(table, backend, &by_address);
            change.require_alignments(table, &shared)?;
            change.plan.revised().try_for_each(|id| share::check(table, id))
        });
        match finished {
            Ok(()) => Ok(change),
            Err(failure) => {
                change.undo(table, false, workers);
                Err(failure)
            }
        }
    }

    /// The holders and positions of the marks of some blocks that need an entry among the table's details.
    fn views_and_constants(&self, table: &Table, ids: Range<usize>, workers: &Workers) -> Vec<(BlockId, usize)> {
        if self.survey.findings.views.is_empty() && self.survey.findings.constants.is_empty() {
            return Vec::new();
        }
        let found = workers.map(workers.split(ids.len()), |stretch| {
            let holders = stretch.map(|position| BlockId::new(ids.start + position));
            let marks = holders.flat_map(|holder| table[holder].marks().map(move |position| (holder, position)));
            marks
                .filter(|&(_, position)| matches!(table.marks.items[position].kind(), Kind::View | Kind::Constant))
                .collect::<Vec<_>>()
        });
        found.concat()
    }

    /// Whether each surveyed link becomes one to a whole new block, if the new blocks have so many `marks`. That is so
    /// when the only overlaps are shared targets that several threads met at once.
    fn keeps_links(&self, marks: usize) -> bool {
        let Survey { findings, elements, is_displaced, .. } = &self.survey;
        let is_plain = self.scope.is_whole() && elements.is_empty() && !is_displaced;
        is_plain
            && marks == findings.marks.len()
            && self.groups.groups.iter().all(|group| group.home == Home::New && group.is_uniform)
    }

    /// Whether an object's block is written with its links counted. Then writing those needs no access to the table.
    #[inline]
    fn is_counted(&self, object: usize) -> bool {
        self.keeps_links || (self.groups.position_of(object).is_none() && self.survey.blocks[object].referrers == 1)
    }

    /// The links that an object's block is written with.
    #[inline]
    fn counted_links(&self, object: usize) -> u32 {
        if self.is_counted(object) { self.survey.blocks[object].referrers } else { 0 }
    }

    /// How many marks the block has that an object founds, or `None` if it founds none.
    #[inline]
    fn founds(&self, object: usize) -> Option<usize> {
        match self.groups.position_of(object) {
            None => Some(self.survey.marks(object).len()),
            Some(position) => {
                let group = &self.groups.groups[position];
                (group.home == Home::New && group.founder as usize == object).then(|| self.drafts[position].0.len())
            }
        }
    }

    fn measure(&self, objects: Range<usize>) -> Outcome<Share> {
        let mut share = Share { objects: objects.clone(), blocks: 0, marks: 0, stretches: Vec::new() };
        let mut stretch = (objects.start..objects.end, 0..usize::MAX, 0);
        for position in objects {
            if let Some(marks) = self.founds(position) {
                share.blocks += 1;
                share.marks += marks;
                if marks <= MARKS_PER_TASK {
                    stretch.2 += marks;
                } else {
                    let rest = (position + 1..stretch.0.end, 0..usize::MAX, 0);
                    stretch.0.end = position;
                    share.stretches.push(std::mem::replace(&mut stretch, rest));
                    let pieces =
                        (0..marks).step_by(MARKS_PER_TASK).map(|start| start..marks.min(start + MARKS_PER_TASK));
                    share.stretches.extend(pieces.map(|piece| (position..position + 1, piece.clone(), piece.len())));
                }
            }
            if self.scope.has_exclusions() && self.groups.group_of(position).is_none_or(|group| group.home == Home::New)
            {
                let object = &self.survey.object(position);
                if self.scope.windows(object, None).is_some() {
                    let reason = "it is not on the device yet, so it cannot be updated with a part left out";
                    return Err(Failure::of(*object, ErrorKind::Description(reason.into())));
                }
            }
        }
        share.stretches.push(stretch);
        Ok(share)
    }

    /// Returns the block of each object.
    fn write_blocks(
        &self,
        table: &mut Table,
        shares: &[Share],
        first: usize,
        mut first_mark: usize,
        workers: &Workers,
    ) -> Vec<BlockId> {
        let mut homes = Vec::new();
        let mut next = first;
        let tasks = shares.iter().map(|share| {
            next += share.blocks;
            ((share.objects.clone(), next - share.blocks), share.objects.len())
        });
        workers.write(&mut homes, 0, tasks.collect(), |(objects, mut next), writer| {
            for position in objects {
                writer.push(BlockId::new(next));
                next += usize::from(self.founds(position).is_some());
            }
        });
        if !self.groups.groups.is_empty() {
            let home_of = |group: &Group| group.present_block().unwrap_or(homes[group.founder as usize]);
            let of_groups =
                workers.tabulate(self.groups.groups.len(), |position| home_of(&self.groups.groups[position]));
            let stretches = homes.chunks_mut(shares[0].objects.len()).zip(shares);
            workers.map(stretches.collect(), |(stretch, share)| {
                for (home, position) in stretch.iter_mut().zip(share.objects.clone()) {
                    *home = self.groups.position_of(position).map_or(*home, |group| of_groups[group]);
                }
            });
        }

        let tasks = shares.iter().map(|share| {
            first_mark += share.marks;
            ((share.objects.clone(), first_mark - share.marks), share.blocks)
        });
        workers.write(&mut table.blocks.items, first, tasks.collect(), |(positions, mut next_mark), writer| {
            for (position, marks) in positions.filter_map(|position| Some((position, self.founds(position)?))) {
                let block = match self.groups.position_of(position) {
                    None => {
                        Block { referrers: self.counted_links(position), ..Block::new(&self.survey.object(position)) }
                    }
                    Some(group) => {
                        let mut block = Block::new(&self.groups.groups[group].extent);
                        block.status.set(Status::MIXED, self.drafts[group].1);
                        let members = self.groups.members(&self.groups.groups[group]);
                        block.referrers = members.map(|member| self.counted_links(member)).sum();
                        block
                    }
                };
                writer.push(Block { first_mark: next_mark as u32, mark_count: marks as u32, ..block });
                next_mark += marks;
            }
        });
        homes
    }

    /// Returns the holders and positions of the marks that still refer to the survey.
    fn write_marks(
        &self,
        table: &mut Table,
        shares: &[Share],
        homes: &[BlockId],
        first: usize,
        workers: &Workers,
    ) -> Vec<(BlockId, usize)> {
        let stretches = shares.iter().flat_map(|share| share.stretches.iter().cloned());
        let tasks = stretches.map(|(objects, wanted, count)| ((objects, wanted), count)).collect();
        let left = workers.write(&mut table.marks.items, first, tasks, |(positions, wanted), writer| {
            let (mut unfinished, mut uncounted) = (Vec::new(), FxHashMap::<BlockId, u32>::default());
            for position in positions {
                let wanted = wanted.start..wanted.end.min(self.founds(position).unwrap_or(0));
                if wanted.is_empty() {
                    continue;
                }
                let mut write = |mark: Mark| {
                    let target = mark.payload as usize;
                    let is_whole = || match self.groups.group_of(target) {
                        None => self.survey.object(target).displacement() == 0,
                        Some(group) => group.is_uniform && matches!(group.home, Home::New | Home::Same(_)),
                    };
                    match mark.kind() {
                        Kind::Link if self.keeps_links || is_whole() => {
                            if !self.is_counted(target) {
                                *uncounted.entry(homes[target]).or_default() += 1;
                            }
                            return writer.push(mark.with_payload(homes[target].0));
                        }
                        Kind::Link | Kind::Elements | Kind::View | Kind::Constant => {
                            unfinished.push((homes[position], writer.position()));
                        }
                        _ => {}
                    }
                    writer.push(mark);
                };
                match self.groups.position_of(position) {
                    None => self.survey.marks(position)[wanted].iter().copied().for_each(write),
                    Some(group) => self.drafts[group].0[wanted].iter().for_each(|draft| write(draft.mark())),
                }
            }
            (unfinished, uncounted)
        });
        left.iter().flat_map(|(_, uncounted)| uncounted).for_each(|(&id, links)| table[id].referrers += links);
        left.into_iter().flat_map(|(unfinished, _)| unfinished).collect()
    }
}

impl Change<'_> {
    /// Turns a mark of the survey into one of the table. The details of views are added to `views`, to be bound later.
    fn record(&self, table: &mut Table, holder: BlockId, mark: Mark, views: &mut Vec<u32>) -> Mark {
        let (findings, payload) = (&self.plan.survey.findings, mark.payload as usize);
        if let Some((target, object)) = self.plan.survey.reach(mark) {
            if self.plan.is_counted(target) {
                table[self.homes[target]].referrers = 0;
            }
            return table.record_link(mark, &object, self.homes[target]);
        }
        match mark.kind() {
            Kind::View => {
                let detail =
                    Detail::View { view: findings.views[payload], target: None, holder, offset: mark.offset() };
                let mark = table.record_detail(mark, Kind::View, detail);
                views.push(mark.payload);
                mark
            }
            Kind::Constant => table.record_detail(mark, Kind::Constant, Detail::Constant(findings.constants[payload])),
            _ => mark,
        }
    }

    fn revise(&mut self, table: &mut Table, views: &mut Vec<u32>) {
        // Editing one block may move its marks, so read all that go before any edit.
        let removed = self.plan.revisions.iter().flat_map(|revision| &revision.removed);
        self.removed = removed.map(|&position| table.marks.items[position]).collect();
        let (mut added, mut undo) = (Vec::new(), Vec::new());
        for revision in &self.plan.revisions {
            let mut finish = |draft: &Draft| match *draft {
                Draft::Recorded(mark) => mark,
                Draft::Shown(mark) => {
                    let mark = self.record(table, revision.block, mark, views);
                    added.push(mark);
                    mark
                }
            };
            let edits = revision
                .edits
                .iter()
                .map(|(positions, drafts)| (positions.clone(), drafts.iter().map(&mut finish).collect()));
            let edits = edits.collect();
            undo.push((revision.block, table.edit(revision.block, edits)));
        }
        (self.added, self.undo) = (added, undo);
    }

    /// Binds the new views, and finds the older ones whose target comes or goes.
    fn bind_views(&mut self, table: &mut Table, new_views: &[u32], by_address: &[BlockId]) -> Outcome<()> {
        let mut older = table.views_into(&self.leaving, &self.plan.dead);
        older.extend(table.views_waiting_for_any(by_address));
        let going: FxHashSet<_> =
            self.removed.iter().filter(|mark| mark.kind() == Kind::View).map(|mark| mark.payload).collect();
        older.retain(|view| {
            !going.contains(view) && table.holder_of_view(*view).is_some_and(|id| !self.plan.dead.contains(id))
        });
        self.rebindings = older.into_iter().map(|view| table.relocate_view(view)).collect::<Outcome<_>>()?;
        for &view in new_views {
            table.bind_view(table.locate_view(view)?);
        }
        Ok(())
    }
}
