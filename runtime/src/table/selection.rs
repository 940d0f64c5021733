//! What a transfer moves, as ranges of device memory. An unchanged graph is one range, however many blocks it has.

use std::ops::Range;

use crate::{
    DeviceAddress, HostAddress,
    describe::{Access, Flow, Kind, Mark, Object},
    intervals,
    table::{BlockId, BlockSet, Status, Table},
    workers::Workers,
};

/// Device memory that belongs to consecutive blocks, with the padding between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: DeviceAddress,
    pub end: DeviceAddress,
    pub first: BlockId,
    pub last: BlockId,
    /// Its block lies in the user's allocation, so one copy must not run on into the next block.
    is_alone: bool,
}

impl Span {
    /// Takes in `next`, which starts no earlier, if together they are one span.
    #[inline]
    fn absorb(&mut self, next: &Self) -> bool {
        let is_next_block = next.first.0 == self.last.0 + 1 && !self.is_alone && !next.is_alone;
        let joins = (self.start..=self.end).contains(&next.start)
            && (is_next_block || (self.first..=self.last).contains(&next.first));
        if joins && next.end > self.end {
            (self.end, self.last) = (next.end, next.last);
        }
        joins
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Selection {
    writable: Vec<Span>,
    /// What is behind shared pointers, where only cells may be written.
    frozen: Vec<Span>,
    /// Managed memory, which is prefetched and not copied.
    pub(crate) shared: Vec<Range<HostAddress>>,
}

#[inline]
fn push(spans: &mut Vec<Span>, span: Span) {
    if !spans.last_mut().is_some_and(|last| last.absorb(&span)) {
        spans.push(span);
    }
}

impl Selection {
    /// Adds some device bytes of a block, and the rest of any mark that they cut.
    #[inline]
    pub(crate) fn add(&mut self, table: &Table, id: BlockId, window: Range<usize>) {
        self.add_with(Access::Writable, table, id, window);
    }

    /// Adds all of some blocks that were placed together.
    pub(crate) fn add_run(&mut self, table: &Table, ids: Range<usize>) {
        let (first, last) = (BlockId::new(ids.start), BlockId::new(ids.end - 1));
        self.add(table, first, 0..table[first].device_bytes());
        if let (Some(span), Some(storage)) = (self.writable.last_mut(), table[last].storage()) {
            (span.end, span.last) = (storage.end, last);
        }
    }

    /// Adds what an upload takes of an object that lies at `offset` in a block: all its `windows` but for scratch bytes.
    #[inline]
    pub(crate) fn add_for_upload(
        &mut self,
        table: &Table,
        id: BlockId,
        offset: usize,
        object: &Object,
        windows: Option<Vec<Range<usize>>>,
    ) {
        if !object.flow.contains(Flow::SENT) {
            return;
        }
        // Nobody has checked the links of an object with no description, so their lengths must stay as they are too.
        let stays =
            |mark: &&Mark| mark.kind() == Kind::Scratch || (mark.kind() == Kind::Shape && !object.element.is_walked());
        each_window(object, offset, windows, |window| match table.marks_in(&table[id], &window) {
            marks if !marks.iter().any(|mark| stays(&mark)) => self.add(table, id, window),
            marks => {
                let holes = marks.iter().filter(stays).map(|mark| mark.range());
                intervals::outside(window, holes).for_each(|window| self.add(table, id, window));
            }
        });
    }

    /// Adds what a download takes of an object that lies at `offset` in a block.
    #[inline]
    pub(crate) fn add_for_download(
        &mut self,
        table: &Table,
        id: BlockId,
        offset: usize,
        object: &Object,
        windows: Option<Vec<Range<usize>>>,
    ) {
        if object.comes_back() {
            let access = if object.flow.contains(Flow::FROZEN) { Access::Frozen } else { Access::Writable };
            each_window(object, offset, windows, |window| self.add_with(access, table, id, window));
        }
    }

    #[inline]
    fn add_with(&mut self, access: Access, table: &Table, id: BlockId, mut window: Range<usize>) {
        let block = &table[id];
        if window.is_empty() {
            return;
        }
        if block.status.contains(Status::SHARED) {
            let managed = (!table.shares_host_memory).then(|| block.host + window.start..block.host + window.end);
            return self.shared.extend(managed);
        }
        if window.len() != block.device_bytes() {
            window = Mark::widen(table.marks_in(block, &window), window);
        }
        let storage = block.storage();
        let is_alone = storage.is_none();
        let storage = storage.unwrap_or(block.device_range());
        let start = if window.start == 0 { storage.start } else { block.device + window.start };
        let end = if window.end == block.device_bytes() { storage.end } else { block.device + window.end };
        let spans = if access == Access::Writable { &mut self.writable } else { &mut self.frozen };
        push(spans, Span { start, end, first: id, last: id, is_alone });
    }

    /// Moves all of `other` into this.
    #[inline]
    pub(crate) fn append(&mut self, other: &mut Self) {
        other.writable.drain(..).for_each(|span| push(&mut self.writable, span));
        other.frozen.drain(..).for_each(|span| push(&mut self.frozen, span));
        self.shared.append(&mut other.shared);
    }

    /// Sorts and merges what was added, so that no byte is selected twice.
    pub(crate) fn finish(&mut self, workers: &Workers) {
        for spans in [&mut self.writable, &mut self.frozen] {
            workers.sort(spans, |span| span.start.0);
            spans.dedup_by(|next, merged| merged.absorb(next));
        }
        self.shared.sort_unstable_by_key(|range| range.start);
    }

    pub(crate) fn spans(&self, access: Access) -> &[Span] {
        if access == Access::Writable { &self.writable } else { &self.frozen }
    }

    /// The device addresses and the block ids that it copies, each from the lowest to the highest.
    pub(crate) fn hull(&self) -> Option<(Range<usize>, Range<usize>)> {
        let spans = self.writable.iter().chain(&self.frozen);
        spans
            .map(|span| (span.start.0..span.end.0, span.first.index()..span.last.index() + 1))
            .reduce(|all, next| (intervals::hull(&all.0, &next.0), intervals::hull(&all.1, &next.1)))
    }

    /// Whether two finished selections copy some of the same bytes.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.writable.iter().chain(&self.frozen).any(|&span| other.within(span).next().is_some())
    }

    /// What this finished selection copies of the bytes that `other` does.
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let common = |spans: &[Span]| spans.iter().flat_map(|&span| other.within(span)).collect();
        Self { writable: common(&self.writable), frozen: common(&self.frozen), shared: Vec::new() }
    }

    /// The parts of `span` that are copied.
    fn within(&self, span: Span) -> impl Iterator<Item = Span> {
        let near = [&self.writable, &self.frozen].into_iter().flat_map(move |spans| {
            spans[spans.partition_point(|own| own.end <= span.start)..]
                .iter()
                .take_while(move |own| own.start < span.end)
        });
        near.map(move |own| Span {
            start: span.start.max(own.start),
            end: span.end.min(own.end),
            first: span.first.max(own.first),
            last: span.last.min(own.last),
            ..span
        })
    }

    /// Each block that is copied, with the window of it that is.
    #[inline]
    pub(crate) fn windows<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = (BlockId, Range<usize>)> {
        self.writable.iter().chain(&self.frozen).flat_map(move |span| {
            (span.first.0..span.last.0 + 1).map(BlockId).filter_map(move |id| {
                let block = &table[id];
                let held = intervals::intersection(&block.device_range(), &(span.start..span.end));
                (!held.is_empty()).then(|| (id, held.start - block.device..held.end - block.device))
            })
        })
    }

    /// The blocks that are copied.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        self.writable.iter().chain(&self.frozen).map(|span| span.first.index()..span.last.index() + 1)
    }

    /// Whether any of the blocks in `set` is copied.
    pub(crate) fn touches(&self, set: &BlockSet) -> bool {
        self.blocks().any(|ids| intervals::from(set.ranges(), ids.start).first().is_some_and(|own| own.start < ids.end))
    }
}

#[inline]
fn each_window(object: &Object, offset: usize, windows: Option<Vec<Range<usize>>>, mut add: impl FnMut(Range<usize>)) {
    match windows {
        None => add(offset..offset + object.device_bytes()),
        Some(windows) => windows.iter().for_each(|window| add(intervals::shifted(window, offset))),
    }
}
