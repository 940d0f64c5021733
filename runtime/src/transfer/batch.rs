//! Cuts a selection into batches, each of which fills one staging chunk.

#![forbid(unsafe_code)]

use std::ops::Range;

use crate::{
    DeviceAddress, HostAddress,
    describe::Mark,
    intervals,
    table::{Block, BlockId, Span, Table},
};

/// A stretch of a span, and where it lies in its batch's image.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub device: Range<DeviceAddress>,
    pub offset: usize,
    /// From its first block to the last of its span.
    pub blocks: Range<usize>,
}

impl Part {
    pub(super) fn bytes(&self) -> usize {
        self.device.end - self.device.start
    }
}

#[derive(Clone, Debug)]
pub(super) enum Batch {
    /// Goes through an image of `bytes`. That is more than a chunk only if one element is.
    Staged { parts: Vec<Part>, bytes: usize },
    /// Plain bytes that the driver takes from or to the host's own memory.
    Direct { host: HostAddress, device: DeviceAddress, bytes: usize },
}

/// Cuts spans into batches of about `target(position)` bytes. `is_direct` says whether a large plain host range skips staging.
pub(super) fn batches(
    table: &Table,
    spans: &[Span],
    target: impl Fn(usize) -> usize,
    is_direct: impl Fn(Range<HostAddress>) -> bool,
) -> Vec<Batch> {
    /// Below this, a driver call of its own costs more than staging.
    const DIRECT_BYTES: usize = 256 << 10;
    let (mut batches, mut parts, mut filled) = (Vec::new(), Vec::new(), 0usize);
    for span in spans {
        let (mut start, mut ids) = (span.start, span.first.index()..span.last.index() + 1);
        // The block that holds a device address of the span, or whose padding follows it.
        let holder = |ids: &Range<usize>, address: DeviceAddress| {
            ids.start
                + table.blocks.items[ids.clone()].partition_point(|block| block.device <= address).saturating_sub(1)
        };
        while start < span.end {
            let block = &table[BlockId::new(ids.start)];
            let held = intervals::intersection(&block.device_range(), &(start..span.end));
            let (host, bytes) = (block.host + (held.start - block.device), held.end - held.start);
            if bytes >= DIRECT_BYTES && is_plain(table, block) && is_direct(host..host + bytes) {
                batches.push(Batch::Direct { host, device: held.start, bytes });
                ids.start += 1;
                start = if ids.is_empty() { span.end } else { table[BlockId::new(ids.start)].device };
                continue;
            }
            // The image keeps device addresses modulo 16, so that scattered copies can use wide accesses.
            let offset = filled + (start.0.wrapping_sub(filled) & 15);
            // Cuts fall between words, so that a download which fails halfway leaves no number half written.
            let limit = (start.0 + target(batches.len()).saturating_sub(offset)) / Block::GRANULE * Block::GRANULE;
            let mut end = DeviceAddress(limit).clamp(start, span.end);
            if end < span.end {
                let block = &table[BlockId::new(holder(&ids, end))];
                let whole = indivisible(table, block, end);
                end = if whole.start > start || !parts.is_empty() {
                    whole.start.max(start)
                } else {
                    whole.end.min(span.end)
                };
            }
            if end > start {
                parts.push(Part { device: start..end, offset, blocks: ids.clone() });
                filled = offset + (end - start);
            }
            if end < span.end {
                batches.push(Batch::Staged { parts: std::mem::take(&mut parts), bytes: std::mem::take(&mut filled) });
                ids.start = holder(&ids, end);
            }
            start = end;
        }
    }
    batches.extend((!parts.is_empty()).then_some(Batch::Staged { parts, bytes: filled }));
    batches
}

fn is_plain(table: &Table, block: &Block) -> bool {
    block.mark_count == 0
        && block.element.codec.is_none()
        && (table.attachments.is_empty() || table.attached(block, &(0..block.device_bytes())).is_empty())
}

/// The bytes around a device address that must stay in one batch: an encoded element, or a mark.
fn indivisible(table: &Table, block: &Block, address: DeviceAddress) -> Range<DeviceAddress> {
    if !block.device_range().contains(&address) {
        return address..address + 1;
    }
    let (offset, size) = (address - block.device, block.element.device_size);
    let around = match block.element.codec {
        Some(_) => offset / size * size..(offset / size + 1) * size,
        None => Mark::widen(table.marks_in(block, &(offset..offset + 1)), offset..offset + 1),
    };
    block.device + around.start..block.device + around.end
}
