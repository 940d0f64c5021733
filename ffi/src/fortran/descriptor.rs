//! How compilers store allocatable and pointer components. All that deepmap assumes about that is in this file.

use std::{
    ffi::c_int,
    ops::Range,
    sync::atomic::{AtomicU8, Ordering},
};

use deepmap::HostAddress;

use super::{
    WORD,
    array::{Array, Axis},
    subject::Object,
};

/// A compiler's layout. In both, the first word is the address of the first element, or null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// gfortran. A scalar is the bare address. An array goes on with four words (offset, element size, type, span), and
    /// then has a stride in spans, a lower and an upper bound for each dimension. A class adds its vtable's address.
    /// A deferred length lies elsewhere in the parent.
    Gnu,
    /// flang. The `CFI_cdesc_t` of ISO_Fortran_binding.h: two more words (element size, type), and then a lower bound,
    /// an extent and a stride in bytes for each dimension. A derived type adds its type's address and one more word.
    Standard,
}

/// What a component is declared to hold. The numbers are those of `deepmap.f90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Declared {
    Intrinsic = 0,
    Derived = 1,
    Class = 2,
    Unlimited = 3,
}

/// The descriptor of one component.
#[derive(Clone, Copy, Debug)]
pub(super) struct Descriptor {
    pub layout: Layout,
    pub rank: usize,
    pub declared: Declared,
}

/// What gfortran's descriptor of an array says about its elements.
pub(super) struct GnuHeader {
    pub element_bytes: isize,
    /// One of libgfortran's `BT_` numbers.
    type_code: u8,
    /// The distance between neighbours. gfortran leaves it unset in an array of a derived type that goes to an assumed-rank
    /// `class` dummy, and in a local allocatable that is assigned from `pack`, `cshift` or `reshape`.
    pub span: isize,
}

impl GnuHeader {
    /// # Safety
    /// The descriptor at `place` is gfortran's, and an array's.
    pub(super) unsafe fn at(place: HostAddress) -> Self {
        // SAFETY: passed on to the caller. The type's number follows a version of four bytes and the rank.
        unsafe {
            let type_code = (place + 3 * WORD + 5).as_ptr::<u8>().read();
            Self { element_bytes: word(place + 2 * WORD), type_code, span: word(place + 4 * WORD) }
        }
    }

    /// Integer, logical, real, complex or character.
    pub(super) fn is_intrinsic(&self) -> bool {
        matches!(self.type_code, 1..=4 | 6)
    }

    pub(super) fn is_derived(&self) -> bool {
        self.type_code == 5
    }

    pub(super) fn is_class(&self) -> bool {
        !self.is_intrinsic() && !self.is_derived()
    }
}

/// Bit 0 and 1: the layouts that no probe has contradicted. Bit 2: there has been a probe.
static CANDIDATES: AtomicU8 = AtomicU8::new(0b011);
const PROBED: u8 = 0b100;
const LAYOUTS: [Layout; 2] = [Layout::Gnu, Layout::Standard];

impl Layout {
    /// The layout that all probes agree with.
    pub(super) fn verified() -> Option<Self> {
        let candidates = CANDIDATES.load(Ordering::Acquire);
        LAYOUTS.into_iter().find(|&layout| candidates == PROBED | 1 << layout as u8)
    }

    /// Whether the probes have ruled out every layout.
    pub(super) fn is_foreign() -> bool {
        CANDIDATES.load(Ordering::Acquire) == PROBED
    }
}

/// # Safety
/// The word is readable.
#[inline]
pub(super) unsafe fn word(address: HostAddress) -> isize {
    // SAFETY: passed on to the caller.
    unsafe { address.as_ptr::<isize>().read_unaligned() }
}

impl Descriptor {
    #[inline]
    pub(super) fn axes_range(self) -> Range<usize> {
        let start = match (self.layout, self.rank) {
            (Layout::Gnu, 0) => WORD,
            (Layout::Gnu, _) => 5 * WORD,
            (Layout::Standard, _) => 3 * WORD,
        };
        start..start + self.rank * size_of::<Axis>()
    }

    /// The bytes that only change with the component's bounds or length. A gfortran pointer's span is among them, while
    /// an allocatable's may never have been set.
    #[inline]
    pub(super) fn shape_range(self, is_pointer: bool) -> Range<usize> {
        let axes = self.axes_range();
        match self.layout {
            Layout::Gnu if is_pointer && self.rank > 0 => axes.start - WORD..axes.end,
            Layout::Gnu => axes,
            Layout::Standard => WORD..axes.end,
        }
    }

    #[inline]
    pub(super) fn width(self) -> usize {
        let type_words = match (self.layout, self.declared) {
            (_, Declared::Intrinsic) | (Layout::Gnu, Declared::Derived) => 0,
            (Layout::Gnu, Declared::Class) => 1,
            (Layout::Gnu, Declared::Unlimited) | (Layout::Standard, _) => 2,
        };
        self.axes_range().end + type_words * WORD
    }

    /// The dimensions. `span` is the distance between neighbours, or `None` to read it from a pointer.
    ///
    /// # Safety
    /// The descriptor at `place` is readable while the result is in use.
    #[inline]
    pub(super) unsafe fn axes(self, place: HostAddress, span: Option<usize>) -> impl Iterator<Item = Axis> {
        let start = self.axes_range().start;
        (0..self.rank).map(move |index| {
            // SAFETY: passed on to the caller.
            let read = |offset: usize| unsafe { word(place + offset) };
            let [first, second, third] = [0, 1, 2].map(|field| read(start + (3 * index + field) * WORD));
            match self.layout {
                Layout::Standard => Axis { lower: first, extent: second, stride: third },
                Layout::Gnu => Axis {
                    lower: second,
                    extent: third.wrapping_sub(second).wrapping_add(1).max(0),
                    stride: first.wrapping_mul(span.map_or_else(|| read(start - WORD), |span| span as isize)),
                },
            }
        })
    }

    /// The two words of each dimension that give its bounds.
    ///
    /// # Safety
    /// As for [`Self::axes`].
    #[inline(always)]
    pub(super) unsafe fn bounds(self, place: HostAddress) -> impl Iterator<Item = [usize; 2]> {
        let first = place + self.axes_range().start + if self.layout == Layout::Gnu { WORD } else { 0 };
        // SAFETY: passed on to the caller.
        (0..self.rank)
            .map(move |index| unsafe { (first + index * size_of::<Axis>()).as_ptr::<[usize; 2]>().read_unaligned() })
    }

    /// Whether gfortran's last bounds are those that it gives `a(0:*)` and the like. Those of `a(*)` show in the extent.
    ///
    /// # Safety
    /// The descriptor is readable.
    pub(super) unsafe fn is_open_ended(self, place: HostAddress) -> bool {
        // SAFETY: passed on to the caller.
        unsafe { self.bounds(place) }.last().is_some_and(|[lower, upper]| upper as isize == -1 && lower != 1)
    }

    /// A number for the dynamic type of a class, which is the same in every program unit.
    ///
    /// # Safety
    /// The class at `place` is allocated or associated.
    #[inline]
    pub(super) unsafe fn identity(self, place: HostAddress) -> u64 {
        // SAFETY: passed on to the caller. A vtable lasts for ever, and starts with a hash and the type's size.
        unsafe {
            let table = HostAddress(word(place + self.axes_range().end) as usize);
            match self.layout {
                Layout::Standard => table.0 as u64,
                Layout::Gnu if table.is_null() => 0,
                // A type can have several vtables. `same_type_as` compares their hashes too.
                Layout::Gnu => u64::from(table.as_ptr::<u32>().read()) | (word(table + WORD) as u64) << 32,
            }
        }
    }

    /// Whether the descriptor at `place` leads to the elements of `array`. Lower bounds are not compared.
    ///
    /// # Safety
    /// The descriptor is readable.
    pub(super) unsafe fn leads_to(self, place: HostAddress, span: Option<usize>, array: &Array<&[Axis]>) -> bool {
        let agree = |(found, known): (Axis, &Axis)| {
            found.extent == known.extent && (known.extent == 1 || found.stride == known.stride)
        };
        // SAFETY: passed on to the caller.
        unsafe { word(place) as usize == array.first.0 && self.axes(place, span).zip(array.axes).all(agree) }
    }
}

/// Rules out the layouts that a probe contradicts. `holder` has one component, which leads to `target` and has the
/// bounds `lower`; a `declared` beyond the known ones stands for a deferred length.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_probe(holder: &Object, target: &Object, declared: c_int, lower: *const isize) {
    let known = [Declared::Intrinsic, Declared::Derived, Declared::Class, Declared::Unlimited];
    let (is_text, declared) = known.get(declared as usize).map_or((true, Declared::Intrinsic), |&known| (false, known));
    let (holder, array) = (holder.array(), target.array());
    for layout in LAYOUTS {
        let descriptor = Descriptor { layout, rank: array.axes.len(), declared };
        let (place, width) = (holder.first, descriptor.width());
        let span = (declared != Declared::Intrinsic).then_some(array.element_bytes);
        let length_words = usize::from(is_text && layout == Layout::Gnu);
        // SAFETY: each test only reads what those before it have shown to be there.
        let agrees = unsafe {
            holder.element_bytes == width + length_words * WORD
                && descriptor.leads_to(place, span, &array)
                && descriptor.axes(place, span).enumerate().all(|(index, axis)| axis.lower == *lower.add(index))
                && (!is_text || word(place + WORD) as usize == array.element_bytes)
                && (declared != Declared::Class
                    || CANDIDATES.load(Ordering::Acquire) & 1 << layout as u8 == 0
                    || descriptor.identity(place) == target.identity(layout))
        };
        CANDIDATES.fetch_and(!(u8::from(!agrees) << layout as u8), Ordering::AcqRel);
    }
    CANDIDATES.fetch_or(PROBED, Ordering::AcqRel);
}
