//! Rust values on the device.
//!
//! Rust types have no fixed layout, so each [`Mirror`] type has a `#[repr(C)]` counterpart, its [`Mirror::Repr`], and
//! a CUDA C++ declaration to match. This module holds the counterparts of the standard types. Any bytes are valid for
//! them, and kernels written in Rust for the emulated device use them directly.

mod arrays;
mod cells;
mod device_ptr;
mod header;
pub mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod options;
mod parts;
mod pointers;
mod raw;
mod records;
mod scalars;
pub(crate) mod slices;
mod tuples;

pub use device_ptr::DevicePtr;
pub use options::Optional;
pub use pointers::Pointer;
pub use scalars::Bool;
pub use slices::Slice;
pub use tuples::{Tuple2, Tuple3, Tuple4};

#[cfg(feature = "ndarray")]
pub use self::ndarray::NdArray;
use crate::describe::Type;
use layout::{Header, Layout};

/// A type whose values can be copied to a device, with everything that they own. Derive it.
///
/// ```
/// use deepmap::Mirror;
///
/// #[derive(Mirror)]
/// struct Solver {
///     step: f64,
///     rows: Vec<Vec<f64>>,
///     #[mirror(input)]
///     weights: Box<[f32]>,
///     #[mirror(skip)]
///     name: String,
/// }
///
/// assert_eq!(size_of::<SolverMirror>(), 40);
/// assert!(Solver::cuda_header().contains("double step;"));
/// ```
///
/// # Safety
/// Every type that is its own [`Layout`] has this trait, and that is where the promises are made.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    label = "this type does not implement `Mirror`",
    note = "add `#[derive(Mirror)]` to a type of your own, or wrap the value in a struct that derives it"
)]
pub unsafe trait Mirror: Sized + 'static + Layout<Host = Self, Device = <Self as Mirror>::Repr> {
    /// What the value is on the device.
    type Repr: Copy + 'static;

    /// The description that the engine follows.
    #[inline]
    fn device_type() -> &'static Type {
        layout::type_of::<Self>()
    }

    /// CUDA C++ declarations of this type and of all that it reaches, for NVRTC, nvcc or a plain C++ compiler.
    fn cuda_header() -> String {
        Header::of::<Self>()
    }
}

// SAFETY: the layout makes the promises.
unsafe impl<T: Layout<Host = T>> Mirror for T {
    type Repr = T::Device;
}
