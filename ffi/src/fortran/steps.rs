//! Works out once per type what a walk does for each element.

use std::ops::Range;

use deepmap::describe::{Role, Type};

use super::{
    descriptor::Descriptor,
    types::{Component, Content, Derived, Storage, find},
};

pub(super) enum Step {
    /// Neighbouring bytes that travel both ways.
    Data(Range<usize>),
    Dense(Dense),
    /// Any other component, by its position.
    Component(usize),
}

/// An unmarked allocatable or scalar pointer that is no class or text. Its address and bounds say all about it.
pub(super) struct Dense {
    pub position: usize,
    pub start: usize,
    pub descriptor: Descriptor,
    pub is_allocatable: bool,
    content: Content,
}

impl Dense {
    /// What a link to its elements counts, and how many of those make one. `None` if their type has no description.
    #[inline(always)]
    pub(super) fn unit(&self) -> Option<(&'static Type, usize)> {
        match self.content {
            Content::Plain(unit, bytes) if unit.size() == bytes => Some((unit, 1)),
            Content::Plain(unit, bytes) => Some((unit, bytes.checked_div(unit.size())?)),
            Content::Derived(identity, _) => Some((find(identity).filter(|derived| derived.size > 0)?.element(), 1)),
            _ => None,
        }
    }
}

/// The steps in the order of their offsets, which spares the engine a sort.
pub(super) fn of(derived: &Derived) -> Vec<Step> {
    let rest = derived.rest.iter().map(|range| (range.start, Step::Data(range.clone())));
    let components = derived.components.iter().enumerate();
    let mut placed: Vec<_> = components
        .map(|(position, component)| (component.range.start, step(position, component)))
        .chain(rest)
        .collect();
    placed.sort_by_key(|&(start, _)| start);
    let mut steps = Vec::new();
    for (_, step) in placed {
        match (steps.last_mut(), step) {
            (Some(Step::Data(earlier)), Step::Data(range)) if earlier.end == range.start => earlier.end = range.end,
            (_, step) => steps.push(step),
        }
    }
    steps
}

fn step(position: usize, component: &Component) -> Step {
    match (component.role, component.content, &component.storage) {
        _ if component.alignment.is_some() => Step::Component(position),
        (Some(Role::Normal), Content::Plain(..), Storage::Inline { .. }) => Step::Data(component.range.clone()),
        (
            Some(Role::Normal),
            content @ (Content::Plain(..) | Content::Derived(..)),
            &(Storage::Allocatable(descriptor) | Storage::Pointer(descriptor @ Descriptor { rank: 0, .. })),
        ) => {
            let is_allocatable = matches!(component.storage, Storage::Allocatable(_));
            Step::Dense(Dense { position, start: component.range.start, descriptor, is_allocatable, content })
        }
        _ => Step::Component(position),
    }
}
