//! Arrays that move between roots, which are then updated one after the other (rule 7).
//!
//! When an update takes a block that another root's link still leads to, that link is *outdated*. The blocks that the
//! update lets go of may have gone to the other root in return, so they are kept until its outdated links are gone.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{BlockId, BlockSet, Table};
use crate::describe::Mark;

/// A link, by its holder and its offset there.
pub(crate) type Place = (BlockId, usize);

pub(crate) type TradeNumber = u64;

/// What becomes of kept blocks that nobody claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unclaimed {
    /// A `links` update refuses to drop them.
    Protected,
    Discarded,
}

struct Trade {
    outdated: usize,
    kept: Vec<BlockId>,
    unclaimed: Unclaimed,
}

/// Each kept block counts as having one more link.
#[derive(Default)]
pub(crate) struct Trades {
    open: FxHashMap<TradeNumber, Trade>,
    outdated: BTreeMap<Place, TradeNumber>,
    kept: FxHashMap<BlockId, TradeNumber>,
    /// Blocks whose trade has ended, and whose extra link is still counted.
    ended: Vec<BlockId>,
    latest: TradeNumber,
}

impl Trades {
    pub(crate) fn is_outdated(&self, holder: BlockId, link: Mark) -> bool {
        self.outdated.contains_key(&(holder, link.offset()))
    }

    /// What becomes of the open trades if the links at `cut` go and the blocks `claimed` get new ones. Returns the blocks
    /// of those that end, and one that is claimed from and goes on.
    pub(crate) fn after(
        &self,
        cut: impl Iterator<Item = Place>,
        claimed: &[BlockId],
    ) -> (Vec<(BlockId, Unclaimed)>, Option<TradeNumber>) {
        if self.kept.is_empty() {
            return (Vec::new(), None);
        }
        let mut going = FxHashMap::<TradeNumber, usize>::default();
        cut.filter_map(|place| self.outdated.get(&place)).for_each(|&number| *going.entry(number).or_default() += 1);
        going.retain(|number, links| self.open[number].outdated == *links);
        let blocks = |&number: &TradeNumber| self.kept_by(number).map(move |id| (id, self.open[&number].unclaimed));
        let continued = claimed.iter().filter_map(|id| self.kept.get(id)).find(|number| !going.contains_key(number));
        (going.keys().flat_map(blocks).collect(), continued.copied())
    }

    /// Opens a trade that lasts for as long as one of the `outdated` links is recorded, if there are any.
    pub(crate) fn open(&mut self, outdated: &[Place], unclaimed: Unclaimed) -> Option<TradeNumber> {
        outdated.first()?;
        outdated.iter().for_each(|&place| self.settle(place));
        self.latest += 1;
        let before = self.outdated.len();
        self.outdated.extend(outdated.iter().map(|&place| (place, self.latest)));
        self.open.insert(self.latest, Trade { outdated: self.outdated.len() - before, kept: Vec::new(), unclaimed });
        Some(self.latest)
    }

    /// Notes that a link has gone.
    pub(crate) fn settle(&mut self, place: Place) {
        let Some(number) = self.outdated.remove(&place) else { return };
        let trade = self.open.get_mut(&number).expect("an outdated link has a trade");
        trade.outdated -= 1;
        if trade.outdated == 0 {
            for id in Vec::from_iter(self.kept_by(number)) {
                self.kept.remove(&id);
                self.ended.push(id);
            }
            self.open.remove(&number);
        }
    }

    pub(super) fn forget_holders(&mut self, set: &BlockSet) {
        for ids in set.ranges().iter().take(if self.outdated.is_empty() { 0 } else { usize::MAX }) {
            let held = (BlockId::new(ids.start), 0)..(BlockId::new(ids.end), 0);
            while let Some((&place, _)) = self.outdated.range(held.clone()).next() {
                self.settle(place);
            }
        }
    }

    /// The blocks that have each lost a link because their trade has ended. The caller must count those links down.
    pub(crate) fn take_ended(&mut self) -> Vec<BlockId> {
        std::mem::take(&mut self.ended)
    }

    fn kept_by(&self, number: TradeNumber) -> impl Iterator<Item = BlockId> {
        self.open[&number].kept.iter().copied().filter(move |id| self.kept.get(id) == Some(&number))
    }
}

impl Table {
    /// Keeps blocks until a trade ends.
    pub(crate) fn keep_for(&mut self, number: TradeNumber, kept: &BlockSet) {
        for id in kept.ids() {
            self[id].referrers += u32::from(self.trades.kept.insert(id, number).is_none());
        }
        self.trades.open.get_mut(&number).expect("the trade is open").kept.extend(kept.ids());
    }

    /// Stops keeping a block that a link leads to again.
    pub(crate) fn claim(&mut self, id: BlockId) {
        self[id].referrers -= u32::from(self.trades.kept.remove(&id).is_some());
    }
}
