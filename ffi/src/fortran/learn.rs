//! Turns what a description does to a scratch instance into the table of its type.

use std::{ffi::c_int, ops::Range, slice};

use deepmap::{HostAddress, describe::Role};

use super::{
    WORD,
    descriptor::{Declared, Descriptor, Layout, word},
    steps,
    subject::{Object, Standard},
    types::{self, Component, Content, Derived, Storage},
};
use crate::arguments::Checked;

// The marks of a component, how it is stored, and what the rest of a type is, as `deepmap.f90` numbers them.
const INPUT: c_int = 1;
const SCRATCH: c_int = 2;
const SKIP: c_int = 4;
const VIEW: c_int = 8;
const PLAIN: c_int = 16;
const OWNING: c_int = 32;
/// It is multiplied by the alignment.
const ALIGN: c_int = 256;

const INLINE: c_int = 0;
const ALLOCATABLE: c_int = 1;
const POINTER: c_int = 2;
const ADDRESSES: c_int = 3;
const CLASS: c_int = 4;
const UNLIMITED: c_int = 5;

const REST_IS_PLAIN: c_int = 1;
const REST_IS_PADDING: c_int = 2;

/// A description under way.
struct Lesson {
    derived: Derived,
    layout: Layout,
    scratch: HostAddress,
    /// The scratch instance's bytes at the start.
    initial: Vec<u8>,
    /// During a search: the bytes to restore, and the words among which the component starts.
    search: Option<(Vec<u8>, Range<usize>)>,
}

/// Starts a description, unless the type has one or the compiler is refused. Mapping the type reports the latter.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_begin_type(name: &Standard, scratch: &Object) -> Option<Box<Lesson>> {
    let (layout, array) = (Layout::verified()?, scratch.array());
    // SAFETY: the name is a text, and the scratch instance is a scalar that lasts.
    let (name, identity) = unsafe { (name.text(), scratch.identity(layout)) };
    if scratch.intrinsic().is_some() || types::find(identity).is_some() {
        return None;
    }
    let derived = Derived {
        name: name.into_owned().leak(),
        identity,
        size: array.element_bytes,
        components: Vec::new(),
        rest: Vec::new(),
        rest_is_padding: false,
        is_covered: false,
        steps: Vec::new(),
        flaw: None,
        element: Default::default(),
        next: Default::default(),
    };
    let mut lesson = Lesson { derived, layout, scratch: array.first, initial: Vec::new(), search: None };
    lesson.initial = lesson.bytes().to_vec();
    Some(Box::new(lesson))
}

/// Adds the component that holds `object`. `lower` gives the bounds of an inline array, or is null.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_component(
    lesson: Option<&mut Lesson>,
    name: &Standard,
    object: &Object,
    storage: c_int,
    marks: c_int,
    lower: *const Standard,
) {
    let Some(lesson) = lesson else { return };
    // SAFETY: the name is a text, and the bounds are C ints.
    let (name, lower) = unsafe {
        let bounds = (!lower.is_null()).then(|| Standard::array(lower)).flatten();
        (name.text(), bounds.map(|bounds| bounds.elements().map(|bound| *bound.as_ptr::<c_int>()).collect()))
    };
    let placed = match storage {
        INLINE | ADDRESSES => lesson.inline(object, storage, marks, lower),
        _ => lesson.indirect(object, storage, marks),
    };
    match placed {
        Ok((range, content, _)) if storage == POINTER && marks & (PLAIN | OWNING | VIEW) == PLAIN => {
            lesson.add_device_pointer(&name, marks, range, content);
        }
        placed => lesson.add(&name, marks, placed),
    }
}

/// One step in the search for a component that cannot be allocated without knowing more: a class, or a procedure
/// pointer. `is_set` tells whether it looks allocated or associated. Returns 1 while it must be asked again.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_search(
    lesson: Option<&mut Lesson>,
    name: &Standard,
    is_set: c_int,
    storage: c_int,
    rank: c_int,
    marks: c_int,
) -> c_int {
    let Some(lesson) = lesson else { return 0 };
    let Some(found) = lesson.bisect(is_set != 0) else { return 1 };
    let placed = found.map(|start| {
        let declared = if storage == UNLIMITED { Declared::Unlimited } else { Declared::Class };
        let descriptor = Descriptor { layout: lesson.layout, rank: rank.clamp(0, 15) as usize, declared };
        let range = start..start + descriptor.width();
        match storage {
            CLASS | UNLIMITED if marks & VIEW != 0 => (range, Content::Dynamic, Storage::View(descriptor)),
            CLASS | UNLIMITED => (range, Content::Dynamic, Storage::Pointer(descriptor)),
            _ => (start..start + WORD, Content::Code, Storage::Inline { axes: Vec::new(), has_bounds: true }),
        }
    });
    // SAFETY: the name is a text.
    lesson.add(&unsafe { name.text() }, marks, placed);
    0
}

#[unsafe(no_mangle)]
extern "C" fn deepmap_fortran_finish_type(lesson: Option<Box<Lesson>>, rest: c_int) {
    let Some(mut lesson) = lesson else { return };
    let gaps = lesson.gaps();
    let derived = &mut lesson.derived;
    // Padding is too short for a pointer, unless it comes before data that is aligned to 16.
    let is_wide = |component: &Component| component.descriptor().is_none() && component.range.len().is_multiple_of(16);
    let may_be_aligned = derived.size.is_multiple_of(16) && derived.components.iter().any(is_wide);
    let is_padding =
        |gap: &&Range<usize>| gap.len() < WORD || (gap.len() < 16 && gap.end.is_multiple_of(16) && may_be_aligned);
    if let Some(gap) = gaps.iter().find(|gap| !is_padding(gap)).filter(|_| rest == REST_IS_PADDING) {
        derived.flaw.get_or_insert(format!(
            "{} has {} bytes at offset {} that its description does not know. Run `deepmap fortran` again, on the \
             current source and with the compiler's -D and -I options",
            derived.name,
            gap.len(),
            gap.start
        ));
    }
    derived.is_covered = gaps.is_empty() || matches!(rest, REST_IS_PLAIN | REST_IS_PADDING);
    if derived.is_covered {
        (derived.rest, derived.rest_is_padding) = (gaps, rest == REST_IS_PADDING);
    }
    derived.steps = steps::of(derived);
    types::register(lesson.derived);
}

type Placed = (Range<usize>, Content, Storage);

impl Lesson {
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the scratch instance lasts, and its description is waiting for this call.
        unsafe { slice::from_raw_parts_mut(self.scratch.as_ptr(), self.derived.size) }
    }

    fn add(&mut self, name: &str, marks: c_int, placed: Checked<Placed>) {
        let role = match marks & (INPUT | SCRATCH | SKIP) {
            0 => Ok(Some(Role::Normal)),
            INPUT => Ok(Some(Role::Input)),
            SCRATCH => Ok(Some(Role::Scratch)),
            SKIP => Ok(None),
            _ => Err("can only be one of input, scratch and skipped".to_owned()),
        };
        let component = placed.and_then(|(range, content, storage)| {
            if range.end > self.derived.size
                || self.claimed().any(|other| other.start < range.end && range.start < other.end)
            {
                return Err("overlaps another component, or is shown twice".into());
            }
            let alignment = Some((marks / ALIGN) as usize).filter(|&alignment| alignment != 0);
            if alignment.is_some() && matches!((content, &storage), (Content::Plain(..), Storage::Inline { .. })) {
                return Err("leads to no array, so it cannot be aligned".into());
            }
            Ok(Component { name: name.to_ascii_lowercase().leak(), range, role: role?, alignment, content, storage })
        });
        match component {
            Ok(component) => self.derived.components.push(component),
            Err(reason) => {
                self.derived
                    .flaw
                    .get_or_insert(format!("in the description of {}, {name} {reason}", self.derived.name));
            }
        }
    }

    /// A pointer that holds a device address is data: its descriptor, and the length that gfortran keeps apart from it.
    fn add_device_pointer(&mut self, name: &str, marks: c_int, descriptor: Range<usize>, content: Content) {
        let length = match content {
            Content::Text { length, .. } if !descriptor.contains(&length) => Some(length..length + WORD),
            _ => None,
        };
        for range in [descriptor].into_iter().chain(length) {
            let content = Content::Plain(types::plain("data", range.len()), range.len());
            self.add(name, marks, Ok((range, content, Storage::Inline { axes: Vec::new(), has_bounds: true })));
        }
    }

    fn content(&self, object: &Object, marks: c_int) -> Content {
        let bytes = object.array().element_bytes;
        match object.intrinsic() {
            Some(name) if name.starts_with("character") => Content::Plain(types::plain(&name, 1), bytes),
            Some(name) => Content::Plain(types::plain(&name, bytes), bytes),
            None if marks & PLAIN != 0 || object.array().first.is_null() => {
                Content::Plain(types::plain("data", bytes), bytes)
            }
            // SAFETY: it has an element, and the layout is verified.
            None => Content::Derived(unsafe { object.identity(self.layout) }, bytes),
        }
    }

    fn inline(&self, object: &Object, storage: c_int, marks: c_int, lower: Option<Vec<c_int>>) -> Checked<Placed> {
        let mut array = object.array().owned();
        let bytes = array.hull().bytes;
        let start = if bytes == 0 { 0 } else { array.first.0.wrapping_sub(self.scratch.0) };
        if start > self.derived.size || array.hull().has_gaps {
            return Err("does not lie in the instance. Show an allocatable or a pointer as such".into());
        }
        array.axes.iter_mut().zip(lower.iter().flatten()).for_each(|(axis, &lower)| axis.lower = lower as isize);
        let has_bounds = lower.unwrap_or_default().len() == array.axes.len();
        let content =
            if storage == ADDRESSES && marks & PLAIN == 0 { Content::Addresses } else { self.content(object, marks) };
        Ok((start..start + bytes, content, Storage::Inline { axes: array.axes, has_bounds }))
    }

    fn indirect(&self, object: &Object, storage: c_int, marks: c_int) -> Checked<Placed> {
        let array = object.array();
        let [start] = self.new_words(array.first.0)[..] else {
            return Err("must be given an element with `allocate` after `begin`, and before it is shown".into());
        };
        let declared = if object.intrinsic().is_some() { Declared::Intrinsic } else { Declared::Derived };
        let descriptor = Descriptor { layout: self.layout, rank: array.axes.len(), declared };
        let range = start..start + descriptor.width();
        if range.end > self.derived.size
            // SAFETY: the descriptor lies in the scratch instance.
            || !unsafe { descriptor.leads_to(self.scratch + start, Some(array.element_bytes), &array) }
        {
            return Err("has a descriptor that deepmap cannot read".into());
        }
        let content = match (self.content(object, marks), self.layout) {
            (Content::Plain(element, _), Layout::Standard) if element.name().starts_with("character") => {
                Content::Text { element, length: start + WORD, scale: 1 }
            }
            (fixed @ Content::Plain(element, bytes), Layout::Gnu) if element.name().starts_with("character") => {
                let scale = if element.name() == "character" { 1 } else { 4 };
                match self
                    .new_words(bytes / scale)
                    .into_iter()
                    .filter(|offset| !range.contains(offset))
                    .collect::<Vec<_>>()[..]
                {
                    [] => fixed,
                    [length] => Content::Text { element, length, scale },
                    _ => return Err("must be shown before the next component is allocated".into()),
                }
            }
            (content, _) => content,
        };
        let storage = match storage {
            ALLOCATABLE if marks & VIEW != 0 => return Err("is allocatable, so it cannot be a view".into()),
            ALLOCATABLE => Storage::Allocatable(descriptor),
            _ if marks & VIEW != 0 => Storage::View(descriptor),
            _ => Storage::Pointer(descriptor),
        };
        Ok((range, content, storage))
    }

    /// The offsets of the words outside known components that have taken on `value` since the start.
    fn new_words(&self, value: usize) -> Vec<usize> {
        let is_new = |&offset: &usize| {
            // SAFETY: the word lies in the scratch instance.
            (unsafe { word(self.scratch + offset) }) as usize == value
                && self.initial[offset..offset + WORD] != value.to_ne_bytes()
                && !self.claimed().any(|range| range.contains(&offset))
        };
        (0..self.derived.size / WORD).map(|index| index * WORD).filter(is_new).collect()
    }

    /// Sets half of the words in question and clears all others, until only one is left.
    fn bisect(&mut self, is_set: bool) -> Option<Checked<usize>> {
        let half = |words: &Range<usize>| words.start..words.start + words.len().div_ceil(2);
        let (saved, words) = match self.search.take() {
            None => (self.bytes().to_vec(), 0..self.derived.size / WORD),
            Some((saved, words)) if words.len() <= 1 => {
                self.bytes().copy_from_slice(&saved);
                let found = (is_set && words.len() == 1).then_some(words.start * WORD);
                return Some(found.ok_or_else(|| "was not found: pass allocated() or associated() of it".into()));
            }
            Some((saved, words)) if is_set => (saved, half(&words)),
            Some((saved, words)) => (saved, half(&words).end..words.end),
        };
        self.bytes().fill(0);
        self.bytes()[words.start * WORD..half(&words).end * WORD].fill(1);
        self.search = Some((saved, words));
        None
    }

    fn claimed(&self) -> impl Iterator<Item = Range<usize>> {
        self.derived.components.iter().flat_map(|component| {
            let length =
                if let Content::Text { length, .. } = component.content { Some(length..length + WORD) } else { None };
            [component.range.clone()].into_iter().chain(length)
        })
    }

    fn gaps(&self) -> Vec<Range<usize>> {
        let mut claimed: Vec<_> = self.claimed().chain(std::iter::once(self.derived.size..self.derived.size)).collect();
        claimed.sort_by_key(|range| range.start);
        let mut end = 0;
        let gaps = claimed.into_iter().map(|range| {
            let gap = end..range.start;
            end = end.max(range.end);
            gap
        });
        gaps.filter(|gap| !gap.is_empty()).collect()
    }
}
