//! Gives blocks consecutive device addresses, so that a whole graph is one range to allocate and to copy.

#![forbid(unsafe_code)]

use crate::{
    DeviceAddress, ErrorKind,
    block::{Block, Status},
    error::Outcome,
    workers::{self, Workers},
};

/// The largest alignment of a type. A block's padding must fit its `lead`.
const MAX_ALIGN: usize = 1 << 15;

/// The alignment of a block on the device, and how far past it the block starts.
///
/// Large arrays get the alignment of a CUDA allocation, and medium ones keep up to 64 bytes of the host's. Every block
/// that keeps its layout also keeps its address modulo 16, so whatever is aligned inside it on the host stays so.
#[inline(always)]
fn alignment(block: &Block) -> (usize, usize) {
    let bytes = block.device_bytes();
    let by_size = if bytes < 256 {
        // No branch, since the sizes of small blocks follow no pattern.
        let is_wide = (bytes & 15 == 0) | ((bytes >= 16) & (block.element.align == 1));
        std::hint::select_unpredictable(is_wide, 2 * Block::GRANULE, Block::GRANULE)
    } else if bytes < 4096 {
        1 << block.host.0.trailing_zeros().clamp(4, 6)
    } else {
        256
    };
    let align = by_size.max(block.element.align);
    let residue = if block.element.codec.is_none() { block.host.0 & (align.min(16) - 1) } else { 0 };
    (align, residue & !(block.element.align - 1))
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
