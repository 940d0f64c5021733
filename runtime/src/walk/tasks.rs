//! Cuts one level of a walk into tasks for the workers.

use std::ops::Range;

use crate::workers::Workers;

/// Elements in a task: enough to pay for handing it over, few enough that its findings stay in the cache.
const TASK_ELEMENTS: usize = 1024;

/// A level with fewer elements is done before a thread has woken.
const WIDE: usize = 4 * TASK_ELEMENTS;

/// Some whole objects, or some elements of a single one.
#[derive(Clone)]
pub(super) struct Task {
    pub items: Range<usize>,
    elements: Option<Range<usize>>,
}

impl Task {
    /// Whether it has only some elements of its one object.
    pub(super) fn is_piece(&self) -> bool {
        self.elements.is_some()
    }

    /// The task's elements of one of its objects, which has `count`.
    #[inline]
    pub(super) fn elements(&self, count: usize) -> Range<usize> {
        self.elements.clone().unwrap_or(0..count)
    }
}

/// A range, a task's worth at a time.
pub(super) struct Pieces(pub Range<usize>);

impl Iterator for Pieces {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let piece = self.0.start..self.0.end.min(self.0.start + TASK_ELEMENTS);
        self.0.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    }
}

/// The tasks for a level whose objects have `count(item)` elements, or `None` if it is not worth sharing out.
#[inline]
pub(super) fn tasks(level: Range<usize>, count: impl Fn(usize) -> usize, workers: &Workers) -> Option<Vec<Task>> {
    // A list has a million levels of one element, so they must be turned down at once.
    if workers.count() == 1 || (level.len() <= 4 && level.clone().map(&count).sum::<usize>() < WIDE) {
        return None;
    }
    Some(cut(level, count, workers)).filter(|tasks| tasks.len() >= WIDE / TASK_ELEMENTS)
}

fn cut(level: Range<usize>, count: impl Fn(usize) -> usize, workers: &Workers) -> Vec<Task> {
    if level.len() >= TASK_ELEMENTS * workers.count() * 4 {
        return Pieces(level).map(|items| Task { items, elements: None }).collect();
    }
    let (mut tasks, mut room) = (Vec::<Task>::new(), 0);
    for item in level {
        let count = count(item);
        match tasks.last_mut() {
            _ if count > TASK_ELEMENTS => {
                tasks.extend(Pieces(0..count).map(|elements| Task { items: item..item + 1, elements: Some(elements) }));
                room = 0;
            }
            Some(task) if count < room => {
                task.items.end += 1;
                room -= count;
            }
            _ => {
                tasks.push(Task { items: item..item + 1, elements: None });
                room = TASK_ELEMENTS - count;
            }
        }
    }
    tasks
}
