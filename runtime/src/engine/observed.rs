//! The operations that only look: checks, comparisons and pictures.

use super::{Engine, Operation};
use crate::{
    Checking, Comparison, ErrorKind, Finding, HostAddress, Origin, Parts, Result, Site, Tolerance,
    describe::{Flow, Intent, Object, Type},
    error::{Failure, Outcome},
    observe::{self, Ending, Listener, Occasion, Record, VerifiedRoot},
    plan::{self, Goal},
    table::{Selection, Status},
    transfer::Order,
    walk::{Scope, Walk},
};

impl Engine {
    /// Runs a check. It has no event of its own, and does not wait for the device unless it has to.
    pub(crate) fn examine(&self, origin: Origin, body: impl FnMut(&mut Operation<'_>) -> Outcome<()>) -> Result<()> {
        let Some(mut record) = self.observer.begin(origin, Order::Blocking) else { return Ok(()) };
        let result = self.lock_recorded(origin, Order::Blocking, Some(&mut record), body);
        self.observer.publish_findings(&record.findings);
        result
    }

    /// Runs a wait that holds no lock, so that it has an event too.
    pub(crate) fn timed(&self, origin: Origin, order: Order, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        crate::error::admit(origin)?;
        let Some(mut record) = self.observer.begin(origin, order) else { return wait() };
        let result = wait();
        record.has_waited();
        self.observer.publish(record, result.as_ref().err());
        result
    }

    /// Reports what is still mapped, and how often findings were repeated. Says whether that fails a strict check.
    pub(crate) fn close(&self, ending: Ending) -> bool {
        if self.observer.checking == Checking::Off {
            return false;
        }
        let origin = Origin { operation: "exit", name: "", site: Site { file: "", line: 0 } };
        let mut record = Record::new(origin, Order::Blocking);
        let closed = self.lock_recorded(origin, Order::Blocking, Some(&mut record), |operation| {
            Ok((operation.findings(), ending == Ending::Orderly && operation.listen(Listener::closing).is_err()))
        });
        let (earlier, has_failed) = closed.unwrap_or_default();
        self.observer.write_findings(&record.findings);
        self.observer.write_counts(&earlier);
        has_failed
    }
}

impl Operation<'_> {
    /// Tells observation about a step, if the call is observed.
    #[inline]
    pub(super) fn listen<'s>(&'s mut self, step: impl FnOnce(&mut Listener<'s>) -> Outcome<()>) -> Outcome<()> {
        self.listener().map_or(Ok(()), |mut listener| step(&mut listener))
    }

    #[inline]
    pub(super) fn listener(&mut self) -> Option<Listener<'_>> {
        let (record, state) = (self.record.as_deref_mut()?, &mut *self.state);
        Some(Listener {
            backend: self.backend,
            table: &mut state.table,
            pool: &state.pool,
            watch: &mut state.watch,
            record,
        })
    }

    #[inline]
    pub(super) fn note(&mut self, note: impl FnOnce(&mut Record)) {
        self.record.as_deref_mut().map(note);
    }

    /// Has the checker look at data that kernels are about to use.
    ///
    /// # Safety
    /// As for [`Operation::walking`].
    pub(crate) unsafe fn check(&mut self, roots: &[Object], parts: &Parts, occasion: Occasion) -> Outcome<()> {
        let check = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
            let verified = this.verified(walk, scope).map_err(|failure| walk.explain(scope, failure));
            // SAFETY: the walk has just reached all that is selected.
            this.listen(|listener| unsafe { listener.using(walk, verified, occasion) })
        };
        // SAFETY: passed on to the caller.
        match unsafe { self.walking(roots, parts, Intent::Read, check) } {
            // The call would not have looked without the checker, so only a finding may fail it.
            Err(failure) if occasion != Occasion::Request && !matches!(failure.kind(), ErrorKind::Finding(_)) => Ok(()),
            outcome => outcome,
        }
    }

    /// Checks what a kernel would reach from `address`: a whole block, one element of it, or the rest of a plain array.
    ///
    /// # Safety
    /// As for [`Operation::walking`], on that data.
    pub(crate) unsafe fn check_pointer(&mut self, address: HostAddress) -> Outcome<()> {
        let Some(id) = self.state.table.block_at(address) else { return Ok(()) };
        let block = self.state.table[id];
        if let Some(entry) = self.state.table.entry(id).filter(|_| self.origin.name.is_empty()) {
            let name = entry.origin.name;
            self.note(|record| record.origin.name = name);
        }
        let (offset, element) = (address - block.host, block.element);
        let is_described = element.visit.is_some() && !block.status.contains(Status::MIXED);
        let object = match offset / element.host_size {
            _ if !is_described && element.codec.is_none() => {
                Object::new(address, block.host_range().end - address, Type::bytes(), Flow::BOTH_WAYS)
            }
            _ if offset == 0 => block.object(),
            index if offset.is_multiple_of(element.host_size) => block.object().slice(index..index + 1),
            _ => return Ok(()),
        };
        // SAFETY: passed on to the caller.
        unsafe { self.check(&[object], &Parts::all(), Occasion::Pointer) }
    }

    /// # Safety
    /// As for [`Operation::walking`].
    pub(crate) unsafe fn compare(&mut self, root: Object, tolerance: &Tolerance) -> Outcome<Comparison> {
        if !(tolerance.absolute >= 0.0 && tolerance.relative >= 0.0) {
            return Err(Failure::invalid("a tolerance is zero or more"));
        }
        // SAFETY: passed on to the caller, and the walk has just verified the root and reached all that is selected.
        unsafe {
            self.looking(root, |listener, walk, scope, selection| {
                listener.compare((walk, scope, VerifiedRoot::new(root.address)), selection, tolerance)
            })
        }
    }

    /// # Safety
    /// As for [`Operation::walking`].
    pub(crate) unsafe fn draw(&mut self, root: Object) -> Outcome<String> {
        // SAFETY: passed on to the caller, and the walk has just verified the root.
        unsafe {
            self.looking(root, |listener, walk, scope, _| listener.draw(walk, scope, VerifiedRoot::new(root.address)))
        }
    }

    pub(crate) fn dump(&self) -> String {
        observe::dump(&self.state.table)
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.state.watch.findings()
    }

    /// Gives the entry at `address` the call's name.
    pub(crate) fn rename(&mut self, address: HostAddress) {
        let table = &mut self.state.table;
        if let Some(entry) = table.block_at(address).and_then(|id| table.entry_mut(id)) {
            entry.origin.name = self.origin.name;
        }
    }

    fn verified(&self, walk: &mut Walk<'_>, scope: &Scope) -> Outcome<Selection> {
        plan::verify_approaches(walk, &self.state.table, scope)?;
        plan::verify(walk, &self.state.table, scope, Goal::Upload)
    }

    /// Verifies a graph, and runs `body` with a listener whether or not the call is observed.
    unsafe fn looking<R>(
        &mut self,
        root: Object,
        body: impl FnOnce(&mut Listener<'_>, &mut Walk<'_>, &Scope, &Selection) -> Outcome<R>,
    ) -> Outcome<R> {
        let look = |this: &mut Self, walk: &mut Walk<'_>, scope: &Scope| {
            let (selection, mut spare) = (this.verified(walk, scope)?, Record::new(this.origin, this.order));
            let (record, state) = (this.record.as_deref_mut().unwrap_or(&mut spare), &mut *this.state);
            let (table, pool, watch) = (&mut state.table, &state.pool, &mut state.watch);
            body(&mut Listener { backend: this.backend, table, pool, watch, record }, walk, scope, &selection)
        };
        // SAFETY: passed on to the caller.
        unsafe { self.walking(&[root], &Parts::all(), Intent::Read, look) }
    }
}
