//! Raw pointers, which need an unsafe attribute to say what they lead to.

use std::{marker::PhantomData, ptr, ptr::NonNull, slice};

use super::{
    Pointer,
    layout::{Header, Layout, Optional, Pod, Properties, Target, type_of},
    slices::{box_contents, link_to, vec_elements},
};
use crate::{
    HostAddress,
    describe::{Form, Lengths, Link, Members, Ownership, Role, Type, View},
};

/// `*mut L`, `*const L` or `NonNull<L>`, where `L` is the layout of the target.
///
/// # Safety
/// `Host` is the same kind of pointer to the target's host type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a raw pointer",
    label = "`pointer` and `view` apply to `*mut T`, `*const T` and `NonNull<T>`",
    note = "write a container of pointers out in full, with no alias; other types need no unsafe attribute"
)]
pub unsafe trait RawPointer: 'static {
    /// The layout of the target.
    type Target: Layout;
    /// The pointer on the host.
    type Host: 'static;
    /// See [`Layout::Optional`].
    type Optional: Copy + 'static;
    /// Whether the target may be written.
    const OWNERSHIP: Ownership;
}

// SAFETY: as the trait asks.
unsafe impl<L: Layout> RawPointer for *mut L {
    type Target = L;
    type Host = *mut L::Host;
    type Optional = Optional<Pointer<L::Device>>;
    const OWNERSHIP: Ownership = Ownership::Unknown;
}

// SAFETY: as the trait asks.
unsafe impl<L: Layout> RawPointer for *const L {
    type Target = L;
    type Host = *const L::Host;
    type Optional = Optional<Pointer<L::Device>>;
    const OWNERSHIP: Ownership = Ownership::ReadOnly;
}

// SAFETY: as the trait asks.
unsafe impl<L: Layout> RawPointer for NonNull<L> {
    type Target = L;
    type Host = NonNull<L::Host>;
    type Optional = Pointer<L::Device>;
    const OWNERSHIP: Ownership = Ownership::Unknown;
}

/// A layout that can use what its attribute states: the length of a link, or the owner of a view.
///
/// # Safety
/// As for [`Layout::describe`].
#[diagnostic::on_unimplemented(
    message = "a `length` or an `owner` cannot be stated for this field",
    label = "the pointers lie too deep",
    note = "both apply to a pointer, an `Option<NonNull<T>>` and arrays of these, and `length` also to a `Vec` of them",
    note = "put the pointer in a struct of its own, beside what the attribute needs"
)]
pub unsafe trait Stated: Layout {
    /// What is stated.
    type Statement: Copy;

    /// Like [`Layout::describe`].
    ///
    /// # Safety
    /// As there, and the statement is true.
    unsafe fn describe_as(host: *const Self::Host, stated: Self::Statement, offset: usize, members: &mut Members<'_>);
}

/// The layout of `#[mirror(unsafe(pointer))]`.
pub struct AsLink<P>(PhantomData<P>);

/// The layout of `#[mirror(unsafe(view))]`.
pub struct AsView<P>(PhantomData<P>);

macro_rules! raw_layout {
    (
        $layout:ident, $statement:ty = $default:expr,
        |$target:ident, $stated:ident, $offset:ident, $members:ident| $show:expr
    ) => {
        // SAFETY: the value is one link or view. Whoever writes the attribute vouches for its target.
        unsafe impl<P: RawPointer> Layout for $layout<P> {
            type Host = P::Host;
            type Device = Pointer<<P::Target as Layout>::Device>;
            type Optional = P::Optional;
            const PROPERTIES: Properties = Properties::LINK;

            #[inline(always)]
            unsafe fn describe(host: *const P::Host, offset: usize, members: &mut Members<'_>) {
                // SAFETY: the caller's promise, and the attribute's.
                unsafe { Self::describe_as(host, $default, offset, members) }
            }

            fn declare(header: &mut Header) -> String {
                let qualifier = if P::OWNERSHIP == Ownership::ReadOnly { "const " } else { "" };
                format!("::deepmap::Pointer<{qualifier}{}>", header.target::<P::Target>())
            }
        }

        // SAFETY: as above.
        unsafe impl<P: RawPointer> Stated for $layout<P> {
            type Statement = $statement;

            #[inline(always)]
            unsafe fn describe_as(
                host: *const P::Host,
                $stated: $statement,
                $offset: usize,
                $members: &mut Members<'_>,
            ) {
                // SAFETY: the pointer is alive, and all three kinds have the layout of `*const T`.
                let $target = unsafe { *host.cast::<*const <P::Target as Layout>::Host>() };
                $show
            }
        }
    };
}

raw_layout!(AsLink, usize = 1, |target, length, offset, members| {
    members.link(offset, link_to::<P::Target>(Form::Pointer, ptr::slice_from_raw_parts(target, length), P::OWNERSHIP))
});
raw_layout!(AsView, Option<HostAddress> = None, |target, owner, offset, members| {
    members.view(offset, View { pointer: HostAddress::of(target), owner: owner.filter(|owner| !owner.is_null()) })
});

macro_rules! row_tables {
    ($([$($generics:tt)*] $layout:ty, $pointer:ty, $elements:ident;)*) => {$(
        // SAFETY: the container's elements are pointers, or null, as a table of rows needs.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Stated for $layout {
            type Statement = usize;

            #[inline(always)]
            unsafe fn describe_as(host: *const Self::Host, length: usize, offset: usize, members: &mut Members<'_>) {
                // SAFETY: the container is alive.
                describe_rows::<$pointer, _>(unsafe { $elements(host) }, length, offset, members);
            }
        }
    )*};
}

row_tables! {
    [P: RawPointer] Vec<AsLink<P>>, P, vec_elements;
    [P: RawPointer] Box<[AsLink<P>]>, P, box_contents;
    [L: Layout] Vec<Option<AsLink<NonNull<L>>>>, NonNull<L>, vec_elements;
    [L: Layout] Box<[Option<AsLink<NonNull<L>>>]>, NonNull<L>, box_contents;
}

/// Shows a table of pointers to `length` elements each.
fn describe_rows<P: RawPointer, Row: 'static>(
    rows: *mut [Row],
    length: usize,
    offset: usize,
    members: &mut Members<'_>,
) {
    // The engine takes rows to be writable. For link-free elements, input-only means the same as read-only.
    let role = const {
        let read_only = matches!(P::OWNERSHIP, Ownership::ReadOnly);
        assert!(
            !(read_only && <P::Target as Layout>::PROPERTIES.walked),
            "rows behind `*const` pointers with a stated length cannot hold links or cells: use `*mut`"
        );
        if read_only { Role::Input } else { Role::Normal }
    };
    let element = const { &Type::rust_row_pointer::<Row>(type_of::<P::Target>()) };
    let table = Link::pointer(HostAddress::of(rows), rows.len(), element);
    let table = Link { form: Form::Slice, ownership: Ownership::Unique, ..table };
    members.in_role(role, |members| members.rows(offset, table, Lengths::Uniform(length)));
}

/// The layout of an integer field that a stated length reads. It travels with the link, and kernels may not change it:
/// a larger length would send the next walk past the end of the target.
pub struct AsLength<T>(PhantomData<T>);

// SAFETY: the integer goes up as it is, and never comes back.
unsafe impl<T: Layout<Host = T, Device = T> + Pod> Layout for AsLength<T> {
    type Host = T;
    type Device = T;
    type Optional = Optional<Self::Device>;
    const PROPERTIES: Properties = Properties { data: true, ..Properties::LINK };

    #[inline(always)]
    unsafe fn describe(host: *const T, offset: usize, members: &mut Members<'_>) {
        // SAFETY: the integer is alive.
        members.shape(offset, unsafe { slice::from_raw_parts(host.cast(), size_of::<T>()) });
    }

    #[inline]
    unsafe fn encode(host: *const T, target: Target<'_>) {
        // SAFETY: the caller's promise.
        unsafe { target.write(*host) }
    }

    fn declare(header: &mut Header) -> String {
        format!("const {}", T::declare(header))
    }
}
