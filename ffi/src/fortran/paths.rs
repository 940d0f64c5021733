//! Member paths in Fortran's notation, with the arrays' own bounds: `blocks(2)%u` for the engine's `blocks[3].u`.

use std::fmt::Write;

use deepmap::{Dimension, HostAddress, Parts, describe::Notation};

use super::{
    array::Array,
    subject::Subject,
    types::{Component, Derived, Elements, Storage},
};
use crate::arguments::Checked;

/// The notation of intrinsic data.
pub(super) struct PlainNotation;

impl Notation for PlainNotation {
    unsafe fn rewrite(&self, _: Option<HostAddress>, path: &str) -> String {
        // SAFETY: with no element, nothing is read.
        unsafe { Reader::default().rewrite(path) }
    }
}

impl Notation for Derived {
    unsafe fn rewrite(&self, root: Option<HostAddress>, path: &str) -> String {
        let reader = Reader { element: root, derived: Some(self), unit: self.size, array: None };
        // SAFETY: passed on to the caller.
        unsafe { reader.rewrite(path) }
    }

    fn pattern(&self, path: &str) -> String {
        path.replace('.', "%").replace("[]", "(:)")
    }
}

/// Follows one of the engine's paths through the host's objects, as far as it can.
#[derive(Default)]
struct Reader<'a> {
    /// The lowest element of the array that has been reached, or the one that an index has chosen.
    element: Option<HostAddress>,
    derived: Option<&'a Derived>,
    /// The bytes that the engine's index counts.
    unit: usize,
    /// The array, if its bounds are known and no index has followed yet.
    array: Option<Array>,
}

impl Reader<'_> {
    unsafe fn rewrite(mut self, path: &str) -> String {
        let mut written = String::new();
        for piece in path.replace("..", ":").replace('[', ".[").split('.').skip(1) {
            if let Some(indices) = piece.strip_prefix('[') {
                let mut numbers =
                    indices.trim_end_matches(']').split(':').filter_map(|number| number.parse::<usize>().ok());
                let first = numbers.next().unwrap_or(0);
                written += &self.index(first, numbers.next().map(|end| end.saturating_sub(1)));
                continue;
            }
            // The engine gives no index in an array of one.
            if self.array.as_ref().is_some_and(|array| !array.axes.is_empty()) {
                written += &self.index(0, None);
            }
            written += &format!("%{piece}");
            let component = self.derived.and_then(|derived| derived.component(piece));
            // SAFETY: the element was reached through the host's links.
            self = component
                .zip(self.element)
                .and_then(|(component, parent)| unsafe { Self::at(component, parent) })
                .unwrap_or_default();
        }
        written
    }

    unsafe fn at(component: &Component, parent: HostAddress) -> Option<Self> {
        // SAFETY: passed on to the caller.
        let (array, elements) = unsafe { component.target(parent) }?;
        let (unit, has_bounds) = indexing(component, elements)?;
        Some(Self { element: Some(array.start()), derived: elements.derived, unit, array: has_bounds.then_some(array) })
    }

    /// Without bounds, an element is given by its place in array element order, and says so.
    fn index(&mut self, first: usize, last: Option<usize>) -> String {
        let (array, unit) = (self.array.take(), self.unit);
        self.element = self.element.map(|element| element + first * unit);
        let Some(array) = array else {
            return last.map_or(format!("(element {})", first + 1), |last| {
                format!("(elements {} to {})", first + 1, last + 1)
            });
        };
        if array.axes.is_empty() {
            return format!("({}:{})", first + 1, last.unwrap_or(first) + 1);
        }
        let subscripts = |index: usize| {
            let subscripts = array.subscripts_at(array.start() + index * unit);
            subscripts.iter().map(isize::to_string).collect::<Vec<_>>().join(",")
        };
        match last {
            None => format!("({})", subscripts(first)),
            Some(last) if array.axes.len() == 1 => format!("({}:{})", subscripts(first), subscripts(last)),
            Some(last) => format!("({} to {})", subscripts(first), subscripts(last)),
        }
    }
}

/// The bytes that the engine's index into a component counts, and whether the component's bounds are known.
fn indexing(component: &Component, elements: Elements) -> Option<(usize, bool)> {
    match component.storage {
        Storage::Inline { has_bounds, .. } => Some((elements.bytes, has_bounds)),
        _ => Some((elements.unit?.size(), true)),
    }
}

/// A component's name, and its subscripts if it has any.
type Segment<'a> = (&'a str, Option<&'a str>);

/// One of the engine's paths, and the elements of an array at its end.
struct Choice(String, Option<(usize, Vec<Dimension>)>);

/// Narrows `parts` down to a subject's own elements, and in those to the comma-separated paths `only` and `except`.
///
/// # Safety
/// The subject and all that its links reach are alive.
pub(super) unsafe fn choose(
    mut parts: Parts,
    subject: &Subject,
    only: Option<&str>,
    except: Option<&str>,
) -> Checked<Parts> {
    match (only, subject.section()) {
        (None, None) => {}
        (None, Some((first, dimensions))) => parts = parts.and_section("", first, &dimensions),
        (Some(only), _) => {
            parts = parts.and(Vec::<String>::new());
            // SAFETY: passed on to the caller.
            for Choice(path, section) in unsafe { choices(subject, only) }? {
                parts = match section {
                    None => parts.and([path]),
                    Some((first, dimensions)) => parts.and_section(path, first, &dimensions),
                };
            }
        }
    }
    // SAFETY: passed on to the caller.
    for Choice(path, section) in except.map_or(Ok(Vec::new()), |except| unsafe { choices(subject, except) })? {
        parts = match section {
            None => parts.except([path]),
            Some((first, dimensions)) => {
                let indices = dimensions.iter().fold(vec![first as isize], |inner, dimension| {
                    let moved = |step: isize| inner.iter().map(move |index| index + step * dimension.stride);
                    (0..dimension.count as isize).flat_map(moved).collect()
                });
                parts.except(indices.into_iter().map(|index| format!("{path}[{index}]")))
            }
        };
    }
    Ok(parts)
}

unsafe fn choices(subject: &Subject, list: &str) -> Checked<Vec<Choice>> {
    let mut list = list.to_ascii_lowercase();
    list.retain(|character| !character.is_whitespace());
    let (mut depth, mut found) = (0i32, Vec::new());
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    for path in list.split(is_separator).filter(|_| !subject.is_empty()) {
        let explain = |reason: String| format!("the part `{path}` {reason}");
        let segments = path.split('%').map(segment).collect::<Option<Vec<_>>>();
        let segments = segments.ok_or_else(|| explain("is not of the form `blocks(3)%u(1:2,:)`".into()))?;
        let derived = subject.derived.ok_or_else(|| explain("names a component of data that has none".into()))?;
        if subject.section().is_none() && segments.iter().all(|(_, subscripts)| subscripts.is_none()) {
            found.push(Choice(path.replace('%', "."), None));
            continue;
        }
        let (array, mut way) = (&subject.array, String::with_capacity(2 * path.len()));
        // SAFETY: passed on to the caller.
        unsafe { follow_each(derived, array, array, &segments, &mut way, &mut found) }.map_err(explain)?;
    }
    Ok(found)
}

fn segment(text: &str) -> Option<Segment<'_>> {
    let (name, subscripts) = match text.split_once('(') {
        None => (text, None),
        Some((name, rest)) => (name, Some(rest.strip_suffix(')')?)),
    };
    let is_name =
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$".contains(letter));
    is_name.then_some((name, subscripts))
}

/// [`follow`] in each `chosen` element of the `whole` array at `way`.
unsafe fn follow_each(
    derived: &Derived,
    whole: &Array,
    chosen: &Array,
    segments: &[Segment<'_>],
    way: &mut String,
    found: &mut Vec<Choice>,
) -> Checked<()> {
    let (start, length) = (whole.start(), way.len());
    chosen.elements().try_for_each(|element| {
        way.truncate(length);
        if !whole.axes.is_empty() {
            _ = write!(way, "[{}]", (element - start).checked_div(derived.size).unwrap_or(0));
        }
        // SAFETY: the element was reached through the host's links.
        unsafe { follow(derived, element, segments, way, found) }
    })
}

/// Adds what `segments` name in the object at `parent`, whose path is `way`. An unallocated component adds nothing.
unsafe fn follow(
    derived: &Derived,
    parent: HostAddress,
    segments: &[Segment<'_>],
    way: &mut String,
    found: &mut Vec<Choice>,
) -> Checked<()> {
    let [(name, subscripts), rest @ ..] = segments else { return Ok(()) };
    let component =
        derived.component(name).ok_or_else(|| format!("names `{name}`, which is no component of {}", derived.name))?;
    way.extend([if way.is_empty() { "" } else { "." }, name]);
    if subscripts.is_none() && rest.is_empty() {
        found.push(Choice(way.clone(), None));
        return Ok(());
    }
    // SAFETY: passed on to the caller.
    let target = unsafe { component.target(parent) };
    let target = target.and_then(|(whole, elements)| Some((whole, elements, indexing(component, elements)?)));
    let is_view = target.as_ref().is_some_and(|(array, ..)| array.hull().has_gaps);
    if is_view || component.role.is_none() || matches!(component.storage, Storage::View(_)) {
        return Err(format!(
            "goes into `{name}`, which owns nothing on the device. Name the array that it points into"
        ));
    }
    let Some((whole, elements, (unit, has_bounds))) = target else { return Ok(()) };
    let chosen = match subscripts {
        None => &whole,
        Some(subscripts) if has_bounds => &whole.section(subscripts)?,
        Some(_) => return Err(format!("indexes `{name}`, whose description does not give lower=")),
    };
    if chosen.hull().bytes == 0 {
        return Ok(());
    }
    if rest.is_empty() {
        found.push(Choice(way.clone(), Some(chosen.section_of(whole.start(), unit))));
        return Ok(());
    }
    let inner = elements.derived.ok_or_else(|| format!("goes on past `{name}`, which has no components"))?;
    // SAFETY: passed on to the caller.
    unsafe { follow_each(inner, &whole, chosen, rest, way, found) }
}
