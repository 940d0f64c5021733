//! Goes through the blocks of a batch, and fetches their memory ahead of time.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::{batch::Part, copy::STREAMING_BYTES};
use crate::{
    DeviceAddress, HostAddress,
    describe::Mark,
    intervals,
    table::{Block, BlockId, Table},
    workers,
};

/// A pointer attached by hand: its offset in its block, and its value on the device.
pub(super) type Attached = (usize, DeviceAddress);

/// The window of one block that a batch holds.
pub(super) struct Segment<'a> {
    pub id: BlockId,
    pub block: &'a Block,
    pub window: Range<usize>,
    /// Where the window lies in the image.
    pub offset: usize,
    /// The marks in the window, and the position of the first among the table's.
    pub marks: &'a [Mark],
    pub first_mark: usize,
    pub attached: &'a [Attached],
}

/// After a block of this size, all of the next [`BYTES_AHEAD`] are fetched. Smaller ones only get their first line.
const SEVERAL_LINES: usize = 192;
const BYTES_AHEAD: usize = 4096;

/// Calls `each` with every segment of a batch, whose image lies at `image`.
#[inline(always)]
pub(super) fn for_each<E>(
    table: &Table,
    parts: &[Part],
    image: HostAddress,
    mut each: impl FnMut(Segment<'_>) -> Result<(), E>,
) -> Result<(), E> {
    for part in parts {
        let (blocks, Range { start, end }) = (&table.blocks.items[part.blocks.clone()], part.device.clone());
        // With attachments, no block takes the short way.
        let whole_until = if table.attachments.is_empty() { end } else { start };
        let mut fetched = 0;
        for (position, block) in blocks.iter().enumerate() {
            workers::read_ahead(block);
            // Small blocks lie all over the heap, but their addresses are known well ahead.
            if let Some(ahead) =
                blocks.get(position + workers::PREFETCH_DISTANCE).filter(|ahead| ahead.element.has_data())
            {
                ahead.object().prefetch();
            }
            let (id, bytes) = (BlockId::new(part.blocks.start + position), block.device_bytes());
            if block.device >= start && block.device + bytes <= whole_until {
                if bytes >= SEVERAL_LINES {
                    fetched = fetch_ahead(part, blocks, position, fetched, image);
                }
                let (offset, marks) = (part.offset + (block.device - start), table.marks_of(block));
                each(Segment {
                    id,
                    block,
                    window: 0..bytes,
                    offset,
                    marks,
                    first_mark: block.first_mark as usize,
                    attached: &[],
                })?;
            } else if block.device < end {
                cut(table, part, id, &mut each)?;
            } else {
                break;
            }
        }
    }
    Ok(())
}

#[inline(never)]
fn cut<E>(
    table: &Table,
    part: &Part,
    id: BlockId,
    each: &mut dyn FnMut(Segment<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let block = &table[id];
    let held = intervals::intersection(&block.device_range(), &part.device);
    if held.is_empty() {
        return Ok(());
    }
    let (window, offset) =
        (held.start - block.device..held.end - block.device, part.offset + (held.start - part.device.start));
    let positions = Mark::touching(table.marks_of(block), &window);
    let (first_mark, marks) = (block.first_mark as usize + positions.start, &table.marks_of(block)[positions]);
    let attached = &if table.attachments.is_empty() { Vec::new() } else { table.attached(block, &window) };
    each(Segment { id, block, window, offset, marks, first_mark, attached })
}

/// Fetches both ends of the blocks that start soon after the one at `position`, unless they come before the one at
/// `fetched`. Returns the first that it has left.
fn fetch_ahead(part: &Part, blocks: &[Block], position: usize, fetched: usize, image: HostAddress) -> usize {
    let limit = part.device.end.min(blocks[position].device_range().end + BYTES_AHEAD);
    let mut next = fetched.max(position + 1);
    while let Some(block) = blocks.get(next).filter(|block| block.device < limit) {
        let staged = image + part.offset + (block.device - part.device.start);
        // A long copy finds its own pace, and may not want its destination in the cache.
        let bytes = Some(block.device_bytes()).filter(|&bytes| bytes < STREAMING_BYTES).unwrap_or(0).min(BYTES_AHEAD);
        for line in (0..bytes).step_by(64) {
            workers::prefetch(block.host + line);
            workers::prefetch(staged + line);
        }
        next += 1;
    }
    next
}
