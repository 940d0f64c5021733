//! gfortran passes a pointer `p => cells%part` of a derived type to a `class` dummy with the stride of a contiguous array.
//! Two things show that: the type of the mapped data around it, and the span that reaches a dummy of explicit rank.

use std::{ops::Range, ptr};

use super::{
    descriptor::Layout,
    subject::Subject,
    types::{self, Component, Content, Derived, Storage},
};
use crate::call::{Descriptor, Outcome};

pub(super) const LOST_STRIDE: &str = "it points to a component of an array, as after p => cells%part, and gfortran has \
     dropped its stride. Pass cells, with only='part' in an update, or p(i). If it is a whole array, pass a(1:n)";

/// Refuses an array that starts at a component of mapped data, and runs past that component.
pub(super) fn require_true(call: &Descriptor<'_>, subject: &Subject) -> Outcome {
    let (array, hull) = (&subject.array, subject.array.hull());
    let Some(part) = subject.derived.filter(|part| hull.bytes > part.size && Layout::verified() == Some(Layout::Gnu))
    else {
        return Ok(());
    };
    let block = call.look_up(|call| call.block_at(array.first))?;
    let other = block.filter(|&(_, element)| !ptr::eq(element, part.element()));
    let Some((start, holder)) = other.and_then(|(start, element)| Some((start, types::with_element(element)?))) else {
        return Ok(());
    };
    let offset = (array.first - start) % holder.size;
    match neighbours(holder, offset, part) {
        Some(range) if offset < range.start + hull.before || offset - hull.before + hull.bytes > range.end => {
            Err(LOST_STRIDE.to_owned().into())
        }
        _ => Ok(()),
    }
}

/// Whether `span` is the size of a larger type with a `part` inside. Any other span may be one that was never set.
pub(super) fn is_size_of_a_holder(span: usize, part: &Derived) -> bool {
    span > part.size && types::all().any(|holder| holder.size == span && holds(holder, part))
}

/// Whether `holder` is a `part`, extends it, or has one inline at any depth.
fn holds(holder: &Derived, part: &Derived) -> bool {
    let mut inner = holder.components.iter().filter_map(|component| types::find(inline_identity(component)?));
    holder.identity == part.identity || extends(holder, part) || inner.any(|inner| holds(inner, part))
}

/// The type of an inline component, if that is a derived one.
fn inline_identity(component: &Component) -> Option<u64> {
    match (component.content, &component.storage) {
        (Content::Derived(identity, _), Storage::Inline { .. }) => Some(identity),
        _ => None,
    }
}

/// If a `part` lies at `offset` in a `holder`: the bytes of the array that it is an element of, or else its own.
fn neighbours(holder: &Derived, offset: usize, part: &Derived) -> Option<Range<usize>> {
    if offset == 0 && extends(holder, part) {
        return Some(0..part.size);
    }
    let component = holder.components.iter().find(|component| component.range.contains(&offset))?;
    let identity = inline_identity(component)?;
    if identity == part.identity {
        return Some(component.range.clone());
    }
    let inner = types::find(identity)?;
    let within = (offset - component.range.start).checked_rem(inner.size)?;
    neighbours(inner, within, part).map(|range| offset - within + range.start..offset - within + range.end)
}

/// A description lists inherited components as the type's own.
fn extends(child: &Derived, parent: &Derived) -> bool {
    let is_inherited =
        |own: &Component| child.component(own.name).is_some_and(|inherited| inherited.range == own.range);
    child.size > parent.size && !parent.components.is_empty() && parent.components.iter().all(is_inherited)
}
