//! Which entries may write a block, and so whose copyout brings it back (rule 1).

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BlockId, BlockSet, Status, Table, holders::Links};
use crate::{
    describe::{Mark, Passage},
    intervals,
    peek::Peek,
    workers::Workers,
};

/// How much of a block a download along some chain of links may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Right {
    Cells,
    All,
}

impl Right {
    /// The right to a link's target, for one who has this right to its holder.
    fn through(self, link: Mark) -> Option<Self> {
        match link.passage() {
            Passage::AsHolder => Some(self),
            Passage::Writable => Some(Self::All),
            Passage::Constant => Some(Self::Cells),
            Passage::Input | Passage::Scratch => None,
        }
    }

    /// The least right to a link's holder that gives this right to its target.
    fn before(self, link: Mark) -> Option<Self> {
        let suffices =
            |&holder: &Self| holder.through(link).is_some_and(|target| target == Self::All || target == self);
        [Self::Cells, Self::All].into_iter().find(suffices)
    }
}

impl Table {
    /// The blocks that a copyout brings back: those that leave, and those that stay but that no entry will bring back
    /// later. Its roots are the `windows` of the block `root`, whose entry has the counts that the copyout leaves.
    pub(crate) fn returning(
        &mut self,
        root: BlockId,
        windows: Vec<Range<usize>>,
        leaving: &BlockSet,
        workers: &Workers,
    ) -> BlockSet {
        let mut pending = self.links_out_of(leaving, workers);
        if !leaving.contains(root) {
            pending.extend(windows.into_iter().map(|window| (root, window, Right::All)));
        }
        self.without_writers(pending, leaving)
    }

    /// Whether no entry will bring a block back.
    pub(crate) fn has_no_writer(&mut self, id: BlockId) -> bool {
        !self.has_a_writer((id, Right::All), &BlockSet::default(), &mut FxHashMap::default(), &mut Peek::default())
    }

    /// [`Self::returning`] for a member that no copyout of its holder brings back, if that is what a window of `root` is: a
    /// scratch or input-only container.
    pub(crate) fn returning_member(&mut self, root: BlockId, window: Range<usize>) -> Option<BlockSet> {
        let marks = self.marks_in(&self[root], &window);
        let links = || marks.iter().filter(|&&mark| self.target(mark).is_some());
        let is_left_out = links().all(|link| matches!(link.passage(), Passage::Input | Passage::Scratch))
            && intervals::outside(window.clone(), marks.iter().map(|mark| mark.range())).next().is_none();
        let targets = links().filter(|_| is_left_out).filter_map(|&link| self.window_of(link));
        let pending = Vec::from_iter(targets.map(|(target, window)| (target, window, Right::All)));
        (!pending.is_empty()).then(|| self.without_writers(pending, &BlockSet::default()))
    }

    /// The `leaving` blocks, and all that a copyout reaches from the `pending` ones and that no entry will bring back.
    fn without_writers(&mut self, mut pending: Vec<(BlockId, Range<usize>, Right)>, leaving: &BlockSet) -> BlockSet {
        let mut peek = Peek::default();
        let (mut returning, mut seen, mut known) =
            (leaving.ranges().to_vec(), FxHashSet::default(), Default::default());
        while let Some(reached) = pending.pop() {
            let (id, window, right) = reached.clone();
            if seen.insert(reached) && !self.has_a_writer((id, right), leaving, &mut known, &mut peek) {
                returning.push(id.index()..id.index() + 1);
                pending.extend(self.marks_in(&self[id], &window).iter().filter_map(|&link| self.behind(link, right)));
            }
        }
        BlockSet::new(returning)
    }

    /// What a link reaches, and with which right.
    fn behind(&self, link: Mark, right: Right) -> Option<(BlockId, Range<usize>, Right)> {
        let (target, window) = self.window_of(link)?;
        Some((target, window, right.through(link)?))
    }

    fn window_of(&self, link: Mark) -> Option<(BlockId, Range<usize>)> {
        let (target, object) = self.reach(link)?;
        let offset = self[target].offset_of(&object)?;
        Some((target, offset..offset + object.device_bytes()))
    }

    /// What the links of a set reach outside it.
    fn links_out_of(&self, set: &BlockSet, workers: &Workers) -> Vec<(BlockId, Range<usize>, Right)> {
        if set.len() == self.blocks.live() {
            return Vec::new();
        }
        let found = workers.map(workers.split_ranges(&self.marks_of_all(set, workers)), |marks| {
            let links = marks.into_iter().flat_map(|positions| &self.marks.items[positions]);
            let outward = links.filter(|&&link| self.target(link).is_some_and(|target| !set.contains(target)));
            FxHashSet::from_iter(outward.filter_map(|&link| self.behind(link, Right::All)))
        });
        found.into_iter().flatten().collect()
    }

    /// Whether some entry's copyout would write all of a block, with at least the given right.
    fn has_a_writer(
        &mut self,
        start: (BlockId, Right),
        leaving: &BlockSet,
        known: &mut FxHashMap<(BlockId, Right), bool>,
        peek: &mut Peek,
    ) -> bool {
        // A copyout follows only the links that its own types show.
        let is_followed = |table: &Self, id: BlockId| !table[id].status.intersects(Status::MIXED | Status::ORPHANED);
        let is_written = |table: &Self, id, _| table.entry(id).is_some_and(|entry| entry.has_a_writer());
        is_followed(self, start.0)
            && self.leads_up(
                start,
                |right| if right == Right::All { Links::Writing } else { Links::Constant },
                known,
                is_written,
                |table, right, holding, link| {
                    let holder = holding.holder;
                    let counts = !leaving.contains(holder)
                        && is_followed(table, holder)
                        && table.follows_all(link)
                        && !table.trades.is_outdated(holder, link);
                    right.before(link).filter(|_| counts && table.still_points(peek, holder, link))
                },
            )
    }

    /// Whether a link to all of a block leads on through all of its links.
    fn follows_all(&self, link: Mark) -> bool {
        self.reach(link)
            .is_some_and(|(target, object)| self[target].mark_count == 0 || object.element == self[target].element)
    }
}
