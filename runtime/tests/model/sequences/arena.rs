//! Host memory for the sequences: a few nodes that keep their layout, and a stretch in which all their arrays lie.
//!
//! Places are indices of words. Arrays are cut from the stretch at will, so they reuse addresses, overlap and nest.

use std::{cell::Cell, ops::Range};

use deepmap::{
    HostAddress, Root,
    describe::{Link, Members, Role, Type, View},
};

pub const WORD: usize = size_of::<usize>();

// The words of a node.
pub const VALUE: usize = 0;
pub const UNNAMED: usize = 1;
pub const NEXT: usize = 2;
pub const DATA: usize = 3;
pub const LENGTH: usize = 4;
pub const CURSOR: usize = 5;
/// Plain data to the description, and a pointer to `attach`.
pub const LOOSE: usize = 6;
pub const NODE_WORDS: usize = 7;

pub const NODES: usize = 4;
pub const ARRAYS: Range<usize> = NODES * NODE_WORDS..NODES * NODE_WORDS + 48;

static NUMBER: Type = Type::plain("number", WORD, WORD);
static NODE: Type = Type::described("Node", NODE_WORDS * WORD, WORD, visit, 0);

unsafe fn visit(_: usize, node: *const u8, members: &mut Members<'_>) {
    // SAFETY: it is given a node.
    let node = unsafe { node.cast::<[usize; NODE_WORDS]>().read() };
    let bytes = |word: usize| word * WORD..(word + 1) * WORD;
    members.member("value", bytes(VALUE), Role::Normal, |members| members.data(bytes(VALUE)));
    members.member("next", bytes(NEXT), Role::Normal, |members| {
        members.link(NEXT * WORD, Link::pointer(HostAddress(node[NEXT]), 1, &NODE));
    });
    members.member("data", DATA * WORD..(LENGTH + 1) * WORD, Role::Normal, |members| {
        members.link(DATA * WORD, Link::pointer(HostAddress(node[DATA]), node[LENGTH], &NUMBER));
        members.shape(LENGTH * WORD, &node[LENGTH].to_ne_bytes());
    });
    let cursor = HostAddress(node[CURSOR]);
    members.view(CURSOR * WORD, View { pointer: cursor, owner: Some(cursor) });
    members.data(bytes(LOOSE));
}

pub fn node(start: usize) -> Range<usize> {
    start..start + NODE_WORDS
}

/// The host's alignment decides the padding on the device, so the words always start 16 bytes past a multiple of 256.
#[repr(C, align(256))]
struct Storage {
    _before: [usize; 2],
    words: [Cell<usize>; ARRAYS.end],
}

pub struct Arena(Box<Storage>);

impl Arena {
    pub fn new() -> Self {
        Self(Box::new(Storage { _before: [0; 2], words: [const { Cell::new(0) }; ARRAYS.end] }))
    }

    pub fn address(&self, place: usize) -> HostAddress {
        HostAddress::of(self.0.words.as_ptr()) + place * WORD
    }

    pub fn flat(&self, range: &Range<usize>) -> Root {
        Root::new(self.address(range.start), range.len(), &NUMBER)
    }

    /// The graph of a node, or a flat range of the arrays.
    pub fn root(&self, range: &Range<usize>) -> Root {
        if ARRAYS.contains(&range.start) { self.flat(range) } else { Root::new(self.address(range.start), 1, &NODE) }
    }

    pub fn words(&self) -> Vec<usize> {
        self.0.words.iter().map(Cell::get).collect()
    }

    pub fn store(&self, words: &[usize]) {
        self.0.words.iter().zip(words).for_each(|(cell, &word)| cell.set(word));
    }
}
