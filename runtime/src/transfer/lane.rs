//! One thread's share of a transfer. It fills or empties one chunk while the other is in flight.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{
    Order, Traffic,
    batch::{Batch, Part},
    pack::Packer,
    staging::Chunk,
    unpack::{Delivery, Recipe, unpack},
};
use crate::{
    DeviceAddress, HostAddress,
    backend::{Backend, Fault, Piece, Route, Stream},
    error::Outcome,
    table::Table,
};

/// Items that lanes claim one at a time.
pub(super) struct Claims<'a, T> {
    items: &'a [T],
    next: AtomicUsize,
}

impl<'a, T> Claims<'a, T> {
    pub(super) fn new(items: &'a [T]) -> Self {
        Self { items, next: AtomicUsize::new(0) }
    }

    fn claim(&self) -> Option<&'a T> {
        self.items.get(self.next.fetch_add(1, Relaxed))
    }

    /// Leaves nothing to claim.
    pub(super) fn abandon(&self) {
        self.next.store(self.items.len(), Relaxed);
    }
}

/// A batch to download, and what it is to be unpacked by if that was settled earlier.
pub(super) enum Source<'a> {
    Live(&'a Table, &'a Batch),
    /// Its image waits in device memory.
    OnDevice(&'a Recipe, DeviceAddress, usize),
    /// Its image has arrived in a chunk.
    Arrived(&'a Recipe, HostAddress),
}

pub(super) struct Lane<'a> {
    pub backend: &'a dyn Backend,
    pub stream: Stream,
    pub chunks: &'a mut [Chunk],
    pub chunk_bytes: usize,
    pub traffic: Traffic,
}

impl Lane<'_> {
    /// # Safety
    /// The batches' host memory is alive and its cells are held.
    pub(super) unsafe fn upload(
        &mut self,
        batches: &Claims<'_, Batch>,
        packer: &mut Packer<'_>,
        order: Order,
    ) -> Outcome<()> {
        let mut turn = 0;
        while let Some(batch) = batches.claim() {
            // SAFETY: the caller vouches for the host. No image is touched again or freed before its copies are done.
            unsafe {
                match *batch {
                    Batch::Direct { host, device, bytes } => {
                        self.copy(Piece { route: Route::Up(device, host), bytes })?
                    }
                    Batch::Staged { ref parts, bytes } if bytes > self.chunk_bytes => {
                        let mut image = vec![0; bytes];
                        packer.pack(parts, image.as_mut_ptr());
                        let image = HostAddress::of(image.as_ptr());
                        let started = pieces(parts, |device, offset| Route::Up(device, image + offset))
                            .try_for_each(|piece| self.copy(piece));
                        started.and(self.finish())?;
                    }
                    Batch::Staged { ref parts, .. } => {
                        turn = (turn + 1) % self.chunks.len();
                        self.chunks[turn].reclaim(self.backend)?;
                        let image = self.chunks[turn].address;
                        packer.pack(parts, image.as_ptr());
                        self.copy_all(pieces(parts, |device, offset| Route::Up(device, image + offset)))?;
                        if batches.items.len() > 1 || order != Order::Blocking {
                            self.chunks[turn].lend(self.backend, self.stream)?;
                        }
                    }
                }
            }
        }
        if order == Order::Blocking {
            self.finish()?;
        }
        Ok(())
    }

    /// # Safety
    /// The batches' host memory is alive, its cells are held, and nothing else uses it.
    pub(super) unsafe fn download(&mut self, sources: &Claims<'_, Source<'_>>, delivery: &Delivery<'_>) -> Outcome<()> {
        let mut turn = 0;
        // SAFETY: the caller vouches for the host, and an image is only read once its copies are done.
        unsafe {
            let mut current = self.fetch(sources, turn)?;
            while let Some((source, mut oversized)) = current {
                let ahead = if self.chunks.len() > 1 { Some(self.fetch(sources, 1 - turn)?) } else { None };
                self.chunks[turn].reclaim(self.backend)?;
                let image = match *source {
                    Source::Arrived(_, image) => image.as_ptr(),
                    _ if oversized.is_empty() => self.chunks[turn].address.as_ptr(),
                    _ => oversized.as_mut_ptr(),
                };
                match *source {
                    Source::Live(_, Batch::Direct { .. }) => {}
                    Source::Live(table, Batch::Staged { parts, .. }) => unpack(table, parts, image, delivery)?,
                    Source::OnDevice(recipe, ..) | Source::Arrived(recipe, _) => recipe.unpack(image, delivery)?,
                }
                (current, turn) = match ahead {
                    Some(next) => (next, 1 - turn),
                    None => (self.fetch(sources, turn)?, turn),
                };
            }
        }
        Ok(())
    }

    /// Claims a batch and starts its copies into a chunk, or completes them into a buffer if it is too large for one.
    unsafe fn fetch<'s>(
        &mut self,
        sources: &Claims<'s, Source<'s>>,
        turn: usize,
    ) -> Result<Option<(&'s Source<'s>, Vec<u8>)>, Fault> {
        let Some(source) = sources.claim() else { return Ok(None) };
        let bytes = match *source {
            Source::Live(_, &Batch::Staged { bytes, .. }) | Source::OnDevice(_, _, bytes) => bytes,
            Source::Live(_, Batch::Direct { .. }) => 0,
            Source::Arrived(..) => return Ok(Some((source, Vec::new()))),
        };
        let mut oversized = vec![0; if bytes > self.chunk_bytes { bytes } else { 0 }];
        let image =
            if oversized.is_empty() { self.chunks[turn].address } else { HostAddress::of(oversized.as_mut_ptr()) };
        self.chunks[turn].reclaim(self.backend)?;
        let down = |device, offset| Route::Down(image + offset, device);
        // SAFETY: the image has room for the batch, and a buffer outlives the wait for its copies.
        let started = unsafe {
            match *source {
                Source::Live(_, Batch::Staged { parts, .. }) if oversized.is_empty() => {
                    self.copy_all(pieces(parts, down))
                }
                Source::Live(_, Batch::Staged { parts, .. }) => {
                    pieces(parts, down).try_for_each(|piece| self.copy(piece))
                }
                Source::Live(_, &Batch::Direct { host, device, bytes }) => {
                    self.copy(Piece { route: Route::Down(host, device), bytes })
                }
                Source::OnDevice(_, device, bytes) => self.copy(Piece { route: down(device, 0), bytes }),
                Source::Arrived(..) => Ok(()),
            }
        };
        if oversized.is_empty() && sources.items.len() > 1 {
            started.and_then(|()| self.chunks[turn].lend(self.backend, self.stream))?;
        } else {
            started.and(self.finish())?;
        }
        Ok(Some((source, oversized)))
    }

    /// Waits for all of the lane's copies. A wait that fails is tried once more, since memory must not be let go of
    /// while a copy may use it; a device that fails twice is lost, and copies nothing.
    pub(super) fn finish(&mut self) -> Result<(), Fault> {
        self.backend.wait_for_stream(self.stream).inspect_err(|_| _ = self.backend.wait_for_stream(self.stream))
    }

    pub(super) unsafe fn copy(&mut self, piece: Piece) -> Result<(), Fault> {
        self.traffic.count(&piece);
        self.traffic.driver_copies += 1;
        // SAFETY: passed on to the caller.
        unsafe { self.backend.copy(self.stream, piece) }
    }

    /// Copies pieces whose host ends lie in a chunk.
    pub(super) unsafe fn copy_all(&mut self, mut pieces: impl ExactSizeIterator<Item = Piece>) -> Result<(), Fault> {
        if pieces.len() == 1 {
            // SAFETY: passed on to the caller.
            return pieces.try_for_each(|piece| unsafe { self.copy(piece) });
        }
        let pieces: Vec<_> = pieces.inspect(|piece| self.traffic.count(piece)).collect();
        // SAFETY: passed on to the caller.
        self.traffic.driver_copies += unsafe { self.backend.copy_scattered(self.stream, &pieces) }?;
        Ok(())
    }
}

/// The copies of a batch. `route` is given a part's device address and its offset in the image.
pub(super) fn pieces(
    parts: &[Part],
    route: impl Fn(DeviceAddress, usize) -> Route,
) -> impl ExactSizeIterator<Item = Piece> {
    parts.iter().map(move |part| Piece { route: route(part.device.start, part.offset), bytes: part.bytes() })
}
