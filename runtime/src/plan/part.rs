//! Finds a borrowed part of a mapped Rust value in its block (rule 2).

use super::{Drift, Goal, Reading, difference::Compared, inside_a_mirror, verify};
use crate::{
    ErrorKind, Reuse,
    backend::Backend,
    describe::Object,
    error::{Failure, Outcome},
    peek::Peek,
    table::{BlockId, Holding, Links, Selection, Status, Table},
    walk::{Depth, Scope, Walk},
};

/// Where an element of a block, or a field of one at any depth, lies in the block's copy.
pub(crate) fn offset_of_part(table: &Table, id: BlockId, part: &Object) -> Outcome<usize> {
    let (element, offset) = (table[id].element, part.address - table[id].host);
    let within = element.offset_of_part(offset % element.host_size, part.element);
    within
        .map(|within| offset / element.host_size * element.device_size + within)
        .ok_or_else(|| inside_a_mirror(part, element))
}

/// Refuses a part of a block that the mapped value has let go of. Its results would be left to that value to bring back.
pub(crate) fn require_owner(table: &mut Table, id: BlockId, part: &Object) -> Outcome<()> {
    let mut peek = Peek::default();
    let is_entered = |table: &Table, id, ()| table[id].status.contains(Status::ENTERED);
    let points =
        |table: &Table, (), holding: Holding, link| table.still_points(&mut peek, holding.holder, link).then_some(());
    let is_held = table.leads_up((id, ()), |_| Links::All, &mut Default::default(), is_entered, points);
    if is_held { Ok(()) } else { Err(reused(table, id, part)) }
}

/// Checks that the links of the value at `base` in a block are those that were sent, and returns all that it reaches. It
/// reads nothing but that value, since the rest of the element may be borrowed by another thread.
pub(crate) fn verify_part(
    walk: &mut Walk<'_>,
    table: &Table,
    (id, base): (BlockId, usize),
    part: &Object,
) -> Outcome<Selection> {
    let (_, findings, described) = walk.outline(part);
    described?;
    let (block, mut targets) = (&table[id], Vec::new());
    for &shown in findings.marks.iter().filter(|mark| mark.kind().is_structural()) {
        let (placed, target) = (shown.shifted(base), findings.target(shown));
        let recorded = table.marks_in(block, &placed.range()).first().copied();
        if !recorded.is_some_and(|then| table.agrees(then, placed, target, &findings)) {
            return Err(Compared { table, block, object: part, base, origin: Some(id) }.unsent(
                shown.offset(),
                recorded,
                target,
            ));
        }
        targets.extend(target.map(|&target| target.into()));
    }
    let mut selection = verify(walk, table, &Scope::new(targets, Depth::Deep), Goal::Upload)?;
    if part.element == block.element {
        selection.add(table, id, base..base + part.device_bytes());
    }
    Ok(selection)
}

/// Refuses a part, with its `selection`, that looks like a new value in memory which its owner has freed.
pub(crate) fn refuse_rewritten(
    walk: &mut Walk<'_>,
    (table, backend): (&Table, &dyn Backend),
    (id, part): (BlockId, &Object),
    selection: &Selection,
) -> Outcome<()> {
    let drifts = selection.windows(table).map(|(id, window)| Drift::of(walk, table, id, window));
    let mut drifts = Vec::from_iter(drifts.filter(Drift::is_rewritten));
    Drift::ask_device(drifts.iter_mut().map(|drift| (drift, Reading::Samples)).collect(), walk, table, backend)?;
    if drifts.iter().any(Drift::is_rewritten) { Err(reused(table, id, part)) } else { Ok(()) }
}

fn reused(table: &Table, id: BlockId, part: &Object) -> Failure {
    Failure::of(*part, ErrorKind::AmbiguousReuse { reuse: Reuse::Shared, mapped_by: table.origin_of(id) })
}
