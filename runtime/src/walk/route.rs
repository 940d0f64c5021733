//! The way that a walk took through a graph, kept so that the next can check it in a fraction of the time.
//!
//! A route lists the described objects level by level, with one signature of all the links in each level. Retracing it
//! builds no marks and looks nothing up. A level is only read once the signature of the one before has matched, so
//! freed memory is never touched. If one differs, an ordinary walk finds out why.

use std::ops::Range;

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
    /// The levels that the workers share, and their tasks.
    wide: Vec<(usize, Vec<Task>)>,
}

impl Route {
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.stops[..])
            + size_of_val(&self.arrays[..])
            + self.ends.len() * (size_of::<u32>() + size_of::<u64>())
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
            if let Some(ahead) = self.stops.get(position + workers::PREFETCH_DISTANCE) {
                workers::prefetch(ahead.address);
            }
            let Stop { address, array } = self.stops[position];
            let (count, element) = self.arrays[array as usize];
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
        let mut route = Route { stops, arrays, ends, signatures, key: Signature::random(), wide: Vec::new() };
        let (mut start, mut positions) = (0, FxHashMap::default());
        workers::reserve(&mut route.stops, steps.len());
        for &end in &self.levels {
            let (first, mut has_cells) = (route.stops.len(), false);
            for step in steps[start..end as usize].iter().filter(|step| step.object.count > 0) {
                let Object { address, count, element, .. } = step.object;
                has_cells |= element.traversal == Traversal::CallingThread;
                let array = *positions.entry((count, std::ptr::from_ref(element))).or_insert_with(|| {
                    route.arrays.push((count, element));
                    route.arrays.len() as u32 - 1
                });
                route.stops.push(Stop { address, array });
            }
            let count = |position: usize| route.arrays[route.stops[position].array as usize].0;
            let tasks = tasks(first..route.stops.len(), count, self.workers);
            route.wide.extend(tasks.filter(|_| !has_cells).map(|tasks| (route.ends.len(), tasks)));
            route.ends.push(route.stops.len() as u32);
            start = end as usize;
        }
        let mut signatures = Vec::with_capacity(route.ends.len());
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
        let together = |tasks: Vec<Task>| {
            let sums = self.workers.map(tasks, |task| {
                let (mut findings, surroundings) =
                    (Findings::default(), Surroundings { row_lengths, locks: None, outline: None });
                let members = &mut Members::new(&mut findings, surroundings).signing(route.key);
                // SAFETY: as below.
                unsafe { route.sign(members, task.items.clone(), |count| task.elements(count)) }
            });
            sums.into_iter().try_fold(0u64, |total, sum| Some(total.wrapping_add(sum?)))
        };
        let (mut start, mut wide) = (0, route.wide.iter().peekable());
        for (level, &end) in route.ends.iter().enumerate() {
            let items = std::mem::replace(&mut start, end as usize)..end as usize;
            let signature = match wide.next_if(|wide| wide.0 == level) {
                Some((_, tasks)) => together(tasks.clone()),
                // SAFETY: see `Walk::new`. The first level is the roots, and the links to each later one are approved.
                None => unsafe { route.sign(&mut members, items, |count| 0..count) },
            };
            if !signature.is_some_and(|signature| approves(level, signature)) {
                return false;
            }
        }
        true
    }
}
