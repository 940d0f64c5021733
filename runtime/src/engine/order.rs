//! Keeps transfers of the same bytes in the order of their calls, although queued downloads reach the host late (rule 9).

use std::ops::Range;

use super::{
    Operation, Ticket,
    download::{Contents, Delivery, Download},
    queued::Footprint,
};
use crate::{
    ErrorKind, HostAddress, Origin,
    backend::{Side, Stream},
    error::{Failure, Outcome},
    intervals,
    table::{Selection, Table},
};

/// The bytes that a transfer moves.
pub(super) enum Extent<'a> {
    Selected(&'a Selection),
    Host(Range<HostAddress>),
    /// Blocks that have no storage yet, and so no download of their own.
    New(Range<usize>),
}

impl Download {
    fn extent(&self) -> Extent<'_> {
        match &self.contents {
            Contents::Graph(_, selection) => Extent::Selected(selection),
            Contents::Bytes(range) => Extent::Host(range.clone()),
        }
    }

    /// Whether its delivery would write some of the same bytes.
    fn overlaps(&self, table: &Table, other: &Extent<'_>) -> bool {
        let meet = |a: &Range<HostAddress>, b: &Range<HostAddress>| !intervals::intersection(a, b).is_empty();
        !self.is_spoiled
            && match (&self.extent(), other) {
                (Extent::Selected(own), Extent::Selected(other)) => own.overlaps(other),
                (Extent::Host(own), Extent::Host(other)) => meet(own, other),
                (Extent::Selected(selection), Extent::Host(range))
                | (Extent::Host(range), Extent::Selected(selection)) => {
                    let mut flat = Selection::default();
                    for id in table.touching(range.clone()).filter(|&id| table[id].element.codec.is_none()) {
                        let held = intervals::intersection(range, &table[id].host_range());
                        flat.add(table, id, held.start - table[id].host..held.end - table[id].host);
                    }
                    flat.overlaps(selection)
                }
                (Extent::Host(range), Extent::New(ids)) => {
                    table.blocks.items[ids.clone()].iter().any(|block| meet(range, &block.host_range()))
                }
                _ => false,
            }
    }
}

impl Operation<'_> {
    /// Makes a transfer `to` one side come after the queued downloads of the same bytes. If there are any, it fails, and
    /// the call starts again once they have been delivered.
    pub(super) fn follow_downloads(&mut self, extent: Extent<'_>, to: Side) -> Outcome<()> {
        let state = &*self.state;
        let earlier = state.downloads.near(&extent).filter(|(_, download)| download.overlaps(&state.table, &extent));
        let (held, queued): (Vec<_>, Vec<_>) =
            earlier.map(|(&ticket, _)| ticket).partition(|ticket| state.downloads[ticket].delivery == Delivery::Holder);
        // Only its holder may write its value. A download need not wait for it: see `Queued::overtake`.
        match held.first() {
            Some(&ticket) if to == Side::Device => Err(self.in_the_way(ticket)),
            _ => self.await_downloads(queued),
        }
    }

    /// Fails if there are any `tickets`, so that the call starts again once they are delivered.
    pub(super) fn await_downloads(&mut self, tickets: Vec<Ticket>) -> Outcome<()> {
        self.awaited = self.with_earlier(tickets);
        self.awaited.first().map_or(Ok(()), |&ticket| Err(self.in_the_way(ticket)))
    }

    fn in_the_way(&self, ticket: Ticket) -> Failure {
        let origin = self.state.downloads[&ticket].origin;
        Failure::invalid(format!(
            "{origin} has queued a download of the same data. Nothing was changed. Wait for it first"
        ))
    }

    /// Delivers the downloads that a call has found in its way. Says whether there were any.
    pub(super) fn deliver_awaited(&mut self) -> Outcome<bool> {
        let awaited = std::mem::take(&mut self.awaited);
        for &ticket in &awaited {
            // SAFETY: whoever queued it promised that its host memory would be fit for this.
            unsafe { self.deliver_early(ticket) }.map_err(|failure| match failure.kind() {
                ErrorKind::Unsent { .. } => Failure::invalid(format!(
                    "{} has queued a download of the same data, and its links have changed since. Nothing was changed. \
                     Send them with a links update first, or wait before changing them",
                    self.state.downloads[&ticket].origin
                )),
                _ => failure,
            })?;
        }
        Ok(!awaited.is_empty())
    }

    /// The downloads that a wait for `stream`, or for any stream, delivers, oldest first.
    pub(crate) fn due(&self, stream: Option<Stream>) -> Vec<(Ticket, Origin)> {
        let own = self.tickets(stream).into_iter().map(|(ticket, _)| ticket).collect();
        self.with_earlier(own).into_iter().map(|ticket| (ticket, self.state.downloads[&ticket].origin)).collect()
    }

    /// Adds to sorted `tickets` the earlier downloads of the same bytes. Left to their own wait, they would write older
    /// values over the newer.
    fn with_earlier(&self, mut tickets: Vec<Ticket>) -> Vec<Ticket> {
        let (downloads, mut all, mut footprint) = (&self.state.downloads, Vec::<Ticket>::new(), Footprint::default());
        if tickets.len() == downloads.len() {
            return tickets;
        }
        for (&ticket, download) in tickets.last().copied().into_iter().flat_map(|last| downloads.range(..=last).rev()) {
            let is_overtaken = || {
                download.delivery != Delivery::Holder
                    && footprint.may_meet(&download.extent())
                    && all.iter().rev().any(|later| download.overlaps(&self.state.table, &downloads[later].extent()))
            };
            if tickets.pop_if(|wanted| *wanted == ticket).is_some() || is_overtaken() {
                all.push(ticket);
                footprint.change(download, 1);
            }
        }
        all.reverse();
        all
    }
}
