//! Runs a wave of a wide level's tasks on all the workers.
//!
//! Each task fills lists of its own, which stay in its core's cache. It then waits for its turn to learn where they go,
//! and copies them there while the next has its turn. So blocks come out in the same order as on one thread.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use rustc_hash::FxHashMap;

use super::{
    Lengths, Shift, Survey, Variant,
    alone::{CHECK_EVERY, Surveyor},
    record::{self, Earlier, Frontier, Hold, Recorder, Terms},
    waves::Growth,
};
use crate::{
    HostAddress,
    block::{Block, Elements, Status},
    describe::{Flow, Mark, Object, Rests, RowLengths, Surroundings, View},
    error::Outcome,
    limits::Budget,
    walk::{
        Walk,
        tasks::{Pieces, Task},
        visited::Visited,
    },
    workers::{self, Turns},
};

impl Surveyor<'_> {
    /// Adds the links that the lanes have counted to their targets.
    pub(super) fn count_links(&mut self, walk: &Walk<'_>) {
        let counted = walk.workers.map(self.lanes.iter_mut().filter(|lane| !lane.links.is_empty()).collect(), |lane| {
            let mut links = Vec::from_iter(lane.links.drain());
            links.sort_unstable_by_key(|((id, _), _)| *id);
            links
        });
        for ((id, hold), links) in counted.into_iter().flatten() {
            record::count_links(&mut self.survey.blocks[id as usize], links, hold);
        }
    }

    /// Returns how many of the tasks are done, and what the next one found no room for.
    pub(super) fn run_wave(&mut self, walk: &Walk<'_>, level: &[u32], tasks: &[Task]) -> Outcome<(usize, Growth)> {
        let (size, spent) = (self.size(), AtomicUsize::new(self.bytes()));
        let Survey { blocks, findings, elements, variants, is_displaced, steps } = &mut *self.survey;
        let lengths =
            Lengths { blocks: blocks.capacity(), marks: findings.marks.capacity(), elements: elements.capacity() };
        let wave = Wave {
            lists: Lists {
                blocks: blocks.as_mut_ptr(),
                marks: findings.marks.as_mut_ptr(),
                elements: elements.as_mut_ptr(),
            },
            turns: Turns::new(Ledger {
                size,
                room: Growth { lengths, visited: self.visited.capacity() },
                refused: Growth::default(),
                views: &mut findings.views,
                constants: &mut findings.constants,
                rests: &mut findings.rests,
                variants,
                is_displaced,
                steps,
            }),
            level,
            terms: &self.terms,
            visited: &self.visited,
            row_lengths: &walk.row_lengths,
            budget: (&walk.budget, &spent),
        };
        let lanes = walk.workers.map(self.lanes.iter_mut().take(tasks.len()).collect(), |lane| wave.run(tasks, lane));
        let Ledger { size, refused, .. } = wave.turns.into_inner();
        // SAFETY: no task has panicked, so each that had its turn has filled the room that it was given then.
        unsafe {
            blocks.set_len(size.lengths.blocks);
            findings.marks.set_len(size.lengths.marks);
            elements.set_len(size.lengths.elements);
        }

        let mut reports: Vec<_> = lanes.into_iter().flatten().collect();
        reports.sort_unstable_by_key(|(task, _)| *task);
        // A task behind one that was refused may have failed too. It will again.
        let done = reports.iter().enumerate().take_while(|(position, (task, _))| position == task).count();
        let mut ids = Vec::with_capacity(done);
        for ((_, report), task) in reports.into_iter().zip(&tasks[..done]) {
            let Report { marks, mut next, visited } = report?;
            if task.is_piece() {
                blocks[level[task.items.start] as usize].append_marks(marks);
            }
            self.visited.add_to_len(visited);
            self.recorder.next.has_arrays |= next.has_arrays;
            self.recorder.next.has_cells |= next.has_cells;
            self.recorder.next.long_arrays.append(&mut next.long_arrays);
            ids.push(next.ids);
        }
        walk.workers.append(&mut self.recorder.next.ids, ids.iter_mut());
        Ok((done, refused))
    }
}

/// The survey's large lists, which tasks write at the same time.
///
/// A task writes the room that its turn gave it, and the ranges of marks of the blocks that it visits. It reads the
/// objects of blocks from before the wave, and of those that another task has put among the visited.
#[derive(Clone, Copy)]
struct Lists {
    blocks: *mut Block,
    marks: *mut Mark,
    elements: *mut Elements,
}

// SAFETY: no field is written by one task and used by another, as said above.
unsafe impl Sync for Lists {}

impl Lists {
    /// # Safety
    /// The block has been written, by this thread or before something that this thread has acquired.
    #[inline(always)]
    unsafe fn object(self, id: u32) -> Object {
        // SAFETY: passed on to the caller. The block is not read whole, since another task may be giving it its marks.
        unsafe {
            let block = self.blocks.add(id as usize);
            Block::decode((*block).host, (*block).count, (*block).element, (*block).device, (*block).lead)
        }
    }
}

/// What a task may use during its turn.
struct Ledger<'a> {
    size: Growth,
    room: Growth,
    refused: Growth,
    views: &'a mut Vec<View>,
    constants: &'a mut Vec<u64>,
    rests: &'a mut Rests,
    variants: &'a mut Vec<Variant>,
    is_displaced: &'a mut bool,
    steps: &'a mut usize,
}

impl Ledger<'_> {
    /// Takes a task's short lists, and returns where its long ones go and how their positions change.
    fn admit(&mut self, own: &mut Survey, visited: usize) -> Option<(Lengths, Shift)> {
        let wanted = Growth { lengths: own.lengths(), visited };
        let (at, size) = (self.size.lengths, self.size.with(wanted, |size, wanted| size + wanted));
        if !size.fits(self.room) {
            self.refused = wanted;
            return None;
        }
        let shift = Shift {
            first_block: OWN,
            blocks: (at.blocks as u32).wrapping_sub(OWN),
            marks: at.marks as u32,
            elements: at.elements as u32,
            views: self.views.len() as u32,
            constants: self.constants.len() as u32,
        };
        self.size = size;
        self.views.append(&mut own.findings.views);
        self.constants.append(&mut own.findings.constants);
        own.findings.rests.types.drain(..).for_each(|element| self.rests.add_type(element));
        self.variants.append(&mut own.variants);
        *self.is_displaced |= own.is_displaced;
        *self.steps += own.steps;
        Some((at, shift))
    }
}

/// What the calling thread must do for a task.
struct Report {
    marks: Range<usize>,
    next: Frontier,
    /// How many objects it has put among the visited.
    visited: usize,
}

/// A task's view of the other tasks' blocks.
struct Others<'a> {
    lists: Lists,
    visited: &'a Visited,
    /// Links to them: the block, and how many in a row.
    links: &'a mut Vec<(u32, u32, Hold)>,
    /// How many of the task's own blocks must go among the visited.
    strangers: usize,
}

/// A task numbers its own blocks from here until it has had its turn, since others may have theirs meanwhile.
const OWN: u32 = 1 << 31;

impl Earlier for Others<'_> {
    #[inline(always)]
    fn count(&self) -> u32 {
        OWN
    }

    #[inline(always)]
    fn object(&self, id: u32, own: &[Block]) -> Object {
        match id.checked_sub(OWN) {
            Some(position) => own[position as usize].surveyed_object(),
            // SAFETY: the ids of other tasks' blocks come from the visited.
            None => unsafe { self.lists.object(id) },
        }
    }

    #[inline]
    fn meet(&mut self, object: &Object, own: &[Block]) -> Option<u32> {
        let met = self.visited.find(object, |id| self.object(id, own));
        self.strangers += usize::from(met.is_none());
        met
    }

    #[inline]
    fn link_again(&mut self, id: u32, hold: Hold, own: &mut [Block]) {
        match self.links.last_mut() {
            _ if id >= OWN => record::count_links(&mut own[(id - OWN) as usize], 1, hold),
            Some((last, links, held)) if (*last, *held) == (id, hold) => *links += 1,
            _ => self.links.push((id, 1, hold)),
        }
    }
}

struct Wave<'a> {
    lists: Lists,
    turns: Turns<Ledger<'a>>,
    level: &'a [u32],
    terms: &'a Terms<'a>,
    visited: &'a Visited,
    row_lengths: &'a RowLengths,
    /// The budget, and what has been spent of it.
    budget: (&'a Budget, &'a AtomicUsize),
}

/// The lists of one thread, which its tasks use one after another. Neighbours share no cache line.
#[repr(align(128))]
pub(super) struct Lane {
    own: Own,
    /// The running task's links to blocks of other tasks, and the count of those of all that are done.
    latest_links: Vec<(u32, u32, Hold)>,
    links: FxHashMap<(u32, Hold), u32>,
}

/// What a task finds.
struct Own {
    survey: Survey,
    recorder: Recorder,
    /// For each visited object, where its marks end.
    ends: Vec<u32>,
}

impl Lane {
    pub(super) fn new() -> Self {
        let own = Own { survey: Survey::default(), recorder: Recorder::new(), ends: Vec::new() };
        Self { own, latest_links: Vec::new(), links: FxHashMap::default() }
    }
}

impl Own {
    fn clear(&mut self) {
        let Survey { blocks, findings, elements, variants, steps, .. } = &mut self.survey;
        *steps = 0;
        blocks.clear();
        findings.clear();
        elements.clear();
        variants.clear();
        self.ends.clear();
        self.recorder.next = Frontier::default();
    }
}

impl Wave<'_> {
    fn run(&self, tasks: &[Task], Lane { own, latest_links, links }: &mut Lane) -> Vec<(usize, Outcome<Report>)> {
        let mut reports = Vec::new();
        while let Some(turn) = self.turns.claim(tasks.len()) {
            let (position, task) = (turn.position(), &tasks[turn.position()]);
            own.clear();
            latest_links.clear();
            let mut others = Others { lists: self.lists, visited: self.visited, links: latest_links, strangers: 0 };
            let (described, strangers) = (self.describe(task, own, &mut others), others.strangers);
            if let Err(failure) = described {
                reports.push((position, Err(failure)));
            } else if let Some((at, shift)) = turn.take(|ledger| ledger.admit(&mut own.survey, strangers)) {
                // SAFETY: the turn has given the task this room.
                reports.push((position, Ok(unsafe { self.publish(task, own, strangers, at, shift) })));
                latest_links.iter().for_each(|&(id, count, hold)| *links.entry((id, hold)).or_default() += count);
            }
        }
        reports
    }

    fn describe(&self, task: &Task, lane: &mut Own, others: &mut Others<'_>) -> Outcome<()> {
        let (ids, mut billed) = (&self.level[task.items.clone()], 0);
        // SAFETY: a level's blocks are from before the wave.
        let object_of = |id: u32| unsafe { self.lists.object(id) };
        ids.iter().take(workers::PREFETCH_DISTANCE).for_each(|&id| object_of(id).prefetch());
        for (position, &id) in ids.iter().enumerate() {
            if let Some(&ahead) = ids.get(position + workers::PREFETCH_DISTANCE) {
                object_of(ahead).prefetch();
                workers::prefetch(HostAddress::of(
                    self.lists.blocks.wrapping_add(ahead as usize + workers::PREFETCH_DISTANCE),
                ));
            }
            let object = object_of(id);
            for piece in Pieces(task.elements(object.count)) {
                let surroundings = Surroundings { row_lengths: self.row_lengths, locks: None, outline: None };
                // SAFETY: `Walk::new` was promised that all the scope reaches is alive and left alone.
                unsafe {
                    lane.recorder.visit(&mut lane.survey, (id, &object, piece), (self.terms, surroundings), others)
                }?;
                if lane.survey.findings.marks.len() >= billed + CHECK_EVERY {
                    billed = self.bill(&lane.survey, billed)?;
                }
            }
            lane.ends.push(lane.survey.findings.marks.len() as u32);
        }
        Ok(())
    }

    /// Tells the budget of a task's marks from `billed` on, with their share of its other lists. They will lie in its lane
    /// and in the survey.
    #[cold]
    fn bill(&self, own: &Survey, billed: usize) -> Outcome<usize> {
        let ((budget, spent), marks) = (self.budget, own.findings.marks.len());
        let bytes = 2 * (marks - billed) * (own.bytes() / marks);
        crate::walk::within_limit(marks, "links")?;
        budget.allow(spent.fetch_add(bytes, Relaxed) + bytes).map(|()| marks)
    }

    /// Moves a task's lists into the survey's, and lets the other tasks find its objects.
    ///
    /// # Safety
    /// The survey's lists have room for them from `at` on, which nothing else uses.
    unsafe fn publish(&self, task: &Task, lane: &mut Own, strangers: usize, at: Lengths, shift: Shift) -> Report {
        let (Lists { blocks, marks, elements }, own) = (self.lists, &mut lane.survey);
        let (mut next, mut visited) = (std::mem::take(&mut lane.recorder.next), 0);
        let all_marks = at.marks..at.marks + own.findings.marks.len();
        next.ids.iter_mut().chain(&mut next.long_arrays).for_each(|id| *id = shift.id(*id));
        // SAFETY: see `Lists`. The caller vouches for the room, and no other task visits this one's whole objects.
        unsafe {
            blocks.add(at.blocks).copy_from_nonoverlapping(own.blocks.as_ptr(), own.blocks.len());
            own.findings.marks.iter_mut().for_each(|mark| *mark = shift.mark(*mark));
            marks.add(at.marks).copy_from_nonoverlapping(own.findings.marks.as_ptr(), all_marks.len());
            for (part, position) in own.elements.drain(..).zip(at.elements..) {
                elements.add(position).write(shift.elements(part));
            }
            if !task.is_piece() {
                let mut start = 0;
                for (&id, &end) in self.level[task.items.clone()].iter().zip(&lane.ends) {
                    let block = blocks.add(id as usize);
                    ((*block).first_mark, (*block).mark_count) = (shift.marks + start, end - start);
                    start = end;
                }
            }
            if strangers > 0 {
                next.ids.retain(|&id| {
                    let object = own.blocks[id as usize - at.blocks].surveyed_object();
                    if object.flow.contains(Flow::SOLE) {
                        return true;
                    }
                    // Another task, or this one, may have met it since it was looked for.
                    let is_new = self.visited.claim(&object, id, |other| self.lists.object(other)).is_none();
                    visited += usize::from(is_new);
                    if !is_new {
                        (*blocks.add(id as usize)).status |= Status::REPEAT;
                    }
                    is_new
                });
            }
        }
        Report { marks: all_marks, next, visited }
    }
}
