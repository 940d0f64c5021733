//! Gives blocks their device addresses.

mod layout;
mod pool;
#[cfg(all(test, not(loom)))]
mod tests;

pub(crate) use layout::Layout;
pub(crate) use pool::{Pool, PoolStatistics};
