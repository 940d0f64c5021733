//! What the engine tells observation as a call goes along.

use std::ops::Range;

use super::{
    Checking, Finding, Record,
    check::{self, Checker, Inspection, Occasion},
    images::{OnHost, Window},
    labels::Labels,
    outlines::Outlines,
    tour::VerifiedRoot,
};
use crate::{
    Leaving,
    backend::{Backend, Piece, Route, Side},
    describe::{Locks, Object},
    error::Outcome,
    place::Pool,
    table::{BlockId, BlockSet, Selection, Status, Table},
    walk::{Scope, Walk},
    workers::Workers,
};

/// What observation remembers of a device from call to call.
pub(crate) struct Watch {
    pub(super) outlines: Outlines,
    pub(super) labels: Labels,
    checker: Option<Checker>,
}

impl Watch {
    pub(crate) fn new(checking: Checking) -> Self {
        let checker = (checking != Checking::Off).then(|| Checker::new(checking));
        Self { outlines: Outlines::default(), labels: Labels::default(), checker }
    }

    #[inline]
    pub(crate) fn is_checking(&self) -> bool {
        self.checker.is_some()
    }

    /// Each finding as it was first made, with its count.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.checker.as_ref().map_or_else(Vec::new, Checker::findings)
    }

    /// Blocks have come while nothing listened, and may have the ids of labelled ones.
    #[inline]
    pub(crate) fn missed_a_change(&mut self) {
        self.labels.forget_blocks();
    }

    /// Blocks are about to leave the table.
    #[inline]
    pub(crate) fn removing(&mut self, table: &Table, dead: &BlockSet) {
        if let Some(checker) = &mut self.checker {
            checker.remove(table, dead);
        }
    }

    /// An upload has failed, perhaps halfway, so nothing is known of the blocks that it was for.
    pub(crate) fn upload_failed(&mut self, table: &Table, selection: &Selection) {
        if let Some(checker) = &mut self.checker {
            checker.lose_track(selection.windows(table).map(|(id, _)| id));
        }
    }

    /// A download has been written to the host.
    ///
    /// # Safety
    /// The selected host memory is alive, and `locks` holds its cells.
    #[inline]
    pub(crate) unsafe fn delivered(&mut self, table: &Table, selection: &Selection, locks: &Locks) {
        if let Some(checker) = &mut self.checker {
            // SAFETY: passed on to the caller.
            checker.note_host(&unsafe { OnHost::all(table, selection.windows(table), locks) });
        }
    }
}

/// Observation's part in one call. The methods that can fail do so for a finding under a strict check, or with the
/// device, and come before anything is changed for good.
pub(crate) struct Listener<'a> {
    pub backend: &'a dyn Backend,
    pub table: &'a mut Table,
    pub pool: &'a Pool,
    pub watch: &'a mut Watch,
    pub record: &'a mut Record,
}

impl Listener<'_> {
    /// A walk is about to start.
    pub(crate) fn walking(&mut self, walk: &mut Walk<'_>, scope: &Scope) -> Outcome<()> {
        self.record.walked = scope.starts.first().filter(|_| scope.is_whole()).map(|start| start.object.address);
        if self.watch.is_checking() { check::probe(walk, scope) } else { Ok(()) }
    }

    /// Kernels are about to use what `verify` has gone through, or a copyin is about to skip it.
    ///
    /// # Safety
    /// The walk has reached all that is selected.
    pub(crate) unsafe fn using(
        &mut self,
        walk: &Walk<'_>,
        verified: Outcome<Selection>,
        occasion: Occasion,
    ) -> Outcome<()> {
        match verified {
            // SAFETY: passed on to the caller.
            Ok(selection) => unsafe {
                self.inspect_selected(&selection, &walk.locks, |inspection, windows| {
                    inspection.host_changes(windows, occasion)
                })
            },
            Err(failure) => self.inspect(|inspection| inspection.link_change(failure, occasion)),
        }
    }

    /// A copyin will skip `objects`, which are present in their blocks.
    ///
    /// # Safety
    /// The walk has reached the objects.
    pub(crate) unsafe fn entering(
        &mut self,
        walk: &Walk<'_>,
        objects: impl Iterator<Item = (BlockId, Object)>,
    ) -> Outcome<()> {
        self.inspect(|inspection| {
            let (table, skipped) = (inspection.table, check::skipped_windows(inspection.table, objects));
            // SAFETY: passed on to the caller.
            inspection.host_changes(unsafe { OnHost::all(table, skipped, &walk.locks) }, Occasion::Copyin)
        })
    }

    /// An update will drop blocks that the host no longer reaches.
    pub(crate) fn dropping(&mut self, dead: &BlockSet) -> Outcome<()> {
        self.inspect(|inspection| inspection.before_drop(dead))
    }

    /// New blocks are about to be placed.
    pub(crate) fn placing(&mut self, new: Range<usize>) {
        if self.watch.is_checking() {
            self.table.blocks.items[new].iter_mut().for_each(|block| block.status |= Status::GUARDED);
        }
    }

    /// An update is about to overwrite the device's values.
    ///
    /// # Safety
    /// The selected host memory is alive, and `locks` holds its cells.
    pub(crate) unsafe fn uploading(&mut self, selection: &Selection, locks: &Locks) -> Outcome<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.inspect_selected(selection, locks, |inspection, windows| inspection.before_upload(windows)) }
    }

    /// The graph has changed shape: it has `new` blocks, and other links in the `revised` windows.
    ///
    /// # Safety
    /// The walk has reached the new blocks.
    pub(crate) unsafe fn changed(
        &mut self,
        walk: &mut Walk<'_>,
        new: Range<usize>,
        root: Option<BlockId>,
        revised: Vec<Window>,
    ) {
        let Watch { outlines, labels, .. } = self.watch;
        self.table.blocks.items[new.clone()].iter().for_each(|block| outlines.learn(walk, &block.object()));
        let root = root.map(|id| (id, self.record.origin.name));
        labels.assign((self.table, outlines), new, root, revised);
    }

    /// An upload has ended well. The blocks `new` have come with it, whether or not it has filled them.
    ///
    /// # Safety
    /// The selected host memory and that of the new blocks is alive, and `locks` holds its cells.
    pub(crate) unsafe fn uploaded(&mut self, selection: &Selection, new: Range<usize>, locks: &Locks) {
        self.count(selection, Side::Device);
        // The call has taken effect. If the device has failed since, the next one says so.
        let _ = self.inspect(|inspection| {
            let (table, new) = (inspection.table, new.map(|index| inspection.whole(BlockId::new(index))));
            // SAFETY: passed on to the caller.
            let (windows, new) =
                unsafe { (OnHost::all(table, selection.windows(table), locks), OnHost::all(table, new, locks)) };
            inspection.after_upload(&windows, new)
        });
    }

    /// A download is about to start.
    ///
    /// # Safety
    /// The selected host memory is alive, and `locks` holds its cells.
    pub(crate) unsafe fn downloading(&mut self, selection: &Selection, locks: &Locks) -> Outcome<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.inspect_selected(selection, locks, |inspection, windows| inspection.before_download(windows)) }
    }

    /// A download has taken the device's values, though a queued one has yet to deliver them.
    pub(crate) fn downloaded(&mut self, selection: &Selection) {
        self.count(selection, Side::Host);
        // As in `uploaded`.
        let _ =
            self.inspect(|inspection| inspection.after_download(&Vec::from_iter(selection.windows(inspection.table))));
    }

    /// The entry of a block is about to end.
    pub(crate) fn leaving(&mut self, id: BlockId, leaving: Leaving, workers: &Workers) -> Outcome<()> {
        // A panic drops what it passes, and has its own message.
        if std::thread::panicking() {
            return Ok(());
        }
        self.inspect(|inspection| inspection.before_exit(id, leaving, workers))
    }

    /// The program has read both sides, so their difference surprises nobody.
    ///
    /// # Safety
    /// The selected host memory is alive, and `locks` holds its cells.
    pub(super) unsafe fn compared(&mut self, selection: &Selection, locks: &Locks) -> Outcome<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.inspect_selected(selection, locks, |inspection, windows| inspection.after_comparison(&windows)) }
    }

    /// The program copies bytes as they are. Whatever it takes from the device may be its results.
    pub(crate) fn copying(&mut self, Piece { route, bytes }: Piece) {
        match route {
            Route::Up(..) => return self.record.bytes_up += bytes,
            Route::Down(..) => self.record.bytes_down += bytes,
            Route::Across(..) => {}
        }
        self.watch.checker.iter_mut().for_each(Checker::note_results);
    }

    /// The program has given a block storage of its own.
    pub(crate) fn mapped_by_hand(&mut self, id: BlockId) {
        let Watch { outlines, labels, .. } = self.watch;
        labels.assign(
            (self.table, outlines),
            id.index()..id.index() + 1,
            Some((id, self.record.origin.name)),
            Vec::new(),
        );
    }

    /// Reports the entries that are still there.
    pub(crate) fn closing(&mut self) -> Outcome<()> {
        self.inspect(|inspection| {
            inspection.leftovers();
            Ok(())
        })
    }

    fn count(&mut self, selection: &Selection, to: Side) {
        let (labels, mut last) = (&self.watch.labels, None);
        let mut sums = labels.sums();
        for (id, window) in selection.windows(self.table) {
            sums.add(labels.of(id), window.len());
            self.record.blocks += usize::from(last.replace(id) != Some(id));
        }
        for (label, bytes) in sums.nonzero() {
            let totals = self.record.totals(labels.text(label));
            *(if to == Side::Device { &mut totals.up } else { &mut totals.down }) += bytes;
            *(if to == Side::Device { &mut self.record.bytes_up } else { &mut self.record.bytes_down }) += bytes;
        }
    }

    /// Inspects the selected windows together with their host memory.
    ///
    /// # Safety
    /// That memory is alive, `locks` holds its cells, and the recorded links are those that the call's walk has found.
    #[inline]
    unsafe fn inspect_selected(
        &mut self,
        selection: &Selection,
        locks: &Locks,
        body: impl FnOnce(&mut Inspection<'_>, Vec<OnHost<'_>>) -> Outcome<()>,
    ) -> Outcome<()> {
        let walked = self.record.walked;
        self.inspect(|inspection| {
            // SAFETY: passed on to the caller, and neither outlives this call.
            let windows = unsafe {
                inspection.verified_root = walked.map(|address| VerifiedRoot::new(address));
                OnHost::all(inspection.table, selection.windows(inspection.table), locks)
            };
            body(inspection, windows)
        })
    }

    #[inline]
    fn inspect(&mut self, body: impl FnOnce(&mut Inspection<'_>) -> Outcome<()>) -> Outcome<()> {
        let Watch { outlines, labels, checker: Some(checker) } = self.watch else { return Ok(()) };
        let mut inspection =
            Inspection::new((self.backend, self.pool, self.table), (outlines, labels), checker, self.record);
        let outcome = body(&mut inspection);
        let (patches, verdict) = inspection.finish();
        self.table.patches.extend(patches);
        outcome.and(verdict)
    }
}
