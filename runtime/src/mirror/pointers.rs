//! `Box`, `Rc`, `Arc` and `Weak`.

use std::{fmt, ptr, rc, sync};

use super::{
    layout::{Header, Layout, Properties},
    slices::{box_contents, link_to},
};
use crate::{
    HostAddress,
    describe::{Form, Members, Ownership, View},
};

/// Any pointer on the device, or an `Option` of one.
#[repr(transparent)]
pub struct Pointer<T>(pub *mut T);

impl<T> Pointer<T> {
    /// Whether there is no target on the device.
    #[inline]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The target, unless the pointer is null.
    ///
    /// # Safety
    /// The CPU can reach the device's memory, and for `'a` the target stays mapped and nothing writes to it.
    #[inline]
    pub unsafe fn as_ref<'a>(self) -> Option<&'a T> {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ref() }
    }

    /// The target, to be written, unless the pointer is null.
    ///
    /// # Safety
    /// The CPU can reach the device's memory, and for `'a` the target stays mapped and nothing else uses it.
    #[inline]
    pub unsafe fn as_mut<'a>(self) -> Option<&'a mut T> {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

impl<T> PartialEq for Pointer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Pointer<T> {}

impl<T> fmt::Debug for Pointer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Pointer({:p})", self.0)
    }
}

macro_rules! pointer_layout {
    ($($pointer:ident)::+, $qualifier:literal, |$host:ident, $offset:ident, $members:ident| $describe:expr) => {
        // SAFETY: the value is one link or view, to what the pointer holds.
        unsafe impl<L: Layout> Layout for $($pointer)::+<L> {
            type Host = $($pointer)::+<L::Host>;
            type Device = Pointer<L::Device>;
            type Optional = Self::Device;
            const PROPERTIES: Properties = Properties::LINK;

            #[inline(always)]
            unsafe fn describe($host: *const Self::Host, $offset: usize, $members: &mut Members<'_>) {
                // SAFETY: the pointer is alive.
                unsafe { $describe }
            }

            fn declare(header: &mut Header) -> String {
                format!("::deepmap::Pointer<{}{}>", $qualifier, header.target::<L>())
            }
        }
    };
}

macro_rules! shared_layouts {
    ($module:ident::$strong:ident) => {
        pointer_layout!($module::$strong, "const ", |host, offset, members| {
            let ownership = Ownership::Counted($module::$strong::strong_count(&*host));
            link_one::<L>($module::$strong::as_ptr(&*host), ownership, offset, members)
        });
        pointer_layout!($module::Weak, "const ", |host, offset, members| {
            let alive = (*host).strong_count() > 0;
            let pointer = if alive { HostAddress::of((*host).as_ptr()) } else { HostAddress::NULL };
            members.view(offset, View { pointer, owner: Some(pointer) })
        });
    };
}

pointer_layout!(Box, "", |host, offset, members| link_one::<L>(box_contents(host), Ownership::Unique, offset, members));
shared_layouts!(rc::Rc);
shared_layouts!(sync::Arc);

#[inline(always)]
fn link_one<L: Layout>(target: *const L::Host, ownership: Ownership, offset: usize, members: &mut Members<'_>) {
    members.link(offset, link_to::<L>(Form::Pointer, ptr::slice_from_raw_parts(target, 1), ownership));
}
