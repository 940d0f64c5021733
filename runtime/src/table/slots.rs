//! An array whose ranges are handed out and reused.

use std::ops::Range;

use crate::ranges::Ranges;

pub(crate) struct Slots<T> {
    pub items: Vec<T>,
    free: Ranges,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { items: Vec::new(), free: Ranges::default() }
    }
}

impl<T: Copy> Slots<T> {
    /// Where `count` items may be written: in a free range, or at the end.
    pub(crate) fn claim(&mut self, count: usize) -> usize {
        (count > 0 && count <= self.free.total())
            .then(|| self.free.take(count, 1))
            .flatten()
            .unwrap_or(self.items.len())
    }

    pub(crate) fn insert(&mut self, items: &[T]) -> usize {
        let start = self.claim(items.len());
        match self.items.get_mut(start..start + items.len()) {
            Some(room) => room.copy_from_slice(items),
            None => {
                crate::workers::reserve(&mut self.items, items.len());
                self.items.extend_from_slice(items);
            }
        }
        if items.is_empty() { 0 } else { start }
    }

    pub(crate) fn release(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.free.add(range);
            let end = self.free.take_tail(self.items.len());
            self.items.truncate(end);
        }
    }

    /// Whether the items from `first` on, which have just been appended, had better move into a free range.
    pub(crate) fn has_gap_for_tail(&self, first: usize) -> bool {
        (1..=self.free.longest()).contains(&(self.items.len() - first))
    }

    /// Drops the items from `first` on, which have just been appended, and frees their memory if they were the most.
    pub(crate) fn cut(&mut self, first: usize) {
        let were_most = self.items.len() > 2 * first;
        self.items.truncate(first);
        if were_most {
            self.items.shrink_to_fit();
        }
    }

    /// The positions that are in use.
    pub(super) fn used(&self) -> impl Iterator<Item = Range<usize>> {
        crate::intervals::outside(0..self.items.len(), self.free.iter())
    }

    /// How many items are in use.
    pub(crate) fn live(&self) -> usize {
        self.items.len() - self.free.total()
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.items[..])
    }
}
