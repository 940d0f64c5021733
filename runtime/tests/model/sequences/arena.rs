//! Host memory for the sequences: a few nodes that keep their layout, and a stretch in which all their arrays lie.
//!
//! Arrays are cut from the stretch at will, so they reuse addresses, overlap and nest.

use std::ops::Range;

use deepmap::{
    HostAddress, Root,
    describe::{Link, Members, Role, Type, View},
};

use crate::memory::{Memory, NUMBER, WORD, bytes};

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

static NODE: Type = Type::described("Node", NODE_WORDS * WORD, WORD, visit, 0);

unsafe fn visit(_: usize, node: *const u8, members: &mut Members<'_>) {
    // SAFETY: it is given a node.
    let node = unsafe { node.cast::<[usize; NODE_WORDS]>().read() };
    members.member("value", bytes(VALUE..VALUE + 1), Role::Normal, |members| members.data(bytes(VALUE..VALUE + 1)));
    members.member("next", bytes(NEXT..NEXT + 1), Role::Normal, |members| {
        members.link(NEXT * WORD, Link::pointer(HostAddress(node[NEXT]), 1, &NODE));
    });
    members.member("data", bytes(DATA..LENGTH + 1), Role::Normal, |members| {
        members.link(DATA * WORD, Link::pointer(HostAddress(node[DATA]), node[LENGTH], &NUMBER));
        members.shape(LENGTH * WORD, &node[LENGTH].to_ne_bytes());
    });
    let cursor = HostAddress(node[CURSOR]);
    members.view(CURSOR * WORD, View { pointer: cursor, owner: Some(cursor) });
    members.data(bytes(LOOSE..LOOSE + 1));
}

pub fn node(start: usize) -> Range<usize> {
    start..start + NODE_WORDS
}

/// The graph of a node, or a flat range of the arrays.
pub fn root_at(arena: &Memory, range: &Range<usize>) -> Root {
    if ARRAYS.contains(&range.start) { arena.flat(range) } else { Root::new(arena.address(range.start), 1, &NODE) }
}
