//! What descriptions show their members to: data, names and nesting. Pointers are in `links`.

use std::{
    ffi::{c_char, c_int, c_void},
    mem::MaybeUninit,
    ops::Range,
};

use deepmap::{
    HostAddress,
    describe::{Entered, Label, Members, Role},
};

use crate::{
    arguments::{Checked, length, refuse, text, unknown},
    call::catch,
    padding::Mask,
    types::{Callback, Resolved, deepmap_type, resolve},
};

/// The member travels both ways. A role applies to all that its member holds and reaches.
pub const DEEPMAP_NORMAL: c_int = 0;
/// The member goes to the device, and never back.
pub const DEEPMAP_INPUT: c_int = 1;
/// The member has device storage, and travels neither way.
pub const DEEPMAP_SCRATCH: c_int = 2;

const DEEPEST: usize = 64;

/// Receives the members of one element, during one run of its description.
///
/// A `field` is an address inside the element. A null `name` adds to the member that is entered, and takes
/// `DEEPMAP_NORMAL`. Bytes that nothing shows go up with the element and never come back. A mistake makes the
/// operation fail with `DEEPMAP_ERROR_DESCRIPTION`.
pub struct deepmap_visitor {
    members: *mut Members<'static>,
    element: HostAddress,
    size: usize,
    /// Null, unless a description is running for the first time.
    pub(crate) mask: *mut Mask,
    depth: usize,
    /// The first `depth` are written. Nothing else is, since a visitor is made for every element.
    levels: [MaybeUninit<Level>; DEEPEST],
}

#[derive(Clone, Copy)]
struct Level {
    entered: Option<Entered>,
    offset: usize,
    bytes: usize,
}

/// Runs a description on one element.
#[inline]
pub(crate) unsafe fn describe(callback: &Callback, element: *const u8, members: &mut Members<'_>) {
    let mut visitor = deepmap_visitor {
        members: std::ptr::from_mut(members).cast(),
        element: HostAddress::of(element),
        size: callback.size,
        mask: std::ptr::null_mut(),
        depth: 0,
        levels: [const { MaybeUninit::uninit() }; DEEPEST],
    };
    // SAFETY: passed on to the caller.
    if let Err(reason) = unsafe { visitor.run(callback, element.cast()) } {
        visitor.members().fail(0, reason);
    }
}

/// The guard of a `deepmap_show_` function: a mistake or a panic refuses the element, at `field`.
#[inline(always)]
pub(crate) unsafe fn show(
    visitor: *mut deepmap_visitor,
    field: *const c_void,
    body: impl FnOnce(&mut deepmap_visitor, usize) -> Checked<()>,
) {
    // SAFETY: the crate's contract. With no visitor there is no operation to fail.
    let Some(visitor) = (unsafe { visitor.as_mut() }) else { return };
    let offset = visitor.offset_of(field);
    if let Err(reason) = catch(|| body(visitor, offset)).flatten() {
        // Only a panic could end such a description, and none may cross into C. Its message has been printed.
        if visitor.members().never_ends() {
            std::process::abort();
        }
        visitor.members().fail(offset, reason);
    }
}

impl deepmap_visitor {
    #[inline]
    pub(crate) fn members(&mut self) -> &mut Members<'static> {
        // SAFETY: `describe` holds the borrow for as long as the visitor exists.
        unsafe { &mut *self.members }
    }

    #[inline]
    pub(crate) fn offset_of(&self, field: *const c_void) -> usize {
        field.addr().wrapping_sub(self.element.0)
    }

    #[inline]
    pub(crate) fn holds(&self, offset: usize, bytes: usize) -> bool {
        offset <= self.size && bytes <= self.size - offset
    }

    #[inline(always)]
    pub(crate) fn range(&self, offset: usize, bytes: usize) -> Checked<Range<usize>> {
        if self.holds(offset, bytes) {
            return Ok(offset..offset + bytes);
        }
        let (offset, size) = (offset as isize, self.size);
        refuse(move || {
            format!("its description shows a member of {bytes} bytes at offset {offset}, outside its {size} bytes")
        })
    }

    /// Runs `contents` inside a member, which it gives the member's range.
    #[inline(always)]
    pub(crate) unsafe fn member(
        &mut self,
        (name, role): (*const c_char, c_int),
        offset: usize,
        bytes: usize,
        contents: impl FnOnce(&mut Members<'_>, Range<usize>) -> Checked<()>,
    ) -> Checked<()> {
        let range = self.range(offset, bytes)?;
        // SAFETY: the crate's contract.
        let entered = unsafe { self.enter_named(name, role, range.clone()) }?;
        let shown = contents(self.members(), range);
        entered.into_iter().for_each(|entered| self.members().leave(entered));
        shown
    }

    #[inline(always)]
    unsafe fn enter_named(
        &mut self,
        name: *const c_char,
        role: c_int,
        range: Range<usize>,
    ) -> Checked<Option<Entered>> {
        let role = match role {
            DEEPMAP_NORMAL if name.is_null() || !self.members().wants_names() => return Ok(None),
            DEEPMAP_NORMAL => Role::Normal,
            _ if name.is_null() => return Err("its description gives a role to a member with no name".to_owned()),
            DEEPMAP_INPUT => Role::Input,
            DEEPMAP_SCRATCH => Role::Scratch,
            other => return unknown(other, "DEEPMAP_NORMAL, DEEPMAP_INPUT or DEEPMAP_SCRATCH"),
        };
        // SAFETY: the crate's contract.
        let label = || Label::Field(unsafe { text(name) }.into_owned().into());
        Ok(Some(self.members().enter(label, range, role)))
    }

    #[inline]
    fn push(
        &mut self,
        offset: usize,
        bytes: usize,
        enter: impl FnOnce(&mut Self, Range<usize>) -> Checked<Option<Entered>>,
    ) -> Checked<()> {
        if self.depth == DEEPEST {
            return Err(format!("its description nests members more than {DEEPEST} deep"));
        }
        let entered = enter(self, self.range(offset, bytes)?)?;
        self.levels[self.depth].write(Level { entered, offset, bytes });
        self.depth += 1;
        Ok(())
    }

    #[inline]
    fn push_index(&mut self, index: usize, offset: usize, bytes: usize) -> Checked<()> {
        self.push(offset, bytes, |this, range| {
            Ok(Some(this.members().enter(|| Label::Index(index), range, Role::Normal)))
        })
    }

    #[inline]
    fn innermost(&self) -> Option<Level> {
        // SAFETY: the levels below `depth` are written.
        self.depth.checked_sub(1).map(|level| unsafe { self.levels[level].assume_init() })
    }

    #[inline]
    fn pop(&mut self) -> Checked<()> {
        let level = self.innermost().ok_or("its description leaves a member that it has not entered")?;
        self.depth -= 1;
        level.entered.into_iter().for_each(|entered| self.members().leave(entered));
        Ok(())
    }

    /// Shows inline objects as data if they are plain, and returns their description if it has more to say.
    #[inline]
    fn open(&mut self, resolved: &Resolved, range: Range<usize>) -> Option<&'static Callback> {
        let callback = resolved.callback.filter(|_| !range.is_empty());
        if callback.is_some_and(|callback| callback.holds_links) {
            return callback;
        }
        if let Some(scalar) = resolved.element.scalar() {
            self.members().numbers(range.clone(), scalar);
        }
        self.members().data(range);
        callback.filter(|_| self.members().wants_names())
    }

    /// Runs the description of the element, or of an object inside it.
    #[inline(always)]
    unsafe fn run(&mut self, callback: &Callback, object: *const c_void) -> Checked<()> {
        let depth = self.depth;
        // SAFETY: the program gave this callback for objects of this type.
        let describe = |this: &mut Self| unsafe { (callback.describe)(this, object, callback.context.as_ptr()) };
        let padding = match callback.padding.get() {
            Some(padding) => {
                describe(self);
                padding
            }
            None => self.learn_padding(callback, object, describe),
        };
        if !padding.is_empty() && !self.members().only_compares() {
            self.show_padding(padding, object);
        }
        if self.depth == depth {
            Ok(())
        } else {
            Err("its description does not leave each member that it enters".into())
        }
    }
}

/// Plain data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_data(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    role: c_int,
    field: *const c_void,
    bytes: usize,
) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, field, |visitor, offset| {
            visitor.member((name, role), offset, bytes, |members, range| {
                members.data(range);
                Ok(())
            })
        });
    }
}

/// Host-only bytes. They are zero on the device and never come back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_skip(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    field: *const c_void,
    bytes: usize,
) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, field, |visitor, offset| {
            visitor.member((name, DEEPMAP_NORMAL), offset, bytes, |members, range| {
                members.skip(range);
                Ok(())
            })
        });
    }
}

/// Declares plain all bytes that are not otherwise shown: those of the member that is entered, or else the element's.
/// A download is refused if it would undo the host's change to a pointer among them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_rest_is_plain(visitor: *mut deepmap_visitor) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, std::ptr::null(), |visitor, _| {
            match visitor.innermost() {
                Some(Level { offset, bytes, .. }) => {
                    visitor.members().data(offset..offset + bytes);
                    visitor.members().rest(offset..offset + bytes);
                }
                None => visitor.members().rest_is_plain(),
            }
            Ok(())
        });
    }
}

/// For a binding that joins data itself: says that the data which it shows here stands for all that is not otherwise
/// shown, as in `deepmap_show_rest_is_plain`. For `DEEPMAP_TO_NAME`, that data must be exactly these bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_rest(visitor: *mut deepmap_visitor, field: *const c_void, bytes: usize) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, field, |visitor, offset| visitor.range(offset, bytes).map(|range| visitor.members().rest(range)))
    }
}

/// An object of `type` inside the element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_object(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    role: c_int,
    field: *const c_void,
    r#type: *mut deepmap_type,
) {
    // SAFETY: the crate's contract, and `push` checks that the object lies in the element.
    unsafe {
        show(visitor, field, |visitor, offset| {
            let resolved = resolve(r#type)?;
            let size = resolved.element.size();
            visitor.push(offset, size, |visitor, range| visitor.enter_named(name, role, range))?;
            if let Some(callback) = visitor.open(resolved, offset..offset + size) {
                visitor.run(callback, field)?;
            }
            visitor.pop()
        });
    }
}

/// An array of `count` objects of `type` inside the element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_inline_array(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    role: c_int,
    field: *const c_void,
    count: isize,
    r#type: *mut deepmap_type,
) {
    // SAFETY: the crate's contract, and `push` checks that the array lies in the element.
    unsafe {
        show(visitor, field, |visitor, offset| {
            let (resolved, count) = (resolve(r#type)?, length(count, "its length")?);
            let size = resolved.element.size();
            visitor
                .push(offset, count.saturating_mul(size), |visitor, range| visitor.enter_named(name, role, range))?;
            visitor.members().array_of(size);
            if let Some(callback) = visitor.open(resolved, offset..offset + count * size) {
                for index in 0..count {
                    visitor.push_index(index, offset + index * size, size)?;
                    visitor.run(callback, field.wrapping_byte_add(index * size))?;
                    visitor.pop()?;
                }
            }
            visitor.pop()
        });
    }
}

/// Starts a member: what is shown until `deepmap_show_leave` belongs to it. A base class is one with a null name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_enter(
    visitor: *mut deepmap_visitor,
    name: *const c_char,
    role: c_int,
    field: *const c_void,
    bytes: usize,
) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, field, |visitor, offset| {
            visitor.push(offset, bytes, |visitor, range| visitor.enter_named(name, role, range))
        });
    }
}

/// Starts a member with no name, as `deepmap_show_enter` does. Each array that it reaches, at any depth, starts at a
/// multiple of `alignment` on the device: a power of two up to 32768.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_enter_aligned(
    visitor: *mut deepmap_visitor,
    alignment: usize,
    field: *const c_void,
    bytes: usize,
) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, field, |visitor, offset| {
            visitor.push(offset, bytes, |visitor, _| Ok(Some(visitor.members().enter_aligned(offset, alignment))))
        });
    }
}

/// Says that the member that is entered is an inline array with elements of `stride` bytes, so that paths can index it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_stride(visitor: *mut deepmap_visitor, stride: usize) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, std::ptr::null(), |visitor, _| {
            visitor.members().array_of(stride);
            Ok(())
        });
    }
}

/// Starts the element `index`, from 0, of the inline array that is entered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_enter_index(
    visitor: *mut deepmap_visitor,
    index: isize,
    field: *const c_void,
    bytes: usize,
) {
    // SAFETY: the crate's contract.
    unsafe { show(visitor, field, |visitor, offset| visitor.push_index(length(index, "its index")?, offset, bytes)) }
}

/// Ends what was entered last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_leave(visitor: *mut deepmap_visitor) {
    // SAFETY: the crate's contract.
    unsafe { show(visitor, std::ptr::null(), |visitor, _| visitor.pop()) }
}

/// Refuses the element. The operation changes nothing and reports "PATH cannot be mapped: REASON", with the path of the
/// member at `field`. That may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_show_failure(
    visitor: *mut deepmap_visitor,
    field: *const c_void,
    reason: *const c_char,
) {
    // SAFETY: the crate's contract.
    unsafe {
        show(visitor, field, |_, _| {
            Err(if reason.is_null() { "its description refused it".into() } else { text(reason).into() })
        });
    }
}
