//! Follows a member path such as `blocks[3].u[2..8]` through the host's objects.

use std::{ops::Range, rc::Rc, sync::Arc};

use super::{Dimension, Portion, Walk, parts::Choice, scope::Immovable};
use crate::{
    describe::{Findings, Flow, Form, Kind, Label, Mark, Object, Outline},
    error::{Failure, Outcome, without_modules},
    intervals,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Segment<'a> {
    Field(&'a str),
    Slice { start: usize, end: Option<usize>, step: usize },
}

fn parse(path: &str) -> Option<Vec<Segment<'_>>> {
    let number = |text: &str| if text.trim().is_empty() { Some(None) } else { text.trim().parse().ok().map(Some) };
    let (mut segments, mut rest) = (Vec::new(), path.trim());
    while !rest.is_empty() {
        if let Some(inside) = rest.strip_prefix('[') {
            let (inside, after) = inside.split_once(']')?;
            segments.push(match inside.split_once("..") {
                None => {
                    let start: usize = number(inside)??;
                    Segment::Slice { start, end: Some(start.checked_add(1)?), step: 1 }
                }
                Some((start, end)) => {
                    let (end, step) = end.split_once(':').unwrap_or((end, "1"));
                    let step = number(step)?.filter(|&step| step > 0)?;
                    Segment::Slice { start: number(start)?.unwrap_or(0), end: number(end)?, step }
                }
            });
            rest = after;
        } else {
            let name = if segments.is_empty() { rest } else { rest.strip_prefix('.')? };
            let (name, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
            segments.push(Segment::Field(Some(name).filter(|name| !name.is_empty())?));
            rest = after;
        }
    }
    Some(segments)
}

/// What is left of a path to follow.
#[derive(Clone, Copy)]
struct Remainder<'a> {
    segments: &'a [Segment<'a>],
    section: Option<&'a (usize, Vec<Dimension>)>,
}

impl Remainder<'_> {
    fn is_empty(self) -> bool {
        self.segments.is_empty() && self.section.is_none()
    }

    fn next(self) -> Self {
        match self.segments {
            [_, segments @ ..] => Self { segments, ..self },
            [] => Self { section: None, ..self },
        }
    }
}

/// One described element, and a member of it.
#[derive(Clone)]
struct Cursor {
    element: Object,
    contents: Rc<(Outline, Findings)>,
    entry: Option<usize>,
    way: Way,
}

type Way = Arc<(String, Object)>;

struct Search<'a, 'w> {
    walk: &'a mut Walk<'w>,
    path: &'a str,
    found: &'a mut Vec<Portion>,
    approaches: &'a mut Vec<Portion>,
    immovable: &'a mut Immovable,
}

impl Choice {
    /// Appends what this choice names in `root` to `found`, and the links on the way there to `approaches`.
    pub(super) fn find(
        &self,
        walk: &mut Walk<'_>,
        root: Object,
        found: &mut Vec<Portion>,
        approaches: &mut Vec<Portion>,
        immovable: &mut Immovable,
    ) -> Outcome<()> {
        let mut search = Search { walk, path: &self.path, found, approaches, immovable };
        let segments = parse(&self.path)
            .ok_or_else(|| search.error("is not of the form `field.field[index][start..end:step]`"))?;
        let remainder = Remainder { segments: &segments, section: self.section.as_ref() };
        search.target(root, Form::Pointer, String::new(), remainder)
    }
}

impl Search<'_, '_> {
    /// Goes on in the root, or in the target of a link.
    fn target(&mut self, object: Object, form: Form, way: String, remainder: Remainder<'_>) -> Outcome<()> {
        let way = Arc::new((way, object));
        // An index after a pointer to one element means that element's own index, if it is a container.
        let is_single = form == Form::Pointer && object.count == 1 && object.element.visit.is_some();
        if is_single || remainder.is_empty() || matches!(remainder.segments, [Segment::Field(_), ..]) {
            return self.elements(object, &way, remainder);
        }
        for run in self.runs(object.count, remainder)? {
            self.elements(object.slice(run), &way, remainder.next())?;
        }
        Ok(())
    }

    /// Goes on in each element of `object`.
    fn elements(&mut self, object: Object, way: &Way, remainder: Remainder<'_>) -> Outcome<()> {
        if remainder.is_empty() {
            let object = object.slice(0..object.count);
            if object.count > 0 {
                self.take(Portion { object, window: None, way: Some(way.clone()) }, object.flow, may_return(&object));
            }
            return Ok(());
        }
        (0..object.count).try_for_each(|index| {
            let element = object.slice(index..index + 1);
            let (outline, findings, described) = self.walk.outline(&element);
            described?;
            self.member(
                Cursor { element, contents: Rc::new((outline, findings)), entry: None, way: way.clone() },
                remainder,
            )
        })
    }

    fn member(&mut self, cursor: Cursor, remainder: Remainder<'_>) -> Outcome<()> {
        let (outline, findings) = &*cursor.contents;
        let (range, stride) = match cursor.entry {
            Some(entry) => (outline.entries[entry].range.clone(), outline.entries[entry].stride),
            None => (0..cursor.element.element.device_size, outline.stride),
        };
        if remainder.is_empty() {
            self.take_member(&cursor, range);
            return Ok(());
        }
        let children: Vec<_> = outline.children(cursor.entry).collect();
        // A path into a variant means nothing unless the device has the same one.
        let tags = findings.variants.iter().map(|&(tag, _)| tag);
        let own =
            tags.filter(|tag| range.contains(tag) && !children.iter().any(|(_, child)| child.range.contains(tag)));
        self.approaches.extend(own.map(|tag| cursor.portion(tag..tag + 1)));
        let inside = |entry: usize| Cursor { entry: Some(entry), ..cursor.clone() };
        match (remainder.segments.first(), stride) {
            (Some(Segment::Field(name)), None) => {
                // A link's length may be shown apart from it, under the same name.
                let named =
                    children.iter().filter(|(_, entry)| matches!(&entry.label, Label::Field(field) if field == name));
                let (rest, mut is_known) = (remainder.next(), false);
                for &(entry, child) in named {
                    let marks = &findings.marks[Mark::touching(&findings.marks, &child.range)];
                    if rest.is_empty()
                        || !matches!(marks, [mark] if mark.kind() == Kind::Shape && mark.range() == child.range)
                    {
                        self.member(inside(entry), rest)?;
                    }
                    is_known = true;
                }
                if is_known {
                    return Ok(());
                }
            }
            (Some(Segment::Field(_)), Some(_)) if !children.is_empty() => {
                return children.iter().try_for_each(|&(entry, _)| self.member(inside(entry), remainder));
            }
            (Some(Segment::Field(_)), Some(_)) | (_, None) => {}
            (_, Some(stride)) => {
                for run in self.runs(range.len().checked_div(stride).unwrap_or(0), remainder)? {
                    if remainder.next().is_empty() {
                        self.take_member(&cursor, range.start + run.start * stride..range.start + run.end * stride);
                        continue;
                    }
                    let chosen = children.get(run).ok_or_else(|| self.error("goes on past plain data"))?;
                    chosen.iter().try_for_each(|&(entry, _)| self.member(inside(entry), remainder.next()))?;
                }
                return Ok(());
            }
        }
        let marks = &findings.marks[Mark::touching(&findings.marks, &range)];
        let mut links = marks.iter().filter(|mark| matches!(mark.kind(), Kind::Link | Kind::Null));
        let has_fields = children.iter().any(|(_, entry)| matches!(entry.label, Label::Field(_)));
        match (links.next(), links.next(), remainder.segments.first()) {
            (Some(&link), None, _) if !has_fields => self.follow(&cursor, link, range, remainder),
            (None, _, _) if !has_fields && marks.iter().any(|mark| mark.kind() == Kind::Shape) => Ok(()),
            (_, _, Some(Segment::Field(name))) => {
                let known: Vec<_> =
                    children.iter().map(|(_, entry)| entry.label.to_string().replace('.', "")).collect();
                let owner = without_modules(cursor.element.element.name());
                let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                Err(self
                    .error(format!("names `{name}`, which is not a member there; in {owner} the choices are: {known}")))
            }
            _ if cursor.entry.is_none() => {
                let runs = self.runs(1, remainder)?;
                runs.into_iter().try_for_each(|_| self.member(cursor.clone(), remainder.next()))
            }
            _ => Err(self.error("indexes a member that is not an array")),
        }
    }

    /// Ends a path at some bytes of the cursor's member.
    fn take_member(&mut self, cursor: &Cursor, range: Range<usize>) {
        let (outline, findings) = &*cursor.contents;
        let marks = &findings.marks[Mark::touching(&findings.marks, &range)];
        if !range.is_empty()
            && marks.iter().all(|mark| mark.kind() == Kind::Skipped)
            && intervals::outside(range.clone(), marks.iter().map(|mark| mark.range())).next().is_none()
        {
            self.immovable.upwards.get_or_insert((cursor.portion(range.clone()), "host-only"));
            self.immovable.downwards.get_or_insert((cursor.portion(range.clone()), "host-only"));
        }
        let targets = || marks.iter().filter_map(|&mark| findings.target(mark));
        let is_only_links = marks.iter().map(|mark| mark.width()).sum::<usize>() >= range.len();
        let may_return = targets().any(may_return)
            || marks.iter().any(|mark| mark.kind() == Kind::Null)
            || matches!(marks, [length] if length.kind() == Kind::Shape)
            || (cursor.element.comes_back() && !(is_only_links && targets().next().is_some()));
        let flow = cursor.entry.map_or(cursor.element.flow, |entry| outline.entries[entry].flow);
        self.take(cursor.portion(range), flow, may_return);
    }

    /// Ends a path at a part that travels as `flow` says.
    fn take(&mut self, portion: Portion, flow: Flow, may_return: bool) {
        let role = match (flow.contains(Flow::SENT), flow.contains(Flow::RETURNED)) {
            (false, _) => Some("scratch"),
            (true, false) => Some("input-only"),
            (true, true) => (!may_return).then_some("constant"),
        };
        if let Some(role) = role {
            self.immovable.downwards.get_or_insert_with(|| (portion.clone(), role));
            if !flow.contains(Flow::SENT) {
                self.immovable.upwards.get_or_insert_with(|| (portion.clone(), role));
            }
        }
        self.found.push(portion);
    }

    fn follow(&mut self, cursor: &Cursor, link: Mark, member: Range<usize>, remainder: Remainder<'_>) -> Outcome<()> {
        let (outline, findings) = &*cursor.contents;
        self.approaches.push(cursor.portion(member));
        if link.kind() == Kind::Null {
            let is_indexed = !matches!(remainder.segments, [Segment::Field(_), ..]);
            return if is_indexed { self.runs(0, remainder).map(drop) } else { Ok(()) };
        }
        let way = super::trail::element_path(&cursor.way, cursor.element.address) + &outline.path_at(link.offset());
        self.target(findings.objects[link.payload as usize], link.form(), way, remainder)
    }

    /// The ranges of elements that the next index, slice or section takes from an array of `count`.
    fn runs(&self, count: usize, remainder: Remainder<'_>) -> Outcome<Vec<Range<usize>>> {
        let outside = || self.error(format!("reaches outside an array of {count} elements"));
        let slice;
        let (first, dimensions) = match (remainder.segments.first(), remainder.section) {
            (Some(&Segment::Slice { start, end, step }), _) => {
                let end = end.unwrap_or(count);
                let length = end.checked_sub(start).filter(|_| end <= count).ok_or_else(outside)?;
                slice = [Dimension { count: length.div_ceil(step), stride: step.min(count) as isize }];
                (start, &slice[..])
            }
            (_, Some((first, dimensions))) => (*first, &dimensions[..]),
            _ => unreachable!("the remainder starts with an index"),
        };
        section(first, dimensions, count).ok_or_else(outside)
    }

    fn error(&self, reason: impl std::fmt::Display) -> Failure {
        Failure::invalid(format!("the part `{}` {reason}", self.path))
    }
}

/// Whether a download may write an object, or something that its links reach.
fn may_return(object: &Object) -> bool {
    object.comes_back() || (object.element.is_walked() && object.flow.contains(Flow::RETURNED))
}

impl Cursor {
    fn portion(&self, window: Range<usize>) -> Portion {
        Portion { object: self.element, window: Some(window), way: Some(self.way.clone()) }
    }
}

/// The contiguous runs of a section of an array of `count` elements, or `None` if it does not fit or repeats elements
/// more often than the array has any.
pub(crate) fn section(mut first: usize, dimensions: &[Dimension], count: usize) -> Option<Vec<Range<usize>>> {
    if dimensions.iter().any(|dimension| dimension.count == 0) {
        return Some(Vec::new());
    }
    let mut ascending = Vec::new();
    let mut extent = 1usize;
    for &Dimension { count, stride } in
        dimensions.iter().filter(|dimension| dimension.count > 1 && dimension.stride != 0)
    {
        let reach = (count - 1).checked_mul(stride.unsigned_abs())?;
        first = first.checked_sub(if stride < 0 { reach } else { 0 })?;
        extent = extent.checked_add(reach)?;
        ascending.push((stride.unsigned_abs(), count));
    }
    let elements = ascending.iter().try_fold(1usize, |product, dimension| product.checked_mul(dimension.1))?;
    if first.checked_add(extent)? > count || elements > count {
        return None;
    }
    ascending.sort_unstable();
    let mut runs = Vec::from_iter(std::iter::once(first..first + 1));
    for (stride, count) in ascending {
        match &mut runs[..] {
            [run] if run.len() == stride => run.end = run.start + stride * count,
            _ => {
                let moved = |index| runs.iter().map(move |run| intervals::shifted(run, index * stride));
                runs = (0..count).flat_map(moved).collect();
            }
        }
    }
    Some(runs)
}
