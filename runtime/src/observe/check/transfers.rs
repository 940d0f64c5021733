//! The checks around uploads, downloads and exits: whose values are about to be lost.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    FindingKind, Inspection, Suspect, guards,
    shadow::{Shadow, Transfer, Values},
};
use crate::{
    Leaving,
    describe::Kind,
    error::{Outcome, without_modules},
    intervals,
    observe::{
        Finding,
        images::{self, HasWindow, OnHost, Window},
    },
    table::{Block, BlockId, BlockSet, Status},
    workers::Workers,
};

impl Inspection<'_> {
    pub(super) fn values(&self, window: &Window, also: &[Kind]) -> Values {
        let (block, mut ranges) = (&self.table[window.0], images::values(self.table, window, also));
        if also == [Kind::Input] && block.mark_count > 0 {
            let inputs = self.table.marks_in(block, &window.1).iter().filter(|mark| mark.kind() == Kind::Input);
            let residue =
                inputs.filter(|mark| self.outlines.run(block.element, block.device_bytes(), mark.offset()).is_padding);
            let residue: Vec<_> = residue.map(|mark| mark.range()).collect();
            let outside = |range: Range<usize>| {
                intervals::outside(range.clone(), intervals::from(&residue, range.start).iter().cloned())
            };
            ranges = ranges.into_iter().flat_map(outside).collect();
        }
        Values::new(block.element, &window.1, ranges)
    }

    pub(in crate::observe) fn before_upload(&mut self, windows: Vec<OnHost<'_>>) -> Outcome<()> {
        let (table, windows) = (self.table, self.shadowed(windows));
        let (mut certain, mut doubtful) = (Vec::new(), Vec::new());
        images::on_device(self.backend, table, &windows, |on_host, device| {
            let window @ (id, range) = on_host.window();
            self.check_guards(window, &device);
            let (host, device) = (&on_host.image()[..], device.image);
            let (shadow, sent) = (&self.checker.shadows[id], self.values(window, &[Kind::Input]));
            if sent.are_equal((host, device)) {
                if sent.bytes() > 0 {
                    self.count_resent(*id, shadow.last, sent.bytes());
                }
                return;
            }
            let (values, written) = (self.values(window, &[]), (device, &shadow.device[range.clone()]));
            let lost = values.differing(&[written, (device, host)]).filter(|_| self.is_returnable(*id));
            let Some(lost) = lost else { return };
            if shadow.results == self.checker.results {
                // A host that has rewritten most of these values means to replace them. One that has changed a few
                // was working on a stale copy.
                let host_then = shadow.host.as_ref().map_or(host, |then| &then[range.clone()]);
                let rewritten = values.differing(&[(host, host_then), written]).map_or(0, |(_, count)| count);
                let is_stale_edit = rewritten * 2 < lost.1 && !values.are_equal((host, host_then));
                let suspect = Suspect::new(FindingKind::DeviceOverwritten, window, lost, Some(host), Some(device));
                if is_stale_edit { &mut certain } else { &mut doubtful }.push(suspect);
            }
            self.totals(*id).dropped += values.bytes_in(lost.1);
        })?;
        if !doubtful.is_empty() && !self.has_results_outside(&windows)? {
            certain.append(&mut doubtful);
        }
        for suspect in certain {
            self.report(suspect, |last, values| {
                format!(
                    "was written by a kernel after {last}, and this update overwrites it {values}. Call update_self \
                     before changing the host's copy, or send only the part that changed."
                )
            });
        }
        Ok(())
    }

    /// `new` holds the whole of each block that has come with the upload, in order.
    pub(in crate::observe) fn after_upload(&mut self, windows: &[OnHost<'_>], mut new: Vec<OnHost<'_>>) -> Outcome<()> {
        let (table, origin, results) = (self.table, self.record.origin, self.checker.results);
        let shadow =
            |host, device, last| Shadow { host, device, last, origin, sent: 0..0, results, is_searched: false };
        for on_host in windows {
            let (window @ (id, range), image) = (on_host.window(), on_host.image());
            self.restore_guards(window);
            if new.binary_search_by_key(id, |block| block.window().0).is_ok() {
                if let Some((hash, last)) = self.checker.departed.remove(&table[*id].host)
                    && hash == xxhash_rust::xxh3::xxh3_64(&image)
                {
                    self.count_resent(*id, last, image.len());
                }
                self.checker.shadows.insert(*id, shadow(Some(image.clone()), image, Transfer::Up));
                continue;
            }
            let has_values = self.values(window, &[Kind::Input, Kind::Unnamed]).bytes() > 0;
            if let Some(shadow) = self.checker.shadows.get_mut(id) {
                // Sending a link says nothing about the values beside it.
                let moved = if has_values { (Transfer::Up, origin) } else { (shadow.last, shadow.origin) };
                shadow.set_device(range, &image, moved, results);
                shadow.set_host(range, image);
                shadow.is_searched &= !has_values;
            }
        }
        let is_unfilled = |id: BlockId| !self.checker.shadows.contains_key(&id) && table[id].storage().is_some();
        new.retain(|block| is_unfilled(block.window().0));
        images::fill(self.backend, table, &new, guards::pattern)?;
        for on_host in &new {
            let window @ (id, _) = on_host.window();
            self.restore_guards(window);
            let is_read = !table[*id].status.contains(Status::UNSENT);
            let host = is_read.then(|| on_host.image());
            self.checker.shadows.insert(*id, shadow(host, guards::pattern(table[*id].device_range()), Transfer::Never));
        }
        Ok(())
    }

    pub(in crate::observe) fn before_download(&mut self, windows: Vec<OnHost<'_>>) -> Outcome<()> {
        let (table, windows) = (self.table, self.shadowed(windows));
        Ok(images::on_device(self.backend, table, &windows, |on_host, device| {
            let window @ (id, range) = on_host.window();
            self.check_guards(window, &device);
            let (host, device) = (&on_host.image()[..], device.image);
            let (shadow, values) = (&self.checker.shadows[id], self.values(window, &[]));
            let (last, is_unchanged) = (shadow.last, values.are_equal((device, &shadow.device[range.clone()])));
            let start = table[*id].device + range.start;
            // Less than a word could hold the pattern by chance, once it has moved.
            let is_telling = last == Transfer::Never || device.len() >= size_of::<u64>();
            if is_unchanged
                && is_telling
                && table[*id].mark_count == 0
                && device == guards::pattern(start..start + device.len())
            {
                let suspect = Suspect::new(FindingKind::Unwritten, window, (range.start, 1), Some(host), Some(device));
                return self.report(suspect, |last, values| {
                    format!(
                        "and all after it are copied back, but no kernel has written them since {last} {values}. \
                         Use copyin for data that has values, or leave it out of this call."
                    )
                });
            }
            let lost =
                shadow.host.as_ref().and_then(|then| values.differing(&[(host, &then[range.clone()]), (host, device)]));
            // A host that has rewritten most of what it only ever receives is reusing its buffer.
            let lost = lost.filter(|lost| last == Transfer::Up || values.bytes_in(lost.1) * 2 < values.bytes());
            if let Some(lost) = lost.filter(|_| self.is_returnable(*id)) {
                let suspect = Suspect::new(FindingKind::HostOverwritten, window, lost, Some(host), Some(device));
                self.report(suspect, |last, values| {
                    format!(
                        "changed on the host after {last} and was never sent, and this call overwrites it {values}. \
                         Call update_device after changing it, or leave it out of this call."
                    )
                });
            } else if is_unchanged && values.bytes() > 0 {
                self.totals(*id).returned_unchanged += values.bytes();
            }
        })?)
    }

    pub(in crate::observe) fn after_download(&mut self, windows: &[impl HasWindow]) -> Outcome<()> {
        let shadowed = self.shadowed(windows.iter().map(|window| window.window().clone()));
        let (origin, mut has_results) = (self.record.origin, shadowed.len() < windows.len());
        let mut whole = Vec::new();
        images::on_device(self.backend, self.table, &shadowed, |window @ (id, range), device| {
            let values = self.values(window, &[]);
            let Some(shadow) = self.checker.shadows.get_mut(id) else { return };
            has_results |= !values.are_equal((device.image, &shadow.device[range.clone()]));
            shadow.set_device(range, device.image, (Transfer::Down, origin), shadow.results);
            whole.extend((range.len() == shadow.device.len()).then_some(*id));
        })?;
        self.checker.results += u64::from(has_results);
        for id in whole {
            self.checker.shadows.entry(id).and_modify(|shadow| shadow.results = self.checker.results);
        }
        Ok(())
    }

    pub(in crate::observe) fn after_comparison(&mut self, windows: &[OnHost<'_>]) -> Outcome<()> {
        self.checker.note_host(windows);
        self.after_download(windows)
    }

    /// It reads no host memory.
    pub(in crate::observe) fn before_exit(
        &mut self,
        entry: BlockId,
        leaving: Leaving,
        workers: &Workers,
    ) -> Outcome<()> {
        let is_kept = |id, block: &Block| block.status.contains(Status::ENTERED) && id != entry;
        let dead = self.table.collect(&[entry], &FxHashSet::default(), is_kept, workers);
        for suspect in self.unread(&dead, leaving)? {
            self.report(suspect, |last, values| {
                format!(
                    "was written by a kernel after {last}, and is deleted unread {values}. Use copyout or update_self \
                     to keep it; for data that only kernels use, use create or mark it as scratch."
                )
            });
        }
        Ok(())
    }

    /// It reads no host memory.
    pub(in crate::observe) fn before_drop(&mut self, dead: &BlockSet) -> Outcome<()> {
        for suspect in self.unread(dead, Leaving::Delete)? {
            self.report(suspect, |last, values| {
                format!(
                    "was written by a kernel after {last}, and this update deletes it unread {values}, since the host \
                     has reallocated or freed it. Call update_self before that, or mark it as scratch."
                )
            });
        }
        Ok(())
    }

    /// Checks the guards of blocks that are about to leave, and returns the results that would be lost with them.
    fn unread(&mut self, dead: &BlockSet, leaving: Leaving) -> Outcome<Vec<Suspect>> {
        let (windows, mut suspects) = (self.shadowed(dead.ids().map(|id| self.whole(id))), Vec::new());
        images::on_device(self.backend, self.table, &windows, |window @ (id, _), device| {
            self.check_guards(window, &device);
            let (shadow, values) = (&self.checker.shadows[id], self.values(window, &[]));
            // Data that was created and never moved is the usual form of scratch.
            if leaving == Leaving::Delete
                && shadow.last != Transfer::Never
                && self.is_returnable(*id)
                && let Some(lost) = values.differing(&[(device.image, &shadow.device)])
            {
                if shadow.results == self.checker.results {
                    let host = shadow.host.as_deref();
                    suspects.push(Suspect::new(FindingKind::DeletedUnread, window, lost, host, Some(device.image)));
                }
                self.totals(*id).dropped += values.bytes_in(lost.1);
            }
        })?;
        if !suspects.is_empty() && self.has_results_outside(&windows)? {
            suspects.clear();
        }
        Ok(suspects)
    }

    pub(in crate::observe) fn leftovers(&mut self) {
        let mut entries: Vec<_> = self.table.entries().collect();
        entries.sort_by_key(|&(id, _)| id);
        for (id, entry) in entries {
            let text = match entry.is_counted() {
                true => "is still mapped at the end. Match every copyin and create with a copyout or a delete.",
                false => "has a queued download that nothing has waited for. Call wait.",
            };
            self.report_at(FindingKind::StillMapped, entry.origin, self.labels.of(id), |this| {
                let finding =
                    this.finding(FindingKind::StillMapped, without_modules(entry.origin.name), text.to_owned());
                Finding { since: Some(entry.origin), ..finding }
            });
        }
    }

    /// Whether a download would bring back what kernels write to a block.
    fn is_returnable(&self, id: BlockId) -> bool {
        !self.table[id].status.contains(Status::EXPENDABLE)
    }

    fn count_resent(&mut self, id: BlockId, last: Transfer, bytes: usize) {
        match last {
            Transfer::Up => self.totals(id).sent_again += bytes,
            Transfer::Down => self.totals(id).round_trip += bytes,
            Transfer::Never => {}
        }
    }

    /// Whether kernels may have left results anywhere but in `windows`. If so, what is lost there may have been a step
    /// on the way to those.
    fn has_results_outside(&self, windows: &[impl HasWindow]) -> Outcome<bool> {
        if self.checker.shadows.len() < self.table.blocks.live() {
            // Some blocks are not watched: those in managed memory or the program's own, and those that come now.
            return Ok(true);
        }
        let mut holes = FxHashMap::<_, Vec<_>>::default();
        windows.iter().map(HasWindow::window).for_each(|(id, range)| holes.entry(*id).or_default().push(range.clone()));
        let mut ids: Vec<_> = self.checker.shadows.keys().copied().filter(|&id| self.is_returnable(id)).collect();
        ids.sort_unstable();
        let others = ids.into_iter().flat_map(|id| {
            let outside = intervals::outside(self.whole(id).1, holes.remove(&id).unwrap_or_default());
            outside.map(move |range| (id, range))
        });
        let mut has_results = false;
        for others in others.collect::<Vec<_>>().chunks(1024) {
            images::on_device(self.backend, self.table, others, |window @ (id, range), device| {
                let then = &self.checker.shadows[id].device[range.clone()];
                has_results |= !self.values(window, &[]).are_equal((device.image, then));
            })?;
            if has_results {
                break;
            }
        }
        Ok(has_results)
    }
}
