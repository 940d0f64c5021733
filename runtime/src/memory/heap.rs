//! The program's managed memory: a pool of its own, and the hints that move its pages.
#![forbid(unsafe_code)]

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use crate::{
    DeviceAddress, HostAddress,
    backend::{Advice, Backend, Fault, Memory, Side, Stream},
    error::{Bytes, Failure, Outcome},
    place::{Pool, PoolStatistics},
    sync::Mutex,
    transfer::Order,
};

/// Sizes are multiples of this, so that the pool is not left with slivers.
const GRANULE: usize = 16;

/// An allocation does not wait for the device to win back less freed memory than this.
const WORTH_A_WAIT: usize = 1 << 20;

pub(crate) struct ManagedHeap {
    backend: Arc<dyn Backend>,
    /// Taken alone or after the engine's lock, so that allocating never waits for that one.
    state: Mutex<State>,
}

struct State {
    pool: Pool,
    allocations: BTreeMap<HostAddress, Allocation>,
    prefetches: usize,
}

struct Allocation {
    bytes: usize,
    advice: Advice,
}

impl ManagedHeap {
    pub(crate) fn new(backend: Arc<dyn Backend>, cache_limit: usize) -> Self {
        let pool = Pool::new(backend.clone(), Memory::Managed, cache_limit);
        Self { backend, state: Mutex::new(State { pool, allocations: BTreeMap::new(), prefetches: 0 }) }
    }

    pub(crate) fn allocate(&self, requested: usize, align: usize) -> Outcome<HostAddress> {
        if !align.is_power_of_two() {
            return Err(Failure::invalid(format!("the alignment {align} is not a power of two")));
        } else if requested == 0 {
            return Ok(HostAddress::NULL);
        }
        let bytes = requested.min(isize::MAX as usize).next_multiple_of(GRANULE);
        let State { pool, allocations, .. } = &mut *self.state.lock();
        // One wait wins back many frees, and keeps the heap within an eighth or so of what the program uses.
        if pool.quarantined_bytes() >= bytes.max(WORTH_A_WAIT).max(pool.statistics().live_bytes / 8) {
            pool.wait_out_quarantine()?;
        }
        let DeviceAddress(start) = pool.allocate(bytes, align.max(GRANULE)).map_err(|fault| match fault {
            Fault::OutOfMemory { free, .. } => Fault::OutOfMemory { requested, free },
            other => other,
        })?;
        allocations.insert(HostAddress(start), Allocation { bytes, advice: Advice::None });
        Ok(HostAddress(start))
    }

    pub(crate) fn free(&self, address: HostAddress) -> Outcome<()> {
        if address.is_null() {
            return Ok(());
        }
        let mut state = self.state.lock();
        let Some(Allocation { bytes, advice }) = state.allocations.remove(&address) else {
            let reason = format!("{address} did not come from this device's allocate_managed, or was freed already");
            return Err(Failure::invalid(reason));
        };
        if advice != Advice::None {
            // The next owner may write a lot. This only fails with the device, which its next call reports.
            self.backend.advise(address..address + bytes, Advice::None).ok();
        }
        state.pool.release_later(DeviceAddress(address.0)..DeviceAddress(address.0 + bytes));
        Ok(())
    }

    /// The allocation that holds `address`.
    pub(crate) fn allocation_at(&self, address: HostAddress) -> Option<Range<HostAddress>> {
        let state = self.state.lock();
        let (&start, allocation) = state.allocations.range(..=address).next_back()?;
        Some(start..start + allocation.bytes).filter(|range| range.contains(&address))
    }

    pub(crate) fn advise_read_mostly(&self, range: Range<HostAddress>) -> Outcome<()> {
        self.require_managed(&range)?;
        let mut state = self.state.lock();
        self.backend.advise(range.clone(), Advice::ReadMostly)?;
        let before_the_end = state.allocations.range_mut(..range.end).rev();
        before_the_end
            .take_while(|(start, allocation)| **start + allocation.bytes > range.start)
            .for_each(|(_, allocation)| allocation.advice = Advice::ReadMostly);
        Ok(())
    }

    pub(crate) fn prefetch(&self, range: Range<HostAddress>, to: Side, order: Order) -> Outcome<()> {
        self.require_managed(&range)?;
        self.state.lock().prefetches += 1;
        match order {
            Order::Queued(stream) => self.backend.prefetch(stream, range, to)?,
            Order::Blocking => {
                self.backend.wait_for_all()?;
                self.backend.prefetch(Stream(0), range, to)?;
                self.backend.wait_for_stream(Stream(0))?;
            }
        }
        Ok(())
    }

    pub(crate) fn trim(&self) {
        self.state.lock().pool.trim();
    }

    /// The pool's figures, and the number of prefetches.
    pub(crate) fn statistics(&self) -> (PoolStatistics, usize) {
        let state = self.state.lock();
        (state.pool.statistics(), state.prefetches)
    }

    fn require_managed(&self, range: &Range<HostAddress>) -> Outcome<()> {
        if self.backend.managed_allocation(range.start).is_some_and(|allocation| range.end <= allocation.end) {
            return Ok(());
        }
        Err(Failure::invalid(format!(
            "the range ({} at {}) does not lie in one managed allocation. Allocate it with allocate_managed",
            Bytes(range.end - range.start),
            range.start
        )))
    }
}
