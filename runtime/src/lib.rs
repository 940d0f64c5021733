//! Deep-copies object graphs between host and GPU, at close to the speed of the link.
//!
//! ```
//! use deepmap::{Device, Mirror};
//!
//! #[derive(Mirror)]
//! struct Solver {
//!     dt: f64,
//!     rows: Vec<Vec<f64>>,
//! }
//!
//! let device = Device::open()?;
//! let mut solver = device.copyin(Solver { dt: 0.1, rows: vec![vec![1.0; 3], vec![2.0; 7]] })?;
//! let _argument = solver.deviceptr(); // For a kernel that includes `Solver::cuda_header()`.
//! solver.update_self()?;
//! let solver = solver.copyout()?;
//! assert_eq!(solver.rows[1][6], 2.0);
//! # Ok::<(), deepmap::Error>(())
//! ```
//!
//! # Design
//!
//! Data goes `describe` → `walk` → `plan` and `table` → `place` → `transfer` → `backend`, and `engine` runs those steps
//! for each call. `observe` listens: it is the log, the trace and the checker.
//!
//! - **One description for every language.** A type shows its members to a visitor, which reduces them to sorted
//!   *marks*: the bytes that are not plain data. Transfers only read marks, so flat ranges, slices and graphs are the same
//!   code, and none can let a pointer cross.
//! - **Flat arrays, not trees.** Blocks and marks enter and leave the table in bulk. Names are never stored: a path such
//!   as `solver.blocks[3].u` is rebuilt when an error needs it.
//! - **A graph is one range.** New blocks get consecutive device addresses, so a million of them cross in a few large
//!   copies, which threads fill while earlier ones are in flight.
//! - **Check, then change.** An update first follows the recorded links, parents before children, so it never reads
//!   freed memory. A change of shape is planned without touching the table, and can be undone until its data has gone up.
//! - **A thin back end.** All of the above is the same code for CUDA and for the emulated device, which has separate
//!   memory and defers its copies.

extern crate self as deepmap;

mod address;
mod api;
pub mod backend;
mod block;
mod config;
pub mod describe;
mod engine;
mod error;
mod fork;
mod intervals;
mod limits;
mod memory;
pub mod mirror;
mod observe;
mod peek;
mod place;
mod plan;
mod printable;
mod ranges;
mod sync;
mod table;
mod transfer;
mod valgrind;
mod walk;
mod workers;

pub use address::{DeviceAddress, HostAddress};
pub use api::{
    Borrowed, Call, Clause, Device, Failed, Mapped, Owned, PendingCopyout, PendingUpdate, Queue, Region, Root,
};
pub use config::{Config, DeviceChoice, OpenError};
pub use deepmap_derive::Mirror;
pub use engine::{Coverage, DirectiveRuntime, Entering, Leaving, Loops, Operand, Release, Statistics};
pub use error::{Change, Error, ErrorKind, Origin, Result, Reuse, Site, set_error_handler};
pub use fork::admit_thread;
pub use memory::{ManagedVec, Pinned};
pub use mirror::{DevicePtr, Mirror};
pub use observe::{Checking, Comparison, FieldComparison, Finding, FindingKind, TRACE_VERSION, Tolerance, Worst};
pub use printable::Printable;
pub use table::{Count, Counts};
pub use walk::{Dimension, Parts};
