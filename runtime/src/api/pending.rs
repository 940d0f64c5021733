//! Queued downloads of Rust values. The host is only written inside `wait`, so forgetting one is harmless.

use super::{Failed, Mapped, Owned, Queue};
use crate::{
    Count, DevicePtr, Error, Leaving, Mirror, Origin, Parts, Release, Result,
    engine::{Operation, Ticket},
    transfer::Order,
};

/// A queued `update_self`. Dropping it gives the download up.
#[derive(Debug)]
#[must_use = "the data reaches the host at `wait`"]
pub struct PendingUpdate<'a, T: Mirror, Holding = Owned> {
    mapped: &'a mut Mapped<T, Holding>,
    _queue: &'a Queue,
    origin: Origin,
}

/// A queued `copyout`. Dropping it drops the value.
#[derive(Debug)]
#[must_use = "the value comes back at `wait`"]
pub struct PendingCopyout<'a, T: Mirror> {
    mapped: Mapped<T>,
    _queue: &'a Queue,
    origin: Origin,
}

fn hold(operation: &mut Operation<'_>, ticket: Option<Ticket>) -> Option<Ticket> {
    ticket.inspect(|&ticket| operation.hand_over(ticket))
}

impl<T: Mirror, Holding> Mapped<T, Holding> {
    /// Starts bringing some parts back, as they are after the work now on `queue`. Later work there may overwrite them.
    #[track_caller]
    pub fn update_self_async<'a>(
        &'a mut self,
        queue: &'a Queue,
        parts: &Parts,
    ) -> Result<PendingUpdate<'a, T, Holding>> {
        self.cancel_parked();
        let origin = self.call().origin("update_self", Some(&self.root()));
        // SAFETY: the value is borrowed exclusively, and only the holder of the ticket delivers the download.
        self.parked = unsafe { self.call().on(queue).update_self_then(&[self.root()], parts, hold) }?;
        Ok(PendingUpdate { mapped: self, _queue: queue, origin })
    }

    fn has_arrived(&self, origin: Origin) -> Result<bool> {
        let Some(ticket) = self.parked else { return Ok(true) };
        self.call().inspect(origin.operation, |operation| operation.has_arrived(ticket))
    }

    fn deliver(&mut self, origin: Origin) -> Result<()> {
        let (device, wait) = (self.device().clone(), Origin { operation: "wait", ..origin });
        device.engine().timed(wait, Order::Blocking, || self.wait_and_deliver(origin))
    }

    fn wait_and_deliver(&mut self, origin: Origin) -> Result<()> {
        let Some(ticket) = self.parked else { return Ok(()) };
        // Wait without the lock, so that other threads can go on. Only this holder can destroy the event.
        if let Some(event) = self.call().inspect(origin.operation, |operation| Ok(operation.event_of(ticket)))? {
            self.device()
                .engine()
                .backend
                .wait_for_event(event)
                .map_err(|fault| Error::new(origin, None, fault.into()))?;
        }
        self.parked = None;
        // SAFETY: the value is borrowed exclusively.
        unsafe { self.call().deliver(ticket, origin) }
    }
}

impl<T: Mirror> Mapped<T> {
    /// Starts a [`copyout`](Self::copyout) of the data as it is after the work now on `queue`.
    #[track_caller]
    pub fn copyout_async(mut self, queue: &Queue) -> Result<PendingCopyout<'_, T>, Failed<Self>> {
        self.cancel_parked();
        let origin = self.call().origin("copyout", Some(&self.root()));
        // SAFETY: `self` owns the value, and only the holder of the ticket delivers the download.
        match unsafe {
            self.call().on(queue).exit_then((self.root(), None), Leaving::Copyout, Release::One(Count::Dynamic), hold)
        } {
            Ok(ticket) => self.parked = ticket,
            Err(error) => return Err(Failed { error, value: self }),
        }
        Ok(PendingCopyout { mapped: self, _queue: queue, origin })
    }
}

impl<T: Mirror, Holding> PendingUpdate<'_, T, Holding> {
    /// The kernel argument, for launching more work while the download is on its way.
    #[track_caller]
    pub fn deviceptr(&self) -> DevicePtr<T> {
        self.mapped.deviceptr()
    }

    /// Whether [`Self::wait`] would have no device work to wait for.
    pub fn test(&self) -> Result<bool> {
        self.mapped.has_arrived(self.origin)
    }

    /// Waits for the download, and no later work, and writes it to the host.
    pub fn wait(self) -> Result<()> {
        self.mapped.deliver(self.origin)
    }
}

impl<T: Mirror, Holding> Drop for PendingUpdate<'_, T, Holding> {
    fn drop(&mut self) {
        self.mapped.cancel_parked();
    }
}

impl<T: Mirror> PendingCopyout<'_, T> {
    /// Whether [`Self::wait`] would have no device work to wait for.
    pub fn test(&self) -> Result<bool> {
        self.mapped.has_arrived(self.origin)
    }

    /// Waits for the download, unmaps the value and returns it. If that fails, it stays mapped.
    pub fn wait(mut self) -> Result<T, Failed<Mapped<T>>> {
        match self.mapped.deliver(self.origin) {
            Ok(()) => Ok(self.mapped.into_unmapped()),
            Err(error) => {
                self.mapped.cancel_parked();
                Err(Failed { error, value: self.mapped })
            }
        }
    }
}
