//! Host memory as an array of words, and its copy on the emulated device. A *place* is the index of a word.

use std::{cell::Cell, ops::Range};

use deepmap::{
    Device, DeviceAddress, HostAddress, Root,
    backend::{Emulated, Stream},
    describe::Type,
};

pub const WORD: usize = size_of::<usize>();

/// What fresh device memory holds.
pub const POISON: usize = usize::from_ne_bytes([Emulated::POISON; WORD]);

pub static NUMBER: Type = Type::plain("number", WORD, WORD);

pub fn bytes(words: Range<usize>) -> Range<usize> {
    words.start * WORD..words.end * WORD
}

pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

pub struct Memory {
    storage: Box<[Cell<usize>]>,
    /// The part of the storage that is used.
    used: Range<usize>,
}

impl Memory {
    /// The host's alignment decides the padding on the device, so the words always start 16 bytes past a multiple of 256.
    pub fn new(words: usize) -> Self {
        let storage = Box::<[_]>::from(vec![Cell::new(0); words + (256 + 16) / WORD]);
        let address = storage.as_ptr().addr();
        let first = (address.next_multiple_of(256) + 16 - address) / WORD;
        Self { storage, used: first..first + words }
    }

    fn cells(&self) -> &[Cell<usize>] {
        &self.storage[self.used.clone()]
    }

    pub fn address(&self, place: usize) -> HostAddress {
        HostAddress::of(self.cells().as_ptr()) + place * WORD
    }

    pub fn flat(&self, range: &Range<usize>) -> Root {
        Root::new(self.address(range.start), range.len(), &NUMBER)
    }

    pub fn words(&self) -> Vec<usize> {
        self.cells().iter().map(Cell::get).collect()
    }

    pub fn store(&self, words: &[usize]) {
        self.cells().iter().zip(words).for_each(|(cell, &word)| cell.set(word));
    }

    pub fn deviceptr(&self, device: &Device, place: usize) -> Option<usize> {
        device.call().deviceptr(self.address(place)).unwrap().map(|address| address.0)
    }
}

/// A word of device memory, once all work has run.
///
/// # Safety
/// The word is mapped.
pub unsafe fn read(emulated: &Emulated, address: usize) -> usize {
    emulated.synchronize().unwrap();
    // SAFETY: the word is mapped, and the device is idle.
    unsafe { DeviceAddress(address).as_ptr::<usize>().read() }
}

/// Launches a kernel that sets a word of device memory.
///
/// # Safety
/// The word is mapped now, and so for all work that is enqueued by now.
pub unsafe fn launch_write(emulated: &Emulated, stream: Stream, address: usize, value: usize) {
    // SAFETY: the caller's promise.
    emulated.launch(stream, move || unsafe { DeviceAddress(address).as_ptr::<usize>().write(value) });
}
