//! The checks before kernels use data: what has the host changed and not sent?

use super::{FindingKind, Inspection, Suspect};
use crate::{
    ErrorKind,
    describe::{Flow, Kind, Object},
    error::{Failure, Outcome, after},
    intervals,
    observe::{
        Finding,
        images::{self, HasWindow, OnHost, Window},
        labels::Label,
    },
    table::{BlockId, Table},
};

/// Why the host's data is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// A device pointer is taken. The device is waited for only if the host has changed something.
    Pointer,
    /// The program asks.
    Request,
    /// A copyin finds the data present.
    Copyin,
}

impl Occasion {
    fn kind(self) -> FindingKind {
        if self == Self::Copyin { FindingKind::SkippedCopyin } else { FindingKind::Unsent }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Pointer | Self::Request => "Call update_device after the change and before this line.",
            Self::Copyin => {
                "This copyin finds the data present and copies nothing. Call update_device, or delete the earlier \
                 mapping if its memory was freed."
            }
        }
    }
}

impl Inspection<'_> {
    pub(in crate::observe) fn host_changes(&mut self, windows: Vec<OnHost<'_>>, occasion: Occasion) -> Outcome<()> {
        let (table, mut windows) = (self.table, self.shadowed(windows));
        // A pointer into the piece of an array that has just been sent is for that piece: the others are yet to come.
        if let ([only], Occasion::Pointer) = (&mut windows[..], occasion)
            && let (id, range) = only.window()
            && let sent = &self.checker.shadows[id].sent
            && sent.contains(&range.start)
            && table[*id].count > 1
        {
            only.truncate(sent.end);
        }
        let is_changed = |on_host: &OnHost<'_>| {
            let window @ (id, range) = on_host.window();
            let then = self.checker.shadows[id].host.as_ref();
            then.is_some_and(|then| {
                !self.values(window, &[Kind::Input]).are_equal((&on_host.image(), &then[range.clone()]))
            })
        };
        let read: Vec<_> =
            windows.iter().filter(|window| occasion == Occasion::Request || is_changed(window)).cloned().collect();
        images::on_device(self.backend, table, &read, |on_host, device| {
            let window @ (id, range) = on_host.window();
            self.check_guards(window, &device);
            let Some(then) = &self.checker.shadows[id].host else { return };
            let (host, values) = (&on_host.image()[..], self.values(window, &[Kind::Input]));
            if let Some(unsent) = values.differing(&[(host, &then[range.clone()]), (host, device.image)]) {
                let suspect = Suspect::new(occasion.kind(), window, unsent, Some(host), Some(device.image));
                self.report(suspect, |last, values| {
                    format!("changed on the host after {last} and was not sent {values}. {}", occasion.remedy())
                });
            }
        })?;
        if occasion == Occasion::Copyin { Ok(()) } else { self.pointers(&windows) }
    }

    /// Reports a link that the host has changed. Any other failure of the walk stays one.
    pub(in crate::observe) fn link_change(&mut self, failure: Failure, occasion: Occasion) -> Outcome<()> {
        let &ErrorKind::Unsent { change, mapped_by } = failure.kind() else { return Err(failure) };
        let origin = self.record.origin;
        self.report_at(occasion.kind(), origin, Label::UNKNOWN, |this| {
            let path = failure.into_error(origin).path().unwrap_or_default().to_owned();
            let last = after(&mapped_by);
            let text = format!("{change} after {last}, and the device has the old link. {}", occasion.remedy());
            Finding { since: mapped_by, ..this.finding(occasion.kind(), path, text) }
        });
        Ok(())
    }
}

/// The windows that a copyin would have sent of those objects, which are present in their blocks.
pub(in crate::observe) fn skipped_windows(
    table: &Table,
    objects: impl Iterator<Item = (BlockId, Object)>,
) -> Vec<Window> {
    let window = |(id, object): (BlockId, Object)| {
        let offset = table[id].offset_of(&object).filter(|_| !object.is_empty() && object.flow.contains(Flow::SENT))?;
        Some((id, offset..offset + object.device_bytes()))
    };
    let mut found: Vec<_> = objects.filter_map(window).collect();
    found.sort_by_key(|&(id, _)| id);
    let windows = found.chunk_by(|a, b| a.0 == b.0).flat_map(|same| {
        let ranges = intervals::union(same.iter().map(|(_, range)| range.clone()).collect());
        ranges.into_iter().map(|range| (same[0].0, range))
    });
    windows.collect()
}
