//! What the benchmark does on the device without deepmap.

mod buffers;
mod kernel;

pub use buffers::Buffers;
pub use kernel::{Kernel, Source};

use deepmap::Device;

use crate::Result;

/// The bytes that are allocated on the device, as its back end counts them. On a GPU that includes other processes.
pub fn allocated_bytes(device: &Device) -> Result<usize> {
    let Some(context) = device.cuda_context() else {
        return Ok(device.emulated().ok_or("the device is neither a GPU nor emulated")?.counts().live_bytes);
    };
    context.bind_to_thread()?;
    let (free, total) = cudarc::driver::result::mem_get_info()?;
    Ok(total - free)
}
