//! The members of each type, learned once while the host holds one, so that naming data later reads no host memory.

#![forbid(unsafe_code)]

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{
    describe::{Findings, Kind, Object, Outline, Scalar, Type},
    intervals,
    walk::Walk,
};

/// Tells types apart. The compiler may emit a Rust type's description twice, which merely has it learned twice.
pub(super) fn key(element: &'static Type) -> usize {
    std::ptr::from_ref(element).addr()
}

/// Some bytes of an element that hold values of one kind.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub range: Range<usize>,
    pub scalar: Option<Scalar>,
    /// No member holds them.
    pub is_padding: bool,
}

impl Run {
    /// The bytes of the value that holds the byte at `offset`. Bytes of no known kind come in aligned words.
    pub(super) fn value_at(&self, offset: usize) -> Range<usize> {
        let (base, size) = self.scalar.map_or((0, size_of::<u64>()), |scalar| (self.range.start, scalar.size()));
        let start = offset - (offset - base) % size;
        intervals::intersection(&self.range, &(start..start + size))
    }
}

struct Learned {
    outline: Outline,
    /// They cover the element, in order.
    runs: Vec<Run>,
}

#[derive(Default)]
pub(super) struct Outlines(FxHashMap<usize, Learned>);

impl Outlines {
    /// Learns the type of an object that the walk has reached.
    pub(super) fn learn(&mut self, walk: &mut Walk<'_>, object: &Object) {
        if object.element.visit.is_none() || self.0.contains_key(&key(object.element)) {
            return;
        }
        let (mut outline, findings, _) = walk.outline(object);
        // Other elements may hold other variants.
        findings.variants.iter().for_each(|(_, extent)| outline.forget_inside(extent));
        outline.numbers.sort_by_key(|(range, _)| range.start);
        let size = object.element.device_size;
        let mut cuts: Vec<_> = outline.entries.iter().flat_map(|entry| [entry.range.start, entry.range.end]).collect();
        let padding = padding(object.element, &outline, &findings);
        cuts.extend(padding.iter().flat_map(|range| [range.start, range.end]));
        cuts.sort_unstable();
        let (mut runs, mut end) = (Vec::new(), 0);
        let numbers = outline.numbers.iter().map(|(range, scalar)| (range.clone(), Some(*scalar)));
        for (range, scalar) in numbers.chain([(size..size, None)]) {
            if range.start < end || range.end > size {
                continue;
            }
            while end < range.start {
                let cut = cuts.get(cuts.partition_point(|&cut| cut <= end)).map_or(size, |&cut| cut).min(range.start);
                let is_padding = intervals::contains(&padding, end);
                runs.push(Run { range: end..cut, scalar: None, is_padding });
                end = cut;
            }
            end = range.end;
            runs.extend((!range.is_empty()).then_some(Run { range, scalar, is_padding: false }));
        }
        self.0.insert(key(object.element), Learned { outline, runs });
    }

    /// The path within an element of its device byte at `offset`.
    pub(super) fn member(&self, element: &'static Type, offset: usize) -> String {
        self.0.get(&key(element)).map_or_else(String::new, |learned| learned.outline.path_at(offset))
    }

    /// The run of an array of `bytes` that holds the byte at `offset`. It spans elements that have no members.
    pub(super) fn run(&self, element: &'static Type, bytes: usize, offset: usize) -> Run {
        let (size, learned) = (element.device_size, self.0.get(&key(element)));
        let Some(Learned { outline, runs }) = learned else {
            return Run { range: 0..bytes, scalar: element.scalar, is_padding: false };
        };
        let run = &runs[runs.partition_point(|run| run.range.end <= offset % size)];
        match runs.len() == 1 && outline.entries.is_empty() {
            true => Run { range: 0..bytes, ..*run },
            false => Run { range: intervals::shifted(&run.range, offset - offset % size), ..*run },
        }
    }
}

/// The set of an element's bytes that hold no value in any element of its type.
fn padding(element: &Type, outline: &Outline, findings: &Findings) -> Vec<Range<usize>> {
    let variants = intervals::union(findings.variants.iter().map(|(_, extent)| extent.clone()).collect());
    // A walk may count padding as data, where a description that gives names leaves it out.
    let unnamed = findings.marks.iter().filter(|mark| mark.kind() == Kind::Unnamed).map(|mark| mark.range());
    let left_out = unnamed.chain(element.codec.map(|_| 0..element.device_size));
    let data = intervals::union([&outline.data[..], &variants].concat());
    let left_out = left_out.flat_map(|range| intervals::outside(range, data.iter().cloned()));
    // The rest of a member that is a link belongs to that link, as a Fortran descriptor does.
    let links = findings.marks.iter().filter(|mark| matches!(mark.kind(), Kind::Link | Kind::Null | Kind::View));
    let links = links.filter(|link| element.codec.is_none() && !intervals::contains(&variants, link.offset()));
    let links = links.filter_map(|link| Some(outline.innermost(link.offset())?.range.clone()));
    intervals::union(left_out.chain(links).chain(outline.padding.iter().cloned()).collect())
}

/// A path without indices from an `element`, in that type's notation.
pub(super) fn pattern(element: &Type, member: &str) -> String {
    element.notation.map_or_else(|| member.to_owned(), |notation| notation.pattern(member))
}

/// A path with its indices left out, which stands for that member of every element: `blocks[].u`.
pub(super) fn without_indices(path: &str) -> String {
    let mut pieces = path.split('[');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |pattern, piece| {
        let rest = piece.trim_start_matches(|character: char| character.is_ascii_digit());
        pattern + "[" + if rest.starts_with(']') { rest } else { piece }
    })
}
