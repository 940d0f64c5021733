//! Type descriptions, and the engine's types that they stand for.

use std::{
    collections::BTreeMap,
    ffi::{c_char, c_int, c_void},
    ops::Range,
    ptr,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicPtr, Ordering},
    },
};

use deepmap::{
    HostAddress,
    describe::{Members, Type},
};

use crate::{
    arguments::{Checked, refuse, text, unknown},
    visitor::deepmap_visitor,
};

/// Shows the members of `element` with the `deepmap_show_` functions. It runs on several threads at once, and must not
/// change the element, call other deepmap functions, throw or jump out.
pub type deepmap_describe =
    Option<unsafe extern "C" fn(visitor: *mut deepmap_visitor, element: *const c_void, context: *mut c_void)>;

/// A flag of a type. Described types are the same if their name, size, alignment, callback and context are. With this
/// flag the first three decide, and the first callback to be used serves them all. Plain types never need it.
pub const DEEPMAP_SAME_BY_NAME: c_int = 1;
/// A flag of a type: it is plain, and its callback only gives names to its members, for paths and messages.
pub const DEEPMAP_NAMES_ONLY: c_int = 2;

/// A type. deepmap copies it on first use and writes `resolved`, so it cannot be const, and later changes have no
/// effect. It may be a temporary, though each first use takes a lock.
#[repr(C)]
pub struct deepmap_type {
    /// The name for messages.
    pub name: *const c_char,
    /// The size of an element.
    pub size: usize,
    /// Its alignment.
    pub alignment: usize,
    /// Null for a plain type: one with no pointers, all of whose bytes are data.
    pub describe: deepmap_describe,
    /// Given to `describe`, whenever data of this type is mapped, updated or copied back.
    pub context: *mut c_void,
    /// 0, or any of `DEEPMAP_SAME_BY_NAME` and `DEEPMAP_NAMES_ONLY`.
    pub flags: c_int,
    /// deepmap's own. It starts as null.
    pub resolved: *mut c_void,
}

/// What all equal `deepmap_type`s resolve to.
pub(crate) struct Resolved {
    pub element: &'static Type,
    pub callback: Option<&'static Callback>,
    row_pointer: OnceLock<Type>,
}

pub(crate) struct Callback {
    pub describe: unsafe extern "C" fn(*mut deepmap_visitor, *const c_void, *mut c_void),
    pub context: HostAddress,
    pub size: usize,
    pub alignment: usize,
    pub holds_links: bool,
    /// The runs of padding, once the description has run.
    pub padding: OnceLock<Box<[Range<usize>]>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Plain,
    Name(c_int),
    Callback(c_int, usize, HostAddress),
}

/// A name, a size and an alignment, and what else tells types apart.
type Key = (String, usize, usize, Identity);

static TYPES: Mutex<BTreeMap<Key, &Resolved>> = Mutex::new(BTreeMap::new());

impl Resolved {
    /// The type of a table of pointers to this type.
    pub(crate) fn row_pointer(&'static self) -> &'static Type {
        self.row_pointer.get_or_init(|| Type::row_pointer(format!("{}*", self.element.name()).leak(), self.element))
    }
}

/// Refuses an address at which no such element can lie.
#[inline(always)]
pub(crate) fn check_alignment(element: &Type, address: HostAddress) -> Checked<()> {
    if address.0 & (element.align() - 1) == 0 {
        return Ok(());
    }
    refuse(move || format!("{address} is misaligned for {}, whose alignment is {}", element.name(), element.align()))
}

/// The field `resolved`, unless no `deepmap_type` can lie at that address.
#[inline(always)]
unsafe fn cache<'a>(description: *mut deepmap_type) -> Option<&'a AtomicPtr<c_void>> {
    // SAFETY: the crate's contract, and the field is only ever accessed atomically.
    (!description.is_null() && description.is_aligned())
        .then(|| unsafe { AtomicPtr::from_ptr(&raw mut (*description).resolved) })
}

/// What a type has resolved to, if it has been used.
#[inline(always)]
pub(crate) unsafe fn known(description: *mut deepmap_type) -> Option<&'static Resolved> {
    // SAFETY: the crate's contract. The field is null or was stored by `resolve_anew`.
    unsafe { cache(description)?.load(Ordering::Acquire).cast::<Resolved>().as_ref() }
}

#[inline(always)]
pub(crate) unsafe fn resolve(description: *mut deepmap_type) -> Checked<&'static Resolved> {
    // SAFETY: the crate's contract.
    unsafe { known(description).map_or_else(|| resolve_anew(description), Ok) }
}

#[cold]
unsafe fn resolve_anew(description: *mut deepmap_type) -> Checked<&'static Resolved> {
    // SAFETY: the crate's contract.
    unsafe {
        let cache =
            cache(description).ok_or_else(|| format!("{description:p} is not the address of a deepmap_type"))?;
        let resolved = register(description)?;
        cache.store(ptr::from_ref(resolved).cast_mut().cast(), Ordering::Release);
        Ok(resolved)
    }
}

unsafe fn register(description: *const deepmap_type) -> Checked<&'static Resolved> {
    // SAFETY: the crate's contract. The pattern leaves out `resolved`, which another thread may be writing.
    let (name, size, alignment, describe, context, flags) = unsafe {
        let deepmap_type { name, size, alignment, describe, context, flags, .. } = *description;
        (name, size, alignment, describe, context, flags)
    };
    // SAFETY: the crate's contract.
    let name = unsafe { text(name) }.into_owned();
    if name.is_empty() {
        return Err("a deepmap_type has no name. Define it with DEEPMAP_TYPE or DEEPMAP_PLAIN_TYPE".to_owned());
    }
    if !alignment.is_power_of_two() || !size.is_multiple_of(alignment) || isize::try_from(size).is_err() {
        return Err(format!("the type {name} cannot have a size of {size} and an alignment of {alignment}"));
    }
    let context = HostAddress::of(context);
    if flags & !(DEEPMAP_SAME_BY_NAME | DEEPMAP_NAMES_ONLY) != 0 {
        return unknown(flags, "a set of flags of a type");
    }
    let holds_links = flags & DEEPMAP_NAMES_ONLY == 0;
    let identity = match describe {
        None => Identity::Plain,
        Some(_) if flags & DEEPMAP_SAME_BY_NAME != 0 => Identity::Name(flags),
        Some(describe) => Identity::Callback(flags, describe as usize, context),
    };
    let mut types = TYPES.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(*types.entry((name, size, alignment, identity)).or_insert_with_key(|(name, ..)| {
        let padding = OnceLock::new();
        let callback =
            describe.map(|describe| leak(Callback { describe, context, size, alignment, holds_links, padding }));
        let element = match callback {
            None if name == Type::bytes().name() && size == 1 => Type::bytes(),
            None => leak(crate::numbers::plain_type(name.clone().leak(), size, alignment)),
            Some(callback) => {
                let make = if holds_links { Type::described } else { Type::named };
                leak(make(name.clone().leak(), size, alignment, visit, HostAddress::of(callback).0))
            }
        };
        leak(Resolved { element, callback, row_pointer: OnceLock::new() })
    }))
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

unsafe fn visit(callback: usize, element: *const u8, members: &mut Members<'_>) {
    // SAFETY: `register` gave the address of a leaked `Callback`, and the engine gives a live element of its type.
    unsafe { crate::visitor::describe(&*HostAddress(callback).as_ptr(), element, members) }
}
