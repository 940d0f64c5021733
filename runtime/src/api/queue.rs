//! Queues: streams on which calls run in order with the program's kernels (rule 9).

use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::{Call, Device, Failed, Mapped};
use crate::{Entering, Error, ErrorKind, Mirror, Origin, Result, Site, backend::Stream, error, transfer::Order};

/// A stream that deepmap's calls can be ordered on, so that they overlap with work on other streams.
#[derive(Debug)]
pub struct Queue {
    device: Device,
    stream: Stream,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Own,
    Cudarc { _alive: Arc<CudaStream> },
    Foreign,
}

impl Queue {
    /// A queue with a stream of its own, which does not wait for the default stream. Dropping it waits for it.
    #[track_caller]
    pub fn new(device: &Device) -> Result<Self> {
        let origin = device.call().origin("create_queue", None);
        error::admit(origin)?;
        let stream = device.engine().backend.create_stream().map_err(|fault| Error::new(origin, None, fault.into()))?;
        Ok(Self { device: device.clone(), stream, source: Source::Own })
    }

    /// A queue on the program's own cudarc stream.
    #[track_caller]
    pub fn for_stream(device: &Device, stream: &Arc<CudaStream>) -> Result<Self> {
        if device.cuda_context().is_none_or(|context| context.cu_ctx() != stream.context().cu_ctx()) {
            let reason = format!("the stream is not in the primary context of {device}");
            return Err(Error::new(
                device.call().origin("create_queue", None),
                None,
                ErrorKind::InvalidArgument(reason),
            ));
        }
        let handle = Stream(stream.cu_stream().expose_provenance());
        Ok(Self { device: device.clone(), stream: handle, source: Source::Cudarc { _alive: stream.clone() } })
    }

    /// A queue on a bare `CUstream`.
    ///
    /// # Safety
    /// The stream belongs to the device's primary context, and outlives the queue and the downloads queued on it.
    pub unsafe fn from_raw(device: &Device, stream: Stream) -> Self {
        Self { device: device.clone(), stream, source: Source::Foreign }
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its `CUstream`, or its stream on the emulated device.
    pub fn stream(&self) -> Stream {
        self.stream
    }

    /// [`Device::copyin`] in the queue's order. The device pointer is valid for later work on this queue.
    #[track_caller]
    pub fn copyin<T: Mirror>(&self, value: T) -> Result<Mapped<T>, Failed<T>> {
        Mapped::enter(self.call(), value, Entering::Copyin)
    }

    /// [`Device::create`] in the queue's order.
    #[track_caller]
    pub fn create<T: Mirror>(&self, value: T) -> Result<Mapped<T>, Failed<T>> {
        Mapped::enter(self.call(), value, Entering::Create)
    }

    /// Starts a call on bare addresses, in the queue's order.
    #[track_caller]
    pub fn call(&self) -> Call<'_> {
        self.device.call().on(self)
    }

    /// Waits for all work on the queue, and brings its downloads on bare addresses to the host. That of a [`Mapped`]
    /// arrives at its own `wait`, which has the host value.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.call().wait()
    }

    /// If all work on the queue is done, does what [`Self::wait`] does and returns true. Otherwise returns false at once.
    #[track_caller]
    pub fn test(&self) -> Result<bool> {
        self.call().test()
    }

    /// The order of a call on this queue, unless its stream would not run the call in its turn. A graph that captured
    /// an upload, for one, would replay it from a staging chunk that holds other data by then.
    pub(super) fn order(&self, origin: Origin) -> Result<Order> {
        error::admit(origin)?;
        match self.device.engine().backend.require_usable(self.stream) {
            // Cleaning up still succeeds after the driver has freed everything, and other calls find that out themselves.
            Err(fault) if !fault.has_freed_everything() => Err(Error::new(origin, None, fault.into())),
            _ => Ok(Order::Queued(self.stream)),
        }
    }
}

impl Call<'_> {
    /// [`Queue::test`] of the call's queue.
    pub fn test(self) -> Result<bool> {
        error::admit(self.origin("test", None))?;
        self.order(self.origin("test", None))?;
        let is_idle = self.queue.map_or(Ok(true), |queue| queue.device.engine().backend.is_idle(queue.stream));
        match is_idle {
            Ok(false) => Ok(false),
            Err(fault) if !fault.has_freed_everything() => {
                Err(Error::new(self.origin("test", None), None, fault.into()))
            }
            _ => self.wait().map(|()| true),
        }
    }

    /// The last wait for the call's queue. Downloads that cannot be delivered are given up, and their data stays mapped.
    /// With nothing to deliver it cannot fail: nothing is lost, and the device's next call reports its state.
    pub fn finish(self) -> Result<()> {
        let stream = self.queue.map(Queue::stream);
        let due = || self.inspect("wait", |operation| Ok(operation.tickets(stream))).unwrap_or_default();
        let has_downloads = !due().is_empty();
        let waited = if std::thread::panicking() { Ok(()) } else { self.wait() };
        due().into_iter().for_each(|(ticket, _)| self.cancel(ticket));
        if has_downloads { waited } else { Ok(()) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !matches!(self.source, Source::Own) || crate::admit_thread().is_err() {
            return;
        }
        // A destructor cannot tell where it runs.
        let finished = self.call().at(Site { file: "", line: 0 }).finish();
        self.device.engine().backend.destroy_stream(self.stream);
        error::handle(finished);
    }
}
