//! How a transfer is verified. The sender changes every value and takes a digest of them; the receiver, following its
//! own pointers, must find the same digest. `device/kernel.hpp` is the device's side.

use crate::team::Team;

/// What a pass adds to the bits of each value, as a multiple of the value's weight. The two sides' steps differ, so
/// that the same number of passes on each does not make them agree.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Step {
    ReadOnly = 0,
    Host = 0x2545_f491_4f6c_dd1d,
    Device = 0x5851_f42d_4c95_7f2d,
}

/// The digests of a graph before and after a pass. Each is a sum over all values, so threads can take parts of it.
#[derive(Clone, Copy)]
pub struct Tally {
    step: Step,
    pub before: u64,
    pub after: u64,
}

impl Tally {
    pub fn new(step: Step) -> Self {
        Self { step, before: 0, after: 0 }
    }

    /// Changes and counts an array, whose first value has the position `first` in the graph's element number `element`.
    #[inline]
    pub fn values(&mut self, element: usize, first: usize, values: &mut [f64]) {
        for (position, value) in (first..).zip(values) {
            let old = value.to_bits();
            let new = old.wrapping_add(weight(element, position).wrapping_mul(self.step as u64));
            *value = f64::from_bits(new);
            self.exchange(element, position, old, new);
        }
    }

    /// Counts a value that no pass changes.
    #[inline]
    pub fn input(&mut self, element: usize, position: usize, bits: u64) {
        self.exchange(element, position, bits, bits);
    }

    /// Inverts and counts a `bool`.
    #[inline]
    pub fn flag(&mut self, element: usize, position: usize, flag: &mut bool) {
        let old = *flag;
        *flag ^= self.step as u64 != 0;
        self.exchange(element, position, old.into(), (*flag).into());
    }

    /// Visits the items on all of the team's threads.
    pub fn each<T: Send>(&mut self, team: &Team, items: &mut [T], visit: impl Fn(&mut Self, usize, &mut T) + Sync) {
        let step = self.step;
        let visit_chunk = |_, first, items: &mut [T]| {
            let mut tally = Self::new(step);
            (first..).zip(items).for_each(|(index, item)| visit(&mut tally, index, item));
            tally
        };
        for part in team.split(items, 4 * team.threads(), visit_chunk) {
            self.before = self.before.wrapping_add(part.before);
            self.after = self.after.wrapping_add(part.after);
        }
    }

    #[inline]
    fn exchange(&mut self, element: usize, position: usize, old: u64, new: u64) {
        let weight = weight(element, position);
        self.before = self.before.wrapping_add(old.wrapping_mul(weight));
        self.after = self.after.wrapping_add(new.wrapping_mul(weight));
    }
}

/// It is odd, so any one wrong value changes the digest. It depends on the place, so a misplaced value does too.
#[inline]
fn weight(element: usize, position: usize) -> u64 {
    let element = (element as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    element.wrapping_add((position as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f)) | 1
}
