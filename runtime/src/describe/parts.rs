//! Where the inline parts of a Rust value lie on the host and on the device. The tables are constants, so a type pays
//! no code for them, and a lookup reads no value.

use std::any::TypeId;

/// A field, or the elements of an inline array, at offsets that are the same in every value of the type that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The layout's id. It is the host type's own unless an attribute has changed how the part lies on the device.
    pub(crate) layout: TypeId,
    pub(crate) host_offset: usize,
    pub(crate) device_offset: usize,
    pub(crate) host_size: usize,
    pub(crate) device_size: usize,
    /// How many values follow each other here.
    pub(crate) count: usize,
    pub(crate) inside: &'static [Part],
}

/// The device offset of the value of type `wanted` that starts at `host_offset`, at any depth of `parts`.
pub(super) fn locate(parts: &[Part], host_offset: usize, wanted: TypeId) -> Option<usize> {
    let part = parts
        .iter()
        .find(|part| (part.host_offset..part.host_offset + part.count * part.host_size).contains(&host_offset))?;
    let distance = host_offset - part.host_offset;
    let (index, within) = (distance / part.host_size, distance % part.host_size);
    let inner = if within == 0 && part.layout == wanted { 0 } else { locate(part.inside, within, wanted)? };
    Some(part.device_offset + index * part.device_size + inner)
}
