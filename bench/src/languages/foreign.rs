//! The calls from C, C++ and Fortran. Each has a library that allocates the graph and calls deepmap, as
//! `libraries/library.h` declares. Rust reads and changes that graph in place, so all languages share the clock, the
//! verification and the flatten.

use std::{
    ffi::{c_int, c_void},
    mem::ManuallyDrop,
    path::Path,
    slice,
};

use super::{Call, Engine, Mover, Usage};
use crate::{
    Result,
    shapes::{Collection, Element, Kind, POINTER_AND_LENGTH, Sizes},
};

/// The functions of `libraries/library.h`. The library stays loaded, since deepmap's threads outlive any call.
#[derive(Clone, Copy)]
pub struct Library {
    build: unsafe extern "C" fn(Kind, usize, *const usize) -> *mut c_void,
    free: unsafe extern "C" fn(),
    reallocate: unsafe extern "C" fn(usize, usize),
    perform: unsafe extern "C" fn(c_int, usize) -> c_int,
    deviceptr: unsafe extern "C" fn() -> *mut c_void,
    get_usage: unsafe extern "C" fn(*mut Usage) -> c_int,
    trim: unsafe extern "C" fn() -> c_int,
}

impl Library {
    /// Loads the library, and has it open its device.
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: the library is the benchmark's own, and these are the types of its functions.
        unsafe {
            let library = libloading::Library::new(path).map_err(|error| format!("{error:?}"));
            let library = ManuallyDrop::new(library?);
            check(library.get::<unsafe extern "C" fn() -> c_int>("bench_open")?())?;
            Ok(Self {
                build: *library.get("bench_build")?,
                free: *library.get("bench_free")?,
                reallocate: *library.get("bench_reallocate")?,
                perform: *library.get("bench_perform")?,
                deviceptr: *library.get("bench_deviceptr")?,
                get_usage: *library.get("bench_get_usage")?,
                trim: *library.get("bench_trim")?,
            })
        }
    }
}

/// The library has printed the message.
fn check(status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(format!("a call failed with status {status}").into()) }
}

/// How a language lays out an array: a pointer to its first element, and then this.
pub trait Extent: Send + 'static {
    /// See [`Collection::LAYOUT`].
    const LAYOUT: &'static str;

    fn length<T>(&self, data: *mut T) -> usize;
}

/// A raw pointer with its length.
#[repr(C)]
pub struct Pointers(usize);

impl Extent for Pointers {
    const LAYOUT: &'static str = POINTER_AND_LENGTH;

    fn length<T>(&self, _: *mut T) -> usize {
        self.0
    }
}

/// `std::vector`, in libstdc++ and libc++.
#[repr(C)]
pub struct Vectors {
    end: usize,
    capacity: usize,
}

impl Extent for Vectors {
    const LAYOUT: &'static str = "T *end, *capacity; DEVICE Word size() const { return end - data; }";

    fn length<T>(&self, data: *mut T) -> usize {
        (self.end - data.addr()) / size_of::<T>()
    }
}

/// gfortran's descriptor of rank 1.
#[repr(C)]
pub struct Descriptors {
    others: [isize; 5],
    lower: isize,
    upper: isize,
}

impl Extent for Descriptors {
    const LAYOUT: &'static str =
        "long long others[5], lower, upper; DEVICE Word size() const { return upper - lower + 1; }";

    fn length<T>(&self, _: *mut T) -> usize {
        (self.upper - self.lower + 1) as usize
    }
}

/// An array that a library has allocated. None is empty.
#[repr(C)]
pub struct Array<T, X> {
    data: *mut T,
    extent: X,
}

// SAFETY: an array owns its elements.
unsafe impl<T: Send, X: Send> Send for Array<T, X> {}

impl<T, X: Extent> Array<T, X> {
    #[inline]
    fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: an array owns this many elements.
        unsafe { slice::from_raw_parts_mut(self.data, self.extent.length(self.data)) }
    }
}

/// An element whose arrays are laid out as its collection's is.
pub trait ForeignElement: Element + 'static {
    type Extent: Extent;
}

impl<X: Extent> Element for Array<f64, X> {
    const KIND: Kind = Kind::Rows;

    #[inline]
    fn array(&mut self, _: usize) -> &mut [f64] {
        self.as_mut_slice()
    }
}

impl<X: Extent> ForeignElement for Array<f64, X> {
    type Extent = X;
}

/// The pointer to a node.
#[repr(C)]
pub struct Node<X: 'static>(&'static mut [Array<f64, X>; 3]);

impl<X: Extent> Element for Node<X> {
    const KIND: Kind = Kind::Nodes;

    #[inline]
    fn array(&mut self, number: usize) -> &mut [f64] {
        self.0[number].as_mut_slice()
    }
}

impl<X: Extent> ForeignElement for Node<X> {
    type Extent = X;
}

/// A library's one graph.
pub struct Foreign<E: ForeignElement> {
    library: Library,
    root: *mut Array<E, E::Extent>,
}

impl<E: ForeignElement> Foreign<E> {
    /// # Safety
    /// The library lays out its arrays as `E` says, and has no other graph.
    pub unsafe fn new(library: Library, sizes: &Sizes, seed: u64) -> Self {
        assert!(sizes.kind == E::KIND);
        // SAFETY: there is a length for each array.
        Self { library, root: unsafe { (library.build)(E::KIND, sizes.count, sizes.draw(seed).as_ptr()) }.cast() }
    }
}

impl<E: ForeignElement> Drop for Foreign<E> {
    fn drop(&mut self) {
        // SAFETY: the graph is not used again.
        unsafe { (self.library.free)() }
    }
}

impl<E: ForeignElement> Collection for Foreign<E> {
    type Element = E;
    const LAYOUT: &'static str = E::Extent::LAYOUT;

    fn elements(&mut self) -> &mut [E] {
        // SAFETY: the root is one array, and lives until it is freed.
        unsafe { (*self.root).as_mut_slice() }
    }

    fn reallocate(&mut self, index: usize, length: usize) {
        assert!(index < self.elements().len() && length > 0);
        // SAFETY: the element exists.
        unsafe { (self.library.reallocate)(index, length) }
    }
}

impl<E: ForeignElement> Mover for Foreign<E> {
    type Shape = Self;

    fn shape(&mut self) -> &mut Self {
        self
    }

    fn perform(&mut self, call: Call) -> Result<()> {
        let (number, index) = match call {
            Call::Copyin => (0, 0),
            Call::UpdateDevice | Call::Reallocated => (1, 0),
            Call::UpdateSelf => (2, 0),
            Call::Copyout => (3, 0),
            Call::Delete => (4, 0),
            Call::Links => (5, 0),
            Call::Element(index) => (6, index),
        };
        assert!(index < self.elements().len());
        // SAFETY: the graph is built, and the element exists.
        check(unsafe { (self.library.perform)(number, index) })
    }

    fn deviceptr(&mut self) -> Result<usize> {
        // SAFETY: the graph is built.
        let address = unsafe { (self.library.deviceptr)() };
        if address.is_null() { Err("the graph is not mapped".into()) } else { Ok(address as usize) }
    }
}

impl<E: ForeignElement> Engine for Foreign<E> {
    fn look_up(&mut self) -> Result<usize> {
        self.deviceptr()
    }

    fn usage(&self) -> Result<Usage> {
        let mut usage = Usage::default();
        // SAFETY: the struct is the library's.
        check(unsafe { (self.library.get_usage)(&mut usage) }).map(|()| usage)
    }

    fn trim(&self) -> Result<()> {
        // SAFETY: it takes nothing.
        check(unsafe { (self.library.trim)() })
    }
}

/// The kernels that Rust's own shapes do not have.
#[cfg(test)]
pub fn kernels() -> [crate::device::Source; 4] {
    use crate::shapes::Shape;
    [
        Foreign::<Array<f64, Vectors>>::kernel(),
        Foreign::<Array<f64, Descriptors>>::kernel(),
        Foreign::<Node<Vectors>>::kernel(),
        Foreign::<Node<Descriptors>>::kernel(),
    ]
}
