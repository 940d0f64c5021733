//! The patterns in guard bytes and in created data, and writes just outside a block.

use std::ops::Range;

use super::{FindingKind, Inspection};
use crate::{
    DeviceAddress,
    describe::Type,
    observe::{
        Finding,
        images::{OnDevice, Window},
    },
    table::{Block, Status},
};

/// A NaN as a double and as two floats, so that a kernel which reads it spoils its results visibly.
const PATTERN: u64 = 0x7ffb_dead_7ffb_adfb;

/// A NaN too, but a signaling one as a double and as the first float. Arithmetic changes it, so `+=` leaves a trace.
const GUARD_WORD: u64 = 0x7ff3_dead_7fb3_adfb;

pub(super) fn pattern(range: Range<DeviceAddress>) -> Vec<u8> {
    let bytes = range.end - range.start;
    let mut image = PATTERN.rotate_right(8 * (range.start.0 % 8) as u32).to_le_bytes().repeat(bytes.div_ceil(8));
    image.truncate(bytes);
    image
}

/// The guards that a transfer of `window` overwrites: the one before the block, and the one after it.
fn guards(block: &Block, window: &Range<usize>) -> [Option<DeviceAddress>; 2] {
    let is_guarded = block.status.contains(Status::GUARDED) && block.storage().is_some();
    let before = (is_guarded && window.start == 0).then(|| DeviceAddress(block.device.0 - Block::GUARD));
    [before, (is_guarded && window.end == block.device_bytes()).then(|| block.device_range().end)]
}

impl Inspection<'_> {
    /// Has the guards beside a window written when the call ends.
    pub(super) fn restore_guards(&mut self, (id, window): &Window) {
        let words = guards(&self.table[*id], window).into_iter().flatten();
        let words = words.flat_map(|guard| (0..Block::GUARD).step_by(8).map(move |offset| guard + offset));
        self.patches.extend(words.map(|address| (address, DeviceAddress(GUARD_WORD as usize))));
    }

    /// Reports a write to the guards beside a window, and restores them so that it is reported once.
    pub(super) fn check_guards(&mut self, window @ (id, range): &Window, device: &OnDevice<'_>) {
        let block = &self.table[*id];
        let is_changed = |held: &[u8], byte: &usize| held[*byte] != GUARD_WORD.to_le_bytes()[byte % 8];
        let [before, after] = guards(block, range);
        let after = after.and_then(|_| (0..Block::GUARD).find(|byte| is_changed(device.after, byte)));
        let before = before.and_then(|_| {
            let held = &device.before[device.before.len() - Block::GUARD..];
            (0..Block::GUARD).rfind(|byte| is_changed(held, byte))
        });
        let (offset, side) = match (after, before) {
            (Some(byte), _) => ((block.device_bytes() + byte) as isize, "after its end"),
            (None, Some(byte)) => (byte as isize - Block::GUARD as isize, "before its start"),
            (None, None) => return,
        };
        self.restore_guards(window);
        self.report_at(FindingKind::OutOfBounds, self.record.origin, self.labels.of(*id), |this| {
            let (outlines, index) = (this.outlines, offset.div_euclid(block.element.device_size as isize));
            let tour = this.tour();
            let array = tour.find(*id, 0).map_or_else(String::new, |stop| tour.path(outlines, stop));
            let (unit, since) =
                (if block.element == Type::bytes() { "byte" } else { "element" }, this.checker.shadows[id].origin);
            let text = format!(
                "was overrun after {since}: a kernel wrote {side}, at {unit} {index} counted from 0, and it has {}. \
                 Check the kernel's bounds.",
                block.count
            );
            Finding { since: Some(since), ..this.finding(FindingKind::OutOfBounds, array, text) }
        });
    }
}
