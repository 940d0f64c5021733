//! Keeps track of which blocks hold nothing that comes back, as members with different roles take turns to hold them.
//!
//! A survey sees only its own ways to a block. If they do not bring it back and there may be others, the block keeps its
//! results, and so does what it leads to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Plan, group::Home};
use crate::{
    describe::Flow,
    table::{BlockId, BlockSet, Status, Table},
};

/// How a block that others may bring back leads to an object.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Way {
    None,
    /// Through links that the others have seen. What is expendable there is so for them too.
    Old,
    /// Through a block whose links have just changed.
    Changed,
}

impl Plan<'_> {
    /// Gives each block the role of the links that hold it now. `homes` has the block of each surveyed object.
    pub(super) fn assign_roles(&self, table: &mut Table, homes: &[BlockId]) {
        let present = || self.groups.groups.iter().filter_map(|group| Some((group, group.present_block()?)));
        for (_, id) in present().filter(|(group, _)| group.extent.comes_back()) {
            table[id].status -= Status::EXPENDABLE;
        }
        for (_, id) in present().filter(|(group, _)| !group.extent.flow.contains(Flow::SENT)) {
            table[id].status |= Status::UNSENT;
        }
        let doubtful = Vec::from_iter(present().filter(|&(group, id)| {
            !table[id].status.contains(Status::EXPENDABLE)
                && self.groups.members(group).any(|member| !self.comes_back(member))
        }));
        if doubtful.is_empty() {
            return;
        }
        let links = self.links_into(&doubtful.iter().map(|&(_, id)| id).collect(), table, homes);
        let (known, shared): (Vec<_>, Vec<_>) = doubtful.into_iter().partition(|&(group, id)| {
            let is_start = (group.founder as usize) < self.scope.starts.len();
            let is_only_linked = !is_start && !table[id].status.contains(Status::ENTERED);
            group.home == Home::Same(id) && is_only_linked && links.get(&id) == Some(&table[id].referrers)
        });
        let shared = shared.into_iter().map(|(group, _)| group.founder as usize).collect();
        let ways = self.keep_results_behind(shared, table, homes);
        for (group, id) in known {
            table[id]
                .status
                .set(Status::EXPENDABLE, !group.extent.comes_back() && ways[group.founder as usize] == Way::None);
        }
    }

    fn comes_back(&self, object: usize) -> bool {
        self.survey.object(object).comes_back()
    }

    /// How many links the survey has seen to each of `targets`. It may have described a holder more than once.
    fn links_into(&self, targets: &BlockSet, table: &Table, homes: &[BlockId]) -> FxHashMap<BlockId, u32> {
        let (mut seen, mut links) = (FxHashSet::default(), FxHashMap::default());
        for (holder, &home) in homes.iter().enumerate() {
            let base = table[home].offset_of(&self.survey.object(holder)).unwrap_or_default();
            for &mark in self.survey.marks(holder) {
                let target = self.survey.reach(mark).map(|(target, _)| homes[target]);
                if let Some(id) = target.filter(|&id| targets.contains(id) && seen.insert((home, base + mark.offset())))
                {
                    *links.entry(id).or_default() += 1;
                }
            }
        }
        links
    }

    /// Protects what the `holders` lead to, and says for each object how it was reached. A group goes by its founder.
    fn keep_results_behind(&self, holders: Vec<usize>, table: &mut Table, homes: &[BlockId]) -> Vec<Way> {
        let (revised, mut ways) = (BlockSet::from_iter(self.revised()), vec![Way::None; homes.len()]);
        let mut pending = Vec::from_iter(holders.into_iter().map(|holder| (holder, Way::Old)));
        while let Some((holder, way)) = pending.pop() {
            let way = if revised.contains(homes[holder]) { Way::Changed } else { way };
            let group = self.groups.group_of(holder);
            let members = group.into_iter().flat_map(|group| self.groups.members(group));
            let members = members.chain(group.is_none().then_some(holder)).filter(|&member| !self.comes_back(member));
            let links =
                members.flat_map(|member| self.survey.marks(member)).filter_map(|&mark| self.survey.reach(mark));
            for (target, _) in links.filter(|&(target, _)| !self.comes_back(target)) {
                let target = self.groups.group_of(target).map_or(target, |group| group.founder as usize);
                let status = &mut table[homes[target]].status;
                if ways[target] < way && (way == Way::Changed || !status.contains(Status::EXPENDABLE)) {
                    *status -= Status::EXPENDABLE;
                    ways[target] = way;
                    pending.push((target, way));
                }
            }
        }
        ways
    }
}
