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

/// Trades have numbers, and each kept block counts as having one more link.
#[derive(Default)]
pub(crate) struct Trades {
    open: FxHashMap<u64, Trade>,
    outdated: BTreeMap<Place, u64>,
    kept: FxHashMap<BlockId, u64>,
    /// Blocks whose trade has ended, and whose extra link is still counted.
    ended: Vec<BlockId>,
    latest: u64,
}

impl Trades {
    pub(crate) fn is_outdated(&self, holder: BlockId, link: Mark) -> bool {
        self.outdated.contains_key(&(holder, link.offset()))
    }

    /// The blocks whose trades would end if the links at `places` went.
    pub(crate) fn ending_with(&self, places: impl Iterator<Item = Place>) -> Vec<(BlockId, Unclaimed)> {
        let mut going = FxHashMap::<u64, usize>::default();
        if !self.kept.is_empty() {
            places
                .filter_map(|place| self.outdated.get(&place))
                .for_each(|&number| *going.entry(number).or_default() += 1);
        }
        let ending = going.into_iter().filter(|(number, links)| self.open[number].outdated == *links);
        ending.flat_map(|(number, _)| self.kept_by(number).map(move |id| (id, self.open[&number].unclaimed))).collect()
    }

    /// Notes that a link has gone, or has turned out to be current.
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

    fn kept_by(&self, number: u64) -> impl Iterator<Item = BlockId> {
        self.open[&number].kept.iter().copied().filter(move |id| self.kept.get(id) == Some(&number))
    }
}

impl Table {
    /// Keeps blocks for as long as one of the `outdated` links is recorded.
    pub(crate) fn open_trade(&mut self, outdated: &[Place], kept: &BlockSet, unclaimed: Unclaimed) {
        if outdated.is_empty() {
            return;
        }
        self.trades.latest += 1;
        let number = self.trades.latest;
        for id in kept.ids() {
            self[id].referrers += u32::from(self.trades.kept.insert(id, number).is_none());
        }
        let trades = &mut self.trades;
        outdated.iter().for_each(|&place| trades.settle(place));
        let before = trades.outdated.len();
        trades.outdated.extend(outdated.iter().map(|&place| (place, number)));
        let trade = Trade { outdated: trades.outdated.len() - before, kept: kept.ids().collect(), unclaimed };
        trades.open.insert(number, trade);
    }

    /// Stops keeping a block that a link leads to again.
    pub(crate) fn claim(&mut self, id: BlockId) {
        self[id].referrers -= u32::from(self.trades.kept.remove(&id).is_some());
    }
}
