//! Combines what several objects say about the same bytes: a base class and its derived class, an element and its array.

use std::ops::Range;

use super::group::{Group, Groups};
use crate::{
    ErrorKind,
    describe::{Mark, Object},
    error::{Failure, Outcome},
    intervals,
    walk::{Scope, Survey},
};

/// A mark on its way into a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Draft {
    /// Its payload refers to the survey.
    Shown(Mark),
    /// The table has it already.
    Recorded(Mark),
}

impl Draft {
    pub(super) fn mark(self) -> Mark {
        let (Self::Shown(mark) | Self::Recorded(mark)) = self;
        mark
    }
}

/// What one object says about a window of a block: its marks, and that the rest is data.
pub(super) struct Layer<'a> {
    pub window: Range<usize>,
    pub object: usize,
    /// The object's offset in the block.
    pub base: usize,
    pub is_described: bool,
    /// It is described by the block's own type.
    pub is_native: bool,
    marks: &'a [Mark],
}

impl Layer<'_> {
    pub(super) fn marks(&self) -> impl Iterator<Item = Mark> {
        self.marks.iter().map(|mark| mark.shifted(self.base))
    }
}

/// Appends the layers of a group that lies in `block`, leaving out members that only repeat part of the largest.
pub(super) fn layers<'a>(
    (survey, scope, groups): (&'a Survey, &Scope, &Groups),
    group: &Group,
    block: &Object,
    layers: &mut Vec<Layer<'a>>,
) {
    if !group.is_described {
        return;
    }
    let windows =
        |member: usize| scope.windows(&survey.object(member), (member < scope.starts.len()).then_some(member));
    let speakers = groups.members(group).filter(|&member| survey.speaks(member));
    let is_whole = |&member: &usize| survey.blocks[member].element.visit.is_some() && windows(member).is_none();
    // Members that are all the same say the same, unless they are tables of rows or are cut to windows.
    let says_all = group.is_uniform && group.extent.element.visit.is_some() && scope.is_whole();
    let speakers: Vec<_> = speakers.take(if says_all { 1 } else { usize::MAX }).collect();
    let largest = speakers.iter().copied().filter(is_whole).max_by_key(|&member| survey.blocks[member].device_bytes());
    for member in speakers {
        let object = &survey.object(member);
        let is_repeat =
            largest.filter(|&largest| largest != member).map(|largest| survey.object(largest)).is_some_and(|largest| {
                let is_inside =
                    intervals::intersection(&largest.host_range(), &object.host_range()) == object.host_range();
                is_inside
                    && largest.element == object.element
                    && (object.address - largest.address).is_multiple_of(object.element.host_size)
            });
        if is_repeat {
            continue;
        }
        let (base, marks) = (block.offset_of(object).unwrap_or_default(), survey.marks(member));
        let is_described = object.element.is_walked();
        let is_native =
            is_described && object.element == block.element && base.is_multiple_of(object.element.device_size);
        let mut push = |window: Range<usize>| {
            let marks = &marks[Mark::touching(marks, &window)];
            let window = intervals::shifted(&Mark::widen(marks, window), base);
            layers.push(Layer { window, object: member, base, is_described, is_native, marks });
        };
        match windows(member) {
            None => push(0..object.device_bytes()),
            Some(windows) => windows.into_iter().for_each(push),
        }
    }
}

/// The marks of a window. Links win over data, and data over bytes that a description leaves out.
///
/// `recorded` and `recorded_data` are the lowest layer.
pub(super) fn blend(
    survey: &Survey,
    layers: &[Layer<'_>],
    recorded: &[Mark],
    recorded_data: Vec<Range<usize>>,
) -> Outcome<Vec<Draft>> {
    if let ([layer], [], []) = (layers, recorded, &recorded_data[..]) {
        return Ok(layer.marks().map(Draft::Shown).collect());
    }
    let mut shown: Vec<_> = layers.iter().flat_map(|layer| layer.marks().map(move |mark| (mark, layer))).collect();
    shown.sort_by_key(|(mark, _)| mark.offset());

    let mut links = Vec::<Mark>::new();
    for &(mark, layer) in shown.iter().filter(|(mark, _)| mark.kind().is_structural()) {
        let target = |link: Mark| survey.reach(link).map(|(_, target)| target.host_range());
        match links.last() {
            Some(&earlier) if earlier.end() > mark.offset() => {
                let is_alike = target(mark).is_some() || earlier.kind() == mark.kind();
                if !is_alike || earlier.range() != mark.range() || target(earlier) != target(mark) {
                    let kind = ErrorKind::Description("two descriptions of the same bytes disagree about it".into());
                    return Err(Failure::at(survey.object(layer.object), mark.offset() - layer.base, kind));
                }
            }
            _ => links.push(mark),
        }
    }
    let is_replaced = |mark: &Mark| !Mark::touching(&links, &mark.range()).is_empty();
    let kept = recorded.iter().filter(|mark| mark.kind().is_structural() && !is_replaced(mark));
    let mut drafts: Vec<_> =
        kept.copied().map(Draft::Recorded).chain(links.iter().copied().map(Draft::Shown)).collect();

    let mut claimed: Vec<_> = drafts.iter().map(|draft| draft.mark().range()).collect();
    claimed.extend(
        layers.iter().flat_map(|layer| intervals::outside(layer.window.clone(), layer.marks().map(Mark::range))),
    );
    claimed.extend(recorded_data);
    let claimed = intervals::union(claimed);

    let mut passive: Vec<_> = recorded.iter().copied().chain(shown.iter().map(|&(mark, _)| mark)).collect();
    passive.retain(|mark| !mark.kind().is_structural());
    passive.sort_by_key(|mark| mark.offset());
    let mut end = 0;
    for mark in passive {
        let holes = intervals::from(&claimed, mark.offset()).iter().cloned();
        let parts = intervals::outside(mark.offset().max(end).min(mark.end())..mark.end(), holes);
        drafts.extend(parts.flat_map(|part| Mark::covering(mark.kind(), part)).map(Draft::Shown));
        end = end.max(mark.end());
    }
    drafts.sort_by_key(|draft| draft.mark().offset());
    Ok(drafts)
}

/// Whether foreign layers gave a block links that its own type does not know of.
pub(super) fn is_mixed(layers: &[Layer<'_>], drafts: &[Draft]) -> bool {
    let native = || layers.iter().filter(|layer| layer.is_native).flat_map(Layer::marks);
    layers.iter().any(|layer| layer.is_described && !layer.is_native) && {
        let mut known: Vec<_> = native().filter(|mark| mark.kind().is_structural()).map(Mark::offset).collect();
        known.sort_unstable();
        let is_unknown = |mark: Mark| mark.kind().is_structural() && known.binary_search(&mark.offset()).is_err();
        drafts.iter().any(|draft| is_unknown(draft.mark()))
    }
}
