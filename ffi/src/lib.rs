//! The C interface: `libdeepmap.so` and `libdeepmap.a`. It checks arguments and stops panics, and has no logic.
//!
//! - **A few general functions.** Each `deepmap_call_*` takes a descriptor with the call site and the queue. The names
//!   that programs use are macros over them, in `header/macros.h`.
//! - **Fortran can call everything.** There are no variadic functions, unions or bit-fields, counts are signed, choices
//!   are checked `int`s, and no string has to outlive its call.
//! - **Nothing has a destructor.** Tables and thread-local values outlive static destructors and `atexit` handlers.
//! - **Descriptions are the hot path.** A `deepmap_show_*` call takes no lock, and reads its name only on need.
//!
//! Documentation comments on public items become those of `include/deepmap.h`.
//!
//! # Safety
//! Every export has one contract: a pointer is null or leads to what its type says, strings end with a zero, and host
//! data is fit for the call as [`deepmap::Call`] demands.

#![allow(non_camel_case_types, reason = "public types have their C names")]
#![allow(clippy::missing_safety_doc, reason = "the contract is stated once, above")]

mod arguments;
mod bridge;
mod call;
mod data;
mod device;
/// cbindgen:ignore
mod fortran;
mod handles;
/// cbindgen:ignore
#[cfg_attr(not(all(target_arch = "x86_64", target_env = "gnu")), path = "without_libgomp.rs")]
mod libgomp;
mod links;
mod memory;
mod names;
mod numbers;
mod observe;
mod padding;
mod purpose;
mod queue;
mod status;
mod types;
mod update;
mod visitor;
