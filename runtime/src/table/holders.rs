//! The links that lead into each block, for questions that go from a block up to the entries.
//!
//! Few calls ask, so the index is built at the first question: one link for each block, and the others once a question gets
//! past such a link. After that, changes only note where they have written links, and the next question enters those. A
//! listed link may be gone, so each is checked when it is met.

use std::{collections::BTreeSet, hash::Hash, ops::Bound, ops::Range};

use rustc_hash::FxHashMap;

use super::{BlockId, BlockSet, Status, Table};
use crate::{
    HostAddress,
    describe::{Kind, Mark, Passage},
    peek::Peek,
};

const WORD: usize = size_of::<usize>();

/// How much of an object is searched for a pointer that has left its place.
const NEAR: usize = 4096;

/// A recorded link: the block that holds it, and its position among the table's marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Holding {
    pub holder: BlockId,
    pub position: u32,
}

const NONE: Holding = Holding { holder: BlockId(u32::MAX), position: u32::MAX };
const LOWEST: Key = (Links::Writing, Holding { holder: BlockId(0), position: 0 });

/// The kinds of links into a block. A search follows those up to one of them, since an array may have any number of readers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Links {
    /// Those to all of it that may write it.
    Writing,
    /// Those to all of it that are constant.
    Constant,
    All,
}

/// A link among those into a block.
type Key = (Links, Holding);

#[derive(Default)]
pub(super) struct Holders {
    /// One link for each block. Most have no other.
    first: Vec<Holding>,
    others: Option<BTreeSet<(BlockId, Key)>>,
    /// Blocks, and the positions among their marks, that have not been entered yet.
    unread: Vec<(Range<usize>, Range<usize>)>,
    /// One of the links that it has entered is a scratch member.
    has_scratch: bool,
}

impl Holders {
    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.first[..]) + self.others.as_ref().map_or(0, BTreeSet::len) * size_of::<(BlockId, Key)>()
    }
}

/// How far the links into a block have been gone through.
#[derive(Clone, Copy)]
enum Cursor {
    Start,
    Others(Bound<Key>),
}

impl Table {
    /// Notes that the marks at `positions` of the blocks `ids` are new.
    pub(crate) fn note_links(&mut self, ids: Range<usize>, positions: Range<usize>) {
        match &mut self.holders {
            Some(holders) if holders.unread.len() < self.blocks.items.len() => holders.unread.push((ids, positions)),
            // Building it anew is quicker by now.
            _ => self.holders = None,
        }
    }

    /// Takes the links of blocks that are leaving, and those into them, out of the index.
    pub(super) fn forget_holders(&mut self, set: &BlockSet) {
        if set.len() == self.blocks.live() {
            self.holders = None;
        }
        let Some(holders) = &mut self.holders else { return };
        for ids in set.ranges() {
            let into = (BlockId::new(ids.start), LOWEST)..(BlockId::new(ids.end), LOWEST);
            holders.others.iter_mut().for_each(|others| others.extract_if(into.clone(), |_| true).for_each(drop));
            self.blocks.items[ids.clone()].iter_mut().for_each(|block| block.mark_count = 0);
        }
    }

    /// Whether any recorded link could be a scratch member.
    pub(super) fn may_have_scratch(&mut self) -> bool {
        self.read_links();
        self.holders.as_ref().is_some_and(|holders| holders.has_scratch)
    }

    /// The recorded links into a block.
    pub(crate) fn holdings(&mut self, id: BlockId) -> impl Iterator<Item = (Holding, Mark)> {
        let mut cursor = Cursor::Start;
        std::iter::from_fn(move || self.next_holding(id, Links::All, &mut cursor))
    }

    /// Whether some chain of links leads up from `start` to where `arrives` holds. A search has a block and a `Need`,
    /// which `step` turns into that of a link's holder, unless the link does not count. `known` keeps the answers.
    pub(crate) fn leads_up<Need: Copy + Eq + Hash>(
        &mut self,
        start: (BlockId, Need),
        links: impl Fn(Need) -> Links,
        known: &mut FxHashMap<(BlockId, Need), bool>,
        arrives: impl Fn(&Self, BlockId, Need) -> bool,
        mut step: impl FnMut(&Self, Need, Holding, Mark) -> Option<Need>,
    ) -> bool {
        let (mut chain, mut given_up, mut next) = (Vec::new(), Vec::new(), Some(start));
        loop {
            if let Some(node @ (id, need)) = next.take() {
                match known.get(&node) {
                    Some(true) => break,
                    Some(false) => {}
                    None if arrives(self, id, need) => break,
                    None => {
                        known.insert(node, false);
                        chain.push((node, Cursor::Start));
                    }
                }
            }
            let Some(((id, need), cursor)) = chain.last_mut() else { return false };
            match self.next_holding(*id, links(*need), cursor) {
                Some((holding, link)) => next = step(self, *need, holding, link).map(|need| (holding.holder, need)),
                None => given_up.extend(chain.pop().map(|(node, _)| node)),
            }
        }
        // A block on a cycle may have been given up only because the search was already in it.
        given_up.iter().for_each(|node| _ = known.remove(node));
        known.extend(chain.into_iter().map(|(node, _)| (node, true)));
        true
    }

    /// Whether links lead to a block from one that `is_kept`.
    pub(crate) fn is_reached_from(
        &mut self,
        id: BlockId,
        known: &mut FxHashMap<(BlockId, ()), bool>,
        is_kept: impl Fn(&Self, BlockId) -> bool,
    ) -> bool {
        self.leads_up((id, ()), |_| Links::All, known, |table, id, ()| is_kept(table, id), |_, (), _, _| Some(()))
    }

    /// Whether on the host a link, or after a swap another member beside it, still points into the link's target. Where the
    /// system does not say, it is taken to.
    pub(crate) fn still_points(&self, peek: &mut Peek, holder: BlockId, link: Mark) -> bool {
        let (block, Some(target)) = (&self[holder], self.target(link).map(|id| &self[id])) else { return false };
        let (size, is_mirrored) = (block.element.host_size, block.element.codec.is_some());
        // An `Rc` or `Arc` points to its counts, which lie before its value.
        let counts = if is_mirrored { target.element.align.max(2 * WORD) } else { 0 };
        let is_target =
            |word: HostAddress| (target.host.0.saturating_sub(counts)..target.host_range().end.0).contains(&word.0);
        let mut finds =
            |start: usize, bytes: usize| peek.finds(block.host + start..block.host + start + bytes, is_target);
        let element = link.offset() / block.element.device_size * size;
        !block.status.contains(Status::ORPHANED)
            && match is_mirrored {
                true => finds(element, size) != Some(false),
                false => finds(link.offset(), WORD) != Some(false) || finds(element, size.min(NEAR)) == Some(true),
            }
    }

    fn next_holding(&mut self, id: BlockId, links: Links, cursor: &mut Cursor) -> Option<(Holding, Mark)> {
        self.read_links();
        let first = self.holders.as_ref()?.first.get(id.index()).copied().unwrap_or(NONE);
        let first_link = self.link_into(id, first);
        if let Cursor::Start = cursor {
            *cursor = Cursor::Others(Bound::Included(LOWEST));
            if let Some(link) = first_link.filter(|&link| self.kind_of(link) <= links) {
                return Some((first, link));
            }
        }
        if self[id].referrers <= u32::from(first_link.is_some()) {
            return None;
        }
        self.read_other_links();
        while let Cursor::Others(from) = *cursor {
            let range = (from.map(|from| (id, from)), Bound::Included((id, (links, NONE))));
            let (_, key @ (kind, holding)) = *self.holders.as_ref()?.others.as_ref()?.range(range).next()?;
            *cursor = Cursor::Others(Bound::Excluded(key));
            match self.link_into(id, holding).filter(|&link| self.kind_of(link) == kind) {
                Some(link) => return Some((holding, link)),
                None => _ = self.holders.as_mut()?.others.as_mut()?.remove(&(id, key)),
            }
        }
        None
    }

    fn kind_of(&self, link: Mark) -> Links {
        let is_whole = link.kind() == Kind::Link
            || self.reach(link).is_some_and(|(target, object)| object.host_range() == self[target].host_range());
        match link.passage() {
            Passage::AsHolder | Passage::Writable if is_whole => Links::Writing,
            Passage::Constant if is_whole => Links::Constant,
            _ => Links::All,
        }
    }

    /// The link, if it is still there and leads into the block.
    fn link_into(&self, id: BlockId, Holding { holder, position }: Holding) -> Option<Mark> {
        let is_there = self.blocks.items.get(holder.index())?.marks().contains(&(position as usize));
        is_there.then(|| self.marks.items[position as usize]).filter(|&link| self.target(link) == Some(id))
    }

    /// The links at some positions among the marks of some blocks, each with its target.
    fn links_in(&self, ids: Range<usize>, wanted: Range<usize>) -> impl Iterator<Item = (BlockId, Holding, Mark)> {
        (ids.start..ids.end.min(self.blocks.items.len())).map(BlockId::new).flat_map(move |holder| {
            self[holder].marks().take(wanted.end).skip(wanted.start).filter_map(move |position| {
                let link = self.marks.items[position];
                Some((self.target(link)?, Holding { holder, position: position as u32 }, link))
            })
        })
    }

    fn all_links(&self) -> impl Iterator<Item = (BlockId, Holding, Mark)> {
        self.blocks.used().flat_map(|ids| self.links_in(ids, 0..usize::MAX))
    }

    /// Brings the index up to date.
    #[inline]
    fn read_links(&mut self) {
        if self.holders.as_ref().is_some_and(|holders| holders.unread.is_empty()) {
            return;
        }
        let mut holders = self.holders.take().unwrap_or_else(|| {
            let (mut first, mut has_scratch) = (vec![NONE; self.blocks.items.len()], false);
            self.all_links().for_each(|(target, holding, link)| {
                has_scratch |= link.passage() == Passage::Scratch;
                if first[target.index()] == NONE {
                    first[target.index()] = holding;
                }
            });
            Holders { first, has_scratch, ..Holders::default() }
        });
        holders.first.resize(self.blocks.items.len(), NONE);
        for (ids, wanted) in std::mem::take(&mut holders.unread) {
            for (target, holding, link) in self.links_in(ids, wanted) {
                holders.has_scratch |= link.passage() == Passage::Scratch;
                let first = &mut holders.first[target.index()];
                if self.link_into(target, *first).is_none() {
                    *first = holding;
                }
                if let Some(others) = &mut holders.others {
                    let key = (target, (self.kind_of(link), holding));
                    _ = if *first == holding { others.remove(&key) } else { others.insert(key) };
                }
            }
        }
        self.holders = Some(holders);
    }

    fn read_other_links(&mut self) {
        let Some(mut holders) = self.holders.take_if(|holders| holders.others.is_none()) else { return };
        let others = self.all_links().filter(|&(target, holding, _)| holders.first[target.index()] != holding);
        holders.others = Some(others.map(|(target, holding, link)| (target, (self.kind_of(link), holding))).collect());
        self.holders = Some(holders);
    }
}
