//! The operations, each from start to end under the device's one lock.
//!
//! One lock is enough because the link is one resource: a transfer already uses every core that helps. It also means
//! that nobody can see a block before its data has arrived. Lock order: this lock, then the program's cells, which are
//! only ever tried; if one is taken, the call lets go of everything and starts again.

mod addresses;
mod attach;
mod bridge;
mod bridge_clauses;
mod bridge_pointers;
mod bridge_registry;
mod download;
mod entry;
mod exit;
mod memory;
mod observed;
mod order;
mod queued;
mod rests;
mod sections;
mod update;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

pub use bridge::{DirectiveRuntime, Loops};
pub use bridge_clauses::{Coverage, Operand};
pub(crate) use download::Ticket;
pub use entry::Entering;
pub(crate) use entry::Subject;
pub use exit::{Leaving, Release};
pub use memory::Statistics;
pub(crate) use memory::require_within;

use crate::{
    Config, DeviceAddress, Error, ErrorKind, Origin, Result,
    backend::{Backend, Event, Identity},
    config,
    describe::{Intent, Object, Refusal},
    error::{self, Failure, Outcome, Place, without_modules},
    memory::ManagedHeap,
    observe::{Ending, Observer, Record, Watch},
    place::Pool,
    sync::Mutex,
    table::Table,
    transfer::{Mover, Order, Path},
    walk::{Parts, Scope, Walk},
    workers::{InsideACall, Workers},
};

/// How long a call waits for a `Mutex` or `RwLock` in the graph. The calling thread itself may be holding it.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Engine {
    pub backend: Arc<dyn Backend>,
    pub managed: ManagedHeap,
    pub observer: Observer,
    pub bridge: Arc<bridge::Bridge>,
    workers: Workers,
    state: Mutex<State>,
}

struct State {
    table: Table,
    mover: Mover,
    pool: Pool,
    downloads: queued::Queued,
    last_ticket: Ticket,
    /// Queued entries whose data may not have arrived yet.
    arrivals: Vec<Event>,
    /// The sizes of what `malloc` has handed out.
    allocations: BTreeMap<DeviceAddress, usize>,
    watch: Watch,
    rests: rests::Rests,
    registry: Option<bridge_registry::Registry>,
}

/// One call, with the lock held.
pub(crate) struct Operation<'a> {
    backend: &'a dyn Backend,
    workers: &'a Workers,
    state: &'a mut State,
    origin: Origin,
    order: Order,
    /// It has waited for all earlier work. Ending a download or giving up a count does not.
    has_waited: bool,
    /// The queued downloads that must reach the host before it starts again.
    awaited: Vec<Ticket>,
    /// What it has done so far, if it is observed.
    record: Option<&'a mut Record>,
}

impl Engine {
    pub(crate) fn new(backend: Arc<dyn Backend>, identity: Identity, config: &Config) -> Outcome<Self> {
        let observer = Observer::new(identity, config)?;
        let cache_limit = config.cache_limit.map_or_else(|| backend.free_bytes().map(|free| free / 4), Ok)?;
        let state = State {
            table: Table::default(),
            mover: Mover::new(backend.clone(), config.chunk_bytes),
            pool: Pool::new(backend.clone(), config.memory, cache_limit),
            downloads: queued::Queued::default(),
            last_ticket: Ticket::default(),
            arrivals: Vec::new(),
            allocations: BTreeMap::new(),
            watch: Watch::new(config.check),
            rests: rests::Rests::default(),
            registry: None,
        };
        let managed = ManagedHeap::new(backend.clone(), cache_limit);
        Ok(Self {
            backend,
            managed,
            observer,
            bridge: bridge::Bridge::new(config.device),
            workers: Workers::new(config::worker_count(config)),
            state: Mutex::new(state),
        })
    }

    /// Runs a call that may use the device, in its `order` among the device's work.
    pub(crate) fn run<R>(
        &self,
        origin: Origin,
        order: Order,
        mut body: impl FnMut(&mut Operation<'_>) -> Outcome<R>,
    ) -> Result<R> {
        error::admit(origin)?;
        self.bridge.wait().map_err(|failure| failure.into_error(origin))?;
        let mut record = self.observer.begin(origin, order);
        let result = self.lock_recorded(origin, order, record.as_deref_mut(), |operation| {
            if order == Order::Blocking {
                operation.wait_for_device()?;
                operation.note(Record::has_waited);
            }
            // Patches are left over only if the device has failed.
            operation.patch(Path::Staged)?;
            body(operation)
        });
        if let Some(record) = record {
            self.observer.publish(record, result.as_ref().err());
        }
        result
    }

    /// Runs a call without waiting for the device, and with no event.
    #[inline]
    pub(crate) fn lock<R>(
        &self,
        origin: Origin,
        order: Order,
        body: impl FnMut(&mut Operation<'_>) -> Outcome<R>,
    ) -> Result<R> {
        self.lock_recorded(origin, order, None, body)
    }

    fn lock_recorded<R>(
        &self,
        origin: Origin,
        order: Order,
        mut record: Option<&mut Record>,
        mut body: impl FnMut(&mut Operation<'_>) -> Outcome<R>,
    ) -> Result<R> {
        error::admit(origin)?;
        let _inside = InsideACall::enter().ok_or_else(|| Error::new(origin, None, ErrorKind::Reentered))?;
        let (mut deadline, mut pause) = (None, Duration::from_micros(20));
        loop {
            let (backend, workers) = (&*self.backend, &self.workers);
            let result = {
                let (state, record) = (&mut self.state.lock(), record.as_deref_mut());
                let mut operation = Operation {
                    backend,
                    workers,
                    state,
                    origin,
                    order,
                    has_waited: false,
                    awaited: Vec::new(),
                    record,
                };
                let result = loop {
                    let result = body(&mut operation);
                    match operation.deliver_awaited() {
                        Ok(true) => {}
                        delivered => break delivered.and(result),
                    }
                };
                operation.settle();
                result
            };
            let is_contended =
                result.as_ref().is_err_and(|failure| *failure.kind() == ErrorKind::Unavailable(Refusal::Contended));
            if !is_contended || *deadline.get_or_insert_with(|| Instant::now() + PATIENCE) < Instant::now() {
                return result.map_err(|failure| failure.into_error(origin));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(10));
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.close(if std::thread::panicking() { Ending::Failed } else { Ending::Orderly });
        let state = &mut *self.state.lock();
        std::mem::take(&mut state.downloads)
            .into_values()
            .for_each(|download| state.mover.unpark(download.parked, &mut state.pool));
        // Nothing can be done about a lost device here, and it uses no memory any more.
        let _ = self.backend.wait_for_all();
        state.arrivals.drain(..).for_each(|event| self.backend.destroy_event(event));
        // SAFETY: these ranges were pinned, and no work is left.
        state.mover.pinned.keys().for_each(|&start| unsafe { self.backend.unpin(start) });
    }
}

impl Failure {
    pub(crate) fn into_error(self, origin: Origin) -> Error {
        let (place, kind) = *self.0;
        if let ErrorKind::Finding(finding) = &kind {
            return Error::new(finding.origin, Some(finding.path.clone()), kind);
        }
        let path = match place {
            Place::Nowhere => None,
            Place::Path(path) => Some(without_modules(origin.name) + &path),
            Place::In(object, _) => {
                Some(format!("the {} at {}", without_modules(object.element.name()), object.address))
            }
        };
        Error::new(origin, path, kind)
    }
}

impl<'a> Operation<'a> {
    fn wait_for_device(&mut self) -> Outcome<()> {
        self.backend.wait_for_all()?;
        self.has_waited = true;
        self.state.pool.device_is_idle();
        self.state.mover.device_is_idle();
        self.state.arrivals.drain(..).for_each(|event| self.backend.destroy_event(event));
        Ok(())
    }

    /// Sends the views and attached pointers that have followed their targets, so that no later kernel sees an old one.
    ///
    /// The table has changed by now, so the call must not fail. The second try needs no pinned memory: if that fails
    /// too, the device is lost and runs no kernel, and the next call reports it.
    fn settle(&mut self) {
        self.end_trades();
        let _ = self.patch(Path::Staged).or_else(|_| self.patch(Path::Direct));
        let _ = self.attach_registered();
    }

    fn patch(&mut self, path: Path) -> Outcome<()> {
        if self.state.table.patches.is_empty() {
            return Ok(());
        }
        // The blocks that hold the words may still be on their way.
        if self.order == Order::Blocking && !self.has_waited {
            self.wait_for_device()?;
        }
        self.follow_arrivals()?;
        self.state.mover.patch(&mut self.state.table, path, self.order, self.workers)
    }

    /// Gives storage back to the pool, which reuses it once no earlier work can touch it (rule 9).
    fn release(&mut self, storage: Vec<Range<DeviceAddress>>) {
        let pool = &mut self.state.pool;
        match self.order {
            Order::Blocking if self.has_waited => storage.into_iter().for_each(|range| pool.release(range)),
            _ => storage.into_iter().for_each(|range| pool.release_later(range)),
        }
    }

    /// Runs `body` with a walk over the `parts` of `roots`, and puts the place of its failure into words.
    ///
    /// # Safety
    /// The roots and all that their links reach are alive, and nothing else writes to them except through cells.
    unsafe fn walking<R>(
        &mut self,
        roots: &[Object],
        parts: &Parts,
        intent: Intent,
        body: impl FnOnce(&mut Self, &mut Walk<'a>, &Scope) -> Outcome<R>,
    ) -> Outcome<R> {
        // SAFETY: passed on to the caller.
        let mut walk = unsafe { Walk::new(self.workers, intent) };
        let scope = Scope::of(&mut walk, roots, parts)?;
        let probed = self.listen(|listener| listener.walking(&mut walk, &scope));
        probed.and_then(|()| body(self, &mut walk, &scope)).map_err(|failure| walk.explain(&scope, failure))
    }
}
