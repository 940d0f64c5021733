//! The rules, written as slowly and plainly as possible: word by word, with a full search for whatever is needed.

mod relink;
mod verbs;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use deepmap::Counts;

use super::{arena::*, steps::*};
use crate::{
    memory::*,
    trades::{Id, LinkId, Trades},
};

/// The words of a node that point.
const POINTERS: &[usize] = &[NEXT, DATA, CURSOR];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Overlap,
    NotPresent,
    Unsent,
    WouldDiscard,
    InvalidArgument,
    AmbiguousReuse,
    Moved,
    OutOfMemory,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub range: Range<usize>,
    pub counts: Counts,
    /// Its device address, which the model is told once the block exists.
    pub device: usize,
    /// Its memory was reused, and only old links still lead to it.
    pub is_orphan: bool,
    /// How many of its counts are of entries that name all of it and may copy it back.
    writers: usize,
    /// How many are of `present` regions that name all of it.
    present: usize,
    /// What went up, or what kernels made of it.
    words: Vec<usize>,
    /// A node's links, by their word.
    links: BTreeMap<usize, (Id, Range<usize>)>,
    cursor: Option<usize>,
    /// The device's value of a node's loose pointer, and its count.
    attachment: Option<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub struct Model {
    /// The host address of place 0.
    base: usize,
    pub host: Vec<usize>,
    pub blocks: BTreeMap<Id, Block>,
    last_id: Id,
    trades: Trades,
    /// The answers to the questions that this model leaves open, one bit each, and how many have been asked.
    answers: usize,
    questions: usize,
}

/// Which word of a node a place is. An array's words are like a node's value.
pub fn role(place: usize) -> usize {
    if ARRAYS.contains(&place) { VALUE } else { place % NODE_WORDS }
}

/// Joins the ranges that overlap.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| overlap(next, last).then(|| last.end = last.end.max(next.end)).is_some());
    ranges
}

/// The host.
impl Model {
    pub fn new(base: usize) -> Self {
        let host = (0..ARRAYS.end).map(|place| if role(place) <= UNNAMED { 1000 * place } else { 0 }).collect();
        Self { base, host, blocks: BTreeMap::new(), last_id: 0, trades: Trades::default(), answers: 0, questions: 0 }
    }

    pub fn edit(&mut self, edit: &Edit) {
        match *edit {
            Edit::Write(place) => self.host[place] += usize::from(role(place) <= UNNAMED),
            Edit::Point(word, target) => self.host[word] = target.map_or(0, |place| self.base + place * WORD),
            Edit::Reallocate(node, ref array) => {
                self.edit(&Edit::Point(node + DATA, array.as_ref().map(|array| array.start)));
                self.host[node + LENGTH] = array.as_ref().map_or(0, Range::len);
            }
            Edit::SwapArrays(a, b) => [DATA, LENGTH].into_iter().for_each(|word| self.host.swap(a + word, b + word)),
        }
    }

    fn pointee(&self, word: usize) -> Option<usize> {
        (self.host[word] != 0).then(|| (self.host[word] - self.base) / WORD)
    }

    /// Where the links of an object lead today, by their word.
    fn host_links(&self, object: &Range<usize>) -> BTreeMap<usize, Range<usize>> {
        let lengths = || [(NEXT, NODE_WORDS), (DATA, self.host[object.start + LENGTH])];
        let link = |(word, length)| self.pointee(object.start + word).map(|start| (word, start..start + length));
        (object.start < ARRAYS.start).then(lengths).into_iter().flatten().filter_map(link).collect()
    }

    /// `root`, and what the host's links reach from it through the objects that `is_followed` accepts.
    fn reach(&self, root: &Range<usize>, is_followed: impl Fn(&Range<usize>) -> bool) -> Vec<Range<usize>> {
        let (mut objects, mut pending) = (Vec::new(), vec![root.clone()]);
        while let Some(object) = pending.pop() {
            if !objects.contains(&object) && is_followed(&object) {
                pending.extend(self.host_links(&object).into_values());
                objects.push(object);
            }
        }
        objects
    }
}

/// The device.
impl Model {
    fn touching(&self, range: &Range<usize>) -> Vec<Id> {
        let touches = |block: &Block| !block.is_orphan && overlap(&block.range, range);
        self.blocks.iter().filter(|(_, block)| touches(block)).map(|(&id, _)| id).collect()
    }

    pub fn find(&self, range: &Range<usize>) -> Result<Option<Id>, Refusal> {
        match self.touching(range)[..] {
            [] => Ok(None),
            [id] if covers(&self.blocks[&id].range, range) => Ok(Some(id)),
            _ => Err(Refusal::Overlap),
        }
    }

    fn holder(&self, range: &Range<usize>) -> Option<Id> {
        self.find(range).ok().flatten()
    }

    fn require(&self, range: &Range<usize>) -> Result<Id, Refusal> {
        self.find(range)?.ok_or(Refusal::NotPresent)
    }

    fn block(&mut self, id: Id) -> &mut Block {
        self.blocks.get_mut(&id).unwrap()
    }

    fn address_in(&self, id: Id, place: usize) -> usize {
        self.blocks[&id].device + (place - self.blocks[&id].range.start) * WORD
    }

    pub fn deviceptr(&self, place: usize) -> Option<usize> {
        self.holder(&(place..place + 1)).map(|id| self.address_in(id, place))
    }

    /// What the device holds for a word of a block.
    pub fn device_word(&self, block: &Block, place: usize) -> usize {
        match (role(place), block.attachment) {
            (word @ (NEXT | DATA), _) => block.links.get(&word).map_or(0, |(id, to)| self.address_in(*id, to.start)),
            (LENGTH, _) => block.links.get(&DATA).map_or(0, |(_, array)| array.len()),
            (CURSOR, _) => block.cursor.and_then(|place| self.deviceptr(place)).unwrap_or(0),
            (LOOSE, Some((value, _))) => value,
            _ => block.words[place - block.range.start],
        }
    }

    /// Returns the device address and the new value of the word that a kernel changes.
    pub fn run_kernel(&mut self, place: usize) -> Option<(usize, usize)> {
        let id = self.holder(&(place..place + 1)).filter(|_| role(place) == VALUE)?;
        let (address, block) = (self.address_in(id, place), self.block(id));
        block.words[place - block.range.start] += 1 << 20;
        Some((address, block.words[place - block.range.start]))
    }

    fn copy(&mut self, direction: Direction, range: &Range<usize>) {
        let block = self.blocks.get_mut(&self.holder(range).unwrap()).unwrap();
        for place in range.clone() {
            let comes_back = role(place) == VALUE || (role(place) == LOOSE && block.attachment.is_none());
            match direction {
                Direction::Up => block.words[place - block.range.start] = self.host[place],
                Direction::Down if comes_back => self.host[place] = block.words[place - block.range.start],
                Direction::Down => {}
            }
        }
    }

    /// The blocks that no recorded links reach from an entry or from `kept`.
    fn dead(&self, kept: impl Fn(Id) -> bool) -> BTreeSet<Id> {
        let mut dead: BTreeSet<_> = self.blocks.keys().copied().collect();
        let is_root = |id: &Id| self.blocks[id].counts != Counts::default() || kept(*id);
        let mut pending: Vec<_> = dead.iter().copied().filter(is_root).collect();
        while let Some(id) = pending.pop() {
            if dead.remove(&id) {
                pending.extend(self.blocks[&id].links.values().map(|link| link.0));
            }
        }
        dead
    }

    /// Removes all that no entry and no trade keeps.
    fn sweep(&mut self) {
        loop {
            self.trades.settle(|(holder, _)| !self.blocks.contains_key(holder));
            match self.dead(|id| self.trades.keeps(id)) {
                dead if dead.is_empty() => return,
                dead => self.remove(dead),
            }
        }
    }

    /// The recorded links to a block.
    fn links_to(&self, target: Id) -> Vec<LinkId> {
        let all = self.blocks.iter().flat_map(|(&id, block)| block.links.iter().map(move |link| (id, link)));
        all.filter(|(_, (_, link))| link.0 == target).map(|(id, (&word, _))| (id, word)).collect()
    }

    /// A holder holds its link as long as any of its words points into the target.
    fn still_points(&self, holder: Id, target: Id) -> bool {
        let (holder, target) = (&self.blocks[&holder], &self.blocks[&target].range);
        let addresses = self.base + target.start * WORD..self.base + target.end * WORD;
        !holder.is_orphan && self.host[holder.range.clone()].iter().any(|word| addresses.contains(word))
    }

    /// Rule 1: the blocks that some open entry may write all of.
    fn written(&self) -> BTreeSet<Id> {
        let mut written = BTreeSet::new();
        let mut pending = Vec::from_iter(self.blocks.keys().copied().filter(|id| self.blocks[id].writers > 0));
        while let Some(id) = pending.pop() {
            if !self.blocks[&id].is_orphan && written.insert(id) {
                for (&word, (target, range)) in &self.blocks[&id].links {
                    if self.blocks[target].range == *range
                        && !self.trades.is_outdated((id, word))
                        && self.still_points(id, *target)
                    {
                        pending.push(*target);
                    }
                }
            }
        }
        written
    }

    fn remove(&mut self, dead: BTreeSet<Id>) {
        for id in dead {
            let Block { device, range, .. } = self.blocks.remove(&id).unwrap();
            for (value, _) in self.blocks.values_mut().filter_map(|block| block.attachment.as_mut()) {
                if (device..device + range.len() * WORD).contains(value) {
                    *value = 0;
                }
            }
        }
    }

    /// Rule 7: some words of a present object must be on the host what they were when they went up.
    fn verify(&self, object: &Range<usize>, words: &[usize]) -> Result<(), Refusal> {
        let (block, today) = (&self.blocks[&self.require(object)?], self.host_links(object));
        let agrees = |word: &usize| match block.links.get(word) {
            _ if *word == CURSOR => block.cursor == self.pointee(object.start + CURSOR),
            Some((id, then)) => !self.blocks[id].is_orphan && today.get(word) == Some(then),
            None => !today.contains_key(word),
        };
        if object.start >= ARRAYS.start || words.iter().all(agrees) { Ok(()) } else { Err(Refusal::Unsent) }
    }

    fn download(&mut self, objects: Vec<Range<usize>>) -> Result<(), Refusal> {
        objects.iter().try_for_each(|object| self.verify(object, POINTERS))?;
        objects.iter().for_each(|object| self.copy(Direction::Down, object));
        Ok(())
    }

    /// What some `words` of `root` reach today.
    fn below(&self, root: &Range<usize>, words: &[usize]) -> Vec<Range<usize>> {
        let links = self.host_links(root).into_iter().filter(|(word, _)| words.contains(word));
        links.flat_map(|(_, target)| self.reach(&target, |_| true)).collect()
    }
}
