//! Calls on bare addresses. Flat ranges and graphs are the same thing here, and mix freely.

use super::{Device, Queue, Root};
use crate::{
    Count, Counts, DeviceAddress, Dimension, Entering, Error, ErrorKind, HostAddress, Leaving, Origin, Parts, Release,
    Result, Site, Statistics,
    backend::Fault,
    engine::{Operation, Ticket},
    error::{Failure, Outcome},
    transfer::Order,
};

/// One call on bare addresses, from [`Device::call`]. The verbs mean what OpenACC 3.3's data routines do.
///
/// ```
/// # use deepmap::{Device, Parts, Root};
/// # let device = Device::open()?;
/// let mut u = vec![1.0f64; 100];
/// let (whole, halo) = (Root::slice(&raw mut u[..]), Root::slice(&raw mut u[..2]));
/// // SAFETY: `u` outlives the mapping, and nothing else uses it during these calls.
/// unsafe {
///     device.call().named("u").copyin(whole)?;
///     device.call().update_self(&[halo], &Parts::all())?;
///     device.call().copyout(whole)?;
/// }
/// # Ok::<(), deepmap::Error>(())
/// ```
///
/// # Safety
/// The `unsafe` verbs share one contract. A root, and all that its links reach, must be alive and match its description;
/// nothing else may write to it during the call or, for a download, read it. For a queued download this holds again
/// during the wait that delivers it. Memory must be unmapped before it is freed, unless an update sends the new links.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Call<'a> {
    pub(super) device: &'a Device,
    pub(super) name: Option<&'static str>,
    pub(super) site: Site,
    pub(super) queue: Option<&'a Queue>,
}

#[allow(clippy::missing_safety_doc, reason = "the contract is stated once, on the type")]
impl<'a> Call<'a> {
    /// Gives the data a name for messages. The default is its type's.
    pub fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Gives the place in the source, for callers in other languages.
    pub fn at(self, site: Site) -> Self {
        Self { site, ..self }
    }

    /// Orders the call on a queue. An upload is done with the host when it returns, and a download reaches the host at
    /// the queue's `wait`; until then its data counts as present. An upload or a later download of the same data
    /// delivers it first.
    pub fn on(self, queue: &'a Queue) -> Self {
        Self { queue: Some(queue), ..self }
    }

    /// Adds one to a count of `root`, and maps what is missing. Returns the root's device address.
    pub unsafe fn enter(self, root: Root, entering: Entering, count: Count) -> Result<DeviceAddress> {
        // SAFETY: the contract of `Call`.
        self.run(verb_of(entering), Some(&root), |operation| unsafe {
            operation.enter(&root.subject(None)?, entering, count)
        })
    }

    /// [`Self::enter`] for the elements `first + i * stride + j * stride ...` of `array`. Sections that share no element
    /// enter and leave independently, and keep the array's strides on the device.
    pub unsafe fn enter_section(
        self,
        array: Root,
        (first, dimensions): (usize, &[Dimension]),
        entering: Entering,
        count: Count,
    ) -> Result<()> {
        // SAFETY: the contract of `Call`.
        self.run(verb_of(entering), Some(&array), |operation| unsafe {
            operation.enter_unseen(&array.subject(Some((first, dimensions)))?, entering, count).map(drop)
        })
    }

    /// Takes from a count of `root`, and unmaps what nothing keeps any more. A structured count goes down even if the
    /// call fails.
    pub unsafe fn exit(self, root: Root, leaving: Leaving, release: Release) -> Result<()> {
        // SAFETY: the contract of `Call`.
        unsafe { self.leave(root, None, leaving, release) }
    }

    /// [`Self::exit`] for what [`Self::enter_section`] has entered. Only the section's own elements come back.
    pub unsafe fn exit_section(
        self,
        array: Root,
        section: (usize, &[Dimension]),
        leaving: Leaving,
        release: Release,
    ) -> Result<()> {
        // SAFETY: the contract of `Call`.
        unsafe { self.leave(array, Some(section), leaving, release) }
    }

    /// `acc_copyin`.
    pub unsafe fn copyin(self, root: Root) -> Result<DeviceAddress> {
        // SAFETY: the contract of `Call`.
        unsafe { self.enter(root, Entering::Copyin, Count::Dynamic) }
    }

    /// `acc_create`.
    pub unsafe fn create(self, root: Root) -> Result<DeviceAddress> {
        // SAFETY: the contract of `Call`.
        unsafe { self.enter(root, Entering::Create, Count::Dynamic) }
    }

    /// `acc_copyout`.
    pub unsafe fn copyout(self, root: Root) -> Result<()> {
        // SAFETY: the contract of `Call`.
        unsafe { self.exit(root, Leaving::Copyout, Release::One(Count::Dynamic)) }
    }

    /// `acc_delete`. It reads no host memory.
    pub unsafe fn delete(self, root: Root) -> Result<()> {
        // SAFETY: the contract of `Call`.
        unsafe { self.exit(root, Leaving::Delete, Release::One(Count::Dynamic)) }
    }

    /// `acc_update_device`, for the same `parts` of each root. A root may be any object or range inside mapped data.
    pub unsafe fn update_device(self, roots: &[Root], parts: &Parts) -> Result<()> {
        // SAFETY: the contract of `Call`.
        self.run("update_device", roots.first(), |operation| unsafe {
            operation.update_device(&checked(roots)?, parts)
        })
    }

    /// `acc_update_self`, for the same `parts` of each root.
    pub unsafe fn update_self(self, roots: &[Root], parts: &Parts) -> Result<()> {
        // SAFETY: the contract of `Call`.
        unsafe { self.update_self_then(roots, parts, |_, _| ()) }
    }

    /// `acc_attach`: points the device's copy of the pointer at `location` to the device's copy of its target.
    pub unsafe fn attach(self, location: HostAddress) -> Result<()> {
        // SAFETY: the contract of `Call`.
        self.run("attach", None, |operation| unsafe { operation.attach(location) })
    }

    /// `acc_detach`: undoes one attach, or with [`Release::Finalize`] all. The last gives the device the host's pointer.
    pub unsafe fn detach(self, location: HostAddress, release: Release) -> Result<()> {
        // SAFETY: the contract of `Call`.
        self.clean_up("detach", |operation| unsafe { operation.detach(location, release) })
    }

    /// `acc_is_present`: whether the root's own bytes all lie in one block.
    pub fn is_present(self, root: Root) -> Result<bool> {
        self.counts(root).map(|counts| counts.is_some())
    }

    /// The counts of the block that holds `root`, if it is present.
    pub fn counts(self, root: Root) -> Result<Option<Counts>> {
        self.inspect("is_present", |operation| Ok(operation.counts(&root.checked()?)))
    }

    /// `acc_deviceptr`. It walks nothing, so the checker does not see it: see [`Self::deviceptr_for_launch`].
    /// A field inside a Rust mirror has no answer, only a whole element does.
    pub fn deviceptr(self, address: HostAddress) -> Result<Option<DeviceAddress>> {
        self.inspect("deviceptr", |operation| Ok(operation.deviceptr(address)))
    }

    /// [`Self::deviceptr`] of a whole root. One whose own bytes are only partly present is an error.
    #[inline]
    pub fn locate(self, root: Root) -> Result<Option<DeviceAddress>> {
        self.inspect("deviceptr", |operation| operation.locate_root(&root.checked()?))
    }

    /// `acc_hostptr`.
    pub fn hostptr(self, address: DeviceAddress) -> Result<Option<HostAddress>> {
        self.inspect("hostptr", |operation| Ok(operation.hostptr(address)))
    }

    /// What the device holds, and what it has done.
    pub fn statistics(self) -> Result<Statistics> {
        self.inspect("statistics", |operation| Ok(operation.statistics(&self.device.engine().managed)))
    }

    /// Waits for the call's queue, or with none for the whole device, and brings queued downloads to the host. If one
    /// fails, the others still arrive, and the first error is returned.
    pub fn wait(self) -> Result<()> {
        let origin = self.origin("wait", None);
        let order = self.order(origin)?;
        self.device.engine().timed(origin, order, || self.wait_and_deliver(origin, order))
    }

    fn wait_and_deliver(self, origin: Origin, order: Order) -> Result<()> {
        let engine = self.device.engine();
        let stream = if let Order::Queued(stream) = order { Some(stream) } else { None };
        engine.bridge.wait().map_err(|failure| failure.into_error(origin))?;
        let due = self.inspect("wait", |operation| Ok(operation.due(stream)))?;
        // Without the lock, so that other threads can go on.
        let waited =
            stream.map_or_else(|| engine.backend.wait_for_all(), |stream| engine.backend.wait_for_stream(stream));
        // Code that cleans up may run after a reset, or outlive the driver. With nothing to deliver, nothing is lost.
        if !(due.is_empty() && waited.as_ref().is_err_and(Fault::has_freed_everything)) {
            waited.map_err(|fault| Error::new(origin, None, fault.into()))?;
        }
        let mut outcome = Ok(());
        for (ticket, origin) in due {
            // SAFETY: whoever queued the download promised that its host memory would be fit for this.
            outcome = outcome.and(unsafe { self.deliver(ticket, origin) });
        }
        outcome
    }

    pub(super) fn origin(&self, operation: &'static str, root: Option<&Root>) -> Origin {
        let name = self.name.or(root.map(|root| root.0.element.name())).unwrap_or_default();
        Origin { operation, name, site: self.site }
    }

    unsafe fn leave(
        self,
        root: Root,
        section: Option<(usize, &[Dimension])>,
        leaving: Leaving,
        release: Release,
    ) -> Result<()> {
        // SAFETY: the contract of `Call`.
        let result = unsafe { self.exit_then((root, section), leaving, release, |_, _| ()) };
        // After a reset or in a static destructor the device's copy may be gone, which is all that a delete asks.
        let is_done = leaving == Leaving::Delete && is_all_freed(&result);
        if is_done || (result.is_err() && release.is_structured()) {
            self.abandon((root, section), release);
        }
        if is_done { Ok(()) } else { result }
    }

    /// Like [`Self::exit`], and shows a queued download's ticket to `then` before any wait can see it.
    pub(super) unsafe fn exit_then<R>(
        self,
        (root, section): (Root, Option<(usize, &[Dimension])>),
        leaving: Leaving,
        release: Release,
        then: impl Fn(&mut Operation<'_>, Option<Ticket>) -> R,
    ) -> Result<R> {
        self.run(if leaving == Leaving::Copyout { "copyout" } else { "delete" }, Some(&root), |operation| {
            // SAFETY: the contract of `Call`.
            unsafe { operation.exit(&root.subject(section)?, leaving, release) }.map(|ticket| then(operation, ticket))
        })
    }

    /// Like [`Self::update_self`], with `then` as in [`Self::exit_then`].
    pub(super) unsafe fn update_self_then<R>(
        self,
        roots: &[Root],
        parts: &Parts,
        then: impl Fn(&mut Operation<'_>, Option<Ticket>) -> R,
    ) -> Result<R> {
        self.run("update_self", roots.first(), |operation| {
            // SAFETY: the contract of `Call`.
            unsafe { operation.update_self(&checked(roots)?, parts) }.map(|ticket| then(operation, ticket))
        })
    }

    /// Brings a parked download to the host, and ends it whatever happens.
    pub(super) unsafe fn deliver(self, ticket: Ticket, origin: Origin) -> Result<()> {
        // SAFETY: the contract of `Call`.
        let delivered =
            self.device.engine().lock(origin, Order::Blocking, |operation| unsafe { operation.deliver(ticket) });
        delivered.inspect_err(|_| self.cancel(ticket))
    }

    pub(super) fn cancel(self, ticket: Ticket) {
        self.without_the_device(|operation| operation.cancel(ticket));
    }

    /// Drops a count, copying nothing, after the proper way has failed. The device may be lost.
    pub(super) fn abandon(self, (root, section): (Root, Option<(usize, &[Dimension])>), release: Release) {
        self.without_the_device(|operation| {
            // SAFETY: deleting reads no host memory.
            _ = root.subject(section).and_then(|subject| unsafe { operation.exit(&subject, Leaving::Delete, release) })
        });
    }

    /// Changes the table whatever state the device is in. Storage waits for the next blocking call.
    fn without_the_device(self, mut body: impl FnMut(&mut Operation<'_>)) {
        let _ = self.inspect("delete", |operation| {
            body(operation);
            Ok(())
        });
    }

    pub(super) fn order(&self, origin: Origin) -> Result<Order> {
        match self.queue {
            None => Ok(Order::Blocking),
            Some(queue) if queue.device() == self.device => queue.order(origin),
            Some(queue) => {
                let reason = format!("the queue belongs to {}, and the data to {}", queue.device(), self.device);
                Err(Error::new(origin, None, ErrorKind::InvalidArgument(reason)))
            }
        }
    }

    pub(super) fn run<R>(
        &self,
        verb: &'static str,
        root: Option<&Root>,
        body: impl FnMut(&mut Operation<'_>) -> Outcome<R>,
    ) -> Result<R> {
        let origin = self.origin(verb, root);
        self.device.engine().run(origin, self.order(origin)?, body)
    }

    /// Runs a call that only gives something up. If the driver has freed everything, only the table is left to change.
    pub(super) fn clean_up(
        &self,
        verb: &'static str,
        mut body: impl FnMut(&mut Operation<'_>) -> Outcome<()>,
    ) -> Result<()> {
        let mut result = self.run(verb, None, &mut body);
        if is_all_freed(&result) {
            result = self.inspect(verb, body);
        }
        if is_all_freed(&result) { Ok(()) } else { result }
    }

    pub(super) fn inspect<R>(
        &self,
        verb: &'static str,
        body: impl FnMut(&mut Operation<'_>) -> Outcome<R>,
    ) -> Result<R> {
        self.device.engine().lock(self.origin(verb, None), Order::Blocking, body)
    }
}

fn verb_of(entering: Entering) -> &'static str {
    match entering {
        Entering::Copyin => "copyin",
        Entering::Create => "create",
        Entering::Present => "present",
    }
}

fn is_all_freed(result: &Result<()>) -> bool {
    result.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::Device(fault) if fault.has_freed_everything()))
}

pub(super) fn checked(roots: &[Root]) -> Result<Vec<crate::describe::Object>, Failure> {
    roots.iter().map(|root| root.checked()).collect()
}
