//! The pass that checks the host's links against the recorded ones, and selects what to copy on its way (rule 7).

use std::{
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed},
    },
};

use super::difference::Compared;
use crate::{
    ErrorKind,
    describe::{Findings, Flow, Kind, Mark, Object, Type},
    error::{Failure, Outcome},
    intervals,
    table::{BlockId, BlockSet, Known, Selection, Status, Table},
    walk::{Arrival, Depth, Pass, Portion, Scope, Step, Visitor, Walk},
};

/// Elements described at a time, so that their findings stay in the first-level cache.
const ELEMENTS_AT_A_TIME: usize = 128;

/// A block with this many links is not selected and described anew for each.
const MANY_LINKS: u32 = 4;

/// Clearing a byte for each of this many blocks costs about as much as following one link.
const BLOCKS_PER_MEETING: usize = 1024;

/// What the verified graph is wanted for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal<'a> {
    /// Nothing but the check.
    Check,
    Upload,
    Download,
    /// The download of these blocks: those that leave, and those that nobody else will bring back.
    Copyout(&'a BlockSet),
}

/// What a pass does about a link that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Differences {
    Fail,
    /// It notes the element, and goes on through the links that are as they were.
    Collect,
}

/// How the host's graph compares with the recorded one.
#[derive(Default)]
pub(crate) struct Comparison {
    /// What must be copied of all that unchanged links reach.
    pub selection: Selection,
    /// The elements among that whose links have changed.
    pub changes: Vec<Portion>,
}

/// Checks all that `scope` reaches, parents before children, and returns what `goal` must copy.
pub(crate) fn verify(walk: &mut Walk<'_>, table: &Table, scope: &Scope, goal: Goal<'_>) -> Outcome<Selection> {
    follow_links(walk, table, scope, goal, Differences::Fail).map(|comparison| comparison.selection)
}

/// [`verify`], but if the scope is the whole graph of an entry, links that differ are listed and are no error.
pub(crate) fn compare(walk: &mut Walk<'_>, table: &Table, scope: &Scope, goal: Goal<'_>) -> Outcome<Comparison> {
    let root = scope.whole_graph().and_then(|root| table.block_at(root.address));
    let is_entered = root.is_some_and(|id| table[id].status.contains(Status::ENTERED));
    follow_links(walk, table, scope, goal, if is_entered { Differences::Collect } else { Differences::Fail })
}

/// Goes along the graph's route if it has one, and else link by link.
fn follow_links(
    walk: &mut Walk<'_>,
    table: &Table,
    scope: &Scope,
    goal: Goal<'_>,
    differences: Differences,
) -> Outcome<Comparison> {
    let check = |walk: &mut Walk<'_>| check_links(walk, table, scope, goal, differences);
    let unchanged = |selection: &Selection| Comparison { selection: selection.clone(), changes: Vec::new() };
    let Some(root) = scope.whole_graph() else { return check(walk) };
    let slot = match goal {
        Goal::Check => 0,
        Goal::Upload => 1,
        Goal::Download | Goal::Copyout(_) => 2,
    };
    let mut known = table.routes.take(root);
    if let Goal::Copyout(leaving) = goal {
        // If all of a graph leaves, its copyout is its download.
        let download = known.and_then(|known| {
            let selection =
                known.selections[slot].as_ref().filter(|selection| known.lies_within(leaving, selection))?;
            walk.retrace(&known.route).then(|| unchanged(selection))
        });
        return download.map_or_else(|| check(walk), Ok);
    }
    known = known.filter(|known| walk.retrace(&known.route));
    let comparison = match known.as_ref().and_then(|known| known.selections[slot].as_ref()) {
        Some(selection) => unchanged(selection),
        None => check(walk)?,
    };
    if !comparison.changes.is_empty() {
        return Ok(comparison);
    }
    if known.is_none() && table.routes.is_back(root) {
        known = walk.route().map(|route| Known::new(*root, route, walk.tags().map(BlockId)));
    }
    if let Some(mut known) = known {
        known.selections[slot].get_or_insert_with(|| comparison.selection.clone());
        table.routes.keep(known);
    }
    Ok(comparison)
}

fn check_links(
    walk: &mut Walk<'_>,
    table: &Table,
    scope: &Scope,
    goal: Goal<'_>,
    differences: Differences,
) -> Outcome<Comparison> {
    let mut pass = Verifying {
        table,
        scope,
        goal,
        differences,
        origin: None,
        met: OnceLock::new(),
        meetings: AtomicUsize::new(0),
    };
    let (mut homes, mut found) = (Vec::<BlockId>::with_capacity(scope.starts.len()), Default::default());
    let (_, Comparison { selection, .. }): &mut (Findings, Comparison) = &mut found;
    for (position, start) in scope.starts.iter().enumerate() {
        let (object, range) = (&start.object, start.object.host_range());
        let is_near = |&id: &BlockId| intervals::intersection(&table[id].host_range(), &range) == range;
        let id = match homes.last().copied().filter(is_near) {
            Some(id) => id,
            None => table.find(object)?.ok_or_else(|| Failure::of(*object, ErrorKind::NotPresent(range.clone())))?,
        };
        let offset = table[id].offset_of(object).ok_or_else(|| inside_a_mirror(object, table[id].element))?;
        pass.origin.get_or_insert(id);
        pass.select(selection, id, offset, object, Some(position));
        if table[id].status.contains(Status::PARTLY_HELD) && range == table[id].host_range() {
            pass.has_met(id, Kind::Link, object);
        }
        homes.push(id);
    }
    walk.run(&pass, &mut found, scope.steps(|position| homes[position].0))?;
    found.1.selection.finish(walk.workers);
    Ok(found.1)
}

/// Checks the links that the scope's paths went through.
pub(crate) fn verify_approaches(walk: &mut Walk<'_>, table: &Table, scope: &Scope) -> Outcome<()> {
    if !scope.approaches.is_empty() {
        let approaches = Scope::new(scope.approaches.clone(), Depth::Shallow);
        verify(walk, table, &approaches, Goal::Check).map_err(|failure| walk.explain(&approaches, failure))?;
    }
    Ok(())
}

#[cold]
pub(crate) fn inside_a_mirror(object: &Object, outer: &Type) -> Failure {
    let (inner, outer) = (object.element.name(), outer.name());
    let reason = format!(
        "it is {inner} data inside an array of {outer}, and the two are laid out differently on the device. \
         Point to whole elements, or name the member by its path"
    );
    Failure::of(*object, ErrorKind::Description(reason))
}

struct Verifying<'a> {
    table: &'a Table,
    scope: &'a Scope,
    goal: Goal<'a>,
    differences: Differences,
    /// The block of the first start, whose entry errors name.
    origin: Option<BlockId>,
    /// For each block that many links share, a bit for each flow with which all of it has been reached.
    met: OnceLock<Vec<AtomicU8>>,
    /// Links to such blocks before `met` was made. It is as long as the table, so a small graph does without.
    meetings: AtomicUsize,
}

impl Pass for Verifying<'_> {
    type Found = (Findings, Comparison);

    #[inline]
    fn visit(
        &self,
        part: &mut Self::Found,
        visitor: &mut Visitor<'_>,
        step: &Step,
        elements: Range<usize>,
    ) -> Outcome<()> {
        let ((findings, Comparison { selection, changes }), object) = (part, &step.object);
        let block = &self.table[BlockId(step.tag)];
        let base = if object.address == block.host { 0 } else { block.offset_of(object).unwrap_or_default() };
        // Another type's description may know links that this one does not.
        let is_complete = object.element == block.element && !block.status.contains(Status::MIXED);
        let windows = self.scope.windows_of_step(step, elements.clone());
        let is_wanted = |offset: usize| windows.as_ref().is_none_or(|windows| intervals::contains(windows, offset));
        let size = object.element.device_size;
        let recorded = self.table.marks_in(block, &(base + elements.start * size..base + elements.end * size));
        let mut recorded = recorded.iter().copied().filter(|mark| mark.kind().is_structural()).peekable();
        let (compared, mut changed) =
            (Compared { table: self.table, block, object, base, origin: self.origin }, Vec::new());
        let check_gone = |mark: Mark, changed: &mut Vec<usize>| {
            let offset = mark.offset().saturating_sub(base);
            match self.differences {
                _ if !(is_complete && is_wanted(offset)) => {}
                Differences::Fail => return Err(compared.unsent(offset, Some(mark), None)),
                Differences::Collect => changed.push(offset / size),
            }
            Ok(())
        };
        for start in elements.clone().step_by(ELEMENTS_AT_A_TIME) {
            findings.clear();
            visitor.describe(object, start..elements.end.min(start + ELEMENTS_AT_A_TIME), findings)?;
            for &shown in findings.marks.iter().filter(|mark| mark.kind().is_structural()) {
                let (offset, shown) = (shown.offset(), shown.shifted(base));
                while let Some(gone) = recorded.next_if(|mark| mark.offset() < shown.offset()) {
                    check_gone(gone, &mut changed)?;
                }
                let then = recorded.next_if(|mark| mark.offset() == shown.offset());
                if !is_wanted(offset) {
                    continue;
                }
                let target = findings.target(shown);
                let Some(then) = then.filter(|&then| self.table.agrees(then, shown, target, findings)) else {
                    if self.differences == Differences::Fail {
                        return Err(compared.explain(shown, then, recorded, findings));
                    }
                    changed.push(offset / size);
                    continue;
                };
                if let (Some(target), true) = (target, self.scope.depth != Depth::Shallow) {
                    self.follow(selection, visitor, then, *target);
                }
            }
        }
        recorded.try_for_each(|gone| check_gone(gone, &mut changed))?;
        changed.dedup();
        changed.into_iter().try_for_each(|index| compared.add_change(index, visitor, findings, changes))
    }

    fn absorb(&self, (_, whole): &mut Self::Found, (_, part): &mut Self::Found) {
        whole.selection.append(&mut part.selection);
        whole.changes.append(&mut part.changes);
    }
}

impl Verifying<'_> {
    #[inline]
    fn follow(&self, selection: &mut Selection, visitor: &mut Visitor<'_>, link: Mark, object: Object) {
        let Some(id) = self.table.target(link) else { return };
        let block = &self.table[id];
        // What a Rust value alone owns has no other writer, whatever links are recorded.
        if let Goal::Copyout(leaving) = self.goal
            && !leaving.contains(id)
            && !object.flow.contains(Flow::SOLE)
        {
            return;
        }
        if block.referrers >= MANY_LINKS && self.has_met(id, link.kind(), &object) {
            return;
        }
        let offset = if link.kind() == Kind::Link { 0 } else { block.offset_of(&object).unwrap_or_default() };
        self.select(selection, id, offset, &object, None);
        if object.element.is_walked() {
            // A cycle has a block with two links to it, or else one with an entry.
            let is_only = block.referrers == 1 && !block.status.contains(Status::ENTERED);
            let arrival = if is_only { Arrival::Only } else { Arrival::Any };
            visitor.follow(object, id.0, arrival);
        }
    }

    /// Whether all of a block has been reached in a way that leaves nothing to do for `object`, which lies in it. A
    /// [`Kind::Link`] is to all of it, and is noted.
    #[inline]
    fn has_met(&self, id: BlockId, link: Kind, object: &Object) -> bool {
        let (block, blocks) = (&self.table[id], self.table.blocks.items.len());
        if object.element != block.element || !self.scope.is_whole() {
            return false;
        }
        // There is often just one link to all of an array, and it comes before those to its elements.
        let meetings = if block.status.contains(Status::PARTLY_HELD) { block.referrers as usize } else { 1 };
        if self.met.get().is_none()
            && self.meetings.fetch_add(meetings, Relaxed) + meetings <= blocks / BLOCKS_PER_MEETING
        {
            return false;
        }
        let met = &self.met.get_or_init(|| bytemuck::zeroed_vec(blocks))[id.index()];
        let (ways, bit) = (met.load(Relaxed), 1 << (object.flow & (Flow::BOTH_WAYS | Flow::FROZEN)).bits());
        let is_download = matches!(self.goal, Goal::Download | Goal::Copyout(_));
        match link {
            _ if ways & bit != 0 => true,
            Kind::Link => met.fetch_or(bit, Relaxed) & bit != 0,
            // Frozen data is selected apart, and a parked download must select the same again whatever is met first.
            _ if is_download && object.flow.contains(Flow::RETURNED | Flow::FROZEN) => false,
            _ => (0..8).any(|way| ways & 1 << way != 0 && Flow::from_bits_retain(way).covers(object.flow)),
        }
    }

    #[inline]
    fn select(&self, selection: &mut Selection, id: BlockId, offset: usize, object: &Object, start: Option<usize>) {
        match self.goal {
            Goal::Check => {}
            Goal::Upload => selection.add_for_upload(self.table, id, offset, object, self.scope.windows(object, start)),
            _ => selection.add_for_download(self.table, id, offset, object, self.scope.windows(object, start)),
        }
    }
}
