//! Lets tasks that run at the same time each do one short step in their own order.

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

/// Hands out tasks, and then their turns at some state. Tasks are only claimed by running threads, so the one whose turn
/// it is can always go on.
pub(crate) struct Turns<State> {
    claimed: AtomicUsize,
    /// The task whose turn it is.
    current: AtomicUsize,
    /// The first task that has given up its turn. No later one gets its own.
    end: AtomicUsize,
    state: Mutex<State>,
}

/// A claimed task. Dropping it, as a failure or a panic does, gives up its turn.
pub(crate) struct Turn<'a, State> {
    turns: &'a Turns<State>,
    position: usize,
}

impl<State> Turns<State> {
    pub(crate) fn new(state: State) -> Self {
        let (claimed, current) = Default::default();
        Self { claimed, current, end: AtomicUsize::new(usize::MAX), state: Mutex::new(state) }
    }

    /// The next of so many tasks, unless one has given up.
    pub(crate) fn claim(&self, tasks: usize) -> Option<Turn<'_, State>> {
        let position = self.claimed.fetch_add(1, Ordering::Relaxed);
        (position < tasks.min(self.end.load(Ordering::Relaxed))).then(|| Turn { turns: self, position })
    }

    pub(crate) fn into_inner(self) -> State {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<State> Turn<'_, State> {
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// Waits for all earlier tasks to have had their turn, and takes `step`. If that returns `None`, it gives up.
    pub(crate) fn take<R>(self, step: impl FnOnce(&mut State) -> Option<R>) -> Option<R> {
        let (Turns { current, end, state, .. }, mut spins) = (self.turns, 0);
        while current.load(Ordering::Acquire) != self.position {
            if end.load(Ordering::Relaxed) < self.position {
                return None;
            }
            spins += 1;
            if spins < 4000 { std::hint::spin_loop() } else { std::thread::yield_now() }
        }
        let result = step(&mut state.lock().unwrap_or_else(PoisonError::into_inner))?;
        current.store(self.position + 1, Ordering::Release);
        std::mem::forget(self);
        Some(result)
    }
}

impl<State> Drop for Turn<'_, State> {
    fn drop(&mut self) {
        self.turns.end.fetch_min(self.position, Ordering::Relaxed);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::workers::Workers;

    #[test]
    fn tasks_take_turns_in_order_until_one_gives_up() {
        for last in [0, 1, 137, 500] {
            let turns = Turns::new(Vec::new());
            Workers::new(4).map(vec![(); 4], |()| {
                while let Some(turn) = turns.claim(500) {
                    let position = turn.position();
                    turn.take(|order| (position != last).then(|| order.push(position)));
                }
            });
            assert_eq!(turns.into_inner(), Vec::from_iter(0..last));
        }
    }
}
