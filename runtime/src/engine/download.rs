//! Downloads: at once, or parked until a wait (rules 7 and 9).

use std::ops::Range;

use super::{Operation, order::Extent, rests::Copied};
use crate::{
    HostAddress, Origin,
    backend::{Event, Side, Stream},
    describe::{Flow, Intent, Object, Refusal},
    error::{ErrorKind, Failure, Outcome},
    plan::{self, Goal},
    table::{BlockId, BlockSet, Counts, Presence, Runs, Section, Selection, Stakes, Table},
    transfer::{Order, Parked},
    walk::{Depth, Parts, Scope, Walk},
};

/// Names a parked download.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// Who brings a parked download to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delivery {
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
    /// For a copyout, the blocks that come back.
    pub returning: Option<BlockSet>,
    pub given_up: GivenUp,
}

/// What a queued copyout has taken from its entry, and gives back if it fails.
#[derive(Clone, Default)]
pub(super) struct GivenUp {
    pub dynamic: usize,
    pub writers: usize,
    pub section: Option<Runs>,
}

impl Request {
    fn update(roots: Vec<Object>, parts: Parts) -> Self {
        Self { roots, parts, returning: None, given_up: GivenUp::default() }
    }

    /// Makes a copyout bring back what it has selected, even if shared values have fewer owners by then.
    fn settled(mut self, selection: &Selection) -> Self {
        if let Some(returning) = &mut self.returning {
            *returning = BlockSet::new(returning.ranges().iter().cloned().chain(selection.blocks()).collect());
            self.roots.iter_mut().for_each(|root| root.flow -= Flow::SOLE);
        }
        self
    }

    fn select(&self, walk: &mut Walk<'_>, table: &Table, scope: &Scope) -> Outcome<Selection> {
        plan::verify_approaches(walk, table, scope)?;
        plan::verify(walk, table, scope, self.returning.as_ref().map_or(Goal::Download, Goal::Copyout))
    }
}

/// What a parked download is of.
pub(super) enum Contents {
    Graph(Request, Selection),
    /// A plain copy, which has nothing to verify.
    Bytes(Range<HostAddress>),
}

pub(super) struct Download {
    pub parked: Parked,
    /// The blocks of its roots, which stay until it is over.
    holds: Vec<BlockId>,
    pub origin: Origin,
    pub delivery: Delivery,
    pub contents: Contents,
    /// What later downloads have written to the host before it.
    pub overtaken: Selection,
    /// One of its blocks has left since.
    pub is_spoiled: bool,
}

impl Contents {
    fn graph(&self) -> Option<(&Request, &Selection)> {
        if let Self::Graph(request, selection) = self { Some((request, selection)) } else { None }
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
        unsafe {
            self.refuse_idle_ranges(roots, Goal::Download)?;
            self.download(Request::update(roots.to_vec(), parts.clone()))
        }
    }

    /// # Safety
    /// As for [`Operation::update_self`].
    pub(super) unsafe fn download(&mut self, request: Request) -> Outcome<Option<Ticket>> {
        let intent = if self.order == Order::Blocking { Intent::Write } else { Intent::Read };
        let download = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
            scope.require_movable(Side::Host)?;
            let selection = request.select(walk, &this.state.table, scope)?;
            if this.order == Order::Blocking {
                this.follow_downloads(Extent::Selected(&selection), Side::Host)?;
            }
            // SAFETY: the walk has just reached all that is selected, and holds its cells.
            this.listen(|listener| unsafe { listener.downloading(&selection, &walk.locks) })?;
            if this.order == Order::Blocking {
                // SAFETY: the walk has just reached all that is selected, and holds its cells.
                unsafe {
                    this.refuse_stale_pointers(walk, &selection)?;
                    let state = &mut *this.state;
                    state.mover.download(&state.table, &selection, &walk.locks, this.workers)?;
                    state.rests.note(&state.table, &selection, Copied::Down);
                    state.watch.delivered(&state.table, &selection, &walk.locks);
                }
                this.state.downloads.overtake(&selection, None, this.workers);
                this.listener().iter_mut().for_each(|listener| listener.downloaded(&selection));
            }
            Ok(selection)
        };
        // SAFETY: passed on to the caller.
        let selection = unsafe { self.walking(&request.roots, &request.parts, intent, download) }?;
        let Order::Queued(stream) = self.order else { return Ok(None) };
        let state = &mut *self.state;
        let parked = state.mover.park(&state.table, &selection, stream, &mut state.pool, self.workers)?;
        self.listener().iter_mut().for_each(|listener| listener.downloaded(&selection));
        Ok(Some(self.keep(parked, stream, Contents::Graph(request.settled(&selection), selection))))
    }

    pub(super) fn keep(&mut self, parked: Parked, stream: Stream, contents: Contents) -> Ticket {
        let state = &mut *self.state;
        let roots =
            contents.graph().into_iter().flat_map(|(request, _)| &request.roots).filter(|root| !root.is_empty());
        let mut holds: Vec<_> = roots.filter_map(|root| state.table.block_at(root.address)).collect();
        holds.dedup();
        holds.iter().for_each(|&id| state.table.enter(id, self.origin).downloads += 1);
        state.last_ticket.0 += 1;
        let download = Download {
            parked,
            holds,
            origin: self.origin,
            delivery: Delivery::Queue(stream.identity()),
            contents,
            overtaken: Selection::default(),
            is_spoiled: false,
        };
        state.downloads.insert(state.last_ticket, download);
        state.last_ticket
    }

    /// Leaves a download to whoever has its ticket.
    pub(crate) fn hand_over(&mut self, ticket: Ticket) {
        self.state.downloads.hand_over(ticket);
    }

    /// The downloads on `stream`, or on any stream, that have no holder, oldest first.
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
        // SAFETY: passed on to the caller.
        unsafe { self.try_delivery(ticket, |_| false) }
    }

    /// [`Self::deliver`] before its wait. If links have changed, it stays queued: they may yet be sent.
    ///
    /// # Safety
    /// As for the call that parked it.
    pub(super) unsafe fn deliver_early(&mut self, ticket: Ticket) -> Outcome<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.try_delivery(ticket, |kind| matches!(kind, ErrorKind::Unsent { .. })) }
    }

    unsafe fn try_delivery(&mut self, ticket: Ticket, stays_after: impl Fn(&ErrorKind) -> bool) -> Outcome<()> {
        let Some(mut download) = self.state.downloads.remove(ticket) else { return Ok(()) };
        let nothing = Request::update(Vec::new(), Parts::all());
        let (request, parked) = download.contents.graph().unzip();
        let request = request.unwrap_or(&nothing);
        let deliver = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
            this.backend.wait_for_event(download.parked.event)?;
            let selection = request.select(walk, &this.state.table, scope)?;
            if download.is_spoiled || parked.is_some_and(|parked| *parked != selection) {
                return Err(Failure::invalid(
                    "the graph changed shape before this download was waited for. Nothing was copied. Wait before sending new links",
                ));
            }
            if download.overtaken != Selection::default() {
                this.wait_for_device()?;
            }
            // SAFETY: the walk has just reached the same blocks as when the download was parked, and holds their cells.
            unsafe {
                this.refuse_stale_pointers(walk, &selection)?;
                let state = &mut *this.state;
                state.mover.deliver_parked(&mut download.parked, (&walk.locks, &state.table.samples), this.workers)?;
                state.mover.download(&state.table, &download.overtaken, &walk.locks, this.workers)?;
                state.rests.note(&state.table, &selection, Copied::Down);
                state.watch.delivered(&state.table, &selection, &walk.locks);
            }
            this.state.downloads.overtake(&selection, Some(ticket), this.workers);
            Ok(())
        };
        // SAFETY: passed on to the caller.
        let delivered = unsafe { self.walking(&request.roots, &request.parts, Intent::Write, deliver) };
        let stays = |kind: &ErrorKind| *kind == ErrorKind::Unavailable(Refusal::Contended) || stays_after(kind);
        self.state.downloads.insert(ticket, download);
        if !delivered.as_ref().is_err_and(|failure| stays(failure.kind())) {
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
        let Some(download) = state.downloads.remove(ticket) else { return };
        state.mover.unpark(download.parked, &mut state.pool);
        let mut given_up = match download.contents {
            Contents::Graph(request, _) if !is_delivered => request.given_up,
            _ => GivenUp::default(),
        };
        for id in download.holds {
            if let Some(entry) = self.state.table.entry_mut(id) {
                let GivenUp { dynamic, writers, section } = std::mem::take(&mut given_up);
                entry.downloads -= 1;
                entry.counts.dynamic += dynamic;
                if let Some((runs, sections)) = section.zip(entry.sections.as_mut()) {
                    let stakes = Stakes { writers: writers.min(dynamic), present: 0 };
                    sections
                        .add(runs, Section { counts: Counts { structured: 0, dynamic }, stakes, holds: dynamic > 0 });
                } else {
                    entry.stakes.writers += writers.min(dynamic);
                }
            }
            self.sweep(id, None);
        }
    }

    /// Data that has left but for its downloads must be on the host, and off the device, before it enters again.
    pub(super) fn finish_leaving(&mut self, root: &Object) -> Outcome<()> {
        let table = &self.state.table;
        if self.state.downloads.is_empty() {
            return Ok(());
        }
        let (Presence::Inside(id) | Presence::Overlaps(id)) = table.presence(&root.host_range()) else { return Ok(()) };
        if table.entry(id).is_none_or(|entry| entry.is_counted()) {
            return Ok(());
        }
        self.await_downloads_of(&[id])
    }

    /// Fails if some of the blocks have queued downloads, so that the call starts again once those are delivered.
    pub(super) fn await_downloads_of(&mut self, ids: &[BlockId]) -> Outcome<()> {
        let mut due = self.tickets(None);
        due.retain(|(ticket, _)| ids.iter().any(|id| self.state.downloads[ticket].holds.contains(id)));
        self.await_downloads(due.into_iter().map(|(ticket, _)| ticket).collect())
    }
}
