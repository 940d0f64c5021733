//! What tells an array that has moved from a new one at the same address: the host's old pointers, the samples, and the
//! device's values (rule 7).

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{
    HostAddress,
    backend::{Backend, Fault},
    describe::Mark,
    intervals, observe,
    peek::Peek,
    table::{BlockId, Holding, Links, Sampled, Status, Table},
    walk::Walk,
};

/// Up to this size a window is read whole, which is quicker than reading its samples one by one.
const SHORT: usize = 4096;

/// An update takes a link this many levels above a block to be current, so that its cost is that of its changes.
const LEVELS: u8 = 8;

/// One sampled word of a block.
struct Word {
    range: Range<usize>,
    /// The samples that were taken of it.
    samples: Range<usize>,
    host: [u8; 8],
    is_sampled: bool,
    has_changed: bool,
}

/// How a window of a block compares with what it held at its last transfer.
pub(crate) struct Drift {
    pub id: BlockId,
    pub window: Range<usize>,
    words: Vec<Word>,
    /// Kernels have changed a sampled word. It is known once the device has been asked.
    pub has_results: bool,
    /// The two sides hold different values. It is known once the device has been asked for all of them.
    pub differs: bool,
}

/// How much of a window is read from the device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Samples,
    All,
}

impl Drift {
    /// Compares the host's side of a window that the walk has reached.
    pub(crate) fn of(walk: &mut Walk<'_>, table: &Table, id: BlockId, window: Range<usize>) -> Self {
        let (block, sampled, mut words) = (&table[id], table.samples.of(id), Vec::<Word>::new());
        let whole = (window.len() <= SHORT).then(|| walk.image(table, (id, window.clone())));
        for sample in 0..if block.element.has_data() { Sampled::COUNT } else { 0 } {
            let range = Sampled::range(block.device_bytes(), sample);
            if let Some(last) = words.last_mut().filter(|last| last.range == range) {
                last.samples.end += 1;
            } else if intervals::intersection(&range, &window) == range && table.is_data(block, &range) {
                let mut host = [0; 8];
                match &whole {
                    Some(whole) => {
                        host[..range.len()].copy_from_slice(&whole[range.start - window.start..][..range.len()])
                    }
                    None => host[..range.len()].copy_from_slice(&walk.image(table, (id, range.clone()))),
                }
                crate::valgrind::declare_initialised(&mut host);
                words.push(Word { range, samples: sample..sample + 1, host, is_sampled: false, has_changed: false });
            }
        }
        for word in &mut words {
            let matches = word.matches(sampled, &word.host[..word.range.len()]);
            (word.is_sampled, word.has_changed) = (matches.is_some(), matches == Some(false));
        }
        // A kernel may leave anything in the padding of a mirror, and that is what a download samples.
        words.retain(|word| !word.has_changed || walk.holds_only_values(&block.object(), &word.range));
        Self { id, window, words, has_results: false, differs: false }
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.words.iter().any(|word| word.has_changed)
    }

    /// Whether most of the sampled words have changed.
    pub(crate) fn is_rewritten(&self) -> bool {
        let count = |wanted: fn(&&Word) -> bool| self.words.iter().filter(wanted).count();
        2 * count(|word| word.has_changed) > count(|word| word.is_sampled)
    }

    /// Whether a sampled word that is not zero is as it was.
    pub(super) fn has_kept_a_value(&self) -> bool {
        self.words.iter().any(|word| word.is_sampled && !word.has_changed && word.host != [0; 8])
    }

    /// Whether any freshly filled array could have these samples.
    pub(super) fn says_nothing(&self) -> bool {
        let mut sampled = self.words.iter().filter(|word| word.is_sampled).map(|word| word.host);
        sampled.next().is_none_or(|first| sampled.all(|word| word == first))
    }

    /// Waits for the device, and compares its side of some windows. A word that the host has taken from the device
    /// behind deepmap's back, with a directive or `memcpy`, then no longer counts as changed.
    pub(crate) fn ask_device(
        mut asked: Vec<(&mut Self, Reading)>,
        walk: &Walk<'_>,
        table: &Table,
        backend: &dyn Backend,
    ) -> Result<(), Fault> {
        asked.sort_by_key(|(drift, _)| drift.id);
        let (mut windows, mut askers) = (Vec::new(), Vec::new());
        for (position, (drift, reading)) in asked.iter().enumerate() {
            match *reading == Reading::All || drift.window.len() <= SHORT {
                true => windows.push((drift.id, drift.window.clone())),
                false => windows.extend(drift.words.iter().map(|word| (drift.id, word.range.clone()))),
            }
            askers.resize(windows.len(), position);
        }
        let mut askers = askers.into_iter();
        observe::read_device(backend, table, &windows, |whole @ (id, window), image| {
            let Some((drift, reading)) = askers.next().map(|position| &mut asked[position]) else { return };
            let is_telling = !drift.words.iter().all(|word| word.host == drift.words[0].host);
            for word in drift.words.iter_mut().filter(|word| intervals::intersection(&word.range, window) == word.range)
            {
                let device = &image[word.range.start - window.start..][..word.range.len()];
                drift.has_results |= word.matches(table.samples.of(*id), device) != Some(true);
                word.has_changed &= !is_telling || word.host[..device.len()] != *device;
            }
            if *reading == Reading::All {
                let mut host = walk.image(table, whole.clone());
                crate::valgrind::declare_initialised(&mut host[..]);
                let within = |values: Range<usize>| values.start - window.start..values.end - window.start;
                drift.differs =
                    observe::values(table, whole, &[]).into_iter().map(within).any(|at| host[at.clone()] != image[at]);
            }
        })
    }
}

impl Word {
    fn matches(&self, sampled: Sampled, bytes: &[u8]) -> Option<bool> {
        self.samples.clone().filter_map(|sample| sampled.matches(sample, bytes)).reduce(|a, b| a && b)
    }
}

/// Finds out whether the host still holds recorded links. Their holders belong to other roots, and may be gone.
pub(super) struct OldLinks {
    peek: Peek,
    known: FxHashMap<(BlockId, u8), bool>,
    /// Only a chain that starts at an entry counts. A new graph may hold all the other links of an old one at its addresses.
    is_thorough: bool,
}

impl OldLinks {
    pub(super) fn new(is_thorough: bool) -> Self {
        Self { is_thorough, peek: Peek::default(), known: FxHashMap::default() }
    }

    /// Whether the host still reaches a block through recorded links. `is_gone` names the links that it is known to have
    /// let go of, and `is_reached` the holders that it is known to reach.
    pub(super) fn reach(
        &mut self,
        table: &mut Table,
        id: BlockId,
        is_gone: impl Fn(Holding) -> bool,
        is_reached: impl Fn(BlockId) -> bool,
    ) -> bool {
        let arrives = |table: &Table, id, level| {
            table[id].status.contains(Status::ENTERED) || level == LEVELS || (level > 0 && is_reached(id))
        };
        table.leads_up(
            (id, 0),
            |_| Links::All,
            &mut self.known,
            arrives,
            |table, level, holding, link| {
                // The owners of a shared Rust value come and go without its changing hands.
                let holder = &table[holding.holder];
                let is_rust = holder.element.codec.is_some() && !holder.status.contains(Status::ORPHANED);
                let is_held =
                    !is_gone(holding) && (is_rust || table.still_points(&mut self.peek, holding.holder, link));
                is_held.then_some(level + u8::from(!self.is_thorough))
            },
        )
    }

    /// Whether the host has pointed a recorded link at memory that is not on the device.
    pub(super) fn leads_to_new_memory(&mut self, table: &Table, holder: BlockId, link: Mark) -> bool {
        let word = table[holder].host + link.offset();
        let is_new = |pointer: HostAddress| !pointer.is_null() && table.block_at(pointer).is_none();
        table[holder].element.codec.is_none() && self.peek.finds(word..word + size_of::<usize>(), is_new) == Some(true)
    }
}
