//! Takes a survey from level to level, and does the narrow ones on the calling thread.

use std::ops::Range;

use super::{
    Lengths, Survey, Variants,
    record::{self, Earlier, Hold, Recorder, Terms},
    together::Lane,
};
use crate::{
    ErrorKind,
    block::{Block, BlockId, Elements},
    describe::{Mark, Object, Surroundings},
    error::{Failure, Outcome},
    walk::{
        Scope, Walk,
        tasks::{Pieces, tasks},
        visited::Visited,
        within_limit,
    },
    workers,
};

/// Blocks and marks that are added between two checks of the limits.
pub(super) const CHECK_EVERY: usize = 1 << 14;

/// Every link is looked up among the long arrays, so only those nearest the root are kept.
const MOST_ARRAYS: usize = 256;

/// A survey that is being taken.
pub(super) struct Surveyor<'a> {
    pub survey: &'a mut Survey,
    pub terms: Terms<'a>,
    pub recorder: Recorder,
    pub visited: Visited,
    pub lanes: Vec<Lane>,
    /// What the lists held before.
    before: Lengths,
    next_check: usize,
}

/// The calling thread writes the survey's own lists, so all blocks are its own.
struct Alone<'a>(&'a mut Visited);

impl Earlier for Alone<'_> {
    #[inline(always)]
    fn count(&self) -> u32 {
        0
    }

    #[inline(always)]
    fn object(&self, id: u32, own: &[Block]) -> Object {
        own[id as usize].surveyed_object()
    }

    #[inline]
    fn meet(&mut self, object: &Object, own: &[Block]) -> Option<u32> {
        self.0.insert(object, own.len() as u32, |id| own[id as usize].surveyed_object())
    }

    #[inline]
    fn link_again(&mut self, id: u32, hold: Hold, own: &mut [Block]) {
        record::count_links(&mut own[id as usize], 1, hold);
    }
}

impl Lengths {
    pub(super) fn bytes(self) -> usize {
        self.blocks * size_of::<Block>() + self.marks * size_of::<Mark>() + self.elements * size_of::<Elements>()
    }
}

impl<'a> Surveyor<'a> {
    pub(super) fn start(survey: &'a mut Survey, scope: &'a Scope, variants: Variants) -> Outcome<Self> {
        let (before, mut visited) = (survey.lengths(), Visited::default());
        let mut recorder = Recorder::new();
        for (position, start) in scope.starts.iter().enumerate() {
            let root = &start.object;
            // A flat root is as `memcpy` takes it, and `create` never reads it.
            if root.element.is_walked() && record::is_far_too_long(root) {
                return Err(Failure::of(*root, ErrorKind::Unreadable(root.host_range())));
            }
            let hold = if scope.windows(root, Some(position)).is_none() { Hold::Whole } else { Hold::Part };
            recorder.start(survey, root, hold, &mut Alone(&mut visited));
        }
        let terms = Terms { scope, first_start: before.blocks as u32, variants, arrays: Vec::new() };
        Ok(Self {
            survey,
            terms,
            recorder,
            visited,
            lanes: Vec::new(),
            before,
            next_check: before.blocks + before.marks + CHECK_EVERY,
        })
    }

    pub(super) fn run(mut self, walk: &mut Walk<'_>) -> Outcome<()> {
        let mut level = Vec::new();
        while !self.recorder.next.ids.is_empty() {
            level.clear();
            std::mem::swap(&mut level, &mut self.recorder.next.ids);
            if !self.recorder.next.long_arrays.is_empty() {
                self.note_arrays();
            }
            let is_confined = std::mem::take(&mut self.recorder.next.has_cells);
            let has_arrays = std::mem::take(&mut self.recorder.next.has_arrays);
            let count = |item: usize| if has_arrays { self.survey.blocks[level[item] as usize].count } else { 1 };
            match tasks(0..level.len(), count, walk.workers).filter(|_| !is_confined) {
                Some(tasks) => self.visit_together(walk, &level, &tasks)?,
                None => self.visit_alone(walk, &level, |count| 0..count)?,
            }
        }
        self.within_limits(walk)
    }

    fn note_arrays(&mut self) {
        let (arrays, blocks) = (&mut self.terms.arrays, &self.survey.blocks);
        // What is left out of an array could be what another link leads to.
        let room = if self.terms.scope.has_exclusions() { 0 } else { MOST_ARRAYS - arrays.len() };
        for id in self.recorder.next.long_arrays.drain(..).take(room) {
            let array = blocks[id as usize].surveyed_object();
            arrays.insert(arrays.partition_point(|(other, _)| other.address < array.address), (array, BlockId(id)));
        }
    }

    /// Visits the `elements` of each of the blocks `ids`, which are given the number that it has.
    #[inline(always)]
    pub(super) fn visit_alone(
        &mut self,
        walk: &mut Walk<'_>,
        ids: &[u32],
        elements: impl Fn(usize) -> Range<usize>,
    ) -> Outcome<()> {
        for (position, &id) in ids.iter().enumerate() {
            if let Some(&ahead) = ids.get(position + workers::PREFETCH_DISTANCE) {
                self.survey.blocks[ahead as usize].object().prefetch();
            }
            workers::read_ahead(&self.survey.blocks[id as usize]);
            let object = self.survey.blocks[id as usize].surveyed_object();
            for piece in Pieces(elements(object.count)) {
                let first_mark = self.survey.findings.marks.len();
                let surroundings =
                    Surroundings { row_lengths: &walk.row_lengths, locks: Some(&mut walk.locks), outline: None };
                let (terms, earlier) = (&self.terms, &mut Alone(&mut self.visited));
                // SAFETY: `Walk::new` was promised that all the scope reaches is alive and left alone.
                unsafe { self.recorder.visit(self.survey, (id, &object, piece), (terms, surroundings), earlier) }?;
                let marks = self.survey.findings.marks.len();
                self.survey.blocks[id as usize].append_marks(first_mark..marks);
                if self.survey.blocks.len() + marks >= self.next_check {
                    self.look_ahead(walk)?;
                }
            }
        }
        Ok(())
    }

    /// Checks the limits, and has the idle workers get room ready.
    #[cold]
    fn look_ahead(&mut self, walk: &Walk<'_>) -> Outcome<()> {
        self.within_limits(walk)?;
        self.prepare(Lengths { blocks: CHECK_EVERY, marks: CHECK_EVERY, elements: 0 }, walk);
        self.next_check = self.survey.blocks.len() + self.survey.findings.marks.len() + CHECK_EVERY;
        Ok(())
    }

    pub(super) fn prepare(&mut self, more: Lengths, walk: &Walk<'_>) {
        walk.workers.expect(&mut self.survey.blocks, more.blocks);
        walk.workers.expect(&mut self.survey.findings.marks, more.marks);
        walk.workers.expect(&mut self.survey.elements, more.elements);
    }

    pub(super) fn within_limits(&self, walk: &Walk<'_>) -> Outcome<()> {
        within_limit(self.survey.blocks.len(), "blocks")?;
        within_limit(self.survey.findings.marks.len(), "links")?;
        walk.budget.allow(self.bytes())
    }

    /// The memory that it has taken.
    pub(super) fn bytes(&self) -> usize {
        self.survey.bytes() - self.before.bytes() + self.visited.bytes()
    }
}
