//! Describes objects, and gives each of their links a block: a new one, or one that is known already.

use std::ops::Range;

use super::{Survey, Variant, Variants};
use crate::{
    ErrorKind, HostAddress,
    block::{Block, BlockId, Elements, Status},
    describe::{Flow, Kind, Mark, Object, Surroundings, Traversal},
    error::{Failure, Outcome},
    intervals, limits,
    walk::{Scope, visited},
    workers,
};

/// An array with this many elements is worth looking in for the targets of other links.
const LONG_ARRAY: usize = 1024;

/// A link to more described elements than this is followed even if its array is. An update of some parts may have to
/// follow it, and a graph in which that would take too long must be refused when it enters.
const SHORT_STRETCH: usize = 16;

/// What stays the same during one level of a survey.
pub(super) struct Terms<'a> {
    pub scope: &'a Scope,
    /// The block of the scope's first start.
    pub first_start: u32,
    pub variants: Variants,
    /// Long arrays from earlier levels, by address.
    pub arrays: Vec<(Object, BlockId)>,
}

/// How much of its target a link reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Hold {
    Whole,
    Part,
}

/// The blocks that were found before those of a recorder, and the set of all that have been met.
pub(super) trait Earlier {
    /// How many there are. The recorder's own blocks are numbered from here.
    fn count(&self) -> u32;

    /// The object of any block, if `own` are the recorder's.
    fn object(&self, id: u32, own: &[Block]) -> Object;

    /// The block that has been given to a described object, or to one that differs only in its displacement. If there is
    /// none, the object is about to become the next of `own`.
    fn meet(&mut self, object: &Object, own: &[Block]) -> Option<u32>;

    /// Counts a link to a block that has one already.
    fn link_again(&mut self, id: u32, hold: Hold, own: &mut [Block]);
}

/// The blocks that the next level takes over.
#[derive(Default)]
pub(super) struct Frontier {
    /// Those to be described.
    pub ids: Vec<u32>,
    /// One of them holds cells, so their level must stay on the calling thread.
    pub has_cells: bool,
    /// One of them has more than one element.
    pub has_arrays: bool,
    pub long_arrays: Vec<u32>,
}

/// One thread's part in a survey.
pub(super) struct Recorder {
    pub next: Frontier,
    /// Blocks that were given out lately, each beside a hash of its address. One that has since been given to another
    /// object only costs a comparison.
    recent: [(u32, u32); 64],
}

impl Recorder {
    pub(super) fn new() -> Self {
        Self { next: Frontier::default(), recent: [(0, u32::MAX); 64] }
    }

    /// Gives a start its block. Links may only share it if the scope holds all of it.
    pub(super) fn start(&mut self, survey: &mut Survey, object: &Object, hold: Hold, earlier: &mut impl Earlier) {
        if hold == Hold::Whole && object.element.is_walked() && !object.flow.contains(Flow::SOLE) {
            earlier.meet(object, &survey.blocks);
        }
        let (arrays, id) = (self.next.long_arrays.len(), self.add(&mut survey.blocks, object, 0));
        survey.blocks[id as usize].referrers = 0;
        if hold == Hold::Part {
            self.next.long_arrays.truncate(arrays);
        }
    }

    /// Appends the marks of some elements of the object in block `id`, and the blocks that they lead to.
    ///
    /// # Safety
    /// The object is alive, and nothing writes to it.
    #[inline(always)]
    pub(super) unsafe fn visit(
        &mut self,
        survey: &mut Survey,
        (id, object, elements): (u32, &Object, Range<usize>),
        (terms, surroundings): (&Terms<'_>, Surroundings<'_>),
        earlier: &mut impl Earlier,
    ) -> Outcome<()> {
        let Survey { blocks, findings, elements: parts, variants, is_displaced, steps } = survey;
        let first_mark = findings.marks.len();
        findings.objects.clear();
        // SAFETY: passed on to the caller.
        unsafe { object.describe(elements.clone(), findings, surroundings) }
            .map_err(|flaw| Failure::flaw(*object, flaw))?;

        let first_target = terms.first_start + terms.scope.starts.len() as u32;
        if id < first_target || terms.scope.has_exclusions() {
            let start = (id < first_target).then(|| (id - terms.first_start) as usize);
            cut_links(&mut findings.marks[first_mark..], terms.scope.windows_within(object, start, elements));
        }
        for mark in findings.marks[first_mark..].iter_mut().filter(|mark| mark.kind() == Kind::Link) {
            let target = &findings.objects[mark.payload as usize];
            *steps += usize::from(target.element.is_walked());
            // Nothing else leads to what the root alone owns.
            if !target.flow.contains(Flow::SOLE) {
                if let Some(known) = within_an_array(&terms.arrays, *mark, target, parts, blocks, earlier) {
                    *mark = known;
                    continue;
                }
                if let Some((id, extra)) = self.known(target, blocks, earlier) {
                    *mark = mark.with_payload(if extra == target.extra {
                        earlier.link_again(id, Hold::Whole, blocks);
                        id
                    } else {
                        add_repeat(blocks, target, earlier.count())
                    });
                    continue;
                }
            }
            if is_far_too_long(target) {
                return Err(Failure::at(*object, mark.offset(), ErrorKind::Unreadable(target.host_range())));
            }
            *is_displaced |= target.displacement() != 0;
            *mark = mark.with_payload(self.add(blocks, target, earlier.count()));
        }

        if !findings.variants.is_empty() {
            let kept = findings.variants.drain(..).filter(|_| terms.variants == Variants::Kept);
            variants.extend(kept.map(|(tag, extent)| Variant { block: id - terms.first_start, tag, extent }));
        }
        Ok(())
    }

    /// The block of an object that has been met before, and the `extra` that it was met with.
    #[inline(always)]
    fn known(&mut self, object: &Object, own: &[Block], earlier: &mut impl Earlier) -> Option<(u32, usize)> {
        let hash = (object.address.0 as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let (recent, next) = (&mut self.recent[(hash >> 58) as usize], earlier.count() + own.len() as u32);
        if recent.0 == (hash >> 26) as u32 && recent.1 < next {
            let other = earlier.object(recent.1, own);
            if visited::is_repeat(&other, object) {
                return Some((recent.1, other.extra));
            }
        }
        let met = if object.element.is_walked() { earlier.meet(object, own) } else { None };
        *recent = ((hash >> 26) as u32, met.unwrap_or(next));
        met.map(|id| (id, earlier.object(id, own).extra))
    }

    /// Makes a new block, after `earlier` others, and returns its id.
    #[inline(always)]
    fn add(&mut self, own: &mut Vec<Block>, object: &Object, earlier: u32) -> u32 {
        let id = earlier + own.len() as u32;
        workers::push(own, Block::surveyed(object));
        if object.element.is_walked() {
            self.next.has_cells |= object.element.traversal == Traversal::CallingThread;
            self.next.has_arrays |= object.count > 1;
            self.next.ids.push(id);
        }
        // A link to all of the array shares its block, and would share a displacement too.
        if object.count >= LONG_ARRAY && object.element.row_element.is_none() && object.extra == 0 {
            self.next.long_arrays.push(id);
        }
        id
    }
}

/// Makes null the links outside `windows`.
fn cut_links(marks: &mut [Mark], windows: Option<Vec<Range<usize>>>) {
    let Some(windows) = windows else { return };
    for mark in marks.iter_mut().filter(|mark| mark.kind() == Kind::Link) {
        if !intervals::contains(&windows, mark.offset()) {
            *mark = mark.with(Kind::Null, 0);
        }
    }
}

/// Makes a block that is not described, since another stands for the same object.
#[cold]
fn add_repeat(own: &mut Vec<Block>, object: &Object, earlier: u32) -> u32 {
    let block = Block::surveyed(object);
    workers::push(own, Block { status: block.status | Status::REPEAT, ..block });
    earlier + own.len() as u32 - 1
}

/// The mark for a link whose target is some elements of a long array, and is reached in no way that the array is not.
#[inline(always)]
fn within_an_array(
    arrays: &[(Object, BlockId)],
    link: Mark,
    target: &Object,
    parts: &mut Vec<Elements>,
    own: &mut [Block],
    earlier: &mut impl Earlier,
) -> Option<Mark> {
    let (array, id) = arrays[..arrays.partition_point(|(array, _)| array.address <= target.address)].last()?;
    if end_of(target) > end_of(array) || target.flow.contains(Flow::ALLOCATION) || !array.flow.covers(target.flow) {
        return None;
    }
    if target.may_need_more_alignment_than(array) {
        return None;
    }
    let elements = Elements::new(*id, array, target)?;
    if target.count == array.count {
        earlier.link_again(id.0, Hold::Whole, own);
        return Some(link.with_payload(id.0));
    }
    if target.count > SHORT_STRETCH && target.element.is_walked() {
        return None;
    }
    earlier.link_again(id.0, Hold::Part, own);
    workers::push(parts, elements);
    Some(link.with(Kind::Elements, parts.len() as u32 - 1))
}

#[inline]
fn end_of(object: &Object) -> HostAddress {
    object.host_range().end
}

/// Counts more links to a block.
#[inline]
pub(super) fn count_links(block: &mut Block, links: u32, hold: Hold) {
    block.referrers += links;
    if hold == Hold::Part {
        block.status |= Status::PARTLY_HELD;
    }
}

/// Whether an array's length takes it out of the process's memory.
#[inline]
pub(super) fn is_far_too_long(object: &Object) -> bool {
    let range = object.host_range();
    range.end - range.start >= limits::LARGE && object.is_read() && limits::leaves_the_process(&range)
}
