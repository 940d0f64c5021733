//! Uploads that follow the host's current links (rules 7 and 8).

use std::ops::Range;

use super::{Operation, order::Extent, rests::Copied};
use crate::{
    DeviceAddress, ErrorKind,
    backend::{Fault, Side},
    describe::{Intent, Locks, Object},
    error::{Failure, Outcome, Place},
    place::{self, Layout},
    plan::{self, Change, Comparison, Goal, Plan, Purpose},
    table::{BlockId, Sampled, Selection, Status},
    walk::{Depth, Parts, Scope, Walk},
};

impl Operation<'_> {
    /// # Safety
    /// As for [`Operation::walking`].
    pub(crate) unsafe fn update_device(&mut self, roots: &[Object], parts: &Parts) -> Outcome<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            self.refuse_idle_ranges(roots, Goal::Upload)?;
            self.send(roots, parts)
        }
    }

    /// Refuses an update of which some flat range would move nothing (rule 8).
    ///
    /// # Safety
    /// As for [`Operation::walking`].
    pub(super) unsafe fn refuse_idle_ranges(&mut self, roots: &[Object], goal: Goal<'_>) -> Outcome<()> {
        let mut flat = roots.iter().filter(|root| !root.is_empty() && !root.element.is_walked());
        flat.try_for_each(|root| {
            // SAFETY: passed on to the caller.
            let walk = unsafe { Walk::new(self.workers, Intent::Read) };
            plan::refuse_idle_range(&walk, &self.state.table, root, goal)
                .map_err(|failure| failure.in_place(Place::Path(String::new())))
        })
    }

    /// [`Self::update_device`] of roots that the program has not named.
    ///
    /// # Safety
    /// As for [`Operation::walking`].
    pub(super) unsafe fn send(&mut self, roots: &[Object], parts: &Parts) -> Outcome<()> {
        let (goal, purpose) = match parts.depth {
            Depth::Links if parts.discard => (Goal::Check, Some(Purpose::LinksDiscarding)),
            Depth::Links => (Goal::Check, Some(Purpose::Links)),
            Depth::Deep => (Goal::Upload, Some(Purpose::Update)),
            Depth::Shallow => (Goal::Upload, None),
        };
        let update = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
            let state = &mut *this.state;
            scope.require_movable(Side::Device)?;
            plan::verify_approaches(walk, &state.table, scope)?;
            let selection = match purpose {
                None => plan::verify(walk, &state.table, scope, goal)?,
                Some(purpose) => match plan::compare(walk, &state.table, scope, goal) {
                    Ok(comparison) if comparison.changes.is_empty() => comparison.selection,
                    Ok(comparison) => return this.follow_changes(walk, scope, comparison, purpose).map(drop),
                    Err(failure) if matches!(failure.kind(), ErrorKind::Unsent { .. }) => {
                        return this.reconcile(walk, scope, purpose).map(drop);
                    }
                    Err(failure) => return Err(failure),
                },
            };
            this.follow_downloads(Extent::Selected(&selection), Side::Device)?;
            // SAFETY: the walk has just reached all that is selected, and holds its cells.
            unsafe {
                this.listen(|listener| listener.uploading(&selection, &walk.locks))?;
                this.upload(&selection, &walk.locks)?;
                this.listener().iter_mut().for_each(|listener| listener.uploaded(&selection, 0..0, &walk.locks));
            }
            Ok(())
        };
        // SAFETY: passed on to the caller.
        unsafe { self.walking(roots, parts, Intent::Read, update) }
    }

    /// [`Self::reconcile`], with a survey of only what has changed if that is enough.
    fn follow_changes(
        &mut self,
        walk: &mut Walk<'_>,
        scope: &Scope,
        comparison: Comparison,
        purpose: Purpose,
    ) -> Outcome<BlockId> {
        let changes = Scope::of_changes(comparison.changes, scope.depth);
        match Plan::new(walk, &changes, purpose, &mut self.state.table, self.backend) {
            Ok(plan) if !plan.leaves_orphans() && !comparison.selection.touches(&plan.dead) => {
                self.carry_out(walk, plan, purpose, comparison.selection)
            }
            // What is in the way may belong to the unchanged part of the graph, and merge with what is new.
            _ => self.reconcile(walk, scope, purpose),
        }
    }

    /// Makes the device's graph match the host's, and returns the block of the scope's first start.
    pub(super) fn reconcile(&mut self, walk: &mut Walk<'_>, scope: &Scope, purpose: Purpose) -> Outcome<BlockId> {
        let plan = Plan::new(walk, scope, purpose, &mut self.state.table, self.backend)?;
        self.carry_out(walk, plan, purpose, Selection::default())
    }

    /// Applies a plan, and uploads what it needs together with the `unchanged` part of the graph.
    fn carry_out(
        &mut self,
        walk: &mut Walk<'_>,
        plan: Plan<'_>,
        purpose: Purpose,
        unchanged: Selection,
    ) -> Outcome<BlockId> {
        match purpose {
            Purpose::Copyin if plan.finds_present_blocks() => {
                // SAFETY: the survey has just reached them.
                self.listen(|listener| unsafe { listener.entering(walk, plan.present_objects()) })?;
            }
            Purpose::Update => self.listen(|listener| listener.dropping(&plan.dead))?,
            Purpose::Copyin | Purpose::Create | Purpose::Links | Purpose::LinksDiscarding => {}
        }
        if plan.finds_present_blocks() {
            self.follow_arrivals()?;
            self.note(|record| record.skipped = purpose == Purpose::Copyin);
        }
        let mut change = plan.apply(&mut self.state.table, self.backend, self.workers)?;
        let bytes_before = self.state.mover.traffic.bytes_up;
        // SAFETY: the walk has just reached all that the change sends, and holds its cells.
        let sent = unsafe { self.send_change(&mut change, unchanged, &walk.locks) };
        // An empty range may start past the end of the table once vanished blocks have left it.
        let (root, new) = (change.root(), if change.new.is_empty() { 0..0 } else { change.new.clone() });
        let revised = if self.record.is_some() { change.revised_windows() } else { Vec::new() };
        let storage = if sent.is_ok() {
            self.retire(change.dead());
            self.register_change(&change);
            // SAFETY: the survey has just reached them.
            unsafe { self.state.rests.add(&self.state.table, &change) };
            change.commit(&mut self.state.table, self.workers)
        } else if self.state.mover.traffic.bytes_up == bytes_before {
            change.undo(&mut self.state.table, false, self.workers)
        } else {
            // SAFETY: the walk has just reached it.
            unsafe { self.take_back(change) }
        };
        self.release(storage);
        let selection = sent?;
        match self.listener() {
            // SAFETY: the survey has reached all that is new or selected, and the walk holds its cells.
            Some(mut listener) => unsafe {
                let entered = matches!(purpose, Purpose::Copyin | Purpose::Create).then_some(root);
                listener.changed(walk, new.clone(), entered, revised);
                listener.uploaded(&selection, new, &walk.locks);
            },
            None => self.state.watch.missed_a_change(),
        }
        Ok(root)
    }

    /// Places the new blocks of a change, and uploads what it needs together with `selection`. Returns all of that.
    ///
    /// # Safety
    /// As for [`Self::upload`], on all of it.
    unsafe fn send_change(
        &mut self,
        change: &mut Change<'_>,
        mut selection: Selection,
        locks: &Locks,
    ) -> Outcome<Selection> {
        self.check_registration(change.new.clone(), change.leaving())?;
        change.select_values(&self.state.table, &mut selection, self.workers);
        if !self.state.downloads.is_empty() {
            selection.finish(self.workers);
            self.follow_downloads(Extent::Selected(&selection), Side::Device)?;
            self.follow_downloads(Extent::New(change.new.clone()), Side::Device)?;
        }
        change.select_links(&self.state.table, &mut selection);
        // A finding must come before placing, which may evict.
        if self.state.watch.is_checking() {
            selection.finish(self.workers);
            // SAFETY: passed on to the caller.
            self.listen(|listener| unsafe { listener.uploading(&selection, locks) })?;
        }
        let statuses = self.place(change)?;
        // SAFETY: passed on to the caller.
        unsafe { self.start_samples(change) };
        change.select_new(&self.state.table, statuses, &mut selection, self.workers);
        selection.finish(self.workers);
        // SAFETY: passed on to the caller.
        unsafe { self.upload(&selection, locks) }?;
        if !change.new.is_empty() {
            self.note_arrival().inspect_err(|_| self.state.watch.upload_failed(&self.state.table, &selection))?;
        }
        Ok(selection)
    }

    /// Gives the new blocks their samples. An upload takes its own, so only those of created arrays are read here.
    ///
    /// # Safety
    /// The host memory of the new blocks is alive, and nothing writes to it.
    unsafe fn start_samples(&mut self, change: &Change<'_>) {
        let (table, is_a_creation) = (&mut self.state.table, change.is_a_creation());
        let first = |id: BlockId| match &table.blocks.items[id.index()] {
            // A flat root and scratch need not be readable.
            block
                if is_a_creation
                    && block.referrers > 0
                    && !block.status.contains(Status::UNSENT)
                    && block.element.codec.is_none() =>
            {
                // SAFETY: the block keeps its layout, so a sample lies in the host's block.
                Sampled::reading(block.device_bytes(), |at| unsafe {
                    std::slice::from_raw_parts((block.host + at.start).as_ptr(), at.len())
                })
            }
            _ => Sampled::default(),
        };
        table.samples.start(change.new.clone(), first, self.workers);
    }

    /// Undoes a change whose upload failed halfway. Returns the storage of its new blocks.
    ///
    /// # Safety
    /// The host memory in which it changes links is alive.
    unsafe fn take_back(&mut self, change: Change<'_>) -> Vec<Range<DeviceAddress>> {
        let table = &mut self.state.table;
        let windows =
            change.revised_windows().into_iter().filter(|&(id, _)| !table[id].status.contains(Status::SHARED));
        let mut words: Vec<_> =
            windows.flat_map(|(id, window)| table.word_offsets(id, &window).map(move |offset| (id, offset))).collect();
        let storage = change.undo(table, true, self.workers);
        // The others are links that only the change had: another variant's, or those of bytes that were mapped flat.
        words.retain(|&(id, offset)| table.word_offsets(id, &(offset..offset + size_of::<usize>())).next().is_none());
        // SAFETY: passed on to the caller.
        words.into_iter().for_each(|(id, offset)| unsafe { self.restore_pointer(id, offset) });
        storage
    }

    /// # Safety
    /// The selected host memory is alive, nothing writes to it, and `locks` holds its cells.
    pub(super) unsafe fn upload(&mut self, selection: &Selection, locks: &Locks) -> Outcome<()> {
        let state = &mut *self.state;
        // SAFETY: passed on to the caller.
        unsafe { state.mover.upload(&mut state.table, selection, locks, self.order, self.workers) }
            .inspect_err(|_| state.watch.upload_failed(&state.table, selection))?;
        // SAFETY: passed on to the caller.
        unsafe { state.rests.note(&state.table, selection, Copied::Up) };
        Ok(())
    }

    /// Gives the new blocks their storage, and returns the union of their statuses.
    fn place(&mut self, change: &mut Change<'_>) -> Outcome<Status> {
        self.listener().iter_mut().for_each(|listener| listener.placing(change.new.clone()));
        let layout = Layout::of(&self.state.table.blocks.items[change.new.clone()], self.workers)?;
        let statuses = layout.statuses;
        if layout.bytes == 0 {
            return Ok(statuses);
        }
        // Scattered blocks take a copy each, so an update fills holes only once they are half the pool, or it is full.
        let (state, is_an_update) = (&mut *self.state, !change.is_an_entry());
        let whole =
            (!is_an_update || !state.pool.is_fragmented()).then(|| state.pool.allocate(layout.bytes, layout.align));
        change.is_scattered = is_an_update
            && matches!(whole, None | Some(Err(Fault::OutOfMemory { .. })))
            && place::scatter(&mut state.table.blocks.items[change.new.clone()], &mut state.pool).is_ok();
        if change.is_scattered {
            return Ok(statuses);
        }
        let base = match whole.unwrap_or_else(|| state.pool.allocate(layout.bytes, layout.align)) {
            Err(fault @ Fault::OutOfMemory { .. }) => {
                // Vanished blocks normally keep their storage until the change is final, so that it can be undone.
                // When only their room is missing, they go first.
                let storage = self.state.table.storage(change.dead(), self.workers);
                if storage.is_empty() || !self.state.pool.would_fit_after(layout.bytes + layout.align, &storage) {
                    return Err(Failure::from(fault));
                }
                self.evict(change)?;
                self.state.pool.allocate(layout.bytes, layout.align)?
            }
            allocated => allocated?,
        };
        layout.assign(&mut self.state.table.blocks.items[change.new.clone()], base, self.workers);
        Ok(statuses)
    }

    /// Gives the room of the vanished blocks to the pool. That is final, so the upload's other memory is taken first.
    fn evict(&mut self, change: &mut Change<'_>) -> Outcome<()> {
        self.wait_for_device()?;
        self.state.mover.reserve(self.workers)?;
        self.retire(change.dead());
        let storage = change.evict(&mut self.state.table, self.workers);
        storage.into_iter().for_each(|range| self.state.pool.release(range));
        Ok(())
    }
}
