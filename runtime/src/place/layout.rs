//! Gives blocks consecutive device addresses, so that a whole graph is one range to allocate and to copy; or, where room is
//! short, those of the holes that earlier blocks have left.

#![forbid(unsafe_code)]

use std::hint::select_unpredictable;

use super::Pool;
use crate::{
    DeviceAddress, ErrorKind,
    backend::Fault,
    block::{Block, Status},
    describe::{Flow, MAX_ALIGN},
    error::Outcome,
    workers::{self, Workers},
};

/// What `malloc` guarantees, and the widest load of a kernel needs.
const MALLOC_ALIGN: usize = 16;

/// The alignment of a CUDA allocation.
const CUDA_ALIGN: usize = 256;

/// The most of the host's alignment that a container with its own allocator keeps: a page.
const ALLOCATOR_ALIGN: usize = 4096;

/// The alignment of a block on the device, and how far past it the block starts.
///
/// A block that keeps its layout keeps its address modulo 16, so whatever is aligned inside it on the host stays so,
/// unless its description asks for more. Large arrays get the alignment of a CUDA allocation.
#[inline(always)]
fn alignment(block: &Block) -> (usize, usize) {
    let (bytes, flow) = (block.device_bytes(), block.unplaced_flow());
    let required = block.element.align.max(flow.asked_alignment());
    let keeps_layout = block.element.codec.is_none();
    // No branches, since the sizes and kinds of small blocks follow no pattern.
    let least = select_unpredictable(keeps_layout | bytes.is_multiple_of(MALLOC_ALIGN), MALLOC_ALIGN, Block::GRANULE);
    let least = select_unpredictable(bytes >= 4096, CUDA_ALIGN, least);
    let of_host = 1 << (block.host.0 | kept_alignment(bytes, flow, keeps_layout)).trailing_zeros();
    let residue = select_unpredictable(keeps_layout, block.host.0 % MALLOC_ALIGN, 0);
    (required.max(least).max(of_host), residue & !(required - 1))
}

/// The most of its host alignment that a block keeps. Much of that is an accident, and would only cost padding.
#[inline(always)]
fn kept_alignment(bytes: usize, flow: Flow, keeps_layout: bool) -> usize {
    let by_size = select_unpredictable(bytes >= 256, 64, 1);
    // A raw pointer may come from `aligned_alloc`, but no aligned access to an array is wider than the array.
    let of_unknown = 2 << (bytes.clamp(2, CUDA_ALIGN) - 1).ilog2();
    let kept = select_unpredictable(keeps_layout & !flow.contains(Flow::DEFAULT_ALLOCATOR), of_unknown, by_size);
    select_unpredictable(flow.contains(Flow::OWN_ALLOCATOR), ALLOCATOR_ALIGN, kept)
}

/// Where a block starts if it is placed at `cursor`, and where the next may be.
#[inline(always)]
fn advance(cursor: usize, block: &Block, (align, residue): (usize, usize)) -> (usize, usize) {
    let cursor = cursor + block.guard();
    let start = cursor + (residue.wrapping_sub(cursor) & (align - 1));
    (start, Block::rounded(start + block.device_bytes()) + block.guard())
}

fn needs_storage(block: &Block) -> bool {
    !block.status.contains(Status::SHARED)
}

/// The room that some blocks need.
pub(crate) struct Layout {
    pub bytes: usize,
    pub align: usize,
    /// The union of the blocks' statuses.
    pub statuses: Status,
    /// For each stretch of blocks: how many it has, where the stretch before it ends, and its aligned start.
    stretches: Vec<(usize, usize, usize)>,
}

impl Layout {
    pub(crate) fn of(blocks: &[Block], workers: &Workers) -> Outcome<Self> {
        let measured = workers.map(workers.split(blocks.len()), |range| {
            let (mut bytes, mut align, mut statuses) = (0, Block::GRANULE, Status::empty());
            for block in &blocks[range.clone()] {
                workers::read_ahead(block);
                statuses |= block.status;
                if needs_storage(block) {
                    let alignment = alignment(block);
                    (bytes, align) = (advance(bytes, block, alignment).1, align.max(alignment.0));
                }
            }
            (range.len(), bytes, align, statuses)
        });
        let mut layout = Self { bytes: 0, align: Block::GRANULE, statuses: Status::empty(), stretches: Vec::new() };
        for (count, bytes, align, statuses) in measured {
            layout.statuses |= statuses;
            let start = if bytes == 0 { layout.bytes } else { layout.bytes.next_multiple_of(align) };
            layout.stretches.push((count, layout.bytes, start));
            (layout.bytes, layout.align) = (start + bytes, layout.align.max(align));
        }
        if layout.align > MAX_ALIGN {
            return Err(ErrorKind::Limit { what: "bytes of alignment", limit: MAX_ALIGN }.into());
        }
        Ok(layout)
    }

    /// Places the measured blocks in the allocation at `base`. Each owns the padding before it.
    pub(crate) fn assign(self, mut blocks: &mut [Block], base: DeviceAddress, workers: &Workers) {
        let tasks = self.stretches.into_iter().map(|(count, end, start)| (blocks.split_off_mut(..count), end, start));
        workers.map(tasks.collect(), |(stretch, mut end, mut cursor)| {
            for block in stretch.into_iter().flatten().filter(|block| needs_storage(block)) {
                workers::read_ahead(block);
                let (start, next) = advance(cursor, block, alignment(block));
                (block.device, block.lead) = (base + start, (start - end) as u16);
                block.status |= Status::PLACED;
                (cursor, end) = (next, next);
            }
        });
    }
}

/// Places blocks one by one, so that they fill the pool's holes. If one does not fit, none is placed.
pub(crate) fn scatter(blocks: &mut [Block], pool: &mut Pool) -> Result<(), Fault> {
    let mut places = Vec::new();
    for block in blocks.iter().filter(|block| needs_storage(block)) {
        let alignment = alignment(block);
        let (lead, bytes) = advance(0, block, alignment);
        match pool.allocate_anywhere(bytes, alignment.0) {
            Ok(start) => places.push((start..start + bytes, lead)),
            Err(fault) => {
                places.into_iter().for_each(|(range, _)| pool.release(range));
                return Err(fault);
            }
        }
    }
    for (block, (range, lead)) in blocks.iter_mut().filter(|block| needs_storage(block)).zip(places) {
        (block.device, block.lead) = (range.start + lead, lead as u16);
        block.status |= Status::PLACED;
    }
    Ok(())
}
