//! Rows and nodes, which every language has. Only the layout of an array differs.

use std::ops::RangeInclusive;

use deepmap::mirror::{Pointer, Slice};
use fastrand::Rng;

use super::Shape;
use crate::{
    device::Source,
    digest::Tally,
    flatten::{Flattener, Mode},
    team::Team,
};

/// The device's layout of an array in Rust, behind a raw pointer, and after a flatten.
pub const POINTER_AND_LENGTH: &str = "Word length; DEVICE Word size() const { return length; }";

/// What the root's one array holds. `libraries/library.h` has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum Kind {
    /// Arrays.
    Rows,
    /// Pointers to objects with three arrays.
    Nodes,
}

impl Kind {
    const fn arrays(self) -> usize {
        match self {
            Self::Rows => 1,
            Self::Nodes => 3,
        }
    }
}

#[derive(Clone)]
pub struct Sizes {
    pub kind: Kind,
    pub count: usize,
    pub lengths: RangeInclusive<usize>,
}

impl Sizes {
    /// The length of each array, in the order of the walk. Every language gets the same.
    pub fn draw(&self, seed: u64) -> Vec<usize> {
        let mut random = Rng::with_seed(seed);
        (0..self.count * self.kind.arrays()).map(|_| random.usize(self.lengths.clone())).collect()
    }
}

/// A row or a node.
pub trait Element: Send {
    const KIND: Kind;

    /// Its array with this number.
    fn array(&mut self, number: usize) -> &mut [f64];
}

pub trait Collection: 'static {
    type Element: Element;
    /// On the device, the members of an array that follow its `T* data`.
    const LAYOUT: &'static str = POINTER_AND_LENGTH;

    fn elements(&mut self) -> &mut [Self::Element];

    /// Replaces the first array of an element by a new one.
    fn reallocate(&mut self, index: usize, length: usize);
}

/// A collection with no regard to its type.
pub trait Elements {
    fn count(&mut self) -> usize;

    fn visit_one(&mut self, index: usize, tally: &mut Tally);

    /// Gives the first array of an element this length, or one more if it has that already.
    fn resize(&mut self, index: usize, length: usize);
}

impl<C: Collection> Elements for C {
    fn count(&mut self) -> usize {
        self.elements().len()
    }

    fn visit_one(&mut self, index: usize, tally: &mut Tally) {
        visit_element(tally, index, &mut self.elements()[index]);
    }

    fn resize(&mut self, index: usize, length: usize) {
        let is_same = self.elements()[index].array(0).len() == length;
        self.reallocate(index, length + usize::from(is_same));
    }
}

#[inline]
fn visit_element<E: Element>(tally: &mut Tally, index: usize, element: &mut E) {
    (0..E::KIND.arrays()).for_each(|number| tally.values(E::KIND.arrays() * index + number, 0, element.array(number)));
}

fn kernel(kind: Kind, layout: &str) -> Source {
    let array = format!("template <class T> struct Array {{ T* data; {layout} }};");
    match kind {
        Kind::Rows => {
            let body = "GROUPS(r, s.size()) LANES(i, s.data[r].size()) tally.value(r, i, s.data[r].data[i]);";
            Source::new(&array, "Array<Array<double>>", body)
        }
        Kind::Nodes => {
            let body = "EACH(a, 3 * s.size()) {
                const auto& array = s.data[a / 3][a % 3];
                for (Word i = 0; i < array.size(); ++i) tally.value(a, i, array.data[i]);
            }";
            Source::new(&array, "Array<Array<double>*>", body)
        }
    }
}

impl<C: Collection> Shape for C {
    fn kernel() -> Source {
        kernel(C::Element::KIND, C::LAYOUT)
    }

    fn flat_kernel() -> Source {
        kernel(C::Element::KIND, POINTER_AND_LENGTH)
    }

    fn visit(&mut self, team: &Team, tally: &mut Tally) {
        tally.each(team, self.elements(), visit_element);
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let elements = self.elements();
        let count = elements.len();
        // SAFETY: every room has a slot for each element.
        unsafe {
            if C::Element::KIND == Kind::Rows {
                let (root, rows) = (flattener.room(1), flattener.room::<Slice<f64>>(count));
                flattener.write(root, flattener.slice(rows, count));
                flattener.each(elements, |cursor, index, row| {
                    let values = cursor.array(row.array(0));
                    cursor.write(rows.at(index), values);
                });
            } else {
                let (root, pointers) = (flattener.room(1), flattener.room::<Pointer<[Slice<f64>; 3]>>(count));
                let nodes = flattener.room(count);
                flattener.write(root, flattener.slice(pointers, count));
                flattener.each(elements, |cursor, index, node| {
                    let arrays =
                        [cursor.array(node.array(0)), cursor.array(node.array(1)), cursor.array(node.array(2))];
                    cursor.write(nodes.at(index), arrays);
                    cursor.write(pointers.at(index), cursor.pointer(nodes.at(index)));
                });
            }
        }
    }

    fn move_one(&mut self) {
        let length = self.elements()[0].array(0).len();
        self.reallocate(0, length ^ 1);
    }

    fn as_elements(&mut self) -> Option<&mut dyn Elements> {
        Some(self)
    }
}
