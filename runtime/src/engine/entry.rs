//! Entering and leaving (rules 1 and 2).

use rustc_hash::FxHashSet;

use super::{Operation, Ticket, download::Request};
use crate::{
    DeviceAddress, ErrorKind,
    describe::{Flow, Intent, Object, Type},
    error::{Failure, Outcome},
    observe::Occasion,
    plan::{self, Purpose},
    table::{BlockId, BlockSet, Count, Counts, Presence, Status},
    transfer::Order,
    walk::Parts,
};

/// What an entry does about data that is not present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entering {
    /// Maps and uploads it.
    Copyin,
    /// Maps it, and uploads only the blocks that hold links.
    Create,
    /// Fails.
    Present,
}

/// What an exit does with data that leaves the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    /// Copies it back.
    Copyout,
    /// Drops it, and reads no host memory.
    Delete,
}

/// What an exit takes from an entry's counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// One, from this count.
    One(Count),
    /// All of the dynamic count.
    Finalize,
}

impl Operation<'_> {
    /// # Safety
    /// As for [`Operation::walking`].
    pub(crate) unsafe fn enter(&mut self, root: Object, entering: Entering, count: Count) -> Outcome<DeviceAddress> {
        if root.is_empty() {
            return Ok(DeviceAddress::NULL);
        }
        // SAFETY: passed on to the caller.
        unsafe { self.finish_leaving(&root) }?;
        let table = &mut self.state.table;
        let id = match table.presence(&root.host_range()) {
            Presence::Inside(id) => {
                let is_open = table
                    .entry_mut(id)
                    .is_some_and(|entry| entry.is_counted() && entry.open(&root).is_some_and(|open| *open > 0));
                let is_flat =
                    !root.element.is_walked() && root.element.codec.is_none() && !root.flow.contains(Flow::SOLE);
                (is_open || is_flat || entering == Entering::Present).then_some(id)
            }
            Presence::Overlaps(id) if entering == Entering::Present => return Err(table.overlap(&root, id)),
            Presence::Absent if entering == Entering::Present => {
                return Err(Failure::of(root, ErrorKind::NotPresent(root.host_range())));
            }
            Presence::Absent | Presence::Overlaps(_) => None,
        };
        // Bare bytes may stand for whole elements of a mirror, but a typed root must have the mirror's own type.
        let fits = |id: BlockId| match root.element == Type::bytes() {
            true => table[id].translate(root.address).is_some(),
            false => table[id].offset_of(&root).is_some(),
        };
        let id = match id {
            Some(id) if !fits(id) => {
                return Err(plan::inside_a_mirror(&root, table[id].element));
            }
            Some(id) => {
                if entering == Entering::Copyin && self.state.watch.is_checking() {
                    // SAFETY: passed on to the caller.
                    unsafe { self.check(&[root], &Parts::all(), Occasion::Copyin) }?;
                }
                self.note(|record| record.skipped = entering == Entering::Copyin);
                self.follow_arrivals()?;
                self.register_named(id)?;
                id
            }
            None => {
                let purpose = if entering == Entering::Create { Purpose::Create } else { Purpose::Copyin };
                // SAFETY: passed on to the caller.
                unsafe {
                    self.walking(&[root], &Parts::all(), Intent::Read, |this, walk, scope| {
                        this.reconcile(walk, scope, purpose)
                    })
                }?
            }
        };
        let entry = self.state.table.enter(id, self.origin);
        entry.add(&root, count);
        let counts = entry.counts;
        self.note(|record| record.counts = Some(counts));
        Ok(self.state.table[id].translate(root.address).unwrap_or_default())
    }

    /// Returns the ticket of its download, if it is a queued copyout that has one.
    ///
    /// # Safety
    /// For a copyout, as for [`Operation::walking`], and nothing else reads the graph either.
    pub(crate) unsafe fn exit(&mut self, root: Object, leaving: Leaving, release: Release) -> Outcome<Option<Ticket>> {
        let table = &self.state.table;
        let Some(id) = (if root.is_empty() { None } else { table.find(&root)? }) else { return Ok(None) };
        let Some(entry) = table.entry(id) else { return Ok(None) };
        let mut counts = entry.counts;
        match release {
            Release::One(count) => *counts.of(count) = counts.of(count).saturating_sub(1),
            Release::Finalize => counts.dynamic = 0,
        }
        if counts == entry.counts {
            return Ok(None);
        }
        let (mut ticket, mut dead) = (None, None);
        let (is_last, given_up) = (counts == Counts::default() && !entry.is_mapped, entry.counts.dynamic);
        if is_last {
            let workers = self.workers;
            self.listen(|listener| listener.leaving(id, leaving, workers))?;
        }
        if leaving == Leaving::Copyout && is_last {
            let (request, is_exact) = self.copyout_request(id, root);
            dead = request.leaving.clone().filter(|_| is_exact && self.order == Order::Blocking);
            // With no root to hold, a queued download could fail and have nowhere to give the count back to.
            if !request.roots.is_empty() {
                // SAFETY: passed on to the caller.
                ticket = unsafe { self.download(Request { given_up, ..request }) }?;
            }
        }
        if let Some(entry) = self.state.table.entry_mut(id) {
            entry.counts = counts;
            if let Some(open) = entry.open(&root) {
                *open = open.saturating_sub(1).min(counts.structured + counts.dynamic);
            }
        }
        self.note(|record| (record.counts, record.skipped) = (Some(counts), leaving == Leaving::Copyout && !is_last));
        self.sweep(id, dead);
        Ok(ticket)
    }

    /// What the last exit from a block copies back, and whether exactly that leaves.
    fn copyout_request(&self, id: BlockId, root: Object) -> (Request, bool) {
        let table = &self.state.table;
        let dying_with = |released: &[BlockId]| {
            let is_kept = |id, block: &crate::table::Block| {
                block.status.contains(Status::ENTERED) && released.binary_search(&id).is_err()
            };
            table.collect(released, &FxHashSet::default(), is_kept, self.workers)
        };
        let (mut released, mut leaving) = (vec![id], dying_with(&[id]));
        // Roots that only await their downloads are as good as gone, and do not keep what they share with this one.
        if !self.state.downloads.is_empty() && (!leaving.contains(id) || table.reaches_results_outside(&leaving)) {
            let held = self.state.downloads.values().flat_map(|download| &download.holds).copied();
            released.extend(held.filter(|&held| table.entry(held).is_some_and(|entry| !entry.is_counted())));
            released.sort_unstable();
            released.dedup();
            leaving = dying_with(&released);
        }

        let block = &table[id];
        let mut roots: Vec<_> =
            table.entry(id).iter().flat_map(|entry| entry.roots.values()).map(|&(root, _)| root).collect();
        let is_whole =
            root.host_range() == block.host_range() && block.element.visit.is_some() && !root.element.is_walked();
        let own = if is_whole { Object { flow: root.flow, ..block.object() } } else { root };
        if block.offset_of(&own).is_some() && !roots.iter().any(|known| known.is(own.address, own.count, own.element)) {
            roots.push(own);
        }
        if !leaving.contains(id) {
            // It stays. See `Flow::LAST_CHANCE`.
            roots.retain(|root| block.status.contains(Status::PARTLY_HELD) || root.flow.contains(Flow::SOLE));
            roots.iter_mut().for_each(|root| root.flow |= Flow::LAST_CHANCE);
        }
        let is_exact = released.len() == 1 && table.entry(id).is_some_and(|entry| entry.downloads == 0);
        (Request { roots, parts: Parts::all(), leaving: Some(leaving), given_up: 0 }, is_exact)
    }

    /// Ends the entry of a block if nothing wants it any more, and removes what dies with it, which may be known.
    pub(super) fn sweep(&mut self, id: BlockId, dead: Option<BlockSet>) {
        let table = &mut self.state.table;
        if table.entry(id).is_none_or(|entry| entry.is_counted() || entry.downloads > 0) {
            return;
        }
        let is_kept = |other, block: &crate::table::Block| block.status.contains(Status::ENTERED) && other != id;
        let dead = dead.unwrap_or_else(|| table.collect(&[id], &FxHashSet::default(), is_kept, self.workers));
        self.retire(&dead);
        let table = &mut self.state.table;
        table.remove_entry(id);
        table.unindex(&dead, self.workers);
        table.unbind_views_into(&dead);
        let storage = table.remove(&dead, self.workers);
        self.release(storage);
    }

    /// Tells all that keep track of blocks that these are about to lose their storage.
    pub(super) fn retire(&mut self, dead: &BlockSet) {
        self.state.watch.removing(&self.state.table, dead);
        self.state.rests.remove(dead);
        self.unregister(dead);
        self.spoil_downloads(dead);
    }

    /// Orders a queued entry after the entries, on other queues, that brought the data which it finds present.
    pub(super) fn follow_arrivals(&mut self) -> Outcome<()> {
        if let Order::Queued(stream) = self.order {
            self.state.arrivals.iter().try_for_each(|&event| self.backend.order_after(stream, event))?;
        }
        Ok(())
    }

    /// Notes that new blocks are on their way, if the call is queued.
    pub(super) fn note_arrival(&mut self) -> Outcome<()> {
        let Order::Queued(stream) = self.order else { return Ok(()) };
        let arrivals = &mut self.state.arrivals;
        while let Some(&oldest) = arrivals.first()
            && self.backend.is_reached(oldest)?
        {
            self.backend.destroy_event(arrivals.remove(0));
        }
        let event = self.backend.create_event()?;
        arrivals.push(event);
        Ok(self.backend.record(event, stream)?)
    }
}
