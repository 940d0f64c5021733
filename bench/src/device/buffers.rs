//! The buffers of the hand-written copies.

use std::{ops::Range, ptr, slice, sync::Arc};

use cudarc::driver::{CudaContext, result};
use deepmap::Device;

use crate::Result;

/// A pinned buffer and a device buffer of one size. With no GPU, both are on the heap.
pub struct Buffers {
    pub pinned: *mut u8,
    pub device: usize,
    pub bytes: usize,
    context: Option<Arc<CudaContext>>,
}

// SAFETY: the driver is thread-safe, and threads only copy ranges of their own.
unsafe impl Sync for Buffers {}

impl Buffers {
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        let (context, bytes) = (device.cuda_context().cloned(), bytes.next_multiple_of(8));
        let on_heap = || Box::into_raw(vec![0u64; bytes / 8].into_boxed_slice()).cast::<u8>();
        let Some(gpu) = &context else {
            return Ok(Self { pinned: on_heap(), device: on_heap() as usize, bytes, context });
        };
        gpu.bind_to_thread()?;
        // SAFETY: a context is current, and the pinned buffer is filled before it is read.
        unsafe {
            let pinned = result::malloc_host(bytes, 0)?.cast::<u8>();
            pinned.write_bytes(1, bytes);
            Ok(Self { pinned, device: result::malloc_sync(bytes)? as usize, bytes, context })
        }
    }

    /// Starts one copy, on the calling thread's own stream.
    pub fn start_upload(&self, range: Range<usize>) -> Result<()> {
        let (pinned, device) = self.ends(&range);
        // SAFETY: both buffers hold the range.
        unsafe {
            match self.stream()? {
                Some(stream) => {
                    result::memcpy_htod_async(device as u64, slice::from_raw_parts(pinned, range.len()), stream)?;
                }
                None => pinned.copy_to_nonoverlapping(device as *mut u8, range.len()),
            }
        }
        Ok(())
    }

    /// One copy, and the wait for it.
    pub fn upload(&self, range: Range<usize>) -> Result<()> {
        self.start_upload(range)?;
        self.wait()
    }

    /// One copy, and the wait for it.
    pub fn download(&self, range: Range<usize>) -> Result<()> {
        let (pinned, device) = self.ends(&range);
        // SAFETY: both buffers hold the range.
        unsafe {
            match self.stream()? {
                Some(stream) => {
                    result::memcpy_dtoh_async(slice::from_raw_parts_mut(pinned, range.len()), device as u64, stream)?;
                }
                None => pinned.copy_from_nonoverlapping(device as *const u8, range.len()),
            }
        }
        self.wait()
    }

    /// Waits for the copies that any thread has started.
    pub fn wait_for_all(&self) -> Result<()> {
        Ok(self.context.as_ref().map_or(Ok(()), |context| context.synchronize())?)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: a thread's own stream lasts as long as the thread.
        Ok(self.stream()?.map_or(Ok(()), |stream| unsafe { result::stream::synchronize(stream) })?)
    }

    fn stream(&self) -> Result<Option<cudarc::driver::sys::CUstream>> {
        let Some(context) = &self.context else { return Ok(None) };
        context.bind_to_thread()?;
        Ok(Some(context.per_thread_stream().cu_stream()))
    }

    fn ends(&self, range: &Range<usize>) -> (*mut u8, usize) {
        assert!(range.start <= range.end && range.end <= self.bytes);
        (self.pinned.wrapping_add(range.start), self.device + range.start)
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        // SAFETY: each buffer is freed as it was allocated, and the driver's calls wait for copies that are under way.
        unsafe {
            if self.context.is_some() {
                let _ = result::free_host(self.pinned.cast()).and(result::free_sync(self.device as u64));
            } else {
                for buffer in [self.pinned.cast(), self.device as *mut u64] {
                    drop(Box::from_raw(ptr::slice_from_raw_parts_mut(buffer, self.bytes / 8)));
                }
            }
        }
    }
}
