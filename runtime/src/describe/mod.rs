//! How every language tells the engine what an object holds.
//!
//! A [`Type`] is a name, a size, an alignment and a function that shows one element's members to [`Members`].
//! `#[derive(Mirror)]` writes that function for Rust types; types that keep their layout on the device are described by
//! hand with [`Type::described`].
//!
//! All offsets count from the start of the element *as it lies on the device*. For a type that keeps its layout, these
//! are the host's offsets too.

mod alignment;
mod allowance;
mod elements;
mod link;
mod locks;
mod mark;
mod members;
mod outline;
mod parts;
mod rest;
mod scalar;
mod signature;
mod types;

pub use link::{Form, Lengths, Link, Ownership, Role, View};
pub use locks::{Held, Intent, Locks, Refusal};
pub use members::{Entered, Members};
pub use outline::{Label, Notation};
pub use parts::Part;
pub use scalar::Scalar;
pub use types::{Access, Codec, InvalidValue, Traversal, Type, Visit};

pub(crate) use alignment::MAX_ALIGN;
pub(crate) use link::{Flow, Object};
pub(crate) use mark::{Kind, Mark, Passage, checksum};
pub(crate) use members::{Findings, Flaw, RowLengths, Surroundings};
pub(crate) use outline::Outline;
pub(crate) use rest::Rests;
pub(crate) use signature::Signature;
