//! Eight words of each block as the host last held them, to tell an array that has moved from a new one at its address
//! (rule 7). Transfers take them from the bytes that they handle anyway, and keep seven bits of each.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use super::BlockId;
use crate::{intervals, workers::Workers};

const WORD: usize = size_of::<u64>();

/// The bit of a sample that says that it has been taken.
const TAKEN: u8 = 1;

/// The samples of one block: a byte for each, which is zero until it has been taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sampled([u8; Self::COUNT]);

impl Sampled {
    pub(crate) const COUNT: usize = 8;

    /// Where a sample lies in a block of `bytes`. They are spread evenly from the first word to the last, so in a short
    /// block several share a word.
    #[inline(always)]
    pub(crate) fn range(bytes: usize, sample: usize) -> Range<usize> {
        let last = bytes.saturating_sub(WORD);
        let start = if sample == Self::COUNT - 1 { last } else { Self::word(last / WORD, sample) * WORD };
        start..start + bytes.min(WORD)
    }

    /// The word that is nearest to a sample's share of the way to the `last`, in fixed point.
    #[inline(always)]
    fn word(last: usize, sample: usize) -> usize {
        (last * ((sample << 16) / (Self::COUNT - 1)) + (1 << 15)) >> 16
    }

    /// The samples that lie in a `window` of a block, whose contents are `image`.
    #[inline(always)]
    pub(crate) fn of(bytes: usize, window: &Range<usize>, image: &[u8]) -> Self {
        if let (true, (words, _), Some(last)) = (window.len() == bytes, image.as_chunks::<WORD>(), image.last_chunk()) {
            let word =
                |sample| if sample == Self::COUNT - 1 { last } else { &words[Self::word(words.len() - 1, sample)] };
            let all = (0..Self::COUNT).fold(0, |all, sample| all >> 8 | hash(sample, *word(sample)) & 0xff << 56);
            return Self((all | u64::from_ne_bytes([TAKEN; WORD])).to_le_bytes());
        }
        Self::taking(bytes, |sample, range| {
            image.get(range.start.checked_sub(window.start)?..range.end - window.start).map(|word| digest(sample, word))
        })
    }

    /// The samples of a block whose words `read` gives.
    pub(crate) fn reading<'a>(bytes: usize, read: impl Fn(Range<usize>) -> &'a [u8]) -> Self {
        Self::taking(bytes, |sample, range| Some(digest(sample, read(range))))
    }

    fn taking(bytes: usize, take: impl Fn(usize, Range<usize>) -> Option<u8>) -> Self {
        Self(std::array::from_fn(|sample| take(sample, Self::range(bytes, sample)).unwrap_or(0)))
    }

    /// Whether a sample was of this word, if it has been taken.
    pub(crate) fn matches(mut self, sample: usize, word: &[u8]) -> Option<bool> {
        let mut now = [digest(sample, word)];
        // Padding and created arrays are often uninitialised.
        crate::valgrind::declare_initialised(&mut now);
        crate::valgrind::declare_initialised(&mut self.0);
        (self.0[sample] != 0).then_some(self.0[sample] == now[0])
    }
}

/// Its top bits tell words apart. Each sample has its own multiplier, so that those of one word add up to a long hash.
#[inline(always)]
fn hash(sample: usize, word: [u8; WORD]) -> u64 {
    const MULTIPLIERS: [u64; Sampled::COUNT] = {
        let (mut powers, mut sample) = ([0x9E37_79B9_7F4A_7C15u64; Sampled::COUNT], 1);
        while sample < Sampled::COUNT {
            powers[sample] = powers[sample - 1].wrapping_mul(powers[0]);
            sample += 1;
        }
        powers
    };
    u64::from_ne_bytes(word).wrapping_mul(MULTIPLIERS[sample])
}

fn digest(sample: usize, bytes: &[u8]) -> u8 {
    let mut word = [0; WORD];
    word[..bytes.len()].copy_from_slice(bytes);
    (hash(sample, word) >> 56) as u8 | TAKEN
}

/// The samples of all blocks. The threads of a transfer write them together.
#[derive(Default)]
pub(crate) struct Samples(Vec<AtomicU64>);

impl Samples {
    /// Gives new blocks their first samples.
    pub(crate) fn start(&mut self, ids: Range<usize>, first: impl Fn(BlockId) -> Sampled + Sync, workers: &Workers) {
        if ids.is_empty() {
            return;
        }
        self.0.resize_with(self.0.len().max(ids.start), AtomicU64::default);
        let tasks = workers.split(ids.len()).into_iter().map(|task| (task.clone(), task.len())).collect();
        workers.write(&mut self.0, ids.start, tasks, |task, writer| {
            task.for_each(|index| writer.push(u64::from_ne_bytes(first(BlockId::new(ids.start + index)).0).into()));
        });
    }

    pub(crate) fn of(&self, id: BlockId) -> Sampled {
        Sampled(self.0.get(id.index()).map_or(0, |samples| samples.load(Relaxed)).to_ne_bytes())
    }

    /// Notes that the host holds `image` in a `window` of a block of `bytes`.
    #[inline(always)]
    pub(crate) fn note(&self, id: BlockId, bytes: usize, window: &Range<usize>, image: &[u8]) {
        let Some(samples) = self.0.get(id.index()) else { return };
        let taken = Sampled::of(bytes, window, image).0;
        match window.len() == bytes {
            true => samples.store(u64::from_ne_bytes(taken), Relaxed),
            false => Self::note_part(samples, taken, bytes, window),
        }
    }

    fn note_part(samples: &AtomicU64, mut taken: [u8; WORD], bytes: usize, window: &Range<usize>) {
        crate::valgrind::declare_initialised(&mut taken);
        crate::valgrind::declare_initialised(samples.as_ptr().cast::<[u8; WORD]>());
        // Another thread may have other samples of the block. A word of which only a part moves is sampled no more.
        let stays = |sample| intervals::intersection(&Sampled::range(bytes, sample), window).is_empty();
        samples.fetch_and(
            u64::from_ne_bytes(std::array::from_fn(|sample| if stays(sample) { u8::MAX } else { 0 })),
            Relaxed,
        );
        samples.fetch_or(u64::from_ne_bytes(taken), Relaxed);
    }

    /// Drops those of all but the first `blocks`.
    pub(super) fn truncate(&mut self, blocks: usize) {
        self.0.truncate(blocks);
    }

    pub(super) fn trim(&mut self) {
        self.0.shrink_to_fit();
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
