//! A keyed 64-bit hash of an element's links, quick enough to compute for millions of them.

use std::hash::{BuildHasher, RandomState};

use crate::HostAddress;

/// A signature being computed, with its key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signature {
    value: u64,
    key: [u64; 3],
}

/// Both halves of the product, so that every bit of each factor reaches every bit of the result.
#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

impl Signature {
    /// A fresh key, so that no two graphs collide in every run.
    pub(crate) fn random() -> Self {
        let state = RandomState::new();
        Self { value: 0, key: [0u8, 1, 2].map(|index| state.hash_one(index)) }
    }

    /// Starts on the element at `address`.
    #[inline(always)]
    pub(super) fn start(&mut self, address: HostAddress) {
        self.value = address.0 as u64;
    }

    /// Takes over what a copy of it has taken in.
    #[inline(always)]
    pub(super) fn continue_from(&mut self, copy: Self) {
        self.value = copy.value;
    }

    /// Takes in a member: its place, and what it holds.
    #[inline(always)]
    pub(super) fn add(&mut self, place: usize, [first, second, third]: [usize; 3]) {
        let contents = fold(first as u64 ^ self.key[0], second as u64 ^ self.key[1]) ^ third as u64;
        self.value =
            fold(self.value ^ self.key[2], contents.wrapping_add((place as u64).wrapping_mul(self.key[1] | 1)));
    }

    /// Takes in a member of any length.
    #[inline(always)]
    pub(super) fn add_bytes(&mut self, place: usize, bytes: &[u8]) {
        let (pairs, rest) = bytes.as_chunks::<16>();
        for &pair in pairs {
            let [first, second] = bytemuck::cast(pair);
            self.add(place, [first, second, 2]);
        }
        let (word, rest) =
            rest.split_first_chunk().map_or((0, rest), |(&word, rest)| (usize::from_ne_bytes(word), rest));
        let last = rest.iter().fold(0, |last, &byte| last << 8 | usize::from(byte));
        self.add(place, [word, last, bytes.len() << 2 | 3]);
    }

    #[inline(always)]
    pub(super) fn value(&self) -> u64 {
        self.value
    }
}
