//! Rule 7 for owned arrays, with its table. It decides by addresses and values alone, as the engine must.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::host::*;
use crate::{
    memory::*,
    trades::{Id, LinkId, Trade, Trades},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Copyin,
    Create,
    UpdateDevice,
    Links,
    LinksDiscarding,
    UpdateSelf,
    Copyout,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    NotPresent,
    Unsent,
    WouldDiscard,
    AmbiguousReuse,
    Moved,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub range: Range<usize>,
    pub words: Vec<usize>,
    /// What the host held at the last transfer.
    pub samples: Vec<usize>,
    /// Its address holds new data, and only old links still lead to it.
    pub is_orphan: bool,
    /// The allocation whose values it holds. No decision depends on it.
    pub allocation: usize,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub host: Host,
    pub counts: [usize; ROOTS],
    /// Where each member leads on the device: a block, and how much of it.
    pub links: BTreeMap<usize, (Id, usize)>,
    pub blocks: BTreeMap<Id, Block>,
    pub trades: Trades,
    last_id: Id,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Moved,
    New,
}

fn link_of(member: usize) -> LinkId {
    (root_of(member), member)
}

impl Model {
    pub fn new() -> Self {
        let (counts, links, blocks, trades, last_id) = Default::default();
        Self { host: Host::new(), counts, links, blocks, trades, last_id }
    }

    /// Rule 10: a refused call changes nothing.
    pub fn call(&mut self, verb: Verb, root: usize) -> Result<(), Refusal> {
        let before = self.clone();
        self.try_call(verb, root).inspect_err(|_| *self = before)?;
        self.trades.settle(|&(root, _)| self.counts[root] == 0);
        self.blocks.retain(|&id, _| self.trades.keeps(id) || self.links.values().any(|link| link.0 == id));
        Ok(())
    }

    fn try_call(&mut self, verb: Verb, root: usize) -> Result<(), Refusal> {
        match (verb, self.counts[root]) {
            (Verb::Copyin | Verb::Create, count) => {
                self.counts[root] += 1;
                return if count == 0 { self.relink(verb, root) } else { Ok(()) };
            }
            (Verb::Copyout, 0) if self.has_taken_over(root) => return Err(Refusal::Moved),
            (Verb::Copyout | Verb::Delete, 0) => {}
            (_, 0) => return Err(Refusal::NotPresent),
            (Verb::Copyout | Verb::Delete, 2..) => self.counts[root] -= 1,
            (Verb::Copyout | Verb::Delete, _) => {
                if verb == Verb::Copyout {
                    self.verify(root)?;
                    let due = Vec::from_iter(members(root).filter(|&member| !self.has_another_writer(member)));
                    due.into_iter().for_each(|member| self.download(member));
                }
                self.counts[root] = 0;
                self.links.retain(|&member, _| root_of(member) != root);
            }
            (Verb::UpdateSelf, _) => {
                self.verify(root)?;
                members(root).for_each(|member| self.download(member));
            }
            (Verb::UpdateDevice, _) => {
                self.relink(verb, root)?;
                members(root).for_each(|member| self.upload(member));
            }
            (Verb::Links | Verb::LinksDiscarding, _) => self.relink(verb, root)?,
        }
        Ok(())
    }

    /// The block that has the address of a place.
    pub fn block_at(&self, place: usize) -> Option<Id> {
        self.blocks.iter().find(|(_, block)| !block.is_orphan && block.range.contains(&place)).map(|(&id, _)| id)
    }

    /// The members whose recorded links lead to a block.
    fn owners(&self, id: Id) -> Vec<usize> {
        self.links.iter().filter(|(_, link)| link.0 == id).map(|(&member, _)| member).collect()
    }

    pub fn is_unchanged(&self, member: usize) -> bool {
        match (self.links.get(&member), self.host.range(member)) {
            (Some(&(id, length)), Some(range)) => self.block_at(range.start) == Some(id) && range.len() == length,
            (link, range) => link.is_none() && range.is_none(),
        }
    }

    fn verify(&self, root: usize) -> Result<(), Refusal> {
        if members(root).all(|member| self.is_unchanged(member)) { Ok(()) } else { Err(Refusal::Unsent) }
    }

    fn has_taken_over(&self, root: usize) -> bool {
        members(root).filter_map(|member| self.host.range(member)).any(|range| {
            self.block_at(range.start)
                .is_some_and(|id| covers(&self.blocks[&id].range, &range) && !self.owners(id).is_empty())
        })
    }

    fn has_another_writer(&self, member: usize) -> bool {
        let Some(&(id, _)) = self.links.get(&member) else { return false };
        self.owners(id).into_iter().any(|other| {
            root_of(other) != root_of(member)
                && self.links[&other].1 == self.blocks[&id].range.len()
                && !self.trades.is_outdated(link_of(other))
                && members(root_of(other))
                    .filter_map(|own| self.host.range(own))
                    .any(|now| self.blocks[&id].range.contains(&now.start))
        })
    }

    fn upload(&mut self, member: usize) {
        let Some(Array { range, allocation }) = self.host.arrays[member].clone() else { return };
        let block = self.blocks.get_mut(&self.links[&member].0).unwrap();
        block.words[..range.len()].copy_from_slice(&self.host.values[range.clone()]);
        block.samples[..range.len()].copy_from_slice(&self.host.values[range]);
        block.allocation = allocation;
    }

    fn download(&mut self, member: usize) {
        let Some(range) = self.host.range(member) else { return };
        let block = self.blocks.get_mut(&self.links[&member].0).unwrap();
        block.samples[..range.len()].copy_from_slice(&block.words[..range.len()]);
        self.host.values[range.clone()].copy_from_slice(&block.words[..range.len()]);
    }

    /// The table of rule 7, for the first `length` words of a block that has changed hands.
    fn verdict(&self, verb: Verb, block: &Block, length: usize, is_replaced: bool) -> Result<Verdict, Refusal> {
        let host = &self.host.values[block.range.start..][..length];
        let (device, samples) = (&block.words[..length], &block.samples[..length]);
        let unchanged = Vec::from_iter(host.iter().zip(samples).filter(|(now, then)| now == then).map(|pair| *pair.0));
        let (changed, has_results) = (length - unchanged.len(), device != samples);
        let keeps_a_value = unchanged.iter().any(|&word| word != 0);
        match (verb, changed) {
            (Verb::UpdateDevice, _) => Ok(Verdict::Moved),
            _ if 2 * changed > length => Ok(Verdict::New),
            (Verb::Create, _) => Ok(Verdict::Moved),
            (Verb::Links, 1..) if keeps_a_value && !is_replaced => Ok(Verdict::Moved),
            (Verb::Links, 1..) => Err(Refusal::AmbiguousReuse),
            (Verb::Copyin, _) | (_, 1..) if has_results => Err(Refusal::AmbiguousReuse),
            (Verb::Copyin, _) | (_, 1..) => Ok(Verdict::New),
            _ if is_replaced && has_results && host.iter().all(|&word| word == host[0]) => Err(Refusal::AmbiguousReuse),
            _ => Ok(Verdict::Moved),
        }
    }

    /// Whether a former owner of a block has a new array, as the update of `root` sees it.
    fn has_a_new_array(&self, owner: usize, root: usize) -> bool {
        self.host.range(owner).is_some_and(|range| match self.block_at(range.start) {
            Some(id) => root_of(owner) == root && self.blocks[&id].range != range,
            None => true,
        })
    }

    /// Finds the block that a member's new link takes over, if any. One that holds other data loses its address.
    fn take_over(&self, verb: Verb, member: usize, cut: &[usize]) -> Result<Option<(Id, Verdict)>, Refusal> {
        let Some(range) = self.host.range(member) else { return Ok(None) };
        let Some(id) = self.block_at(range.start) else { return Ok(None) };
        let (block, owners) = (&self.blocks[&id], self.owners(id));
        let is_kept = self.trades.keeps(id) || owners.iter().any(|owner| !cut.contains(owner));
        if range.len() > block.range.len() || (range.len() < block.range.len() && !is_kept) {
            return Ok(Some((id, Verdict::New)));
        }
        let is_replaced = owners.iter().any(|&owner| self.has_a_new_array(owner, root_of(member)));
        let own = || members(root_of(member));
        let is_reached = |id: Id| {
            own()
                .filter_map(|own| self.host.range(own))
                .any(|now| covers(&self.blocks[&id].range, &now) && !self.blocks[&id].is_orphan)
        };
        let is_meant = verb == Verb::LinksDiscarding
            && owners.iter().any(|owner| cut.contains(owner) && self.host.range(*owner).is_none())
            && cut.iter().filter_map(|member| self.links.get(member)).all(|link| is_reached(link.0));
        let verdict = self.verdict(verb, block, range.len(), is_replaced || is_meant)?;
        // If both sides hold the same values either answer is right, and only a block with one link is replaced.
        let is_same = block.words[..range.len()] == self.host.values[range.clone()];
        let is_alone = block.range == range && owners.len() + usize::from(self.trades.keeps(id)) == 1;
        Ok(Some((id, if verb == Verb::Copyin && is_same && !is_alone { Verdict::Moved } else { verdict })))
    }

    /// Gives the device a root's current links.
    fn relink(&mut self, verb: Verb, root: usize) -> Result<(), Refusal> {
        let changed = Vec::from_iter(members(root).filter(|&member| !self.is_unchanged(member)));
        let found: Result<Vec<_>, _> = changed.iter().map(|&member| self.take_over(verb, member, &changed)).collect();
        let found = found?;
        let let_go = Vec::from_iter(changed.iter().filter_map(|member| self.links.remove(member)).map(|link| link.0));
        let (mut outdated, mut claimed) = (BTreeSet::new(), Vec::new());
        for (&member, found) in changed.iter().zip(found) {
            let Some(Array { range, allocation }) = self.host.arrays[member].clone() else { continue };
            if let Some((id, Verdict::Moved)) = found {
                outdated.extend(self.owners(id).into_iter().map(link_of));
                self.links.insert(member, (id, range.len()));
                claimed.push(id);
                continue;
            }
            found.into_iter().for_each(|(id, _)| self.blocks.get_mut(&id).unwrap().is_orphan = true);
            let samples = self.host.values[range.clone()].to_vec();
            let words = if verb == Verb::Create { vec![POISON; range.len()] } else { samples.clone() };
            self.last_id += 1;
            self.links.insert(member, (self.last_id, range.len()));
            self.blocks.insert(self.last_id, Block { range, words, samples, is_orphan: false, allocation });
        }
        claimed.sort_by_key(|id| self.blocks[id].range.start);

        let is_cut = |link: &LinkId| changed.contains(&link.1);
        let vanished = let_go.into_iter().filter(|&id| self.owners(id).is_empty() && !self.trades.keeps(id));
        let (mut intact, reused): (Vec<_>, Vec<_>) = vanished.partition(|id| !self.blocks[id].is_orphan);
        let is_taken = |id: Id| self.links.values().any(|&link| link == (id, self.blocks[&id].range.len()));
        let unclaimed = Vec::from_iter(self.trades.unclaimed(is_cut).into_iter().filter(|&(id, _)| !is_taken(id)));
        let continued = self.trades.continued(&claimed, is_cut);
        let goes_on = !outdated.is_empty() || continued.is_some();
        let is_any_at_stake = !intact.is_empty() || unclaimed.iter().any(|&(_, is_protected)| is_protected);
        if verb == Verb::Links && (!reused.is_empty() || (is_any_at_stake && !goes_on)) {
            return Err(Refusal::WouldDiscard);
        }
        intact.extend(unclaimed.into_iter().map(|(id, _)| id));
        let kept = intact.into_iter().filter(|_| goes_on).collect();
        self.trades.settle(is_cut);
        claimed.into_iter().for_each(|id| self.trades.claim(id));
        self.trades.open(Trade { outdated, kept, is_protected: verb == Verb::Links }, continued);
        Ok(())
    }
}
