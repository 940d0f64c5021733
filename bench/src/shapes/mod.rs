//! The graphs that are timed.

mod arrays;
mod linked;
mod simulations;

pub use arrays::{Flat, Jagged, Matrix, Nodes};
pub use linked::{List, Sharing, Tree};
pub use simulations::{Bins, Hierarchy, Solver};

use deepmap::Mirror;
use fastrand::Rng;

use crate::{
    figures::labelled,
    peers::{Carrier, Mode},
};

labelled! {
    Name {
        Flat = "flat",
        Jagged = "jagged",
        Nodes = "nodes",
        Matrix = "matrix",
        List = "list",
        Tree = "tree",
        Sharing = "sharing",
        Mesh = "mesh",
        Patches = "patches",
        Particles = "particles",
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
    fn scaled(self, count: usize) -> usize {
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

fn values(random: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| random.f64()).collect()
}

fn move_array<T: Clone>(array: &mut Vec<T>) {
    *array = array.clone();
}

fn add_one(values: &mut [f64]) {
    values.iter_mut().for_each(|value| *value += 1.0);
}

pub trait Shape: Mirror + PartialEq {
    const NAME: Name;
    /// The path of a small member, for the one-member update.
    const MEMBER: &'static str;
    /// The parameter list and body of a kernel that does what `step` does.
    const KERNEL: &'static str;

    fn build(recipe: Recipe) -> Self;

    /// Changes every value that comes back.
    fn step(&mut self);

    /// Gives one array or node another address, or swaps two. The graph keeps its size.
    fn move_one(&mut self);

    /// The hand-written traversal, which gives the device the same layout as deepmap does.
    ///
    /// # Safety
    /// `root` lies in a room of `carrier`.
    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut Self::Repr);
}

/// The address of a field of the value at `$pointer`, which may dangle while a shape is only being measured.
macro_rules! field {
    ($pointer:expr, $type:ty, $field:ident) => {
        $pointer.wrapping_byte_add(std::mem::offset_of!($type, $field)).cast()
    };
}
use field;
