//! One step on the device: a CUDA kernel on a GPU, and a Rust closure on the emulated device.

use std::sync::Arc;

use cudarc::{
    driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg},
    nvrtc::{self, CompileError, Ptx},
};
use deepmap::{Device, Mapped, Mirror, Queue, backend::Emulated};

use crate::{
    Result, Solver, SolverMirror,
    euler::{self, Face},
};

const THREADS_PER_BLOCK: u32 = 128;

pub struct Kernel {
    queue: Queue,
    code: Code,
}

enum Code {
    Cuda(Arc<CudaStream>, CudaFunction),
    Rust(Emulated),
}

impl Kernel {
    pub fn load(device: &Device) -> Result<Self> {
        if let Some(emulated) = device.emulated() {
            return Ok(Self { queue: Queue::new(device)?, code: Code::Rust(emulated.clone()) });
        }
        let context = device.cuda_context().ok_or("the device is not a GPU")?;
        let (stream, function) = (context.new_stream()?, context.load_module(compile()?)?.load_function("step")?);
        Ok(Self { queue: Queue::for_stream(device, &stream)?, code: Code::Cuda(stream, function) })
    }

    /// The queue that launches are ordered on.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Starts to fill `flow.next` from `flow.now`.
    pub fn launch(&self, solver: &Mapped<Solver>) -> Result<()> {
        let pointer = solver.deviceptr();
        match &self.code {
            Code::Cuda(stream, function) => {
                let blocks = u32::try_from(solver.mesh.cells.len())?.div_ceil(THREADS_PER_BLOCK);
                let shape = LaunchConfig {
                    grid_dim: (blocks, 1, 1),
                    block_dim: (THREADS_PER_BLOCK, 1, 1),
                    shared_mem_bytes: 0,
                };
                // SAFETY: the kernel takes one `Solver*`, and unmapping the solver waits for it.
                unsafe { stream.launch_builder(function).arg(&pointer).launch(shape) }?;
            }
            // SAFETY: the CPU can reach the emulated device's memory, and unmapping the solver waits for the closure.
            Code::Rust(emulated) => emulated.launch(self.queue.stream(), move || unsafe { step(&*pointer.as_ptr()) }),
        }
        Ok(())
    }
}

fn compile() -> Result<Ptx> {
    // SAFETY: loading NVIDIA's library is harmless. cudarc would panic if it were missing.
    if !unsafe { nvrtc::sys::is_culib_present() } {
        let reason = "the kernel needs NVRTC, and libnvrtc.so was not found. Install the CUDA toolkit and put its lib64 \
                      on LD_LIBRARY_PATH, or set DEEPMAP_DEVICE=emulated to run without the GPU";
        return Err(reason.into());
    }
    nvrtc::compile_ptx(Solver::cuda_header() + include_str!("step.cu")).map_err(|error| match error {
        CompileError::CompileError { log, .. } => {
            format!("NVRTC refused the kernel:\n{}", log.to_string_lossy()).into()
        }
        other => other.into(),
    })
}

/// `step.cu` for the emulated device. It sees only the mirrors, and follows the pointers that deepmap has put there.
///
/// # Safety
/// `solver` is mapped on the emulated device, and nothing else uses it.
unsafe fn step(solver: &SolverMirror) {
    // SAFETY: the caller's promise. No pointer in the solver is null, and the two buffers are distinct.
    unsafe {
        let (now, next) = (solver.flow.now.as_slice(), solver.flow.next.as_mut_slice());
        for (index, cell) in solver.mesh.cells.as_slice().iter().enumerate() {
            let corners = cell.corners.as_slice();
            let corner = |index: usize| (*corners[index % corners.len()].0).position;
            let faces = cell.neighbours.as_slice().iter().enumerate().map(|(face, neighbour)| Face {
                from: corner(face),
                to: corner(face + 1),
                outside: neighbour.as_ref().map(|&neighbour| now[neighbour as usize]),
            });
            next[index] = euler::advance(now[index], faces, solver.dt / cell.area, (*cell.gas.0).gammas.as_slice());
        }
    }
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn the_toolkit_compiles_the_kernel() {
    assert!(compile().unwrap().to_src().contains(".entry step"));
}
