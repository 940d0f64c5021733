//! The graphs that are timed.

mod collections;
mod linked;
mod rust_collections;
mod shared;
mod simulations;

pub use collections::{Collection, Element, Elements, Kind, POINTER_AND_LENGTH, Sizes};
pub use linked::{List, Tree};
pub use rust_collections::{Job, Nodes, RawNodes, RawRows, Rows};
pub use shared::{Network, Sharing};
pub use simulations::{Bins, Hierarchy, Solver};

use fastrand::Rng;

use crate::{
    device::Source,
    digest::Tally,
    flatten::{Flattener, Mode},
    team::Team,
};

/// A graph on the host. Its values may start as zeros, since a pass changes them before each upload.
pub trait Shape: 'static {
    /// What does to deepmap's copy what [`Self::visit`] does on the host.
    fn kernel() -> Source;

    /// The same for the flattened copy.
    fn flat_kernel() -> Source {
        Self::kernel()
    }

    /// Changes every value that comes back, and counts those and the others.
    fn visit(&mut self, team: &Team, tally: &mut Tally);

    /// The hand-written traversal. Its first room is the root's.
    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>);

    /// Reallocates one array or node, or swaps two links.
    fn move_one(&mut self);

    /// How many links there are besides the first to each block.
    fn further_links(&self) -> usize {
        0
    }

    /// The graph's elements, if each can be resized and updated alone.
    fn as_elements(&mut self) -> Option<&mut dyn Elements> {
        None
    }
}

/// The order in which a shape's blocks are allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heap {
    /// That in which the graph is walked.
    Ordered,
    /// A random one, with freed blocks in between, as after a long run.
    Shuffled,
}

#[derive(Clone, Copy)]
pub struct Recipe {
    pub scale: f64,
    pub seed: u64,
    pub heap: Heap,
}

impl Recipe {
    pub fn scaled(self, count: usize) -> usize {
        ((count as f64 * self.scale) as usize).max(4)
    }

    /// `count` items, allocated in the heap's order.
    fn items<T>(self, count: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
        let (mut random, mut holes) = (Rng::with_seed(self.seed), Vec::new());
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(make(&mut random));
            if self.heap == Heap::Shuffled && random.bool() {
                holes.push(vec![1u8; random.usize(16..200)]);
            }
        }
        if self.heap == Heap::Shuffled {
            random.shuffle(&mut items);
        }
        drop(std::hint::black_box(holes));
        items
    }
}

fn move_array<T: Clone>(array: &mut Vec<T>) {
    *array = array.clone();
}
