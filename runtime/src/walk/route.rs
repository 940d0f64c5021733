//! The way that a walk took through a graph, kept so that the next can check it in a fraction of the time.
//!
//! A route lists the described objects level by level, with one signature of all the links in each level. Retracing it
//! builds no marks and looks nothing up. A level is only read once the signature of the one before has matched, so
//! freed memory is never touched. If one differs, an ordinary walk finds out why.

use std::{ops::Range, ptr};

use rustc_hash::FxHashMap;

use super::{
    Walk,
    tasks::{Task, tasks},
};
use crate::{
    HostAddress,
    describe::{Findings, Members, Object, Signature, Surroundings, Traversal, Type},
    workers,
};

/// Below this many described elements, walking costs less than keeping a route.
const WORTHWHILE_ELEMENTS: usize = 3;

/// A described object.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Stop {
    address: HostAddress,
    /// A position among the route's arrays.
    array: u32,
}

pub(crate) struct Route {
    stops: Vec<Stop>,
    /// The lengths and types that its objects have.
    arrays: Vec<(usize, &'static Type)>,
    /// For each level, where its stops end and its signature.
    ends: Vec<u32>,
    signatures: Vec<u64>,
    key: Signature,
    /// The levels that are not simply signed one by one.
    stretches: Vec<(Range<usize>, Stretch)>,
}

enum Stretch {
    /// One level, which the workers share.
    Wide(Vec<Task>),
    /// Levels that are each one element of the same type, as in a list.
    Chain,
}

/// The fewest levels that make a chain.
const CHAIN: usize = 16;

impl Route {
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.stops[..])
            + size_of_val(&self.arrays[..])
            + self.ends.len() * (size_of::<u32>() + size_of::<u64>())
    }

    /// Makes the stops from `first` on a level.
    fn end_level(&mut self, first: usize, tasks: Option<Vec<Task>>) {
        let level = self.ends.len();
        workers::push(&mut self.ends, self.stops.len() as u32);
        let is_link = matches!(self.stops[first..], [stop] if self.arrays[stop.array as usize].0 == 1);
        match self.stretches.last_mut() {
            Some((levels, Stretch::Chain)) if levels.end == level => {
                if is_link && { self.stops[first].array } == { self.stops[first - 1].array } {
                    return levels.end += 1;
                } else if levels.len() < CHAIN {
                    self.stretches.pop();
                }
            }
            _ => {}
        }
        let stretch = tasks.map(Stretch::Wide).or(is_link.then_some(Stretch::Chain));
        self.stretches.extend(stretch.map(|stretch| (level..level + 1, stretch)));
    }

    /// Starts fetching a stop well after `position`, whose own element is most likely of the same type.
    #[inline(always)]
    fn look_ahead(&self, position: usize, element: &Type) {
        if let Some(ahead) = self.stops.get(position + workers::PREFETCH_DISTANCE) {
            workers::prefetch_element(ahead.address, element.host_size);
        }
    }

    /// The stops of some levels.
    #[inline]
    fn stops_of(&self, levels: Range<usize>) -> Range<usize> {
        levels.start.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[levels.end - 1] as usize
    }

    /// # Safety
    /// The objects at `items` are alive, and nothing writes to them.
    #[inline(always)]
    unsafe fn sign(
        &self,
        members: &mut Members<'_>,
        items: Range<usize>,
        elements: impl Fn(usize) -> Range<usize>,
    ) -> Option<u64> {
        let mut sum = 0u64;
        for position in items {
            let Stop { address, array } = self.stops[position];
            let (count, element) = self.arrays[array as usize];
            self.look_ahead(position, element);
            // SAFETY: passed on to the caller.
            sum = sum.wrapping_add(unsafe { members.sign(address, element, elements(count)) });
        }
        (!members.has_failed()).then_some(sum)
    }
}

impl Walk<'_> {
    /// The route of the last run, if it is long enough to keep.
    pub(crate) fn route(&mut self) -> Option<Route> {
        let steps = &self.steps.list;
        if steps.iter().take(WORTHWHILE_ELEMENTS).map(|step| step.object.count).sum::<usize>() < WORTHWHILE_ELEMENTS {
            return None;
        }
        let (stops, arrays, ends, signatures) = Default::default();
        let mut route = Route { stops, arrays, ends, signatures, key: Signature::random(), stretches: Vec::new() };
        let (mut start, mut array, mut positions) = (0, 0, FxHashMap::default());
        self.workers.expect(&mut route.stops, steps.len());
        for &end in &self.levels {
            let (first, mut has_cells) = (route.stops.len(), false);
            for step in steps[start..end as usize].iter().filter(|step| step.object.count > 0) {
                let Object { address, count, element, .. } = step.object;
                has_cells |= element.traversal == Traversal::CallingThread;
                if route.arrays.get(array as usize).is_none_or(|last| last.0 != count || !ptr::eq(last.1, element)) {
                    array = *positions.entry((count, ptr::from_ref(element))).or_insert_with(|| {
                        route.arrays.push((count, element));
                        route.arrays.len() as u32 - 1
                    });
                }
                route.stops.push(Stop { address, array });
            }
            let count = |position: usize| route.arrays[route.stops[position].array as usize].0;
            let tasks = tasks(first..route.stops.len(), count, self.workers);
            route.end_level(first, tasks.filter(|_| !has_cells));
            start = end as usize;
        }
        let mut signatures = Vec::new();
        self.workers.expect(&mut signatures, route.ends.len());
        let is_signed = self.sign_levels(&route, |_, signature| {
            signatures.push(signature);
            true
        });
        is_signed.then_some(Route { signatures, ..route })
    }

    /// The tags of the last run's steps.
    pub(crate) fn tags(&self) -> impl Iterator<Item = u32> {
        self.steps.list.iter().map(|step| step.tag)
    }

    /// Whether all links along a route are as they were. If so, the walk holds the cells on it.
    pub(crate) fn retrace(&mut self, route: &Route) -> bool {
        self.has_steps = false;
        self.sign_levels(route, |level, signature| route.signatures[level] == signature)
    }

    /// Signs level after level, for as long as `approves` does.
    fn sign_levels(&mut self, route: &Route, mut approves: impl FnMut(usize, u64) -> bool) -> bool {
        let (mut findings, row_lengths) = (Findings::default(), &self.row_lengths);
        let surroundings = Surroundings { row_lengths, locks: Some(&mut self.locks), outline: None };
        let mut members = Members::new(&mut findings, surroundings).signing(route.key);
        let together = |tasks: &[Task]| {
            // Signing is quick, so a thread takes several of a very wide level's tasks at a time.
            let shares = tasks.chunks(tasks.len().div_ceil(32 * self.workers.count()));
            let sums = self.workers.map(shares.collect(), |share| {
                let (mut findings, surroundings) =
                    (Findings::default(), Surroundings { row_lengths, locks: None, outline: None });
                let members = &mut Members::new(&mut findings, surroundings).signing(route.key);
                // SAFETY: as below.
                total(
                    share
                        .iter()
                        .map(|task| unsafe { route.sign(members, task.items.clone(), |count| task.elements(count)) }),
                )
            });
            total(sums.into_iter())
        };
        let (mut level, mut stretches) = (0, route.stretches.iter().peekable());
        while level < route.ends.len() {
            let (levels, stretch) = match stretches.next_if(|(levels, _)| levels.start == level) {
                Some((levels, stretch)) => (levels.clone(), Some(stretch)),
                None => (level..level + 1, None),
            };
            let stops = route.stops_of(levels.clone());
            let mut approves = |signature| {
                level += 1;
                approves(level - 1, signature)
            };
            // SAFETY: see `Walk::new`. The first level is the roots, and the links to each later one are approved.
            let is_approved = unsafe {
                match stretch {
                    None => route.sign(&mut members, stops, |count| 0..count).is_some_and(approves),
                    Some(Stretch::Wide(tasks)) => together(tasks).is_some_and(approves),
                    Some(Stretch::Chain) => {
                        let (_, element) = route.arrays[route.stops[stops.start].array as usize];
                        members.sign_each(
                            stops
                                .inspect(|&position| route.look_ahead(position, element))
                                .map(|position| route.stops[position].address),
                            element,
                            &mut approves,
                        )
                    }
                }
            };
            if !is_approved {
                return false;
            }
        }
        true
    }
}

fn total(mut sums: impl Iterator<Item = Option<u64>>) -> Option<u64> {
    sums.try_fold(0u64, |total, sum| Some(total.wrapping_add(sum?)))
}
