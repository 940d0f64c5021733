//! How descriptions show pointers, and the lengths and tags that belong to them.

use std::{
    ffi::{c_char, c_int, c_void},
    ptr, slice,
};

use deepmap::{
    HostAddress,
    describe::{Form, Lengths, Link, Members, Ownership, Type, View},
};

use crate::{
    arguments::{Checked, length, rarely, required, unknown},
    types::{Resolved, check_alignment, deepmap_type, known, resolve},
    visitor::{DEEPMAP_NORMAL, deepmap_visitor, show},
};

/// A link that is one pointer.
pub const DEEPMAP_FORM_POINTER: c_int = 0;
/// A link that is a pointer and then a count of elements in a `size_t`, as `std::span` is.
pub const DEEPMAP_FORM_SLICE: c_int = 1;
/// A link that is three pointers, as `std::vector` is: begin, end, and on the device end again for the capacity.
pub const DEEPMAP_FORM_VECTOR: c_int = 2;

/// Downloads may write the link's target.
pub const DEEPMAP_TARGET_WRITABLE: c_int = 0;
/// The target is const: downloads leave it alone, but not what its own links reach.
pub const DEEPMAP_TARGET_CONST: c_int = 1;
/// The target is as const as the element, as the contents of a `std::vector` are.
pub const DEEPMAP_TARGET_CONTAINED: c_int = 2;
/// Added to one of those: the link is the one owner of its target, as a `std::vector` or a `unique_ptr` is.
pub const DEEPMAP_TARGET_OWNED: c_int = 4;
/// Added to one of those: the target has an allocator of the program's choice, and keeps its alignment up to 4096.
pub const DEEPMAP_TARGET_OWN_ALLOCATOR: c_int = 8;

const WORD: usize = size_of::<usize>();

/// A pointer or container that keeps its target on the device.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct deepmap_link {
    /// Where it lies in the element.
    pub field: *const c_void,
    /// The target's lowest address. A null or empty target is null on the device.
    pub target: *const c_void,
    /// The number of elements in the target.
    pub count: isize,
    /// Their type.
    pub r#type: *mut deepmap_type,
    /// How many bytes past `target` the pointer points, as one to a second base class does.
    pub displacement: isize,
    /// The length or bounds that belong to the link, as for `deepmap_show_length`, or null.
    pub length: *const c_void,
    /// Their size.
    pub length_bytes: usize,
    /// A `DEEPMAP_FORM_`.
    pub form: c_int,
    /// A `DEEPMAP_TARGET_`.
    pub access: c_int,
}

/// The number of elements in the row `row`, from 0.
pub type deepmap_row_length = Option<unsafe extern "C" fn(context: *const c_void, row: isize) -> isize>;

impl deepmap_link {
    /// Gives the link's fingerprint, if that is all the engine wants. Every update asks that of every link, and one that
    /// is unchanged has passed the checks before. Nothing here can panic.
    #[inline(always)]
    unsafe fn fingerprint(&self, visitor: &mut deepmap_visitor) -> Option<()> {
        // SAFETY: the crate's contract.
        let element = visitor.members().only_compares().then(|| unsafe { known(self.r#type) })??;
        let is_member = visitor.holds(visitor.offset_of(self.length), self.length_bytes);
        // SAFETY: the length lies in the element.
        let length = unsafe {
            match self.length_bytes {
                0 => self.count,
                4 if is_member => self.length.cast::<i32>().read_unaligned() as isize,
                8 if is_member => self.length.cast::<isize>().read_unaligned(),
                _ => return None,
            }
        };
        if length != self.count || self.displacement != 0 || self.form & !3 != 0 || self.access & !15 != 0 {
            return None;
        }
        let kind = ptr::from_ref(element).addr() << 5
            | (self.form << 3 | self.access & !DEEPMAP_TARGET_OWN_ALLOCATOR) as usize;
        let offset = visitor.offset_of(self.field);
        visitor.members().fingerprint(offset, [self.target.addr(), self.count as usize, kind]);
        Some(())
    }

    /// Checks the link and shows it with `contents`, and then its length under the same name.
    #[inline(always)]
    unsafe fn show(
        &self,
        visitor: &mut deepmap_visitor,
        offset: usize,
        (name, role): (*const c_char, c_int),
        element: impl FnOnce(&'static Resolved) -> &'static Type,
        contents: impl FnOnce(&mut Members<'_>, usize, Link) -> Checked<()>,
    ) -> Checked<()> {
        let (form, words) = match self.form {
            DEEPMAP_FORM_POINTER => (Form::Pointer, 1),
            DEEPMAP_FORM_SLICE => (Form::Slice, 2),
            DEEPMAP_FORM_VECTOR => (Form::Vector, 3),
            other => return unknown(other, "a DEEPMAP_FORM_"),
        };
        // SAFETY: the crate's contract.
        unsafe {
            visitor.member(
                (name, role),
                offset,
                words * WORD,
                #[inline(always)]
                |members, _| contents(members, offset, self.checked(form, element(resolve(self.r#type)?))?),
            )?;
            show_length(visitor, name, self.length, self.length_bytes)
        }
    }

    /// [`Self::show`] for a link that leads to no table of rows.
    #[inline(always)]
    unsafe fn show_plainly(
        &self,
        visitor: &mut deepmap_visitor,
        offset: usize,
        member: (*const c_char, c_int),
    ) -> Checked<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            self.show(
                visitor,
                offset,
                member,
                |resolved| resolved.element,
                #[inline(always)]
                |members, offset, link| {
                    members.link(offset, link);
                    Ok(())
                },
            )
        }
    }

    #[inline(always)]
    fn checked(&self, form: Form, element: &'static Type) -> Checked<Link> {
        let ownership = match self.access & !(DEEPMAP_TARGET_OWNED | DEEPMAP_TARGET_OWN_ALLOCATOR) {
            DEEPMAP_TARGET_WRITABLE => Ownership::Unknown,
            DEEPMAP_TARGET_CONST => Ownership::ReadOnly,
            DEEPMAP_TARGET_CONTAINED => Ownership::Contained,
            _ => return unknown(self.access, "a DEEPMAP_TARGET_"),
        };
        // The length beside a null pointer is often unset.
        let (address, count) = (HostAddress::of(self.target), if self.target.is_null() { 0 } else { self.count });
        if count == 0 {
            return Ok(Link { form, ..Link::pointer(address, 0, element) });
        }
        check_alignment(element, address)?;
        let (count, displacement) = (length(count, "its length")?, length(self.displacement, "its displacement")?);
        Ok(Link {
            form,
            address,
            count,
            element,
            displacement,
            ownership,
            owns: self.access & DEEPMAP_TARGET_OWNED != 0,
            has_own_allocator: self.access & DEEPMAP_TARGET_OWN_ALLOCATOR != 0,
        })
    }
}

#[inline(always)]
unsafe fn show_length(
    visitor: &mut deepmap_visitor,
    name: *const c_char,
    field: *const c_void,
    bytes: usize,
) -> Checked<()> {
    let offset = visitor.offset_of(field);
    if bytes == 0 || !visitor.holds(offset, 1) {
        return Ok(());
    }
    // SAFETY: the crate's contract, and `member` checks that the bytes lie in the element.
    unsafe {
        visitor.member(
            (name, DEEPMAP_NORMAL),
            offset,
            bytes,
            #[inline(always)]
            |members, _| {
                members.shape(offset, slice::from_raw_parts(field.cast(), bytes));
                Ok(())
            },
        )
    }
}

/// The pointer at `field` leads to `count` elements of `type`. `length` is as for `deepmap_show_length`, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_array(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    role: c_int,
    field: *const c_void,
    count: isize,
    r#type: *mut deepmap_type,
    length: *const c_void,
    length_bytes: usize,
) {
    // SAFETY: the crate's contract, and the pointer is only read if it lies in the element.
    unsafe {
        let Some(visitor) = visitor.as_mut() else { return };
        let is_member = visitor.holds(visitor.offset_of(field), WORD);
        let target = if is_member { field.cast::<*const c_void>().read_unaligned() } else { ptr::null() };
        let (form, access) = (DEEPMAP_FORM_POINTER, DEEPMAP_TARGET_WRITABLE);
        let link =
            || deepmap_link { field, target, count, r#type, displacement: 0, length, length_bytes, form, access };
        if role != DEEPMAP_NORMAL || link().fingerprint(visitor).is_none() {
            show_link(visitor, name, role, &link());
        }
    }
}

/// Any link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_link(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    role: c_int,
    link: *const deepmap_link,
) {
    // SAFETY: the crate's contract.
    unsafe {
        let fingerprint = || link.as_ref()?.fingerprint(visitor.as_mut()?);
        if role != DEEPMAP_NORMAL || !link.is_aligned() || fingerprint().is_none() {
            show_link(visitor, name, role, link);
        }
    }
}

/// The guard of a function that takes a link, at the link's field.
#[inline(always)]
unsafe fn with_link(
    visitor: *mut deepmap_visitor,
    link: *const deepmap_link,
    what: &str,
    body: impl FnOnce(&mut deepmap_visitor, usize, &deepmap_link) -> Checked<()>,
) {
    // SAFETY: the crate's contract.
    unsafe {
        match required(link, what) {
            Ok(link) => show(visitor, link.field, move |visitor, offset| body(visitor, offset, link)),
            Err(reason) => show(visitor, ptr::null(), |_, _| Err(reason)),
        }
    }
}

#[inline(never)]
unsafe fn show_link(visitor: *mut deepmap_visitor, name: *const c_char, role: c_int, link: *const deepmap_link) {
    // SAFETY: the crate's contract.
    unsafe {
        with_link(visitor, link, "its link", move |visitor, offset, link| {
            // A walk reads no names, so most links get a copy of the code that has none.
            if role == DEEPMAP_NORMAL && !visitor.members().wants_names() {
                link.show_plainly(visitor, offset, (ptr::null(), DEEPMAP_NORMAL))
            } else {
                rarely(move || link.show_plainly(visitor, offset, (name, role)))
            }
        });
    }
}

/// A link to a table of `table->count` pointers, each to a row of elements of `table->type`. If `length_of` is null,
/// every row has `row_length` elements: 1 for an array of pointers to single objects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_rows(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    role: c_int,
    table: *const deepmap_link,
    row_length: isize,
    length_of: deepmap_row_length,
    context: *const c_void,
) {
    let contents = |members: &mut Members<'_>, offset, table: Link| {
        let lengths = match length_of {
            _ if table.count == 0 => Lengths::Uniform(0),
            None => Lengths::Uniform(length(row_length, "the length of its rows")?),
            Some(length_of) => {
                let mut each = Vec::new();
                each.try_reserve_exact(table.count).map_err(|_| format!("it cannot have {} rows", table.count))?;
                for row in 0..table.count as isize {
                    // SAFETY: the program gave this callback and its context for these rows.
                    let count = unsafe { length_of(context, row) };
                    each.push(count.try_into().map_err(|_| format!("the length of its row {row} is {count}"))?);
                }
                Lengths::Each(each.into())
            }
        };
        members.rows(offset, table, lengths);
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe {
        with_link(visitor, table, "its table", |visitor, offset, table| {
            table.show(visitor, offset, (name, role), Resolved::row_pointer, contents)
        })
    }
}

/// A length, bounds or strides that belong to the link called `name`. They travel with it, and a kernel may not change
/// them. If `field` lies outside the element, this does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_length(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    field: *const c_void,
    bytes: usize,
) {
    // SAFETY: the crate's contract.
    unsafe { show(visitor, field, |visitor, _| show_length(visitor, name, field, bytes)) }
}

/// The pointer at `field` owns nothing, and is null on the device while its target is not mapped. `owner` is null, or
/// any address inside the block that it points into: a view that may point one past the end needs that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_view(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    field: *const c_void,
    owner: *const c_void,
) {
    let owner = (!owner.is_null()).then(|| HostAddress::of(owner));
    // SAFETY: the crate's contract, and `member` checks that the pointer lies in the element.
    unsafe {
        show(visitor, field, |visitor, offset| {
            visitor.member((name, DEEPMAP_NORMAL), offset, WORD, |members, _| {
                members.view(offset, View { pointer: field.cast::<HostAddress>().read_unaligned(), owner });
                Ok(())
            })
        });
    }
}

/// The eight bytes at `field` hold `value` on the device and never come back: a vtable pointer, for one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_constant(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    field: *const c_void,
    value: u64,
) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, field, |visitor, offset| {
            visitor.member((name, DEEPMAP_NORMAL), offset, size_of::<u64>(), |members, _| {
                members.constant(offset, value);
                Ok(())
            })
        });
    }
}

/// A tag that decides which links the bytes at `extent` hold, as for a union. A kernel may not change it. When the host
/// does, all of the extent goes up with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_variant(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    tag: *const c_void,
    tag_bytes: usize,
    extent: *const c_void,
    extent_bytes: usize,
) {
    // SAFETY: the crate's contract, and `member` checks that the tag lies in the element.
    unsafe {
        show(visitor, tag, |visitor, offset| {
            let extent = visitor.range(visitor.offset_of(extent), extent_bytes)?;
            visitor.member((name, DEEPMAP_NORMAL), offset, tag_bytes, |members, _| {
                members.variant(offset, slice::from_raw_parts(tag.cast(), tag_bytes), extent);
                Ok(())
            })
        });
    }
}
