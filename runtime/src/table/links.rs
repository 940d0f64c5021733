//! What recorded marks mean: where a link leads, and what the device holds in its place.

use std::ops::Range;

use super::{BlockId, Elements, Status, Table};
use crate::{
    DeviceAddress,
    describe::{Findings, Form, Kind, Mark, Object, View},
};

/// The device's value of a link, view or constant. The mark's width says how many words count.
pub(crate) type Words = [usize; 3];

/// What does not fit in a mark's payload.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Detail {
    Vacant,
    /// A link to `object`, which is neither the whole block `target` nor some of its elements.
    Inner {
        target: BlockId,
        object: Object,
    },
    /// A view, which is the word at `offset` in `holder`.
    View {
        view: View,
        target: Option<BlockId>,
        holder: BlockId,
        offset: usize,
    },
    Constant(u64),
}

impl Table {
    #[inline]
    pub(crate) fn detail(&self, mark: Mark) -> &Detail {
        &self.details.items[mark.payload as usize]
    }

    /// The block that a link keeps alive.
    #[inline]
    pub(crate) fn target(&self, mark: Mark) -> Option<BlockId> {
        match mark.kind() {
            Kind::Link => Some(BlockId(mark.payload)),
            Kind::Elements => Some(self.elements.items[mark.payload as usize].target),
            Kind::Inner => self.reach(mark).map(|(target, _)| target),
            _ => None,
        }
    }

    /// The block that a link leads into, and the object that it reached when it was recorded.
    #[inline]
    pub(crate) fn reach(&self, mark: Mark) -> Option<(BlockId, Object)> {
        match mark.kind() {
            Kind::Link => Some((BlockId(mark.payload), self[BlockId(mark.payload)].object())),
            Kind::Elements => {
                let elements = self.elements.items[mark.payload as usize];
                Some((elements.target, elements.of(&self[elements.target].object())))
            }
            Kind::Inner => match *self.detail(mark) {
                Detail::Inner { target, object } => Some((target, object)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a recorded mark says the same as one that a description has just shown at the same place. A link
    /// comes with its `target`.
    #[inline]
    pub(crate) fn agrees(&self, recorded: Mark, shown: Mark, target: Option<&Object>, findings: &Findings) -> bool {
        if recorded.range() != shown.range() {
            return false;
        }
        if let Some(now) = target {
            return self.reach(recorded).is_some_and(|(target, then)| {
                now.is(then.address, then.count, then.element)
                    && now.displacement() == then.displacement()
                    && !self[target].status.contains(Status::ORPHANED)
            });
        }
        let payload = shown.payload as usize;
        match (shown.kind(), recorded.kind()) {
            (shown, recorded) if shown != recorded => false,
            (Kind::View, _) => {
                matches!(self.detail(recorded), Detail::View { view, .. } if *view == findings.views[payload])
            }
            (Kind::Constant, _) => {
                matches!(self.detail(recorded), Detail::Constant(value) if *value == findings.constants[payload])
            }
            (Kind::Shape, _) => ({ recorded.payload } == { shown.payload }),
            _ => true,
        }
    }

    /// What the device holds in place of a link, view or constant.
    #[inline(always)]
    pub(crate) fn words(&self, mark: Mark) -> Words {
        let (start, count, bytes) = if mark.kind() == Kind::Link {
            let target = &self[BlockId(mark.payload)];
            // Neighbouring links tend to lead to neighbouring blocks.
            crate::workers::read_ahead(target);
            (target.device, target.count, target.device_bytes())
        } else if mark.kind() == Kind::Null {
            return [0; 3];
        } else if mark.kind() == Kind::Elements {
            let Elements { target, first, count } = self.elements.items[mark.payload as usize];
            let (target, count) = (&self[target], count as usize);
            (target.device + first as usize * target.element.device_size, count, count * target.element.device_size)
        } else {
            self.detailed_target(mark)
        };
        let end = start.0 + bytes;
        [start.0, if mark.width() == Form::Slice.width() { count } else { end }, end]
    }

    /// Where a mark with a detail leads on the device, to how many elements and to how many bytes.
    fn detailed_target(&self, mark: Mark) -> (DeviceAddress, usize, usize) {
        match mark.kind().is_word().then(|| *self.detail(mark)) {
            Some(Detail::Inner { target, object }) => {
                let start = self[target].translate(object.address).unwrap_or_default();
                (start + object.displacement(), object.count, object.device_bytes())
            }
            Some(Detail::View { view, target, .. }) => (self.view_value(view, target), 0, 0),
            Some(Detail::Constant(value)) => (DeviceAddress(value as usize), 0, 0),
            Some(Detail::Vacant) | None => (DeviceAddress::NULL, 0, 0),
        }
    }

    /// Sends the pointers in a window of a block again. Of a length only the checksum is known, so if a failed upload may
    /// have `overwritten` it, that is spoiled: it counts as unsent until an update sends it.
    pub(crate) fn restore_links(&mut self, id: BlockId, window: &Range<usize>, overwritten: bool) {
        let block = self[id];
        if block.status.contains(Status::SHARED) {
            return;
        }
        for position in Mark::touching(self.marks_of(&block), window).map(|position| block.marks().start + position) {
            let mark = self.marks.items[position];
            if mark.kind() == Kind::Shape && overwritten {
                self.marks.items[position].payload = mark.payload.wrapping_add(0x9E37_79B9);
            } else if mark.kind().is_word() {
                let locations = mark.range().step_by(size_of::<usize>()).map(|offset| block.device + offset);
                self.patches.extend(locations.zip(self.words(mark).map(DeviceAddress)));
            }
        }
    }

    /// The offsets of the words that links, views and constants take in a window of a block.
    pub(crate) fn word_offsets(&self, id: BlockId, window: &Range<usize>) -> impl Iterator<Item = usize> + use<'_> {
        let marks = self.marks_in(&self[id], window).iter().filter(|mark| mark.kind().is_word());
        marks.flat_map(|mark| mark.range().step_by(size_of::<usize>()))
    }

    /// Records a link to `object`, which lies in `target`, and counts it.
    pub(crate) fn record_link(&mut self, mark: Mark, object: &Object, target: BlockId) -> Mark {
        let block = &mut self[target];
        block.referrers += 1;
        if object.is(block.host, block.count, block.element) && object.displacement() == 0 {
            return mark.with(Kind::Link, target.0);
        }
        if object.host_range() != block.host_range() {
            block.status |= Status::PARTLY_HELD;
        }
        match Elements::new(target, &block.object(), object) {
            Some(elements) => mark.with(Kind::Elements, self.elements.insert(&[elements]) as u32),
            None => self.record_detail(mark, Kind::Inner, Detail::Inner { target, object: *object }),
        }
    }

    pub(crate) fn record_detail(&mut self, mark: Mark, kind: Kind, detail: Detail) -> Mark {
        mark.with(kind, self.details.insert(&[detail]) as u32)
    }

    /// Undoes the recording of a mark that no block has any more.
    pub(crate) fn forget(&mut self, mark: Mark) {
        if let Some(target) = self.target(mark) {
            self[target].referrers -= 1;
        }
        let position = mark.payload as usize;
        if mark.kind() == Kind::Elements {
            self.elements.release(position..position + 1);
        } else if matches!(mark.kind(), Kind::Inner | Kind::View | Kind::Constant) {
            match std::mem::replace(&mut self.details.items[position], Detail::Vacant) {
                Detail::View { target: Some(target), .. } => _ = self.bound.remove(&(target, mark.payload)),
                Detail::View { view, .. } => _ = self.waiting.remove(&(view.anchor(), mark.payload)),
                _ => {}
            }
            self.details.release(position..position + 1);
        }
    }
}
