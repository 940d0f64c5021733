//! Gives blocks consecutive device addresses, so that a whole graph is one range to allocate and to copy.

#![forbid(unsafe_code)]

use crate::{
    DeviceAddress, ErrorKind,
    block::{Block, Status},
    error::Outcome,
    workers::Workers,
};

/// The largest alignment of a type. A block's padding must fit its `lead`.
const MAX_ALIGN: usize = 1 << 15;

/// The alignment of a block on the device, and how far past it the block starts.
///
/// Large arrays get the alignment of a CUDA allocation, and medium ones keep up to 64 bytes of the host's. Every block
/// that keeps its layout also keeps its address modulo 16, so whatever is aligned inside it on the host stays so.
#[inline]
fn alignment(block: &Block) -> (usize, usize) {
    let (bytes, host_align) = (block.device_bytes(), 1 << block.host.0.trailing_zeros().min(6));
    let by_size = match bytes {
        4096.. => 256,
        256.. => host_align.max(16),
        // No branch, since the sizes of small blocks follow no pattern.
        _ => Block::GRANULE << usize::from(bytes.is_multiple_of(16) | ((bytes >= 16) & (block.element.align == 1))),
    };
    let align = by_size.max(block.element.align);
    let residue = if block.element.codec.is_none() { block.host.0 & (align.min(16) - 1) } else { 0 };
    (align, residue & !(block.element.align - 1))
}

/// Where a block starts if it is placed at `cursor`, and where the next may be.
#[inline]
fn advance(cursor: usize, block: &Block) -> (usize, usize) {
    let ((align, residue), cursor) = (alignment(block), cursor + block.guard());
    let start = cursor + (residue.wrapping_sub(cursor) & (align - 1));
    (start, (start + block.device_bytes()).next_multiple_of(Block::GRANULE) + block.guard())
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
                statuses |= block.status;
                if needs_storage(block) {
                    (bytes, align) = (advance(bytes, block).1, align.max(alignment(block).0));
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
                let (start, next) = advance(cursor, block);
                (block.device, block.lead) = (base + start, (start - end) as u16);
                block.status |= Status::PLACED;
                (cursor, end) = (next, next);
            }
        });
    }
}
