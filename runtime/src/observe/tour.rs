//! A way to every block along the recorded links, from which paths are rebuilt. It reads no host memory, but for
//! the bounds that a notation wants of a root which the call has verified.

use std::{
    collections::{BTreeMap, VecDeque},
    marker::PhantomData,
    ops::Range,
};

use super::{
    numbers,
    outlines::{Outlines, Run},
};
use crate::{
    HostAddress,
    describe::{Form, Kind, Object, Scalar, Type},
    error::without_modules,
    intervals,
    table::{BlockId, Table},
};

/// A path through a long list shows this many hops at its end.
const HOPS: usize = 12;

#[derive(Clone, Copy)]
pub(super) enum Arrival {
    Root(&'static str),
    /// By the link at this offset in an earlier stop's object.
    Link(usize, usize, Form),
}

/// An object, and the block that it lies in.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub id: BlockId,
    pub object: Object,
    /// Where the object starts in the block.
    pub base: usize,
    pub arrival: Arrival,
}

impl Stop {
    pub(super) fn new(table: &Table, id: BlockId, object: Object, arrival: Arrival) -> Self {
        Self { id, object, base: table[id].offset_of(&object).unwrap_or_default(), arrival }
    }

    pub(super) fn window(&self) -> Range<usize> {
        self.base..self.base + self.object.device_bytes()
    }

    /// The run that holds a byte of the block, in the block's offsets.
    pub(super) fn run(&self, outlines: &Outlines, offset: usize) -> Run {
        let run = outlines.run(self.object.element, self.object.device_bytes(), offset - self.base);
        Run { range: intervals::shifted(&run.range, self.base), ..run }
    }
}

/// A root whose paths may be written with the bounds that the host's arrays have.
#[derive(Clone, Copy)]
pub(crate) struct VerifiedRoot<'a>(HostAddress, PhantomData<&'a ()>);

impl VerifiedRoot<'_> {
    /// # Safety
    /// For the result's lifetime, the root and all that its links reach are alive, and those links are the recorded ones.
    pub(crate) unsafe fn new(address: HostAddress) -> Self {
        Self(address, PhantomData)
    }
}

/// Stops in breadth-first order.
#[derive(Default)]
pub(super) struct Tour<'a> {
    pub stops: Vec<Stop>,
    /// Stops by their block and where they start in it.
    places: BTreeMap<(BlockId, usize), usize>,
    verified_root: Option<VerifiedRoot<'a>>,
}

/// One value of a block, in words.
pub(super) struct Spot {
    pub path: String,
    run: Run,
    offset: usize,
}

impl Spot {
    /// Whether it lies in an array of real numbers or integers that has this many bytes.
    pub(super) fn is_in_array_of(&self, bytes: usize) -> bool {
        let is_simple = |scalar| !matches!(scalar, Scalar::ComplexF32 | Scalar::ComplexF64);
        self.run.range.len() == bytes && self.run.scalar.is_some_and(is_simple)
    }

    /// The value, from an image of the block's `window`.
    pub(super) fn show(&self, image: &[u8], window: &Range<usize>) -> String {
        let value = self.run.value_at(self.offset);
        let held = intervals::intersection(&value, window);
        let scalar = self.run.scalar.filter(|scalar| scalar.size() == held.len());
        numbers::show(scalar, &image[held.start - window.start..held.end - window.start])
    }
}

impl<'a> Tour<'a> {
    pub(super) fn new(verified_root: Option<VerifiedRoot<'a>>) -> Self {
        Self { verified_root, ..Self::default() }
    }

    /// From every entry. A graph goes before an entry that it reaches, so that paths are as long as can be.
    pub(super) fn of_table(table: &Table, verified_root: Option<VerifiedRoot<'a>>) -> Self {
        let mut entries: Vec<_> = table.entries().collect();
        entries.sort_by_key(|&(id, _)| (table[id].referrers > 0, id));
        let mut tour = Self::new(verified_root);
        for (id, entry) in entries {
            tour.extend(table, Stop::new(table, id, table[id].object(), Arrival::Root(entry.origin.name)));
        }
        tour
    }

    /// Adds `start` and all that it reaches. Links to whole blocks go first, since an owner's name is the best one.
    pub(super) fn extend(&mut self, table: &Table, start: Stop) {
        let (mut whole, mut inner) = (VecDeque::from([start]), VecDeque::new());
        while let Some(stop) = whole.pop_front().or_else(|| inner.pop_front()) {
            if self.find(stop.id, stop.base).is_some_and(|known| self.stops[known].window().end >= stop.window().end) {
                continue;
            }
            self.places.insert((stop.id, stop.base), self.stops.len());
            for &mark in table.marks_in(&table[stop.id], &stop.window()) {
                let Some((id, object)) = table.reach(mark) else { continue };
                let arrival = Arrival::Link(self.stops.len(), mark.offset().saturating_sub(stop.base), mark.form());
                let queue = if mark.kind() == Kind::Link { &mut whole } else { &mut inner };
                queue.push_back(Stop::new(table, id, object, arrival));
            }
            self.stops.push(stop);
        }
    }

    /// The stop that holds a byte of a block.
    pub(super) fn find(&self, id: BlockId, offset: usize) -> Option<usize> {
        let nearest = self.places.range((id, 0)..=(id, offset)).next_back().map(|(_, &stop)| stop);
        let first = self.places.get(&(id, 0)).copied();
        nearest.into_iter().chain(first).find(|&stop| self.stops[stop].window().contains(&offset))
    }

    /// The path of a stop's array.
    pub(super) fn path(&self, outlines: &Outlines, stop: usize) -> String {
        self.path_with(outlines, stop, String::new())
    }

    /// The path of a stop's array, continued by `end`.
    fn path_with(&self, outlines: &Outlines, mut stop: usize, end: String) -> String {
        let (mut hops, mut skipped) = (Vec::new(), 0);
        let name = loop {
            match self.stops[stop].arrival {
                Arrival::Root(name) => break name,
                Arrival::Link(holder, offset, _) => {
                    if hops.len() < HOPS {
                        hops.push(self.within(outlines, holder, offset))
                    } else {
                        skipped += 1
                    }
                    stop = holder;
                }
            }
        };
        hops.extend((skipped > 0).then(|| format!(".({skipped} more links)")));
        let (path, root): (String, _) = (hops.into_iter().rev().chain([end]).collect(), self.stops[stop].object);
        let address = self.verified_root.map(|root| root.0).filter(|&address| address == root.address && skipped == 0);
        // SAFETY: the address is that of a `VerifiedRoot`.
        let rewritten = root.element.notation.map(|notation| unsafe { notation.rewrite(address, &path) });
        without_modules(name) + &rewritten.unwrap_or(path)
    }

    /// The value that holds a byte of a block.
    pub(super) fn spot(&self, table: &Table, outlines: &Outlines, id: BlockId, offset: usize) -> Spot {
        let Some(position) = self.find(id, offset) else {
            let block = &table[id];
            let path = format!("byte {offset} of the {} at {}", without_modules(block.element.name()), block.host);
            return Spot { path, run: outlines.run(block.element, block.device_bytes(), offset), offset };
        };
        let stop = &self.stops[position];
        let run = stop.run(outlines, offset);
        let start = run.value_at(offset).start - stop.base;
        let mut path = self.path_with(outlines, position, self.within(outlines, position, start));
        let element = stop.object.element;
        let within = start % element.device_size;
        if run.scalar.is_none()
            && within > 0
            && element.notation.is_none()
            && outlines.member(element, within).is_empty()
        {
            path += &format!("[byte {within}]");
        }
        Spot { path, run, offset }
    }

    /// The index and member of a byte of a stop's object.
    pub(super) fn within(&self, outlines: &Outlines, stop: usize, offset: usize) -> String {
        let Stop { object, arrival, .. } = self.stops[stop];
        let (index, within) = (offset / object.element.device_size, offset % object.element.device_size);
        let is_array = object.count > 1 || matches!(arrival, Arrival::Link(.., Form::Slice | Form::Vector));
        let member = outlines.member(object.element, within);
        match is_array {
            _ if object.element == Type::bytes() => format!("[byte {offset}]"),
            true => format!("[{index}]{member}"),
            false => member,
        }
    }
}
