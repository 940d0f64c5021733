//! What programs call. It holds no logic: each function names its call site and runs one operation of the engine.

mod bridge;
mod call;
mod device;
mod managed;
mod mapped;
mod memory;
mod observe;
mod pending;
mod queue;
mod region;
mod root;

pub use call::Call;
pub use device::Device;
pub use mapped::{Borrowed, Failed, Mapped, Owned};
pub use pending::{PendingCopyout, PendingUpdate};
pub use queue::Queue;
pub use region::{Clause, Region};
pub use root::Root;
