//! Tells whether a word is an address of this process. The system is only asked about words that could be one.

use std::{cell::OnceCell, fs, ops::RangeInclusive};

/// Linux maps nothing outside these, unless a program insists.
const POSSIBLE: RangeInclusive<usize> = 1 << 16..=1 << 48;

/// Below this lie an executable that is not position-independent and its heap, and most integers.
const HIGH: usize = 1 << 44;

/// A larger mapping is a sanitizer's shadow memory.
const LARGEST_MAPPING: usize = 1 << 42;

/// High mappings lie close together, so one that is gone lay within this distance of one that is left.
const NEIGHBOURHOOD: usize = 1 << 38;

/// The mappings of the process, read when they are first needed.
pub(super) struct AddressSpace {
    /// They include their ends, as a vector's pointers do. `None` if the system does not tell.
    mappings: OnceCell<Option<Vec<RangeInclusive<usize>>>>,
    heap_end: usize,
}

impl AddressSpace {
    /// The heap is taken to reach to `heap_end`, even if it has shrunk since.
    pub(super) fn new(heap_end: usize) -> Self {
        Self { mappings: OnceCell::new(), heap_end }
    }

    /// Where the heap ends now.
    pub(super) fn heap_end() -> usize {
        if cfg!(miri) {
            return 0;
        }
        // SAFETY: with no increment, the call changes nothing.
        (unsafe { libc::sbrk(0) }.addr() as isize).max(0) as usize
    }

    pub(super) fn is_low(word: usize) -> bool {
        word < HIGH
    }

    pub(super) fn holds(&self, word: usize) -> bool {
        self.is_within(0, word)
    }

    /// [`Self::holds`], for memory that may have been given back to the system since.
    pub(super) fn may_have_held(&self, word: usize) -> bool {
        self.is_within(if Self::is_low(word) { 0 } else { NEIGHBOURHOOD }, word)
    }

    fn is_within(&self, distance: usize, word: usize) -> bool {
        let read = || Some(mappings_in(&fs::read_to_string("/proc/self/maps").ok()?, self.heap_end));
        let is_near =
            |mapping: &RangeInclusive<_>| *mapping.start() <= word + distance && word - distance <= *mapping.end();
        POSSIBLE.contains(&word) && self.mappings.get_or_init(read).as_ref().is_none_or(|all| all.iter().any(is_near))
    }
}

/// The mappings in the text of `/proc/self/maps` that a program may point into.
fn mappings_in(text: &str, heap_end: usize) -> Vec<RangeInclusive<usize>> {
    let mapping = |line: &str| {
        let (range, details) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let (start, end) = (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?);
        let end = if details.ends_with("[heap]") { end.max(heap_end) } else { end };
        // The driver reserves low addresses that look like a pair of small integers. Its high ones are device memory.
        let is_reserved = AddressSpace::is_low(start) && (!details.starts_with('r') || details.contains("/dev/nvidia"));
        (!is_reserved && end - start <= LARGEST_MAPPING).then_some(start..=end)
    };
    text.lines().filter_map(mapping).collect()
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn reservations_and_shadows_hold_no_addresses_and_a_trimmed_heap_does() {
        let text = "00400000-00452000 r-xp 00000000 08:02 17 /bin/solver\n\
                    01000000-01021000 rw-p 00000000 00:00 0 [heap]\n\
                    200000000-200200000 ---p 00000000 00:00 0\n\
                    200200000-200400000 rw-s 00000000 00:05 9 /dev/nvidiactl\n\
                    2008fff7000-10007fff8000 rw-p 00000000 00:00 0\n\
                    7f0000000000-7f0040000000 ---p 00000000 00:00 0\n";
        let space = AddressSpace { mappings: Some(mappings_in(text, 0x200_0000)).into(), heap_end: 0 };
        assert!([0x40_1000, 0x180_0000, 0x7f00_4000_0000].into_iter().all(|word| space.holds(word)));
        let others = [0, 0x50_0000, 0x2_0000_0007, 0x2_0030_0000, 0x300_0000_0005, 1.5_f64.to_bits() as usize];
        assert!(!others.into_iter().any(|word| space.may_have_held(word)));
        assert!(space.may_have_held(0x7eff_0000_0000) && !space.holds(0x7eff_0000_0000));
    }
}
