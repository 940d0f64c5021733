//! Structured regions on bare addresses.

use super::{Call, Device, Root};
use crate::{Count, DeviceAddress, Entering, Leaving, Release, Result, Site, error};

/// What a region copies, as in OpenACC's data clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    /// In at the start, and out at the end.
    Copy,
    /// In at the start.
    Copyin,
    /// Out at the end.
    Copyout,
    /// Nothing.
    Create,
    /// Nothing, and the data must be present already.
    Present,
}

impl Clause {
    /// What the start of the region does.
    pub fn entering(self) -> Entering {
        match self {
            Self::Copy | Self::Copyin => Entering::Copyin,
            Self::Copyout | Self::Create => Entering::Create,
            Self::Present => Entering::Present,
        }
    }

    /// What its end does.
    pub fn leaving(self) -> Leaving {
        if matches!(self, Self::Copy | Self::Copyout) { Leaving::Copyout } else { Leaving::Delete }
    }

    /// The count that its end takes.
    pub fn release(self) -> Release {
        if self == Self::Present { Release::PresentRegion } else { Release::One(Count::Structured) }
    }
}

/// Holds a structured count until it ends or is dropped.
///
/// Dropping it hands an error to the [handler](crate::set_error_handler), and copies nothing during a panic.
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region {
    device: Device,
    root: Root,
    name: Option<&'static str>,
    site: Site,
    deviceptr: DeviceAddress,
    /// `None` once it has ended.
    leaving: Option<Leaving>,
    release: Release,
}

impl Call<'_> {
    /// Starts a structured region. Its end is a blocking call.
    ///
    /// # Safety
    /// The contract of [`Call`] holds now, and when the region ends.
    pub unsafe fn region(self, root: Root, clause: Clause) -> Result<Region> {
        // SAFETY: passed on to the caller.
        let deviceptr = unsafe { self.enter(root, clause.entering(), Count::Structured) }?;
        Ok(Region {
            device: self.device.clone(),
            root,
            name: self.name,
            site: self.site,
            deviceptr,
            leaving: Some(clause.leaving()),
            release: clause.release(),
        })
    }
}

impl Region {
    /// The root's device address.
    pub fn deviceptr(&self) -> DeviceAddress {
        self.deviceptr
    }

    /// Ends the region, and reports an error. The count goes down either way.
    pub fn end(mut self) -> Result<()> {
        self.leave()
    }

    /// Ends the region and copies nothing back, whatever its clause.
    pub fn abandon(mut self) -> Result<()> {
        self.leaving = Some(Leaving::Delete);
        self.leave()
    }

    fn leave(&mut self) -> Result<()> {
        let Some(leaving) = self.leaving.take() else { return Ok(()) };
        let call = Call { device: &self.device, name: self.name, site: self.site, queue: None };
        // SAFETY: promised to `Call::region`.
        unsafe { call.exit(self.root, leaving, self.release) }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.leaving = self.leaving.map(|_| Leaving::Delete);
        }
        error::handle(self.leave());
    }
}
