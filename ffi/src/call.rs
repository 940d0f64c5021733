//! The call descriptor, and the guard that every export runs in.

use std::{
    ffi::{c_char, c_int},
    panic::{self, AssertUnwindSafe},
};

use deepmap::{Call, Checking, Device, DeviceAddress, Error, ErrorKind, HostAddress, Origin, Queue, Root, Site};

use crate::{
    arguments::{optional, rarely, text, unknown},
    data::{checked_root, deepmap_root},
    device,
    names::intern,
    queue::{DEEPMAP_SYNC, QUEUES, deepmap_queue},
    status::{self, DEEPMAP_ERROR_INTERNAL, DEEPMAP_OK, Reporter, deepmap_status},
};

/// A failed call prints its message, or hands it to the error handler.
pub const DEEPMAP_REPORT: c_int = 0;
/// A failed call only sets `deepmap_last_error`: the caller reports it.
pub const DEEPMAP_QUIET: c_int = 1;

/// Where a call is made, and on which queue. A null descriptor is one of zeros. The strings are copied.
#[repr(C)]
pub struct deepmap_call {
    /// The expression that names the data, or null. A leading & is dropped.
    pub name: *const c_char,
    /// The source file, or null.
    pub file: *const c_char,
    /// The line in it.
    pub line: c_int,
    /// `DEEPMAP_REPORT` or `DEEPMAP_QUIET`.
    pub reporting: c_int,
    /// The queue, whose device is then used. With `DEEPMAP_SYNC` the call blocks, on the thread's current device.
    pub queue: deepmap_queue,
}

/// Why an export failed.
pub(crate) enum Problem {
    /// An error that names its call.
    Reported(Error),
    /// One that still needs the call's name and site.
    Bare(Box<ErrorKind>),
}

pub(crate) type Outcome<T = ()> = Result<T, Problem>;

impl Problem {
    pub(crate) fn without_origin(error: Error) -> Self {
        Self::Bare(Box::new(error.kind().clone()))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Reported(error)
    }
}

impl From<String> for Problem {
    fn from(reason: String) -> Self {
        Self::Bare(Box::new(ErrorKind::InvalidArgument(reason)))
    }
}

/// The one panic guard. It returns the panic's message.
#[inline(always)]
pub(crate) fn catch<R>(body: impl FnOnce() -> R) -> Result<R, String> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        format!("deepmap has a bug, and stopped with: {}", message.unwrap_or("no message"))
    })
}

/// A descriptor whose strings can be read.
pub(crate) struct Descriptor<'a>(&'a deepmap_call);

impl Descriptor<'_> {
    fn name(&self) -> &'static str {
        // SAFETY: promised to `guard`.
        intern(unsafe { text(self.0.name) }.trim_start_matches('&'))
    }

    pub(crate) fn site(&self) -> Site {
        // SAFETY: promised to `guard`.
        Site { file: intern(&unsafe { text(self.0.file) }), line: self.0.line.try_into().unwrap_or(0) }
    }

    pub(crate) fn queue(&self) -> deepmap_queue {
        self.0.queue
    }

    /// Runs `body` with the call's device and queue.
    #[inline(always)]
    pub(crate) fn on_device<R>(&self, body: impl FnOnce(&Device, Option<&Queue>) -> Outcome<R>) -> Outcome<R> {
        match self.0.queue {
            DEEPMAP_SYNC => body(device::current()?, None),
            handle => QUEUES.get(handle).map_err(Problem::from).and_then(|queue| body(queue.device(), Some(&queue))),
        }
    }

    /// Runs a call of the engine, with its name, site and queue.
    pub(crate) fn run<R>(&self, body: impl FnOnce(Call<'_>) -> deepmap::Result<R>) -> Outcome<R> {
        self.on_device(|device, queue| Ok(body(self.labelled(queue.map_or_else(|| device.call(), Queue::call)))?))
    }

    /// Gives a call of the engine this one's name and site.
    pub(crate) fn labelled<'a>(&self, call: Call<'a>) -> Call<'a> {
        let call = call.at(self.site());
        Some(self.name()).filter(|name| !name.is_empty()).map_or(call, |name| call.named(name))
    }

    /// [`Self::run`] on one root.
    pub(crate) unsafe fn run_on(
        &self,
        root: *const deepmap_root,
        body: impl FnOnce(Call<'_>, Root) -> deepmap::Result<()>,
    ) -> Outcome {
        // SAFETY: the crate's contract.
        let root = unsafe { checked_root(root) }?;
        self.run(|call| body(call, root))
    }

    /// The device address of the root at `host`, which a kernel is about to use. Only the checker and an error need the
    /// call's name and site.
    #[inline(always)]
    pub(crate) unsafe fn locate(&self, host: HostAddress, root: Root) -> Outcome<Option<DeviceAddress>> {
        if self.0.queue == DEEPMAP_SYNC
            && let Ok(device) = device::current()
            && device.checking() == Checking::Off
            && let Ok(found) = device.call().locate(root)
        {
            return Ok(found);
        }
        // SAFETY: the crate's contract.
        rarely(move || self.run(|call| unsafe { call.deviceptr_for_launch(host) }.and_then(|_| call.locate(root))))
    }

    /// Runs a lookup or another quick call. It records nothing, so its strings are only read if it fails.
    #[inline]
    pub(crate) fn look_up<R>(&self, body: impl FnOnce(Call<'_>) -> deepmap::Result<R>) -> Outcome<R> {
        self.on_device(|device, _| body(device.call()).map_err(Problem::without_origin))
    }
}

/// Runs an export, and turns its failure or panic into a status and a message.
#[inline]
pub(crate) unsafe fn guard(
    call: *const deepmap_call,
    operation: &'static str,
    body: impl FnOnce(&Descriptor<'_>) -> Outcome,
) -> deepmap_status {
    let null = std::ptr::null();
    let nowhere = deepmap_call { name: null, file: null, line: 0, reporting: DEEPMAP_REPORT, queue: DEEPMAP_SYNC };
    let mut descriptor = Descriptor(&nowhere);
    let outcome = catch(|| {
        // SAFETY: the crate's contract.
        descriptor.0 = unsafe { optional(call, "the call descriptor") }?.unwrap_or(&nowhere);
        match descriptor.0.reporting {
            DEEPMAP_REPORT | DEEPMAP_QUIET => {
                deepmap::admit_thread().map_err(|kind| Problem::Bare(Box::new(kind)))?;
                body(&descriptor)
            }
            other => Ok(unknown(other, "DEEPMAP_REPORT or DEEPMAP_QUIET")?),
        }
    });
    match outcome.map(Result::err).transpose() {
        None => DEEPMAP_OK,
        Some(failure) => fail(&descriptor, operation, failure),
    }
}

#[cold]
fn fail(descriptor: &Descriptor<'_>, operation: &'static str, failure: Result<Problem, String>) -> deepmap_status {
    let reporter = if descriptor.0.reporting == DEEPMAP_QUIET { Reporter::Caller } else { Reporter::Library };
    let origin = Origin { operation, name: descriptor.name(), site: descriptor.site() };
    let reported = catch(|| match failure {
        Ok(Problem::Reported(error)) => status::report_error(&error, reporter),
        Ok(Problem::Bare(kind)) => status::report_error(&Error::new(origin, None, *kind), reporter),
        Err(panic) => status::report(DEEPMAP_ERROR_INTERNAL, &format!("{origin}: {panic}"), "", reporter),
    });
    reported.unwrap_or(DEEPMAP_ERROR_INTERNAL)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No export is known to panic, so this gives the guard a body that does.
    #[test]
    fn a_panic_becomes_a_status_and_keeps_its_message() {
        let call =
            deepmap_call { name: c"mesh".as_ptr(), file: c"x.c".as_ptr(), line: 7, reporting: DEEPMAP_QUIET, queue: 0 };
        // SAFETY: the descriptor and the last error hold C strings.
        let (status, message) =
            unsafe { (guard(&call, "copyin", |_| panic!("line {}", call.line)), text(status::deepmap_last_error())) };
        assert_eq!(status, DEEPMAP_ERROR_INTERNAL);
        assert_eq!(message, "copyin(mesh) at x.c:7: deepmap has a bug, and stopped with: line 7");
    }
}
