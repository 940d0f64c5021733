//! Rule 7: making the device's graph the host's, and the blocks that change hands on the way.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::*;
use crate::trades::Trade;

/// An update takes a chain of so many links to be held, even if it goes round a cycle.
const LEVELS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Copyin,
    Create,
    Update,
    Links,
    LinksDiscarding,
}

impl Purpose {
    fn is_entry(self) -> bool {
        matches!(self, Self::Copyin | Self::Create)
    }
}

/// The host's graph under some words of a root.
struct Graph {
    root: Range<usize>,
    /// The root and all below it, each with the words that are followed.
    objects: Vec<(Range<usize>, Vec<usize>)>,
    /// The blocks that these need.
    extents: Vec<Range<usize>>,
}

impl Graph {
    fn extent(&self, object: &Range<usize>) -> &Range<usize> {
        self.extents.iter().find(|extent| covers(extent, object)).unwrap()
    }
}

/// What the new links of a graph turn out to lead to.
#[derive(Default)]
struct Findings {
    /// Blocks whose addresses hold new data.
    reused: BTreeSet<Id>,
    /// Present blocks that new links lead to.
    claimed: BTreeSet<Id>,
    /// Other roots' links to blocks that have changed hands, with those blocks.
    outdated: BTreeMap<LinkId, Id>,
}

impl Model {
    /// Makes the device's graph under some `words` of `root` the host's.
    pub(super) fn relink(&mut self, root: &Range<usize>, words: &[usize], purpose: Purpose) -> Result<(), Refusal> {
        let below = self.below(root, words);
        let all = [&below[..], std::slice::from_ref(root)].concat();
        let followed = |object: &Range<usize>| if below.contains(object) { POINTERS } else { words }.to_vec();
        let objects = all.iter().map(|object| (object.clone(), followed(object))).collect();
        let graph = Graph { root: root.clone(), objects, extents: merged(all) };

        let Findings { reused, claimed, outdated } = self.find_changes_of_hands(&graph, purpose);
        reused.iter().for_each(|&id| self.block(id).is_orphan = true);
        let (cut, only_kept) = (self.cut(&graph), self.dead(|_| false));
        let is_widened = |(object, _): &(Range<usize>, _)| {
            self.holder(graph.extent(object)).is_none()
                && self.holder(object).is_some_and(|id| !only_kept.contains(&id))
        };
        if purpose.is_entry() && graph.objects.iter().any(is_widened) {
            return Err(Refusal::Overlap);
        }
        cut.keys().for_each(|(id, word)| _ = self.block(*id).links.remove(word));
        let outdated = outdated.into_iter().filter(|(_, id)| !reused.contains(id)).map(|(link, _)| link).collect();
        let mut claimed = Vec::from_iter(claimed.difference(&reused).copied());
        claimed.sort_by_key(|id| self.blocks[id].range.start);
        let continued = self.trades.continued(&claimed, |link| cut.contains_key(link));
        let trade = self.let_go(&graph, &cut, (outdated, continued), purpose)?;
        self.add_blocks(&graph, (&cut, &only_kept), purpose)?;
        self.add_links(&graph);

        let is_update = !purpose.is_entry();
        if is_update && self.dead(|id| self.trades.keeps(id)).contains(&self.require(root)?) {
            return Err(Refusal::InvalidArgument);
        }
        self.trades.settle(|link| cut.contains_key(link));
        claimed.into_iter().for_each(|id| self.trades.claim(id));
        self.trades.open(trade, continued);
        Ok(())
    }

    /// Whether the link in a `word` of a present object is recorded as it is today.
    fn is_unchanged(&self, graph: &Graph, id: Id, word: usize) -> bool {
        let (block, today) = (&self.blocks[&id], self.host_links(&self.blocks[&id].range));
        block.links.get(&word).is_some_and(|(target, then)| {
            today.get(&word) == Some(then) && self.holder(graph.extent(then)) == Some(*target)
        })
    }

    /// The recorded links that go, with their targets.
    fn cut(&self, graph: &Graph) -> BTreeMap<LinkId, Id> {
        let mut cut = BTreeMap::new();
        for (id, words) in graph.objects.iter().filter_map(|(object, words)| Some((self.holder(object)?, words))) {
            for (&word, &(target, _)) in &self.blocks[&id].links {
                if words.contains(&word) && !self.is_unchanged(graph, id, word) {
                    cut.insert((id, word), target);
                }
            }
        }
        cut
    }

    /// Whether the host still holds a chain of recorded links to a block from an entry. For an update, which knows some
    /// `reached` blocks, one from those or of [`LEVELS`] links will do.
    pub(super) fn is_held(&self, id: Id, is_gone: impl Fn(&LinkId) -> bool, reached: Option<&BTreeSet<Id>>) -> bool {
        let holders = |id: Id| {
            let recorded = self.links_to(id).into_iter().filter(|link| !is_gone(link)).map(|link| link.0);
            recorded.filter(move |&holder| self.still_points(holder, id))
        };
        let mut level = BTreeSet::from([id]);
        for _ in 0..if reached.is_some() { LEVELS } else { self.blocks.len() } {
            level = level.into_iter().flat_map(holders).collect();
            if level
                .iter()
                .any(|id| self.blocks[id].counts != Counts::default() || reached.is_some_and(|set| set.contains(id)))
            {
                return true;
            }
        }
        reached.is_some() && !level.is_empty()
    }

    /// Looks at the blocks that new links lead to, parents before children: all links of a new object are new.
    fn find_changes_of_hands(&mut self, graph: &Graph, purpose: Purpose) -> Findings {
        let (cut, mut findings, mut seen) = (self.cut(graph), Findings::default(), BTreeSet::new());
        let reached = BTreeSet::from_iter(graph.extents.iter().filter_map(|extent| self.holder(extent)));
        loop {
            let mut targets = Vec::new();
            for (object, words) in &graph.objects {
                let id = self.holder(object).filter(|id| !findings.reused.contains(id));
                for (word, target) in self.host_links(object) {
                    if words.contains(&word) && !id.is_some_and(|id| self.is_unchanged(graph, id, word)) {
                        targets.push(graph.extent(&target));
                    }
                }
            }
            findings.claimed.extend(targets.iter().filter_map(|extent| self.holder(extent)));
            targets.extend(purpose.is_entry().then(|| graph.extent(&graph.root)));
            targets.retain(|extent| seen.insert(extent.start));
            if targets.is_empty() {
                return findings;
            }
            let reused = findings.reused.clone();
            let reached = &reached - &reused;
            let is_gone = |link: &LinkId| cut.contains_key(link) || reused.contains(&link.0);
            for extent in targets {
                let Some(id) = self.holder(extent).filter(|id| !reused.contains(id)) else { continue };
                let (block, links) = (&self.blocks[&id], self.links_to(id));
                let has_other_links = self.trades.keeps(id) || links.iter().any(|link| !cut.contains_key(link));
                // If only a part is wanted of a block that nothing else keeps, the block simply vanishes.
                if block.counts != Counts::default()
                    || (!has_other_links && block.range != *extent)
                    || self.is_held(id, is_gone, (!purpose.is_entry()).then_some(&reached))
                {
                    continue;
                }
                let is_outdated = |link: &LinkId| !(is_gone(link) || (purpose.is_entry() && reached.contains(&link.0)));
                findings.outdated.extend(links.into_iter().filter(is_outdated).map(|link| (link, id)));
                if purpose != Purpose::Update && self.either() {
                    findings.reused.insert(id);
                }
            }
        }
    }

    /// Removes the blocks that have vanished with the `cut` links, but for those that the returned trade keeps.
    fn let_go(
        &mut self,
        graph: &Graph,
        cut: &BTreeMap<LinkId, Id>,
        (mut outdated, continued): (BTreeSet<LinkId>, Option<LinkId>),
        purpose: Purpose,
    ) -> Result<Trade, Refusal> {
        let inhabited = BTreeSet::from_iter(graph.extents.iter().filter_map(|extent| self.holder(extent)));
        let is_wanted = |id: Id| inhabited.contains(&id) && graph.extents.contains(&self.blocks[&id].range);
        let dead = self.dead(|id| is_wanted(id) || self.trades.keeps(id));
        let mut unclaimed = self.trades.unclaimed(|link| cut.contains_key(link));
        unclaimed.retain(|&(id, _)| !is_wanted(id));
        let going =
            self.dead(|id| is_wanted(id) || (self.trades.keeps(id) && unclaimed.iter().all(|kept| kept.0 != id)));
        outdated.retain(|(holder, _)| !going.contains(holder));

        let mut kept = BTreeSet::new();
        if !outdated.is_empty() || continued.is_some() {
            let overlapped = BTreeSet::from_iter(graph.extents.iter().flat_map(|extent| self.touching(extent)));
            let is_intact = |id: &Id| !overlapped.contains(id) && !self.blocks[id].is_orphan;
            kept.extend(cut.values().copied().filter(|id| dead.contains(id) && is_intact(id)));
            kept.extend(unclaimed.drain(..).map(|(id, _)| id));
        }
        let stays = |id: Id| is_wanted(id) || self.trades.keeps(id) || kept.contains(&id);
        if purpose == Purpose::Links && !self.dead(|id| stays(id) && !unclaimed.contains(&(id, true))).is_empty() {
            return Err(Refusal::WouldDiscard);
        }
        self.remove(self.dead(stays));
        Ok(Trade { outdated, kept, is_protected: purpose == Purpose::Links })
    }

    fn add_blocks(
        &mut self,
        graph: &Graph,
        (cut, only_kept): (&BTreeMap<LinkId, Id>, &BTreeSet<Id>),
        purpose: Purpose,
    ) -> Result<(), Refusal> {
        let inhabited: Vec<_> = graph.extents.iter().filter_map(|extent| self.holder(extent)).collect();
        for extent in &graph.extents {
            if self.holder(extent).is_some() {
                continue;
            }
            for id in self.touching(extent) {
                let is_unlinked = cut.values().any(|&target| target == id) || only_kept.contains(&id);
                if !is_unlinked || inhabited.contains(&id) || self.blocks[&id].counts != Counts::default() {
                    return Err(Refusal::Overlap);
                }
                self.block(id).is_orphan = true;
            }
            self.last_id += 1;
            let block = Block { range: extent.clone(), words: vec![POISON; extent.len()], ..Block::default() };
            self.blocks.insert(self.last_id, block);
            if purpose != Purpose::Create || extent.start < ARRAYS.start {
                self.copy(Direction::Up, extent);
            }
        }
        Ok(())
    }

    fn add_links(&mut self, graph: &Graph) {
        for (object, words) in graph.objects.iter().filter(|(object, _)| object.start < ARRAYS.start) {
            let id = self.holder(object).unwrap();
            if words.contains(&CURSOR) {
                self.block(id).cursor = self.pointee(object.start + CURSOR);
            }
            for (word, range) in self.host_links(object).into_iter().filter(|(word, _)| words.contains(word)) {
                let target = self.holder(&range).unwrap();
                self.block(id).links.insert(word, (target, range));
            }
        }
    }
}
