//! The thin, unsafe layer over a device. Everything above `Backend` is the same code for every device.

mod allocation;
#[cfg(all(test, not(loom)))]
mod conformance;
mod cuda;
mod emulated;
mod inventory;
mod open;

use std::ops::Range;

pub(crate) use self::allocation::Allocation;
pub(crate) use self::cuda::Cuda;
pub use self::emulated::{Counts, Emulated};
pub use self::inventory::{Gpu, Inventory};
pub use self::open::Identity;
pub(crate) use self::open::{Opened, resolve};
use crate::{DeviceAddress, HostAddress};

/// What every allocation of a back end is aligned to.
pub(crate) const ALIGNMENT: usize = 256;

/// Where device allocations live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    /// Plain device memory.
    #[default]
    Device,
    /// Managed memory, which migrates between host and device.
    Managed,
}

/// One end of the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The CPU's memory.
    Host,
    /// The GPU's memory.
    Device,
}

/// How a range of managed memory will be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Advice {
    /// Pages move to the side that touches them.
    None,
    /// Both sides keep a copy until one of them writes.
    ReadMostly,
}

/// When a device's context replaces that of the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Always,
    /// Only if the thread has none.
    IfNone,
}

/// A stream of ordered work. For CUDA it is the `CUstream`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream(pub usize);

impl Stream {
    /// `CU_STREAM_LEGACY`: another name of the default stream.
    pub const LEGACY: Self = Self(1);
    /// `CU_STREAM_PER_THREAD`: on each thread, a stream of its own.
    pub const PER_THREAD: Self = Self(2);

    /// A number that all threads agree on: equal only for handles that mean the same stream on their threads.
    pub(crate) fn identity(self) -> usize {
        match self {
            Self::LEGACY => 0,
            // SAFETY: it has no precondition. Its result is an address, so no other stream has that handle.
            Self::PER_THREAD => unsafe { libc::pthread_self() as usize },
            Self(handle) => handle,
        }
    }
}

/// A point in a stream that can be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event(pub usize);

/// The two ends of a copy, destination first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// From the host to the device.
    Up(DeviceAddress, HostAddress),
    /// From the device to the host.
    Down(HostAddress, DeviceAddress),
    /// Within the device.
    Across(DeviceAddress, DeviceAddress),
}

impl Route {
    /// The destination and the source, as plain numbers.
    pub(crate) fn addresses(self) -> (usize, usize) {
        match self {
            Self::Up(to, from) => (to.0, from.0),
            Self::Down(to, from) => (to.0, from.0),
            Self::Across(to, from) => (to.0, from.0),
        }
    }
}

/// One contiguous copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// From where to where.
    pub route: Route,
    /// How many bytes.
    pub bytes: usize,
}

/// A failed call to a device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The device has too little free memory.
    #[error("the device is out of memory: {requested} bytes were needed and {free} are free")]
    OutOfMemory {
        /// Bytes asked for.
        requested: usize,
        /// Bytes that the device has free.
        free: usize,
    },
    /// The host could not provide pinned memory.
    #[error("{requested} bytes of host memory could not be pinned")]
    CannotPin {
        /// Bytes asked for.
        requested: usize,
    },
    /// The process is ending, and the driver has gone with all device memory.
    #[error(
        "the CUDA driver has shut down, because the process is ending. Copy results back before main returns: a static \
         destructor may be too late"
    )]
    ShutDown,
    /// The program has destroyed the context, and all device memory with it.
    #[error(
        "the GPU's context was reset, and all that deepmap held there is gone. Call cudaDeviceReset only after the last \
         use of deepmap"
    )]
    Reset,
    /// A CUDA graph is being captured on the call's stream, or on one that the call would wait for.
    #[error(
        "a CUDA graph is being captured, and deepmap's calls can neither be replayed nor wait for a capturing stream. \
         Make the call before the capture or between launches of the graph, and capture only the kernels"
    )]
    Capturing,
    /// The queue's stream is not in the device's primary context.
    #[error(
        "the queue's stream belongs to a context other than the device's primary one, as a default stream does while \
         such a context is current. Nothing was changed. Use a stream of the primary context, or make a blocking call"
    )]
    OtherContext,
    /// The driver refused a copy before it began.
    #[error("a copy was refused: {reason}. Each end must lie in one allocation, and be pinned wholly or not at all")]
    InvalidCopy {
        /// The driver's name and text for the error.
        reason: String,
    },
    /// The driver reported an error.
    #[error("{call} failed: {reason}")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// The driver's name and text for the error, and what to do about it.
        reason: String,
    },
}

impl Fault {
    /// Whether the driver has taken back all that deepmap held, which leaves nothing to clean up.
    pub(crate) fn has_freed_everything(&self) -> bool {
        matches!(self, Self::ShutDown | Self::Reset)
    }
}

/// What deepmap needs of a device. Every method may be called from any thread, and leaves that thread's current
/// context as it found it.
pub(crate) trait Backend: Send + Sync {
    /// The device's name, for people.
    fn name(&self) -> &str;

    /// Fails if the memory that it has handed out may be gone, as after `cudaDeviceReset`. A cache asks before it reuses any.
    fn require_memory(&self) -> Result<(), Fault>;

    /// Bytes of device memory that are free. Managed memory from `allocate` counts as taken wherever it is now.
    fn free_bytes(&self) -> Result<usize, Fault>;

    /// Allocates `bytes`, which is not zero, aligned to 256.
    fn allocate(&self, bytes: usize, memory: Memory) -> Result<DeviceAddress, Fault>;

    /// # Safety
    /// `address` came from `allocate`, and no work still touches it.
    unsafe fn free(&self, address: DeviceAddress);

    /// Says that the contents of a range are no longer wanted, though it stays allocated.
    ///
    /// # Safety
    /// The range lies in memory from `allocate`, and no work still touches it.
    unsafe fn discard(&self, _range: Range<DeviceAddress>) {}

    /// Allocates cached, pinned host memory, aligned to 256.
    fn allocate_pinned(&self, bytes: usize) -> Result<HostAddress, Fault>;

    /// # Safety
    /// `address` came from `allocate_pinned`, and no work still touches it.
    unsafe fn free_pinned(&self, address: HostAddress);

    /// Pins the user's memory in place.
    ///
    /// # Safety
    /// The range stays allocated until `unpin`.
    unsafe fn pin(&self, range: Range<HostAddress>) -> Result<(), Fault>;

    /// # Safety
    /// `start` began a range given to `pin`, and no work still touches it.
    unsafe fn unpin(&self, start: HostAddress);

    /// The managed allocation that holds `address`, if there is one.
    fn managed_allocation(&self, address: HostAddress) -> Option<Range<HostAddress>>;

    /// Starts moving a range within one managed allocation. Does nothing where the device cannot prefetch.
    fn prefetch(&self, stream: Stream, range: Range<HostAddress>, to: Side) -> Result<(), Fault>;

    /// Replaces the advice for a range within one managed allocation. Does nothing where the device cannot prefetch.
    fn advise(&self, range: Range<HostAddress>, advice: Advice) -> Result<(), Fault>;

    /// Whether the host may touch managed memory while a kernel runs. Only such a device can prefetch.
    fn has_concurrent_managed_access(&self) -> bool;

    /// Creates a stream that does not wait for the default stream.
    fn create_stream(&self) -> Result<Stream, Fault>;

    /// Fails if work on `stream` would not run in its turn: the stream is capturing a graph, or is another context's.
    /// Asking leaves a capture intact.
    fn require_usable(&self, stream: Stream) -> Result<(), Fault>;

    /// Destroys a stream from `create_stream`. Its work still completes.
    fn destroy_stream(&self, stream: Stream);

    /// Enqueues one copy. It is done with its host end, pageable or not, once the stream has been waited for. A host
    /// end that is only partly pinned may give [`Fault::InvalidCopy`].
    ///
    /// # Safety
    /// Both ends stay valid, and are not otherwise written, until the copy is done with them.
    unsafe fn copy(&self, stream: Stream, piece: Piece) -> Result<(), Fault>;

    /// Enqueues many small copies, in no order among themselves, at far less than the cost of a call each.
    /// Returns the number of driver calls that it made.
    ///
    /// # Safety
    /// As for `copy`, and every host end lies in memory from `allocate_pinned`.
    unsafe fn copy_scattered(&self, stream: Stream, pieces: &[Piece]) -> Result<usize, Fault>;

    /// Creates an event, which counts as reached until it is recorded.
    fn create_event(&self) -> Result<Event, Fault>;

    /// Destroys an event. Streams that wait for it still do.
    fn destroy_event(&self, event: Event);

    /// Sets `event` to the present end of `stream`.
    fn record(&self, event: Event, stream: Stream) -> Result<(), Fault>;

    /// Whether `event` has been reached.
    fn is_reached(&self, event: Event) -> Result<bool, Fault>;

    /// Makes later work on `stream` wait for `event`.
    fn order_after(&self, stream: Stream, event: Event) -> Result<(), Fault>;

    /// Whether all work on `stream` is done.
    fn is_idle(&self, stream: Stream) -> Result<bool, Fault>;

    /// Blocks until `event` is reached.
    fn wait_for_event(&self, event: Event) -> Result<(), Fault>;

    /// Blocks until all work on `stream` is done.
    fn wait_for_stream(&self, stream: Stream) -> Result<(), Fault>;

    /// Blocks until all work in the context, on any stream, is done. If the thread's current context is another one on the
    /// same device, that holds for its work too.
    fn wait_for_all(&self) -> Result<(), Fault>;

    /// Runs another library's code with the device's context current.
    fn in_context(&self, _: Binding, body: &mut dyn FnMut()) -> Result<(), Fault> {
        body();
        Ok(())
    }
}
