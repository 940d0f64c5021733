//! Marks: the bytes of a block that are not plain data.
//!
//! A block's marks are sorted and never overlap. They are all that a transfer needs to know, so it never calls a
//! description, and flat ranges, slices and whole graphs obey rules 4 and 5 through the same code.

use std::ops::Range;

use super::Form;

/// What a mark's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A link with no target.
    Null,
    /// A link. The payload is its target: an object as it is shown, and then a whole block.
    Link,
    /// A link to some elements of a block. The payload is an entry of the survey's or the table's elements.
    Elements,
    /// A link to any other part of a block. Only the table has these; the payload is an entry of its details.
    Inner,
    /// A view. The payload is an entry of the walk's views or the table's details.
    View,
    /// A word with a fixed value on the device. The payload is an entry of the walk's constants or the table's details.
    Constant,
    /// Lengths, bounds or a tag that belong to a link. The payload is their checksum.
    Shape,
    /// Bytes that the description leaves out. In the table, the payload is the checksum of what went up.
    Unnamed,
    /// Host-only bytes: zero on the device.
    Skipped,
    /// Data that never comes back.
    Input,
    /// Data that updates leave alone.
    Scratch,
}

impl Kind {
    /// Whether the device holds one to three words here, which the table knows.
    #[inline]
    pub(crate) fn is_word(self) -> bool {
        (self as u8) < Self::Shape as u8
    }

    /// Whether the mark is part of the graph's structure, and so of a `links` update.
    #[inline]
    pub(crate) fn is_structural(self) -> bool {
        (self as u8) <= Self::Shape as u8
    }
}

/// What a link passes on from its holder to its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    /// The target is as constant as the holder.
    AsHolder,
    /// The target may be written even if the holder is constant.
    Writable,
    /// Only cells in the target may be written.
    Constant,
    /// Nothing behind the link comes back.
    Input,
    /// Nothing behind the link travels.
    Scratch,
}

/// A range of a block's device bytes, with its kind and a payload, in twelve bytes.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
#[repr(C, packed(4))]
pub(crate) struct Mark {
    /// From the top: 44 bits of offset, 1 that says whether a link owns its target, 3 of its passage, 12 of width
    /// and 4 of kind.
    place: u64,
    pub payload: u32,
}

impl Mark {
    pub(crate) const MAX_OFFSET: usize = (1 << 44) - 1;
    pub(crate) const MAX_WIDTH: usize = (1 << 12) - 1;

    #[inline]
    pub(crate) fn new(kind: Kind, offset: usize, width: usize, payload: u32) -> Self {
        debug_assert!(offset <= Self::MAX_OFFSET && width <= Self::MAX_WIDTH);
        let mark = Self { place: (offset as u64) << 20 | (width as u64) << 4 | kind as u64, payload };
        debug_assert!(mark.kind() == kind);
        mark
    }

    /// Marks of one kind that cover `range`, however wide it is.
    pub(crate) fn covering(kind: Kind, range: Range<usize>) -> impl Iterator<Item = Self> {
        let end = range.end;
        range.step_by(Self::MAX_WIDTH).map(move |start| Self::new(kind, start, (end - start).min(Self::MAX_WIDTH), 0))
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        match self.place & 15 {
            0 => Kind::Null,
            1 => Kind::Link,
            2 => Kind::Elements,
            3 => Kind::Inner,
            4 => Kind::View,
            5 => Kind::Constant,
            6 => Kind::Shape,
            7 => Kind::Unnamed,
            8 => Kind::Skipped,
            9 => Kind::Input,
            _ => Kind::Scratch,
        }
    }

    #[inline]
    pub(crate) fn offset(self) -> usize {
        (self.place >> 20) as usize
    }

    #[inline]
    pub(crate) fn width(self) -> usize {
        (self.place >> 4) as usize & Self::MAX_WIDTH
    }

    /// The same link, with what it says about its target.
    #[inline]
    pub(crate) fn leading(self, passage: Passage, owns: bool) -> Self {
        Self { place: self.place | (passage as u64) << 16 | u64::from(owns) << 19, ..self }
    }

    #[inline]
    pub(crate) fn passage(self) -> Passage {
        use Passage::*;
        [AsHolder, Writable, Constant, Input, Scratch][(self.place >> 16) as usize & 7]
    }

    /// Whether a link is the one owner of its target.
    #[inline]
    pub(crate) fn owns(self) -> bool {
        self.place & 1 << 19 != 0
    }

    /// The form of a link.
    #[inline]
    pub(crate) fn form(self) -> Form {
        [Form::Pointer, Form::Slice].into_iter().find(|form| form.width() == self.width()).unwrap_or(Form::Vector)
    }

    #[inline]
    pub(crate) fn end(self) -> usize {
        self.offset() + self.width()
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.offset()..self.end()
    }

    #[inline]
    pub(crate) fn shifted(self, bytes: usize) -> Self {
        Self { place: self.place + ((bytes as u64) << 20), ..self }
    }

    /// The same mark at another offset.
    pub(crate) fn at(self, offset: usize) -> Self {
        Self { place: self.place & ((1 << 20) - 1), ..self }.shifted(offset)
    }

    #[inline]
    pub(crate) fn with(self, kind: Kind, payload: u32) -> Self {
        Self { place: self.place & !15 | kind as u64, payload }
    }

    #[inline]
    pub(crate) fn with_payload(self, payload: u32) -> Self {
        Self { payload, ..self }
    }

    /// `range`, grown to hold all of the sorted `marks` that touch it.
    #[inline]
    pub(crate) fn widen(marks: &[Self], range: Range<usize>) -> Range<usize> {
        match (marks.first(), marks.last()) {
            (Some(first), Some(last)) => range.start.min(first.offset())..range.end.max(last.end()),
            _ => range,
        }
    }

    /// The positions of those of the sorted `marks` that touch `range`.
    #[inline]
    pub(crate) fn touching(marks: &[Self], range: &Range<usize>) -> Range<usize> {
        match (marks.first(), marks.last()) {
            (Some(first), Some(last)) if first.end() <= range.start || last.offset() >= range.end => {
                let start = marks.partition_point(|mark| mark.end() <= range.start);
                start..start + marks[start..].partition_point(|mark| mark.offset() < range.end)
            }
            _ => 0..marks.len(),
        }
    }
}

impl std::fmt::Debug for Mark {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?}({:?}, {})", self.kind(), self.range(), { self.payload })
    }
}

impl Form {
    /// The width of a link's mark, which is also how a mark remembers its form.
    #[inline]
    pub(crate) const fn width(self) -> usize {
        size_of::<usize>() * (self as usize + 1)
    }
}

/// A checksum that is exact for up to four bytes, and for either half of eight.
#[inline]
pub(crate) fn checksum(bytes: &[u8]) -> u32 {
    match bytes.as_chunks() {
        ([], rest) => rest.iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte)),
        (&[word], []) => u32::from_ne_bytes(word),
        (&[low, high], []) => u32::from_ne_bytes(low) ^ scramble(u32::from_ne_bytes(high)),
        _ => xxhash_rust::xxh3::xxh3_64(bytes) as u32,
    }
}

/// A permutation in which near numbers land far apart.
#[inline]
fn scramble(word: u32) -> u32 {
    let word = word.wrapping_mul(0x9E37_79B1);
    (word ^ word >> 15).wrapping_mul(0x85EB_CA77)
}
