//! What is remembered of graphs that were verified whole, for as long as their recorded links stay the same.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, BlockId, BlockSet, Selection};
use crate::{HostAddress, describe::Object, sync::Mutex, walk::Route};

/// A verified graph.
pub(crate) struct Known {
    root: Object,
    pub route: Route,
    /// What a check, an upload and a download select, once each has been asked for.
    pub selections: [Option<Selection>; 3],
    /// The blocks whose links it rests on. The root's keeps all the others alive.
    skeleton: BlockSet,
    root_block: Option<BlockId>,
}

impl Known {
    /// `blocks` are those of the route's stops, the root's first.
    pub(crate) fn new(root: Object, route: Route, blocks: impl Iterator<Item = BlockId>) -> Self {
        let mut blocks = blocks.peekable();
        Self {
            root,
            route,
            selections: Default::default(),
            root_block: blocks.peek().copied(),
            skeleton: blocks.collect(),
        }
    }

    /// Whether `set` holds all the blocks on its route, and all that `selection` copies.
    pub(crate) fn lies_within(&self, set: &BlockSet, selection: &Selection) -> bool {
        selection.shared.is_empty()
            && self.skeleton.ranges().iter().cloned().chain(selection.blocks()).all(|ids| set.covers(&ids))
    }
}

/// Known graphs by the address of their root. Verifying only reads the table, so they have a lock of their own, which is
/// never contended.
#[derive(Default)]
pub(crate) struct Routes {
    known: Mutex<FxHashMap<HostAddress, Known>>,
    /// Roots that have been verified since any link last changed. It is only a hint.
    met: Mutex<FxHashSet<HostAddress>>,
}

/// Every change to the table looks at every known graph.
const MOST_KNOWN: usize = 64;

impl Routes {
    pub(crate) fn take(&self, root: &Object) -> Option<Known> {
        let is_same = |known: &Known| {
            root.is(known.root.address, known.root.count, known.root.element) && root.flow == known.root.flow
        };
        self.known.lock().remove(&root.address).filter(is_same)
    }

    /// Whether `root` has been verified before. Recording a route does not pay for a graph that changes between updates.
    pub(crate) fn is_back(&self, root: &Object) -> bool {
        let mut met = self.met.lock();
        if met.len() > 4 * MOST_KNOWN {
            met.clear();
        }
        !met.insert(root.address)
    }

    pub(crate) fn keep(&self, known: Known) {
        let mut all = self.known.lock();
        all.insert(known.root.address, known);
        if all.len() > MOST_KNOWN
            && let Some((&smallest, _)) = all.iter().min_by_key(|(_, known)| known.route.bytes())
        {
            all.remove(&smallest);
        }
    }

    /// Forgets the graphs that go through a block whose links change.
    pub(super) fn forget_through(&self, id: BlockId) {
        self.met.lock().clear();
        self.known.lock().retain(|_, known| !known.skeleton.contains(id));
    }

    /// Forgets the graphs that start in blocks which leave.
    pub(super) fn forget_from(&self, leaving: &BlockSet, blocks: &[Block]) {
        // A root's block is the first of those that entered with it.
        leaving.ranges().iter().for_each(|ids| _ = self.met.lock().remove(&blocks[ids.start].host));
        self.known.lock().retain(|_, known| known.root_block.is_some_and(|id| !leaving.contains(id)));
    }

    pub(crate) fn clear(&self) {
        self.known.lock().clear();
    }

    pub(super) fn bytes(&self) -> usize {
        self.known.lock().values().map(|known| known.route.bytes() + size_of_val(known.skeleton.ranges())).sum()
    }
}
