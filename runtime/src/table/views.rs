//! Views follow their targets as those come and go (rule 3).

use std::ops::Range;

use super::{BlockId, BlockSet, Detail, Status, Table};
use crate::{
    DeviceAddress, ErrorKind, HostAddress,
    describe::View,
    error::{Failure, Outcome},
};

/// A view's detail and its new target.
pub(crate) type Rebinding = (u32, Option<BlockId>);

impl Table {
    /// The block that the view in a detail points into now.
    pub(crate) fn locate_view(&self, detail: u32) -> Outcome<Rebinding> {
        let Detail::View { view, holder, offset, .. } = self.details.items[detail as usize] else {
            return Ok((detail, None));
        };
        let fail = |kind| Err(Failure::at(self[holder].object(), offset, kind));
        if view.owner.is_none()
            && let Some(before) = self.block_at(HostAddress(view.pointer.0 - 1))
            && self[before].host_range().end == view.pointer
        {
            return fail(ErrorKind::AmbiguousView(self[before].host_range()));
        }
        let Some(target) = self.block_at(view.anchor()) else { return Ok((detail, None)) };
        let range = self[target].host_range();
        if view.pointer < range.start || view.pointer > range.end {
            return fail(ErrorKind::Description("it is a view that points outside its owner".into()));
        }
        if self[target].translate(view.pointer).is_none() {
            let name = self[target].element.name();
            return fail(ErrorKind::Description(format!("it points into the middle of a {name}, which has a mirror")));
        }
        Ok((detail, Some(target)))
    }

    /// [`Self::locate_view`] for a view that was recorded by an earlier call. One that meets the middle of a mirror is
    /// out of date, as a dropped `Weak` is whose memory has been reused, and goes on waiting.
    pub(crate) fn relocate_view(&self, detail: u32) -> Outcome<Rebinding> {
        let is_outdated = matches!(self.details.items[detail as usize], Detail::View { view, .. }
            if self.block_at(view.anchor()).is_some_and(|id| self[id].translate(view.anchor()).is_none()));
        self.locate_view(detail).or_else(|failure| if is_outdated { Ok((detail, None)) } else { Err(failure) })
    }

    /// The views that point into `leaving`, but for those that `dead` holds.
    pub(crate) fn views_into(&self, leaving: &BlockSet, dead: &BlockSet) -> Vec<u32> {
        let into = |ids: &Range<usize>| self.bound.range((BlockId::new(ids.start), 0)..(BlockId::new(ids.end), 0));
        let views = leaving.ranges().iter().flat_map(into).map(|&(_, detail)| detail);
        views.filter(|&view| self.holder_of_view(view).is_some_and(|holder| !dead.contains(holder))).collect()
    }

    /// Nulls the views that other blocks have into `dead`.
    pub(crate) fn unbind_views_into(&mut self, dead: &BlockSet) {
        for view in self.views_into(dead, dead) {
            let patch = self.bind_view((view, None));
            self.patches.extend(patch);
        }
    }

    /// The views that wait for an address in one of some blocks, given in address order, or at its end. It skips ahead
    /// on both sides, so it takes time for the fewer of blocks and views.
    pub(crate) fn views_waiting_for_any(&self, mut ids: &[BlockId]) -> Vec<u32> {
        let mut views = Vec::new();
        while let Some(&(anchor, _)) = ids.first().and_then(|&id| self.waiting.range((self[id].host, 0)..).next()) {
            ids = &ids[ids.partition_point(|&id| self[id].host_range().end < anchor)..];
            views.extend(
                ids.split_off_first().into_iter().flat_map(|&id| self.views_waiting_for(self[id].host_range())),
            );
        }
        // A view between two neighbours is met twice.
        views.sort_unstable();
        views.dedup();
        views
    }

    /// The views that wait for an address in `range` or at its end.
    pub(crate) fn views_waiting_for(&self, range: Range<HostAddress>) -> impl Iterator<Item = u32> {
        self.waiting.range((range.start, 0)..=(range.end, u32::MAX)).map(|&(_, detail)| detail)
    }

    pub(crate) fn holder_of_view(&self, detail: u32) -> Option<BlockId> {
        match self.details.items.get(detail as usize) {
            Some(&Detail::View { holder, .. }) => Some(holder),
            _ => None,
        }
    }

    /// Points a view at its target, unless it has been forgotten since. Returns the word that this changes.
    pub(crate) fn bind_view(&mut self, (detail, new): Rebinding) -> Option<super::Patch> {
        let Some(Detail::View { view, target, holder, offset }) = self.details.items.get_mut(detail as usize) else {
            return None;
        };
        let (view, holder, offset, old) = (*view, *holder, *offset, std::mem::replace(target, new));
        if let Some(old) = old {
            self.bound.remove(&(old, detail));
        }
        match new {
            Some(target) => {
                self.bound.insert((target, detail));
                self[target].status |= Status::VIEWED;
                self.waiting.remove(&(view.anchor(), detail));
            }
            None => _ = self.waiting.insert((view.anchor(), detail)),
        }
        // A shared block is the host's own memory, which keeps the host's pointers.
        let is_written = self[holder].storage().is_some() || self[holder].status.contains(Status::BORROWED_STORAGE);
        (is_written && (old.is_some() || new.is_some()))
            .then(|| (self[holder].device + offset, self.view_value(view, new)))
    }

    pub(super) fn view_value(&self, view: View, target: Option<BlockId>) -> DeviceAddress {
        target.and_then(|target| self[target].translate(view.pointer)).unwrap_or_default()
    }
}
