//! Roots whose members own arrays, and a heap that gives the last freed address to the next array.

use std::ops::Range;

use deepmap::{
    HostAddress, Root,
    describe::{Link, Members, Type},
};

use crate::memory::*;

pub const ROOTS: usize = 3;

/// The members of all roots are numbered through. Each is a pointer and a length.
pub const MEMBERS: usize = 2 * ROOTS;
pub const MEMBER_WORDS: usize = 2;
const ROOT_WORDS: usize = 2 * MEMBER_WORDS;

/// Every word of an array this short is sampled.
pub const LONGEST: usize = 4;
pub const HEAP: Range<usize> = ROOTS * ROOT_WORDS..ROOTS * ROOT_WORDS + (MEMBERS + 1) * LONGEST;

static OWNER: Type = Type::described("Owner", ROOT_WORDS * WORD, WORD, visit, 0);

unsafe fn visit(_: usize, owner: *const u8, members: &mut Members<'_>) {
    // SAFETY: it is given an owner.
    let owner = unsafe { owner.cast::<[usize; ROOT_WORDS]>().read() };
    for word in (0..ROOT_WORDS).step_by(MEMBER_WORDS) {
        let link = Link::pointer(HostAddress(owner[word]), owner[word + 1], &NUMBER);
        members.link(word * WORD, Link { owns: true, ..link });
        members.shape((word + 1) * WORD, &owner[word + 1].to_ne_bytes());
    }
}

pub fn root_at(memory: &Memory, root: usize) -> Root {
    Root::new(memory.address(root * ROOT_WORDS), 1, &OWNER)
}

pub fn members(root: usize) -> Range<usize> {
    2 * root..2 * root + 2
}

pub fn root_of(member: usize) -> usize {
    member / 2
}

/// What a new array holds.
#[derive(Clone, Copy, Debug)]
pub enum Contents {
    /// Values that no other array has.
    Distinct,
    Filled(usize),
    /// Zeros, and then one distinct value.
    Sparse,
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// Frees a member's array, and then gives it a new one.
    Reallocate(usize, usize, Contents),
    /// Gives a member a new array, and then frees the old one.
    Replace(usize, usize, Contents),
    Free(usize),
    /// Frees the second member's array, and gives it the first one's.
    Move(usize, usize),
    /// Each member gets the array of the next, and the last that of the first.
    Rotate(Vec<usize>),
    /// Changes some words of a member's array.
    Write(usize, Range<usize>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub range: Range<usize>,
    /// Which allocation it is. No two have the same number, whatever their addresses.
    pub allocation: usize,
}

#[derive(Clone, Debug)]
pub struct Host {
    pub arrays: [Option<Array>; MEMBERS],
    /// The values of the heap, by their place.
    pub values: Vec<usize>,
    free: Vec<usize>,
    last_number: usize,
}

impl Host {
    pub fn new() -> Self {
        let free = HEAP.step_by(LONGEST).rev().collect();
        Self { arrays: Default::default(), values: vec![0; HEAP.end], free, last_number: 100 }
    }

    /// A number that has not been used.
    pub fn distinct(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    pub fn range(&self, member: usize) -> Option<Range<usize>> {
        self.arrays[member].as_ref().map(|array| array.range.clone())
    }

    pub fn edit(&mut self, edit: &Edit) {
        match *edit {
            Edit::Reallocate(member, length, contents) => {
                self.assign(member, None);
                self.edit(&Edit::Replace(member, length, contents));
            }
            Edit::Replace(member, length, contents) => {
                let start = self.free.pop().unwrap();
                for index in 0..length {
                    self.values[start + index] = match contents {
                        Contents::Filled(value) => value,
                        Contents::Sparse if index + 1 < length => 0,
                        Contents::Distinct | Contents::Sparse => self.distinct(),
                    };
                }
                let array = Array { range: start..start + length, allocation: self.distinct() };
                self.assign(member, Some(array));
            }
            Edit::Free(member) => self.assign(member, None),
            Edit::Move(from, to) => {
                let array = self.arrays[from].take();
                self.assign(to, array);
            }
            Edit::Rotate(ref members) => members.windows(2).for_each(|pair| self.arrays.swap(pair[0], pair[1])),
            Edit::Write(member, ref words) => {
                for place in self.range(member).unwrap_or_default().take(words.end).skip(words.start) {
                    self.values[place] = self.distinct();
                }
            }
        }
    }

    fn assign(&mut self, member: usize, array: Option<Array>) {
        self.free.extend(std::mem::replace(&mut self.arrays[member], array).map(|old| old.range.start));
    }

    pub fn words(&self, memory: &Memory) -> Vec<usize> {
        let link = |member| self.range(member).map_or([0, 0], |range| [memory.address(range.start).0, range.len()]);
        (0..MEMBERS).flat_map(link).chain(self.values[HEAP].iter().copied()).collect()
    }
}
