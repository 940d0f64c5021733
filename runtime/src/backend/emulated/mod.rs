//! A device that needs no GPU, and is as unforgiving as CUDA is allowed to be.

mod calls;
mod captures;
mod memory;
mod streams;
#[cfg(all(test, not(loom)))]
mod tests;

use std::fmt;
use std::sync::Arc;

use self::captures::Captures;
use self::memory::Regions;
use self::streams::{Mark, Streams, Work};
use super::{Fault, Stream};
use crate::sync::Mutex;

const DEFAULT_CAPACITY: usize = 16 << 30;

/// A device whose memory is a separate part of the heap, and whose kernels are closures.
///
/// Work runs as late as it may: when something waits for it, on the thread that waits. Fresh and released memory is
/// filled with [`Emulated::POISON`]. So a missing wait or update gives a wrong result every time, not now and then.
/// Clones are handles to the same device.
#[derive(Clone)]
pub struct Emulated(Arc<Shared>);

struct Shared {
    ordinal: usize,
    capacity: usize,
    name: String,
    state: Mutex<State>,
}

struct State {
    regions: Regions,
    streams: Streams,
    captures: Captures,
    counts: Counts,
    /// How many more fallible calls there are up to the one that fails.
    countdown: usize,
    fault_fired: bool,
    has_concurrent_managed_access: bool,
    /// What killed the device. As on a GPU, every later call fails.
    lost: Option<String>,
    is_reset: bool,
}

/// What an emulated device holds now, and what it has been asked to do so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Bytes of device and managed memory that are allocated.
    pub live_bytes: usize,
    /// Allocations that those bytes are in.
    pub live_allocations: usize,
    /// Bytes of host memory that are pinned.
    pub pinned_bytes: usize,
    /// Streams that exist, besides the default one.
    pub live_streams: usize,
    /// Events that exist.
    pub live_events: usize,
    /// Copies enqueued. A scattered copy counts once.
    pub copies: usize,
    /// Bytes enqueued from host to device.
    pub bytes_up: usize,
    /// Bytes enqueued from device to host.
    pub bytes_down: usize,
    /// Prefetches of managed memory.
    pub prefetches: usize,
    /// Ranges of managed memory advised to be read-mostly.
    pub read_mostly_advice: usize,
    /// Ranges for which that advice was withdrawn.
    pub withdrawn_advice: usize,
    /// Questions about whether an address is managed.
    pub managed_queries: usize,
}

impl Emulated {
    /// The byte that fills fresh and released memory. A word of them is no valid address, and a huge negative float.
    pub const POISON: u8 = 0xfb;

    /// A new device with 16 GiB of memory, which it takes from the heap as it needs it.
    pub fn new() -> Self {
        Self::numbered(0)
    }

    /// A new device that runs out of memory at `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self::create(0, bytes)
    }

    /// A new device that calls itself number `ordinal`.
    pub fn numbered(ordinal: usize) -> Self {
        Self::create(ordinal, DEFAULT_CAPACITY)
    }

    /// A new device that says, as some embedded GPUs do, that the host may not touch managed memory while a kernel runs.
    pub fn without_concurrent_managed_access() -> Self {
        let device = Self::new();
        device.0.state.lock().has_concurrent_managed_access = false;
        device
    }

    fn create(ordinal: usize, capacity: usize) -> Self {
        let state = Mutex::new(State {
            regions: Regions::default(),
            streams: Streams::new(),
            captures: Captures::default(),
            counts: Counts::default(),
            countdown: 0,
            fault_fired: false,
            has_concurrent_managed_access: true,
            lost: None,
            is_reset: false,
        });
        Self(Arc::new(Shared { ordinal, capacity, name: format!("emulated device {ordinal}"), state }))
    }

    /// The device's number.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// Enqueues a kernel. `Stream(0)` is the default stream.
    ///
    /// A kernel must not wait for the device. One that panics, or is launched on a stream that does not exist, is
    /// like a kernel that faults on a GPU: every later call fails with the reason.
    pub fn launch(&self, stream: Stream, kernel: impl FnOnce() + Send + 'static) {
        let mut state = self.0.state.lock();
        let enqueued = state.streams.enqueue(stream, Work::Kernel(Box::new(kernel)));
        state.require(enqueued);
    }

    /// Runs all work that has been enqueued.
    pub fn synchronize(&self) -> Result<(), Fault> {
        self.0.state.lock().captures.wait_for_all()?;
        let ends = self.0.state.lock().streams.busy_ends();
        self.run_until("synchronize", ends)
    }

    /// Does to a stream what `cudaStreamBeginCapture` does: a wait for it, or for the whole device, fails and invalidates
    /// the capture. Kernels stay in the stream, as if the graph were launched once at the end of the capture.
    pub fn begin_capture(&self, stream: Stream) {
        self.0.state.lock().captures.begin(stream);
    }

    /// Ends the capture on a stream, and says whether it is still valid.
    pub fn end_capture(&self, stream: Stream) -> bool {
        self.0.state.lock().captures.end(stream)
    }

    /// Does what `cudaDeviceReset` does to a GPU: no more work runs, and every later call that needs the device fails.
    pub fn reset(&self) {
        let mut state = self.0.state.lock();
        state.require(Err("it was reset".to_owned()));
        state.is_reset = true;
    }

    /// Makes the `n`th call from now that can fail do so, once. The next call is number 1, and 0 cancels.
    pub fn fail_call(&self, n: usize) {
        let mut state = self.0.state.lock();
        state.countdown = n;
        state.fault_fired = false;
    }

    /// Whether the call chosen by the last [`fail_call`](Self::fail_call) has failed.
    pub fn fault_fired(&self) -> bool {
        self.0.state.lock().fault_fired
    }

    /// The counts at this moment.
    pub fn counts(&self) -> Counts {
        let state = self.0.state.lock();
        let mut counts = state.counts;
        (counts.live_streams, counts.live_events) = state.streams.live();
        state.regions.count(&mut counts);
        counts
    }

    /// Runs the work up to each goal, and nothing that it does not depend on. The latest goal goes first, which is
    /// the order that a program with a missing dependency least expects.
    fn run_until(&self, call: &'static str, mut goals: Vec<Mark>) -> Result<(), Fault> {
        goals.sort_unstable_by_key(|goal| goal.ticket);
        let mut state = self.0.state.lock();
        while let Some(goal) = goals.pop() {
            let Some(turn) = state.streams.turn(goal) else { continue };
            drop(state);
            let _turn = turn.lock();

            state = self.0.state.lock();
            let batch = state.streams.take_batch(goal);
            let checked = match &state.lost {
                Some(reason) => Err(reason.clone()),
                None => batch.work.iter().try_for_each(|work| work.check(&state.regions)),
            };
            drop(state);
            let outcome = checked.and_then(move |()| batch.work.into_iter().try_for_each(Work::run));

            state = self.0.state.lock();
            state.require(outcome);
            state.streams.reach(batch.end);
            goals.extend(batch.obstacle.into_iter().flat_map(|obstacle| [goal, obstacle]));
        }
        state.check_alive(call)
    }
}

impl State {
    /// Loses the device over a mistake that no caller is there to be told about.
    fn require(&mut self, outcome: Result<(), String>) {
        if let Err(reason) = outcome {
            self.lost.get_or_insert(reason);
        }
    }

    fn check_alive(&self, call: &'static str) -> Result<(), Fault> {
        match &self.lost {
            Some(_) if self.is_reset => Err(Fault::Reset),
            Some(reason) => Err(Fault::Driver { call, reason: format!("the emulated device is lost, since {reason}") }),
            None => Ok(()),
        }
    }
}

impl Default for Emulated {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Emulated {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.name)
    }
}
