//! Worker threads.

mod arrays;
mod job;
mod turns;

use std::{
    cell::Cell,
    ops::Range,
    sync::{Mutex, OnceLock, PoisonError},
};

pub(crate) use arrays::{push, reserve};
use job::Job;
#[cfg(loom)]
use loom::thread_local;
pub(crate) use turns::Turns;

use crate::fork;

thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro takes no const block")]
    static INSIDE_A_CALL: Cell<bool> = Cell::new(false);
}

/// Shows that this thread is running a deepmap call, which a description must not start another of.
pub(crate) struct InsideACall(());

impl InsideACall {
    pub(crate) fn enter() -> Option<Self> {
        (!INSIDE_A_CALL.with(|inside| inside.replace(true))).then(|| Self(()))
    }
}

impl Drop for InsideACall {
    fn drop(&mut self) {
        INSIDE_A_CALL.with(|inside| inside.set(false));
    }
}

/// Below this many items, a loop is quicker than waking a thread.
const ITEMS_PER_TASK: usize = 8192;

/// The calling thread and its helpers, which start on first need and sleep when idle.
pub(crate) struct Workers {
    count: usize,
    helpers: OnceLock<Option<rayon::ThreadPool>>,
}

impl Workers {
    pub(crate) fn new(count: usize) -> Self {
        Self { count: count.max(1), helpers: OnceLock::new() }
    }

    /// How many threads work on a job, the caller included.
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Cuts `0..items` into a few ranges for each thread, or leaves it whole if it is short.
    pub(crate) fn split(&self, items: usize) -> Vec<Range<usize>> {
        self.split_into(items, ITEMS_PER_TASK)
    }

    /// [`Self::split`] for items that each take about as long as an allocation.
    pub(crate) fn split_heavy(&self, items: usize) -> Vec<Range<usize>> {
        self.split_into(items, ITEMS_PER_TASK / 16)
    }

    fn split_into(&self, items: usize, least: usize) -> Vec<Range<usize>> {
        let size = if self.count == 1 { items } else { items.div_ceil(self.count * 4) }.max(least);
        (0..items).step_by(size).map(|start| start..items.min(start + size)).collect()
    }

    /// Whether [`Self::split`] would cut this many items.
    #[inline]
    pub(crate) fn would_split(&self, items: usize) -> bool {
        self.count > 1 && items > ITEMS_PER_TASK
    }

    /// [`Self::split`] for the items of several ranges.
    pub(crate) fn split_ranges(&self, ranges: &[Range<usize>]) -> Vec<Vec<Range<usize>>> {
        let shares = self.split(ranges.iter().map(Range::len).sum());
        let (mut ranges, mut current) = (ranges.iter().cloned(), 0..0);
        let share = |mut wanted: usize| {
            let mut taken = Vec::new();
            while wanted > 0 {
                if current.is_empty() {
                    current = ranges.next().expect("the shares add up to the ranges");
                }
                let length = wanted.min(current.len());
                taken.push(current.start..current.start + length);
                current.start += length;
                wanted -= length;
            }
            taken
        };
        shares.into_iter().map(|task| task.len()).map(share).collect()
    }

    /// Applies `work` to every task, in parallel, and keeps their order.
    pub(crate) fn map<T: Send, R: Send>(&self, tasks: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        let Some(helpers) = (tasks.len() > 1).then(|| self.helpers()).flatten() else {
            return tasks.into_iter().map(work).collect();
        };
        let slots: Vec<_> = tasks.into_iter().map(|task| Mutex::new((Some(task), None))).collect();
        Job::run(helpers, slots.len(), &|index| {
            let mut slot = slots[index].lock().unwrap_or_else(PoisonError::into_inner);
            slot.1 = slot.0.take().map(&work);
        });
        slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
    }

    fn helpers(&self) -> Option<&rayon::ThreadPool> {
        let start = || {
            rayon::ThreadPoolBuilder::new()
                .num_threads(self.count - 1)
                .thread_name(|index| format!("deepmap-{index}"))
                .start_handler(|_| INSIDE_A_CALL.with(|inside| inside.set(true)))
                .build()
                .ok()
        };
        // In a forked child, and where no thread can be started, the caller does all the work.
        if fork::is_child() {
            return None;
        }
        self.helpers.get_or_init(|| (self.count > 1).then(start).flatten()).as_ref()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // Ending the helpers takes a lock that one of them may have held at the fork.
        if fork::is_child() {
            std::mem::forget(self.helpers.take());
        }
    }
}

/// How many small objects ahead to fetch, to cover the latency of memory.
pub(crate) const PREFETCH_DISTANCE: usize = 32;

/// Asks the CPU to fetch the cache line at `address`, which need not be valid. It goes to the second-level cache, which
/// can wait for many more lines at once than the first.
#[inline]
pub(crate) fn prefetch(address: crate::HostAddress) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.as_ptr::<i8>(), std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// [`prefetch`] for the first few lines of an element that is about to be read whole.
#[inline(always)]
pub(crate) fn prefetch_element(address: crate::HostAddress, bytes: usize) {
    let fetch = |offset: usize| prefetch(crate::HostAddress(address.0.wrapping_add(offset.min(bytes.wrapping_sub(1)))));
    [0, 63].into_iter().for_each(fetch);
    if bytes > 64 {
        [127, 191].into_iter().for_each(fetch);
    }
}

/// Fetches from the next page of an array that is being gone through. Left alone, the processor stops at a page's end.
#[inline]
pub(crate) fn read_ahead<T>(item: &T) {
    prefetch(crate::HostAddress(std::ptr::from_ref(item).addr().wrapping_add(6144)));
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::{
        panic::{self, AssertUnwindSafe},
        sync::atomic::{AtomicUsize, Ordering},
    };

    use super::*;

    #[test]
    fn sorting_is_stable_however_the_keys_lie() {
        let keys: [fn(usize) -> usize; 4] = [|_| 7, |index| !index, |index| index % 3, |index| index * 7919 % 10_007];
        for (threads, length) in [(1, 100), (2, ITEMS_PER_TASK + 1), (5, 40_000)] {
            for key in keys {
                let mut items = Vec::from_iter(0..length);
                let mut expected = items.clone();
                expected.sort_by_key(|&item| key(item));
                Workers::new(threads).sort(&mut items, |&item| key(item));
                assert!(items == expected, "{length} items on {threads} threads");
            }
        }
    }

    #[test]
    fn writing_replaces_and_extends() {
        let fill = |vector: &mut Vec<usize>, start, lengths: &[usize]| {
            let tasks = lengths.iter().map(|&length| (length, length)).collect();
            Workers::new(3).write(vector, start, tasks, |length, writer| {
                (0..length).for_each(|_| writer.push(writer.position()));
            });
        };
        let mut vector = vec![9; 5];
        fill(&mut vector, 1, &[1, 0, 1]);
        assert_eq!(vector, [9, 1, 2, 9, 9]);
        fill(&mut vector, 4, &[2, 1]);
        assert_eq!(vector, [9, 1, 2, 9, 4, 5, 6]);
    }

    #[test]
    fn a_task_that_leaves_room_unfilled_does_not_grow_the_vector() {
        let mut vector = vec![1];
        let write = || Workers::new(2).write(&mut vector, 1, vec![((), 1), ((), 2)], |(), writer| writer.push(0));
        assert!(panic::catch_unwind(AssertUnwindSafe(write)).is_err());
        assert_eq!(vector, [1]);
    }

    #[test]
    fn a_panic_reaches_the_caller_once_all_tasks_are_over() {
        let (workers, finished) = (Workers::new(4), AtomicUsize::new(0));
        let work = |task| if task == 3 { panic!("three") } else { finished.fetch_add(1, Ordering::Relaxed) };
        let panic = panic::catch_unwind(AssertUnwindSafe(|| workers.map((0..50).collect(), work))).unwrap_err();
        assert_eq!((panic.downcast_ref(), finished.into_inner()), (Some(&"three"), 49));
        assert_eq!(workers.map(vec![1, 2, 3], |task| task * 2), [2, 4, 6]);
    }
}
