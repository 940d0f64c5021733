//! Finds the blocks that no entry reaches any more (rule 1), in time proportional to what the lost links reach.
//!
//! Counting links down settles trees. A block that loses only some of its links may be kept by nothing but a cycle, so
//! what such blocks reach is then tried as a whole: whatever has no link from outside that set is dead too.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, BlockId, BlockSet, Status, Table};
use crate::{intervals::push_merged, workers::Workers};

/// What lost links lead to. Blocks that entered together die together, so all but `shared` are a few ranges.
#[derive(Default)]
struct Losses {
    dead: Vec<Range<usize>>,
    /// The marks of dead blocks, whose links have yet to be lost.
    marks: Vec<Range<usize>>,
    /// Blocks that something else may keep, each with how many links in a row it lost.
    shared: Vec<(BlockId, u32)>,
}

impl Losses {
    #[inline]
    fn kill(&mut self, id: BlockId, block: &Block) {
        push_merged(&mut self.dead, id.index()..id.index() + 1);
        if block.mark_count > 0 {
            push_merged(&mut self.marks, block.marks());
        }
    }

    fn append(&mut self, mut other: Self) {
        other.dead.into_iter().for_each(|ids| push_merged(&mut self.dead, ids));
        other.marks.into_iter().for_each(|marks| push_merged(&mut self.marks, marks));
        self.shared.append(&mut other.shared);
    }
}

impl Table {
    /// The blocks that die if the marks at the positions `cut` are removed and the blocks `released` lose their entries.
    /// `is_kept` says which blocks live whatever links reach them. Nothing is changed.
    pub(crate) fn collect(
        &self,
        released: &[BlockId],
        cut: &FxHashSet<usize>,
        is_kept: impl Fn(BlockId, &Block) -> bool + Sync,
        workers: &Workers,
    ) -> BlockSet {
        self.collect_losing(&[], released, cut, is_kept, workers)
    }

    /// [`Self::collect`], if each of `lost` also loses a link that is no mark.
    pub(crate) fn collect_losing(
        &self,
        lost: &[BlockId],
        released: &[BlockId],
        cut: &FxHashSet<usize>,
        is_kept: impl Fn(BlockId, &Block) -> bool + Sync,
        workers: &Workers,
    ) -> BlockSet {
        let targets = |id: BlockId| {
            let remaining = self[id].marks().filter(|position| cut.is_empty() || !cut.contains(position));
            remaining.filter_map(|position| self.target(self.marks.items[position]))
        };
        // For each block that has lost a link or an entry and is not known to be dead, the links it has left.
        let mut doubtful = FxHashMap::<BlockId, u32>::default();
        let mut losses = Losses::default();
        for &id in released {
            match self[id].referrers {
                0 => losses.kill(id, &self[id]),
                referrers => _ = doubtful.insert(id, referrers),
            }
        }
        let lose_link_to = |target: Option<BlockId>, losses: &mut Losses| match target {
            Some(id) if is_kept(id, &self[id]) => {}
            Some(id) if self[id].referrers > 1 || self[id].status.contains(Status::ENTERED) => {
                match losses.shared.last_mut() {
                    Some((last, links)) if *last == id => *links += 1,
                    _ => losses.shared.push((id, 1)),
                }
            }
            Some(id) => losses.kill(id, &self[id]),
            None => {}
        };
        let lose = |position: usize, losses: &mut Losses| lose_link_to(self.target(self.marks.items[position]), losses);
        let lose_all = |marks: &[Range<usize>], losses: &mut Losses| {
            let remaining =
                marks.iter().cloned().flatten().filter(|position| cut.is_empty() || !cut.contains(position));
            remaining.for_each(|position| lose(position, losses));
        };
        cut.iter().for_each(|&position| lose(position, &mut losses));
        lost.iter().for_each(|&id| lose_link_to(Some(id), &mut losses));
        let mut level = Vec::new();
        while !(losses.marks.is_empty() && losses.shared.is_empty()) {
            while let Some((id, links)) = losses.shared.pop() {
                let left = doubtful.entry(id).or_insert(self[id].referrers);
                *left -= links;
                if *left == 0 {
                    doubtful.remove(&id);
                    losses.kill(id, &self[id]);
                }
            }
            level.clear();
            std::mem::swap(&mut level, &mut losses.marks);
            if !workers.would_split(level.iter().map(Range::len).sum()) {
                lose_all(&level, &mut losses);
                continue;
            }
            let found = workers.map(workers.split_ranges(&level), |marks| {
                let mut losses = Losses::default();
                lose_all(&marks, &mut losses);
                losses
            });
            found.into_iter().for_each(|found| losses.append(found));
        }

        // Take away the links among all that the doubtful blocks reach.
        let mut pending: Vec<_> = doubtful.keys().copied().collect();
        while let Some(id) = pending.pop() {
            for target in targets(id).filter(|&target| !is_kept(target, &self[target])) {
                *doubtful.entry(target).or_insert_with(|| {
                    pending.push(target);
                    self[target].referrers
                }) -= 1;
            }
        }
        // A block with links left is held from outside, and so is all that it reaches.
        pending.extend(doubtful.extract_if(|_, left| *left > 0).map(|(id, _)| id));
        while let Some(id) = pending.pop() {
            pending.extend(targets(id).filter(|target| doubtful.remove(target).is_some()));
        }
        losses.dead.extend(doubtful.into_keys().map(|id| id.index()..id.index() + 1));
        BlockSet::new(losses.dead)
    }
}
