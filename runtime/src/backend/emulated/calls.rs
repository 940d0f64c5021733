//! How the emulated device answers each call of [`Backend`].

use std::ops::Range;

use super::memory::{self, Allocation, HostEnd, Kind};
use super::streams::{Mark, Streams, Work};
use super::{Emulated, State};
use crate::backend::{Advice, Backend, Event, Fault, Memory, Piece, Route, Side, Stream};
use crate::sync::MutexGuard;
use crate::{DeviceAddress, HostAddress};

impl Emulated {
    /// Starts a call that can fail. If it is the one that `fail_call` chose, `injected` says how.
    fn begin(
        &self,
        call: &'static str,
        injected: impl FnOnce(&State) -> Fault,
    ) -> Result<MutexGuard<'_, State>, Fault> {
        let mut state = self.0.state.lock();
        state.check_alive(call)?;
        let chosen = state.countdown == 1;
        state.countdown = state.countdown.saturating_sub(1);
        state.fault_fired |= chosen;
        if chosen { Err(injected(&state)) } else { Ok(state) }
    }

    /// Makes a call whose failures are all the driver's.
    fn call<T>(&self, call: &'static str, body: impl FnOnce(&mut State) -> Result<T, String>) -> Result<T, Fault> {
        let mut state = self.begin(call, |_| Fault::Driver { call, reason: "an injected fault".to_owned() })?;
        body(&mut state).map_err(|reason| Fault::Driver { call, reason })
    }

    fn wait(&self, call: &'static str, goal: impl FnOnce(&mut Streams) -> Result<Mark, String>) -> Result<(), Fault> {
        let goal = self.call(call, |state| goal(&mut state.streams))?;
        self.run_until(call, vec![goal])
    }

    fn poll(&self, call: &'static str, goal: impl FnOnce(&mut Streams) -> Result<Mark, String>) -> Result<bool, Fault> {
        let (reached, due) = self.call(call, |State { streams, .. }| {
            let goal = goal(streams)?;
            let reached = streams.is_reached(goal);
            Ok((reached, (!reached && streams.is_due(goal)).then_some(goal)))
        })?;
        due.map_or(Ok(reached), |goal| self.run_until(call, vec![goal]).map(|()| true))
    }

    fn deallocate(&self, start: usize) {
        let mut state = self.0.state.lock();
        let Some(allocation) = state.regions.remove(start) else {
            return state.require(Err(format!("{start:#x} was freed without being allocated")));
        };
        state.counts.live_bytes -= allocation.device_bytes();
        // The memory is poisoned after the lock is released.
        drop(state);
    }
}

impl State {
    fn count_copy(&mut self, pieces: &[Piece]) {
        self.counts.copies += 1;
        for piece in pieces {
            match piece.route {
                Route::Up(..) => self.counts.bytes_up += piece.bytes,
                Route::Down(..) => self.counts.bytes_down += piece.bytes,
                Route::Across(..) => {}
            }
        }
    }
}

fn require_managed(range: &Range<HostAddress>) -> Result<(), String> {
    memory::is_managed(range).then_some(()).ok_or_else(|| format!("{range:?} does not lie in one managed allocation"))
}

impl Backend for Emulated {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn require_memory(&self) -> Result<(), Fault> {
        self.0.state.lock().check_alive("require_memory")
    }

    fn free_bytes(&self) -> Result<usize, Fault> {
        self.call("free_bytes", |state| Ok(self.0.capacity - state.counts.live_bytes))
    }

    fn allocate(&self, bytes: usize, memory: Memory) -> Result<DeviceAddress, Fault> {
        let full =
            |state: &State| Fault::OutOfMemory { requested: bytes, free: self.0.capacity - state.counts.live_bytes };
        let mut state = self.begin("allocate", full)?;
        let fits = bytes <= self.0.capacity - state.counts.live_bytes;
        let kind = if memory == Memory::Managed { Kind::Managed } else { Kind::Device };
        let allocation = fits.then(|| Allocation::new(bytes, kind)).flatten().ok_or_else(|| full(&state))?;
        let start = DeviceAddress(allocation.start);
        state.counts.live_bytes += bytes;
        state.regions.insert(allocation);
        Ok(start)
    }

    unsafe fn free(&self, address: DeviceAddress) {
        self.deallocate(address.0);
    }

    unsafe fn discard(&self, range: Range<DeviceAddress>) {
        // SAFETY: the caller promises that the range is allocated and unused.
        unsafe { memory::poison(range.start.as_ptr(), range.end - range.start) };
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<HostAddress, Fault> {
        let refusal = || Fault::CannotPin { requested: bytes };
        let mut state = self.begin("allocate_pinned", |_| refusal())?;
        let allocation = Allocation::new(bytes, Kind::Pinned).ok_or_else(refusal)?;
        let start = HostAddress(allocation.start);
        state.regions.insert(allocation);
        Ok(start)
    }

    unsafe fn free_pinned(&self, address: HostAddress) {
        self.deallocate(address.0);
    }

    unsafe fn pin(&self, range: Range<HostAddress>) -> Result<(), Fault> {
        let mut state = self.begin("pin", |_| Fault::CannotPin { requested: range.end - range.start })?;
        state.regions.pin(range).map_err(|reason| Fault::Driver { call: "pin", reason })
    }

    unsafe fn unpin(&self, start: HostAddress) {
        let mut state = self.0.state.lock();
        if state.regions.unpin(start).is_none() {
            state.require(Err(format!("{start} was unpinned without being pinned")));
        }
    }

    fn managed_allocation(&self, address: HostAddress) -> Option<Range<HostAddress>> {
        self.0.state.lock().counts.managed_queries += 1;
        memory::managed_allocation(address)
    }

    fn prefetch(&self, stream: Stream, range: Range<HostAddress>, _: Side) -> Result<(), Fault> {
        self.call("prefetch", |state| {
            state.streams.end_of(stream)?;
            require_managed(&range).map(|()| state.counts.prefetches += 1)
        })
    }

    fn advise(&self, range: Range<HostAddress>, advice: Advice) -> Result<(), Fault> {
        self.call("advise", |State { counts, .. }| {
            require_managed(&range)?;
            match advice {
                Advice::None => counts.withdrawn_advice += 1,
                Advice::ReadMostly => counts.read_mostly_advice += 1,
            }
            Ok(())
        })
    }

    fn has_concurrent_managed_access(&self) -> bool {
        self.0.state.lock().has_concurrent_managed_access
    }

    fn create_stream(&self) -> Result<Stream, Fault> {
        self.call("create_stream", |state| Ok(state.streams.create_stream()))
    }

    fn require_usable(&self, stream: Stream) -> Result<(), Fault> {
        if self.0.state.lock().captures.includes(stream) { Err(Fault::Capturing) } else { Ok(()) }
    }

    fn destroy_stream(&self, stream: Stream) {
        let mut state = self.0.state.lock();
        let destroyed = state.streams.destroy_stream(stream);
        state.require(destroyed);
    }

    unsafe fn copy(&self, stream: Stream, piece: Piece) -> Result<(), Fault> {
        if piece.bytes == 0 {
            return Ok(());
        }
        self.call("copy", |state| match state.regions.check(piece) {
            Ok(host_end) => {
                state.streams.enqueue(stream, Work::Copy(piece, host_end))?;
                state.count_copy(&[piece]);
                Ok(Ok(()))
            }
            Err(reason) => Ok(Err(Fault::InvalidCopy { reason })),
        })?
    }

    unsafe fn copy_scattered(&self, stream: Stream, pieces: &[Piece]) -> Result<usize, Fault> {
        self.call("copy_scattered", |state| {
            let checked =
                pieces.iter().filter(|piece| piece.bytes != 0).map(|&piece| match state.regions.check(piece)? {
                    host_end @ (HostEnd::Staging | HostEnd::Absent) => Ok(Work::Copy(piece, host_end)),
                    _ => Err(format!("the host end of {piece:?} is not in memory from allocate_pinned")),
                });
            let work = checked.collect::<Result<Vec<_>, _>>()?;
            if work.is_empty() {
                return Ok(0);
            }
            // Pieces have no order among themselves, so they run in the one that is least expected.
            work.into_iter().rev().try_for_each(|work| state.streams.enqueue(stream, work))?;
            state.count_copy(pieces);
            Ok(1)
        })
    }

    fn create_event(&self) -> Result<Event, Fault> {
        self.call("create_event", |state| Ok(state.streams.create_event()))
    }

    fn destroy_event(&self, event: Event) {
        let mut state = self.0.state.lock();
        let destroyed = state.streams.destroy_event(event);
        state.require(destroyed);
    }

    fn record(&self, event: Event, stream: Stream) -> Result<(), Fault> {
        self.call("record", |State { streams, .. }| {
            *streams.event(event)? = streams.end_of(stream)?;
            Ok(())
        })
    }

    fn is_reached(&self, event: Event) -> Result<bool, Fault> {
        self.poll("is_reached", |streams| streams.event(event).copied())
    }

    fn order_after(&self, stream: Stream, event: Event) -> Result<(), Fault> {
        self.call("order_after", |State { streams, .. }| {
            let mark = *streams.event(event)?;
            streams.enqueue(stream, Work::After(mark))
        })
    }

    fn is_idle(&self, stream: Stream) -> Result<bool, Fault> {
        self.0.state.lock().captures.wait_for(stream)?;
        self.poll("is_idle", |streams| streams.end_of(stream))
    }

    fn wait_for_event(&self, event: Event) -> Result<(), Fault> {
        self.wait("wait_for_event", |streams| streams.event(event).copied())
    }

    fn wait_for_stream(&self, stream: Stream) -> Result<(), Fault> {
        self.0.state.lock().captures.wait_for(stream)?;
        self.wait("wait_for_stream", |streams| streams.end_of(stream))
    }

    fn wait_for_all(&self) -> Result<(), Fault> {
        let ends =
            self.call("wait_for_all", |state| Ok(state.captures.wait_for_all().map(|()| state.streams.busy_ends())))??;
        if ends.is_empty() { Ok(()) } else { self.run_until("wait_for_all", ends) }
    }
}
