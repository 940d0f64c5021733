//! The set of objects that a walk has met, so that it ends on cycles and describes shared targets once.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{
    describe::{Flow, Object},
    workers::Workers,
};

/// An open-addressed table that threads fill together. It holds numbers, and its users say which object each stands for.
/// A slot is zero, or a hash above a number plus one.
#[derive(Default)]
pub(super) struct Visited {
    slots: Vec<AtomicU64>,
    used: usize,
}

/// Objects that are neighbours in memory get neighbouring slots: they tend to be met together, and share cache lines.
#[inline]
fn hash(object: &Object) -> u32 {
    let region = ((object.address.0 >> 12) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    // Every link to a table with listed rows brings a list of its own, and so is another object.
    let list = if object.flow.contains(Flow::LISTED_ROWS) { object.extra } else { 0 };
    let length = ((object.count ^ list >> 3) as u32).wrapping_mul(0x9E37_79B1);
    (region as u32).wrapping_add(length).wrapping_add((object.address.0 >> 5) as u32 & 127)
}

/// Whether describing both would show the same.
#[inline]
pub(super) fn is_repeat(a: &Object, b: &Object) -> bool {
    // An owner and a raw pointer often lead to one object, and either gives it enough alignment.
    let flow = |object: &Object| object.flow - Flow::DEFAULT_ALLOCATOR;
    a.is(b.address, b.count, b.element) && flow(a) == flow(b) && (a.extra == b.extra || a.element.row_element.is_none())
}

impl Visited {
    pub(super) fn len(&self) -> usize {
        self.used
    }

    pub(super) fn capacity(&self) -> usize {
        self.slots.len() / 2
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    /// The number of an object that has been met.
    #[inline]
    pub(super) fn find(&self, object: &Object, object_of: impl Fn(u32) -> Object) -> Option<u32> {
        let hash = hash(object);
        let entries = self.probe(hash).map(|slot| slot.load(Ordering::Acquire));
        entries.take_while(|&entry| entry != 0).find_map(|entry| matching(entry, hash, object, &object_of))
    }

    /// Adds an object as `number`, or returns the number that it has already.
    #[inline]
    pub(super) fn insert(&mut self, object: &Object, number: u32, object_of: impl Fn(u32) -> Object) -> Option<u32> {
        if self.used == self.capacity() {
            self.reserve(1, &Workers::new(1));
        }
        let known = self.claim(object, number, object_of);
        self.used += usize::from(known.is_none());
        known
    }

    /// [`Self::insert`] for several threads. There must be room, and [`Self::add_to_len`] must be told of each new one.
    #[inline]
    pub(super) fn claim(&self, object: &Object, number: u32, object_of: impl Fn(u32) -> Object) -> Option<u32> {
        let hash = hash(object);
        let entry = u64::from(hash) << 32 | (u64::from(number) + 1);
        self.probe(hash)
            .map_while(|slot| fill(slot, entry).err())
            .find_map(|other| matching(other, hash, object, &object_of))
    }

    pub(super) fn add_to_len(&mut self, claimed: usize) {
        self.used += claimed;
    }

    pub(super) fn reserve(&mut self, additional: usize, workers: &Workers) {
        if self.used + additional <= self.capacity() {
            return;
        }
        let size = ((self.used + additional) * 2).max(self.slots.len() * 4).next_power_of_two().max(32);
        let old = std::mem::replace(&mut self.slots, workers.tabulate(size, |_| AtomicU64::new(0)));
        workers.map(workers.split(old.len()), |stretch| {
            for entry in old[stretch].iter().map(|slot| slot.load(Ordering::Relaxed)).filter(|&entry| entry != 0) {
                self.probe((entry >> 32) as u32).any(|slot| fill(slot, entry).is_ok());
            }
        });
    }

    /// Slots at growing distances, which reach the whole table because its size is a power of two.
    #[inline]
    fn probe(&self, hash: u32) -> impl Iterator<Item = &AtomicU64> {
        let mask = self.slots.len().wrapping_sub(1);
        (0..self.slots.len()).map(move |round| &self.slots[(hash as usize + round * (round + 1) / 2) & mask])
    }
}

/// Puts `entry` in a slot that is empty, or returns what it holds.
#[inline]
fn fill(slot: &AtomicU64, entry: u64) -> Result<u64, u64> {
    match slot.load(Ordering::Acquire) {
        0 => slot.compare_exchange(0, entry, Ordering::AcqRel, Ordering::Acquire),
        other => Err(other),
    }
}

#[inline]
fn matching(entry: u64, hash: u32, object: &Object, object_of: impl Fn(u32) -> Object) -> Option<u32> {
    Some(entry as u32 - 1).filter(|&number| (entry >> 32) as u32 == hash && is_repeat(&object_of(number), object))
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::{HostAddress, describe::Type};

    #[test]
    fn links_to_one_table_with_lists_of_their_own_are_not_all_compared() {
        static NUMBER: Type = Type::plain("number", 8, 8);
        static ROW: Type = Type::row_pointer("row", &NUMBER);
        let table = Object::new(HostAddress(4096), 2, &ROW, Flow::BOTH_WAYS | Flow::LISTED_ROWS);
        let link = |number: u32| Object { extra: 8192 + 16 * number as usize, ..table };
        let (mut visited, comparisons) = (Visited::default(), Cell::new(0));
        let compared = |number| {
            comparisons.update(|count| count + 1);
            link(number)
        };
        assert!((0..1000).all(|number| visited.insert(&link(number), number, compared).is_none()));
        assert!(comparisons.get() < 1000, "{comparisons:?}");
    }
}
