//! Shows the components of one element to the engine. This is the hot path of every walk.

use std::{ops::Range, ptr, slice};

use deepmap::{
    HostAddress,
    describe::{Label, Link, Members, Role, Type, View},
};

use super::{
    NO_ELEMENTS, WORD,
    array::Hull,
    descriptor::{Descriptor, word},
    steps::{Dense, Step},
    types::{Component, Content, Derived, Storage, UNDESCRIBED},
};

/// The [`deepmap::describe::Visit`] of every derived type.
pub(super) unsafe fn visit(context: usize, _: *const u8, members: &mut Members<'_>) {
    // SAFETY: the context is a registered type, and the engine vouches for the element.
    unsafe { derived(&*ptr::with_exposed_provenance(context), 0, members) }
}

/// Shows an object of the type that lies `base` bytes into the element.
#[inline]
unsafe fn derived(derived: &Derived, base: usize, members: &mut Members<'_>) {
    // SAFETY: passed on to the caller.
    unsafe {
        match &derived.flaw {
            Some(flaw) => members.fail(base, flaw),
            None if members.only_compares() => fingerprints(derived, base, members),
            None if members.wants_names() => with_names(derived, base, members),
            None => without_names(derived, base, members),
        }
    }
}

/// Every update asks this of every element, so a dense component gives one fingerprint for each dimension.
#[inline(always)]
unsafe fn fingerprints(derived: &Derived, base: usize, members: &mut Members<'_>) {
    for step in &derived.steps {
        // SAFETY: passed on to the caller.
        unsafe {
            match *step {
                Step::Data(_) => {}
                Step::Dense(Dense { start, descriptor, .. }) => {
                    let (offset, place) = (base + start, members.element() + base + start);
                    let first = word(place) as usize;
                    if first == 0 || descriptor.rank == 0 {
                        members.fingerprint(offset, [first, 0, 0]);
                    } else {
                        descriptor
                            .bounds(place)
                            .for_each(|[lower, end]| members.fingerprint(offset, [first, lower, end]));
                    }
                }
                Step::Component(position) => component(&derived.components[position], base, members),
            }
        }
    }
}

#[inline(never)]
unsafe fn with_names(derived: &Derived, base: usize, members: &mut Members<'_>) {
    derived.rest.iter().for_each(|range| members.data(shifted(range, base)));
    if derived.rest_is_padding {
        derived.rest.iter().for_each(|range| members.padding(shifted(range, base)));
    }
    derived.wide_rest().for_each(|range| members.rest(shifted(range, base)));
    // SAFETY: passed on to the caller.
    derived.components.iter().for_each(|each| unsafe { component(each, base, members) });
}

#[inline(never)]
unsafe fn without_names(derived: &Derived, base: usize, members: &mut Members<'_>) {
    derived.wide_rest().for_each(|range| members.rest(shifted(range, base)));
    for step in &derived.steps {
        // SAFETY: passed on to the caller.
        unsafe {
            match step {
                Step::Data(range) => members.data(shifted(range, base)),
                Step::Dense(step) => match step.unit() {
                    Some(unit) => dense(step, unit, base, members),
                    None => component(&derived.components[step.position], base, members),
                },
                Step::Component(position) => component(&derived.components[*position], base, members),
            }
        }
    }
}

/// Gives the marks that [`component`] would, in the order of their offsets.
#[inline(always)]
unsafe fn dense(step: &Dense, (unit, units_each): (&'static Type, usize), base: usize, members: &mut Members<'_>) {
    let (start, descriptor) = (base + step.start, step.descriptor);
    let (place, end) = (members.element() + start, start + descriptor.width());
    // SAFETY: passed on to the caller.
    let first = unsafe { word(place) };
    if first == 0 {
        return absent(start..end, members);
    }
    // SAFETY: passed on to the caller.
    let axes = unsafe { descriptor.axes(place, Some(1)) };
    match axes.fold(units_each, |count, axis| count.saturating_mul(axis.extent.max(0) as usize)) {
        0 => members.constant(start, NO_ELEMENTS as u64),
        count => {
            let link = Link::pointer(HostAddress(first as usize), count, unit);
            members.link(start, Link { owns: step.is_allocatable, ..link });
        }
    }
    let shape = shifted(&descriptor.shape_range(false), start);
    carry(start + WORD..shape.start, members);
    // SAFETY: passed on to the caller.
    unsafe { bounds(start + WORD, shape.clone(), members) };
    hide_type(shape.end..end, members);
}

#[inline(never)]
unsafe fn component(component: &Component, base: usize, members: &mut Members<'_>) {
    let range = shifted(&component.range, base);
    let entered = members.enter(|| component.name.into(), range.clone(), component.role.unwrap_or_default());
    let aligned = component.alignment.map(|alignment| members.enter_aligned(range.start, alignment));
    // SAFETY: the component lies in the element, which is alive.
    let carried = unsafe {
        match (component.role, component.descriptor()) {
            (None, _) => {
                members.skip(range);
                0..0
            }
            (_, None) => {
                inline(component, base, members);
                0..0
            }
            (_, Some(descriptor)) => indirect(component, descriptor, base, members),
        }
    };
    aligned.into_iter().for_each(|aligned| members.leave(aligned));
    members.leave(entered);
    carry(carried, members);
    if let Content::Text { length, .. } = component.content
        && !component.range.contains(&length)
    {
        // SAFETY: as above.
        unsafe { outlying_length(component, base, base + length, members) };
    }
}

#[inline]
unsafe fn inline(component: &Component, base: usize, members: &mut Members<'_>) {
    let range = shifted(&component.range, base);
    // SAFETY: passed on to the caller.
    let elements = unsafe { component.elements(members.element() + base) };
    let is_array = matches!(&component.storage, Storage::Inline { axes, .. } if !axes.is_empty());
    if is_array {
        members.array_of(elements.bytes);
    }
    match (component.content, elements.derived) {
        (Content::Plain(unit, _), _) => {
            unit.scalar().into_iter().for_each(|scalar| members.numbers(range.clone(), scalar));
            members.data(range);
        }
        (Content::Addresses, _) => range.step_by(WORD).for_each(|offset| {
            // SAFETY: passed on to the caller.
            members.view(offset, view(unsafe { word(members.element() + offset) }));
        }),
        (Content::Code, _) => members.skip(range),
        (_, None) => members.fail(range.start, format!("its {UNDESCRIBED}")),
        // SAFETY: passed on to the caller.
        (_, Some(inner)) if !is_array => unsafe { derived(inner, range.start, members) },
        (_, Some(inner)) if !members.wants_names() && inner.is_plain() => members.data(range),
        (_, Some(inner)) => range.step_by(inner.size.max(1)).enumerate().for_each(|(index, start)| {
            let entered = members.enter(|| Label::Index(index), start..start + inner.size, Role::Normal);
            // SAFETY: passed on to the caller.
            unsafe { derived(inner, start, members) };
            members.leave(entered);
        }),
    }
}

/// Shows an allocatable or a pointer. Returns the bytes that go up with it, but may change without meaning.
#[inline]
unsafe fn indirect(
    component: &Component,
    descriptor: Descriptor,
    base: usize,
    members: &mut Members<'_>,
) -> Range<usize> {
    let (parent, Range { start, end }) = (members.element() + base, shifted(&component.range, base));
    let place = members.element() + start;
    // SAFETY: passed on to the caller.
    let first = unsafe { word(place) };
    if first == 0 {
        absent(start..end, members);
        return 0..0;
    }
    if matches!(component.storage, Storage::View(_)) {
        // It may never have been set, so nothing that it leads to is read.
        // SAFETY: passed on to the caller.
        match unsafe { descriptor.axes(place, Some(1)) }.any(|axis| axis.extent <= 0) {
            true => members.constant(start, NO_ELEMENTS as u64),
            false => members.view(start, view(first)),
        }
    } else {
        // SAFETY: passed on to the caller, and it is allocated or associated.
        let (elements, hull) = unsafe {
            let elements = component.elements(parent);
            (elements, Hull::of(elements.bytes, descriptor.axes(place, component.span(elements.bytes))))
        };
        match elements.unit {
            None => members.fail(start, format!("its {UNDESCRIBED}")),
            Some(_) if hull.bytes == 0 => members.constant(start, NO_ELEMENTS as u64),
            // The gaps belong to another array, which a download of the whole range would overwrite.
            Some(_) if hull.has_gaps => members.view(start, view(first)),
            Some(unit) => {
                let lowest = HostAddress((first as usize).wrapping_sub(hull.before));
                let link = Link::pointer(lowest, count_of(hull.bytes, unit.size()), unit);
                let owns = matches!(component.storage, Storage::Allocatable(_));
                members.link(start, Link { displacement: hull.before, owns, ..link });
            }
        }
    }
    let shape = shifted(&descriptor.shape_range(component.span(0).is_none()), start);
    // SAFETY: passed on to the caller.
    unsafe { bounds(start + WORD, shape.clone(), members) };
    hide_type(shape.end..end, members);
    start + WORD..shape.start
}

/// What follows a descriptor's shape is the address of the host's type information.
#[inline(always)]
fn hide_type(range: Range<usize>, members: &mut Members<'_>) {
    if !range.is_empty() {
        members.skip(range);
    }
}

/// Shows a descriptor that leads nowhere.
fn absent(descriptor: Range<usize>, members: &mut Members<'_>) {
    members.view(descriptor.start, view(0));
    members.skip(descriptor.start + WORD..descriptor.end);
}

/// Shows a descriptor's `shape`. The words from `carried` up to it hold gfortran's offset, which follows from the bounds,
/// so they go up whenever those change.
#[inline(always)]
unsafe fn bounds(carried: usize, shape: Range<usize>, members: &mut Members<'_>) {
    // SAFETY: passed on to the caller.
    let bytes = unsafe { slice::from_raw_parts((members.element() + shape.start).as_ptr(), shape.len()) };
    match carried < shape.start {
        true => members.variant(shape.start, bytes, carried..shape.end),
        false => members.shape(shape.start, bytes),
    }
}

#[inline(always)]
fn carry(range: Range<usize>, members: &mut Members<'_>) {
    if !range.is_empty() {
        members.in_role(Role::Input, |members| members.data(range));
    }
}

/// Shows the length that gfortran keeps apart from a deferred-length component.
unsafe fn outlying_length(component: &Component, base: usize, offset: usize, members: &mut Members<'_>) {
    // SAFETY: passed on to the caller.
    let [first, length] =
        [base + component.range.start, offset].map(|offset| unsafe { word(members.element() + offset) });
    match component.role {
        Some(_) if first != 0 => {
            members.member(component.name, offset..offset + WORD, Role::Normal, |members| {
                members.shape(offset, &length.to_ne_bytes());
            });
        }
        _ => members.skip(offset..offset + WORD),
    }
}

/// A Fortran pointer never points past its target, so it names its own owner.
#[inline]
fn view(address: isize) -> View {
    let pointer = HostAddress(address as usize);
    View { pointer, owner: Some(pointer) }
}

/// A division is the slowest step in showing an array, and most elements need only a shift.
#[inline]
fn count_of(bytes: usize, size: usize) -> usize {
    if size.is_power_of_two() { bytes >> size.trailing_zeros() } else { bytes / size }
}

#[inline]
fn shifted(range: &Range<usize>, bytes: usize) -> Range<usize> {
    range.start + bytes..range.end + bytes
}
