//! Gives blocks their device addresses.

mod layout;
mod pool;
#[cfg(all(test, not(loom)))]
mod tests;

pub(crate) use layout::{Layout, scatter};
pub(crate) use pool::{Pool, PoolStatistics};
