//! `Cell`, `RefCell`, `Mutex` and `RwLock`. On the device, a cell is its contents.

use std::{
    cell::{Cell, RefCell},
    ops::{Deref, DerefMut},
    sync::{Mutex, RwLock, TryLockError},
};

use super::layout::{self, Header, Layout, Optional, Part, Properties, Source, Target};
use crate::{
    HostAddress,
    describe::{Access, Held, Intent, InvalidValue, Locks, Members, Refusal},
};

macro_rules! cell_layout {
    ($cell:ident, $parts:expr, |$this:ident, $intent:pat_param| $acquire:expr) => {
        // SAFETY: the contents are only reached while the operation holds the cell, and written only if it holds it to
        // write. Their own layout handles them.
        unsafe impl<L: Layout> Layout for $cell<L> {
            type Host = $cell<L::Host>;
            type Device = L::Device;
            type Optional = Optional<Self::Device>;
            const PROPERTIES: Properties = Properties { cells: true, ..Properties::LINK.and(L::PROPERTIES) };
            const PARTS: &'static [Part] = $parts;

            #[inline]
            unsafe fn describe(host: *const Self::Host, offset: usize, members: &mut Members<'_>) {
                // SAFETY: the cell is alive, and outlives the operation that keeps its guard.
                let $this: &'static Self::Host = unsafe { &*host };
                members.cell(
                    offset,
                    host,
                    |$intent| $acquire,
                    // SAFETY: the cell is held, so its contents are alive and nothing writes to them.
                    |members, contents| unsafe { layout::describe::<L>(contents.as_ptr(), offset, members) },
                );
            }

            #[inline]
            unsafe fn encode(host: *const Self::Host, target: Target<'_>) {
                // SAFETY: the cell is held.
                unsafe { target.encode::<L>(contents(host, target.locks)) }
            }

            #[inline]
            unsafe fn decode(host: *mut Self::Host, mut source: Source<'_>) -> Result<(), InvalidValue> {
                source.access = Access::Writable;
                // SAFETY: an operation that decodes holds its cells to write.
                unsafe { source.decode::<L>(contents(host, source.locks)) }
            }

            fn declare(header: &mut Header) -> String {
                format!("::deepmap::Cell<{}>", L::declare(header))
            }
        }
    };
}

// Only the calling thread can reach a `Cell`, and it waits for the operation. No other cell is transparent.
cell_layout!(Cell, &[Part::elements::<L>(1)], |cell, _| {
    Ok((HostAddress::of(cell.as_ptr()), Box::new(()) as Box<dyn Held>))
});
cell_layout!(RefCell, &[], |cell, intent| match intent {
    Intent::Read => cell.try_borrow().map(reading).map_err(|_| Refusal::Borrowed),
    Intent::Write => cell.try_borrow_mut().map(writing).map_err(|_| Refusal::Borrowed),
});
cell_layout!(Mutex, &[], |cell, _| cell.try_lock().map(writing).map_err(refusal));
cell_layout!(RwLock, &[], |cell, intent| match intent {
    Intent::Read => cell.try_read().map(reading).map_err(refusal),
    Intent::Write => cell.try_write().map(writing).map_err(refusal),
});

fn reading(guard: impl Deref + 'static) -> (HostAddress, Box<dyn Held>) {
    (HostAddress::of(&raw const *guard), Box::new(guard))
}

fn writing(mut guard: impl DerefMut + 'static) -> (HostAddress, Box<dyn Held>) {
    (HostAddress::of(&raw mut *guard), Box::new(guard))
}

fn refusal<Guard>(error: TryLockError<Guard>) -> Refusal {
    match error {
        TryLockError::Poisoned(_) => Refusal::Poisoned,
        TryLockError::WouldBlock => Refusal::Contended,
    }
}

#[inline]
fn contents<Holder: 'static, T>(cell: *const Holder, locks: &Locks) -> *mut T {
    locks.contents(cell).expect("an operation describes, and so holds, every cell that it copies").as_ptr()
}
