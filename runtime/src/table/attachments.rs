//! Pointers that the program attached by hand (rule 6; OpenACC 3.3, section 2.7.2).

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{Block, BlockSet, Patch, Table};
use crate::DeviceAddress;

const WORD: usize = size_of::<usize>();

/// The value of an attached pointer on the device, and its count.
pub(crate) type Attachment = (DeviceAddress, usize);

/// Attachments by the device address of the pointer.
#[derive(Default)]
pub(crate) struct Attachments {
    by_location: BTreeMap<DeviceAddress, Attachment>,
    /// Pairs of a value and a location.
    by_value: BTreeSet<(DeviceAddress, DeviceAddress)>,
}

impl Attachments {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.by_location.is_empty()
    }

    pub(crate) fn get(&self, location: DeviceAddress) -> Option<Attachment> {
        self.by_location.get(&location).copied()
    }

    pub(crate) fn any_in(&self, locations: Range<DeviceAddress>) -> bool {
        self.by_location.range(locations).next().is_some()
    }

    pub(crate) fn set(&mut self, location: DeviceAddress, attachment: Option<Attachment>) {
        if let Some((value, _)) = self.by_location.remove(&location) {
            self.by_value.remove(&(value, location));
        }
        if let Some(attachment) = attachment {
            self.by_location.insert(location, attachment);
            self.by_value.insert((attachment.0, location));
        }
    }

    /// Drops the attachments in a block that is leaving.
    fn drop_within(&mut self, block: Range<DeviceAddress>) {
        while let Some((&location, _)) = self.by_location.range(block.clone()).next() {
            self.set(location, None);
        }
    }

    /// Nulls the pointers into a block that is leaving, whose storage will be reused.
    fn null_into(&mut self, block: Range<DeviceAddress>, patches: &mut Vec<Patch>) {
        let into = (block.start.max(DeviceAddress(1)), DeviceAddress::NULL)..(block.end, DeviceAddress::NULL);
        while let Some(&(_, location)) = self.by_value.range(into.clone()).next() {
            self.set(location, self.get(location).map(|(_, count)| (DeviceAddress::NULL, count)));
            patches.push((location, DeviceAddress::NULL));
        }
    }
}

impl Table {
    /// Ends the attachments in and into blocks whose storage is about to be reused.
    pub(super) fn end_attachments(&mut self, set: &BlockSet) {
        if !self.attachments.is_empty() {
            let ranges = || set.ids().map(|id| self.blocks.items[id.index()].device_range());
            ranges().for_each(|range| self.attachments.drop_within(range));
            ranges().for_each(|range| self.attachments.null_into(range, &mut self.patches));
        }
    }

    /// The offsets and values of the attached pointers that touch a window of a block. A described link takes the place
    /// of an attachment.
    pub(crate) fn attached(&self, block: &Block, window: &Range<usize>) -> Vec<(usize, DeviceAddress)> {
        let near = block.device + window.start.saturating_sub(WORD - 1)..block.device + window.end;
        let attached =
            self.attachments.by_location.range(near).map(|(&location, &(value, _))| (location - block.device, value));
        let is_free = |offset: usize| {
            !self.marks_in(block, &(offset..offset + WORD)).iter().any(|mark| mark.kind().is_structural())
        };
        attached.filter(|&(offset, _)| is_free(offset)).collect()
    }
}
