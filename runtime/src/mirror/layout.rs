//! What `#[derive(Mirror)]` is built on. Programs need this module only to mirror a container of their own.
//!
//! A [`Layout`] is one way to put a host type on the device. Most types are their own layout. Those that need an
//! attribute have a stand-in, such as [`AsPod`], and a container of stand-ins is the layout of that container: a
//! `#[mirror(pod)]` field of type `Vec<Vec3>` has the layout `Vec<AsPod<Vec3>>`. So each container is written once.

use std::{mem::MaybeUninit, ops::Range, ptr};

pub use bytemuck::Pod;

pub use super::{
    header::Header,
    options::Optional,
    raw::{AsLength, AsLink, AsView, RawPointer, Stated},
    records::{Enum, Field, Pass, Record, Skipped, Struct, Variant, enums, structs},
    scalars::{AsPod, IsPod},
};
pub use crate::describe::Part;
use crate::describe::{Access, Codec, InvalidValue, Locks, Members, Scalar, Traversal, Type};

/// How values of [`Self::Host`] lie on the device.
///
/// Call the methods through [`describe`], [`Target::encode`] and [`Source::decode`], which take the short cuts that the
/// [`Properties`] allow. All three may run on worker threads while the owner of the value waits, so they change no
/// reference count and drop nothing.
///
/// # Safety
/// Any initialised bytes are a valid `Device`, the properties and parts are true, and each method does what it says
/// within the bytes of one `Device`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    label = "this type does not implement `Mirror`",
    note = "for a type of your own, add `#[derive(Mirror)]` to it",
    note = "for a `bytemuck::Pod` type, mark the field `#[mirror(pod)]`",
    note = "if kernels do not need the field, mark it `#[mirror(skip)]`",
    note = "kernels can use text as a `Vec<u8>`, and a map as a sorted `Vec` of pairs"
)]
pub unsafe trait Layout: Sized + 'static {
    /// The type on the host.
    type Host: 'static;
    /// The `#[repr(C)]` type on the device.
    type Device: Copy + 'static;
    /// An `Option` of it on the device: `Device` itself if that is one pointer, and otherwise an [`Optional`] of it.
    type Optional: Copy + 'static;
    /// What the value holds inline. A link's properties never depend on its target, so types may be recursive.
    const PROPERTIES: Properties;
    /// The kind of number that it is on the device, if it is one.
    const SCALAR: Option<Scalar> = None;
    /// What it holds inline at fixed offsets, so that a call on one of these parts finds it in a mapped value.
    const PARTS: &'static [Part] = &[];

    /// Shows the members of a value that lies at `offset` of its element. By default it is all data.
    ///
    /// # Safety
    /// `host` is a live value that nothing writes to, except inside cells.
    #[inline]
    unsafe fn describe(_host: *const Self::Host, offset: usize, members: &mut Members<'_>) {
        show_data::<Self>(offset..offset + size_of::<Self::Device>(), members);
    }

    /// Writes the value's data over zeros. Plain types and links have nothing to do.
    ///
    /// # Safety
    /// As for [`Self::describe`], and `target` has room for a `Device`.
    #[inline]
    unsafe fn encode(_host: *const Self::Host, _target: Target<'_>) {}

    /// Writes the image's data to the value, which stays valid throughout. Plain types and links have nothing to do.
    /// Only types with cells are called for frozen values.
    ///
    /// # Safety
    /// `source` holds a `Device`. `host` is a live value, which nothing else uses unless it is frozen. For a buildable
    /// type, it may also be uninitialised.
    #[inline]
    unsafe fn decode(_host: *mut Self::Host, _source: Source<'_>) -> Result<(), InvalidValue> {
        Ok(())
    }

    /// Adds what the type needs to `header`, and returns its name in C++.
    fn declare(header: &mut Header) -> String;
}

/// What a value holds inline, known at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    /// The host and the device have the same bytes, with no padding, and any bytes are valid.
    pub plain: bool,
    /// Decoding reads nothing from the host and initialises the whole value, which needs no drop.
    pub buildable: bool,
    /// It holds links, cells or scratch fields, so the walk must visit it.
    pub walked: bool,
    /// It holds more than links.
    pub data: bool,
    /// It holds cells.
    pub cells: bool,
    /// It has named members.
    pub named: bool,
}

impl Properties {
    /// Of a number.
    pub const PLAIN: Self =
        Self { plain: true, buildable: true, walked: false, data: true, cells: false, named: false };
    /// Of data that must be converted or validated.
    pub const ENCODED: Self = Self { plain: false, ..Self::PLAIN };
    /// Of a link or a view.
    pub const LINK: Self = Self { buildable: false, walked: true, data: false, ..Self::ENCODED };

    /// Of a value that holds both.
    pub const fn and(self, other: Self) -> Self {
        Self {
            plain: self.plain && other.plain,
            buildable: self.buildable && other.buildable,
            walked: self.walked || other.walked,
            data: self.data || other.data,
            cells: self.cells || other.cells,
            named: self.named || other.named,
        }
    }
}

/// Shows the members of a value that lies at `offset` of its element.
///
/// # Safety
/// See [`Layout::describe`].
#[inline(always)]
pub unsafe fn describe<L: Layout>(host: *const L::Host, offset: usize, members: &mut Members<'_>) {
    if L::PROPERTIES.walked || members.wants_names() {
        // SAFETY: the caller's promise.
        unsafe { L::describe(host, offset, members) }
    } else {
        members.data(offset..offset + size_of::<L::Device>());
    }
}

/// Shows `range` as data that is made of values with the layout `L`.
#[inline]
pub(super) fn show_data<L: Layout>(range: Range<usize>, members: &mut Members<'_>) {
    if let Some(scalar) = L::SCALAR {
        members.numbers(range.clone(), scalar);
    }
    members.data(range);
}

/// A zeroed, unaligned place in an image that is going up.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    place: *mut u8,
    pub(super) locks: &'a Locks,
}

impl Target<'_> {
    /// The place `offset` bytes further on.
    #[inline(always)]
    pub fn at(self, offset: usize) -> Self {
        Self { place: self.place.wrapping_add(offset), ..self }
    }

    /// Writes `value` here.
    ///
    /// # Safety
    /// There is room for it.
    #[inline(always)]
    pub unsafe fn write<T: Pod>(self, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.place.cast::<T>().write_unaligned(value) }
    }

    /// Writes the data of `host` here.
    ///
    /// # Safety
    /// See [`Layout::encode`].
    #[inline(always)]
    pub unsafe fn encode<L: Layout>(self, host: *const L::Host) {
        // SAFETY: the caller's promise. A plain value has the same size on both sides, and no padding.
        unsafe {
            if L::PROPERTIES.plain {
                ptr::copy_nonoverlapping(host.cast(), self.place, size_of::<L::Device>());
            } else {
                L::encode(host, self);
            }
        }
    }
}

/// An unaligned place in an image that has come down.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    image: *const u8,
    offset: usize,
    pub(super) access: Access,
    pub(super) locks: &'a Locks,
}

impl Source<'_> {
    /// The place `offset` bytes further on.
    #[inline(always)]
    pub fn at(self, offset: usize) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    /// The value that lies here.
    ///
    /// # Safety
    /// The image holds that many bytes.
    #[inline(always)]
    pub unsafe fn read<T: Pod>(self) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.image.add(self.offset).cast::<T>().read_unaligned() }
    }

    /// The error for having `found` a value here that is not the `expected` kind.
    #[cold]
    pub fn invalid(self, found: u64, expected: &'static str) -> InvalidValue {
        InvalidValue { offset: self.offset, found, expected }
    }

    /// Writes the data that lies here to `host`, or only to its cells if it is frozen.
    ///
    /// # Safety
    /// See [`Layout::decode`].
    #[inline(always)]
    pub unsafe fn decode<L: Layout>(self, host: *mut L::Host) -> Result<(), InvalidValue> {
        if self.access == Access::Frozen && !L::PROPERTIES.cells {
            Ok(())
        } else if L::PROPERTIES.plain {
            // SAFETY: the caller's promise. A plain value has the same size on both sides, and any bytes are valid.
            unsafe { ptr::copy_nonoverlapping(self.image.add(self.offset), host.cast(), size_of::<L::Device>()) };
            Ok(())
        } else {
            // SAFETY: the caller's promise.
            unsafe { L::decode(host, self) }
        }
    }

    /// Makes a new value from what lies here.
    ///
    /// # Safety
    /// `L` is buildable, and the image holds its `Device`.
    #[inline(always)]
    pub unsafe fn build<L: Layout>(self) -> Result<L::Host, InvalidValue> {
        let mut value = MaybeUninit::uninit();
        // SAFETY: decoding a buildable type initialises all of it, or fails.
        unsafe {
            Self { access: Access::Writable, ..self }.decode::<L>(value.as_mut_ptr())?;
            Ok(value.assume_init())
        }
    }
}

/// The engine's description of elements with the layout `L`.
#[inline]
pub const fn type_of<L: Layout>() -> &'static Type {
    const {
        &Type::rust::<L::Host, L::Device>(
            match L::PROPERTIES {
                Properties { cells: true, .. } => Traversal::CallingThread,
                Properties { walked: true, .. } => Traversal::AnyThread,
                _ => Traversal::Never,
            },
            visit::<L>,
            if L::PROPERTIES.plain {
                None
            } else {
                Some(Codec {
                    encode: encode_all::<L>,
                    decode: decode_all::<L>,
                    has_data: L::PROPERTIES.data,
                    is_all_results: L::PROPERTIES.buildable,
                })
            },
        )
        .with_parts(L::PARTS)
    }
}

unsafe fn visit<L: Layout>(_context: usize, element: *const u8, members: &mut Members<'_>) {
    // SAFETY: the engine passes a live element of this type.
    unsafe {
        match L::PROPERTIES.walked && !L::PROPERTIES.cells && members.only_compares() {
            true => members.sign_inline(
                #[inline(always)]
                |members| describe::<L>(element.cast(), 0, members),
            ),
            false => show_all::<L>(element, members),
        }
    }
}

#[inline(never)]
unsafe fn show_all<L: Layout>(element: *const u8, members: &mut Members<'_>) {
    // SAFETY: as for `visit`.
    unsafe { describe::<L>(element.cast(), 0, members) }
}

unsafe fn encode_all<L: Layout>(host: *const u8, image: *mut u8, count: usize, locks: &Locks) {
    for index in 0..count {
        // SAFETY: the engine passes `count` live elements, and an image with room for them.
        unsafe {
            let place = image.add(index * size_of::<L::Device>());
            place.write_bytes(0, size_of::<L::Device>());
            Target { place, locks }.encode::<L>(host.cast::<L::Host>().add(index));
        }
    }
}

unsafe fn decode_all<L: Layout>(
    host: *mut u8,
    image: *const u8,
    count: usize,
    access: Access,
    locks: &Locks,
) -> Result<(), InvalidValue> {
    for index in 0..count {
        let source = Source { image, offset: index * size_of::<L::Device>(), access, locks };
        // SAFETY: the engine passes `count` live elements, and their image.
        unsafe { source.decode::<L>(host.cast::<L::Host>().add(index))? };
    }
    Ok(())
}
