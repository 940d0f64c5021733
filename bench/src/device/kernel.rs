//! The kernel that passes over a graph on the device. On the emulated device, the host's C++ compiler builds it.

use std::{
    env, fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::Path,
    process::Command,
    sync::Arc,
};

use cudarc::{
    driver::{CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg},
    nvrtc::{self, Ptx},
};
use deepmap::Device;
use libloading::Library;
use tempfile::NamedTempFile;

use crate::{
    Result,
    digest::{Step, Tally},
};

/// A kernel's C++.
pub struct Source(String);

impl Source {
    /// `declarations` declare the type `root`. In `body`, `s` is the root and `tally` the `Tally` of `kernel.hpp`.
    pub fn new(declarations: &str, root: &str, body: &str) -> Self {
        let common = include_str!("kernel.hpp");
        Self(format!(
            "{common}\n{declarations}
            DEVICE void visit(Root* root, Tally& tally) {{ auto& s = *reinterpret_cast<{root}*>(root); {body} }}"
        ))
    }
}

pub enum Kernel {
    Gpu { stream: Arc<CudaStream>, function: CudaFunction, digests: CudaSlice<u64> },
    Emulated(Library),
}

impl Kernel {
    /// The run's processes share their compiled kernels through the folder `cache`.
    pub fn load(device: &Device, Source(source): &Source, cache: &Path) -> Result<Self> {
        let compiled = cache.join(BuildHasherDefault::<DefaultHasher>::new().hash_one(source).to_string());
        if !compiled.exists() {
            let output = NamedTempFile::new_in(cache)?.into_temp_path();
            match device.cuda_context() {
                Some(_) => fs::write(&output, nvrtc::compile_ptx(source)?.to_src())?,
                None => compile_for_host(source, &output, cache)?,
            }
            output.persist(&compiled)?;
        }
        let Some(context) = device.cuda_context() else {
            // SAFETY: the library holds the kernel alone, and runs nothing when it is loaded.
            return Ok(Self::Emulated(unsafe { Library::new(&compiled) }?));
        };
        let function = context.load_module(Ptx::from_src(fs::read_to_string(compiled)?))?.load_function("pass")?;
        let stream = context.default_stream();
        Ok(Self::Gpu { digests: stream.alloc_zeros(2)?, stream, function })
    }

    /// # Safety
    /// `root` is the device address of a graph of the type that the source names.
    pub unsafe fn pass(&mut self, root: usize, step: Step) -> Result<Tally> {
        let (mut tally, mut sums, step) = (Tally::new(step), [0u64; 2], step as u64);
        match self {
            Self::Gpu { stream, function, digests } => {
                let config = LaunchConfig { grid_dim: (512, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
                stream.memset_zeros(digests)?;
                // SAFETY: these are the kernel's parameters, and it stays within what the root reaches.
                unsafe { stream.launch_builder(function).arg(&root).arg(&step).arg(&mut *digests).launch(config) }?;
                stream.memcpy_dtoh(digests, &mut sums)?;
                stream.synchronize()?;
            }
            // SAFETY: the same, and the CPU can reach the emulated device's memory.
            Self::Emulated(library) => unsafe {
                library.get::<unsafe extern "C" fn(usize, u64, *mut u64)>("pass")?(root, step, sums.as_mut_ptr());
            },
        }
        [tally.before, tally.after] = sums;
        Ok(tally)
    }
}

fn compile_for_host(source: &str, output: &Path, folder: &Path) -> Result<()> {
    let input = NamedTempFile::with_suffix_in(".cpp", folder)?;
    fs::write(&input, source)?;
    let mut command = Command::new(env::var_os("CXX").unwrap_or("c++".into()));
    // Optimising takes longer than a debug build's tiny graphs do.
    command.args([if cfg!(debug_assertions) { "-O0" } else { "-O2" }, "-fno-strict-aliasing"]);
    command.args([
        "-std=c++17",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fno-exceptions",
        "-fPIC",
        "-shared",
        "-nostdlib",
        "-o",
    ]);
    let status = command.args([output, input.path()]).status();
    let status = status.map_err(|error| format!("kernels for the emulated device need `c++`, or CXX: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("compiling a kernel ended with {status}").into()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{languages::foreign_kernels, shapes::*};

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn the_toolkit_compiles_every_kernel() {
        let kernels = [
            Rows::kernel(),
            Nodes::kernel(),
            List::kernel(),
            Tree::kernel(),
            Sharing::kernel(),
            Network::kernel(),
            Solver::kernel(),
            Hierarchy::kernel(),
            Bins::kernel(),
        ];
        for Source(source) in kernels.into_iter().chain(foreign_kernels()) {
            assert!(nvrtc::compile_ptx(source).unwrap().to_src().contains(".entry pass"));
        }
    }
}
