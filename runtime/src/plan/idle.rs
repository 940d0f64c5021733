//! Refuses calls that would succeed and do nothing of what they say (rules 1 and 8).

use super::{Goal, difference::Compared, evidence::OldLinks};
use crate::{
    ErrorKind, HostAddress,
    describe::{Kind, Mark, Object, checksum},
    error::{Failure, Outcome},
    intervals,
    table::{Detail, Presence, Status, Table},
    walk::Walk,
};

/// So many of an absent root's elements are searched for arrays that are still mapped.
const ELEMENTS_SEARCHED: usize = 1024;

/// Refuses the copyout of an absent root that has taken over the arrays of a mapped one.
pub(crate) fn refuse_moved_root(walk: &mut Walk<'_>, table: &mut Table, root: &Object) -> Outcome<()> {
    let mut old_links = OldLinks::new(true);
    for index in 0..root.count.min(ELEMENTS_SEARCHED) {
        // What was never mapped need not be fit to describe.
        let (_, findings, Ok(())) = walk.outline(&root.slice(index..index + 1)) else { continue };
        for (link, target) in findings.marks.iter().filter_map(|&link| Some((link, findings.target(link)?))) {
            let Presence::Inside(id) = table.presence(&target.host_range()) else { continue };
            if !target.comes_back() || table[id].status.intersects(Status::ENTERED | Status::SHARED) {
                continue;
            }
            let Some((first, _)) = table.holdings(id).next() else { continue };
            // C copies a struct where C++ moves it, so the old one still has all the same links.
            let old = table[first.holder];
            let agrees = |shown: &Mark| {
                let recorded = table.marks_in(&old, &shown.range()).first();
                recorded.is_some_and(|&then| table.agrees(then, *shown, findings.target(*shown), &findings))
            };
            let is_a_copy = old.status.contains(Status::ENTERED)
                && root.is(root.address, old.count, old.element)
                && findings.marks.iter().all(agrees);
            if is_a_copy
                || (link.owns() && table.holdings(id).any(|(_, link)| link.owns()))
                || !old_links.reach(table, id, |_| false, |_| false)
            {
                return Err(Failure::of(*root, ErrorKind::Moved { mapped_by: table.origin_of(id) }));
            }
        }
    }
    Ok(())
}

/// Refuses an update of a range that holds no byte which the update can move, unless it holds links and lengths that are
/// up to date.
pub(crate) fn refuse_idle_range(walk: &Walk<'_>, table: &Table, range: &Object, goal: Goal<'_>) -> Outcome<()> {
    let Presence::Inside(id) = table.presence(&range.host_range()) else { return Ok(()) };
    let block = &table[id];
    let Some(base) = block.offset_of(range).filter(|_| block.mark_count > 0 && block.element.codec.is_none()) else {
        return Ok(());
    };
    let window = base..base + range.device_bytes();
    let moves =
        |mark: &Mark| mark.kind() == Kind::Unnamed || (mark.kind() == Kind::Input && matches!(goal, Goal::Upload));
    let marks = table.marks_in(block, &window);
    if marks.iter().any(moves)
        || intervals::outside(window.clone(), marks.iter().map(|mark| mark.range())).next().is_some()
    {
        return Ok(());
    }
    if !marks.iter().any(|mark| mark.kind().is_structural()) {
        let role = match marks[0].kind() {
            Kind::Scratch => "scratch",
            Kind::Input => "input-only",
            _ => "host-only",
        };
        return Err(Failure::of(*range, ErrorKind::Immovable(role)));
    }
    for &mark in marks.iter().filter(|mark| intervals::intersection(&mark.range(), &window) == mark.range()) {
        let host = walk.bytes(range, mark.offset() - base..mark.end() - base);
        let pointer = host.first_chunk().map(|&word| HostAddress(usize::from_ne_bytes(word)));
        let is_current = match mark.kind() {
            Kind::Shape => checksum(&host) == { mark.payload },
            Kind::Null => pointer == Some(HostAddress::NULL),
            Kind::View => matches!(table.detail(mark), Detail::View { view, .. } if Some(view.pointer) == pointer),
            _ => table.reach(mark).is_none_or(|(_, then)| pointer == Some(then.address + then.displacement())),
        };
        if !is_current {
            let compared = Compared { table, block, object: range, base, origin: Some(id) };
            return Err(compared.unsent(mark.offset() - base, None, None));
        }
    }
    Ok(())
}
