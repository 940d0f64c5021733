//! A kernel that makes many small copies for the price of one launch.
//!
//! The list of pieces travels in the kernel's parameters, so it needs no memory that outlives the call. The kernel
//! reads and writes pinned memory across the link, at the same addresses as the host uses.

use std::ptr;

use cudarc::driver::sys::{CUfunction, CUmodule, CUstream};

use super::driver::{Failure, call};
use super::library::Driver;
use crate::backend::Piece;

const SOURCE: &str = concat!(include_str!("scatter.ptx"), "\0");

/// Two addresses and a length for each piece, in the 4 KiB of parameters that every GPU takes.
pub(super) const PIECES_PER_LAUNCH: usize = 4096 / (8 + 8 + 4);

/// From this size up, a piece is worth a copy engine's time.
pub(super) const LARGE_PIECE: usize = 32 << 10;

/// Up to this many pieces cost no more as plain copies than as a launch.
pub(super) const HANDFUL: usize = 3;

const THREADS_PER_PIECE: u32 = 256;

pub(super) struct Scatter {
    driver: &'static Driver,
    module: CUmodule,
    function: CUfunction,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Scatter {}
// SAFETY: as above.
unsafe impl Sync for Scatter {}

impl Scatter {
    /// # Safety
    /// A context is current.
    pub(super) unsafe fn load(driver: &'static Driver) -> Result<Self, Failure> {
        let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the source and the name end in a null, and each call writes one local variable.
        unsafe {
            call!(driver, cuModuleLoadData(&mut module, SOURCE.as_ptr().cast()))?;
            let found = call!(driver, cuModuleGetFunction(&mut function, module, c"deepmap_scatter".as_ptr()));
            found.or_else(|failure| call!(driver, cuModuleUnload(module)).and(Err(failure)))?;
        }
        Ok(Self { driver, module, function })
    }

    /// # Safety
    /// The context that this was loaded in is current.
    pub(super) unsafe fn unload(self) -> Result<(), Failure> {
        // SAFETY: the module is loaded, and after the wait none of its launches is running.
        unsafe { call!(self.driver, cuCtxSynchronize()).and(call!(self.driver, cuModuleUnload(self.module))) }
    }

    /// Copies between one and `PIECES_PER_LAUNCH` pieces, each smaller than `LARGE_PIECE`.
    ///
    /// # Safety
    /// The context that this was loaded in is current, and the pieces are as `Backend::copy_scattered` requires.
    pub(super) unsafe fn launch(&self, stream: CUstream, pieces: &[Piece]) -> Result<(), Failure> {
        let mut destinations = [0_u64; PIECES_PER_LAUNCH];
        let mut sources = [0_u64; PIECES_PER_LAUNCH];
        let mut lengths = [0_u32; PIECES_PER_LAUNCH];
        for (index, piece) in pieces.iter().enumerate() {
            let (to, from) = piece.route.addresses();
            (destinations[index], sources[index], lengths[index]) = (to as u64, from as u64, piece.bytes as u32);
        }
        let mut list = [destinations.as_mut_ptr().cast(), sources.as_mut_ptr().cast(), lengths.as_mut_ptr().cast()];
        let (blocks, threads, list) = (pieces.len() as u32, THREADS_PER_PIECE, list.as_mut_ptr());
        // SAFETY: the arrays have the sizes of the kernel's parameters, and the driver copies them during the call.
        unsafe {
            call!(
                self.driver,
                cuLaunchKernel(self.function, blocks, 1, 1, threads, 1, 1, 0, stream, list, ptr::null_mut())
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_declares_the_parameters_that_it_is_given() {
        for (name, width) in [("destinations", 8), ("sources", 8), ("lengths", 4)] {
            assert!(SOURCE.contains(&format!(".align {width} .b8 {name}[{}]", PIECES_PER_LAUNCH * width)), "{name}");
        }
    }
}
