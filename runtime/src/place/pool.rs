//! Device memory, taken from the driver in slabs and handed out in ranges.
//!
//! Small requests share slabs and large ones get their own, so that a few long-lived bytes do not hold on to a
//! gigabyte. The two kinds mix only when the device is full.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use crate::DeviceAddress;
use crate::backend::{ALIGNMENT, Allocation, Backend, Fault, Memory};
use crate::ranges::Ranges;

const MIB: usize = 1 << 20;
const LARGEST_SMALL_REQUEST: usize = MIB;
const SMALLEST_SHARED_SLAB: usize = 2 * MIB;

/// Unused bytes at the end of each slab. They keep the ranges of two slabs from ever being neighbours, which would
/// be merged into one copy that the driver refuses.
const GUARD: usize = 256;

/// What a pool holds and has held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PoolStatistics {
    /// Allocated and not yet released.
    pub(crate) live_bytes: usize,
    /// In empty slabs and in quarantine. At most the cache limit.
    pub(crate) cached_bytes: usize,
    pub(crate) peak_live_bytes: usize,
    /// Slabs taken from the driver so far.
    pub(crate) driver_allocations: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Small,
    Large,
}

struct Slab {
    allocation: Allocation,
    /// Bytes that are live or in quarantine.
    used: usize,
    class: Class,
}

#[derive(Clone, Copy)]
struct Request {
    bytes: usize,
    align: usize,
}

impl Request {
    fn class(self) -> Class {
        if self.least_slab() <= LARGEST_SMALL_REQUEST { Class::Small } else { Class::Large }
    }

    /// The size of the smallest slab that is sure to hold this request.
    fn least_slab(self) -> usize {
        self.bytes.saturating_add(self.align.saturating_sub(ALIGNMENT) + GUARD)
    }
}

/// A caching allocator of one kind of memory on one device.
pub(crate) struct Pool {
    backend: Arc<dyn Backend>,
    memory: Memory,
    cache_limit: usize,
    /// The slabs in use, by start.
    slabs: BTreeMap<usize, Slab>,
    /// Their free ranges, by class.
    free: [Ranges; 2],
    small_slab_bytes: usize,
    /// The empty slabs by size and start, each with the time when it became empty.
    empty: BTreeMap<(usize, usize), (Allocation, u64)>,
    empty_bytes: usize,
    clock: u64,
    quarantine: Vec<Range<DeviceAddress>>,
    quarantined_bytes: usize,
    live_bytes: usize,
    peak_live_bytes: usize,
    driver_allocations: usize,
}

impl Pool {
    pub(crate) fn new(backend: Arc<dyn Backend>, memory: Memory, cache_limit: usize) -> Self {
        Self {
            backend,
            memory,
            cache_limit,
            slabs: BTreeMap::new(),
            free: Default::default(),
            small_slab_bytes: 0,
            empty: BTreeMap::new(),
            empty_bytes: 0,
            clock: 0,
            quarantine: Vec::new(),
            quarantined_bytes: 0,
            live_bytes: 0,
            peak_live_bytes: 0,
            driver_allocations: 0,
        }
    }

    pub(crate) fn quarantined_bytes(&self) -> usize {
        self.quarantined_bytes
    }

    /// Whether `address` lies in a slab that is in use.
    pub(crate) fn holds(&self, address: DeviceAddress) -> bool {
        let nearest = self.slabs.range(..=address.0).next_back();
        nearest.is_some_and(|(start, slab)| address.0 < start + slab.allocation.bytes())
    }

    pub(crate) fn statistics(&self) -> PoolStatistics {
        PoolStatistics {
            live_bytes: self.live_bytes,
            cached_bytes: self.cached_bytes(),
            peak_live_bytes: self.peak_live_bytes,
            driver_allocations: self.driver_allocations,
        }
    }

    /// Allocates a range that may later be released in any number of parts.
    pub(crate) fn allocate(&mut self, bytes: usize, align: usize) -> Result<DeviceAddress, Fault> {
        debug_assert!(bytes != 0 && align.is_power_of_two());
        self.backend.require_memory()?;
        let request = Request { bytes, align };
        let start = match self.place(request) {
            Err(Fault::OutOfMemory { .. }) => self.place_on_full_device(request)?,
            placed => placed?,
        };
        Ok(self.count_as_live(start, bytes))
    }

    /// Whether the slabs in use have more room between their ranges than in them. The ends of a few slabs do not count.
    pub(crate) fn is_fragmented(&self) -> bool {
        let holes: usize = self.free.iter().map(|free| free.total() - free.longest()).sum();
        holes > self.live_bytes.max(SMALLEST_SHARED_SLAB)
    }

    /// [`Self::allocate`], in the tightest hole of either class of slab if there is one.
    pub(crate) fn allocate_anywhere(&mut self, bytes: usize, align: usize) -> Result<DeviceAddress, Fault> {
        match self.free.iter_mut().rev().find_map(|free| free.take(bytes, align)) {
            Some(start) => Ok(self.count_as_live(start, bytes)),
            None => self.allocate(bytes, align),
        }
    }

    fn count_as_live(&mut self, start: usize, bytes: usize) -> DeviceAddress {
        slab_at(&mut self.slabs, start).1.used += bytes;
        self.live_bytes += bytes;
        self.peak_live_bytes = self.peak_live_bytes.max(self.live_bytes);
        DeviceAddress(start)
    }

    /// Releases live memory that no work can touch any more.
    pub(crate) fn release(&mut self, range: Range<DeviceAddress>) {
        self.live_bytes -= range.end - range.start;
        self.recycle(range);
        self.shrink_cache_to(self.cache_limit);
    }

    /// Releases live memory that work already enqueued may still touch. It is reused once the device has been idle.
    pub(crate) fn release_later(&mut self, range: Range<DeviceAddress>) {
        self.live_bytes -= range.end - range.start;
        self.quarantined_bytes += range.end - range.start;
        self.quarantine.push(range);
        if self.quarantined_bytes > self.cache_limit {
            // After a failed wait the memory stays in quarantine, and a lost device shows in the next call.
            self.wait_out_quarantine().ok();
        }
        self.shrink_cache_to(self.cache_limit);
    }

    /// Ends the quarantine. All work that was enqueued before the last `release_later` must have completed.
    pub(crate) fn device_is_idle(&mut self) {
        self.quarantined_bytes = 0;
        for range in mem::take(&mut self.quarantine) {
            self.recycle(range);
        }
        self.shrink_cache_to(self.cache_limit);
    }

    /// Waits for the device if anything is in quarantine, and ends it.
    pub(crate) fn wait_out_quarantine(&mut self) -> Result<(), Fault> {
        if !self.quarantine.is_empty() {
            self.backend.wait_for_all()?;
            self.device_is_idle();
        }
        Ok(())
    }

    /// Whether `bytes`, aligned to 256 at most, could be allocated once the live ranges `leaving` were released.
    pub(crate) fn would_fit_after(&self, bytes: usize, leaving: &[Range<DeviceAddress>]) -> bool {
        let mut free = self.free.clone();
        let mut released = BTreeMap::new();
        let mut available = self.backend.free_bytes().unwrap_or(0) + self.empty_bytes;
        for range in leaving.iter().chain(&self.quarantine).filter(|range| !range.is_empty()) {
            let (start, slab) = self.slabs.range(..=range.start.0).next_back().expect("live ranges lie in slabs");
            free[slab.class as usize].add(range.start.0..range.end.0);
            let released = released.entry(start).or_insert(0);
            *released += range.end - range.start;
            if *released == slab.used {
                available += slab.allocation.bytes();
            }
        }
        available >= Request { bytes, align: ALIGNMENT }.least_slab()
            || free.iter_mut().any(|free| free.take(bytes, ALIGNMENT).is_some())
    }

    /// Gives all cached memory back to the driver.
    pub(crate) fn trim(&mut self) {
        // As in `release_later`, a failed wait only prolongs the quarantine.
        self.wait_out_quarantine().ok();
        self.shrink_cache_to(0);
    }

    /// Looks in the request's own class of slab, then in the cache, and then asks the driver for a roomy slab.
    fn place(&mut self, request: Request) -> Result<usize, Fault> {
        if let Some(start) = self.free[request.class() as usize].take(request.bytes, request.align) {
            return Ok(start);
        }
        let roomy = self.roomy_slab(request);
        let close_fits = (request.least_slab(), 0)..=(roomy.saturating_mul(2), usize::MAX);
        let Some((&key, _)) = self.empty.range(close_fits).next() else {
            return self.place_in_new_slab(request, roomy);
        };
        let cached = self.take_empty(key);
        Ok(self.place_in_slab(request, cached))
    }

    /// Takes room wherever there is some, or else gives back the cache and asks for no more than is needed.
    fn place_on_full_device(&mut self, request: Request) -> Result<usize, Fault> {
        self.wait_out_quarantine()?;
        if let Some(start) = self.free.iter_mut().find_map(|free| free.take(request.bytes, request.align)) {
            return Ok(start);
        }
        self.shrink_cache_to(0);
        self.place_in_new_slab(request, request.least_slab())
    }

    /// Shared slabs grow with their number. Others are rounded up by at most a sixteenth, so that a graph that has
    /// grown a little still fits the slab that it left in the cache.
    fn roomy_slab(&self, request: Request) -> usize {
        let least = request.least_slab();
        let largest_shared = if self.memory == Memory::Managed { 4 * MIB } else { 64 * MIB };
        match request.class() {
            Class::Small => (self.small_slab_bytes / 2).next_power_of_two().clamp(SMALLEST_SHARED_SLAB, largest_shared),
            Class::Large => least.checked_next_multiple_of(1 << (least.ilog2() - 4)).unwrap_or(least),
        }
    }

    fn place_in_new_slab(&mut self, request: Request, bytes: usize) -> Result<usize, Fault> {
        let out_of_memory = |free| Fault::OutOfMemory { requested: request.bytes, free };
        if self.memory == Memory::Managed {
            // The driver would grant it, and then page for ever.
            let free = self.backend.free_bytes()?;
            if bytes > free {
                return Err(out_of_memory(free));
            }
        }
        let allocation = Allocation::new(&self.backend, bytes, self.memory).map_err(|fault| match fault {
            Fault::OutOfMemory { free, .. } => out_of_memory(free),
            other => other,
        })?;
        self.driver_allocations += 1;
        Ok(self.place_in_slab(request, allocation))
    }

    /// Puts an empty slab to use, with `request` at its start.
    fn place_in_slab(&mut self, request: Request, allocation: Allocation) -> usize {
        let (class, start, bytes) = (request.class(), allocation.start().0, allocation.bytes());
        self.slabs.insert(start, Slab { allocation, used: 0, class });
        if class == Class::Small {
            self.small_slab_bytes += bytes;
        }
        let placed = start.next_multiple_of(request.align);
        self.free[class as usize].add(start..placed);
        self.free[class as usize].add(placed + request.bytes..start + bytes - GUARD);
        placed
    }

    /// Makes a range free, and moves its slab to the cache if that leaves it empty.
    fn recycle(&mut self, range: Range<DeviceAddress>) {
        if range.is_empty() {
            return;
        }
        let (start, slab) = slab_at(&mut self.slabs, range.start.0);
        let bytes = slab.allocation.bytes();
        let end = start + bytes - GUARD;
        assert!(range.end.0 <= end, "{range:?} was not allocated from this pool");
        let free = &mut self.free[slab.class as usize];
        free.add(range.start.0..range.end.0);
        slab.used -= range.end - range.start;
        slab.allocation.discard(range);
        if slab.used == 0
            && let Some(Slab { allocation, class, .. }) = self.slabs.remove(&start)
        {
            free.take_tail(end);
            if class == Class::Small {
                self.small_slab_bytes -= bytes;
            }
            // A slab that the cache could never hold counts as the oldest, so that it pushes out no others.
            self.clock += 1;
            self.empty.insert((bytes, start), (allocation, if bytes > self.cache_limit { 0 } else { self.clock }));
            self.empty_bytes += bytes;
        }
    }

    fn take_empty(&mut self, key: (usize, usize)) -> Allocation {
        let (allocation, _) = self.empty.remove(&key).expect("the key is that of an empty slab");
        self.empty_bytes -= allocation.bytes();
        allocation
    }

    fn cached_bytes(&self) -> usize {
        self.empty_bytes + self.quarantined_bytes
    }

    /// Gives empty slabs back to the driver, oldest first.
    fn shrink_cache_to(&mut self, limit: usize) {
        while self.cached_bytes() > limit
            && let Some((&oldest, _)) = self.empty.iter().min_by_key(|(_, (_, emptied))| emptied)
        {
            drop(self.take_empty(oldest));
        }
    }
}

/// Work may still touch the slabs that are in use, so they only go once the device is idle.
impl Drop for Pool {
    fn drop(&mut self) {
        if !self.slabs.is_empty() {
            // A device that cannot be waited for runs nothing any more.
            self.backend.wait_for_all().ok();
        }
    }
}

fn slab_at(slabs: &mut BTreeMap<usize, Slab>, address: usize) -> (usize, &mut Slab) {
    let (&start, slab) = slabs.range_mut(..=address).next_back().expect("live ranges lie in slabs");
    (start, slab)
}
