//! What Fortran hands over: texts and data of any type.

use std::{
    borrow::Cow,
    ffi::{c_char, c_int},
    mem::MaybeUninit,
    slice,
};

use deepmap::{Dimension, HostAddress, Root, describe::Type};

use super::{
    WORD,
    array::{Array, Axis},
    descriptor::{Declared, Descriptor, GnuHeader, Layout, word},
    strides,
    types::{self, Derived},
};
use crate::{
    arguments::Checked,
    call::{self, Outcome},
};

/// `CFI_cdesc_t`. Compilers order the bytes after the rank as they please, so those are not read.
#[repr(C)]
pub(super) struct Standard {
    address: HostAddress,
    element_bytes: usize,
    version: c_int,
    rank: u8,
    axes: [Axis; 0],
}

/// The `CFI_VERSION` of gfortran. Those of flang are dates.
const GFORTRAN: c_int = 1;

impl Standard {
    fn is_known(&self) -> bool {
        (self.version == GFORTRAN || self.version >= 20180515) && self.rank <= 15
    }

    /// # Safety
    /// It is a descriptor from a Fortran caller.
    pub(super) unsafe fn array<'a>(this: *const Self) -> Option<Array<&'a [Axis]>> {
        // SAFETY: passed on to the caller. The axes follow the header.
        unsafe {
            if !(*this).is_known() {
                return None;
            }
            let axes = slice::from_raw_parts((&raw const (*this).axes).cast::<Axis>(), (*this).rank.into());
            Some(Array { first: (*this).address, element_bytes: (*this).element_bytes, axes })
        }
    }

    /// A character argument, without trailing blanks.
    ///
    /// # Safety
    /// It is the descriptor of a character scalar.
    pub(super) unsafe fn text(&self) -> Cow<'_, str> {
        // SAFETY: passed on to the caller.
        String::from_utf8_lossy(unsafe { self.characters().as_ref() }.unwrap_or_default().trim_ascii_end())
    }

    /// Assigns to a character argument.
    ///
    /// # Safety
    /// It is the descriptor of a character variable.
    pub(super) unsafe fn assign(&self, text: &[u8]) {
        // SAFETY: passed on to the caller.
        let characters = unsafe { self.characters().as_mut() }.unwrap_or_default();
        characters.iter_mut().zip(text.iter().chain([b' '].iter().cycle())).for_each(|(slot, &byte)| *slot = byte);
    }

    fn characters(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.address.as_ptr(), self.element_bytes)
    }
}

const FOREIGN: &str = "this Fortran compiler lays out descriptors in a way that deepmap does not know. Use gfortran \
     or flang, without -fcoarray=lib";

const ASSUMED_SIZE: &str = "it is an assumed-size array, whose length is not known. Pass a section, as in a(:, 1:n). \
     An empty array whose last bounds are like 3:1 looks the same: leave that one out";

const DOUBTFUL_STRIDE: &str = "it looks like a part of each element of an array, as after p => cells%y, whose stride \
     gfortran does not pass on to a class(*) dummy. Pass cells, with only='y' in an update. If it is a whole array, pass \
     a(1:n)";

pub(super) const OPEN_ENDED: &str = "its last upper bound is -1, which is also how gfortran passes an assumed-size array. Pass a \
     section with its bounds, as in a(0:n) or a(-3:-1)";

/// What `inspected` in `deepmap.f90` finds out about a `class(*)` scalar or array.
#[repr(C)]
pub(super) struct Object {
    /// The bytes of a `class(*)` pointer to the first element.
    pointer: [usize; 8],
    /// The address of an array that gfortran passes as it would an assumed-size one, or else null.
    pub open_ended: HostAddress,
    element_bytes: usize,
    rank: usize,
    /// The first `rank` are set.
    axes: [MaybeUninit<Axis>; 15],
    /// The name of an intrinsic type with its kind, or else empty.
    intrinsic: [c_char; 16],
    /// The `CFI_VERSION` of its standard descriptor.
    version: c_int,
    flaw: c_int,
}

// What may be wrong with an object.
const IS_TEMPORARY: c_int = 1;
const IS_FOREIGN: c_int = 2;
const IS_ASSUMED_SIZE: c_int = 3;
const IS_MISPLACED: c_int = 4;
const HAS_LOST_ITS_STRIDE: c_int = 5;
/// Its first element is certain, which is all that lookups need. The others may lie further apart than it says.
const HAS_A_DOUBTFUL_STRIDE: c_int = 6;

/// Sets where an object lies, from its standard descriptor.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_locate(data: *const Standard, object: &mut MaybeUninit<Object>) {
    let (pointer, axes, intrinsic) = ([0; _], [const { MaybeUninit::uninit() }; _], [0; _]);
    let open_ended = HostAddress::NULL;
    let object =
        object.write(Object { pointer, open_ended, element_bytes: 0, rank: 0, axes, intrinsic, version: 0, flaw: 0 });
    // SAFETY: the crate's contract.
    let Some(Array { first, element_bytes, axes }) = (unsafe { Standard::array(data) }) else {
        object.flaw = IS_FOREIGN;
        return;
    };
    (object.pointer[0], object.element_bytes, object.rank) = (first.0, element_bytes, axes.len());
    object.axes.iter_mut().zip(axes).for_each(|(kept, &axis)| _ = kept.write(axis));
    // SAFETY: as above.
    object.version = unsafe { (*data).version };
}

/// With gfortran, sets the `class(*)` pointer `sample` to the first element, and the strides in elements, from the `own`
/// descriptor of a `class(*)` argument. Its standard descriptor has wrong strides, and `select rank` takes an upper
/// bound of -1 for an assumed size. The probes of `descriptor` verify the result.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_sample(own: *const u8, object: &mut Object, sample: &*mut [isize; 3]) {
    let (own, class) =
        (HostAddress::of(own), |rank| Descriptor { layout: Layout::Gnu, rank, declared: Declared::Unlimited });
    // SAFETY: the descriptor is only read if it is gfortran's, which has room for 15 dimensions.
    unsafe {
        let first = HostAddress(object.pointer[0]);
        if object.version != GFORTRAN || word(own) as usize != first.0 {
            return;
        }
        if class(object.rank).is_open_ended(own) {
            object.open_ended = first;
        }
        if object.array().axes.iter().any(|axis| axis.extent <= 0) {
            return;
        }
        let own_axes = class(object.rank).axes(own, Some(1));
        object.axes_mut().iter_mut().zip(own_axes).for_each(|(axis, own)| axis.stride = own.stride);
        let type_words = own + class(15).axes_range().end;
        let words @ [_, table, length] = [own, type_words, type_words + WORD].map(|address| word(address));
        sample.write(words);
        // For `cells%part` it passes the descriptor of `cells` with the vtable of `part`, which has a smaller size.
        // A `class(*)` array may claim a word for each element, whatever it holds.
        if object.rank > 0 && table != 0 {
            let element_bytes = word(HostAddress(table as usize) + WORD).saturating_mul(length.max(1));
            let header = GnuHeader::at(own);
            let least = if header.is_class() { WORD as isize } else { 0 };
            if header.element_bytes > element_bytes.max(least) {
                object.flaw = IS_MISPLACED;
            } else if header.is_intrinsic() && header.span > header.element_bytes && object.has_several_elements() {
                // The span is that of `p => cells%y` or `words(:)(2:3)`, unless it is one that gfortran has not set.
                object.flaw = HAS_A_DOUBTFUL_STRIDE;
            }
        }
    }
}

/// Keeps the type of the `class(*)` pointer at `sample`, once the size of an element is known.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_keep_sample(
    object: &mut Object,
    sample: *const usize,
    bytes: usize,
    has_strides_in_elements: c_int,
) {
    // SAFETY: the sample has that many bytes.
    let words = unsafe { slice::from_raw_parts(sample, bytes / WORD) };
    object.pointer.iter_mut().zip(words).skip(1).for_each(|(kept, &word)| *kept = word);
    if has_strides_in_elements != 0 {
        let element_bytes = object.element_bytes as isize;
        object.axes_mut().iter_mut().for_each(|axis| axis.stride = axis.stride.wrapping_mul(element_bytes));
    }
}

/// Looks at the compiler's `own` descriptor of a located object. gfortran passes its temporaries with lower bounds of
/// 0, and an assumed-size array with its own and a last upper bound of -1. All other variables start at 1.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_spot_flaw(own: *const u8, object: &mut Object) {
    let (own, rank) = (HostAddress::of(own), object.rank);
    let descriptor = Descriptor { layout: Layout::Gnu, rank, declared: Declared::Intrinsic };
    if object.version != GFORTRAN || rank == 0 {
        return;
    }
    // SAFETY: the descriptor is gfortran's.
    unsafe {
        if descriptor.is_open_ended(own) {
            object.flaw = IS_ASSUMED_SIZE;
        } else if descriptor.leads_to(own, None, &object.array()) {
            if descriptor.axes(own, None).all(|axis| axis.lower == 0 && axis.extent > 0) {
                object.flaw = IS_TEMPORARY;
            }
        } else if GnuHeader::at(own).is_derived() && object.has_several_elements() {
            object.flaw = HAS_LOST_ITS_STRIDE;
        }
    }
}

/// Compares an object with the address of its `last` element, which the compiler has worked out from the true strides.
#[unsafe(no_mangle)]
extern "C" fn deepmap_fortran_verify_last(object: &mut Object, last: HostAddress) {
    let array = object.array();
    let reach = array.axes.iter().map(|axis| (axis.extent - 1).wrapping_mul(axis.stride)).fold(0, isize::wrapping_add);
    if object.has_several_elements() && array.first.0.wrapping_add_signed(reach) != last.0 {
        object.flaw = HAS_LOST_ITS_STRIDE;
    }
}

/// Looks at the span in the compiler's `own` descriptor of an array of an extensible type.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_verify_span(object: &mut Object, own: *const u8) {
    if Layout::verified() != Some(Layout::Gnu) || object.flaw != 0 || !object.has_several_elements() {
        return;
    }
    // SAFETY: the descriptor is gfortran's, and the array has an element.
    let (span, identity) = unsafe { (GnuHeader::at(HostAddress::of(own)).span, object.identity(Layout::Gnu)) };
    if types::find(identity).is_some_and(|part| strides::is_size_of_a_holder(span as usize, part)) {
        object.flaw = HAS_LOST_ITS_STRIDE;
    }
}

impl Object {
    /// Where it lies, unless that cannot be known.
    #[inline]
    pub(super) fn checked_array(&self) -> Checked<Array<&[Axis]>> {
        let array = self.array();
        match self.flaw {
            IS_FOREIGN => Err(FOREIGN.into()),
            IS_ASSUMED_SIZE => Err(ASSUMED_SIZE.into()),
            IS_MISPLACED => {
                Err("it is a component of an array, as in cells%part, for which gfortran passes the wrong \
                 address. Pass cells, with only='part' in an update, or cells(i)%part"
                    .into())
            }
            HAS_LOST_ITS_STRIDE => Err(strides::LOST_STRIDE.into()),
            IS_TEMPORARY => {
                Err("it is a temporary copy, which the compiler makes of an expression or of a component of an \
                 array, as in cells%y. Pass a variable: cells, with only='y' in an update"
                    .into())
            }
            _ if array.axes.last().is_some_and(|axis| axis.extent == -1) => Err(ASSUMED_SIZE.into()),
            _ => Ok(array),
        }
    }

    #[inline]
    pub(super) fn array(&self) -> Array<&[Axis]> {
        // SAFETY: `deepmap_fortran_locate` has set that many.
        let axes = unsafe { slice::from_raw_parts(self.axes.as_ptr().cast(), self.rank) };
        Array { first: HostAddress(self.pointer[0]), element_bytes: self.element_bytes, axes }
    }

    fn has_several_elements(&self) -> bool {
        let axes = self.array().axes;
        axes.iter().all(|axis| axis.extent > 0) && axes.iter().any(|axis| axis.extent > 1)
    }

    fn axes_mut(&mut self) -> &mut [Axis] {
        // SAFETY: as in `array`.
        unsafe { slice::from_raw_parts_mut(self.axes.as_mut_ptr().cast(), self.rank) }
    }

    pub(super) fn intrinsic(&self) -> Option<String> {
        let name = self.intrinsic.iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte as u8));
        Some(name.collect::<String>()).filter(|name| !name.is_empty())
    }

    /// # Safety
    /// It has an element, and `layout` is the compiler's.
    pub(super) unsafe fn identity(&self, layout: Layout) -> u64 {
        let pointer = Descriptor { layout, rank: 0, declared: Declared::Unlimited };
        // SAFETY: passed on to the caller.
        unsafe { pointer.identity(HostAddress::of(self.pointer.as_ptr())) }
    }

    /// The data of a verb, which must agree with what the call's device holds there.
    pub(super) fn subject_of(&self, call: &call::Descriptor<'_>) -> Outcome<Subject> {
        let subject = self.subject()?;
        strides::require_true(call, &subject).map(|()| subject)
    }

    pub(super) fn subject(&self) -> Checked<Subject> {
        let array = self.checked_array()?.owned();
        if !self.open_ended.is_null() {
            return Err(OPEN_ENDED.into());
        } else if self.flaw == HAS_A_DOUBTFUL_STRIDE {
            return Err(DOUBTFUL_STRIDE.into());
        }
        match self.intrinsic() {
            Some(name) => Subject::plain(array, &name),
            None if array.first.is_null() => Subject::plain(array, "byte"),
            None => {
                // SAFETY: it has an element, and the layout is verified.
                let derived = Layout::verified().and_then(|layout| types::find(unsafe { self.identity(layout) }));
                let derived = derived.ok_or_else(|| match Layout::is_foreign() {
                    true => FOREIGN.to_owned(),
                    false => format!("its {}", types::UNDESCRIBED),
                })?;
                Subject::new(array, derived.element(), Some(derived))
            }
        }
    }
}

/// The data of a verb.
#[derive(Clone)]
pub(super) struct Subject {
    pub array: Array,
    pub derived: Option<&'static Derived>,
    element: &'static Type,
}

impl Subject {
    fn plain(array: Array, name: &str) -> Checked<Self> {
        // Components of a derived type, as in `cells%y`, need not lie a whole number of elements apart.
        let is_bytes = name == "byte" || name.starts_with("character") || !array.is_on_grid();
        let element = types::plain(name, if is_bytes { 1 } else { array.element_bytes });
        Self::new(array, element, None)
    }

    fn new(array: Array, element: &'static Type, derived: Option<&'static Derived>) -> Checked<Self> {
        if derived.is_some() && !array.is_on_grid() {
            Err("it is a component of an array of derived types. Pass that array, and name the component in only="
                .into())
        } else {
            Ok(Self { array, derived, element })
        }
    }

    /// All from its lowest to its highest address.
    pub(super) fn root(&self) -> Root {
        Root::new(self.array.start(), self.count(), self.element)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.array.is_empty()
    }

    /// Which elements of the root it is.
    pub(super) fn elements(&self) -> (usize, Vec<Dimension>) {
        self.section().unwrap_or_else(|| (0, vec![Dimension { count: self.count(), stride: 1 }]))
    }

    fn count(&self) -> usize {
        if self.is_empty() { 0 } else { self.array.hull().bytes / self.element.size() }
    }

    /// Which elements of the root it is, unless that is all.
    pub(super) fn section(&self) -> Option<(usize, Vec<Dimension>)> {
        let has_gaps = !self.is_empty() && self.array.hull().has_gaps;
        has_gaps.then(|| self.array.section_of(self.array.start(), self.element.size()))
    }
}
