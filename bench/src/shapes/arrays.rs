//! Shapes whose data lies in arrays.

#![allow(clippy::vec_box, reason = "a block for each node is the point")]

use deepmap::{
    Mirror,
    mirror::{Pointer, Slice},
};

use super::{Name, Recipe, Shape, add_one, field, move_array, values};
use crate::peers::{Carrier, Mode};

pub fn carry_rows<T: Mirror, const MODE: Mode>(
    rows: &mut [Vec<T>],
    carrier: &mut Carrier<MODE>,
) -> Slice<Slice<T::Repr>> {
    let room = carrier.room(rows.len());
    for (index, row) in rows.iter_mut().enumerate() {
        let row = carrier.array(row);
        // SAFETY: the room has a slot for each row.
        unsafe { carrier.link(<*mut Slice<T::Repr>>::wrapping_add(room.staged, index), row) };
    }
    Slice { pointer: room.device, length: rows.len() }
}

/// Declares a shape that is a vector of rows.
macro_rules! rows {
    ($(#[$documentation:meta])* $shape:ident, $loops:literal, |$recipe:ident| $rows:expr) => {
        $(#[$documentation])*
        #[derive(Mirror, PartialEq)]
        pub struct $shape {
            rows: Vec<Vec<f64>>,
        }

        impl Shape for $shape {
            const NAME: Name = Name::$shape;
            const MEMBER: &'static str = "rows[3][..4]";
            const KERNEL: &'static str = concat!("(", stringify!($shape), "* s) { ", $loops, " s->rows[r][i] += 1; }");

            fn build($recipe: Recipe) -> Self {
                Self { rows: $rows }
            }

            fn step(&mut self) {
                self.rows.iter_mut().for_each(|row| add_one(row));
            }

            fn move_one(&mut self) {
                move_array(&mut self.rows[3]);
            }

            unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut Self::Repr) {
                let rows = carry_rows(&mut self.rows, carrier);
                // SAFETY: passed on to the caller.
                unsafe { carrier.link(root.cast(), rows) };
            }
        }
    };
}

rows! {
    /// 16 arrays of 64 MiB.
    Flat, "for (int r = 0; r < s->rows.size(); ++r) EACH(i, s->rows[r].size())",
    |recipe| recipe.items(16, |random| values(random, recipe.scaled(8 << 20)))
}

rows! {
    /// 100,000 rows of 8 to 256 values.
    Jagged, "EACH(r, s->rows.size()) for (int i = 0; i < s->rows[r].size(); ++i)",
    |recipe| recipe.items(recipe.scaled(100_000), |random| {
        let length = random.usize(8..=256);
        values(random, length)
    })
}

rows! {
    /// 6 rows of 10 values.
    Matrix, "EACH(r, s->rows.size()) for (int i = 0; i < s->rows[r].size(); ++i)",
    |recipe| recipe.items(6, |random| values(random, 10))
}

#[derive(Mirror, PartialEq)]
struct Node {
    position: Vec<f64>,
    state: Vec<f64>,
    gradient: Vec<f64>,
}

impl Node {
    fn arrays(&mut self) -> [&mut Vec<f64>; 3] {
        [&mut self.position, &mut self.state, &mut self.gradient]
    }
}

/// A million objects behind a pointer array, each with three arrays of 3 to 7 values.
#[derive(Mirror, PartialEq)]
pub struct Nodes {
    nodes: Vec<Box<Node>>,
}

impl Shape for Nodes {
    const NAME: Name = Name::Nodes;
    const MEMBER: &'static str = "nodes[3].state";
    const KERNEL: &'static str = "(Nodes* s) { EACH(n, s->nodes.size()) {
        for (double& value : s->nodes[n]->position) value += 1;
        for (double& value : s->nodes[n]->state) value += 1;
        for (double& value : s->nodes[n]->gradient) value += 1;
    } }";

    fn build(recipe: Recipe) -> Self {
        let nodes = recipe.items(recipe.scaled(1_000_000), |random| {
            let [position, state, gradient] = [(); 3].map(|()| {
                let length = random.usize(3..=7);
                values(random, length)
            });
            Box::new(Node { position, state, gradient })
        });
        Self { nodes }
    }

    fn step(&mut self) {
        self.nodes.iter_mut().flat_map(|node| node.arrays()).for_each(|array| add_one(array));
    }

    fn move_one(&mut self) {
        move_array(&mut self.nodes[3].state);
    }

    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut NodesMirror) {
        let (pointers, nodes) = (carrier.room::<Pointer<NodeMirror>>(self.nodes.len()), carrier.room(self.nodes.len()));
        // SAFETY: both rooms have a slot for each node.
        unsafe {
            for (index, node) in self.nodes.iter_mut().enumerate() {
                let [position, state, gradient] = node.arrays().map(|array| carrier.array(array));
                carrier.link(
                    <*mut NodeMirror>::wrapping_add(nodes.staged, index),
                    NodeMirror { position, state, gradient },
                );
                carrier.link(pointers.staged.wrapping_add(index), Pointer(nodes.device.wrapping_add(index)));
            }
            carrier
                .link(field!(root, NodesMirror, nodes), Slice { pointer: pointers.device, length: self.nodes.len() });
        }
    }
}
