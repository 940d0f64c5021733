//! Where a call starts.

use crate::{
    Dimension, HostAddress, Mirror,
    describe::{Flow, Object, Type},
    engine::Subject,
    error::{Failure, Outcome},
    intervals, walk,
};

/// An array of elements in host memory, with all that they link to. It borrows nothing, so the calls that read or write
/// through it are `unsafe`.
#[derive(Clone, Copy, Debug)]
pub struct Root(pub(super) Object, /** The caller only reads it. */ bool);

impl Root {
    /// `count` elements of a described type.
    pub fn new(address: HostAddress, count: usize, element: &'static Type) -> Self {
        Self(Object::new(address, count, element, Flow::BOTH_WAYS), false)
    }

    /// A flat range, as OpenACC's data routines take it.
    pub fn bytes(address: HostAddress, bytes: usize) -> Self {
        Self::new(address, bytes, Type::bytes())
    }

    /// One Rust value.
    pub fn of<T: Mirror>(value: *const T) -> Self {
        Self::new(HostAddress::of(value), 1, T::device_type())
    }

    /// The elements of a slice.
    pub fn slice<T: Mirror>(elements: *const [T]) -> Self {
        Self::new(HostAddress::of(elements), elements.len(), T::device_type())
    }

    /// The same root, named by a caller that only reads it, as a `const` one is in C++. Its entry holds back no other
    /// root's results.
    #[must_use]
    pub fn constant(self) -> Self {
        Self(self.0, true)
    }

    /// The same root, of which nothing is ever copied back.
    #[must_use]
    pub fn input_only(mut self) -> Self {
        self.0.flow -= Flow::RETURNED;
        self
    }

    /// A value that the caller has to itself.
    pub(super) fn exclusive<T: Mirror>(value: *mut T) -> Self {
        let mut root = Self::of(value);
        root.0.flow |= Flow::SOLE;
        root
    }

    /// The root for an entry or an exit, or a `section` of it: its first element and its dimensions.
    pub(super) fn subject(self, section: Option<(usize, &[Dimension])>) -> Outcome<Subject> {
        let (mut root, is_constant) = (self.checked()?, self.1);
        let Some((first, dimensions)) = section else { return Ok(Subject { root, section: None, is_constant }) };
        let outside = || Failure::invalid(format!("the section reaches outside an array of {} elements", root.count));
        let runs = intervals::union(walk::section(first, dimensions, root.count).ok_or_else(outside)?);
        let (start, size) = (root.address.0, root.element.host_size);
        root = root.slice(runs.first().map_or(0, |run| run.start)..runs.last().map_or(0, |run| run.end));
        let strides =
            dimensions.iter().filter(|dimension| dimension.count > 1).map(|dimension| dimension.stride.unsigned_abs());
        let addresses = || runs.iter().map(|run| start + run.start * size..start + run.end * size).collect();
        let section = (runs.len() > 1).then(|| (addresses(), strides.max().unwrap_or(0) * size));
        Ok(Subject { root, section, is_constant })
    }

    #[inline]
    pub(super) fn checked(self) -> Outcome<Object> {
        let Object { address, count, element, .. } = self.0;
        if self.0.is_empty() || Object::is_possible(address, count, element) {
            return Ok(self.0);
        }
        Err(Failure::invalid(format!("{count} elements of {} cannot lie at {address}", element.name())))
    }
}
