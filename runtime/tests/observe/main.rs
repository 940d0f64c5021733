//! The log, the trace, the checker, comparisons and pictures, on the device that the environment chooses.

mod compare;
mod correct;
mod events;
mod harness;
mod names;
mod pictures;
mod planted;
mod process;
mod waste;
