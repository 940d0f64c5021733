//! Growing, filling and sorting large arrays with the workers.

use std::{mem::MaybeUninit, ops::Range};

use super::{ITEMS_PER_TASK, Workers};

impl Workers {
    /// Writes `vector` from `start` on, growing it as needed. Each task must write exactly its stated number of items.
    pub(crate) fn write<T: Send, Task: Send, R: Send>(
        &self,
        vector: &mut Vec<T>,
        start: usize,
        tasks: Vec<(Task, usize)>,
        work: impl Fn(Task, &mut Writer<'_, T>) -> R + Sync,
    ) -> Vec<R> {
        const { assert!(!std::mem::needs_drop::<T>()) };
        assert!(start <= vector.len());
        let end = start + tasks.iter().map(|task| task.1).sum::<usize>();
        self.prepare(vector, vector.len()..end.max(vector.len()));
        // SAFETY: the range lies within the capacity, and writers only store initialised values in it.
        let mut rest = unsafe { std::slice::from_raw_parts_mut(vector.as_mut_ptr().add(start).cast(), end - start) };
        let mut position = start;
        let writers = tasks.into_iter().map(|(task, length)| {
            let room = rest.split_off_mut(..length).expect("the lengths add up");
            position += length;
            (task, Writer { room, start: position - length, written: 0 })
        });
        let results = self.map(writers.collect(), |(task, mut writer)| {
            let result = work(task, &mut writer);
            assert_eq!(writer.written, writer.room.len(), "a task fills its room");
            result
        });
        // SAFETY: every task filled its room, so all items up to `end` are initialised.
        unsafe { vector.set_len(end.max(vector.len())) };
        results
    }

    /// Gets room ready for items that are about to be appended.
    pub(crate) fn expect<T: Send>(&self, vector: &mut Vec<T>, additional: usize) {
        self.prepare(vector, vector.len()..vector.len() + additional);
    }

    /// Makes room for a vector that is growing through `lengths`, and has the workers take the page faults ahead of it.
    ///
    /// Clearing a huge page takes most of a millisecond. Left to the writers, one page is cleared at a time, and threads
    /// that fault on the same one each clear a page of their own.
    fn prepare<T: Send>(&self, vector: &mut Vec<T>, lengths: Range<usize>) {
        reserve(vector, lengths.end.saturating_sub(vector.len()));
        let horizon = |length: usize| match length * size_of::<T>() {
            ..LARGE => 0,
            bytes => bytes.next_multiple_of(self.count * HUGE_PAGE) / size_of::<T>(),
        };
        let (from, to) = (horizon(lengths.start).max(vector.len()), horizon(lengths.end).min(vector.capacity()));
        if self.count > 1 && from < to {
            let length = vector.len();
            let pages =
                vector.spare_capacity_mut()[from - length..to - length].chunks_mut(HUGE_PAGE.div_ceil(size_of::<T>()));
            self.map(pages.collect(), |page| page[page.len() - 1] = MaybeUninit::zeroed());
        }
    }

    /// Moves the items of all `parts` to the end of `vector`.
    pub(crate) fn append<'a, T: Copy + Send + 'a>(
        &self,
        vector: &mut Vec<T>,
        parts: impl Iterator<Item = &'a mut Vec<T>>,
    ) {
        let tasks: Vec<_> = parts
            .filter(|part| !part.is_empty())
            .map(|part| (part.len(), part))
            .map(|(length, part)| (part, length))
            .collect();
        if tasks.iter().map(|task| task.1).sum::<usize>() < ITEMS_PER_TASK {
            return tasks.into_iter().for_each(|(part, _)| vector.append(part));
        }
        self.write(vector, vector.len(), tasks, |part, writer| {
            writer.extend(part);
            part.clear();
        });
    }

    /// The vector of `item(index)` for every index below `length`.
    pub(crate) fn tabulate<T: Send>(&self, length: usize, item: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let mut vector = Vec::new();
        let tasks = self.split(length).into_iter().map(|range| (range.clone(), range.len())).collect();
        self.write(&mut vector, 0, tasks, |range, writer| range.for_each(|index| writer.push(item(index))));
        vector
    }

    /// Sorts by `key`, and is quick on input that comes in long runs, as addresses do.
    pub(crate) fn sort<T: Copy + Send + Sync>(&self, items: &mut Vec<T>, key: impl Fn(&T) -> usize + Sync) {
        let tasks = self.split(items.len());
        if tasks.len() <= 1 {
            return items.sort_by_key(key);
        }
        // Sort each stretch, cut all stretches at common keys, and merge what lies between two cuts.
        self.map(items.chunks_mut(tasks[0].len()).collect(), |stretch| stretch.sort_by_key(&key));
        let mut samples: Vec<_> = items.iter().step_by(items.len() / (tasks.len() * 32)).map(&key).collect();
        samples.sort_unstable();
        let cuts: Vec<_> = samples.into_iter().step_by(32).skip(1).collect();
        let share = |bucket: usize| {
            let (items, cuts, key) = (&*items, &cuts, &key);
            tasks.iter().map(move |task| {
                let stretch = &items[task.clone()];
                let position = |cut: &usize| stretch.partition_point(|item| key(item) < *cut);
                let start = bucket.checked_sub(1).map_or(0, |before| position(&cuts[before]));
                &stretch[start..cuts.get(bucket).map_or(stretch.len(), position)]
            })
        };
        let buckets = self.map((0..=cuts.len()).collect(), |bucket| {
            let pieces: Vec<_> = share(bucket).collect();
            let length = pieces.iter().map(|piece| piece.len()).sum::<usize>();
            (pieces, length)
        });
        let mut sorted = Vec::new();
        self.write(&mut sorted, 0, buckets, |pieces, writer| {
            pieces.into_iter().for_each(|piece| writer.extend(piece));
            writer.items().sort_by_key(&key);
        });
        *items = sorted;
    }
}

const HUGE_PAGE: usize = 2 << 20;

/// Below this size, the allocator's reuse of freed memory is quicker than fresh huge pages.
const LARGE: usize = 4 * HUGE_PAGE;

/// Reserves room in a vector. Touching fresh pages costs more than the walk itself, and moving them more still, so a
/// large vector takes huge pages, and much more address space than it needs; what it does not touch costs nothing.
#[inline(always)]
pub(crate) fn reserve<T>(vector: &mut Vec<T>, additional: usize) {
    #[cold]
    fn grow<T>(vector: &mut Vec<T>, additional: usize) {
        let needed = vector.len() + additional;
        if needed * size_of::<T>() < LARGE {
            return vector.reserve(additional);
        }
        if crate::limits::address_space_limit().is_some() {
            // The allocator can grow it where it is, and so needs no room for a second copy.
            return vector.reserve_exact(additional + vector.len() / 8);
        }
        let spare = if vector.is_empty() { 0 } else { ((1 << 30) / size_of::<T>()).max(vector.len()) };
        let mut larger = Vec::new();
        if larger.try_reserve_exact(needed + spare).is_err() {
            larger.reserve_exact(needed + vector.len() / 8);
        }
        #[cfg(target_os = "linux")]
        {
            let start = larger.as_ptr() as usize;
            let (first, end) = (start.next_multiple_of(HUGE_PAGE), start + larger.capacity() * size_of::<T>());
            // SAFETY: the pages belong to the vector, and this advice changes no contents.
            unsafe {
                libc::madvise(first as *mut _, end.saturating_sub(first) / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE)
            };
        }
        larger.append(vector);
        *vector = larger;
    }
    if vector.capacity() - vector.len() < additional {
        grow(vector, additional);
    }
}

/// `Vec::push`, growing as [`reserve`] does.
#[inline(always)]
pub(crate) fn push<T>(vector: &mut Vec<T>, item: T) {
    reserve(vector, 1);
    vector.push(item);
}

/// One task's stretch of a vector.
pub(crate) struct Writer<'a, T> {
    room: &'a mut [MaybeUninit<T>],
    start: usize,
    written: usize,
}

impl<T> Writer<'_, T> {
    /// The position in the whole vector of the next item.
    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.start + self.written
    }

    /// How many items the task must write in all.
    pub(crate) fn room(&self) -> usize {
        self.room.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        self.room[self.written].write(item);
        self.written += 1;
    }

    #[inline]
    pub(crate) fn extend(&mut self, items: &[T])
    where
        T: Copy,
    {
        let room = &mut self.room[self.written..][..items.len()];
        room.iter_mut().zip(items).for_each(|(slot, &item)| _ = slot.write(item));
        self.written += items.len();
    }

    fn items(&mut self) -> &mut [T] {
        // SAFETY: `push` initialised this many.
        unsafe { std::slice::from_raw_parts_mut(self.room.as_mut_ptr().cast(), self.written) }
    }
}
