//! The scenarios and the rules of docs/rules.md, one test for each behaviour.
//!
//! The tests run on the device that `DEEPMAP_DEVICE` and `DEEPMAP_MEMORY` choose. A GPU run needs NVRTC, and takes the
//! module `gpu` too with `--include-ignored`.
#![cfg(not(loom))]

mod alignment;
mod attach;
mod bounds;
mod bridge;
mod capture;
mod changes;
mod counts;
mod devices;
mod errors;
mod foreign_pins;
mod gpu;
mod harness;
mod identity;
mod idle;
mod links;
mod moves;
mod order;
mod own_memory;
mod parts;
mod queues;
mod ranges;
mod relinking;
mod resources;
mod rests;
mod reuse;
mod routes;
mod scenarios;
mod scopes;
mod sections;
mod soundness;
mod trades;
mod writers;

use scenarios::KERNELS;
