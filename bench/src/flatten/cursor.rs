//! One thread's place in the flattened graph, and what it does with each block.

use std::marker::PhantomData;

use deepmap::{
    Mirror,
    mirror::{Pointer, Slice},
};

/// What a traversal does. It is a constant, so each is compiled to a loop of its own.
pub type Mode = u8;
pub(super) const MEASURE: Mode = 0;
pub(super) const PACK: Mode = 1;
pub(super) const UNPACK: Mode = 2;

/// The offset of a `T` in both buffers.
pub struct Slot<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

impl<T> Slot<T> {
    /// In room for several, the slot with this index.
    #[inline]
    pub fn at(self, index: usize) -> Self {
        Self(self.0 + index * size_of::<T>(), PhantomData)
    }

    /// What [`field!`] expands to. `_select` only names the field's type.
    #[inline]
    pub fn field<Field>(self, offset: usize, _select: fn(&T) -> &Field) -> Slot<Field> {
        Slot(self.0 + offset, PhantomData)
    }
}

/// The slot of a field.
macro_rules! field {
    ($slot:expr, $type:ty, $field:ident) => {
        $slot.field(std::mem::offset_of!($type, $field), |value: &$type| &value.$field)
    };
}
pub(crate) use field;

/// How far a traversal has come. The buffers hold first the *skeleton*, which is all blocks with pointers, and then
/// the arrays.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub skeleton: usize,
    pub arrays: usize,
    /// Whether values that come back lie in the skeleton. Only measuring sets it.
    pub has_inline_results: bool,
    /// Where the last array that comes back ends. Only measuring sets it.
    pub results_end: usize,
}

impl Position {
    /// The position after a chunk that was measured from zero.
    pub fn after(self, chunk: Self) -> Self {
        Self {
            skeleton: self.skeleton + chunk.skeleton,
            arrays: self.arrays + chunk.arrays,
            has_inline_results: self.has_inline_results || chunk.has_inline_results,
            results_end: if chunk.results_end > 0 { self.arrays + chunk.results_end } else { self.results_end },
        }
    }
}

/// Unless it measures, its buffers hold all that the same traversal has measured.
#[derive(Clone, Copy, Default)]
pub struct Cursor<const MODE: Mode> {
    pub(super) pinned: usize,
    pub(super) device: usize,
    /// The size of the whole skeleton.
    pub(super) arrays_start: usize,
    pub(super) position: Position,
}

impl<const MODE: Mode> Cursor<MODE> {
    pub fn is_download(&self) -> bool {
        MODE == UNPACK
    }

    /// Takes room in the skeleton.
    #[inline]
    pub fn room<T>(&mut self, count: usize) -> Slot<T> {
        let slot = Slot(self.position.skeleton, PhantomData);
        self.position.skeleton += count * size_of::<T>();
        slot
    }

    /// Where the next array will lie.
    #[inline]
    pub fn next_array<T>(&self) -> Slot<T> {
        Slot(self.arrays_start + self.position.arrays, PhantomData)
    }

    #[inline]
    pub fn pointer<T>(&self, slot: Slot<T>) -> Pointer<T> {
        Pointer((self.device + slot.0) as *mut T)
    }

    #[inline]
    pub fn slice<T>(&self, first: Slot<T>, length: usize) -> Slice<T> {
        Slice { pointer: self.pointer(first).0, length }
    }

    /// Writes a pointer, or something else that only goes up.
    ///
    /// # Safety
    /// `slot` lies in a room, and no other thread uses it.
    #[inline]
    pub unsafe fn write<T>(&self, slot: Slot<T>, value: T) {
        if MODE == PACK {
            // SAFETY: the pinned buffer holds every room.
            unsafe { self.staged(slot).write(value) };
        }
    }

    /// Copies a value into a room, or out of it.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline]
    pub unsafe fn value<T: Copy>(&mut self, slot: Slot<T>, value: &mut T) {
        self.position.has_inline_results |= MODE == MEASURE;
        // SAFETY: the pinned buffer holds every room.
        unsafe { if self.is_download() { *value = self.staged(slot).read() } else { self.write(slot, *value) } }
    }

    /// An array that only goes up, and whose elements have other bytes on the device.
    #[inline]
    pub fn converted<T>(&mut self, values: impl ExactSizeIterator<Item = T>) -> Slice<T> {
        let (length, room) = (values.len(), self.room(values.len()));
        if MODE == PACK {
            // SAFETY: the room is new, and has a slot for each.
            values.take(length).enumerate().for_each(|(index, value)| unsafe { self.write(room.at(index), value) });
        }
        self.slice(room, length)
    }

    /// An array that only goes up. Its elements must be laid out as their mirrors are.
    #[inline]
    pub fn input<T: Mirror>(&mut self, values: &[T]) -> Slice<T::Repr> {
        const { assert!(size_of::<T>() == size_of::<T::Repr>() && align_of::<T>() == 8) };
        let first = self.next_array::<T::Repr>();
        self.position.arrays += size_of_val(values);
        if MODE == PACK {
            // SAFETY: the pinned buffer holds every array.
            unsafe { self.staged(first).cast::<T>().copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        }
        self.slice(first, values.len())
    }

    /// An array that goes both ways.
    #[inline]
    pub fn array<T: Mirror>(&mut self, values: &mut [T]) -> Slice<T::Repr> {
        let (staged, slice) = (self.staged(self.next_array::<T>()), self.input(values));
        match MODE {
            MEASURE => self.position.results_end = self.position.arrays,
            // SAFETY: the pinned buffer holds every array.
            UNPACK => unsafe { staged.copy_to_nonoverlapping(values.as_mut_ptr(), values.len()) },
            _ => {}
        }
        slice
    }

    #[inline]
    fn staged<T>(&self, slot: Slot<T>) -> *mut T {
        (self.pinned + slot.0) as *mut T
    }
}
