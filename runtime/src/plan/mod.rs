//! Compares the host's graph with the table, and works out what must change and what must be copied.
//!
//! [`verify`] is the quick way: it follows the recorded links. Where they differ, and for an entry, a
//! [`Survey`](crate::walk::Survey) records today's graph, [`group`] sorts its objects into blocks, [`revise`] finds the
//! links that changed, and a [`Change`] applies all that to the table in a way that can be undone.

#![forbid(unsafe_code)]

mod admit;
mod aligned;
mod blend;
mod change;
mod decide;
mod difference;
mod evidence;
mod group;
mod identity;
mod idle;
mod part;
mod revise;
mod roles;
mod share;
mod sort;
mod take;
mod verify;

pub(crate) use change::Change;
pub(crate) use decide::{Plan, Purpose};
pub(crate) use evidence::{Drift, Reading};
pub(crate) use idle::{refuse_idle_range, refuse_moved_root};
pub(crate) use part::{offset_of_part, refuse_rewritten, require_owner, verify_part};
pub(crate) use verify::{Comparison, Goal, compare, inside_a_mirror, verify, verify_approaches};
