//! The named members of one element. The engine asks for them only to follow a member path or to word an error.

use std::{borrow::Cow, fmt, ops::Range};

use super::{Flow, Scalar};
use crate::HostAddress;

/// How a member is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Label {
    /// A field, written `.name` in a path.
    Field(Cow<'static, str>),
    /// An element of an inline array, written `[index]`.
    Index(usize),
}

impl From<&'static str> for Label {
    fn from(name: &'static str) -> Self {
        Self::Field(name.into())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => write!(formatter, ".{name}"),
            Self::Index(index) => write!(formatter, "[{index}]"),
        }
    }
}

/// Writes member paths as another language does: `%blocks(2)%u` for `.blocks[3].u`.
pub trait Notation: Sync + std::panic::RefUnwindSafe {
    /// Rewrites a `path` from a root. `root` is its first element, unless the call has several roots.
    ///
    /// # Safety
    /// The root and all that its links reach are alive, and nothing writes to them.
    unsafe fn rewrite(&self, root: Option<HostAddress>, path: &str) -> String;

    /// Rewrites a path that has no indices, such as `[].u`.
    fn pattern(&self, path: &str) -> String {
        path.to_owned()
    }
}

/// One member.
#[derive(Debug)]
pub(crate) struct Entry {
    pub label: Label,
    pub range: Range<usize>,
    /// The size of an element, if the member is an inline array.
    pub stride: Option<usize>,
    /// The ways in which it travels.
    pub flow: Flow,
    parent: Option<usize>,
}

/// A tree of members, parents before their children.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub entries: Vec<Entry>,
    /// The size of an element, if the described element is itself an array.
    pub stride: Option<usize>,
    /// The bytes of a mirror that hold data.
    pub data: Vec<Range<usize>>,
    /// Data that is only there to align other data.
    pub padding: Vec<Range<usize>>,
    /// The data whose kind is known.
    pub numbers: Vec<(Range<usize>, Scalar)>,
    open: Option<usize>,
}

impl Outline {
    pub(super) fn enter(&mut self, label: Label, range: Range<usize>, flow: Flow) {
        self.entries.push(Entry { label, range, stride: None, flow, parent: self.open });
        self.open = Some(self.entries.len() - 1);
    }

    #[cold]
    pub(super) fn leave(&mut self) {
        self.open = self.open.and_then(|open| self.entries[open].parent);
    }

    #[cold]
    pub(super) fn add_data(&mut self, range: Range<usize>) {
        self.data.push(range);
    }

    pub(super) fn set_stride(&mut self, stride: usize) {
        *self.open.map_or(&mut self.stride, |open| &mut self.entries[open].stride) = Some(stride);
    }

    /// Leaves what lies inside `extent` without names and kinds.
    pub(crate) fn forget_inside(&mut self, extent: &Range<usize>) {
        let is_inside = |range: &Range<usize>| extent.contains(&range.start) && range != extent;
        self.entries.iter_mut().filter(|entry| is_inside(&entry.range)).for_each(|entry| entry.range = 0..0);
        self.numbers.retain(|(range, _)| !extent.contains(&range.start));
    }

    /// The members directly inside `parent`, or inside the element itself.
    pub(crate) fn children(&self, parent: Option<usize>) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(move |(_, entry)| entry.parent == parent)
    }

    /// The members that hold the byte at `offset`, from the outermost in.
    fn holders(&self, offset: usize) -> impl Iterator<Item = (usize, &Entry)> {
        let inside = move |parent| self.children(parent).find(|(_, entry)| entry.range.contains(&offset));
        std::iter::successors(inside(None), move |&(index, _)| inside(Some(index)))
    }

    pub(crate) fn innermost(&self, offset: usize) -> Option<&Entry> {
        self.holders(offset).last().map(|(_, entry)| entry)
    }

    /// `entry`, and those beside it that have its name.
    pub(crate) fn namesakes<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        self.children(entry.parent).map(|(_, other)| other).filter(|other| other.label == entry.label)
    }

    /// The path of the innermost member that holds the byte at `offset`.
    pub(crate) fn path_at(&self, offset: usize) -> String {
        let mut path: String = self.holders(offset).map(|(_, entry)| entry.label.to_string()).collect();
        let (start, stride) =
            self.innermost(offset).map_or((0, self.stride), |entry| (entry.range.start, entry.stride));
        if let Some(index) = stride.and_then(|stride| (offset - start).checked_div(stride)) {
            path += &Label::Index(index).to_string();
        }
        path
    }
}
