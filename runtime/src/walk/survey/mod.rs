//! Records a graph as it is today, without looking at the table.
//!
//! A survey writes blocks and marks as the table keeps them, so a graph whose objects overlap nothing needs no second
//! copy of either. Links to one object share its block, and links into a long array make none. Whatever else overlaps,
//! `plan` sorts out.

mod alone;
mod record;
mod together;
mod waves;

use std::ops::Range;

use super::{Arrival, STEP_BYTES, Scope, Step, Walk};
use crate::{
    block::{Block, BlockId, Elements, Status},
    describe::{Findings, Kind, Mark, Object},
    error::Outcome,
};

/// A tag of a block: its offset, and the bytes whose meaning it decides.
#[derive(Clone, Debug)]
pub(crate) struct Variant {
    pub block: u32,
    pub tag: usize,
    pub extent: Range<usize>,
}

/// Whether a survey keeps variants. Only the revision of a present block needs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variants {
    Kept,
    Dropped,
}

/// The lengths of the lists that a survey and the table have in common.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lengths {
    pub blocks: usize,
    pub marks: usize,
    pub elements: usize,
}

/// A graph as flat arrays.
#[derive(Default)]
pub(crate) struct Survey {
    /// The scope's starts, then the targets of links in the order they were met. See [`Block::surveyed`].
    pub blocks: Vec<Block>,
    /// Its marks, views and constants. A link's payload is a block, and its objects are only scratch.
    pub findings: Findings,
    pub elements: Vec<Elements>,
    /// Sorted by block.
    pub variants: Vec<Variant>,
    /// A link points past the start of its target.
    pub is_displaced: bool,
    /// Links to described objects. An update may take a step for each, and must not fail for want of that memory.
    steps: usize,
}

impl Survey {
    pub(crate) fn of(walk: &mut Walk<'_>, scope: &Scope, variants: Variants) -> Outcome<Self> {
        let mut survey = Self::default();
        survey.extend(walk, scope, variants).map(|()| survey)
    }

    /// Adds the graph behind the blocks, marks and elements that it has.
    pub(crate) fn extend(&mut self, walk: &mut Walk<'_>, scope: &Scope, variants: Variants) -> Outcome<()> {
        walk.has_steps = false;
        alone::Surveyor::start(self, scope, variants)?.run(walk)
    }

    pub(crate) fn lengths(&self) -> Lengths {
        Lengths { blocks: self.blocks.len(), marks: self.findings.marks.len(), elements: self.elements.len() }
    }

    fn bytes(&self) -> usize {
        let rare = size_of_val(&self.findings.views[..]) + size_of_val(&self.variants[..]);
        self.lengths().bytes() + rare + self.steps * STEP_BYTES
    }

    #[inline]
    pub(crate) fn object(&self, position: usize) -> Object {
        self.blocks[position].surveyed_object()
    }

    /// The marks of an object, with offsets from its start.
    #[inline]
    pub(crate) fn marks(&self, position: usize) -> &[Mark] {
        &self.findings.marks[self.blocks[position].marks()]
    }

    /// Whether this appearance of an object says what its bytes are. Repeats do not.
    pub(crate) fn speaks(&self, position: usize) -> bool {
        !self.blocks[position].status.contains(Status::REPEAT)
    }

    /// The position of the object that a link leads into, and what it reaches there.
    #[inline]
    pub(crate) fn reach(&self, mark: Mark) -> Option<(usize, Object)> {
        match mark.kind() {
            Kind::Link => Some((mark.payload as usize, self.object(mark.payload as usize))),
            Kind::Elements => {
                let elements = self.elements[mark.payload as usize];
                Some((elements.target.index(), elements.of(&self.object(elements.target.index()))))
            }
            _ => None,
        }
    }

    /// A step for each object, as an ordinary walk would have taken it. Those that it would not visit have no elements.
    pub(super) fn steps(&self, scope: &Scope) -> Vec<Step> {
        let step = |(position, block): (usize, &Block)| {
            let object = Object { count: 0, ..block.surveyed_object() };
            let arrival = if position < scope.starts.len() { Arrival::Start } else { Arrival::Any };
            Step { object, parent: position as u32, tag: 0, arrival }
        };
        let mut steps = Vec::from_iter(self.blocks.iter().enumerate().map(step));
        for (position, block) in self.blocks.iter().enumerate() {
            let is_reached = position < scope.starts.len() || (steps[position].parent as usize) < position;
            if is_reached && block.element.is_walked() && self.speaks(position) {
                steps[position].object.count = block.count;
                for (target, _) in self.marks(position).iter().filter_map(|&mark| self.reach(mark)) {
                    if target >= scope.starts.len() {
                        steps[target].parent = steps[target].parent.min(position as u32);
                    }
                }
            }
        }
        steps
    }
}

/// How the positions that blocks and marks refer to change when their lists move.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shift {
    /// Blocks before this one stay where they are.
    first_block: u32,
    blocks: u32,
    marks: u32,
    elements: u32,
    views: u32,
    constants: u32,
}

impl Shift {
    /// For lists that start at `from`, and will start at zero.
    pub(crate) fn to_front(from: Lengths) -> Self {
        let [blocks, marks, elements] =
            [from.blocks, from.marks, from.elements].map(|length| (length as u32).wrapping_neg());
        Self { blocks, marks, elements, ..Self::default() }
    }

    #[inline]
    fn id(self, id: u32) -> u32 {
        if id < self.first_block { id } else { id.wrapping_add(self.blocks) }
    }

    #[inline]
    pub(crate) fn block(self, block: Block) -> Block {
        Block { first_mark: block.first_mark.wrapping_add(self.marks), ..block }
    }

    #[inline]
    pub(crate) fn mark(self, mark: Mark) -> Mark {
        let payload = match mark.kind() {
            Kind::Link => self.id(mark.payload),
            Kind::Elements => mark.payload.wrapping_add(self.elements),
            Kind::View => mark.payload + self.views,
            Kind::Constant => mark.payload + self.constants,
            _ => mark.payload,
        };
        mark.with_payload(payload)
    }

    #[inline]
    pub(crate) fn elements(self, elements: Elements) -> Elements {
        Elements { target: BlockId(self.id(elements.target.0)), ..elements }
    }
}
