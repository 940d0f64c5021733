//! Status codes, the last error of each thread, and the error handler.

use std::{
    cell::UnsafeCell,
    ffi::{CString, c_char, c_int, c_void},
    io::{self, Write},
    sync::{PoisonError, RwLock},
};

use deepmap::{Error, ErrorKind, backend::Fault};

/// `DEEPMAP_OK`, or a `DEEPMAP_ERROR_` code.
pub type deepmap_status = c_int;

/// The call succeeded.
pub const DEEPMAP_OK: deepmap_status = 0;
/// An argument makes no sense, or a handle is stale.
pub const DEEPMAP_ERROR_INVALID_ARGUMENT: deepmap_status = 1;
/// The data is not on the device.
pub const DEEPMAP_ERROR_NOT_PRESENT: deepmap_status = 2;
/// A range lies partly inside a present block.
pub const DEEPMAP_ERROR_OVERLAP: deepmap_status = 3;
/// The host changed a link and has not sent it.
pub const DEEPMAP_ERROR_UNSENT: deepmap_status = 4;
/// A links update would drop values that may be newer on the device.
pub const DEEPMAP_ERROR_WOULD_DISCARD: deepmap_status = 5;
/// A kernel changed a link or its length.
pub const DEEPMAP_ERROR_LINK_CHANGED: deepmap_status = 6;
/// A kernel changed bytes that the description leaves out, or the host changed a pointer among those it declares plain.
pub const DEEPMAP_ERROR_UNNAMED_BYTES: deepmap_status = 7;
/// A kernel left a value that the host's type cannot hold.
pub const DEEPMAP_ERROR_INVALID_VALUE: deepmap_status = 8;
/// A view points just past a block, and does not name its owner.
pub const DEEPMAP_ERROR_AMBIGUOUS_VIEW: deepmap_status = 9;
/// A description refused an object, or is wrong.
pub const DEEPMAP_ERROR_DESCRIPTION: deepmap_status = 10;
/// A part of the graph is locked.
pub const DEEPMAP_ERROR_UNAVAILABLE: deepmap_status = 11;
/// The job is past one of the documented limits.
pub const DEEPMAP_ERROR_LIMIT: deepmap_status = 12;
/// A description called deepmap.
pub const DEEPMAP_ERROR_REENTERED: deepmap_status = 13;
/// Device memory or pinned host memory ran out.
pub const DEEPMAP_ERROR_OUT_OF_MEMORY: deepmap_status = 14;
/// The driver reported an error.
pub const DEEPMAP_ERROR_DEVICE: deepmap_status = 15;
/// No device could be opened.
pub const DEEPMAP_ERROR_NO_DEVICE: deepmap_status = 16;
/// A bug in deepmap.
pub const DEEPMAP_ERROR_INTERNAL: deepmap_status = 17;
/// The checker is strict, and has found something.
pub const DEEPMAP_ERROR_FINDING: deepmap_status = 18;
/// A link leads to host memory that cannot be read. Only the checker looks at small arrays.
pub const DEEPMAP_ERROR_UNREADABLE: deepmap_status = 19;
/// The process is a forked child that cannot use what it has inherited.
pub const DEEPMAP_ERROR_FORKED: deepmap_status = 20;

/// Receives a failed call's status and message, on the thread that made it. It may call deepmap, or end the program,
/// but must not throw or jump out.
pub type deepmap_error_handler =
    Option<unsafe extern "C" fn(status: deepmap_status, message: *const c_char, context: *mut c_void)>;

/// Who tells the user about a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reporter {
    Library,
    Caller,
}

/// Fixed arrays need no destructor, so they are still there when the thread's other values have gone.
struct LastError {
    message: [u8; 4096],
    path: [u8; 1024],
}

thread_local! {
    static LAST: UnsafeCell<LastError> =
        const { UnsafeCell::new(LastError { message: [0; _], path: [0; _] }) };
}

static HANDLER: RwLock<(deepmap_error_handler, usize)> = RwLock::new((None, 0));

/// The message of this thread's latest failed call, or "". The next failure on this thread overwrites it.
#[unsafe(no_mangle)]
pub extern "C" fn deepmap_last_error() -> *const c_char {
    // SAFETY: this only takes an address inside the thread's own value.
    LAST.with(|last| unsafe { &raw const (*last.get()).message }.cast())
}

/// The member that `deepmap_last_error` is about, as in "mesh.blocks[3].u", or "".
#[unsafe(no_mangle)]
pub extern "C" fn deepmap_last_error_path() -> *const c_char {
    // SAFETY: this only takes an address inside the thread's own value.
    LAST.with(|last| unsafe { &raw const (*last.get()).path }.cast())
}

/// Sets what failed calls do with their message, in all threads. With null, the default, they print it on stderr.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_set_error_handler(handler: deepmap_error_handler, context: *mut c_void) {
    *HANDLER.write().unwrap_or_else(PoisonError::into_inner) = (handler, context.expose_provenance());
}

pub(crate) fn report_error(error: &Error, reporter: Reporter) -> deepmap_status {
    report(status_of(error.kind()), &error.to_string(), error.path().unwrap_or_default(), reporter)
}

pub(crate) fn report(status: deepmap_status, message: &str, path: &str, reporter: Reporter) -> deepmap_status {
    let remember = || {
        LAST.with(|last| {
            // SAFETY: only this thread has the value, and nothing else borrows it.
            let last = unsafe { &mut *last.get() };
            store(&mut last.message, message);
            store(&mut last.path, path);
        });
    };
    remember();
    let handler = *HANDLER.read().unwrap_or_else(PoisonError::into_inner);
    match (reporter, handler) {
        (Reporter::Caller, _) => {}
        (_, (None, _)) => print(message),
        (_, (Some(handler), context)) => {
            let message = CString::new(message).unwrap_or_default();
            // SAFETY: the program gave this handler and its context.
            unsafe { handler(status, message.as_ptr(), std::ptr::with_exposed_provenance_mut(context)) };
            // The handler's own calls may have failed.
            remember();
        }
    }
    status
}

/// One write, so that the lines of several ranks do not mix. A closed stderr is no reason to fail.
pub(crate) fn print(message: &str) {
    _ = io::stderr().write_all(format!("deepmap: {message}\n").as_bytes());
}

fn store(buffer: &mut [u8], text: &str) {
    let length = text.floor_char_boundary(buffer.len() - 1);
    buffer[..length].copy_from_slice(&text.as_bytes()[..length]);
    buffer[length] = 0;
}

fn status_of(kind: &ErrorKind) -> deepmap_status {
    match kind {
        ErrorKind::InvalidArgument(_) | ErrorKind::Immovable(_) => DEEPMAP_ERROR_INVALID_ARGUMENT,
        ErrorKind::NotPresent(_) | ErrorKind::Moved { .. } => DEEPMAP_ERROR_NOT_PRESENT,
        ErrorKind::Overlap { .. } => DEEPMAP_ERROR_OVERLAP,
        ErrorKind::Unsent { .. } | ErrorKind::AmbiguousReuse { .. } => DEEPMAP_ERROR_UNSENT,
        ErrorKind::WouldDiscard(_) => DEEPMAP_ERROR_WOULD_DISCARD,
        ErrorKind::LinkChangedOnDevice => DEEPMAP_ERROR_LINK_CHANGED,
        ErrorKind::UnnamedBytesChanged { .. } | ErrorKind::StalePointer { .. } => DEEPMAP_ERROR_UNNAMED_BYTES,
        ErrorKind::InvalidValue { .. } => DEEPMAP_ERROR_INVALID_VALUE,
        ErrorKind::AmbiguousView(_) => DEEPMAP_ERROR_AMBIGUOUS_VIEW,
        ErrorKind::Description(_) => DEEPMAP_ERROR_DESCRIPTION,
        ErrorKind::Unavailable(_) => DEEPMAP_ERROR_UNAVAILABLE,
        ErrorKind::Limit { .. } => DEEPMAP_ERROR_LIMIT,
        ErrorKind::Finding(_) => DEEPMAP_ERROR_FINDING,
        ErrorKind::Unreadable(_) => DEEPMAP_ERROR_UNREADABLE,
        ErrorKind::Forked => DEEPMAP_ERROR_FORKED,
        ErrorKind::Reentered => DEEPMAP_ERROR_REENTERED,
        ErrorKind::Device(Fault::OutOfMemory { .. } | Fault::CannotPin { .. }) => DEEPMAP_ERROR_OUT_OF_MEMORY,
        ErrorKind::Device(_) => DEEPMAP_ERROR_DEVICE,
        ErrorKind::Open(_) => DEEPMAP_ERROR_NO_DEVICE,
        _ => DEEPMAP_ERROR_INTERNAL,
    }
}
