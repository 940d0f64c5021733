//! Queued downloads. Their bytes are taken in their turn on the stream, and reach the host later (rule 9).
//!
//! What fits the ring crosses the link at once. The rest is copied aside within the device, which is quick, and crosses
//! when it is delivered; so pinned memory stays bounded, and later kernels on the stream can overwrite the original.

use std::ops::Range;

use super::{
    Mover, Order,
    batch::Batch,
    lane::{Lane, Source, pieces},
    staging::Chunk,
    total,
    unpack::Recipe,
};
use crate::{
    DeviceAddress,
    backend::{Event, Route, Side, Stream},
    describe::{Access, Locks},
    error::Outcome,
    place::Pool,
    table::{Samples, Selection, Table},
    workers::Workers,
};

#[derive(Clone, Copy)]
enum Spot {
    Chunk(usize),
    /// An offset in the device memory set aside.
    Aside(usize),
}

/// A download on its way. It must be given to [`Mover::unpark`].
pub(crate) struct Parked {
    /// Reached when all its copies are done.
    pub event: Event,
    images: Vec<(Access, Recipe, Spot, usize)>,
    chunks: Vec<Chunk>,
    aside: Option<Range<DeviceAddress>>,
    bytes: usize,
    is_delivered: bool,
}

impl Mover {
    /// Starts a download on `stream`. It reads no host memory.
    pub(crate) fn park(
        &mut self,
        table: &Table,
        selection: &Selection,
        stream: Stream,
        pool: &mut Pool,
        workers: &Workers,
    ) -> Outcome<Parked> {
        let (mut batches, mut bytes) = (Vec::new(), 0);
        let (mut chunks, mut aside, room) = (0, 0, self.staging.room_for_parking());
        for access in [Access::Writable, Access::Frozen] {
            bytes += total(selection.spans(access));
            for batch in super::batch::batches(table, selection.spans(access), |_| self.staging.chunk_bytes, |_| false)
            {
                let Batch::Staged { parts, bytes } = batch else { unreachable!("nothing was direct") };
                let fits = chunks < room && bytes <= self.staging.chunk_bytes;
                batches.push((access, parts, if fits { Spot::Chunk(chunks) } else { Spot::Aside(aside) }, bytes));
                if fits { chunks += 1 } else { aside += bytes.next_multiple_of(256) }
            }
        }
        let images = workers.map(batches.iter().collect(), |(access, parts, spot, bytes)| {
            (*access, Recipe::of(table, parts), *spot, *bytes)
        });
        let mut parked = Parked {
            event: self.backend.create_event()?,
            images,
            chunks: Vec::new(),
            aside: None,
            bytes,
            is_delivered: false,
        };

        let mut start = || -> Outcome<()> {
            parked.chunks = self.staging.take(chunks)?;
            let base = if aside == 0 { DeviceAddress::NULL } else { pool.allocate(aside, 256)? };
            parked.aside = (aside > 0).then_some(base..base + aside);
            let (backend, chunk_bytes) = (&*self.backend, self.staging.chunk_bytes);
            let mut lane = Lane { backend, stream, chunks: &mut parked.chunks, chunk_bytes, traffic: self.traffic };
            let started = batches.iter().try_for_each(|(_, parts, spot, _)| match *spot {
                Spot::Chunk(position) => {
                    lane.chunks[position].reclaim(backend)?;
                    let image = lane.chunks[position].address;
                    // SAFETY: the chunk has room for the batch, and is lent until the copies are done.
                    unsafe { lane.copy_all(pieces(parts, |device, offset| Route::Down(image + offset, device))) }?;
                    lane.chunks[position].lend(backend, stream)
                }
                // SAFETY: the memory set aside has room for the batch, and is not reused before the copies are done.
                Spot::Aside(at) => unsafe {
                    lane.copy_all(pieces(parts, |device, offset| Route::Across(base + at + offset, device)))
                },
            });
            self.traffic = lane.traffic;
            started.inspect_err(|_| _ = lane.finish())?;
            self.prefetch(&selection.shared, Side::Host, Order::Queued(stream))?;
            Ok(self.backend.record(parked.event, stream)?)
        };
        match start() {
            Ok(()) => Ok(parked),
            Err(failure) => {
                self.unpark(parked, pool);
                Err(failure)
            }
        }
    }

    /// Writes a parked download, whose event has been reached, to the host.
    ///
    /// # Safety
    /// The host memory that it was parked for is alive, nothing else uses it, and `locks` holds its cells.
    pub(crate) unsafe fn deliver_parked(
        &mut self,
        parked: &mut Parked,
        (locks, samples): (&Locks, &Samples),
        workers: &Workers,
    ) -> Outcome<()> {
        let base = parked.aside.as_ref().map_or(DeviceAddress::NULL, |aside| aside.start);
        for access in [Access::Writable, Access::Frozen] {
            let images = parked.images.iter().filter(|image| image.0 == access);
            let sources = images.map(|(_, recipe, spot, bytes)| match *spot {
                Spot::Chunk(position) => Source::Arrived(recipe, parked.chunks[position].address),
                Spot::Aside(at) => Source::OnDevice(recipe, base + at, *bytes),
            });
            // SAFETY: passed on to the caller.
            unsafe { self.deliver(&sources.collect::<Vec<_>>(), parked.bytes, access, (locks, samples), workers) }?;
        }
        parked.is_delivered = true;
        Ok(())
    }

    /// Lets go of what a download has, whether or not its copies are done.
    pub(crate) fn unpark(&mut self, parked: Parked, pool: &mut Pool) {
        match parked.aside {
            Some(aside) if parked.is_delivered => pool.release(aside),
            Some(aside) => pool.release_later(aside),
            None => {}
        }
        self.staging.give_back(parked.chunks);
        self.backend.destroy_event(parked.event);
    }
}
