//! What an operation covers, as ranges of host objects.

use std::{ops::Range, sync::Arc};

use super::{Arrival, Depth, Parts, Step, Walk};
use crate::{
    ErrorKind, HostAddress,
    backend::Side,
    describe::Object,
    error::{Failure, Outcome},
    intervals,
};

/// An object, or some bytes of it.
#[derive(Clone, Debug)]
pub(crate) struct Portion {
    pub object: Object,
    /// Device offsets from the object's start.
    pub window: Option<Range<usize>>,
    /// The way from the root to the array that holds the object, for messages.
    pub(super) way: Option<Arc<(String, Object)>>,
}

impl From<Object> for Portion {
    fn from(object: Object) -> Self {
        Self { object, window: None, way: None }
    }
}

impl Portion {
    pub(crate) fn within(object: Object, window: Range<usize>) -> Self {
        Self { window: Some(window), ..object.into() }
    }

    /// Whether it is all of some elements, and `next` are the same array's next ones.
    pub(crate) fn is_followed_by(&self, next: &Object) -> bool {
        let after = self.object.slice(self.object.count..self.object.count + next.count);
        self.window.is_none()
            && after.is(next.address, next.count, next.element)
            && (after.flow, after.extra) == (next.flow, next.extra)
    }
}

/// The first part that a path names and that an update cannot move, each way, with the role that keeps it from moving.
#[derive(Debug, Default)]
pub(super) struct Immovable {
    pub upwards: Option<(Portion, &'static str)>,
    pub downwards: Option<(Portion, &'static str)>,
}

/// Where a walk starts, and what it leaves out.
#[derive(Debug, Default)]
pub(crate) struct Scope {
    pub starts: Vec<Portion>,
    /// The links that paths went through on the way to the starts. They must be as the device has them.
    pub approaches: Vec<Portion>,
    pub depth: Depth,
    /// Sorted by address.
    excluded: Vec<Portion>,
    /// For each of those, the highest address that it or an earlier one ends at.
    reaches: Vec<HostAddress>,
    is_whole: bool,
    immovable: Immovable,
    /// An entry reaches every start through links that are not about to change.
    pub is_anchored: bool,
}

impl Scope {
    pub(crate) fn new(starts: Vec<Portion>, depth: Depth) -> Self {
        Self { starts, depth, ..Self::default() }
    }

    /// The changed elements of an entry's graph.
    pub(crate) fn of_changes(starts: Vec<Portion>, depth: Depth) -> Self {
        Self { is_anchored: true, ..Self::new(starts, depth) }
    }

    /// The `parts` of each of the `roots`.
    pub(crate) fn of(walk: &mut Walk<'_>, roots: &[Object], parts: &Parts) -> Outcome<Self> {
        let mut scope = Self::new(Vec::new(), parts.depth);
        scope.is_whole = parts.only.is_none() && parts.except.is_empty() && parts.depth != Depth::Shallow;
        if let Some(first) = roots.first() {
            let root = roots.iter().all(|root| root.address == first.address && root.element == first.element);
            walk.notation = first.element.notation.map(|notation| (notation, root.then_some(first.address)));
        }
        for &root in roots.iter().filter(|root| !root.is_empty()) {
            match &parts.only {
                None => scope.starts.push(root.into()),
                Some(only) => only.iter().try_for_each(|choice| {
                    choice.find(walk, root, &mut scope.starts, &mut scope.approaches, &mut scope.immovable)
                })?,
            }
            parts.except.iter().try_for_each(|choice| {
                choice.find(walk, root, &mut scope.excluded, &mut Vec::new(), &mut Immovable::default())
            })?;
        }
        scope.excluded.sort_by_key(|portion| portion.object.address);
        let mut reach = HostAddress::NULL;
        scope.reaches.extend(scope.excluded.iter().map(|portion| {
            reach = reach.max(portion.object.host_range().end);
            reach
        }));
        Ok(scope)
    }

    /// Refuses an update with a path to a member that does not travel `to` that side (rule 8).
    pub(crate) fn require_movable(&self, to: Side) -> Outcome<()> {
        match if to == Side::Device { &self.immovable.upwards } else { &self.immovable.downwards } {
            Some((Portion { object, window, .. }, role)) if self.depth != Depth::Links => Err(match window {
                Some(window) => Failure::at(*object, window.start, ErrorKind::Immovable(role)),
                None => Failure::of(*object, ErrorKind::Immovable(role)),
            }),
            _ => Ok(()),
        }
    }

    /// The first steps of a walk: the starts that need describing, each with the tag for its position.
    pub(crate) fn steps(&self, tag: impl Fn(usize) -> u32) -> Vec<Step> {
        let walked = self.starts.iter().enumerate().filter(|(_, start)| start.object.element.is_walked());
        walked
            .map(|(position, start)| Step {
                object: start.object,
                parent: position as u32,
                tag: tag(position),
                arrival: Arrival::Start,
            })
            .collect()
    }

    /// Whether it is all of its starts and all that they reach.
    #[inline]
    pub(crate) fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The root, if the scope is the whole graph of just one.
    pub(crate) fn whole_graph(&self) -> Option<&Object> {
        if let ([start], true) = (&self.starts[..], self.is_whole) { Some(&start.object) } else { None }
    }

    #[inline]
    pub(crate) fn has_exclusions(&self) -> bool {
        !self.excluded.is_empty()
    }

    /// [`Self::windows`] of a step's object. They only hold within `elements`.
    #[inline]
    pub(crate) fn windows_of_step(&self, step: &Step, elements: Range<usize>) -> Option<Vec<Range<usize>>> {
        self.windows_within(&step.object, (step.arrival == Arrival::Start).then_some(step.parent as usize), elements)
    }

    /// The device bytes of an object that the operation covers, or `None` for all. `start` is its position among the
    /// starts, if it is one.
    #[inline]
    pub(crate) fn windows(&self, object: &Object, start: Option<usize>) -> Option<Vec<Range<usize>>> {
        self.windows_within(object, start, 0..object.count)
    }

    #[inline]
    pub(super) fn windows_within(
        &self,
        object: &Object,
        start: Option<usize>,
        elements: Range<usize>,
    ) -> Option<Vec<Range<usize>>> {
        let window = start.and_then(|start| self.starts[start].window.clone());
        if window.is_none() && self.excluded.is_empty() {
            None
        } else {
            self.without_excluded(object, window, elements)
        }
    }

    fn without_excluded(
        &self,
        object: &Object,
        window: Option<Range<usize>>,
        elements: Range<usize>,
    ) -> Option<Vec<Range<usize>>> {
        let (range, wanted) = (object.host_range(), object.slice(elements).host_range());
        let first = self.reaches.partition_point(|&reach| reach <= wanted.start);
        let near = self.excluded[first..].iter().take_while(|hole| hole.object.address < wanted.end);
        let holes = near.filter_map(|hole| {
            let (inner, outer) = (hole.object.element, object.element);
            if inner != outer && (inner.codec.is_some() || outer.codec.is_some()) {
                return None;
            }
            let bytes = hole.window.clone().unwrap_or(0..hole.object.device_bytes());
            Some(if hole.object.address >= range.start {
                intervals::shifted(&bytes, outer.device_offset(hole.object.address - range.start)?)
            } else {
                let before = inner.device_offset(range.start - hole.object.address)?;
                bytes.start.saturating_sub(before)..bytes.end.saturating_sub(before)
            })
        });
        let holes = intervals::union(holes.collect());
        if holes.is_empty() && window.is_none() {
            return None;
        }
        Some(intervals::outside(window.unwrap_or(0..object.device_bytes()), holes).collect())
    }
}

impl Walk<'_> {
    /// The member of an element that holds its device byte at `offset`, with the lengths shown under the same name.
    pub(crate) fn member_at(&mut self, element: Object, offset: usize) -> Vec<Portion> {
        let (outline, _, _) = self.outline(&element);
        let portion = |window| Portion { object: element, window, way: None };
        match outline.innermost(offset) {
            Some(entry) => outline.namesakes(entry).map(|entry| portion(Some(entry.range.clone()))).collect(),
            None => vec![portion(None)],
        }
    }
}
