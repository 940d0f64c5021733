//! Gathers a survey's objects that overlap each other or the table into groups, and finds where each belongs.
//!
//! Most objects overlap nothing. They are *loners*: each becomes one new block.

use std::{
    ops::Range,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use super::sort::{self, Cluster};
use crate::{
    describe::{Flow, Object, Type},
    error::Outcome,
    intervals,
    table::{Block, BlockId, Presence, Table},
    walk::Survey,
    workers::Workers,
};

/// Where a group belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    /// In a new block.
    New,
    /// It is this block: the same address, length and type.
    Same(BlockId),
    Inside(BlockId),
    /// It overlaps blocks that it cannot be part of. They must go.
    Contested,
}

/// Objects that overlap, or a single one that touches the table.
pub(super) struct Group {
    /// Where its members are in the order.
    places: Range<usize>,
    /// All that the members cover, with the union of their flows.
    pub extent: Object,
    /// The member met first, whose turn decides where a new block is placed.
    pub founder: u32,
    pub home: Home,
    /// A member has a description.
    pub is_described: bool,
    /// Every member is simply all of it.
    pub is_uniform: bool,
}

impl Group {
    pub(super) fn present_block(&self) -> Option<BlockId> {
        match self.home {
            Home::Same(id) | Home::Inside(id) => Some(id),
            Home::New | Home::Contested => None,
        }
    }
}

pub(super) struct Groups {
    /// Every object by address, numbered from `first`.
    order: Vec<BlockId>,
    first: usize,
    /// By address.
    pub groups: Vec<Group>,
    /// For each object, its group's position plus one, or zero. Empty if all are loners.
    membership: Vec<AtomicU32>,
}

impl Groups {
    /// The groups of some objects, which are a survey's blocks from `first` on.
    pub(super) fn of((objects, first): (&[Block], usize), table: &Table, workers: &Workers) -> Outcome<Self> {
        let (order, found) =
            sort::by_address((objects, first), table, workers, |cluster| group(objects, cluster, table));
        let mut groups = Vec::with_capacity(found.iter().map(Vec::len).sum());
        for group in found.into_iter().flatten() {
            groups.push(group?);
        }

        let membership: Vec<AtomicU32> = bytemuck::zeroed_vec(if groups.is_empty() { 0 } else { objects.len() });
        workers.map(workers.split(membership.len()), |stretch| {
            let earlier = groups.partition_point(|group: &Group| group.places.end <= stretch.start);
            let near = groups[earlier..].iter().take_while(|group| group.places.start < stretch.end);
            for (group, number) in near.zip(earlier as u32 + 1..) {
                let members = &order[intervals::intersection(&group.places, &stretch)];
                members.iter().for_each(|member| membership[member.index() - first].store(number, Relaxed));
            }
        });
        Ok(Self { order, first, groups, membership })
    }

    /// The `new` blocks by address, given the block of each object. With no `homes`, the objects are the blocks.
    pub(super) fn take_order(&mut self, homes: &[BlockId], new: &Range<usize>, workers: &Workers) -> Vec<BlockId> {
        if homes.is_empty() {
            return std::mem::take(&mut self.order);
        }
        let mut ids = workers.tabulate(self.order.len(), |place| homes[self.order[place].index() - self.first]);
        if !self.groups.is_empty() {
            ids.retain(|id| new.contains(&id.index()));
            ids.dedup();
        }
        ids
    }

    /// The position of an object's group, or `None` for a loner.
    #[inline]
    pub(super) fn position_of(&self, object: usize) -> Option<usize> {
        (self.membership.get(object)?.load(Relaxed) as usize).checked_sub(1)
    }

    #[inline]
    pub(super) fn group_of(&self, object: usize) -> Option<&Group> {
        self.position_of(object).map(|position| &self.groups[position])
    }

    pub(super) fn members(&self, group: &Group) -> impl Iterator<Item = usize> + Clone + use<'_> {
        self.order[group.places.clone()].iter().map(|member| member.index() - self.first)
    }

    /// For each group, whether it is present and may have several owners, or is reached through present groups from one
    /// such.
    pub(super) fn with_present_owners(&self, survey: &Survey) -> Vec<bool> {
        let is_present = |position: usize| self.groups[position].present_block().is_some();
        let is_shared = |position: usize| !self.groups[position].extent.flow.intersects(Flow::UNIQUE | Flow::SOLE);
        let mut found = Vec::from_iter((0..self.groups.len()).map(|group| is_present(group) && is_shared(group)));
        let mut pending = Vec::from_iter((0..found.len()).filter(|&group| found[group]));
        while let Some(owner) = pending.pop() {
            let marks = self.members(&self.groups[owner]).flat_map(|member| survey.marks(member));
            let targets = marks.filter_map(|&mark| self.position_of(survey.reach(mark)?.0));
            pending.extend(targets.filter(|&group| is_present(group) && !std::mem::replace(&mut found[group], true)));
        }
        found
    }
}

fn group(objects: &[Block], cluster: Cluster<'_>, table: &Table) -> Outcome<Group> {
    let Cluster { places, keys, range, presence } = cluster;
    let members = || keys.iter().map(|key| objects[key.object as usize].surveyed_object());
    let founder = keys.iter().map(|key| key.object).min().unwrap_or_default();
    let bytes = range.end - range.start;

    // The block takes the type of a member that covers it, a described one if possible; else of them all, if they agree.
    let foremost = members().take_while(|member| member.address == range.start);
    let mut covering = foremost.filter(|member| member.host_range() == range).map(|member| member.element);
    let best = covering.clone().find(|element| element.is_walked()).or_else(|| covering.next());
    let element = best.unwrap_or_else(|| {
        let first = objects[founder as usize].element;
        let is_in_step = |member: Object| (member.address - range.start).is_multiple_of(first.host_size);
        if members().all(|member| member.element == first && is_in_step(member)) { first } else { Type::bytes() }
    });
    let mut extent = Object::new(range.start, bytes / element.host_size, element, Flow::FROZEN);
    let (mut is_described, mut is_uniform) = (false, true);
    for member in members() {
        is_described |= member.element.is_walked();
        is_uniform &= member.is(extent.address, extent.count, element) && member.displacement() == 0;
        if extent.offset_of(&member).is_none() {
            return Err(super::inside_a_mirror(&member, extent.element));
        }
        // It is frozen only if every way that leads back to the host is.
        let thaws = member.flow.contains(Flow::RETURNED) && !member.flow.contains(Flow::FROZEN);
        extent.flow = (extent.flow | (member.flow - Flow::FROZEN - Flow::ASKED)).asking(member.flow.asked_alignment());
        extent.flow -= if thaws { Flow::FROZEN } else { Flow::empty() };
    }

    let home = match presence {
        Presence::Absent => Home::New,
        Presence::Inside(id) if extent.is(table[id].host, table[id].count, table[id].element) => Home::Same(id),
        Presence::Inside(id) if table[id].offset_of(&extent).is_some() => Home::Inside(id),
        Presence::Inside(_) | Presence::Overlaps(_) => Home::Contested,
    };
    Ok(Group { places, extent, founder, home, is_described, is_uniform })
}
