//! Finds how the marks of a present block differ from what the host shows today.

use std::ops::Range;

use super::{
    blend::{self, Draft, Layer},
    group::{Group, Groups},
};
use crate::{
    describe::Mark,
    error::Outcome,
    intervals,
    table::{BlockId, Status, Table},
    walk::{Scope, Survey},
};

/// The changes to one present block.
pub(super) struct Revision {
    pub block: BlockId,
    /// Ranges of positions among its marks, and what replaces each.
    pub edits: Vec<(Range<usize>, Vec<Draft>)>,
    /// The positions, among all the table's marks, of those that go.
    pub removed: Vec<usize>,
    /// The device bytes that must go up.
    pub windows: Vec<Range<usize>>,
    pub is_mixed: bool,
}

/// Compares a block with the groups that lie in it. Returns `None` if nothing differs.
pub(super) fn revise(
    inputs @ (survey, _, all_groups): (&Survey, &Scope, &Groups),
    table: &Table,
    id: BlockId,
    groups: &[Group],
) -> Outcome<Option<Revision>> {
    let (block, mut layers) = (&table[id], Vec::new());
    groups.iter().for_each(|group| blend::layers(inputs, group, &block.object(), &mut layers));
    layers.sort_by_key(|layer| layer.window.start);
    let all_marks = table.marks_of(block);
    let widened = |layer: &Layer<'_>| Mark::widen(table.marks_in(block, &layer.window), layer.window.clone());

    let mut revision =
        Revision { block: id, edits: Vec::new(), removed: Vec::new(), windows: Vec::new(), is_mixed: false };
    let mut rest = &layers[..];
    while let Some(mut window) = rest.first().map(widened) {
        let mut count = 1;
        while let Some(next) = rest.get(count).map(widened).filter(|next| next.start < window.end) {
            window.end = window.end.max(next.end);
            count += 1;
        }
        let region = rest.split_off(..count).expect("it is a prefix");
        if !region.iter().any(|layer| layer.is_described) {
            continue;
        }
        let positions = Mark::touching(all_marks, &window);
        let recorded = &all_marks[positions.clone()];

        // The block's own type has the last word. Any other only adds to what is recorded.
        let is_covered = || {
            let native = region.iter().filter(|layer| layer.is_native).map(|layer| layer.window.clone());
            intervals::outside(window.clone(), native).next().is_none()
        };
        let mut drafts = if !block.status.contains(Status::MIXED) && is_covered() {
            blend::blend(survey, region, &[], Vec::new())?
        } else {
            // Whoever shows a variant knows all that it holds, so what an earlier variant held goes.
            let extents = intervals::union(variants(survey, region).map(|(_, extent)| extent).collect());
            let kept: Vec<_> =
                recorded.iter().copied().filter(|mark| !intervals::contains(&extents, mark.offset())).collect();
            let described = block.element.is_walked().then(|| window.clone());
            let data = described
                .into_iter()
                .flat_map(|window| intervals::outside(window, recorded.iter().map(|mark| mark.range())));
            let data = data.flat_map(|data| {
                intervals::outside(data.clone(), intervals::from(&extents, data.start).iter().cloned())
            });
            blend::blend(survey, region, &kept, data.collect())?
        };

        let is_same = |then: Mark, now: Mark| {
            let (position, target) = survey.reach(now).unzip();
            let home = |position| all_groups.group_of(position).and_then(Group::present_block);
            table.agrees(then, now, target.as_ref(), &survey.findings)
                && position.is_none_or(|position| home(position) == table.target(then))
        };
        let (mut olds, mut changed) =
            (recorded.iter().zip(block.marks().start + positions.start..).peekable(), Vec::new());
        let mut remove = |(old, position): (&Mark, usize), changed: &mut Vec<_>| {
            revision.removed.push(position);
            changed.push(old.range());
        };
        for draft in &mut drafts {
            let now = draft.mark();
            while let Some(old) = olds.next_if(|(old, _)| old.offset() < now.offset()) {
                remove(old, &mut changed);
            }
            match olds
                .next_if(|&(&old, _)| if matches!(draft, Draft::Recorded(_)) { old == now } else { is_same(old, now) })
            {
                Some((&old, _)) => *draft = Draft::Recorded(old),
                None => changed.push(now.range()),
            }
        }
        olds.for_each(|old| remove(old, &mut changed));
        if changed.is_empty() {
            continue;
        }

        let changed = intervals::union(changed);
        let switched = variants(survey, region).filter(|(tag, _)| intervals::contains(&changed, *tag));
        revision.windows.extend(switched.map(|(_, extent)| extent));
        revision.windows.extend(changed);
        revision.is_mixed |= blend::is_mixed(region, &drafts);
        revision.edits.push((positions, drafts));
    }
    Ok((!revision.edits.is_empty()).then_some(revision))
}

/// The tags in some layers, and the bytes that each decides, as offsets in the block.
fn variants(survey: &Survey, layers: &[Layer<'_>]) -> impl Iterator<Item = (usize, Range<usize>)> {
    layers.iter().flat_map(|layer| {
        let first = survey.variants.partition_point(|variant| (variant.block as usize) < layer.object);
        let own = survey.variants[first..].iter().take_while(|variant| variant.block as usize == layer.object);
        let placed = own.map(|variant| (layer.base + variant.tag, intervals::shifted(&variant.extent, layer.base)));
        placed.filter(|(tag, _)| layer.window.contains(tag))
    })
}
