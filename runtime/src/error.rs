//! Errors. Each says what happened, where, and what to do.

use std::{fmt, ops::Range, panic::Location, sync::RwLock};

use crate::{
    Finding, HostAddress, OpenError, Printable,
    backend::Fault,
    describe::{Flaw, Object, Refusal},
    printable::say,
};

/// The result of a deepmap call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in the program's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The file, or nothing if it is not known.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
}

impl Site {
    /// Where the calling function was called.
    #[track_caller]
    pub fn caller() -> Self {
        let location = Location::caller();
        Self { file: location.file(), line: location.line() }
    }
}

/// A call: which verb, on what, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The verb, such as `copyin`.
    pub operation: &'static str,
    /// The expression or type that it was given.
    pub name: &'static str,
    /// Where it was called.
    pub site: Site,
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}({})", self.operation, Printable(without_modules(self.name)))?;
        match self.site {
            Site { file: "", .. } => Ok(()),
            Site { file, line } => write!(formatter, " at {}:{line}", Printable(file)),
        }
    }
}

/// Shortens `alloc::vec::Vec<app::Node>` to `Vec<Node>`.
pub(crate) fn without_modules(name: &str) -> String {
    let mut pieces: Vec<_> = name.split("::").collect();
    let last = pieces.pop().unwrap_or_default();
    let kept = pieces.iter().map(|piece| piece.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_'));
    kept.chain([last]).collect()
}

/// A count of bytes, written with thousands separators.
pub(crate) struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.0.to_string();
        for (position, digit) in digits.char_indices() {
            let separator = if position > 0 && (digits.len() - position).is_multiple_of(3) { "," } else { "" };
            write!(formatter, "{separator}{digit}")?;
        }
        formatter.write_str(if self.0 == 1 { " byte" } else { " bytes" })
    }
}

fn extent(range: &Range<HostAddress>) -> String {
    format!("{} at {}", Bytes(range.end - range.start), range.start)
}

/// The call that something came after, in words.
pub(crate) fn after(origin: &Option<Origin>) -> String {
    origin.map_or_else(|| "it was mapped".to_owned(), |origin| origin.to_string())
}

fn entered_by(origin: &Option<Origin>) -> String {
    origin.map_or_else(|| "an earlier call".to_owned(), |origin| origin.to_string())
}

/// How a link differs from the one that the device holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// It leads to other memory, or to more or less of it.
    Reallocated {
        /// The bytes that it reached.
        then: usize,
        /// The bytes that it reaches now.
        now: usize,
    },
    /// It leads to another block that is on the device.
    Swapped,
    /// A length, bound, tag or view is different.
    Reshaped,
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Reallocated { then, now } => {
                write!(formatter, "was reallocated ({} then, {} now)", Bytes(then), Bytes(now))
            }
            Self::Swapped => formatter.write_str("was swapped"),
            Self::Reshaped => formatter.write_str("changed its length, bounds, variant or target"),
        }
    }
}

/// Where a call has met data that may be what was mapped at its address, or may be new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reuse {
    /// In a `copyin`.
    InAnEntry,
    /// In a `links` update.
    InAnUpdate,
    /// Behind an `Rc` or `Arc`, or in a scope on a part of a mapped value.
    Shared,
}

impl Reuse {
    fn remedy(self) -> &'static str {
        match self {
            Self::InAnEntry => {
                "If it is new, update or delete that root first. If it has moved, enter it with create, which keeps the \
                 device's values"
            }
            Self::InAnUpdate => {
                "If it is new, send it with a full update. If it has moved, send the move without discard, before \
                 writing to it or allocating another in its place"
            }
            Self::Shared => "Call update_device on that root first",
        }
    }
}

/// What went wrong. Where [`Error::path`] names a member, the text continues that name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A range lies partly inside a present block.
    #[error(
        "({}) partly overlaps {} mapped by {}. Nothing was changed. Delete that mapping before freeing its memory, or \
         map the whole range first.",
        extent(.range), extent(.present), entered_by(.mapped_by)
    )]
    Overlap {
        /// The range asked for.
        range: Range<HostAddress>,
        /// The present block.
        present: Range<HostAddress>,
        /// The entry that keeps the present block.
        mapped_by: Option<Origin>,
    },
    /// The data is not on the device.
    #[error("({}) is not on the device. Map it with copyin or create first.", extent(.0))]
    NotPresent(Range<HostAddress>),
    /// The host changed a link and has not sent it.
    #[error(
        "{change} after {}. Nothing was copied. Send the change with update_device first; a links update keeps the \
         device's values.",
        after(.mapped_by)
    )]
    Unsent {
        /// What is different.
        change: Change,
        /// The entry that mapped the graph.
        mapped_by: Option<Origin>,
    },
    /// An array lies where another was mapped, and nothing shows whether it is the same.
    #[error(
        "may be the data that {} mapped at this address, or new data in its place, and the device has other values. \
         Nothing was changed. {}.",
        .mapped_by.map_or_else(|| "an earlier call".to_owned(), |origin| origin.to_string()), .reuse.remedy()
    )]
    AmbiguousReuse {
        /// Where the call has met it.
        reuse: Reuse,
        /// The entry that mapped the earlier data.
        mapped_by: Option<Origin>,
    },
    /// A copyout names an object that is not on the device, but that has taken over the arrays of one that is.
    #[error(
        "is not on the device, but its arrays are, so it was moved or copied after {}. Nothing was copied. Move it back, \
         or enter it with create and delete the old object.",
        after(.mapped_by)
    )]
    Moved {
        /// The entry of the old object.
        mapped_by: Option<Origin>,
    },
    /// An update names a member whose role keeps it from moving that way.
    #[error(
        "is {0}, so this update would move nothing. Leave it out, or describe it as an ordinary member. A links update \
         sends the pointer of any member."
    )]
    Immovable(&'static str),
    /// A links update would drop a block whose only current values may be on the device.
    #[error(
        "no longer reaches {} that may be newer on the device. Nothing was changed. Copy them back before \
         reallocating, mark the member as scratch, or add discard.",
        Bytes(*.0)
    )]
    WouldDiscard(usize),
    /// A kernel changed a link or its length.
    #[error("is a link, and a kernel changed it. Change links on the host, and send them with update_device.")]
    LinkChangedOnDevice,
    /// A kernel changed bytes that the description leaves out.
    #[error(
        "was changed by a kernel at offset {offset} of {}, which its description leaves out, so the change \
         cannot come back. Describe that member, or declare the rest of the type plain.",
        Printable(.type_name)
    )]
    UnnamedBytesChanged {
        /// The type of the element.
        type_name: &'static str,
        /// The offset within it.
        offset: usize,
    },
    /// The host changed a pointer among bytes that a description declares plain, and a download would undo that.
    #[error(
        "holds a pointer at offset {offset} of {}, which its description takes for plain data. The host has changed it \
         from {then:#x} to {now:#x}, and the old value would come back. Nothing was copied. Describe or skip that \
         member; if it is a number, name it or send it with update_device first.",
        Printable(.type_name)
    )]
    StalePointer {
        /// The type of the element.
        type_name: &'static str,
        /// The offset within it.
        offset: usize,
        /// What the device holds.
        then: usize,
        /// What the host holds.
        now: usize,
    },
    /// A kernel left a value that the host's type cannot hold.
    #[error("holds {found} on the device, which is not {expected}. The host keeps its value. Check the kernel.")]
    InvalidValue {
        /// The value.
        found: u64,
        /// What is allowed.
        expected: &'static str,
    },
    /// A view points just past a block, and does not name its owner.
    #[error("is a view that points one past the end of {}. Nothing was changed. Name its owner.", extent(.0))]
    AmbiguousView(Range<HostAddress>),
    /// A description refused an object, or contradicts itself.
    #[error("cannot be mapped: {}.", Printable(.0))]
    Description(String),
    /// A link leads to host memory that cannot be read. Only the checker looks at small arrays.
    #[error(
        "leads to {}, which cannot be read. Nothing was changed. Set unused pointers to null, check their lengths, and \
         unmap data before freeing it.",
        extent(.0)
    )]
    Unreadable(Range<HostAddress>),
    /// The checker is strict, and has found something.
    #[error("{}", Printable(&.0.text))]
    Finding(Box<Finding>),
    /// A cell could not be borrowed or locked.
    #[error("is {}. Nothing was changed.", match .0 {
        Refusal::Borrowed => "borrowed; end the borrow before this call",
        Refusal::Contended => "locked and was not released in time; unlock it before this call",
        Refusal::Poisoned => "poisoned by a panic; call clear_poison once its contents are sound",
    })]
    Unavailable(Refusal),
    /// An argument makes no sense.
    #[error("{}.", Printable(.0))]
    InvalidArgument(String),
    /// The job is past one of the documented limits.
    #[error("the limit of {limit} {what} was reached. Nothing was changed. Check the descriptions, or split the job.")]
    Limit {
        /// What there is too much of.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// A description called deepmap.
    #[error("a description may not call deepmap.")]
    Reentered,
    /// The process is a forked child that cannot use what it has inherited.
    #[error(
        "this process was forked from one that had used deepmap on a GPU or on another thread, so it cannot use deepmap. \
         Fork before the first call, or start a new program with exec."
    )]
    Forked,
    /// The device failed, or lacks memory.
    #[error(transparent)]
    Device(#[from] Fault),
    /// No device could be opened.
    #[error(transparent)]
    Open(#[from] OpenError),
}

/// A failed call.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(Origin, Option<String>, ErrorKind)>);

impl Error {
    /// An error of the call `origin`, about the member at `path`.
    pub fn new(origin: Origin, path: Option<String>, kind: ErrorKind) -> Self {
        Self(Box::new((origin, path, kind)))
    }

    /// The call that failed.
    pub fn origin(&self) -> Origin {
        self.0.0
    }

    /// The member at fault, as in `solver.blocks[3].u`.
    pub fn path(&self) -> Option<&str> {
        self.0.1.as_deref()
    }

    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.2
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: ", self.origin())?;
        self.path().map_or(Ok(()), |path| write!(formatter, "{} ", Printable(path)))?;
        self.kind().fmt(formatter)
    }
}

/// The message, since that is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

static HANDLER: RwLock<Option<fn(&Error)>> = RwLock::new(None);

/// Sets what happens to an error in a destructor, which cannot return it. With `None`, the default, the error is
/// printed and the process aborts.
pub fn set_error_handler(handler: Option<fn(&Error)>) {
    *HANDLER.write().unwrap_or_else(std::sync::PoisonError::into_inner) = handler;
}

/// Starts the call `origin`, unless the process is a child that may make none.
#[inline]
pub(crate) fn admit(origin: Origin) -> Result<()> {
    crate::admit_thread().map_err(|kind| Error::new(origin, None, kind))
}

/// Hands the error of a destructor to the handler.
pub(crate) fn handle(result: Result<()>) {
    // A child's copy of a scope ends when the child exits, and the data is still its parent's.
    let Some(error) = result.err().filter(|error| *error.kind() != ErrorKind::Forked) else { return };
    let handler = *HANDLER.read().unwrap_or_else(std::sync::PoisonError::into_inner);
    match handler {
        Some(handler) => handler(&error),
        None => {
            say(error);
            // A second failure while unwinding would hide the first.
            if !std::thread::panicking() {
                std::process::abort();
            }
        }
    }
}

/// Hands the error of a call that cannot return one to the handler, if it is a strict checker's finding.
pub(crate) fn handle_finding(result: Result<()>) {
    handle(result.or_else(|error| if matches!(error.kind(), ErrorKind::Finding(_)) { Err(error) } else { Ok(()) }));
}

/// Where in a graph something went wrong.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Nowhere,
    /// An object, or with an offset the member that holds this device byte of it.
    In(Object, Option<usize>),
    /// Already put into words, as a path from the root.
    Path(String),
}

/// An error on its way up to the call, which adds the origin and turns the place into a path.
#[derive(Debug)]
pub(crate) struct Failure(pub Box<(Place, ErrorKind)>);

pub(crate) type Outcome<T> = std::result::Result<T, Failure>;

impl Failure {
    #[cold]
    pub(crate) fn of(object: Object, kind: ErrorKind) -> Self {
        Self(Box::new((Place::In(object, None), kind)))
    }

    #[cold]
    pub(crate) fn at(object: Object, offset: usize, kind: ErrorKind) -> Self {
        Self(Box::new((Place::In(object, Some(offset)), kind)))
    }

    #[cold]
    pub(crate) fn flaw(object: Object, (offset, flaw): (usize, Flaw)) -> Self {
        let kind = match flaw {
            Flaw::Refused(refusal) => ErrorKind::Unavailable(refusal),
            Flaw::Described(reason) => ErrorKind::Description(reason),
        };
        Self::at(object, offset, kind)
    }

    #[cold]
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        ErrorKind::InvalidArgument(reason.into()).into()
    }

    pub(crate) fn in_place(mut self, place: Place) -> Self {
        self.0.0 = place;
        self
    }

    pub(crate) fn kind(&self) -> &ErrorKind {
        &self.0.1
    }
}

impl<Kind: Into<ErrorKind>> From<Kind> for Failure {
    #[cold]
    fn from(kind: Kind) -> Self {
        Self(Box::new((Place::Nowhere, kind.into())))
    }
}
