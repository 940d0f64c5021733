//! Decides what a survey means for the table (rule 7).

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{
    blend::{self, Draft},
    group::{Group, Groups, Home},
    revise::{Revision, revise},
    take::{self, Site},
};
use crate::{
    ErrorKind,
    backend::Backend,
    describe::{Flow, Object},
    error::{Failure, Outcome},
    table::{Block, BlockId, BlockSet, Place, Presence, Status, Table, TradeNumber, Unclaimed},
    walk::{Scope, Survey, Walk},
    workers::Workers,
};

/// Why the graph was surveyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Copyin,
    Create,
    Update,
    Links,
    LinksDiscarding,
}

impl Purpose {
    pub(super) fn is_entry(self) -> bool {
        matches!(self, Self::Copyin | Self::Create)
    }
}

/// What must change. The table is as it was, unless the plan finds no present blocks: it may then have appended its own,
/// and must be applied.
#[must_use]
pub(crate) struct Plan<'a> {
    pub(super) survey: Survey,
    pub(super) site: Site,
    pub(super) scope: &'a Scope,
    pub(super) groups: Groups,
    pub(super) revisions: Vec<Revision>,
    /// For each group, the marks of its new block, and whether they are mixed.
    pub(super) drafts: Vec<(Vec<Draft>, bool)>,
    /// Blocks that nothing reaches any more.
    pub(crate) dead: BlockSet,
    /// Blocks whose host memory has been reused, although other links still lead to them.
    pub(super) stale: BlockSet,
    /// Windows of present blocks that get the host's values although this is no update of them.
    pub(super) resent: Vec<(BlockId, Range<usize>)>,
    /// Blocks of which nothing was asked for until now, and the windows that it asks for of those and others like them.
    pub(super) woken: (Vec<BlockId>, Vec<(BlockId, Range<usize>)>),
    /// Present blocks that new links lead to.
    pub(super) claimed: Vec<BlockId>,
    /// Recorded links that the host has let go of and that this call does not reach, each with its target.
    pub(super) outdated: Vec<(Place, BlockId)>,
    /// Blocks that would be dead, but may have gone to the holders of those links.
    pub(super) spared: BlockSet,
    /// An earlier trade that they may be part of.
    pub(super) continued: Option<TradeNumber>,
    /// The survey's counts of links hold for the new blocks.
    pub(super) keeps_links: bool,
    pub(super) purpose: Purpose,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        walk: &mut Walk<'_>,
        scope: &'a Scope,
        purpose: Purpose,
        table: &mut Table,
        backend: &dyn Backend,
    ) -> Outcome<Self> {
        let (survey, groups, site) = take::survey(walk, scope, purpose, table)?;
        let (
            workers,
            (revisions, drafts, dead, stale, resent, woken, claimed, outdated, spared, continued, keeps_links),
        ) = (walk.workers, Default::default());
        let mut plan = Self {
            survey,
            site,
            scope,
            groups,
            revisions,
            drafts,
            dead,
            stale,
            resent,
            woken,
            claimed,
            outdated,
            spared,
            continued,
            keeps_links,
            purpose,
        };
        if !purpose.is_entry() {
            plan.require_present_starts(table)?;
        }
        if !plan.groups.groups.is_empty() {
            plan.find_stale(table);
            plan.find_revisions(table, workers)?;
            let known_stale = plan.stale.len();
            plan.tell_reuse(walk, table, backend)?;
            if plan.stale.len() > known_stale {
                plan.find_revisions(table, workers)?;
            }
            plan.find_dead(table, workers)?;
            plan.refuse_widening(table)?;
            plan.settle_homes(table)?;
            plan.find_unsent(table);
            plan.draft_new_blocks(workers)?;
        }
        Ok(plan)
    }

    pub(crate) fn finds_present_blocks(&self) -> bool {
        self.groups.groups.iter().any(|group| group.present_block().is_some())
    }

    /// Whether a block loses its host memory although recorded links still lead to it.
    pub(crate) fn leaves_orphans(&self) -> bool {
        self.stale.ids().any(|id| !self.dead.contains(id))
    }

    /// The surveyed objects that keep the values which they have on the device, each with its block.
    pub(crate) fn present_objects(&self) -> impl Iterator<Item = (BlockId, Object)> {
        let resent: BlockSet = self.resent.iter().map(|&(id, _)| id).collect();
        let present = self.groups.groups.iter().filter_map(|group| Some((group.present_block()?, group)));
        present
            .filter(move |&(id, _)| !resent.contains(id))
            .flat_map(move |(id, group)| self.groups.members(group).map(move |member| (id, self.survey.object(member))))
    }

    /// The present blocks whose marks will change.
    pub(super) fn revised(&self) -> impl Iterator<Item = BlockId> {
        self.revisions.iter().map(|revision| revision.block)
    }

    /// An update starts in present blocks. One of its links may have grown around a start, and made its group contested.
    fn require_present_starts(&self, table: &Table) -> Outcome<()> {
        let contested = (0..self.scope.starts.len())
            .filter_map(|start| self.groups.group_of(start))
            .find(|group| group.present_block().is_none());
        let in_the_way = contested.and_then(|group| Some((group, table.touching(group.extent.host_range()).next()?)));
        in_the_way.map_or(Ok(()), |(group, id)| Err(table.overlap(&group.extent, id)))
    }

    /// Rust allocations never overlap, so one that overlaps another's block proves that the other was freed. And what an
    /// entering root alone owns cannot be on the device already, even at the same address; nor can what its new shared
    /// values own.
    fn find_stale(&mut self, table: &Table) {
        let is_entry = self.purpose.is_entry() && self.survey.object(0).flow.contains(Flow::SOLE);
        let has_present_owner = if is_entry { self.groups.with_present_owners(&self.survey) } else { Vec::new() };
        let proves_reuse = |&(position, group): &(usize, &Group)| match group.home {
            Home::New => false,
            _ if is_entry && group.extent.flow.contains(Flow::SOLE) => true,
            Home::Same(_) => is_entry && !has_present_owner[position],
            Home::Inside(_) | Home::Contested => group.extent.flow.contains(Flow::ALLOCATION),
        };
        let reusing = self.groups.groups.iter().enumerate().filter(proves_reuse);
        let overlapped = reusing.flat_map(|(_, group)| table.touching(group.extent.host_range()));
        self.stale = overlapped
            .filter(|&id| table[id].status & (Status::ALLOCATION | Status::ENTERED) == Status::ALLOCATION)
            .collect();
    }

    /// Compares the groups with their blocks, once those in stale blocks are known to need new ones.
    fn find_revisions(&mut self, table: &Table, workers: &Workers) -> Outcome<()> {
        for group in &mut self.groups.groups {
            if group.present_block().is_some_and(|id| self.stale.contains(id)) {
                group.home = Home::New;
            }
        }
        let by_block = self.groups.groups.chunk_by(|a, b| a.present_block() == b.present_block());
        let by_block: Vec<_> = by_block.filter_map(|groups| Some((groups[0].present_block()?, groups))).collect();
        let inputs = (&self.survey, self.scope, &self.groups);
        let found = workers.map(workers.split_heavy(by_block.len()), |task| {
            by_block[task].iter().filter_map(|&(id, groups)| revise(inputs, table, id, groups).transpose()).collect()
        });
        self.revisions = found.into_iter().collect::<Outcome<Vec<Vec<_>>>>()?.into_iter().flatten().collect();
        Ok(())
    }

    fn find_dead(&mut self, table: &Table, workers: &Workers) -> Outcome<()> {
        let removed = self.revisions.iter().flat_map(|revision| &revision.removed).copied();
        let cut: FxHashSet<_> =
            removed.filter(|&position| table.target(table.marks.items[position]).is_some()).collect();
        if cut.is_empty() {
            return Ok(());
        }
        // A block that the host still reaches as it is keeps its storage, whichever link reaches it now.
        let is_kept =
            |group: &&Group| matches!(group.home, Home::Same(_)) || (group.founder as usize) < self.scope.starts.len();
        let kept: BlockSet = self.groups.groups.iter().filter(is_kept).filter_map(Group::present_block).collect();
        let dead_without = |lost: &[BlockId], spared: &BlockSet| {
            let is_kept =
                |id, block: &Block| block.status.contains(Status::ENTERED) || kept.contains(id) || spared.contains(id);
            table.collect_losing(lost, &[], &cut, is_kept, workers)
        };
        let mut dead = dead_without(&[], &self.spared);
        let (mut unclaimed, continued) = table.trades.after(self.cut_places(table), &self.claimed);
        self.continued = continued;
        unclaimed.retain(|&(id, _)| !kept.contains(id));
        if !self.outdated.is_empty() {
            // No update will come for a link whose holder is about to go.
            let ended = Vec::from_iter(unclaimed.iter().map(|&(id, _)| id));
            let going = if ended.is_empty() { &dead } else { &dead_without(&ended, &self.spared) };
            self.outdated.retain(|&((holder, _), _)| !going.contains(holder));
        }
        if !self.outdated.is_empty() || continued.is_some() {
            // What the survey reaches only a part of, or finds reused, has gone nowhere.
            let inhabited: BlockSet =
                self.groups.groups.iter().flat_map(|group| table.touching(group.extent.host_range())).collect();
            let let_go = cut.iter().filter_map(|&position| table.target(table.marks.items[position]));
            let is_whole = |&id: &BlockId| {
                !inhabited.contains(id) && !self.stale.contains(id) && !table[id].status.contains(Status::ORPHANED)
            };
            let let_go = let_go.filter(|&id| dead.contains(id)).filter(is_whole);
            self.spared = let_go.chain(unclaimed.drain(..).map(|(id, _)| id)).collect();
            dead = dead_without(&[], &self.spared);
        }
        if self.purpose == Purpose::Links {
            let lost =
                Vec::from_iter(unclaimed.iter().filter(|kept| kept.1 == Unclaimed::Protected).map(|kept| kept.0));
            let going = if lost.is_empty() { &dead } else { &dead_without(&lost, &self.spared) };
            self.refuse_loss(table, going)?;
        }
        self.revisions.retain(|revision| !dead.contains(revision.block));
        self.dead = dead;
        Ok(())
    }

    /// Where the recorded marks lie that go.
    pub(super) fn cut_places(&self, table: &Table) -> impl Iterator<Item = Place> {
        self.revisions.iter().flat_map(move |revision| {
            revision.removed.iter().map(move |&position| (revision.block, table.marks.items[position].offset()))
        })
    }

    /// Dormant data has never gone up, so an entry that is to send it does (rules 2 and 8).
    fn find_unsent(&mut self, table: &mut Table) {
        let (mut known, (woken, asked)) = (Default::default(), &mut self.woken);
        for group in self.groups.groups.iter().filter(|group| group.extent.flow.contains(Flow::SENT)) {
            let Some(id) = group
                .present_block()
                .filter(|&id| if self.purpose.is_entry() { table.may_be_dormant(id) } else { table.may_be_unsent(id) })
            else {
                continue;
            };
            let (offset, has_sections) =
                (table[id].offset_of(&group.extent).unwrap_or_default(), table.sections(id).is_some());
            let (window, is_dormant) = (offset..offset + group.extent.device_bytes(), table.is_dormant(id, &mut known));
            let is_a_section = has_sections && (group.founder as usize) < self.scope.starts.len();
            let is_input = |object: Object| object.flow.contains(Flow::SENT) && !object.comes_back();
            let has_input = || self.groups.members(group).any(|member| is_input(self.survey.object(member)));
            let is_a_gap =
                has_sections && !is_a_section && matches!(self.purpose, Purpose::Links | Purpose::LinksDiscarding);
            if self.purpose == Purpose::Copyin
                || is_a_gap
                || (self.purpose == Purpose::Create && (is_a_section || has_input()))
            {
                let parts = if is_dormant { vec![window.clone()] } else { table.dormant_parts(id, window.clone()) };
                self.resent.extend(parts.into_iter().map(|part| (id, part)));
            }
            if !is_a_section && (is_dormant || table.is_partly_sent(id)) {
                woken.extend((is_dormant || (has_sections && table[id].referrers == 0)).then_some(id));
                asked.push((id, window));
            }
        }
    }

    /// Rule 8: a links update does not drop values that may exist nowhere else.
    fn refuse_loss(&self, table: &Table, dead: &BlockSet) -> Outcome<()> {
        let values = |block: &Block| match block.status.intersects(Status::EXPENDABLE | Status::SHARED) {
            true => 0,
            false => block.device_bytes() - table.marks_of(block).iter().map(|mark| mark.width()).sum::<usize>(),
        };
        let bytes = dead.ids().map(|id| values(&table[id])).sum();
        if bytes == 0 {
            return Ok(());
        }
        let cuts = self.revisions.iter().filter(|revision| !dead.contains(revision.block)).flat_map(|revision| {
            revision.removed.iter().map(|&position| (revision.block, table.marks.items[position]))
        });
        let deadly =
            cuts.filter_map(|(holder, mark)| Some((holder, mark, table.target(mark).filter(|&id| dead.contains(id))?)));
        Err(
            match deadly
                .min_by_key(|&(_, _, id)| (values(&table[id]) == 0, table[id].status.contains(Status::EXPENDABLE)))
            {
                Some((holder, mark, _)) => {
                    Failure::at(table[holder].object(), mark.offset(), ErrorKind::WouldDiscard(bytes))
                }
                None => Failure::of(self.survey.object(0), ErrorKind::WouldDiscard(bytes)),
            },
        )
    }

    /// Rule 2: an entry does not replace a block, and so drop its results, only because it also reaches a wider range.
    fn refuse_widening(&self, table: &mut Table) -> Outcome<()> {
        let contested =
            self.groups.groups.iter().filter(|group| self.purpose.is_entry() && group.home == Home::Contested);
        for (group, member) in contested.flat_map(|group| self.groups.members(group).map(move |member| (group, member)))
        {
            if let Presence::Inside(id) = table.presence(&self.survey.object(member).host_range())
                && !self.stale.contains(id)
                && !table.is_only_kept(id)
            {
                return Err(table.overlap(&group.extent, id));
            }
        }
        Ok(())
    }

    /// Gives new blocks to the groups whose old ones vanish, and refuses what still overlaps.
    fn settle_homes(&mut self, table: &mut Table) -> Outcome<()> {
        if self.dead.is_empty() && self.groups.groups.iter().all(|group| group.home != Home::Contested) {
            return Ok(());
        }
        let removed = self.revisions.iter().flat_map(|revision| &revision.removed);
        let unlinked: BlockSet = removed.filter_map(|&position| table.target(table.marks.items[position])).collect();
        let inhabited: BlockSet = self.groups.groups.iter().filter_map(Group::present_block).collect();
        let mut stale = Vec::new();
        for group in &mut self.groups.groups {
            if group.home == Home::Contested {
                let in_the_way = Vec::from_iter(table.touching(group.extent.host_range()));
                for id in in_the_way.into_iter().filter(|&id| !self.dead.contains(id) && !self.stale.contains(id)) {
                    // This graph has just let go of it for memory that overlaps it, and other roots have yet to follow.
                    // Or all have let go of it, and it was kept in case it had moved.
                    let is_let_go = unlinked.contains(id) || table.is_only_kept(id);
                    if !is_let_go || inhabited.contains(id) || table[id].status.contains(Status::ENTERED) {
                        return Err(table.overlap(&group.extent, id));
                    }
                    stale.push(id);
                }
            }
            if group.present_block().is_none_or(|id| self.dead.contains(id)) {
                group.home = Home::New;
            }
        }
        self.stale = self.stale.ids().chain(stale).collect();
        Ok(())
    }

    fn draft_new_blocks(&mut self, workers: &Workers) -> Outcome<()> {
        let draft = |group: &Group| {
            let mut layers = Vec::new();
            if group.home == Home::New {
                blend::layers((&self.survey, self.scope, &self.groups), group, &group.extent, &mut layers);
            }
            let drafts =
                if layers.is_empty() { Vec::new() } else { blend::blend(&self.survey, &layers, &[], Vec::new())? };
            let is_mixed = blend::is_mixed(&layers, &drafts);
            Ok((drafts, is_mixed))
        };
        let groups = &self.groups.groups;
        let drafts = workers.map(workers.split_heavy(groups.len()), |task| groups[task].iter().map(draft).collect());
        self.drafts = drafts.into_iter().collect::<Outcome<Vec<Vec<_>>>>()?.into_iter().flatten().collect();
        Ok(())
    }
}
