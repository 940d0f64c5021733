//! Entering and leaving strided sections (rule 2).
//!
//! Kernels index a section with the host's strides, so its block spans all from its first element to its last. Sections
//! whose spans overlap share one block, which has a margin of one stride on either side to grow into. A block that must
//! grow further is moved, which it can be only until the program has learnt its address.

use std::ops::Range;

use super::{
    Entering, Leaving, Operation, Release, Subject, Ticket,
    download::{GivenUp, Request},
};
use crate::{
    DeviceAddress, HostAddress,
    backend::{ALIGNMENT, Piece, Route},
    describe::{Intent, Locks, Object},
    error::{Failure, Outcome},
    intervals,
    table::{Block, BlockId, BlockSet, Count, Presence, Runs, Sampled, Section, Sections, Selection, Status},
    transfer::Order,
    walk::{Parts, Scope, Walk},
};

/// The stretches of an array that lie at `runs`.
pub(super) fn objects(array: &Object, runs: &Runs) -> impl Iterator<Item = Object> {
    runs.iter()
        .map(|run| Object::new(HostAddress(run.start), run.len() / array.element.host_size, array.element, array.flow))
}

fn addresses(range: Range<HostAddress>) -> Range<usize> {
    range.start.0..range.end.0
}

fn common(a: &Runs, b: &Runs) -> Runs {
    let near = |run: &Range<usize>| {
        intervals::from(b, run.start).iter().take_while({
            let end = run.end;
            move |other| other.start < end
        })
    };
    a.iter().flat_map(|run| near(run).map(|other| intervals::intersection(run, other))).collect()
}

impl Subject {
    fn runs(&self) -> Runs {
        self.section.as_ref().map_or_else(|| vec![addresses(self.root.host_range())], |(runs, _)| runs.clone())
    }
}

impl Operation<'_> {
    /// Enters a root as a section, if it has gaps or meets a block of sections, and returns its block. One that lies
    /// inside an ordinary block is an ordinary root.
    ///
    /// # Safety
    /// As for [`Operation::walking`], on all of the root.
    pub(super) unsafe fn enter_section(
        &mut self,
        subject: &Subject,
        entering: Entering,
        count: Count,
    ) -> Outcome<Option<BlockId>> {
        let (root, table) = (&subject.root, &self.state.table);
        let (id, before) = match table.presence(&root.host_range()) {
            Presence::Inside(id) if table.sections(id).is_some() && root.element.codec.is_none() => (id, None),
            Presence::Absent | Presence::Overlaps(_)
                if entering != Entering::Present && self.may_make_room(subject) =>
            {
                // SAFETY: passed on to the caller.
                unsafe { self.make_room(subject) }.map(|(id, before)| (id, Some(before)))?
            }
            _ => return Ok(None),
        };
        let (runs, span) = (subject.runs(), addresses(self.state.table[id].host_range()));
        let added = before.iter().flat_map(|before| intervals::outside(span.clone(), before.iter().cloned())).collect();
        // SAFETY: passed on to the caller.
        unsafe { self.send_section(id, subject, &runs, added, entering) }
            .inspect_err(|_| self.take_room_back(id, &before.unwrap_or_default()))?;
        if let Some(sections) = self.state.table.sections_mut(id) {
            let mut entered = Section { holds: entering != Entering::Present, ..Section::default() };
            *entered.counts.of(count) = 1;
            if subject.may_be_written() {
                entering.stake(count, &mut entered.stakes);
            }
            sections.add(runs, entered);
        }
        Ok(Some(id))
    }

    /// Sends the elements that nothing else holds and what has been `added` to the block, and enters what they reach.
    unsafe fn send_section(
        &mut self,
        id: BlockId,
        subject: &Subject,
        runs: &Runs,
        added: Runs,
        entering: Entering,
    ) -> Outcome<()> {
        let (table, is_walked) = (&self.state.table, subject.root.element.is_walked());
        let start = table[id].host.0;
        let own = runs.iter().flat_map(|run| table.dormant_parts(id, run.start - start..run.end - start));
        let sent = intervals::union(own.map(|window| intervals::shifted(&window, start)).chain(added).collect());
        let roots = Vec::from_iter(objects(&subject.root, &sent));
        self.follow_arrivals()?;
        if !roots.is_empty() && (entering == Entering::Copyin || (entering == Entering::Create && is_walked)) {
            let enter = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
                this.reconcile(walk, scope, entering.purpose()).map(drop)
            };
            // SAFETY: passed on to the caller.
            unsafe {
                match is_walked {
                    true => self.walking(&roots, &Parts::all(), Intent::Read, enter),
                    false => self.send(&roots, &Parts::all()),
                }
            }?;
            self.note_arrival()?;
        }
        self.note(|record| record.skipped = entering == Entering::Copyin && roots.is_empty());
        self.register_unplanned(id);
        Ok(())
    }

    /// [`Operation::exit`] from a block of sections.
    ///
    /// # Safety
    /// As for that.
    pub(super) unsafe fn exit_section(
        &mut self,
        id: BlockId,
        subject: &Subject,
        leaving: Leaving,
        release: Release,
    ) -> Outcome<Option<Ticket>> {
        let (Some(sections), runs) = (self.state.table.sections(id), subject.runs()) else { return Ok(None) };
        let mut met = sections.open.iter().filter(|(open, _)| !common(&runs, open).is_empty());
        let (entered, section) = match sections.open.get_key_value(&runs).ok_or_else(|| (met.next(), met.next())) {
            Ok((runs, &section)) | Err((Some((runs, &section)), None)) => (runs.clone(), section),
            Err((None, _)) => return Ok(None),
            Err(_) => {
                return Err(Failure::invalid(
                    "it covers several sections that were mapped one by one. Nothing was changed. Name each as it was mapped",
                ));
            }
        };
        let left = release.leaves(section.counts);
        let taken = section.counts.minus(left);
        let stakes = release.leaves_of(section.stakes, section.counts, subject.may_be_written());
        let was_a_writer = section.stakes.writers > 0;
        let is_due = leaving == Leaving::Copyout
            && stakes.writers == 0
            && (was_a_writer || (left.total() == 0 && section.holds));
        let own =
            if is_due { sections.writers.at_most(was_a_writer.into(), &common(&runs, &entered)) } else { Vec::new() };
        if self.state.table.entry(id).is_some_and(|entry| entry.counts == taken) {
            let workers = self.workers;
            self.listen(|listener| listener.leaving(id, leaving, workers))?;
        }
        let mut ticket = None;
        let start = self.state.table[id].host.0;
        let windows = own.iter().map(|run| run.start - start..run.end - start).collect();
        let returning = self.state.table.returning(id, windows, &BlockSet::default(), self.workers);
        let is_skipped = !returning.contains(id);
        if !is_skipped {
            let (roots, returning) = (objects(&subject.root, &own).collect(), Some(returning));
            let writers = section.stakes.writers - stakes.writers;
            let given_up = GivenUp { dynamic: taken.dynamic, writers, section: Some(entered.clone()) };
            // SAFETY: passed on to the caller.
            ticket = unsafe { self.download(Request { roots, parts: Parts::all(), returning, given_up }) }?;
        }
        let entry = self.state.table.enter(id, self.origin);
        entry.counts = entry.counts.minus(taken);
        if let Some(sections) = &mut entry.sections {
            sections.set(entered, Section { counts: left, stakes, ..section });
        }
        let counts = entry.counts;
        self.note(|record| (record.counts, record.skipped) = (Some(counts), leaving == Leaving::Copyout && is_skipped));
        self.sweep(id, None);
        Ok(ticket)
    }

    /// Gives back the margins of a block that will not grow any more.
    pub(super) fn release_margins(&mut self, id: BlockId) {
        let table = &mut self.state.table;
        if let (Some(own), Some(sections)) = (table[id].storage(), table.sections_mut(id)) {
            let room = std::mem::replace(&mut sections.room, own.clone());
            self.release(
                [room.start..own.start, own.end..room.end].into_iter().filter(|margin| !margin.is_empty()).collect(),
            );
        }
    }

    /// Whether the root and the blocks that it touches are sections of one array, with one that has gaps among them.
    fn may_make_room(&self, subject: &Subject) -> bool {
        let (root, table) = (&subject.root, &self.state.table);
        let touching = || table.touching(root.host_range());
        let is_a_section = |id: BlockId| {
            let block = &table[id];
            let is_in_step = block.host.0.abs_diff(root.address.0).is_multiple_of(root.element.host_size);
            let is_apart = || common(&vec![addresses(block.host_range())], &subject.runs()).is_empty();
            (block.element == root.element && is_in_step && block.referrers == 0)
                && table.entry(id).is_some_and(|entry| !entry.is_mapped && (entry.sections.is_some() || is_apart()))
        };
        (subject.section.is_some() || touching().any(|id| table.sections(id).is_some()))
            && root.element.codec.is_none()
            && touching().all(is_a_section)
    }

    /// Makes one block of the root and all that it touches. Returns it, and what those covered.
    unsafe fn make_room(&mut self, subject: &Subject) -> Outcome<(BlockId, Runs)> {
        let mut old = Vec::from_iter(self.state.table.touching(subject.root.host_range()));
        old.reverse();
        self.await_downloads_of(&old)?;
        let (root, table) = (&subject.root, &self.state.table);
        let start = old.first().map_or(root.address, |&id| table[id].host.min(root.address));
        let end = old.last().map_or(HostAddress::NULL, |&id| table[id].host_range().end).max(root.host_range().end);
        let span = Object::new(start, (end - start) / root.element.host_size, root.element, root.flow);
        let before = Vec::from_iter(old.iter().map(|&id| addresses(table[id].host_range())));
        // An open data region of the program's may refer to a registered block.
        if let Some(&id) = old.iter().find(|&&id| self.is_registered(id)) {
            return Err(table.overlap(&span, id));
        }
        let (device, room) = self.place_span(&span, &old, subject.section.as_ref().map_or(0, |(_, stride)| *stride))?;

        let mut merged = Sections { room, ..Sections::default() };
        for &id in &old {
            let (range, entry) =
                (addresses(self.state.table[id].host_range()), self.state.table.enter(id, self.origin));
            match entry.sections.take() {
                Some(sections) if old.len() == 1 => merged = Sections { room: merged.room, ..*sections },
                Some(sections) => sections.open.into_iter().for_each(|(runs, section)| merged.add(runs, section)),
                None => merged.add(vec![range], Section { counts: entry.counts, stakes: entry.stakes, holds: true }),
            }
        }
        let id = match old.split_first() {
            Some((&id, others)) => self.stretch(id, others, &span, device),
            // SAFETY: passed on to the caller.
            None => unsafe { self.add_span(&span, device, &merged.room) },
        };
        let table = &mut self.state.table;
        table.samples.start(id.index()..id.index() + 1, |_| Sampled::default(), self.workers);
        table.note_unsent(id);
        let entry = table.enter(id, self.origin);
        (entry.sections, entry.stakes, entry.roots) = (Some(Box::new(merged)), Default::default(), Default::default());
        let checked =
            self.publish(id).and_then(|()| self.check_registration(id.index()..id.index() + 1, &BlockSet::default()));
        checked.inspect_err(|_| self.take_room_back(id, &before))?;
        Ok((id, before))
    }

    /// Shrinks a block to what it covered `before` an entry that has failed. Blocks that have been joined stay so.
    fn take_room_back(&mut self, id: BlockId, before: &Runs) {
        let (Some(first), Some(last)) = (before.first(), before.last()) else { return self.sweep(id, None) };
        let block = self.state.table[id];
        let index = |address: usize| (address - block.host.0) / block.element.host_size;
        let span = block.object().slice(index(first.start)..index(last.end));
        self.state.table.unbind_views_into(&BlockSet::from_iter([id]));
        self.stretch(id, &[], &span, block.device + (span.address - block.host));
        self.state.table.samples.start(id.index()..id.index() + 1, |_| Sampled::default(), self.workers);
        // The views that wait for it are those that it has had.
        _ = self.publish(id);
    }

    /// Finds the device address of a span and the room that it lies in, and gets the values of the `old` blocks there.
    fn place_span(
        &mut self,
        span: &Object,
        old: &[BlockId],
        stride: usize,
    ) -> Outcome<(DeviceAddress, Range<DeviceAddress>)> {
        let (table, bytes) = (&self.state.table, span.device_bytes());
        let is_managed = || {
            !span.element.is_walked()
                && self.backend.managed_allocation(span.address).is_some_and(|all| span.host_range().end <= all.end)
        };
        if table.shares_host_memory || is_managed() {
            return Ok((DeviceAddress(span.address.0), Range::default()));
        }
        if let [id] = *old
            && let Some(Sections { room, .. }) = table.sections(id)
            && let Some(start) = table[id].device.0.checked_sub(table[id].host - span.address)
            && room.start.0 <= start
            && start + bytes <= room.end.0
        {
            return Ok((DeviceAddress(start), room.clone()));
        }
        let is_fixed = |&&id: &&BlockId| {
            let block = &table[id];
            block.status.intersects(Status::LOCATED | Status::VIEWED | Status::SHARED)
                || !table.is_data(block, &(0..block.device_bytes()))
        };
        if let Some(&id) = old.iter().find(is_fixed) {
            return Err(table.overlap(span, id));
        }

        let align = span.element.align.max(ALIGNMENT);
        let mut allocate = |margin: usize| {
            let margin = (margin + Block::GUARD).next_multiple_of(align);
            let total = (span.address.0 % align + bytes).next_multiple_of(align) + 2 * margin;
            self.state
                .pool
                .allocate(total, align)
                .map(|start| (start + margin + span.address.0 % align, start..start + total))
        };
        let (device, room) = allocate(stride.min(bytes)).or_else(|_| allocate(0))?;
        let mut copy = || {
            if !old.is_empty() && !self.has_waited {
                self.wait_for_device()?;
            }
            old.iter().try_for_each(|&id| {
                let block = &self.state.table[id];
                let route = Route::Across(device + (block.host - span.address), block.device);
                // SAFETY: the block lies in the span, for all of which there is room.
                unsafe { self.state.mover.copy(Piece { route, bytes: block.device_bytes() }, Order::Blocking) }
            })
        };
        copy().inspect_err(|_| self.release(vec![room.clone()]))?;
        for &id in old {
            self.release_margins(id);
            self.release(Vec::from_iter(self.state.table[id].storage()));
            self.state.table[id].status -= Status::PLACED;
        }
        Ok((device, room))
    }

    /// Adds a block for a span that lies at `device`, in `room`.
    unsafe fn add_span(&mut self, span: &Object, device: DeviceAddress, room: &Range<DeviceAddress>) -> BlockId {
        let mut block = Block { device, ..Block::new(span) };
        block.status |= if room.is_empty() { Status::SHARED } else { Status::PLACED };
        block.status.set(Status::GUARDED, self.state.watch.is_checking());
        block.lead = (device.0 % Block::GRANULE + block.guard()) as u16;
        let id = self.state.table.blocks.insert(&[block]);
        if let Some(mut listener) = self.listener() {
            // SAFETY: passed on to the caller, and a type that keeps its layout has no cells.
            unsafe { listener.uploaded(&Selection::default(), id..id + 1, &Locks::new(Intent::Read)) };
            // The checker's guards must be written before the upload looks at them.
            self.settle();
        }
        BlockId::new(id)
    }

    /// Makes a block stand for a span at `device`, with the counts of the `others` in it.
    fn stretch(&mut self, id: BlockId, others: &[BlockId], span: &Object, device: DeviceAddress) -> BlockId {
        for &other in others {
            let counts = self.state.table.remove_entry(other).map(|entry| entry.counts).unwrap_or_default();
            let entry = self.state.table.enter(id, self.origin);
            entry.counts = entry.counts.plus(counts);
        }
        self.remove(&others.iter().copied().collect());
        let own = BlockSet::from_iter([id]);
        self.retire(&own);
        let table = &mut self.state.table;
        table.unindex(&own, self.workers);
        table.resize(id, span.host_range(), device);
        id
    }
}
