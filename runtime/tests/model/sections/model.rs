//! Rule 2 for the sections of one array, element by element.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use deepmap::{Entering, Leaving, Release};

use crate::memory::*;

pub const LENGTH: usize = 24;

/// What an element holds, and what its row does if it has one.
pub type Values = [usize; 2];

pub type Elements = BTreeSet<usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Overlap,
    NotPresent,
    InvalidArgument,
}

#[derive(Clone, Debug, Default)]
struct Section {
    count: usize,
    /// How many of those entries may write it.
    writers: usize,
    /// It has brought its elements, which a `present` entry does not.
    holds: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub span: Range<usize>,
    pub count: usize,
    /// Its device address, less that of its first element's index, once the program has asked for it.
    pub origin: Option<usize>,
    /// What it is sure to be able to grow into.
    room: Range<usize>,
    /// None in an ordinary block.
    sections: BTreeMap<Elements, Section>,
    /// The entries that name all of an ordinary block.
    writers: usize,
    /// The spans of the described roots that have entered an ordinary block, with their open entries.
    graphs: Vec<(Range<usize>, usize)>,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub has_links: bool,
    pub host: Vec<Values>,
    pub device: BTreeMap<usize, Values>,
    pub blocks: Vec<Block>,
}

fn span(elements: &Elements) -> Range<usize> {
    *elements.first().unwrap()..elements.last().unwrap() + 1
}

impl Block {
    fn is_held(&self, element: usize) -> bool {
        self.sections.iter().any(|(elements, section)| section.holds && elements.contains(&element))
    }
}

impl Model {
    fn send(&mut self, elements: impl IntoIterator<Item = usize>) {
        self.device.extend(elements.into_iter().map(|element| (element, self.host[element])));
    }

    fn bring_back(&mut self, elements: impl IntoIterator<Item = usize>) {
        elements.into_iter().for_each(|element| self.host[element] = self.device[&element]);
    }

    fn find(&self, span: &Range<usize>) -> Result<Option<usize>, Refusal> {
        match self.blocks.iter().position(|block| overlap(&block.span, span)) {
            Some(index) if !covers(&self.blocks[index].span, span) => Err(Refusal::Overlap),
            found => Ok(found),
        }
    }

    /// Enters some elements whose longest stride is `stride`. A block may have more room than the rule promises, so
    /// `has_spare_room` says what becomes of one that cannot move and needs more.
    pub fn enter(
        &mut self,
        (elements, stride): (&Elements, usize),
        entering: Entering,
        has_spare_room: bool,
    ) -> Result<(), Refusal> {
        let (span, before) = (span(elements), self.device.clone());
        let index = match self.find(&span) {
            Ok(Some(index)) => index,
            found if entering == Entering::Present => return found.and(Err(Refusal::NotPresent)),
            Ok(None) if span.len() == elements.len() => {
                self.blocks.push(Block { span: span.clone(), ..Block::default() });
                self.blocks.len() - 1
            }
            _ => self.make_room(elements, stride, has_spare_room)?,
        };
        let block = &mut self.blocks[index];
        let gained = Vec::from_iter(block.span.clone().filter(|element| !before.contains_key(element)));
        let mut sent = gained.clone();
        if block.room.is_empty() {
            block.writers += usize::from(Elements::from_iter(block.span.clone()) == *elements);
            match block.graphs.iter_mut().find(|(known, _)| *known == span) {
                Some((_, open)) => *open += 1,
                None => block.graphs.extend(self.has_links.then_some((span, 1))),
            }
        } else {
            sent.extend(elements.iter().filter(|&&element| !block.is_held(element)));
            let section = block.sections.entry(elements.clone()).or_default();
            section.count += 1;
            section.writers += 1;
            section.holds |= entering != Entering::Present;
        }
        block.count += 1;
        let created = |element: usize| [if self.has_links { self.host[element][0] } else { POISON }, POISON];
        self.device.extend(gained.into_iter().map(|element| (element, created(element))));
        match entering {
            Entering::Copyin => self.send(sent),
            // It sends the elements that hold links, and not their rows.
            Entering::Create if self.has_links => {
                sent.into_iter().for_each(|element| self.device.get_mut(&element).unwrap()[0] = self.host[element][0]);
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes one block of sections out of the span of some elements and all the blocks that it meets.
    fn make_room(&mut self, elements: &Elements, stride: usize, has_spare_room: bool) -> Result<usize, Refusal> {
        let own = span(elements);
        let (met, others): (Vec<_>, Vec<_>) = self.blocks.iter().cloned().partition(|block| overlap(&block.span, &own));
        let is_in_the_way =
            |block: &Block| block.room.is_empty() && elements.range(block.span.clone()).next().is_some();
        if met.iter().any(is_in_the_way) {
            return Err(Refusal::Overlap);
        }
        let span = met.iter().fold(own, |all, block| all.start.min(block.span.start)..all.end.max(block.span.end));
        let is_fixed = met.iter().any(|block| block.origin.is_some() || self.has_links);
        let (room, origin) = match &met[..] {
            [] => (span.start.saturating_sub(stride)..span.end + stride, None),
            [only] if covers(&only.room, &span) => (only.room.clone(), only.origin),
            [only] if has_spare_room && !only.room.is_empty() => (span.clone(), only.origin),
            _ if is_fixed => return Err(Refusal::Overlap),
            _ => (span.clone(), None),
        };
        let mut joined = Block { span, room, origin, ..Block::default() };
        for block in met {
            joined.count += block.count;
            if block.room.is_empty() {
                joined
                    .sections
                    .insert(block.span.collect(), Section { count: block.count, writers: block.writers, holds: true });
            }
            joined.sections.extend(block.sections);
        }
        self.blocks = [others, vec![joined]].concat();
        Ok(self.blocks.len() - 1)
    }

    pub fn exit(&mut self, elements: &Elements, leaving: Leaving, release: Release) -> Result<(), Refusal> {
        let Some(index) = self.find(&span(elements))? else { return Ok(()) };
        let block = &mut self.blocks[index];
        let due = if block.room.is_empty() {
            block.exit_part(elements, release)
        } else {
            block.exit_section(elements, release)?
        };
        if leaving == Leaving::Copyout {
            self.bring_back(due);
        }
        self.blocks.retain(|block| block.count > 0);
        self.device.retain(|element, _| self.blocks.iter().any(|block| block.span.contains(element)));
        Ok(())
    }
}

/// Each returns the elements that a copyout brings back.
impl Block {
    /// An exit that names no open section counts on the only one that it shares elements with.
    fn exit_section(&mut self, elements: &Elements, release: Release) -> Result<Vec<usize>, Refusal> {
        let met = Vec::from_iter(self.sections.keys().filter(|open| !open.is_disjoint(elements)).cloned());
        let entered = match &met[..] {
            _ if met.contains(elements) => elements,
            [] => return Ok(Vec::new()),
            [only] => only,
            _ => return Err(Refusal::InvalidArgument),
        };
        let section = self.sections.get_mut(entered).unwrap();
        let taken = if release == Release::Finalize { section.count } else { 1 };
        (section.count, self.count) = (section.count - taken, self.count - taken);
        let was_a_writer = section.writers > 0;
        section.writers = section.writers.saturating_sub(taken);
        let is_due = section.writers == 0 && (was_a_writer || section.count == 0);
        let entered = entered.clone();
        self.sections.retain(|_, section| section.count > 0);
        let is_written =
            |element: &usize| self.sections.iter().any(|(own, other)| other.writers > 0 && own.contains(element));
        Ok(elements.intersection(&entered).copied().filter(|element| is_due && !is_written(element)).collect())
    }

    /// A section of an ordinary block is a part of it, and rule 1 applies.
    fn exit_part(&mut self, elements: &Elements, release: Release) -> Vec<usize> {
        let (is_whole, had_writers) = (elements.len() == self.span.len(), self.writers > 0);
        let taken = if release == Release::Finalize { self.count } else { 1 };
        self.count -= taken;
        self.writers = self.writers.saturating_sub(if is_whole { taken } else { 0 }).min(self.count);
        let mut is_open = false;
        if let Some((_, open)) = self.graphs.iter_mut().find(|(known, _)| *known == span(elements)) {
            is_open = !is_whole && self.count > 0 && *open > taken;
            *open = open.saturating_sub(taken).min(self.count);
        }
        if self.writers > 0 || is_open {
            return Vec::new();
        }
        // The exit that ends the block or its last writer brings back the other graphs that have entered there.
        let others =
            self.graphs.iter().filter(|(known, _)| (self.count == 0 || had_writers) && *known != span(elements));
        others.flat_map(|(known, _)| known.clone()).chain(elements.iter().copied()).collect()
    }
}
