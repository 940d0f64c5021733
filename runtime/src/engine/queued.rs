//! The downloads that have yet to reach the host, with an index of what they cover. A call that meets none of them costs
//! the same however many there are.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
};

use super::{
    Ticket,
    download::{Contents, Delivery, Download},
    order::Extent,
};
use crate::{
    intervals::Tally,
    table::{BlockSet, Selection},
    workers::Workers,
};

/// The outlines of some downloads.
#[derive(Default)]
pub(super) struct Footprint {
    /// Each one's device addresses and block ids, from its lowest to its highest.
    addresses: Tally,
    blocks: Tally,
    /// How many are plain copies, which have neither.
    plain: usize,
}

impl Footprint {
    /// Adds a download, or with a `change` of -1 takes it away.
    pub(super) fn change(&mut self, download: &Download, change: isize) {
        match &download.contents {
            Contents::Bytes(_) => self.plain = self.plain.strict_add_signed(change),
            Contents::Graph(_, selection) => {
                if let Some((addresses, blocks)) = selection.hull() {
                    self.addresses.change(&addresses, change);
                    self.blocks.change(&blocks, change);
                }
            }
        }
    }

    /// Whether one of the downloads could write some of the same bytes.
    pub(super) fn may_meet(&self, extent: &Extent<'_>) -> bool {
        self.plain > 0
            || match extent {
                Extent::Selected(selection) => selection.hull().is_some_and(|(hull, _)| self.addresses.touches(&hull)),
                Extent::Host(_) => true,
                Extent::New(_) => false,
            }
    }
}

#[derive(Default)]
pub(super) struct Queued {
    all: BTreeMap<Ticket, Download>,
    /// Those that wait for the holder of their ticket.
    held: BTreeSet<Ticket>,
    footprint: Footprint,
}

impl Deref for Queued {
    type Target = BTreeMap<Ticket, Download>;

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl Queued {
    pub(super) fn insert(&mut self, ticket: Ticket, download: Download) {
        self.footprint.change(&download, 1);
        self.held.extend((download.delivery == Delivery::Holder).then_some(ticket));
        self.all.insert(ticket, download);
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Download> {
        self.held.remove(&ticket);
        self.all.remove(&ticket).inspect(|download| self.footprint.change(download, -1))
    }

    /// Leaves a download to whoever has its ticket.
    pub(super) fn hand_over(&mut self, ticket: Ticket) {
        if let Some(download) = self.all.get_mut(&ticket) {
            download.delivery = Delivery::Holder;
            self.held.insert(ticket);
        }
    }

    /// Those that could write some of the same bytes, oldest first.
    pub(super) fn near(&self, extent: &Extent<'_>) -> impl Iterator<Item = (&Ticket, &Download)> + use<'_> {
        self.all.iter().take(if self.all.is_empty() || !self.footprint.may_meet(extent) { 0 } else { usize::MAX })
    }

    /// Notes that some blocks are leaving.
    pub(super) fn spoil(&mut self, dead: &BlockSet) {
        if !self.all.is_empty() && dead.ranges().iter().any(|ids| self.footprint.blocks.touches(ids)) {
            for download in self.all.values_mut() {
                download.is_spoiled |= matches!(&download.contents, Contents::Graph(_, own) if own.touches(dead));
            }
        }
    }

    /// Notes that a download, queued as `ticket` or else blocking, has written `selection` to the host. An earlier one that
    /// waits for its holder will take those bytes from the device anew.
    pub(super) fn overtake(&mut self, selection: &Selection, ticket: Option<Ticket>, workers: &Workers) {
        if self.held.is_empty() || !self.footprint.may_meet(&Extent::Selected(selection)) {
            return;
        }
        for earlier in self.held.iter().take_while(|&&other| ticket.is_none_or(|ticket| other < ticket)) {
            if let Some(Download { contents: Contents::Graph(_, own), overtaken, .. }) = self.all.get_mut(earlier) {
                overtaken.append(&mut own.intersection(selection));
                overtaken.finish(workers);
            }
        }
    }

    pub(super) fn into_values(self) -> impl Iterator<Item = Download> {
        self.all.into_values()
    }
}
