//! Types: what the engine knows about the elements of a block.

use std::{any::TypeId, fmt, ptr};

use super::{Locks, Members, Notation, Part, Scalar, parts};

/// Shows the members of the element at `element`. `context` is the value given to [`Type::described`].
pub type Visit = unsafe fn(context: usize, element: *const u8, members: &mut Members<'_>);

/// Where the walk may call a type's [`Visit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traversal {
    /// Nowhere: the type holds no links, so an array of it is never visited element by element. The function only
    /// supplies names, for member paths and messages.
    Never,
    /// On any thread, for several elements at once.
    AnyThread,
    /// On the calling thread only: the type holds cells, which must be locked there.
    CallingThread,
}

/// Whether a download may write the host's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It may.
    Writable,
    /// The value is shared: only what lies inside cells may be written.
    Frozen,
}

/// A value that a kernel left behind and that the host's type cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidValue {
    /// Where it lies, in bytes from the start of the image.
    pub offset: usize,
    /// What the kernel left.
    pub found: u64,
    /// What is allowed there, as in "a bool (0 or 1)".
    pub expected: &'static str,
}

/// Converts between the host's layout and the device's, for `count` elements at a time. The image is not aligned.
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    /// Writes every byte of the image, with zeros for padding. The engine fills in links and views afterwards.
    pub encode: unsafe fn(host: *const u8, image: *mut u8, count: usize, locks: &Locks),
    /// Writes the image's data to the host and leaves its links alone. Every host value stays valid, whatever the
    /// image holds.
    pub decode: Decode,
    /// Whether elements hold more than links. If not, their memory is not fetched ahead of a transfer.
    pub has_data: bool,
    /// Whether decoding writes all of an element. If not, it may hold input fields, which `create` must send.
    pub is_all_results: bool,
}

type Decode =
    unsafe fn(host: *mut u8, image: *const u8, count: usize, access: Access, locks: &Locks) -> Result<(), InvalidValue>;

#[derive(Clone, Copy)]
enum Identity {
    /// The type is this one `Type` value.
    Address(&'static str),
    /// The compiler may emit several copies of a constant, so Rust types are told apart by their id.
    Rust(TypeId, fn() -> &'static str),
}

/// The description of a type. Two blocks have the same type if they were given the same `Type` value, or if both
/// values come from [`Type::rust`] for one Rust type.
pub struct Type {
    identity: Identity,
    pub(crate) host_size: usize,
    pub(crate) device_size: usize,
    pub(crate) align: usize,
    pub(crate) traversal: Traversal,
    pub(crate) visit: Option<(Visit, usize)>,
    pub(crate) codec: Option<Codec>,
    pub(crate) row_element: Option<&'static Type>,
    pub(crate) notation: Option<&'static dyn Notation>,
    pub(crate) scalar: Option<Scalar>,
    parts: &'static [Part],
}

static BYTES: Type = Type::plain("byte", 1, 1);

impl Type {
    /// The type of a flat range.
    pub fn bytes() -> &'static Self {
        &BYTES
    }

    /// A type with no links, all of whose bytes are data and for which any bytes are valid.
    pub const fn plain(name: &'static str, size: usize, align: usize) -> Self {
        assert!(align.is_power_of_two(), "an alignment is a power of two");
        Self {
            identity: Identity::Address(name),
            host_size: size,
            device_size: size,
            align,
            traversal: Traversal::Never,
            visit: None,
            codec: None,
            row_element: None,
            notation: None,
            scalar: None,
            parts: &[],
        }
    }

    /// A [`Self::plain`] type that is one number, so that findings can print it and comparisons can be lenient.
    pub const fn number(name: &'static str, scalar: Scalar, align: usize) -> Self {
        Self { scalar: Some(scalar), ..Self::plain(name, scalar.size(), align) }
    }

    /// A type that keeps its layout on the device. `visit` may run on several threads at once.
    pub const fn described(name: &'static str, size: usize, align: usize, visit: Visit, context: usize) -> Self {
        Self { traversal: Traversal::AnyThread, visit: Some((visit, context)), ..Self::plain(name, size, align) }
    }

    /// A [`Self::plain`] type whose members have names. `visit` only runs for member paths and messages.
    pub const fn named(name: &'static str, size: usize, align: usize, visit: Visit, context: usize) -> Self {
        Self { visit: Some((visit, context)), ..Self::plain(name, size, align) }
    }

    /// A pointer to a row of `element`s: the type of the table in a jagged `T**`. See [`Members::rows`].
    pub const fn row_pointer(name: &'static str, element: &'static Self) -> Self {
        Self {
            traversal: Traversal::AnyThread,
            row_element: Some(element),
            ..Self::plain(name, size_of::<usize>(), align_of::<usize>())
        }
    }

    /// A [`Self::row_pointer`] that is the Rust type `Row`.
    pub(crate) const fn rust_row_pointer<Row: 'static>(element: &'static Self) -> Self {
        Self {
            identity: Identity::Rust(TypeId::of::<Row>(), std::any::type_name::<Row>),
            ..Self::row_pointer("", element)
        }
    }

    /// The Rust type `T`, which is a `Mirrored` on the device. With no codec, the two have the same bytes and any
    /// bytes are valid.
    pub const fn rust<T: 'static, Mirrored>(traversal: Traversal, visit: Visit, codec: Option<Codec>) -> Self {
        assert!(codec.is_some() || size_of::<T>() == size_of::<Mirrored>());
        Self {
            identity: Identity::Rust(TypeId::of::<T>(), std::any::type_name::<T>),
            host_size: size_of::<T>(),
            device_size: size_of::<Mirrored>(),
            align: align_of::<Mirrored>(),
            traversal,
            visit: Some((visit, 0)),
            codec,
            row_element: None,
            notation: None,
            scalar: None,
            parts: &[],
        }
    }

    /// The same type, for whose roots messages write member paths in another language's notation.
    #[must_use]
    pub const fn with_notation(self, notation: &'static dyn Notation) -> Self {
        Self { notation: Some(notation), ..self }
    }

    /// The same Rust type, with the places of its parts.
    pub(crate) const fn with_parts(self, parts: &'static [Part]) -> Self {
        Self { parts, ..self }
    }

    /// The name that messages use.
    pub fn name(&self) -> &'static str {
        match self.identity {
            Identity::Address(name) => name,
            Identity::Rust(_, name) => name(),
        }
    }

    /// The size of an element on the host.
    pub fn size(&self) -> usize {
        self.host_size
    }

    /// The kind of a [`Self::number`].
    pub fn scalar(&self) -> Option<Scalar> {
        self.scalar
    }

    /// The alignment of an element on the device.
    pub fn align(&self) -> usize {
        self.align
    }

    #[inline]
    pub(crate) fn is_walked(&self) -> bool {
        self.traversal != Traversal::Never
    }

    /// Whether its elements may hold more than links.
    #[inline(always)]
    pub(crate) fn has_data(&self) -> bool {
        self.codec.is_none_or(|codec| codec.has_data)
    }

    /// Where the byte at `host_offset` of an array lies on the device. Inside an encoded element there is no answer.
    #[inline]
    pub(crate) fn device_offset(&self, host_offset: usize) -> Option<usize> {
        if self.codec.is_none() || host_offset == 0 {
            return Some(host_offset);
        }
        host_offset.is_multiple_of(self.host_size).then(|| host_offset / self.host_size * self.device_size)
    }

    /// Where, in one element on the device, lies the value of the Rust type `part` that starts `host_offset` bytes into
    /// the element on the host. The element is a part of itself. There is no answer for a skipped field, the payload of
    /// an enum, the contents of a `RefCell` or a lock, or a field that an attribute gives another layout.
    pub(crate) fn offset_of_part(&self, host_offset: usize, part: &Type) -> Option<usize> {
        match part.identity {
            _ if host_offset == 0 && self == part => Some(0),
            Identity::Rust(wanted, _) => parts::locate(self.parts, host_offset, wanted),
            Identity::Address(_) => None,
        }
    }

    /// The inverse of [`Self::device_offset`].
    pub(crate) fn host_offset(&self, device_offset: usize) -> Option<usize> {
        if self.codec.is_none() {
            return Some(device_offset);
        }
        device_offset.is_multiple_of(self.device_size).then(|| device_offset / self.device_size * self.host_size)
    }
}

impl PartialEq for Type {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
            || matches!((self.identity, other.identity), (Identity::Rust(a, _), Identity::Rust(b, _)) if a == b)
    }
}

impl Eq for Type {}

impl fmt::Debug for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
