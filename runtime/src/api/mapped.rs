//! A Rust value that is on the device.

use std::{
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr::NonNull,
};

use super::{Call, Device, Queue, Root};
use crate::{
    Count, DeviceAddress, DevicePtr, Entering, Error, Leaving, Mirror, Parts, Release, Result, Site, engine::Ticket,
};

/// Marks a [`Mapped`] that owns its value.
#[derive(Debug)]
pub enum Owned {}

/// Marks a [`Mapped`] that lasts for one [`Device::scope`]. No two scopes' values have the same type, so none can be
/// swapped out of its closure.
#[derive(Debug)]
pub struct Borrowed<'scope>(PhantomData<fn(&'scope ()) -> &'scope ()>);

/// A value with a copy on the device. It dereferences to the host's value, which may be changed and reshaped freely;
/// the two sides meet only in updates.
///
/// The value is boxed, so moving a `Mapped` moves nothing that the device knows of, and forgetting one merely leaks.
/// Dropping it deletes the device's copy.
pub struct Mapped<T: Mirror, Holding = Owned> {
    device: Device,
    value: NonNull<T>,
    deviceptr: DeviceAddress,
    name: Option<&'static str>,
    /// Where it was mapped, which is all that dropping it can say of its own place.
    site: Site,
    is_checked: bool,
    /// The parked download, which outlives its guard if that is forgotten.
    pub(super) parked: Option<Ticket>,
    duty: Duty,
    holding: PhantomData<(Box<T>, *mut T, Holding)>,
}

/// What dropping must undo.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Duty {
    DeleteAndFree,
    Free,
    Nothing,
}

// SAFETY: it owns or exclusively borrows a `T`, like a box, and `Device` is thread-safe.
unsafe impl<T: Mirror + Send, Holding> Send for Mapped<T, Holding> {}
// SAFETY: shared methods only read the value.
unsafe impl<T: Mirror + Sync, Holding> Sync for Mapped<T, Holding> {}

/// An error that hands back what the call had taken.
pub struct Failed<T> {
    /// What went wrong.
    pub error: Error,
    /// The value, or the mapping that is still in place.
    pub value: T,
}

impl<T: Mirror, Holding> Mapped<T, Holding> {
    /// The kernel argument: a pointer to the value's mirror. It stays the same for as long as the value is mapped.
    ///
    /// The checker takes this call to mean that a kernel is about to run. If it is strict, a finding goes to the
    /// [error handler](crate::set_error_handler); [`Self::check`] returns it instead.
    #[inline]
    #[track_caller]
    pub fn deviceptr(&self) -> DevicePtr<T> {
        if self.is_checked {
            self.check_pointer();
        }
        DevicePtr::new(self.deviceptr)
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Gives the value a name for messages. The default is its type's.
    pub fn set_name(&mut self, name: &'static str) {
        self.name = Some(name);
        // Only a description could make this fail, and then the old name stays in findings.
        let _ = self.call().inspect("set_name", |operation| {
            operation.rename(self.root().0.address);
            Ok(())
        });
    }

    /// Sends the host's data, and follows its current links: what was reallocated is mapped anew.
    #[track_caller]
    pub fn update_device(&self) -> Result<()> {
        self.update_device_parts(&Parts::all())
    }

    /// Sends some parts.
    #[track_caller]
    pub fn update_device_parts(&self, parts: &Parts) -> Result<()> {
        self.send(self.call(), parts)
    }

    /// Sends some parts in the order of `queue`. The host's value may change again as soon as this returns.
    #[track_caller]
    pub fn update_device_async(&self, queue: &Queue, parts: &Parts) -> Result<()> {
        self.send(self.call().on(queue), parts)
    }

    /// Brings the device's data back. If the host's links have changed since they were sent, it fails and writes nothing.
    #[track_caller]
    pub fn update_self(&mut self) -> Result<()> {
        self.update_self_parts(&Parts::all())
    }

    /// Brings some parts back.
    #[track_caller]
    pub fn update_self_parts(&mut self, parts: &Parts) -> Result<()> {
        // SAFETY: the value is borrowed exclusively, and what it shares is only written through cells.
        unsafe { self.call().update_self(&[self.root()], parts) }
    }

    #[track_caller]
    pub(super) fn call(&self) -> Call<'_> {
        Call { device: &self.device, name: self.name, site: Site::caller(), queue: None }
    }

    pub(super) fn root(&self) -> Root {
        Root::exclusive(self.value.as_ptr())
    }

    pub(super) fn cancel_parked(&mut self) {
        if let Some(ticket) = self.parked.take() {
            self.call().cancel(ticket);
        }
    }

    fn send(&self, call: Call<'_>, parts: &Parts) -> Result<()> {
        // While the value can be borrowed, a parked download is one whose guard was forgotten.
        self.parked.into_iter().for_each(|ticket| self.call().cancel(ticket));
        // SAFETY: the value is borrowed, and what it shares is only written through cells.
        unsafe { call.update_device(&[self.root()], parts) }
    }

    fn new(call: Call<'_>, value: NonNull<T>, deviceptr: DeviceAddress, duty: Duty) -> Self {
        let (device, site, is_checked) = (call.device.clone(), call.site, call.device.is_checked());
        Self { device, value, deviceptr, name: None, site, is_checked, parked: None, duty, holding: PhantomData }
    }
}

impl<T: Mirror> Mapped<T> {
    /// Brings the device's data back, unmaps the value, and returns it. If that fails, it stays mapped.
    #[track_caller]
    pub fn copyout(self) -> Result<T, Failed<Self>> {
        self.leave(None, Leaving::Copyout)
    }

    /// Unmaps the value and returns it as the host has it.
    #[track_caller]
    pub fn delete(self) -> Result<T, Failed<Self>> {
        self.leave(None, Leaving::Delete)
    }

    /// [`Self::delete`] without waiting for the device. Its memory is not reused while earlier work may touch it.
    #[track_caller]
    pub fn delete_async(self, queue: &Queue) -> Result<T, Failed<Self>> {
        self.leave(Some(queue), Leaving::Delete)
    }

    pub(super) fn enter(call: Call<'_>, value: T, entering: Entering) -> Result<Self, Failed<T>> {
        let value = NonNull::from(Box::leak(Box::new(value)));
        let mut mapped = Self::new(call, value, DeviceAddress::NULL, Duty::Free);
        // SAFETY: `mapped` owns the value, and unmaps it before letting go of it.
        match unsafe { call.enter(mapped.root(), entering, Count::Dynamic) } {
            Ok(deviceptr) => (mapped.deviceptr, mapped.duty) = (deviceptr, Duty::DeleteAndFree),
            Err(error) => return Err(Failed { error, value: mapped.into_unmapped() }),
        }
        Ok(mapped)
    }

    #[track_caller]
    fn leave(mut self, queue: Option<&Queue>, leaving: Leaving) -> Result<T, Failed<Self>> {
        self.cancel_parked();
        // SAFETY: `self` owns the value.
        match unsafe { Call { queue, ..self.call() }.exit(self.root(), leaving, Release::One(Count::Dynamic)) } {
            Ok(()) => Ok(self.into_unmapped()),
            Err(error) => Err(Failed { error, value: self }),
        }
    }

    /// The value, once the table no longer has it.
    pub(super) fn into_unmapped(mut self) -> T {
        self.duty = Duty::Nothing;
        // SAFETY: the pointer came from a box, which dropping `self` now leaves alone.
        *unsafe { Box::from_raw(self.value.as_ptr()) }
    }
}

impl<T: Mirror> Mapped<T, Borrowed<'_>> {
    /// # Safety
    /// `value` is mapped at `deviceptr`, and nothing else uses it while the result exists.
    pub(super) unsafe fn borrowed(call: Call<'_>, value: *mut T, deviceptr: DeviceAddress) -> Self {
        // SAFETY: it comes from a reference.
        Self::new(call, unsafe { NonNull::new_unchecked(value) }, deviceptr, Duty::Nothing)
    }
}

impl<T: Mirror, Holding> Drop for Mapped<T, Holding> {
    fn drop(&mut self) {
        self.cancel_parked();
        // A delete that fails with the device loses nothing here, and the device's next call reports it.
        if self.duty == Duty::DeleteAndFree
            // SAFETY: deleting reads no host memory.
            && let Err(error) = unsafe { self.call().at(self.site).delete(self.root()) }
        {
            self.call().abandon((self.root(), None), Release::One(Count::Dynamic));
            crate::error::handle_finding(Err(error));
        }
        if self.duty != Duty::Nothing {
            // SAFETY: the pointer came from a box.
            drop(unsafe { Box::from_raw(self.value.as_ptr()) });
        }
    }
}

impl<T: Mirror, Holding> Deref for Mapped<T, Holding> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the value lives as long as `self`.
        unsafe { self.value.as_ref() }
    }
}

impl<T: Mirror, Holding> DerefMut for Mapped<T, Holding> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the value lives as long as `self`, and the engine only touches it during calls on `self`.
        unsafe { self.value.as_mut() }
    }
}

impl<T: Mirror, Holding> fmt::Debug for Mapped<T, Holding> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Mapped<{}> at {} on {}", std::any::type_name::<T>(), self.deviceptr, self.device)
    }
}

impl<T> From<Failed<T>> for Error {
    fn from(failed: Failed<T>) -> Self {
        failed.error
    }
}

impl<T> fmt::Display for Failed<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(formatter)
    }
}

impl<T> fmt::Debug for Failed<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl<T> std::error::Error for Failed<T> {}
