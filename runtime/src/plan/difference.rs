//! What becomes of a link that is not as it was recorded: an error, or the start of a survey of just what has changed.

use std::ops::Range;

use crate::{
    Change, ErrorKind,
    describe::{Findings, Kind, Mark, Object},
    error::{Failure, Outcome},
    intervals,
    table::{Block, BlockId, Presence, Table},
    walk::{Portion, Visitor},
};

/// An element with more stretches than this between its unchanged links is surveyed whole, since each describes it anew.
const MOST_WINDOWS: usize = 64;

/// A described object that is being compared with its block, in which it lies at `base`.
#[derive(Clone, Copy)]
pub(super) struct Compared<'a> {
    pub table: &'a Table,
    pub block: &'a Block,
    pub object: &'a Object,
    pub base: usize,
    /// The block whose entry errors name.
    pub origin: Option<BlockId>,
}

impl Compared<'_> {
    /// Appends what a survey must cover of the element at `index`: all but the unchanged links that lead on to others.
    #[cold]
    pub(super) fn add_change(
        self,
        index: usize,
        visitor: &mut Visitor<'_>,
        findings: &mut Findings,
        changes: &mut Vec<Portion>,
    ) -> Outcome<()> {
        let (element, size) = (self.object.slice(index..index + 1), self.object.element.device_size);
        findings.clear();
        visitor.describe(&element, 0..1, findings)?;
        let agrees = |shown: &Mark| {
            let placed = shown.shifted(self.base + index * size);
            let recorded = self.table.marks_in(self.block, &placed.range()).first();
            recorded.is_some_and(|&then| self.table.agrees(then, placed, findings.target(*shown), findings))
        };
        // A variant that has switched is new as a whole: a link that looks the same may have another role in it.
        let has_switched =
            |tag: usize| !findings.marks[Mark::touching(&findings.marks, &(tag..tag + 1))].iter().all(agrees);
        let switched = findings.variants.iter().filter(|(tag, _)| has_switched(*tag));
        let switched = intervals::union(switched.map(|(_, extent)| extent.clone()).collect());
        let is_unchanged = |shown: Mark| {
            findings.target(shown).is_some_and(|target| target.element.is_walked())
                && agrees(&shown)
                && !intervals::contains(&switched, shown.offset())
        };
        let unchanged = findings.marks.iter().copied().filter(|&mark| is_unchanged(mark)).map(Mark::range);
        let windows: Vec<Range<usize>> = intervals::outside(0..size, unchanged).collect();
        if windows.len() <= MOST_WINDOWS && windows.first() != Some(&(0..size)) {
            changes.extend(windows.into_iter().map(|window| Portion::within(element, window)));
        } else if let Some(last) = changes.last_mut().filter(|last| index > 0 && last.is_followed_by(&element)) {
            // What lies before a first element is another block, which one start must not span.
            last.object.count += 1;
        } else {
            changes.push(element.into());
        }
        Ok(())
    }

    /// The error for a mark that differs. A length differs because its link does, so prefer a link in the same element.
    #[cold]
    pub(super) fn explain(
        self,
        shown: Mark,
        then: Option<Mark>,
        later: impl Iterator<Item = Mark>,
        findings: &Findings,
    ) -> Failure {
        let (base, size) = (self.base, self.object.element.device_size);
        let element_end = base + ((shown.offset() - base) / size + 1) * size;
        let changed_link = later.take_while(|mark| mark.offset() < element_end).find_map(|then| {
            let now =
                findings.marks.iter().map(|mark| mark.shifted(base)).find(|mark| mark.offset() == then.offset())?;
            (then.kind() != Kind::Shape && !self.table.agrees(then, now, findings.target(now), findings))
                .then_some((now, Some(then)))
        });
        let (shown, then) = changed_link.filter(|_| shown.kind() == Kind::Shape).unwrap_or((shown, then));
        self.unsent(shown.offset() - base, then, findings.target(shown))
    }

    #[cold]
    pub(super) fn unsent(self, offset: usize, then: Option<Mark>, now: Option<&Object>) -> Failure {
        let then = then.and_then(|mark| self.table.reach(mark));
        let bytes = |object: &Object| object.count * object.element.host_size;
        let is_swap = now.zip(then).is_some_and(|(now, (old, _))| {
            matches!(self.table.presence(&now.host_range()), Presence::Inside(id)
                if id != old && self.table[id].host_range() == now.host_range())
        });
        let change = match (then, now) {
            (None, None) => Change::Reshaped,
            _ if is_swap => Change::Swapped,
            _ => Change::Reallocated { then: then.map_or(0, |(_, then)| bytes(&then)), now: now.map_or(0, bytes) },
        };
        let mapped_by = self.origin.and_then(|id| self.table.origin_of(id));
        Failure::at(*self.object, offset, ErrorKind::Unsent { change, mapped_by })
    }
}
