//! What `include/deepmap.f90` needs beyond the C interface: Fortran's descriptors, sections and subscripts.
//!
//! - **A description runs once.** It shows a scratch instance, from which `learn` makes a table of components. Walks
//!   only read that table, so no Fortran runs per element or on a worker thread.
//! - **Descriptors stay in place.** The address word is a link, the bounds are its shape, and whatever else a compiler
//!   keeps there is either carried along unchecked or, if it is a host address, zero on the device.
//! - **Nothing is taken on trust.** `descriptor` knows two layouts, and uses one only after the compiler at hand has
//!   reproduced it for every form of component.

mod array;
mod descriptor;
mod learn;
mod lookups;
mod observe;
mod paths;
mod show;
mod steps;
mod strides;
mod subject;
mod turns;
mod types;
mod verbs;

const WORD: usize = size_of::<usize>();
/// The device's address of an array with no elements. Null would make it unallocated.
const NO_ELEMENTS: usize = 256;
