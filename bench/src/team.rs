//! Threads for parallel loops, as OpenMP has them at its quickest: each is bound to a core, and spins between loops.

use std::{
    hint,
    panic::{self, AssertUnwindSafe},
    process, ptr,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering},
    },
    thread,
};

use crate::cores;

type Work<'a> = &'a (dyn Fn() + Sync);

/// The calling thread and its helpers.
pub struct Team<'a> {
    helpers: usize,
    board: Option<&'a Board>,
}

/// Where the caller posts a loop.
#[derive(Default)]
struct Board {
    /// Points to a [`Work`].
    work: AtomicPtr<()>,
    loops: AtomicUsize,
    busy_helpers: AtomicUsize,
    is_closed: AtomicBool,
}

impl Team<'_> {
    pub const SERIAL: Self = Self { helpers: 0, board: None };

    /// Runs `body` with a team that has one thread on each of `cpus`, which are all that the caller may run on.
    pub fn on<R>(cpus: &[usize], body: impl FnOnce(&Team) -> R) -> R {
        let [first, others @ ..] = cpus else { return body(&Self::SERIAL) };
        let confine = |cpus: &[usize]| cores::confine(cpus).expect("the process may run on these CPUs");
        let board = &Board::default();
        thread::scope(|scope| {
            for cpu in others {
                scope.spawn(move || {
                    or_abort(|| confine(&[*cpu]));
                    board.help();
                });
            }
            let result = or_abort(|| {
                confine(&[*first]);
                body(&Team { helpers: others.len(), board: Some(board) })
            });
            board.is_closed.store(true, Ordering::Release);
            confine(cpus);
            result
        })
    }

    pub fn threads(&self) -> usize {
        self.helpers + 1
    }

    /// Cuts `items` into at most `chunks` chunks, which the threads claim one by one. `work` gets a chunk's number,
    /// the index of its first item, and its items. The results keep the order of the chunks.
    pub fn split<T: Send, R: Send>(
        &self,
        items: &mut [T],
        chunks: usize,
        work: impl Fn(usize, usize, &mut [T]) -> R + Sync,
    ) -> Vec<R> {
        let size = items.len().div_ceil(chunks).max(1);
        let slots: Vec<_> = items.chunks_mut(size).map(|items| Mutex::new((items, None))).collect();
        let next = AtomicUsize::new(0);
        self.run(&|| {
            loop {
                let chunk = next.fetch_add(1, Ordering::Relaxed);
                let Some(slot) = slots.get(chunk) else { return };
                let (items, result) = &mut *slot.lock().expect("one thread claims each chunk");
                *result = Some(work(chunk, chunk * size, items));
            }
        });
        slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
    }

    /// Calls `work` on every thread.
    fn run(&self, work: Work) {
        let Some(board) = self.board else { return work() };
        board.work.store(ptr::from_ref(&work).cast_mut().cast(), Ordering::Relaxed);
        board.busy_helpers.store(self.helpers, Ordering::Relaxed);
        board.loops.fetch_add(1, Ordering::Release);
        or_abort(work);
        spin_until(|| board.busy_helpers.load(Ordering::Acquire) == 0);
    }
}

impl Board {
    fn help(&self) {
        for done in 0.. {
            let has_work = || self.loops.load(Ordering::Acquire) > done;
            spin_until(|| has_work() || self.is_closed.load(Ordering::Acquire));
            if !has_work() {
                return;
            }
            // SAFETY: `Team::run` keeps its work alive until no helper is busy.
            or_abort(unsafe { *self.work.load(Ordering::Relaxed).cast::<Work>() });
            self.busy_helpers.fetch_sub(1, Ordering::Release);
        }
    }
}

/// A thread that unwound would leave the others spinning.
fn or_abort<R>(work: impl FnOnce() -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| process::abort())
}

/// Now and then it yields, so that a busy machine makes progress.
fn spin_until(is_over: impl Fn() -> bool) {
    let mut spins = 0u32;
    while !is_over() {
        spins = spins.wrapping_add(1);
        if spins.is_multiple_of(4096) { thread::yield_now() } else { hint::spin_loop() }
    }
}
