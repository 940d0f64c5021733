//! The checker. For each block it keeps what both sides held at the last transfer, so it can tell by content alone who
//! has changed what since.
//!
//! It reads the host only where the call's own walk has just been, and the device only once all work there is done.
//! Where a correct program could do the same thing on purpose, it stays silent; `docs/debugging.md` lists those cases.

#![forbid(unsafe_code)]

mod finding;
mod guards;
mod pointers;
mod shadow;
mod transfers;
mod usage;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use finding::{Checking, Finding, FindingKind};
pub(super) use pointers::probe;
pub(crate) use usage::Occasion;
pub(super) use usage::skipped_windows;

use super::{
    Record,
    images::{HasWindow, OnHost, Window},
    labels::{Label, Labels},
    outlines::Outlines,
    record::Totals,
    tour::{Spot, Tour, VerifiedRoot},
};
use crate::{
    ErrorKind, HostAddress, Origin,
    backend::Backend,
    error::{Outcome, after},
    place::Pool,
    table::{BlockId, BlockSet, Patch, Table},
};
use shadow::{Shadow, Transfer};

/// How many blocks that have left are remembered, to notice their coming back unchanged.
const MOST_DEPARTED: usize = 1 << 16;

/// A finding is made once for each of these.
type Key = (FindingKind, Origin, Label);

pub(super) struct Checker {
    checking: Checking,
    shadows: FxHashMap<BlockId, Shadow>,
    /// How many downloads have brought something that a kernel wrote.
    results: u64,
    /// By host address, the hash and the last transfer of link-free blocks that have left.
    departed: FxHashMap<HostAddress, (u64, Transfer)>,
    findings: Vec<Finding>,
    positions: FxHashMap<Key, usize>,
}

impl Checker {
    pub(super) fn new(checking: Checking) -> Self {
        let (shadows, departed, findings, positions) = Default::default();
        Self { checking, shadows, results: 0, departed, findings, positions }
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        self.findings.clone()
    }

    pub(super) fn note_results(&mut self) {
        self.results += 1;
    }

    pub(super) fn remove(&mut self, table: &Table, dead: &BlockSet) {
        if self.departed.len() + dead.len() > MOST_DEPARTED {
            self.departed.clear();
        }
        for id in dead.ids() {
            if let Some(Shadow { host: Some(host), last, .. }) = self.shadows.remove(&id)
                && table[id].mark_count == 0
                && self.departed.len() < MOST_DEPARTED
            {
                self.departed.insert(table[id].host, (xxhash_rust::xxh3::xxh3_64(&host), last));
            }
        }
    }

    /// Stops checking some blocks.
    pub(super) fn lose_track(&mut self, ids: impl Iterator<Item = BlockId>) {
        ids.for_each(|id| _ = self.shadows.remove(&id));
    }

    /// Takes what the host holds now as what it is known to hold.
    pub(super) fn note_host(&mut self, windows: &[OnHost<'_>]) {
        for on_host in windows {
            let (id, range) = on_host.window();
            if let Some(shadow) = self.shadows.get_mut(id) {
                shadow.set_host(range, on_host.image());
            }
        }
    }
}

/// The checker at one step of a call.
pub(super) struct Inspection<'a> {
    backend: &'a dyn Backend,
    pool: &'a Pool,
    pub table: &'a Table,
    outlines: &'a Outlines,
    labels: &'a Labels,
    checker: &'a mut Checker,
    record: &'a mut Record,
    pub verified_root: Option<VerifiedRoot<'a>>,
    /// Made when the first finding needs a path.
    tour: Option<Tour<'a>>,
    /// How many findings the call's earlier steps have made.
    earlier: usize,
    /// Guard bytes to write.
    patches: Vec<Patch>,
}

/// A finding that has yet to be put into words.
struct Suspect {
    kind: FindingKind,
    window: Window,
    /// The first byte at fault, and how many values are.
    offset: usize,
    values: usize,
    /// What each side holds of the value there.
    host: Option<Vec<u8>>,
    device: Option<Vec<u8>>,
}

impl Suspect {
    /// `host` and `device` are images of the window.
    fn new(
        kind: FindingKind,
        (id, window): &Window,
        (offset, values): (usize, usize),
        host: Option<&[u8]>,
        device: Option<&[u8]>,
    ) -> Self {
        /// No value is wider.
        const REACH: usize = 16;
        let near = offset.saturating_sub(REACH).max(window.start)..(offset + REACH).min(window.end);
        let cut = |image: &[u8]| image[near.start - window.start..near.end - window.start].to_vec();
        Self { kind, offset, values, host: host.map(cut), device: device.map(cut), window: (*id, near) }
    }
}

impl<'a> Inspection<'a> {
    pub(super) fn new(
        (backend, pool, table): (&'a dyn Backend, &'a Pool, &'a Table),
        (outlines, labels): (&'a Outlines, &'a Labels),
        checker: &'a mut Checker,
        record: &'a mut Record,
    ) -> Self {
        let (tour, earlier, patches) = (None, record.findings.len(), Vec::new());
        Self { backend, pool, table, outlines, labels, checker, record, verified_root: None, tour, earlier, patches }
    }

    /// The words to write on the device, and under a strict check the first finding as a failure.
    pub(super) fn finish(self) -> (Vec<Patch>, Outcome<()>) {
        let first = self.record.findings.get(self.earlier);
        let verdict = match first.filter(|_| self.checker.checking == Checking::Strict) {
            Some(finding) => Err(ErrorKind::Finding(Box::new(finding.clone())).into()),
            None => Ok(()),
        };
        (self.patches, verdict)
    }

    /// Reports a suspect. `words` is given the last transfer of its block and its values, as "(host 1, device 2)".
    fn report(&mut self, suspect: Suspect, words: impl FnOnce(&str, &str) -> String) {
        let Suspect { kind, window: (id, window), offset, values, host, device } = suspect;
        self.report_at(kind, self.record.origin, self.labels.of(id), |this| {
            let spot = this.spot(id, offset);
            let [host, device] = [host, device].map(|image| image.map(|image| spot.show(&image, &window)));
            let sides = [("host", &host), ("device", &device)];
            let sides: Vec<_> =
                sides.iter().filter_map(|(side, value)| Some(format!("{side} {}", value.as_ref()?))).collect();
            // Elsewhere, what was counted are words and not values.
            let is_counted = spot.is_in_array_of(this.table[id].device_bytes());
            let more = if values > 1 && is_counted { format!("; {} more after it", values - 1) } else { String::new() };
            let since = this.checker.shadows.get(&id).map(|shadow| shadow.origin);
            let last = after(&since);
            let text = words(&last, &format!("({}{more})", sides.join(", ")));
            Finding { since, host, device, ..this.finding(kind, spot.path, text) }
        });
    }

    /// Reports what `make` says, unless this call has already found the same in this member.
    fn report_at(&mut self, kind: FindingKind, origin: Origin, label: Label, make: impl FnOnce(&mut Self) -> Finding) {
        let (key, member) = ((kind, origin, label), self.labels.text(label));
        if self.record.findings.iter().any(|made| (made.kind, made.origin, &made.member) == (kind, origin, member)) {
            return;
        }
        let mut finding = Finding { origin, member: member.clone(), ..make(self) };
        let Checker { findings, positions, .. } = self.checker;
        let position = *positions.entry(key).or_insert_with(|| {
            findings.push(finding.clone());
            findings.len() - 1
        });
        findings[position].count += 1;
        finding.count = findings[position].count;
        self.record.findings.push(finding);
    }

    fn finding(&self, kind: FindingKind, path: String, text: String) -> Finding {
        let (origin, member) = (self.record.origin, Default::default());
        Finding { kind, origin, member, since: None, path, host: None, device: None, count: 0, text }
    }

    fn tour(&mut self) -> &Tour<'a> {
        self.tour.get_or_insert_with(|| Tour::of_table(self.table, self.verified_root))
    }

    fn spot(&mut self, id: BlockId, offset: usize) -> Spot {
        let (table, outlines) = (self.table, self.outlines);
        self.tour().spot(table, outlines, id, offset)
    }

    fn totals(&mut self, id: BlockId) -> &mut Totals {
        self.record.totals(self.labels.text(self.labels.of(id)))
    }

    /// Those of the windows whose blocks have shadows.
    fn shadowed<W: HasWindow>(&self, windows: impl IntoIterator<Item = W>) -> Vec<W> {
        windows.into_iter().filter(|window| self.checker.shadows.contains_key(&window.window().0)).collect()
    }

    pub(super) fn whole(&self, id: BlockId) -> Window {
        (id, 0..self.table[id].device_bytes())
    }
}

fn length(ranges: &[Range<usize>]) -> usize {
    ranges.iter().map(Range::len).sum()
}
