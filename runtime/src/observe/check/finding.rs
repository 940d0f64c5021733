//! What the checker reports.

use std::{fmt, sync::Arc};

use crate::{Origin, Printable, backend::Identity};

/// How much the checker does. `DEEPMAP_CHECK` sets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checking {
    /// Nothing, at no cost.
    #[default]
    Off,
    /// It prints its findings on stderr.
    Report,
    /// It also fails the call that has one, before that call changes anything.
    Strict,
}

/// What the checker has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// The host changed a value or a link, and a kernel is about to see the old one.
    Unsent,
    /// A copyin of present data would have changed the device.
    SkippedCopyin,
    /// An upload overwrites what a kernel wrote.
    DeviceOverwritten,
    /// A download overwrites what the host wrote.
    HostOverwritten,
    /// What a kernel wrote is deleted, and nothing has come back.
    DeletedUnread,
    /// Created data comes back, and no kernel has written it.
    Unwritten,
    /// A pointer that is neither described nor attached holds a host address on the device.
    HostAddress,
    /// A view is null on the device, since its target is not mapped.
    NullView,
    /// A kernel wrote just before or after a block.
    OutOfBounds,
    /// Data is still mapped when the program, or its device, ends.
    StillMapped,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unsent => "unsent",
            Self::SkippedCopyin => "skipped-copyin",
            Self::DeviceOverwritten => "device-overwritten",
            Self::HostOverwritten => "host-overwritten",
            Self::DeletedUnread => "deleted-unread",
            Self::Unwritten => "unwritten",
            Self::HostAddress => "host-address",
            Self::NullView => "null-view",
            Self::OutOfBounds => "out-of-bounds",
            Self::StillMapped => "still-mapped",
        })
    }
}

/// One finding. It is shown as the call, the path, what is wrong there, and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// The call that found it.
    pub origin: Origin,
    /// The call that last mapped or moved the data.
    pub since: Option<Origin>,
    /// The first value at fault, as in `solver.blocks[3].u[17]`.
    pub path: String,
    /// That value on the host, if it has one there.
    pub host: Option<String>,
    /// That value on the device.
    pub device: Option<String>,
    /// How many calls from this place have found the same in this member.
    pub count: usize,
    /// The member, whatever the indices.
    pub(crate) member: Arc<str>,
    /// What follows the path in the message.
    pub(crate) text: String,
}

impl Finding {
    pub(in crate::observe) fn emit(&self, device: Identity, rank: usize) {
        tracing::event!(
            name: "finding",
            target: "deepmap",
            tracing::Level::WARN,
            kind = %self.kind,
            path = self.path,
            file = self.origin.site.file,
            line = self.origin.site.line,
            count = self.count,
            %device,
            rank,
            "{self}",
        );
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {} {}", self.origin, Printable(&self.path), Printable(&self.text))
    }
}
