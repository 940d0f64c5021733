//! Decides whether a present block that a new link leads to is the data that was mapped, or new data at its address
//! (rule 7).
//!
//! A block *changes hands* if it gets another owner, or if the host has let go of all recorded links to it. Otherwise the
//! new link shares it. Only the contents can tell whether a block that changes hands has moved or has been freed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Plan, Purpose,
    blend::Draft,
    evidence::{Drift, OldLinks, Reading},
    group::Home,
};
use crate::{
    ErrorKind, Reuse,
    backend::Backend,
    describe::{Flow, Mark, Object},
    error::{Failure, Outcome},
    table::{BlockId, BlockSet, Holding, Status, Table},
    walk::Walk,
};

/// How a group of the survey has been reached. Of several ways the first in this order counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// By a new link that owns it.
    Owner,
    /// By any other new link.
    Pointer,
    /// As the root of an entry.
    Root,
    /// By an old link, whose holder owns it and is in doubt.
    Inherited(Doubt),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    /// It has changed hands, and its former holder has got no new array in its place.
    Moved,
    /// It has changed hands, and the update has left its former link empty.
    Emptied,
    /// It has changed hands, and its former holder has got a new array.
    Replaced,
    /// It lies behind an `Rc` or `Arc`, whose other owners cannot be asked.
    Counted,
}

enum Verdict {
    Same,
    New,
    /// It stays the same block for all who share it, and gets the host's values.
    SendAgain,
    Unknown,
}

/// What this call does to recorded links.
#[derive(Default)]
struct Cuts {
    positions: FxHashSet<u32>,
    /// The blocks that lose a link which now leads nowhere.
    emptied: FxHashSet<BlockId>,
    /// For each block that loses links: how many, whether one owned it, and whether one now leads to new memory.
    targets: FxHashMap<BlockId, (u32, bool, bool)>,
}

struct Inquiry {
    cuts: Cuts,
    old_links: OldLinks,
    /// The present blocks that the survey reaches.
    reached: BlockSet,
    /// It cuts a link to some other block.
    drops_others: bool,
    stale: FxHashSet<BlockId>,
}

impl Plan<'_> {
    /// Adds to the stale blocks those whose addresses hold new data, and notes the outdated links of other roots.
    pub(super) fn tell_reuse(&mut self, walk: &mut Walk<'_>, table: &mut Table, backend: &dyn Backend) -> Outcome<()> {
        let mut ways = self.new_ways(walk);
        if ways.is_empty() {
            return Ok(());
        }
        let reached: BlockSet = self.groups.groups.iter().filter_map(|group| group.present_block()).collect();
        let cuts = self.cuts(table);
        let mut inquiry = Inquiry {
            drops_others: cuts.targets.keys().any(|&id| !reached.contains(id)),
            cuts,
            old_links: OldLinks::new(self.purpose.is_entry()),
            reached,
            stale: self.stale.ids().collect(),
        };
        let mut seen = vec![false; self.groups.groups.len()];
        while !ways.is_empty() {
            ways.sort_unstable();
            let mut doubts = Vec::new();
            for (group, way) in ways.drain(..).filter(|&(group, _)| !std::mem::replace(&mut seen[group], true)) {
                doubts.extend(self.doubt(&mut inquiry, table, group, way).map(|(id, doubt)| (group, id, doubt)));
            }
            // A full update sends all values anyway, and scratch has none.
            doubts
                .retain(|&(group, ..)| self.purpose != Purpose::Update && self.extent(group).flow.contains(Flow::SENT));
            let drift = |&(group, id, _): &(usize, BlockId, Doubt)| {
                let offset = table[id].offset_of(self.extent(group)).unwrap_or_default();
                Drift::of(walk, table, id, offset..offset + self.extent(group).device_bytes())
            };
            let mut drifts = Vec::from_iter(doubts.iter().map(drift));
            let asked = drifts
                .iter_mut()
                .zip(&doubts)
                .filter_map(|(drift, &(.., doubt))| self.reading(drift, doubt).map(|reading| (drift, reading)));
            Drift::ask_device(asked.collect(), walk, table, backend)?;

            for ((group, id, doubt), drift) in doubts.into_iter().zip(drifts) {
                let verdict = self.verdict(table, group, doubt, &drift);
                match verdict {
                    Verdict::Same => {}
                    Verdict::New => _ = inquiry.stale.insert(id),
                    Verdict::SendAgain => self.resent.push((id, drift.window)),
                    Verdict::Unknown => return Err(self.ambiguous(table, group, id, doubt)),
                }
                let links =
                    self.groups.members(&self.groups.groups[group]).flat_map(|member| self.survey.marks(member));
                ways.extend(links.filter_map(|&link| match verdict {
                    Verdict::New => self.way(link),
                    _ => self.way(link).filter(|_| link.owns()).map(|(group, _)| (group, Way::Inherited(doubt))),
                }));
            }
        }
        self.outdated.retain(|&(_, target)| !inquiry.stale.contains(&target));
        self.claimed.retain(|id| !inquiry.stale.contains(id));
        self.stale = inquiry.stale.into_iter().collect();
        Ok(())
    }

    fn extent(&self, group: usize) -> &Object {
        &self.groups.groups[group].extent
    }

    /// The group that a surveyed link leads to, if that touches the table.
    fn way(&self, link: Mark) -> Option<(usize, Way)> {
        let group = self.groups.position_of(self.survey.reach(link)?.0)?;
        (self.groups.groups[group].home != Home::New)
            .then_some((group, if link.owns() { Way::Owner } else { Way::Pointer }))
    }

    /// The root of an entry and the links that the table does not have, where they lead to its blocks.
    fn new_ways(&self, walk: &Walk<'_>) -> Vec<(usize, Way)> {
        if self.groups.groups.iter().all(|group| group.home == Home::New) {
            return Vec::new();
        }
        let found = walk.workers.map(walk.workers.split(self.survey.blocks.len()), |objects| {
            let is_new =
                |&object: &usize| self.groups.group_of(object).is_none_or(|group| group.present_block().is_none());
            let links = objects.filter(is_new).flat_map(|object| self.survey.marks(object));
            let mut ways = Vec::from_iter(links.filter_map(|&link| self.way(link)));
            ways.dedup();
            ways
        });
        let drafts = self.revisions.iter().flat_map(|revision| &revision.edits).flat_map(|(_, drafts)| drafts);
        let changed = drafts.filter_map(|draft| if let Draft::Shown(link) = *draft { self.way(link) } else { None });
        let root = self.groups.position_of(0).filter(|_| self.purpose.is_entry()).map(|group| (group, Way::Root));
        found.into_iter().flatten().chain(changed).chain(root).collect()
    }

    fn cuts(&self, table: &Table) -> Cuts {
        let mut cuts = Cuts::default();
        for revision in &self.revisions {
            let mut drafts = revision.edits.iter().flat_map(|(_, drafts)| drafts).map(|draft| draft.mark()).peekable();
            for &position in &revision.removed {
                let old = table.marks.items[position];
                let Some(target) = table.target(old) else { continue };
                while drafts.next_if(|new| new.offset() < old.offset()).is_some() {}
                let now =
                    drafts.peek().filter(|new| new.offset() == old.offset()).and_then(|&new| self.survey.reach(new));
                let (links, was_owned, is_replaced) = cuts.targets.entry(target).or_default();
                *links += 1;
                *was_owned |= old.owns();
                *is_replaced |= now.is_some_and(|(object, _)| {
                    self.groups.group_of(object).is_none_or(|group| !matches!(group.home, Home::Same(_)))
                });
                cuts.positions.insert(position as u32);
                cuts.emptied.extend(now.is_none().then_some(target));
            }
        }
        cuts
    }

    /// The block of a group, if it may not be the data that was mapped.
    fn doubt(&mut self, inquiry: &mut Inquiry, table: &mut Table, group: usize, way: Way) -> Option<(BlockId, Doubt)> {
        let Inquiry { cuts, old_links, reached, drops_others, stale } = inquiry;
        let (home, extent) = (self.groups.groups[group].home, *self.extent(group));
        let is_fixed = |table: &Table, id: BlockId| table[id].status.intersects(Status::ENTERED | Status::SHARED);
        let cut_from = |id: BlockId| cuts.targets.get(&id).copied().unwrap_or_default();
        let has_other_links = |table: &Table, id: BlockId| table[id].referrers > cut_from(id).0;
        let (Home::Same(id) | Home::Inside(id)) = home else {
            // Two allocations never overlap in part, so the older has been freed.
            for id in Vec::from_iter(table.touching(extent.host_range()).filter(|_| way == Way::Owner)) {
                if !is_fixed(table, id) && has_other_links(table, id) && table.holdings(id).any(|(_, link)| link.owns())
                {
                    stale.insert(id);
                }
            }
            return None;
        };
        self.claimed.extend(matches!(way, Way::Owner | Way::Pointer).then_some(id));
        if is_fixed(table, id) || stale.contains(&id) {
            return None;
        }
        if let Way::Inherited(doubt) = way {
            return Some((id, doubt));
        }
        let (_, was_owned, mut is_replaced) = cut_from(id);
        if has_other_links(table, id) {
            let is_gone =
                |holding: Holding| cuts.positions.contains(&holding.position) || stale.contains(&holding.holder);
            let is_reached = |id| reached.contains(id) && !stale.contains(&id);
            let is_whole = home == Home::Same(id);
            // An `Rc` or `Arc` with one owner has no other link, whatever is recorded.
            let is_unique = is_whole && way == Way::Pointer && extent.flow.contains(Flow::UNIQUE);
            let has_new_owner =
                is_whole && way == Way::Owner && (was_owned || table.holdings(id).any(|(_, link)| link.owns()));
            let is_abandoned = !has_new_owner && (is_unique || !old_links.reach(table, id, is_gone, is_reached));
            if !has_new_owner && !is_abandoned {
                return (extent.flow & (Flow::ALLOCATION | Flow::UNIQUE) == Flow::ALLOCATION)
                    .then_some((id, Doubt::Counted));
            }
            let is_current = |holder| self.purpose.is_entry() && is_reached(holder);
            let is_outdated = |&(holding, link): &(Holding, Mark)| {
                !is_gone(holding) && !is_current(holding.holder) && (is_abandoned || link.owns())
            };
            for (Holding { holder, .. }, link) in Vec::from_iter(table.holdings(id).filter(is_outdated)) {
                is_replaced |= (is_reached(holder) || old_links.reach(table, holder, is_gone, is_reached))
                    && old_links.leads_to_new_memory(table, holder, link);
                self.outdated.push(((holder, link.offset()), id));
            }
        } else if home != Home::Same(id) {
            // It vanishes, and the part gets a block of its own.
            return None;
        }
        // A move needs no `discard` unless some other array vanishes, so there the caller may well mean this one.
        let is_meant = self.purpose == Purpose::LinksDiscarding && !*drops_others && cuts.emptied.contains(&id);
        Some((
            id,
            if is_replaced {
                Doubt::Replaced
            } else if is_meant {
                Doubt::Emptied
            } else {
                Doubt::Moved
            },
        ))
    }

    /// What the verdict on a block needs from the device.
    fn reading(&self, drift: &Drift, doubt: Doubt) -> Option<Reading> {
        match (doubt, self.purpose) {
            (Doubt::Moved | Doubt::Replaced, Purpose::Copyin) if !drift.is_rewritten() => Some(Reading::All),
            _ if drift.has_changed() => Some(Reading::Samples),
            (Doubt::Replaced | Doubt::Emptied, Purpose::Links | Purpose::LinksDiscarding) => {
                drift.says_nothing().then_some(Reading::All)
            }
            _ => None,
        }
    }

    /// The table in rule 7.
    fn verdict(&self, table: &Table, group: usize, doubt: Doubt, drift: &Drift) -> Verdict {
        let block = &table[drift.id];
        // Kernels keep values in scratch, which a swap may be about to make results of.
        let is_expendable = block.status.contains(Status::EXPENDABLE)
            && (self.purpose.is_entry() || !block.status.contains(Status::UNSENT));
        let new_unless =
            |is_at_stake: bool| if is_at_stake && !is_expendable { Verdict::Unknown } else { Verdict::New };
        match (doubt, self.purpose) {
            (Doubt::Counted, _) if !drift.has_changed() => Verdict::Same,
            (Doubt::Counted, _) if drift.has_results && !is_expendable => Verdict::Unknown,
            (Doubt::Counted, _) => Verdict::SendAgain,
            _ if drift.is_rewritten() => Verdict::New,
            (_, Purpose::Create) if self.extent(group).comes_back() => Verdict::Same,
            (_, Purpose::Create) => new_unless(drift.has_results),
            (Doubt::Moved, Purpose::Links) if drift.has_changed() && drift.has_kept_a_value() => Verdict::Same,
            (_, Purpose::Links) if drift.has_changed() => new_unless(true),
            _ if drift.has_changed() => new_unless(drift.has_results),
            _ if drift.differs => new_unless(true),
            // Both sides agree, so either is right. A block of its own keeps the former owner's kernels out of it.
            (_, Purpose::Copyin) if block.referrers == 1 && self.groups.groups[group].home == Home::Same(drift.id) => {
                Verdict::New
            }
            _ => Verdict::Same,
        }
    }

    #[cold]
    fn ambiguous(&self, table: &Table, group: usize, id: BlockId, doubt: Doubt) -> Failure {
        let reuse = match doubt {
            Doubt::Counted => Reuse::Shared,
            _ if self.purpose.is_entry() => Reuse::InAnEntry,
            _ => Reuse::InAnUpdate,
        };
        Failure::of(*self.extent(group), ErrorKind::AmbiguousReuse { reuse, mapped_by: table.origin_of(id) })
    }
}
