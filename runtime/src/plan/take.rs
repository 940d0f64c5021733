//! Takes the survey that a plan starts from. An entry writes it at the end of the table's own arrays, where it can stay
//! if nothing in it overlaps.

use std::panic::{self, AssertUnwindSafe};

use super::{Purpose, group::Groups};
use crate::{
    error::Outcome,
    table::Table,
    walk::{Lengths, Scope, Shift, Survey, Variants, Walk},
    workers::Workers,
};

/// Where a survey's blocks, marks and elements lie.
#[derive(Clone, Copy, Debug)]
pub(super) enum Site {
    Survey,
    /// In the table, behind this many others.
    Table(Lengths),
}

pub(super) fn survey(
    walk: &mut Walk<'_>,
    scope: &Scope,
    purpose: Purpose,
    table: &mut Table,
) -> Outcome<(Survey, Groups, Site)> {
    let workers = walk.workers;
    if !purpose.is_entry() {
        let survey = Survey::of(walk, scope, Variants::Kept)?;
        let groups = Groups::of((&survey.blocks, 0), table, workers)?;
        return Ok((survey, groups, Site::Survey));
    }

    let variants = if table.blocks.live() == 0 { Variants::Dropped } else { Variants::Kept };
    let mut survey = Survey::default();
    trade(table, &mut survey);
    let before = survey.lengths();
    // A description may panic, and the table must have its arrays back even so.
    let surveyed = panic::catch_unwind(AssertUnwindSafe(|| survey.extend(walk, scope, variants)));
    trade(table, &mut survey);
    let groups = surveyed
        .unwrap_or_else(|panic| {
            give_up(table, before);
            panic::resume_unwind(panic)
        })
        .and_then(|()| Groups::of((&table.blocks.items[before.blocks..], before.blocks), table, workers))
        .inspect_err(|_| give_up(table, before))?;

    let fills_a_gap = table.blocks.has_gap_for_tail(before.blocks)
        || table.marks.has_gap_for_tail(before.marks)
        || table.elements.has_gap_for_tail(before.elements);
    if groups.groups.is_empty() && !survey.is_displaced && !fills_a_gap {
        return Ok((survey, groups, Site::Table(before)));
    }
    let shift = Shift::to_front(before);
    survey.blocks = split_off(&mut table.blocks.items, before.blocks, |block| shift.block(block), workers);
    survey.findings.marks = split_off(&mut table.marks.items, before.marks, |mark| shift.mark(mark), workers);
    survey.elements = split_off(&mut table.elements.items, before.elements, |part| shift.elements(part), workers);
    Ok((survey, groups, Site::Survey))
}

fn trade(table: &mut Table, survey: &mut Survey) {
    std::mem::swap(&mut table.blocks.items, &mut survey.blocks);
    std::mem::swap(&mut table.marks.items, &mut survey.findings.marks);
    std::mem::swap(&mut table.elements.items, &mut survey.elements);
}

/// Drops a survey that has failed, and the memory that it took, which may be all that the budget allows.
fn give_up(table: &mut Table, before: Lengths) {
    table.blocks.cut(before.blocks);
    table.marks.cut(before.marks);
    table.elements.cut(before.elements);
}

fn split_off<T: Copy + Send + Sync>(
    items: &mut Vec<T>,
    first: usize,
    moved: impl Fn(T) -> T + Sync,
    workers: &Workers,
) -> Vec<T> {
    let tail = workers.tabulate(items.len() - first, |position| moved(items[first + position]));
    items.truncate(first);
    tail
}
