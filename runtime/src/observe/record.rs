//! What one call did: the event that the log, the trace and a program's subscriber all see.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use tracing::{Level, event};

use super::Finding;
use crate::{
    Counts, Error, HostAddress, Origin,
    backend::Identity,
    error::{Bytes, without_modules},
    transfer::Order,
};

/// The bytes of one member that a call moved or dropped. Only the checker can tell which of them were wasted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Totals {
    pub up: usize,
    pub down: usize,
    /// Sent, although the device had those values from an earlier upload.
    pub sent_again: usize,
    /// Sent back up as they had come down.
    pub round_trip: usize,
    /// Brought back, although no kernel had changed them.
    pub returned_unchanged: usize,
    /// Written by kernels, and deleted or overwritten unread.
    pub dropped: usize,
}

pub(crate) struct Record {
    pub origin: Origin,
    /// The stream of a queued call.
    pub(super) queue: Option<usize>,
    pub(super) start: Instant,
    pub(super) duration: Duration,
    /// The part of the duration that went into waiting for earlier work.
    pub(super) waited: Duration,
    pub(super) bytes_up: usize,
    pub(super) bytes_down: usize,
    /// How many blocks were copied, in whole or in part.
    pub(super) blocks: usize,
    /// The root's counts after an entry or an exit.
    pub counts: Option<Counts>,
    /// A copyin or copyout left out data because it was present, or stays so.
    pub skipped: bool,
    pub(super) members: Vec<(Arc<str>, Totals)>,
    pub(super) error: Option<String>,
    pub findings: Vec<Finding>,
    /// The root of the call's latest walk, if that takes in its whole graph.
    pub(super) walked: Option<HostAddress>,
}

impl Record {
    pub(crate) fn new(origin: Origin, order: Order) -> Box<Self> {
        Box::new(Self {
            origin,
            queue: if let Order::Queued(stream) = order { Some(stream.0) } else { None },
            start: Instant::now(),
            duration: Duration::ZERO,
            waited: Duration::ZERO,
            bytes_up: 0,
            bytes_down: 0,
            blocks: 0,
            counts: None,
            skipped: false,
            members: Vec::new(),
            error: None,
            findings: Vec::new(),
            walked: None,
        })
    }

    /// Notes that all of the call so far was spent waiting.
    pub(crate) fn has_waited(&mut self) {
        self.waited = self.start.elapsed();
    }

    pub(super) fn end(&mut self, error: Option<&Error>) {
        self.duration = self.start.elapsed();
        self.error = error.map(Error::to_string);
    }

    pub(super) fn totals(&mut self, member: &Arc<str>) -> &mut Totals {
        let known = self.members.iter().rposition(|(name, _)| name == member);
        let position = known.unwrap_or_else(|| {
            self.members.push((member.clone(), Totals::default()));
            self.members.len() - 1
        });
        &mut self.members[position].1
    }

    /// Hands the event to the program's subscriber.
    pub(super) fn emit(&self, device: Identity, rank: usize) {
        let Origin { operation, name, site } = self.origin;
        event!(
            name: "operation",
            target: "deepmap",
            Level::DEBUG,
            operation,
            name = without_modules(name),
            file = site.file,
            line = site.line,
            bytes_up = self.bytes_up,
            bytes_down = self.bytes_down,
            blocks = self.blocks,
            structured_count = self.counts.map(|counts| counts.structured),
            dynamic_count = self.counts.map(|counts| counts.dynamic),
            skipped = self.skipped,
            queue = self.queue,
            %device,
            rank,
            duration_ns = self.duration.as_nanos() as u64,
            waited_ns = self.waited.as_nanos() as u64,
            error = self.error.as_deref(),
        );
        for (member, totals) in &self.members {
            event!(
                name: "member",
                target: "deepmap",
                Level::TRACE,
                operation,
                member = &**member,
                file = site.file,
                line = site.line,
                bytes_up = totals.up,
                bytes_down = totals.down,
            );
        }
    }
}

/// The line of the log.
impl fmt::Display for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: ", self.origin)?;
        for (bytes, way) in [(self.bytes_up, "up"), (self.bytes_down, "down")].into_iter().filter(|moved| moved.0 > 0) {
            write!(formatter, "{} {way}, ", Bytes(bytes))?;
        }
        match self.blocks {
            0 => {}
            1 => formatter.write_str("1 block, ")?,
            blocks => write!(formatter, "{blocks} blocks, ")?,
        }
        if self.skipped {
            formatter.write_str("present data skipped, ")?;
        }
        if let Some(Counts { structured, dynamic }) = self.counts {
            write!(formatter, "counts {structured} structured and {dynamic} dynamic, ")?;
        }
        if let Some(queue) = self.queue {
            write!(formatter, "queue {queue:#x}, ")?;
        }
        write!(formatter, "{:.3} ms", self.duration.as_secs_f64() * 1e3)?;
        self.error.as_ref().map_or(Ok(()), |_| formatter.write_str(", failed"))
    }
}
