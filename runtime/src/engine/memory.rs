//! Lookups, and device memory that the program handles itself (OpenACC 3.3, section 3.2).

use std::ops::Range;

use super::{Operation, download::Contents, order::Extent};
use crate::{
    DeviceAddress, ErrorKind, HostAddress,
    backend::{Piece, Route, Side},
    describe::{Flow, Intent, Locks, Object, Type},
    error::{Bytes, Failure, Outcome},
    memory::ManagedHeap,
    table::{Block, BlockId, Counts, Presence, Selection, Status, Table},
    transfer::Order,
};

/// What a device holds now, and what it has done since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Blocks on the device.
    pub blocks: usize,
    /// Device memory in use, padding included.
    pub live_bytes: usize,
    /// Device memory kept for reuse.
    pub cached_bytes: usize,
    /// The most that `live_bytes` has been.
    pub peak_live_bytes: usize,
    /// Managed memory that the program has allocated through deepmap and not freed.
    pub managed_bytes: usize,
    /// Managed memory that the program has freed, kept for reuse.
    pub cached_managed_bytes: usize,
    /// Pinned host memory in the staging ring.
    pub staging_bytes: usize,
    /// Host memory that the present table uses for its blocks and links.
    pub bookkeeping_bytes: usize,
    /// Allocations asked of the driver.
    pub driver_allocations: usize,
    /// Copies asked of the driver.
    pub driver_copies: usize,
    /// Prefetches of managed memory asked of the driver.
    pub prefetches: usize,
    /// Bytes sent to the device.
    pub bytes_up: usize,
    /// Bytes brought to the host.
    pub bytes_down: usize,
}

/// Adds a block whose storage is the program's.
fn borrow(table: &mut Table, object: &Object, device: DeviceAddress) -> BlockId {
    let block = Block::new(object);
    BlockId::new(table.blocks.insert(&[Block { device, status: block.status | Status::BORROWED_STORAGE, ..block }]))
}

/// Refuses `bytes` at `start` that run past the end of their `holder`, which `what` describes.
pub(crate) fn require_within(start: usize, bytes: usize, holder: Range<usize>, what: &str) -> Outcome<()> {
    if bytes <= holder.end - start {
        return Ok(());
    }
    Err(Failure::invalid(format!(
        "the range ({} at {start:#x}) runs past the end of the {} {what} at {:#x}. Nothing was changed. Check the size",
        Bytes(bytes),
        Bytes(holder.len()),
        holder.start
    )))
}

impl Operation<'_> {
    /// The block that holds all of `object`. An empty object asks about the byte at its address.
    fn holder(&self, object: &Object) -> Option<BlockId> {
        let table = &self.state.table;
        match object.is_empty() {
            true => table.block_at(object.address),
            false => match table.presence(&object.host_range()) {
                Presence::Inside(id) => Some(id),
                Presence::Absent | Presence::Overlaps(_) => None,
            },
        }
    }

    /// `map_data` holds one of the dynamic count, which no exit can take.
    pub(crate) fn counts(&self, object: &Object) -> Option<Counts> {
        let Some(entry) = self.state.table.entry(self.holder(object)?) else { return Some(Counts::default()) };
        Some(Counts { dynamic: entry.counts.dynamic + usize::from(entry.is_mapped), ..entry.counts })
    }

    /// The device's copy of bytes that mean the same on every device: they hold no link and no attached pointer.
    pub(crate) fn portable(&self, object: &Object) -> Outcome<DeviceAddress> {
        let table = &self.state.table;
        let absent = || Failure::of(*object, ErrorKind::NotPresent(object.host_range()));
        let block = &table[table.find(object)?.ok_or_else(absent)?];
        let window = block.offset_of(object).map(|offset| offset..offset + object.device_bytes());
        let window = window.filter(|window| table.is_data(block, window)).ok_or_else(|| {
            Failure::invalid(format!(
                "the data at {} is not all plain, and a pointer of one copy means nothing in another. Copy the arrays \
                 that it leads to",
                object.address
            ))
        })?;
        Ok(block.device + window.start)
    }

    pub(crate) fn block_at(&self, address: HostAddress) -> Option<(HostAddress, &'static Type)> {
        let block = &self.state.table[self.state.table.block_at(address)?];
        Some((block.host, block.element))
    }

    pub(crate) fn deviceptr(&mut self, address: HostAddress) -> Option<DeviceAddress> {
        self.state.table.block_at(address).and_then(|id| self.tell_address(id, address))
    }

    #[inline]
    pub(crate) fn locate_root(&mut self, object: &Object) -> Outcome<Option<DeviceAddress>> {
        let table = &self.state.table;
        let id = if object.is_empty() { table.block_at(object.address) } else { table.find(object)? };
        Ok(id.and_then(|id| self.tell_address(id, object.address)))
    }

    /// The device address of some data in a block, which from now on may not move.
    #[inline]
    pub(super) fn tell_address(&mut self, id: BlockId, address: HostAddress) -> Option<DeviceAddress> {
        let block = &mut self.state.table[id];
        block.status |= Status::LOCATED;
        block.translate(address)
    }

    pub(crate) fn hostptr(&mut self, address: DeviceAddress) -> Option<HostAddress> {
        let id = self.on_device(address..DeviceAddress(address.0.checked_add(1)?))?;
        let block = &self.state.table[id];
        Some(block.host + block.element.host_offset(address - block.device)?)
    }

    /// A block whose device bytes touch `range`.
    fn on_device(&mut self, range: Range<DeviceAddress>) -> Option<BlockId> {
        let id = self.state.table.last_on_device_before(range.end, self.workers)?;
        (self.state.table[id].device_range().end > range.start).then_some(id)
    }

    /// Refuses device bytes that start in the pool, and leave the allocation or block that they start in. The pool packs
    /// those into slabs, so the driver sees nothing wrong. It does check the program's own allocations.
    fn require_room(&mut self, start: DeviceAddress, bytes: usize) -> Outcome<()> {
        if !self.state.pool.holds(start) {
            return Ok(());
        }
        let allocation = self.state.allocations.range(..=start).next_back().map(|(&at, &bytes)| at..at + bytes);
        if let Some(allocation) = allocation.filter(|allocation| allocation.contains(&start)) {
            return require_within(start.0, bytes, allocation.start.0..allocation.end.0, "that malloc gave");
        }
        // Padding and the checker's guards are the block's own, so no other data lies there.
        match self.block_stored_at(start).map(|id| &self.state.table[id]) {
            Some(block) if block.storage().is_some_and(|storage| bytes <= storage.end - start) => Ok(()),
            Some(block) if block.device_range().contains(&start) => {
                require_within(start.0, bytes, block.device.0..block.device_range().end.0, "of mapped data")
            }
            _ => Err(Failure::invalid(format!(
                "{start} lies in deepmap's device memory, but in no allocation and no mapped data. Nothing was changed. \
                 Check that it was not freed or unmapped"
            ))),
        }
    }

    /// The block whose storage holds `address`. Storage starts up to `u16::MAX` bytes before its block does.
    fn block_stored_at(&mut self, address: DeviceAddress) -> Option<BlockId> {
        let (table, workers) = (&mut self.state.table, self.workers);
        let holds = |block: &Block| block.storage().is_some_and(|storage| storage.contains(&address));
        if let Some(id) = table.last_on_device_before(address + 1, workers).filter(|&id| holds(&table[id])) {
            return Some(id);
        }
        let mut end = address + usize::from(u16::MAX) + 1;
        while let Some(id) = table.last_on_device_before(end, workers).filter(|&id| table[id].device > address) {
            if holds(&table[id]) {
                return Some(id);
            }
            end = table[id].device;
        }
        None
    }

    pub(crate) fn map_data(&mut self, object: Object, device: DeviceAddress) -> Outcome<()> {
        if object.is_empty() {
            return Ok(());
        }
        if object.element.is_walked() || object.element.codec.is_some() {
            return Err(Failure::invalid("only plain data can be mapped to the program's own device memory"));
        }
        let Some(end) = device.0.checked_add(object.device_bytes()).filter(|_| !device.is_null()) else {
            return Err(Failure::invalid(format!("{device} is not the address of device memory of that size")));
        };
        if let Some(id) = self.state.table.find(&object)? {
            let origin = self.state.table.origin_of(id).map_or_else(String::new, |origin| format!(" since {origin}"));
            return Err(Failure::invalid(format!("the data is already present{origin}. Delete it first")));
        }
        if let Some(id) = self.on_device(device..DeviceAddress(end)) {
            return Err(Failure::invalid(format!(
                "{device} already stands for the host's {}",
                self.state.table[id].host
            )));
        }
        self.require_room(device, object.device_bytes())?;
        let id = borrow(&mut self.state.table, &object, device);
        self.register_unplanned(id);
        self.state.table.enter(id, self.origin);
        self.publish(id).inspect_err(|_| self.sweep(id, None))?;
        self.state.table.enter(id, self.origin).is_mapped = true;
        Ok(())
    }

    /// Lets lookups and views find a block that no plan has made.
    pub(super) fn publish(&mut self, id: BlockId) -> Outcome<()> {
        let table = &mut self.state.table;
        table.index(&[id], self.workers);
        table.index_on_device(id.index()..id.index() + 1, self.workers);
        let views = table.views_waiting_for(table[id].host_range()).map(|view| table.locate_view(view));
        for rebinding in views.collect::<Outcome<Vec<_>>>()? {
            let patch = table.bind_view(rebinding);
            table.patches.extend(patch);
        }
        match self.listener() {
            Some(mut listener) => listener.mapped_by_hand(id),
            None => self.state.watch.missed_a_change(),
        }
        Ok(())
    }

    pub(crate) fn unmap_data(&mut self, address: HostAddress) -> Outcome<()> {
        if address.is_null() {
            return Ok(());
        }
        let table = &mut self.state.table;
        let is_mapped =
            |&id: &BlockId| table[id].host == address && table.entry(id).is_some_and(|entry| entry.is_mapped);
        let Some(id) = table.block_at(address).filter(is_mapped) else {
            return Err(Failure::invalid(format!("{address} was not given to map_data")));
        };
        // Links from the block itself, or from what only it reaches, go with it.
        let dead = self.dying_with(id);
        let entry = self.state.table.enter(id, self.origin);
        if !dead.contains(id) || entry.counts.structured > 0 || entry.downloads > 0 {
            return Err(Failure::invalid("a region, a graph or a queued download still uses the data. End that first"));
        }
        (entry.is_mapped, entry.counts) = (false, Counts::default());
        self.sweep(id, Some(dead));
        Ok(())
    }

    pub(crate) fn malloc(&mut self, bytes: usize) -> Outcome<DeviceAddress> {
        if bytes == 0 {
            return Ok(DeviceAddress::NULL);
        }
        let address = self.state.pool.allocate(bytes.min(isize::MAX as usize).next_multiple_of(Block::GRANULE), 256)?;
        self.state.allocations.insert(address, bytes);
        Ok(address)
    }

    pub(crate) fn free(&mut self, address: DeviceAddress) -> Outcome<()> {
        if address.is_null() {
            return Ok(());
        }
        let Some(&bytes) = self.state.allocations.get(&address) else {
            return Err(Failure::invalid(format!("{address} did not come from malloc, or was freed already")));
        };
        if let Some(id) = self.on_device(address..address + bytes) {
            let host = self.state.table[id].host;
            return Err(Failure::invalid(format!(
                "the memory still stands for the host's {host}. Call unmap_data first"
            )));
        }
        self.state.allocations.remove(&address);
        self.release(Vec::from_iter(std::iter::once(address..address + bytes.next_multiple_of(Block::GRANULE))));
        Ok(())
    }

    /// Copies bytes as they are, through the same ring as everything else.
    ///
    /// # Safety
    /// Both ends are memory of that size, which nothing else uses until the copy is done.
    pub(crate) unsafe fn memcpy(&mut self, piece @ Piece { route, bytes }: Piece) -> Outcome<()> {
        let (destination, source) = route.addresses();
        let is_possible =
            |address: usize| address != 0 && Object::is_possible(HostAddress(address), bytes, Type::bytes());
        if bytes == 0 || destination == source {
            return Ok(());
        } else if !is_possible(destination) || !is_possible(source) {
            return Err(Failure::invalid(format!("{bytes} bytes cannot lie at both {source:#x} and {destination:#x}")));
        }
        match route {
            Route::Up(device, _) | Route::Down(_, device) => self.require_room(device, bytes)?,
            Route::Across(..) if destination.abs_diff(source) < bytes => {
                return Err(Failure::invalid("the two ranges overlap"));
            }
            Route::Across(to, from) => [to, from].into_iter().try_for_each(|end| self.require_room(end, bytes))?,
        }
        match route {
            Route::Up(_, host) => self.follow_downloads(Extent::Host(host..host + bytes), Side::Device)?,
            Route::Down(host, _) if self.order == Order::Blocking => {
                self.follow_downloads(Extent::Host(host..host + bytes), Side::Host)?;
            }
            Route::Down(..) | Route::Across(..) => {}
        }
        self.listener().iter_mut().for_each(|listener| listener.copying(piece));
        let state = &mut *self.state;
        let (host, device) = match route {
            Route::Up(device, host) | Route::Down(host, device) => (host, device),
            // SAFETY: passed on to the caller.
            Route::Across(..) => return unsafe { state.mover.copy(piece, self.order) },
        };
        let (mut table, mut selection, locks) = (Table::default(), Selection::default(), Locks::new(Intent::Read));
        let id = borrow(&mut table, &Object::new(host, bytes, Type::bytes(), Flow::BOTH_WAYS), device);
        selection.add(&table, id, 0..bytes);
        match (route, self.order) {
            // SAFETY: passed on to the caller.
            (Route::Up(..), order) => unsafe {
                state.mover.upload(&mut table, &selection, &locks, order, self.workers)
            },
            // SAFETY: passed on to the caller.
            (_, Order::Blocking) => unsafe { state.mover.download(&table, &selection, &locks, self.workers) },
            (_, Order::Queued(stream)) => {
                let parked = state.mover.park(&table, &selection, stream, &mut state.pool, self.workers)?;
                self.keep(parked, stream, Contents::Bytes(host..host + bytes));
                Ok(())
            }
        }
    }

    /// # Safety
    /// The range stays allocated until it is unpinned.
    pub(crate) unsafe fn pin(&mut self, range: Range<HostAddress>) -> Outcome<()> {
        let pinned = &mut self.state.mover.pinned;
        if let Some((start, _)) = pinned.range(..range.end).next_back().filter(|&(_, &end)| end > range.start) {
            return Err(Failure::invalid(format!("it overlaps the range pinned at {start}")));
        }
        // SAFETY: passed on to the caller.
        unsafe { self.backend.pin(range.clone()) }?;
        pinned.insert(range.start, range.end);
        Ok(())
    }

    pub(crate) fn unpin(&mut self, start: HostAddress) -> Outcome<()> {
        self.state.mover.pinned.remove(&start).ok_or_else(|| Failure::invalid(format!("{start} was not pinned")))?;
        // SAFETY: it was pinned, and only blocking calls copy straight from pinned memory.
        unsafe { self.backend.unpin(start) };
        Ok(())
    }

    pub(crate) fn trim(&mut self) {
        self.state.pool.trim();
        self.state.mover.trim();
        self.state.table.trim();
    }

    pub(crate) fn statistics(&self, heap: &ManagedHeap) -> Statistics {
        let (managed, prefetches) = heap.statistics();
        let (state, pool, traffic) = (&*self.state, self.state.pool.statistics(), self.state.mover.traffic);
        Statistics {
            blocks: state.table.blocks.live(),
            live_bytes: pool.live_bytes,
            cached_bytes: pool.cached_bytes,
            peak_live_bytes: pool.peak_live_bytes,
            managed_bytes: managed.live_bytes,
            cached_managed_bytes: managed.cached_bytes,
            staging_bytes: state.mover.pinned_staging_bytes(),
            bookkeeping_bytes: state.table.bookkeeping_bytes(),
            driver_allocations: pool.driver_allocations + managed.driver_allocations,
            driver_copies: traffic.driver_copies,
            prefetches: traffic.prefetches + prefetches,
            bytes_up: traffic.bytes_up,
            bytes_down: traffic.bytes_down,
        }
    }
}
