//! Downloads: at once, or parked until a wait (rules 7 and 9).

use super::{Operation, State, rests::Copied};
use crate::{
    Origin,
    backend::{Event, Stream},
    describe::{Intent, Object, Refusal},
    error::{ErrorKind, Failure, Outcome},
    plan::{self, Goal},
    table::{BlockId, BlockSet, Presence, Selection, Table},
    transfer::{Order, Parked},
    walk::{Depth, Parts, Scope, Walk},
};

/// Names a parked download.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// Who brings a parked download to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Delivery {
    /// Any wait for the stream with this identity.
    Queue(usize),
    /// The holder of its ticket, who also has the host data.
    Holder,
}

/// What to download.
#[derive(Clone)]
pub(super) struct Request {
    pub roots: Vec<Object>,
    pub parts: Parts,
    /// For a copyout, the blocks that leave.
    pub leaving: Option<BlockSet>,
    /// The dynamic count that a copyout took, and gets back if it fails.
    pub given_up: usize,
}

impl Request {
    fn select(&self, walk: &mut Walk<'_>, table: &Table, scope: &Scope) -> Outcome<Selection> {
        plan::verify_approaches(walk, table, scope)?;
        plan::verify(walk, table, scope, self.leaving.as_ref().map_or(Goal::Download, Goal::Copyout))
    }
}

pub(super) struct Download {
    pub parked: Parked,
    /// The blocks of its roots, which stay until it is over.
    pub holds: Vec<BlockId>,
    origin: Origin,
    delivery: Delivery,
    /// What it was for. A plain copy has nothing to verify.
    purpose: Option<(Request, Selection)>,
    /// One of its blocks has left since.
    is_spoiled: bool,
}

impl State {
    /// The downloads, oldest first, that a wait would write to some of the same bytes as `selection`.
    fn overlapping(&self, selection: &Selection) -> Vec<Ticket> {
        let overlaps = |download: &Download| {
            let is_live = download.delivery != Delivery::Holder && !download.is_spoiled;
            is_live && download.purpose.as_ref().is_some_and(|(_, parked)| parked.overlaps(selection))
        };
        self.downloads.iter().filter(|(_, download)| overlaps(download)).map(|(&ticket, _)| ticket).collect()
    }
}

impl Operation<'_> {
    /// # Safety
    /// As for [`Operation::walking`], and nothing else reads the graph either.
    pub(crate) unsafe fn update_self(&mut self, roots: &[Object], parts: &Parts) -> Outcome<Option<Ticket>> {
        if parts.depth == Depth::Links {
            return Err(Failure::invalid("links only go to the device: use update_device, or choose other parts"));
        }
        // SAFETY: passed on to the caller.
        unsafe { self.download(Request { roots: roots.to_vec(), parts: parts.clone(), leaving: None, given_up: 0 }) }
    }

    /// # Safety
    /// As for [`Operation::update_self`].
    pub(super) unsafe fn download(&mut self, request: Request) -> Outcome<Option<Ticket>> {
        let intent = if self.order == Order::Blocking { Intent::Write } else { Intent::Read };
        let download = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
            let state = &mut *this.state;
            let selection = request.select(walk, &state.table, scope)?;
            let overtaken = if this.order == Order::Blocking { state.overlapping(&selection) } else { Vec::new() };
            if overtaken.is_empty() {
                // SAFETY: the walk has just reached all that is selected, and holds its cells.
                this.listen(|listener| unsafe { listener.downloading(&selection, &walk.locks) })?;
            }
            if this.order == Order::Blocking && overtaken.is_empty() {
                // SAFETY: the walk has just reached all that is selected, and holds its cells.
                unsafe {
                    this.refuse_stale_pointers(walk, &selection)?;
                    let state = &mut *this.state;
                    state.mover.download(&state.table, &selection, &walk.locks, this.workers)?;
                    state.rests.note(&state.table, &selection, Copied::Down);
                    state.watch.delivered(&state.table, &selection, &walk.locks);
                }
                this.listener().iter_mut().for_each(|listener| listener.downloaded(&selection));
            }
            Ok((selection, overtaken))
        };
        // SAFETY: passed on to the caller.
        let (selection, overtaken) = unsafe { self.walking(&request.roots, &request.parts, intent, download) }?;
        if !overtaken.is_empty() {
            // Left to their wait, they would write older values over these.
            // SAFETY: passed on to the caller, and to those who queued them.
            return unsafe {
                overtaken.into_iter().try_for_each(|ticket| self.deliver(ticket)).and_then(|()| self.download(request))
            };
        }
        let Order::Queued(stream) = self.order else { return Ok(None) };
        let state = &mut *self.state;
        let parked = state.mover.park(&state.table, &selection, stream, &mut state.pool, self.workers)?;
        self.listener().iter_mut().for_each(|listener| listener.downloaded(&selection));
        Ok(Some(self.keep(parked, stream, Some((request, selection)))))
    }

    pub(super) fn keep(&mut self, parked: Parked, stream: Stream, purpose: Option<(Request, Selection)>) -> Ticket {
        let state = &mut *self.state;
        let roots = purpose.iter().flat_map(|(request, _)| &request.roots).filter(|root| !root.is_empty());
        let holds: Vec<_> = roots.filter_map(|root| state.table.block_at(root.address)).collect();
        holds.iter().for_each(|&id| state.table.enter(id, self.origin).downloads += 1);
        state.last_ticket.0 += 1;
        let download = Download {
            parked,
            holds,
            origin: self.origin,
            delivery: Delivery::Queue(stream.identity()),
            purpose,
            is_spoiled: false,
        };
        state.downloads.insert(state.last_ticket, download);
        state.last_ticket
    }

    /// Leaves a download to whoever has its ticket.
    pub(crate) fn hand_over(&mut self, ticket: Ticket) {
        self.state.downloads.entry(ticket).and_modify(|download| download.delivery = Delivery::Holder);
    }

    /// The downloads that a wait for `stream`, or for any stream, delivers, oldest first.
    pub(crate) fn tickets(&self, stream: Option<Stream>) -> Vec<(Ticket, Origin)> {
        let is_due =
            |delivery| matches!(delivery, Delivery::Queue(own) if stream.is_none_or(|stream| stream.identity() == own));
        let due = self.state.downloads.iter().filter(|(_, download)| is_due(download.delivery));
        due.map(|(&ticket, download)| (ticket, download.origin)).collect()
    }

    pub(crate) fn event_of(&self, ticket: Ticket) -> Option<Event> {
        self.state.downloads.get(&ticket).map(|download| download.parked.event)
    }

    pub(crate) fn has_arrived(&self, ticket: Ticket) -> Outcome<bool> {
        Ok(self.event_of(ticket).map_or(Ok(true), |event| self.backend.is_reached(event))?)
    }

    /// Verifies a parked download again, and writes it to the host. It is over then, unless a cell was contended.
    ///
    /// # Safety
    /// As for the call that parked it.
    pub(crate) unsafe fn deliver(&mut self, ticket: Ticket) -> Outcome<()> {
        let Some(mut download) = self.state.downloads.remove(&ticket) else { return Ok(()) };
        let nothing = Request { roots: Vec::new(), parts: Parts::all(), leaving: None, given_up: 0 };
        let request = download.purpose.as_ref().map_or(&nothing, |(request, _)| request);
        let deliver = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
            this.backend.wait_for_event(download.parked.event)?;
            let selection = request.select(walk, &this.state.table, scope)?;
            if download.is_spoiled || download.purpose.as_ref().is_some_and(|(_, parked)| *parked != selection) {
                return Err(Failure::invalid(
                    "the graph changed shape before this download was waited for. Nothing was copied. Wait before sending new links",
                ));
            }
            // SAFETY: the walk has just reached the same blocks as when the download was parked, and holds their cells.
            unsafe {
                this.refuse_stale_pointers(walk, &selection)?;
                this.state.mover.deliver_parked(&mut download.parked, &walk.locks, this.workers)?;
                this.state.rests.note(&this.state.table, &selection, Copied::Down);
                this.state.watch.delivered(&this.state.table, &selection, &walk.locks);
            }
            Ok(())
        };
        // SAFETY: passed on to the caller.
        let delivered = unsafe { self.walking(&request.roots, &request.parts, Intent::Write, deliver) };
        let is_contended =
            delivered.as_ref().is_err_and(|failure| *failure.kind() == ErrorKind::Unavailable(Refusal::Contended));
        self.state.downloads.insert(ticket, download);
        if !is_contended {
            self.conclude(ticket, delivered.is_ok());
            self.settle();
        }
        delivered
    }

    /// Drops a parked download. A copyout's data stays mapped.
    pub(crate) fn cancel(&mut self, ticket: Ticket) {
        self.conclude(ticket, false);
    }

    fn conclude(&mut self, ticket: Ticket, is_delivered: bool) {
        let state = &mut *self.state;
        let Some(download) = state.downloads.remove(&ticket) else { return };
        state.mover.unpark(download.parked, &mut state.pool);
        let mut given_up = download.purpose.filter(|_| !is_delivered).map_or(0, |(request, _)| request.given_up);
        for id in download.holds {
            if let Some(entry) = self.state.table.entry_mut(id) {
                entry.downloads -= 1;
                entry.counts.dynamic += std::mem::take(&mut given_up);
            }
            self.sweep(id, None);
        }
    }

    /// Data that has left but for its downloads must be on the host, and off the device, before it enters again.
    ///
    /// # Safety
    /// As for the calls that parked those downloads.
    pub(super) unsafe fn finish_leaving(&mut self, root: &Object) -> Outcome<()> {
        if self.state.downloads.is_empty() {
            return Ok(());
        }
        let table = &self.state.table;
        let (Presence::Inside(id) | Presence::Overlaps(id)) = table.presence(&root.host_range()) else { return Ok(()) };
        if table.entry(id).is_none_or(|entry| entry.is_counted()) {
            return Ok(());
        }
        let mut due = self.tickets(None);
        due.retain(|(ticket, _)| self.state.downloads[ticket].holds.contains(&id));
        // SAFETY: passed on to the caller.
        due.into_iter().try_for_each(|(ticket, _)| unsafe { self.deliver(ticket) })
    }

    pub(super) fn spoil_downloads(&mut self, dead: &BlockSet) {
        for download in self.state.downloads.values_mut() {
            download.is_spoiled |= download.purpose.as_ref().is_some_and(|(_, selection)| selection.touches(dead));
        }
    }
}
