//! The walk over a host graph: breadth first, with no recursion, and in parallel wherever a level is wide.
//!
//! A [`Pass`] says what to do with each object. Parents are always done before their children, so a pass can refuse a
//! link before anything reads the memory behind it.

mod parts;
mod path;
mod route;
mod scope;
mod survey;
mod tasks;
mod trail;
mod visited;

use std::ops::Range;

pub(crate) use parts::Depth;
pub use parts::{Dimension, Parts};
pub(crate) use path::section;
pub(crate) use route::Route;
pub(crate) use scope::{Portion, Scope};
pub(crate) use survey::{Lengths, Shift, Survey, Variants};

use crate::{
    ErrorKind, HostAddress,
    describe::{Findings, Intent, Locks, Notation, Object, Outline, RowLengths, Surroundings, Traversal},
    error::{Failure, Outcome},
    intervals,
    limits::Budget,
    observe::{OnHost, Window},
    table::Table,
    workers::{self, Workers},
};
use tasks::{Pieces, Task, tasks};
use visited::Visited;

/// The most blocks, and the most marks, that a device holds.
pub(crate) const MAX_ITEMS: usize = 1 << 30;

/// The memory that a step takes, with its places among the levels and the visited.
const STEP_BYTES: usize = size_of::<Step>() + 16;

/// Steps that one thread takes between two preparations of room.
const PREPARE_EVERY: usize = 1 << 14;

/// An object whose elements must be described.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub object: Object,
    /// The step whose link led here, or the position in the scope of a start.
    pub parent: u32,
    /// The pass's own note.
    pub tag: u32,
    pub arrival: Arrival,
}

/// How the walk came to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    /// The scope names it.
    Start,
    /// Through a link, and the pass knows that no other leads there.
    Only,
    /// Through a link, perhaps not for the first time.
    Any,
}

/// Steps that wait to be visited.
#[derive(Default)]
struct Steps {
    list: Vec<Step>,
    /// One of the latest holds cells, so their level must stay on the calling thread.
    has_cells: bool,
    /// How many of the latest may be repeats that nobody has looked for.
    unchecked: usize,
}

/// What one thread has at hand while it visits objects.
pub(crate) struct Visitor<'a> {
    step: u32,
    next: &'a mut Steps,
    row_lengths: &'a RowLengths,
    /// Only the calling thread has these, and only while it works alone.
    alone: Option<(&'a mut Locks, &'a mut Visited)>,
}

impl Visitor<'_> {
    /// Appends what some elements of a visited object hold to `findings`.
    #[inline]
    pub(crate) fn describe(&mut self, object: &Object, elements: Range<usize>, findings: &mut Findings) -> Outcome<()> {
        let locks = self.alone.as_mut().map(|(locks, _)| &mut **locks);
        let surroundings = Surroundings { row_lengths: self.row_lengths, locks, outline: None };
        // SAFETY: `Walk::new` was promised that all the scope reaches is alive and left alone.
        unsafe { object.describe(elements, findings, surroundings) }.map_err(|flaw| Failure::flaw(*object, flaw))
    }

    /// Goes on to the target of one of the visited object's links, later.
    #[inline]
    pub(crate) fn follow(&mut self, object: Object, tag: u32, arrival: Arrival) {
        let Steps { list, has_cells, unchecked } = &mut *self.next;
        *has_cells |= object.element.traversal == Traversal::CallingThread;
        workers::push(list, Step { object, parent: self.step, tag, arrival });
        match &mut self.alone {
            _ if arrival != Arrival::Any => {}
            Some((_, visited)) => {
                let known = visited.insert(&object, list.len() as u32 - 1, |step| list[step as usize].object);
                list.truncate(list.len() - usize::from(known.is_some()));
            }
            None => *unchecked += 1,
        }
    }
}

/// One purpose of walking.
pub(crate) trait Pass: Sync {
    /// What it finds, in all or in one task.
    type Found: Default + Send + Sync;

    /// Visits some elements of an object, and follows the links to go on through.
    fn visit(
        &self,
        found: &mut Self::Found,
        visitor: &mut Visitor<'_>,
        step: &Step,
        elements: Range<usize>,
    ) -> Outcome<()>;

    /// Moves what the next task has found into `whole`.
    fn absorb(&self, _whole: &mut Self::Found, _part: &mut Self::Found) {}
}

/// The state of one operation's walks: the cells it holds, and the way it took, from which paths are rebuilt.
pub(crate) struct Walk<'a> {
    pub workers: &'a Workers,
    pub locks: Locks,
    row_lengths: RowLengths,
    steps: Steps,
    budget: Budget,
    /// Where each level of steps ends.
    levels: Vec<u32>,
    /// The steps are those of its latest way through the graph. A survey and a known route take none.
    has_steps: bool,
    /// How paths are written, and the root that they start from if there is only one.
    notation: Option<(&'static dyn Notation, Option<HostAddress>)>,
}

impl<'a> Walk<'a> {
    /// # Safety
    /// While the walk exists, every object given to it and all that their links reach stay alive, and nothing else
    /// writes to them except through cells.
    pub(crate) unsafe fn new(workers: &'a Workers, intent: Intent) -> Self {
        let (row_lengths, steps, budget, levels) = Default::default();
        Self { workers, locks: Locks::new(intent), row_lengths, steps, budget, levels, has_steps: true, notation: None }
    }

    /// Visits `starts` and all that the pass goes on to, each object once.
    pub(crate) fn run<P: Pass>(&mut self, pass: &P, found: &mut P::Found, starts: Vec<Step>) -> Outcome<()> {
        let has_cells = starts.iter().any(|step| step.object.element.traversal == Traversal::CallingThread);
        (self.steps, self.has_steps) = (Steps { list: starts, has_cells, unchecked: 0 }, true);
        self.levels.clear();
        let (mut visited, mut parts) = (Visited::default(), Vec::new());
        let mut level = 0..self.steps.list.len();
        while !level.is_empty() {
            let is_confined = std::mem::take(&mut self.steps.has_cells) || self.workers.count() == 1;
            match tasks(level.clone(), |step| self.steps.list[step].object.count, self.workers).filter(|_| !is_confined)
            {
                // A wave at a time, so that the tasks' findings stay in the cache and their buffers are reused.
                Some(tasks) => tasks
                    .chunks(self.workers.count() * 8)
                    .try_for_each(|wave| self.run_together(pass, found, wave, &mut parts, &mut visited))?,
                None => self.run_alone(pass, found, level.clone(), &mut visited)?,
            }
            workers::push(&mut self.levels, level.end as u32);
            level = level.end..self.steps.list.len();
        }
        Ok(())
    }

    /// The members of an object's first element by name, and the links among them, as far as it can be described.
    pub(crate) fn outline(&mut self, object: &Object) -> (Outline, Findings, Outcome<()>) {
        let (mut outline, mut findings) = (Outline::default(), Findings::default());
        let surroundings =
            Surroundings { row_lengths: &self.row_lengths, locks: Some(&mut self.locks), outline: Some(&mut outline) };
        // SAFETY: see `new`.
        let described = unsafe { object.describe(0..1, &mut findings, surroundings) };
        (outline, findings, described.map_err(|flaw| Failure::flaw(*object, flaw)))
    }

    /// What the host holds in a window of a block, laid out as on the device. The walk must have reached that window.
    pub(crate) fn image(&self, table: &Table, window: Window) -> Vec<u8> {
        // SAFETY: see `new`.
        let on_host = unsafe { OnHost::all(table, [window], &self.locks) };
        on_host[0].image()
    }

    /// Some bytes of an object that keeps its layout, as the host holds them.
    pub(crate) fn bytes(&self, object: &Object, window: Range<usize>) -> Vec<u8> {
        assert!(object.element.codec.is_none() && window.end <= object.device_bytes());
        // SAFETY: see `new`. The window lies in the object.
        unsafe { std::slice::from_raw_parts((object.address + window.start).as_ptr(), window.len()) }.to_vec()
    }

    /// Whether some device bytes of an array hold no padding of a mirror. The walk must have reached their elements.
    pub(crate) fn holds_only_values(&mut self, array: &Object, window: &Range<usize>) -> bool {
        let size = array.element.device_size;
        array.element.codec.is_none()
            || (window.start / size..window.end.div_ceil(size)).all(|index| {
                let (outline, ..) = self.outline(&array.slice(index..index + 1));
                let within = window.start.saturating_sub(index * size)..size.min(window.end - index * size);
                intervals::outside(within, intervals::union(outline.data)).next().is_none()
            })
    }

    #[inline]
    fn run_alone<P: Pass>(
        &mut self,
        pass: &P,
        found: &mut P::Found,
        level: Range<usize>,
        visited: &mut Visited,
    ) -> Outcome<()> {
        let alone = Some((&mut self.locks, visited));
        let mut visitor = Visitor { step: 0, next: &mut self.steps, row_lengths: &self.row_lengths, alone };
        for index in level {
            let step = step_at(&visitor.next.list, index);
            visitor.step = index as u32;
            if (index + 1).is_multiple_of(PREPARE_EVERY) {
                self.workers.expect(&mut visitor.next.list, PREPARE_EVERY);
            }
            for elements in Pieces(0..step.object.count) {
                pass.visit(found, &mut visitor, &step, elements)?;
                within_limit(visitor.next.list.len(), "blocks")?;
                self.budget.allow(visitor.next.list.len() * STEP_BYTES)?;
            }
        }
        Ok(())
    }

    fn run_together<P: Pass>(
        &mut self,
        pass: &P,
        found: &mut P::Found,
        wave: &[Task],
        parts: &mut Vec<(P::Found, Steps)>,
        visited: &mut Visited,
    ) -> Outcome<()> {
        parts.resize_with(parts.len().max(wave.len()), Default::default);
        let (parts, steps, row_lengths) = (&mut parts[..wave.len()], &self.steps.list, &self.row_lengths);
        let visits = self.workers.map(wave.iter().zip(&mut *parts).collect(), |(task, part)| {
            // Neighbours in `parts` share cache lines, so work on a local.
            let (mut found, mut next) = std::mem::take(part);
            let mut visitor = Visitor { step: 0, next: &mut next, row_lengths, alone: None };
            for index in task.items.clone() {
                let step = step_at(steps, index);
                visitor.step = index as u32;
                Pieces(task.elements(step.object.count))
                    .try_for_each(|elements| pass.visit(&mut found, &mut visitor, &step, elements))?;
            }
            *part = (found, next);
            Ok(())
        });
        visits.into_iter().collect::<Outcome<()>>()?;
        parts.iter_mut().for_each(|(part, _)| pass.absorb(found, part));

        let (first, mut unchecked) = (self.steps.list.len(), 0);
        for (_, next) in &mut *parts {
            self.steps.has_cells |= std::mem::take(&mut next.has_cells);
            unchecked += std::mem::take(&mut next.unchecked);
        }
        self.workers.append(&mut self.steps.list, parts.iter_mut().map(|(_, next)| &mut next.list));
        within_limit(self.steps.list.len(), "blocks")?;
        self.budget.allow(self.steps.list.len() * STEP_BYTES)?;
        if unchecked > 0 {
            self.empty_repeats(first, unchecked, visited);
        }
        Ok(())
    }

    /// Notes the steps from `first` on, of which `unchecked` may be repeats, and leaves the repeats with no elements.
    fn empty_repeats(&mut self, first: usize, unchecked: usize, visited: &mut Visited) {
        let (steps, workers) = (&mut self.steps.list, self.workers);
        visited.reserve(unchecked, workers);
        let tasks = workers.split(steps.len() - first);
        let repeats = workers.map(tasks.clone(), |range| {
            let is_repeat = |&offset: &usize| {
                let (step, object_of) = (&steps[first + offset], |other: u32| steps[other as usize].object);
                step.arrival == Arrival::Any
                    && visited.claim(&step.object, (first + offset) as u32, object_of).is_some()
            };
            range.clone().filter(is_repeat).map(|offset| (offset - range.start) as u32).collect::<Vec<_>>()
        });
        visited.add_to_len(unchecked - repeats.iter().map(Vec::len).sum::<usize>());
        let stretches = steps[first..].chunks_mut(tasks[0].len()).zip(repeats);
        workers.map(stretches.filter(|(_, repeats)| !repeats.is_empty()).collect(), |(stretch, repeats)| {
            repeats.into_iter().for_each(|offset| stretch[offset as usize].object.count = 0);
        });
    }
}

/// The step at `index`. Objects lie all over the heap, so this also starts fetching a later one.
#[inline]
fn step_at(steps: &[Step], index: usize) -> Step {
    if let Some(ahead) = steps.get(index + workers::PREFETCH_DISTANCE) {
        ahead.object.prefetch();
    }
    steps[index]
}

#[inline]
pub(crate) fn within_limit(count: usize, what: &'static str) -> Outcome<()> {
    if count > MAX_ITEMS { Err(ErrorKind::Limit { what, limit: MAX_ITEMS }.into()) } else { Ok(()) }
}
