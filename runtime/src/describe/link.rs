//! Links and views, and the objects that they lead to.

use std::ops::Range;

use super::{Traversal, Type};
use crate::HostAddress;

/// What a link looks like on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One pointer.
    Pointer,
    /// A pointer, then a count of elements in a `usize`.
    Slice,
    /// Three pointers, as in `std::vector`: begin, end, and end again for the capacity.
    Vector,
}

/// What the language guarantees about a link's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// Nothing: a raw pointer, whose target may be written.
    Unknown,
    /// A raw pointer whose target may only be written inside cells.
    ReadOnly,
    /// Elements that are as constant as the container that holds them: `std::vector`.
    Contained,
    /// The start of a heap allocation that nothing else owns: `Vec`, `Box`.
    Unique,
    /// A heap allocation with this many owners, which may only be written inside cells: `Rc`, `Arc`.
    Counted(usize),
}

/// Which way a member travels. It applies to all that the member reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Both ways.
    #[default]
    Normal,
    /// To the device, and never back.
    Input,
    /// Neither way: it has device storage, which only kernels use.
    Scratch,
}

/// A pointer that keeps its target on the device.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// How it is written on the device.
    pub form: Form,
    /// The target's lowest address. A null or empty target is null on the device.
    pub address: HostAddress,
    /// The number of elements in the target.
    pub count: usize,
    /// Their type.
    pub element: &'static Type,
    /// How many bytes past `address` the pointer points, as one to a second base class does.
    pub displacement: usize,
    /// What is known about the target.
    pub ownership: Ownership,
    /// The target is an allocation that no other container can own, as with `std::vector`, `unique_ptr` and Fortran's
    /// allocatables. [`Ownership::Unique`] implies it.
    pub owns: bool,
    /// The target comes from an allocator of the program's choice, so its host alignment may be relied on.
    pub has_own_allocator: bool,
}

impl Link {
    /// A raw pointer to the first of `count` elements.
    #[inline]
    pub fn pointer(address: HostAddress, count: usize, element: &'static Type) -> Self {
        let (form, ownership) = (Form::Pointer, Ownership::Unknown);
        Self { form, address, count, element, displacement: 0, ownership, owns: false, has_own_allocator: false }
    }

    /// What is known about the allocator of its target.
    #[inline(always)]
    pub(super) fn allocator(&self) -> Flow {
        match self.ownership {
            _ if self.has_own_allocator => Flow::OWN_ALLOCATOR,
            Ownership::Unique | Ownership::Counted(_) => Flow::DEFAULT_ALLOCATOR,
            _ if self.owns => Flow::DEFAULT_ALLOCATOR,
            _ => Flow::empty(),
        }
    }
}

/// A pointer that owns nothing. It is null on the device while its target is not mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// Where it points.
    pub pointer: HostAddress,
    /// Any address inside the block that it points into. A view that may point one past the end needs this.
    pub owner: Option<HostAddress>,
}

impl View {
    /// The address whose block is the view's target.
    pub(crate) fn anchor(self) -> HostAddress {
        self.owner.unwrap_or(self.pointer)
    }
}

/// The lengths of the rows of a jagged array.
#[derive(Clone, Debug)]
pub enum Lengths {
    /// All rows have this many elements.
    Uniform(usize),
    /// One length for each row.
    Each(Box<[usize]>),
}

bitflags::bitflags! {
    /// What the way from the root says about an object.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(crate) struct Flow: u16 {
        /// Its data goes to the device.
        const SENT = 1;
        /// Its data comes back.
        const RETURNED = 1 << 1;
        /// It is shared, so only its cells may be written.
        const FROZEN = 1 << 2;
        /// Nothing but the root can own it.
        const SOLE = 1 << 3;
        /// It starts a Rust allocation, so whatever else claims its addresses is out of date.
        const ALLOCATION = 1 << 4;
        /// It is a table of rows, and `Object::extra` is the address of their lengths.
        const LISTED_ROWS = 1 << 5;
        /// It is an `ALLOCATION` that nothing but the holder of its link can own.
        const UNIQUE = 1 << 7;
        /// It comes from the language's allocator, so any host alignment above 16 is an accident.
        const DEFAULT_ALLOCATOR = 1 << 9;
        /// It comes from an allocator of the program's choice.
        const OWN_ALLOCATOR = 1 << 10;
        /// A number and no flag: the exponent of [`Flow::asked_alignment`].
        const ASKED = 15 << 12;
    }
}

impl Flow {
    pub(crate) const BOTH_WAYS: Self = Self::SENT.union(Self::RETURNED);

    /// Whether reaching an object in the `other` way as well would move nothing more.
    #[inline]
    pub(crate) fn covers(self, other: Self) -> bool {
        let is_written = |flow: Self| flow & (Self::RETURNED | Self::FROZEN) == Self::RETURNED;
        self.contains(other & Self::BOTH_WAYS) && (is_written(self) || !is_written(other))
    }

    #[inline]
    pub(super) fn in_role(self, role: Role) -> Self {
        match role {
            Role::Normal => self,
            Role::Input => self - Self::RETURNED,
            Role::Scratch => self - Self::BOTH_WAYS,
        }
    }

    #[inline]
    pub(super) fn through(self, ownership: Ownership) -> Self {
        let inherited = self - Self::ALLOCATION - Self::UNIQUE - Self::LISTED_ROWS;
        let inherited = inherited - Self::DEFAULT_ALLOCATOR - Self::OWN_ALLOCATOR;
        match ownership {
            Ownership::Unknown => inherited - Self::SOLE - Self::FROZEN,
            Ownership::ReadOnly => (inherited - Self::SOLE) | Self::FROZEN,
            Ownership::Contained => inherited - Self::SOLE,
            Ownership::Unique => inherited | Self::ALLOCATION | Self::UNIQUE,
            Ownership::Counted(1) => inherited | Self::ALLOCATION | Self::UNIQUE | Self::FROZEN,
            Ownership::Counted(_) => (inherited - Self::SOLE) | Self::ALLOCATION | Self::FROZEN,
        }
    }
}

/// An array of elements in host memory: a root, or the target of a link.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Object {
    pub address: HostAddress,
    pub count: usize,
    pub element: &'static Type,
    /// For a table of rows, their one length or the address of their lengths. Otherwise the link's displacement,
    /// in device bytes.
    pub extra: usize,
    pub flow: Flow,
}

impl Object {
    pub(crate) fn new(address: HostAddress, count: usize, element: &'static Type, flow: Flow) -> Self {
        Self { address, count, element, extra: 0, flow }
    }

    #[inline]
    pub(crate) fn host_range(&self) -> Range<HostAddress> {
        self.address..self.address + self.count * self.element.host_size
    }

    #[inline]
    pub(crate) fn device_bytes(&self) -> usize {
        self.count * self.element.device_size
    }

    #[inline]
    pub(crate) fn displacement(&self) -> usize {
        if self.element.row_element.is_some() { 0 } else { self.extra }
    }

    /// Starts fetching its first element.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        crate::workers::prefetch_element(self.address, self.element.host_size);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.address.is_null() || self.count == 0 || self.element.host_size == 0
    }

    /// Whether anything touches its host memory. Scratch data that holds no links is left alone.
    pub(crate) fn is_read(&self) -> bool {
        self.element.is_walked() || self.flow.intersects(Flow::BOTH_WAYS)
    }

    /// Whether a download may write any of it.
    #[inline]
    pub(crate) fn comes_back(&self) -> bool {
        let has_cells = self.element.traversal == Traversal::CallingThread;
        self.flow.contains(Flow::RETURNED) && (has_cells || !self.flow.contains(Flow::FROZEN))
    }

    /// Whether it may need an alignment that is not taken care of by mapping the `array` in which it lies.
    #[inline]
    pub(crate) fn may_need_more_alignment_than(&self, array: &Self) -> bool {
        self.flow.intersects(Flow::ASKED | Flow::OWN_ALLOCATOR)
            && (self.count > 1 || self.flow.asked_alignment() > array.flow.asked_alignment())
    }

    /// Whether both are the same array: the same address, length and type.
    #[inline]
    pub(crate) fn is(&self, address: HostAddress, count: usize, element: &Type) -> bool {
        self.address == address && self.count == count && self.element == element
    }

    /// The device offset of an object that lies inside this one, if their layouts allow it to be part of this one.
    #[inline]
    pub(crate) fn offset_of(&self, inner: &Self) -> Option<usize> {
        let is_encoded = self.element.codec.is_some() || inner.element.codec.is_some();
        (!is_encoded || self.element == inner.element)
            .then(|| self.element.device_offset(inner.address - self.address))?
    }

    /// Some of the elements, as an object of their own.
    pub(crate) fn slice(&self, elements: Range<usize>) -> Self {
        let listed = self.flow.contains(Flow::LISTED_ROWS);
        Self {
            address: self.address + elements.start * self.element.host_size,
            count: elements.len(),
            element: self.element,
            extra: self.extra - self.displacement() + if listed { elements.start * size_of::<usize>() } else { 0 },
            flow: self.flow - Flow::ALLOCATION - Flow::UNIQUE,
        }
    }
}
