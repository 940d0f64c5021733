//! The log, the trace and the checker, and the tools that look at a mapped graph: compare, dump and draw.
//!
//! Observation only listens. A call that is observed has a [`Record`], which the engine's steps fill in through a
//! [`Listener`], and which the [`Observer`] publishes once the device's lock is released. A call that is not has none,
//! and each step pays one branch.

mod check;
mod compare;
mod draw;
mod exit;
mod images;
mod labels;
mod listener;
mod numbers;
mod outlines;
mod record;
mod tour;
mod trace;

pub(crate) use check::Occasion;
pub use check::{Checking, Finding, FindingKind};
pub use compare::{Comparison, FieldComparison, Tolerance, Worst};
pub(crate) use draw::dump;
pub(crate) use exit::{Ending, watch_exit};
pub(crate) use images::{OnHost, Window, read_device, values};
pub(crate) use listener::{Listener, Watch};
pub(crate) use record::Record;
pub(crate) use tour::VerifiedRoot;
pub use trace::TRACE_VERSION;

use crate::{Config, Error, OpenError, Origin, backend::Identity, printable::say, transfer::Order};
use trace::Trace;

/// Where one device's events go.
pub(crate) struct Observer {
    device: Identity,
    rank: usize,
    log: bool,
    trace: Option<&'static Trace>,
    is_on: bool,
    pub checking: Checking,
}

impl Observer {
    pub(crate) fn new(identity: Identity, config: &Config) -> Result<Self, OpenError> {
        let Config { log, check: checking, rank, .. } = *config;
        let trace = config.trace.as_deref().map(|path| Trace::open(path, rank, checking)).transpose()?;
        let is_on = log || trace.is_some() || checking != Checking::Off;
        Ok(Self { device: identity, rank, log, trace, is_on, checking })
    }

    /// Whether the end of the process has anything to do.
    pub(crate) fn is_on(&self) -> bool {
        self.is_on
    }

    /// The record of a call that starts now, if anything listens.
    #[inline]
    pub(crate) fn begin(&self, origin: Origin, order: Order) -> Option<Box<Record>> {
        let is_heard = self.is_on || tracing::enabled!(target: "deepmap", tracing::Level::DEBUG);
        is_heard.then(|| Record::new(origin, order))
    }

    /// Sends out the event of a call that has just ended, and its findings.
    pub(crate) fn publish(&self, mut record: Box<Record>, error: Option<&Error>) {
        record.end(error);
        record.emit(self.device, self.rank);
        if self.log {
            say(format_args!("[{} rank {}] {record}", self.device, self.rank));
        }
        if let Some(trace) = self.trace {
            trace.operation(&record, self.device);
        }
        self.publish_findings(&record.findings);
    }

    pub(crate) fn publish_findings(&self, findings: &[Finding]) {
        findings.iter().for_each(|finding| finding.emit(self.device, self.rank));
        self.write_findings(findings);
    }

    /// Prints the findings that are new, and traces them all. It calls no subscriber, so it is fit for a process's end.
    pub(crate) fn write_findings(&self, findings: &[Finding]) {
        for finding in findings {
            if finding.count == 1 {
                say(format_args!("{}: {finding}", self.heading()));
            }
            if let Some(trace) = self.trace {
                trace.finding(finding, self.device);
            }
        }
    }

    /// Says how often each finding was made that was printed only once.
    pub(crate) fn write_counts(&self, findings: &[Finding]) {
        for Finding { count, origin, path, kind, .. } in findings.iter().filter(|finding| finding.count > 1) {
            say(format_args!("{}: {count} times in all: {origin}: {path} ({kind})", self.heading()));
        }
    }

    fn heading(&self) -> String {
        if self.rank == 0 { "finding".to_owned() } else { format!("finding on rank {}", self.rank) }
    }
}
