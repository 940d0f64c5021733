//! Rule 7: when an update takes a block from another root, that root's link is outdated, and the blocks that the update
//! lets go of stay until that root has been updated too.

use std::collections::BTreeSet;

/// Names a block.
pub type Id = usize;

/// A link, by its holder and its word there.
pub type LinkId = (Id, usize);

#[derive(Clone, Debug)]
pub struct Trade {
    pub outdated: BTreeSet<LinkId>,
    pub kept: BTreeSet<Id>,
    /// The update had no leave to discard the kept blocks.
    pub is_protected: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Trades(Vec<Trade>);

impl Trades {
    pub fn is_outdated(&self, link: LinkId) -> bool {
        self.0.iter().any(|trade| trade.outdated.contains(&link))
    }

    pub fn keeps(&self, id: Id) -> bool {
        self.0.iter().any(|trade| trade.kept.contains(&id))
    }

    /// The blocks that nothing would wait for once some links have gone, and whether each is protected.
    pub fn unclaimed(&self, is_gone: impl Fn(&LinkId) -> bool) -> Vec<(Id, bool)> {
        let ending = self.0.iter().filter(|trade| trade.outdated.iter().all(&is_gone));
        ending.flat_map(|trade| trade.kept.iter().map(|&id| (id, trade.is_protected))).collect()
    }

    /// Forgets the links that have gone, and the trades that were waiting only for them.
    pub fn settle(&mut self, is_gone: impl Fn(&LinkId) -> bool) {
        self.0.iter_mut().for_each(|trade| trade.outdated.retain(|link| !is_gone(link)));
        self.0.retain(|trade| !trade.outdated.is_empty());
    }

    /// Ends the trades that keep all the holders which they wait for. `dead` gives the blocks that neither an entry nor
    /// some kept blocks lead to.
    pub fn end_stranded(&mut self, dead: impl Fn(&BTreeSet<Id>) -> BTreeSet<Id>) {
        let mut stranded = std::mem::take(&mut self.0);
        loop {
            let dead = dead(&self.0.iter().flat_map(|trade| &trade.kept).copied().collect());
            let is_awaited =
                |trade: &Trade| trade.kept.is_empty() || trade.outdated.iter().any(|link| !dead.contains(&link.0));
            let Some(position) = stranded.iter().position(is_awaited) else { return };
            self.0.push(stranded.remove(position));
        }
    }

    /// A link that the trade of one of the `claimed` blocks still waits for, once some links have gone.
    pub fn continued(&self, claimed: &[Id], is_gone: impl Fn(&LinkId) -> bool) -> Option<LinkId> {
        let trades = claimed.iter().filter_map(|id| self.0.iter().find(|trade| trade.kept.contains(id)));
        trades.flat_map(|trade| &trade.outdated).copied().find(|link| !is_gone(link))
    }

    /// A new link leads to a block, which so needs no keeping.
    pub fn claim(&mut self, id: Id) {
        self.0.iter_mut().for_each(|trade| _ = trade.kept.remove(&id));
    }

    /// Starts a trade, which takes in those that wait for one of its links. If it has no outdated links, its blocks join
    /// the one that waits for the link `continued`.
    pub fn open(&mut self, mut trade: Trade, continued: Option<LinkId>) {
        trade.kept.iter().for_each(|&id| self.claim(id));
        if !trade.outdated.is_empty() {
            let given = trade.outdated.clone();
            for old in self.0.extract_if(.., |old| !old.outdated.is_disjoint(&given)) {
                trade.outdated.extend(old.outdated);
                trade.kept.extend(old.kept);
                trade.is_protected |= old.is_protected;
            }
            self.0.push(trade);
        } else if let Some(old) =
            self.0.iter_mut().find(|old| continued.is_some_and(|link| old.outdated.contains(&link)))
        {
            old.kept.extend(trade.kept);
        }
    }
}
