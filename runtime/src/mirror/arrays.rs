//! Inline arrays.

use super::layout::{self, Header, Layout, Optional, Part, Properties, Source, Stated, Target};
use crate::describe::{InvalidValue, Label, Members, Role};

// SAFETY: both sides are `N` elements with nothing between them, and each is handled by its own layout.
unsafe impl<L: Layout, const N: usize> Layout for [L; N] {
    type Host = [L::Host; N];
    type Device = [L::Device; N];
    type Optional = Optional<Self::Device>;
    const PROPERTIES: Properties = {
        assert!(N > 0, "an array with no elements cannot be on the device: mark the field `#[mirror(skip)]`");
        Properties { named: true, ..L::PROPERTIES }
    };
    const PARTS: &'static [Part] = &[Part::elements::<L>(N)];

    #[inline(always)]
    unsafe fn describe(host: *const Self::Host, offset: usize, members: &mut Members<'_>) {
        if L::PROPERTIES.walked || L::PROPERTIES.named {
            // SAFETY: the caller's promise covers each element.
            each::<L, N>(host, offset, members, |host, offset, members| unsafe {
                layout::describe::<L>(host, offset, members);
            });
        } else {
            members.array_of(size_of::<L::Device>());
            layout::show_data::<L>(offset..offset + size_of::<Self::Device>(), members);
        }
    }

    #[inline]
    unsafe fn encode(host: *const Self::Host, target: Target<'_>) {
        for index in 0..N {
            // SAFETY: the caller's promise covers each element.
            unsafe { target.at(index * size_of::<L::Device>()).encode::<L>(host.cast::<L::Host>().add(index)) };
        }
    }

    #[inline]
    unsafe fn decode(host: *mut Self::Host, source: Source<'_>) -> Result<(), InvalidValue> {
        for index in 0..N {
            // SAFETY: the caller's promise covers each element.
            unsafe { source.at(index * size_of::<L::Device>()).decode::<L>(host.cast::<L::Host>().add(index))? };
        }
        Ok(())
    }

    fn declare(header: &mut Header) -> String {
        format!("::deepmap::Array<{}, {N}>", L::declare(header))
    }
}

// SAFETY: each element is described by its own layout.
unsafe impl<L: Stated, const N: usize> Stated for [L; N] {
    type Statement = L::Statement;

    #[inline(always)]
    unsafe fn describe_as(host: *const Self::Host, stated: L::Statement, offset: usize, members: &mut Members<'_>) {
        // SAFETY: the caller's promise covers each element.
        each::<L, N>(host, offset, members, |host, offset, members| unsafe {
            L::describe_as(host, stated, offset, members);
        });
    }
}

/// Shows each element as a member of its own.
#[inline(always)]
fn each<L: Layout, const N: usize>(
    host: *const [L::Host; N],
    offset: usize,
    members: &mut Members<'_>,
    describe: impl Fn(*const L::Host, usize, &mut Members<'_>),
) {
    let stride = size_of::<L::Device>();
    members.array_of(stride);
    for index in 0..N {
        let start = offset + index * stride;
        let entered = members.enter(|| Label::Index(index), start..start + stride, Role::Normal);
        describe(host.cast::<L::Host>().wrapping_add(index), start, members);
        members.leave(entered);
    }
}
