//! Moves selected bytes over the link. Threads gather blocks into pinned chunks and patch their links there, while
//! earlier chunks are in flight; downloads run the same way backwards.

mod batch;
mod copy;
mod lane;
mod pack;
mod parked;
mod segments;
mod staging;
mod unpack;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

pub(crate) use parked::Parked;

use crate::{
    HostAddress,
    backend::{Backend, Fault, Piece, Route, Side, Stream},
    describe::{Access, Locks},
    error::{ErrorKind, Failure, Outcome},
    table::{Samples, Selection, Span, Table},
    workers::Workers,
};
use batch::Batch;
use copy::Stores;
use lane::{Claims, Lane, Source};
use pack::Packer;
use staging::Staging;
use unpack::Delivery;

/// When a call's copies happen (rule 9).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// After all work in the context, and before the call returns.
    Blocking,
    /// In their turn on this stream.
    Queued(Stream),
}

/// How single words reach the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Path {
    /// Together, through a pinned chunk.
    Staged,
    /// One by one from pageable memory, which is slow and allocates nothing.
    Direct,
}

/// What has been asked of the driver.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub driver_copies: usize,
    pub bytes_up: usize,
    pub bytes_down: usize,
    pub prefetches: usize,
}

impl Traffic {
    fn count(&mut self, piece: &Piece) {
        match piece.route {
            Route::Up(..) => self.bytes_up += piece.bytes,
            Route::Down(..) => self.bytes_down += piece.bytes,
            Route::Across(..) => {}
        }
    }
}

pub(crate) struct Mover {
    backend: Arc<dyn Backend>,
    staging: Staging,
    /// The ends of the user's pinned ranges, by their starts.
    pub pinned: BTreeMap<HostAddress, HostAddress>,
    /// The driver has refused to download into an array that the program has partly pinned with CUDA's own calls.
    has_met_foreign_pins: bool,
    pub traffic: Traffic,
}

impl Mover {
    pub(crate) fn new(backend: Arc<dyn Backend>, chunk_bytes: usize) -> Self {
        Self {
            staging: Staging::new(backend.clone(), chunk_bytes),
            backend,
            pinned: BTreeMap::new(),
            has_met_foreign_pins: false,
            traffic: Traffic::default(),
        }
    }

    /// # Safety
    /// The selected host memory is alive, nothing writes to it, and `locks` holds its cells.
    pub(crate) unsafe fn upload(
        &mut self,
        table: &mut Table,
        selection: &Selection,
        locks: &Locks,
        order: Order,
        workers: &Workers,
    ) -> Outcome<()> {
        let batches = self.batches(table, selection.spans(Access::Writable), Side::Device, order, workers);
        let (claims, checksums) = (Claims::new(&batches), std::sync::Mutex::new(Vec::new()));
        // Enough cores keep the link busy either way, and it is quicker when it finds the chunks in the cache.
        let stores = if workers.count() <= 4 && batches.len() > 2 { Stores::Streamed } else { Stores::Cached };
        let uploaded = self.run(batches.len(), order, workers, |lane| {
            let mut packer = Packer { table, locks, stores, checksums: Vec::new() };
            // SAFETY: passed on to the caller.
            let result = unsafe { lane.upload(&claims, &mut packer, order) };
            checksums.lock().expect("pushing does not panic").push(packer.checksums);
            result.inspect_err(|_| claims.abandon())
        });
        for (position, sum) in checksums.into_inner().into_iter().flatten().flatten() {
            table.marks.items[position as usize].payload = sum;
        }
        uploaded?;
        self.prefetch(&selection.shared, Side::Device, order)
    }

    /// # Safety
    /// The selected host memory is alive, nothing else uses it, and `locks` holds its cells.
    pub(crate) unsafe fn download(
        &mut self,
        table: &Table,
        selection: &Selection,
        locks: &Locks,
        workers: &Workers,
    ) -> Outcome<()> {
        for access in [Access::Writable, Access::Frozen] {
            let spans = selection.spans(access);
            let attempt = |this: &mut Self| {
                let batches = this.batches(table, spans, Side::Host, Order::Blocking, workers);
                let sources: Vec<_> = batches.iter().map(|batch| Source::Live(table, batch)).collect();
                // SAFETY: passed on to the caller.
                unsafe { this.deliver(&sources, total(spans), access, (locks, &table.samples), workers) }
            };
            match attempt(self) {
                // The driver can only be asked about single addresses, so its refusal is the one sure sign of such pins.
                Err(failure) if self.downloads_directly(workers) && is_invalid_copy(&failure) => {
                    self.has_met_foreign_pins = true;
                    attempt(self).inspect_err(|again| self.has_met_foreign_pins = !is_invalid_copy(again))?;
                }
                outcome => outcome?,
            }
        }
        self.prefetch(&selection.shared, Side::Host, Order::Blocking)
    }

    unsafe fn deliver(
        &mut self,
        sources: &[Source<'_>],
        bytes: usize,
        access: Access,
        (locks, samples): (&Locks, &Samples),
        workers: &Workers,
    ) -> Outcome<()> {
        // A large download would not stay in the cache anyway.
        let stores = if bytes >= 16 << 20 { Stores::Streamed } else { Stores::Cached };
        let delivery = Delivery { locks, samples, access, stores, partial_elements: Default::default() };
        let claims = Claims::new(sources);
        self.run(sources.len(), Order::Blocking, workers, |lane| {
            // SAFETY: passed on to the caller.
            unsafe { lane.download(&claims, &delivery) }.inspect_err(|_| claims.abandon())
        })
    }

    /// Writes the words that the table has changed on its own.
    pub(crate) fn patch(&mut self, table: &mut Table, path: Path, order: Order, workers: &Workers) -> Outcome<()> {
        const WORD: usize = size_of::<usize>();
        if path == Path::Direct {
            let stream = self.stream(order)?;
            let (backend, traffic) = (&*self.backend, self.traffic);
            let mut lane = Lane { backend, stream, chunks: &mut [], chunk_bytes: 0, traffic };
            // SAFETY: the locations lie in live blocks, and the values stay where they are until the copies are done.
            let started = table.patches.iter().try_for_each(|(location, value)| unsafe {
                lane.copy(Piece { route: Route::Up(*location, HostAddress::of(value)), bytes: WORD })
            });
            self.traffic = lane.traffic;
            started.and(lane.finish())?;
            table.patches.clear();
        }
        for patches in table.patches.chunks(self.staging.chunk_bytes / WORD) {
            self.run(1, order, workers, |lane| {
                lane.chunks[0].reclaim(lane.backend)?;
                let slots = (0..patches.len()).map(|position| lane.chunks[0].address + position * WORD);
                let pieces: Vec<_> = slots
                    .zip(patches)
                    .map(|(slot, &(location, value))| {
                        // SAFETY: the slot lies in the chunk, which is aligned and which no copy uses.
                        unsafe { slot.as_ptr::<usize>().write(value.0) };
                        Piece { route: Route::Up(location, slot), bytes: WORD }
                    })
                    .collect();
                // SAFETY: the locations lie in live blocks, and the chunk is lent until the copies are done.
                unsafe { lane.copy_all(pieces.into_iter()) }?;
                Ok(if order == Order::Blocking {
                    lane.finish()
                } else {
                    lane.chunks[0].lend(lane.backend, lane.stream)
                }?)
            })?;
        }
        table.patches.clear();
        Ok(())
    }

    /// Makes one copy with no staging.
    ///
    /// # Safety
    /// Both ends are memory of that size.
    pub(crate) unsafe fn copy(&mut self, piece: Piece, order: Order) -> Outcome<()> {
        let stream = self.stream(order)?;
        self.traffic.count(&piece);
        self.traffic.driver_copies += 1;
        // SAFETY: passed on to the caller.
        unsafe { self.backend.copy(stream, piece) }?;
        self.complete(stream, order)
    }

    /// Pins all the staging that one transfer can use.
    pub(crate) fn reserve(&mut self, workers: &Workers) -> Result<(), Fault> {
        let chunks = self.staging.take(2 * self.most_lanes(workers.count()))?;
        self.staging.give_back(chunks);
        Ok(())
    }

    pub(crate) fn pinned_staging_bytes(&self) -> usize {
        self.staging.pinned_bytes()
    }

    /// Notes that all work in the context is done.
    pub(crate) fn device_is_idle(&mut self) {
        self.staging.device_is_idle();
    }

    pub(crate) fn trim(&mut self) {
        self.staging.trim();
    }

    /// Moves managed ranges, merging those that are near each other in one allocation.
    fn prefetch(&mut self, mut ranges: &[Range<HostAddress>], to: Side, order: Order) -> Outcome<()> {
        /// Managed memory migrates in units of at least this size anyway.
        const GAP: usize = 64 << 10;
        if ranges.is_empty() {
            return Ok(());
        }
        let (stream, mut allocation) = (self.stream(order)?, HostAddress::NULL..HostAddress::NULL);
        while let Some(mut merged) = ranges.split_off_first().cloned() {
            if !allocation.contains(&merged.start) {
                allocation = self.backend.managed_allocation(merged.start).unwrap_or(merged.clone());
            }
            while let Some(next) =
                ranges.first().filter(|next| next.start <= merged.end + GAP && next.end <= allocation.end)
            {
                merged.end = merged.end.max(next.end);
                ranges = &ranges[1..];
            }
            self.traffic.prefetches += 1;
            self.backend.prefetch(stream, merged, to)?;
        }
        self.complete(stream, order)
    }

    fn stream(&mut self, order: Order) -> Result<Stream, Fault> {
        Ok(if let Order::Queued(stream) = order { stream } else { self.staging.stream()? })
    }

    fn complete(&self, stream: Stream, order: Order) -> Outcome<()> {
        if order == Order::Blocking {
            self.backend.wait_for_stream(stream)?;
        }
        Ok(())
    }

    fn batches(&self, table: &Table, spans: &[Span], to: Side, order: Order, workers: &Workers) -> Vec<Batch> {
        // The link idles until the first chunks are full, so a medium job takes smaller ones; but each costs two calls.
        let target = (total(spans) / (workers.count() * 6)).max(SMALLEST_BATCH).min(self.staging.chunk_bytes);
        // In a long upload, the lanes' first batches grow from small to full, and so reach the link one after another.
        let ramp = if to == Side::Device && total(spans) >= 8 * workers.count() * target { workers.count() } else { 1 };
        let target = |position: usize| if position < ramp { (target / ramp * (position + 1)).max(64) } else { target };
        // A queued call must be done with the host on return, which the driver does not promise for memory that is pinned.
        let is_direct = |range: Range<HostAddress>| {
            order == Order::Blocking
                && match self.pinned.range(..range.end).next_back() {
                    // The driver refuses a copy that lies only partly in a pinned range.
                    Some((&start, &end)) if end > range.start => start <= range.start && range.end <= end,
                    _ => to == Side::Host && self.downloads_directly(workers),
                }
        };
        batch::batches(table, spans, target, is_direct)
    }

    /// Whether large arrays come back without staging, though deepmap has not pinned them. One core empties chunks no
    /// faster than the driver does, though it fills them faster.
    fn downloads_directly(&self, workers: &Workers) -> bool {
        workers.count() == 1 && !self.has_met_foreign_pins
    }

    /// A lane takes a thread, and up to two chunks.
    fn most_lanes(&self, threads: usize) -> usize {
        threads.min(self.staging.share() / 2)
    }

    /// Runs `work` on as many lanes as `batches` can keep busy. All pinned memory is taken before the first copy.
    fn run(
        &mut self,
        batches: usize,
        order: Order,
        workers: &Workers,
        work: impl Fn(&mut Lane<'_>) -> Outcome<()> + Sync,
    ) -> Outcome<()> {
        // On a worker, this handle would mean the worker's own stream.
        let threads = if order == Order::Queued(Stream::PER_THREAD) { 1 } else { workers.count() };
        let count = batches.min(self.most_lanes(threads));
        if count == 0 {
            return Ok(());
        }
        let stream = self.stream(order)?;
        let each = if batches > count { 2 } else { 1 };
        let mut chunks = self.staging.take(count * each)?;
        let (backend, chunk_bytes) = (&*self.backend, self.staging.chunk_bytes);
        let lanes = chunks.chunks_mut(each);
        let lanes = lanes.map(|chunks| Lane { backend, stream, chunks, chunk_bytes, traffic: Traffic::default() });
        let results = workers.map(lanes.collect(), |mut lane| {
            // After a failure, copies may be in flight that no event covers.
            (work(&mut lane).inspect_err(|_| _ = lane.finish()), lane.traffic)
        });
        self.staging.give_back(chunks);
        let mut outcome = Ok(());
        for (result, traffic) in results {
            self.traffic.driver_copies += traffic.driver_copies;
            self.traffic.bytes_up += traffic.bytes_up;
            self.traffic.bytes_down += traffic.bytes_down;
            outcome = outcome.and(result);
        }
        outcome
    }
}

/// Jobs up to this size stay on the calling thread.
const SMALLEST_BATCH: usize = 512 << 10;

fn is_invalid_copy(failure: &Failure) -> bool {
    matches!(failure.kind(), ErrorKind::Device(Fault::InvalidCopy { .. }))
}

fn total(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.end - span.start).sum()
}
