//! Keeps track of which blocks hold nothing that comes back, as members with different roles take turns to hold them.

use super::{Plan, group::Home};
use crate::table::{BlockId, Status, Table};

impl Plan<'_> {
    /// Gives each block the role of the links that hold it now. `homes` has the block of each surveyed object.
    ///
    /// A survey sees only its own ways to a block. If there may be others, the block keeps its results, and so does what
    /// it leads to.
    pub(super) fn assign_roles(&self, table: &mut Table, homes: &[BlockId]) {
        let present = || self.groups.groups.iter().filter_map(|group| Some((group, group.present_block()?)));
        present()
            .filter(|(group, _)| group.extent.comes_back())
            .for_each(|(_, id)| table[id].status -= Status::EXPENDABLE);
        let (mut demoted, mut pending) = (Vec::new(), Vec::new());
        for (group, id) in present().filter(|(group, _)| !group.extent.comes_back()) {
            let (block, founder) = (&table[id], group.founder as usize);
            let links = self.groups.members(group).map(|member| self.survey.blocks[member].referrers);
            let is_root = founder < self.scope.starts.len() || block.status.contains(Status::ENTERED);
            match group.home == Home::Same(id) && !is_root && block.referrers == links.sum::<u32>() {
                _ if block.status.contains(Status::EXPENDABLE) => {}
                true => demoted.push(founder),
                false => pending.push(founder),
            }
        }

        // A group goes by its founder.
        let mut is_kept = vec![false; if pending.is_empty() { 0 } else { homes.len() }];
        while let Some(holder) = pending.pop() {
            let group = self.groups.group_of(holder);
            let members = group.into_iter().flat_map(|group| self.groups.members(group));
            let marks = members.chain(group.is_none().then_some(holder)).flat_map(|member| self.survey.marks(member));
            for (target, _) in marks.filter_map(|&mark| self.survey.reach(mark)) {
                let (target, extent, is_new) = match self.groups.group_of(target) {
                    Some(group) => (group.founder as usize, group.extent, group.home == Home::New),
                    None => (target, self.survey.object(target), true),
                };
                let status = &mut table[homes[target]].status;
                let may_come_back = is_new || !status.contains(Status::EXPENDABLE);
                if may_come_back && !extent.comes_back() && !std::mem::replace(&mut is_kept[target], true) {
                    *status -= Status::EXPENDABLE;
                    pending.push(target);
                }
            }
        }
        demoted.retain(|&founder| is_kept.get(founder) != Some(&true));
        demoted.into_iter().for_each(|founder| table[homes[founder]].status |= Status::EXPENDABLE);
    }
}
