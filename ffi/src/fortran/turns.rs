//! Lets one thread at a time describe types.

use std::{
    ffi::c_int,
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicI32, Ordering},
    },
    thread::{self, ThreadId},
};

/// The thread that is describing types, and how many times it has taken the turn.
static TURN: Mutex<Option<(ThreadId, usize)>> = Mutex::new(None);
static TURN_IS_FREE: Condvar = Condvar::new();

// The progress of a `deepmap_once`.
const NOT_BEGUN: c_int = 0;
const BEGUN: c_int = 1;
const DONE: c_int = 2;

/// Waits until no other thread describes types. A thread may take the turn several times.
#[unsafe(no_mangle)]
extern "C" fn deepmap_fortran_take_turn() {
    // The turn may be with a thread that a forked child does not have, and the child's call will be refused anyway.
    if deepmap::admit_thread().is_err() {
        return;
    }
    let (me, turn) = (thread::current().id(), TURN.lock().unwrap_or_else(PoisonError::into_inner));
    let free = TURN_IS_FREE.wait_while(turn, |turn| turn.is_some_and(|(holder, _)| holder != me));
    free.unwrap_or_else(PoisonError::into_inner).get_or_insert((me, 0)).1 += 1;
}

#[unsafe(no_mangle)]
extern "C" fn deepmap_fortran_end_turn() {
    if deepmap::admit_thread().is_err() {
        return;
    }
    let mut turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    *turn = turn.filter(|&(_, times)| times > 1).map(|(holder, times)| (holder, times - 1));
    TURN_IS_FREE.notify_all();
}

/// Takes the turn for the first caller. Every generated verb calls this, so later ones only read a word.
#[unsafe(no_mangle)]
extern "C" fn deepmap_fortran_begin_once(progress: &AtomicI32) -> bool {
    if progress.load(Ordering::Acquire) == DONE {
        return false;
    }
    deepmap_fortran_take_turn();
    let is_first = progress.compare_exchange(NOT_BEGUN, BEGUN, Ordering::AcqRel, Ordering::Acquire).is_ok();
    if !is_first {
        deepmap_fortran_end_turn();
    }
    is_first
}

#[unsafe(no_mangle)]
extern "C" fn deepmap_fortran_end_once(progress: &AtomicI32) {
    progress.store(DONE, Ordering::Release);
    deepmap_fortran_end_turn();
}
