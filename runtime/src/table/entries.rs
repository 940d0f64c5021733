//! Entries: the counts that keep blocks on the device (rule 1).

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{BlockId, Sections, Status, Table};
use crate::{HostAddress, Origin, describe::Object};

/// Which of an entry's two counts a call changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// That of scopes.
    Structured,
    /// That of calls.
    Dynamic,
}

/// The counts of a block. Both are zero for one that links alone keep on the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Open scopes.
    pub structured: usize,
    /// Calls not yet undone.
    pub dynamic: usize,
}

impl Counts {
    pub(crate) fn total(self) -> usize {
        self.structured + self.dynamic
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { structured: self.structured + other.structured, dynamic: self.dynamic + other.dynamic }
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        Self { structured: self.structured - other.structured, dynamic: self.dynamic - other.dynamic }
    }

    pub(crate) fn of(&mut self, count: Count) -> &mut usize {
        match count {
            Count::Structured => &mut self.structured,
            Count::Dynamic => &mut self.dynamic,
        }
    }
}

/// Which of an entry's counts stand for calls that may end with a copyout of the whole block.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stakes {
    /// Those whose root is all of the block, and may be written.
    pub writers: usize,
    /// Those of `present` regions on such a root. They copy nothing back.
    pub present: usize,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub counts: Counts,
    pub stakes: Stakes,
    /// Set if the block was mapped for strided sections.
    pub sections: Option<Box<Sections>>,
    /// Downloads that have not reached the host yet. They keep the block, but not as a count does.
    pub downloads: usize,
    /// It came from `map_data`, and only `unmap_data` ends it.
    pub is_mapped: bool,
    pub origin: Origin,
    /// The described roots that have entered here, by host range, and how many of their entries are open.
    pub roots: BTreeMap<(HostAddress, HostAddress), (Object, usize)>,
}

impl Entry {
    /// Whether the program still wants the block.
    pub(crate) fn is_counted(&self) -> bool {
        self.counts != Counts::default() || self.is_mapped
    }

    /// Whether the results in all of the block are this entry's to bring back.
    pub(crate) fn has_a_writer(&self) -> bool {
        self.stakes.writers > 0 || self.is_mapped
    }

    /// How many entries of exactly this root are open.
    pub(crate) fn open(&mut self, root: &Object) -> Option<&mut usize> {
        let range = root.host_range();
        let (known, open) = self.roots.get_mut(&(range.start, range.end))?;
        (known.element == root.element).then_some(open)
    }

    /// Counts an entry of a root whose graph the last copyout from the block must follow.
    pub(crate) fn remember(&mut self, root: &Object) {
        match self.open(root) {
            Some(open) => *open += 1,
            None if root.element.is_walked() || root.element.codec.is_some() => {
                self.roots.insert((root.address, root.host_range().end), (*root, 1));
            }
            None => {}
        }
    }
}

impl Table {
    pub(crate) fn entry(&self, id: BlockId) -> Option<&Entry> {
        self.entries.get(&id)
    }

    pub(crate) fn entry_mut(&mut self, id: BlockId) -> Option<&mut Entry> {
        self.entries.get_mut(&id)
    }

    /// The entry of a block, made on behalf of `origin` if it has none.
    pub(crate) fn enter(&mut self, id: BlockId, origin: Origin) -> &mut Entry {
        self[id].status |= Status::ENTERED;
        self.roots.insert(self[id].host, id);
        let new = || {
            let (counts, stakes, sections, downloads, is_mapped, roots) = Default::default();
            Entry { counts, stakes, sections, downloads, is_mapped, origin, roots }
        };
        self.entries.entry(id).or_insert_with(new)
    }

    pub(crate) fn remove_entry(&mut self, id: BlockId) -> Option<Entry> {
        self[id].status -= Status::ENTERED;
        let start = self[id].host;
        self.roots.remove(&start);
        self.entries.remove(&id)
    }

    /// Whether an entry other than a block's own could lead to it.
    pub(crate) fn has_entries_besides(&self, id: BlockId) -> bool {
        self[id].referrers > 0 && self.entries.len() > usize::from(self.entries.contains_key(&id))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (BlockId, &Entry)> {
        self.entries.iter().map(|(&id, entry)| (id, entry))
    }

    /// The call that made an entry which reaches a block. This searches the table, so it is only for errors.
    pub(crate) fn origin_of(&self, wanted: BlockId) -> Option<Origin> {
        if let Some(entry) = self.entry(wanted) {
            return Some(entry.origin);
        }
        let mut seen = FxHashSet::default();
        self.entries().find_map(|(start, entry)| {
            let mut pending = vec![start];
            while let Some(id) = pending.pop() {
                for target in self.marks_of(&self[id]).iter().filter_map(|&mark| self.target(mark)) {
                    if target == wanted {
                        return Some(entry.origin);
                    }
                    pending.extend((self[target].mark_count > 0 && seen.insert(target)).then_some(target));
                }
            }
            None
        })
    }
}
