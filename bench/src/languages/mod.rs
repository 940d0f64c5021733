//! deepmap's calls on one graph, from each language.

mod foreign;
mod rust;

#[cfg(test)]
pub use foreign::kernels as foreign_kernels;
pub use foreign::{Array, Descriptors, Extent, Foreign, Library, Node, Pointers, Vectors};
pub use rust::Rust;

use crate::{Result, shapes::Shape};

/// What is done with a graph. `libraries/library.h` has the numbers of the calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Copyin,
    UpdateDevice,
    UpdateSelf,
    Copyout,
    Delete,
    /// An `update_device` of the links alone.
    Links,
    /// An `update_device` of the element with this index.
    Element(usize),
    /// An `update_device` after reallocations. Only hand-written code needs to be told.
    Reallocated,
}

/// A graph, and what moves it: deepmap or hand-written code.
pub trait Mover {
    type Shape: Shape;

    fn shape(&mut self) -> &mut Self::Shape;

    fn perform(&mut self, call: Call) -> Result<()>;

    /// The root's address on the device, as a program gets it for its kernels.
    fn deviceptr(&mut self) -> Result<usize>;
}

/// deepmap, from one language.
pub trait Engine: Mover {
    /// The root's address on the device, looked up by its address on the host.
    fn look_up(&mut self) -> Result<usize>;

    fn usage(&self) -> Result<Usage>;

    fn trim(&self) -> Result<()>;
}

/// A part of deepmap's statistics. `libraries/library.h` has the same struct.
#[derive(Default)]
#[repr(C)]
pub struct Usage {
    pub blocks: usize,
    pub bookkeeping_bytes: usize,
    /// Device memory that is in use or cached.
    pub device_bytes: usize,
}
