//! Rows and nodes in Rust, with containers and with raw pointers.

#![allow(clippy::vec_box, reason = "a block for each node is the point")]

use std::{ptr, slice, sync::Arc};

use deepmap::Mirror;

use super::{Collection, Element, Kind, Recipe, Sizes};

/// The elements of a collection. `make` gets a function that gives the length of each of the element's arrays.
fn elements<E>(recipe: Recipe, sizes: &Sizes, make: impl Fn(&mut dyn FnMut() -> usize) -> E) -> Vec<E> {
    let mut lengths = sizes.draw(recipe.seed).into_iter();
    recipe.items(sizes.count, |_| make(&mut || lengths.next().expect("each array has a length")))
}

// ---- Containers ----

impl Element for Vec<f64> {
    const KIND: Kind = Kind::Rows;

    #[inline]
    fn array(&mut self, _: usize) -> &mut [f64] {
        self
    }
}

#[derive(Mirror)]
pub struct Rows {
    elements: Vec<Vec<f64>>,
}

impl Rows {
    pub fn new(recipe: Recipe, sizes: &Sizes) -> Self {
        Self { elements: elements(recipe, sizes, |length| vec![0.0; length()]) }
    }
}

impl Collection for Rows {
    type Element = Vec<f64>;

    fn elements(&mut self) -> &mut [Vec<f64>] {
        &mut self.elements
    }

    fn reallocate(&mut self, index: usize, length: usize) {
        self.elements[index] = vec![0.0; length];
    }
}

/// A small root, which may share a large graph. Its rows come first, where the kernel looks for them.
#[derive(Mirror)]
#[repr(C)]
pub struct Job {
    pub rows: Rows,
    pub shared: Option<Arc<Rows>>,
}

impl Collection for Job {
    type Element = Vec<f64>;

    fn elements(&mut self) -> &mut [Vec<f64>] {
        self.rows.elements()
    }

    fn reallocate(&mut self, index: usize, length: usize) {
        self.rows.reallocate(index, length);
    }
}

#[derive(Mirror)]
#[repr(C)]
pub struct Node<Array> {
    position: Array,
    state: Array,
    gradient: Array,
}

impl<Array: Element> Node<Array> {
    fn new(mut array: impl FnMut() -> Array) -> Box<Self> {
        Box::new(Self { position: array(), state: array(), gradient: array() })
    }

    #[inline]
    fn array(&mut self, number: usize) -> &mut [f64] {
        match number {
            0 => self.position.array(0),
            1 => self.state.array(0),
            _ => self.gradient.array(0),
        }
    }
}

impl Element for Box<Node<Vec<f64>>> {
    const KIND: Kind = Kind::Nodes;

    #[inline]
    fn array(&mut self, number: usize) -> &mut [f64] {
        Node::array(self, number)
    }
}

#[derive(Mirror)]
pub struct Nodes {
    elements: Vec<Box<Node<Vec<f64>>>>,
}

impl Nodes {
    pub fn new(recipe: Recipe, sizes: &Sizes) -> Self {
        Self { elements: elements(recipe, sizes, |length| Node::new(|| vec![0.0; length()])) }
    }
}

impl Collection for Nodes {
    type Element = Box<Node<Vec<f64>>>;

    fn elements(&mut self) -> &mut [Self::Element] {
        &mut self.elements
    }

    fn reallocate(&mut self, index: usize, length: usize) {
        self.elements[index].position = vec![0.0; length];
    }
}

// ---- Raw pointers ----

/// A boxed slice that deepmap only knows as a pointer and a length.
#[derive(Mirror)]
#[repr(C)]
pub struct Raw<T> {
    #[mirror(unsafe(pointer, length = self.length))]
    data: *mut T,
    length: usize,
}

// SAFETY: it owns its elements.
unsafe impl<T: Send> Send for Raw<T> {}

impl<T> Raw<T> {
    fn new(elements: Vec<T>) -> Self {
        Self { length: elements.len(), data: Box::into_raw(elements.into_boxed_slice()).cast() }
    }

    #[inline]
    fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: it owns this many elements.
        unsafe { slice::from_raw_parts_mut(self.data, self.length) }
    }
}

impl<T> Drop for Raw<T> {
    fn drop(&mut self) {
        // SAFETY: `new` took them from a box.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(self.data, self.length)) });
    }
}

impl Element for Raw<f64> {
    const KIND: Kind = Kind::Rows;

    #[inline]
    fn array(&mut self, _: usize) -> &mut [f64] {
        self.as_mut_slice()
    }
}

#[derive(Mirror)]
pub struct RawRows {
    elements: Raw<Raw<f64>>,
}

impl RawRows {
    pub fn new(recipe: Recipe, sizes: &Sizes) -> Self {
        Self { elements: Raw::new(elements(recipe, sizes, |length| Raw::new(vec![0.0; length()]))) }
    }
}

impl Collection for RawRows {
    type Element = Raw<f64>;

    fn elements(&mut self) -> &mut [Raw<f64>] {
        self.elements.as_mut_slice()
    }

    fn reallocate(&mut self, index: usize, length: usize) {
        self.elements()[index] = Raw::new(vec![0.0; length]);
    }
}

/// A boxed node that deepmap only knows as a pointer.
#[derive(Mirror)]
pub struct RawNode {
    #[mirror(unsafe(pointer))]
    node: *mut Node<Raw<f64>>,
}

// SAFETY: it owns its node.
unsafe impl Send for RawNode {}

impl RawNode {
    #[inline]
    fn get(&mut self) -> &mut Node<Raw<f64>> {
        // SAFETY: it owns its node.
        unsafe { &mut *self.node }
    }
}

impl Drop for RawNode {
    fn drop(&mut self) {
        // SAFETY: the node came from a box.
        drop(unsafe { Box::from_raw(self.node) });
    }
}

impl Element for RawNode {
    const KIND: Kind = Kind::Nodes;

    #[inline]
    fn array(&mut self, number: usize) -> &mut [f64] {
        self.get().array(number)
    }
}

#[derive(Mirror)]
pub struct RawNodes {
    elements: Raw<RawNode>,
}

impl RawNodes {
    pub fn new(recipe: Recipe, sizes: &Sizes) -> Self {
        let node = |length: &mut dyn FnMut() -> usize| RawNode {
            node: Box::into_raw(Node::new(|| Raw::new(vec![0.0; length()]))),
        };
        Self { elements: Raw::new(elements(recipe, sizes, node)) }
    }
}

impl Collection for RawNodes {
    type Element = RawNode;

    fn elements(&mut self) -> &mut [RawNode] {
        self.elements.as_mut_slice()
    }

    fn reallocate(&mut self, index: usize, length: usize) {
        self.elements()[index].get().position = Raw::new(vec![0.0; length]);
    }
}
