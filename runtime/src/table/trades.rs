//! Arrays that move between roots, which are then updated one after the other (rule 7).
//!
//! When an update takes a block that another root's link still leads to, that link is *outdated*. The blocks that the
//! update lets go of may have gone to the other root in return, so they are kept until its outdated links are gone.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BlockId, BlockSet, Status, Table};
use crate::describe::Mark;

/// A link, by its holder and its offset there.
pub(crate) type Place = (BlockId, usize);

pub(crate) type TradeNumber = u64;

/// What each change of the table may spend on the search for stranded trades. With more links, not every one searches.
const LINKS_PER_CHANGE: usize = 64;

/// What becomes of kept blocks that nobody claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unclaimed {
    /// A `links` update refuses to drop them.
    Protected,
    Discarded,
}

struct Trade {
    outdated: usize,
    /// The blocks that it has kept. Some may have been claimed since.
    kept: FxHashSet<BlockId>,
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
    /// How many outdated links the next search for stranded trades may look at.
    allowance: usize,
}

impl Trades {
    pub(crate) fn is_outdated(&self, holder: BlockId, link: Mark) -> bool {
        self.outdated.contains_key(&(holder, link.offset()))
    }

    pub(crate) fn keeps(&self, id: BlockId) -> bool {
        self.kept.contains_key(&id)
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

    /// Opens a trade that lasts for as long as one of the `outdated` links is recorded, if there are any. It takes in the
    /// trades that wait for one of them already.
    pub(crate) fn open(&mut self, outdated: &[Place], unclaimed: Unclaimed) -> Option<TradeNumber> {
        outdated.first()?;
        self.latest += 1;
        let (number, mut trade) = (self.latest, Trade { outdated: 0, kept: FxHashSet::default(), unclaimed });
        let joined = FxHashSet::from_iter(outdated.iter().filter_map(|place| self.outdated.get(place).copied()));
        for earlier in joined.iter().filter_map(|earlier| self.open.remove(earlier)) {
            trade.outdated += earlier.outdated;
            trade.kept.extend(earlier.kept);
            if earlier.unclaimed == Unclaimed::Protected {
                trade.unclaimed = earlier.unclaimed;
            }
        }
        if !joined.is_empty() {
            let members = self.outdated.values_mut().chain(self.kept.values_mut());
            members.filter(|own| joined.contains(own)).for_each(|own| *own = number);
        }
        trade.outdated += outdated.iter().filter(|&&place| self.outdated.insert(place, number).is_none()).count();
        self.open.insert(number, trade);
        Some(number)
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

    /// Follows a change of the table, in which a set of blocks has left.
    pub(super) fn forget_holders(&mut self, set: &BlockSet) {
        self.allowance += LINKS_PER_CHANGE;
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

    /// Whether nothing but trades keeps a block.
    pub(crate) fn is_only_kept(&mut self, id: BlockId) -> bool {
        !self.trades.kept.is_empty() && !self.is_reached(id, &mut FxHashMap::default(), |_| false)
    }

    /// Ends the trades whose outdated links lie in blocks that only such trades keep. No update would ever reach those
    /// links.
    pub(crate) fn end_stranded_trades(&mut self) {
        if self.trades.kept.is_empty()
            || (self.trades.allowance < self.trades.outdated.len() && !self.entries.is_empty())
        {
            return;
        }
        self.trades.allowance = 0;
        let (mut waiting, mut live) = (Vec::from_iter(self.trades.outdated.clone()), FxHashSet::default());
        loop {
            let (before, mut known) = (live.len(), FxHashMap::default());
            for &((holder, _), number) in &waiting {
                if !live.contains(&number) && self.is_reached(holder, &mut known, |keeper| live.contains(keeper)) {
                    live.insert(number);
                }
            }
            waiting.retain(|(_, number)| !live.contains(number));
            if live.len() == before {
                return waiting.into_iter().for_each(|(place, _)| self.trades.settle(place));
            }
        }
    }

    /// Whether links lead to a block from an entry, or from what a trade that `is_live` keeps.
    fn is_reached(
        &mut self,
        id: BlockId,
        known: &mut FxHashMap<(BlockId, ()), bool>,
        is_live: impl Fn(&TradeNumber) -> bool,
    ) -> bool {
        let is_kept = |table: &Self, id: BlockId| {
            table[id].status.contains(Status::ENTERED) || table.trades.kept.get(&id).is_some_and(&is_live)
        };
        self.is_reached_from(id, known, is_kept)
    }
}
