//! Where the elements of a Fortran array lie.

use std::ops::Deref;

use deepmap::{Dimension, HostAddress, Root};

/// One dimension of an array.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Axis {
    pub lower: isize,
    pub extent: isize,
    /// In bytes.
    pub stride: isize,
}

/// The smallest range that holds all elements of an array.
#[derive(Clone, Copy)]
pub(super) struct Hull {
    /// How far it starts before the first element. Only negative strides make this more than 0.
    pub before: usize,
    pub bytes: usize,
    /// Whether it holds bytes of no element.
    pub has_gaps: bool,
}

impl Hull {
    /// It wraps on overflow, because a pointer that was never set has any bounds at all.
    #[inline]
    pub(super) fn of(element_bytes: usize, axes: impl Iterator<Item = Axis>) -> Self {
        let (mut before, mut bytes, mut filled) = (0usize, element_bytes, element_bytes);
        for Axis { extent, stride, .. } in axes {
            if extent <= 0 {
                return Self { before: 0, bytes: 0, has_gaps: false };
            }
            let reach = (extent as usize - 1).wrapping_mul(stride.unsigned_abs());
            before = before.wrapping_add(if stride < 0 { reach } else { 0 });
            bytes = bytes.wrapping_add(reach);
            filled = filled.wrapping_mul(extent as usize);
        }
        Self { before, bytes: if element_bytes == 0 { 0 } else { bytes }, has_gaps: filled < bytes }
    }
}

/// An array, or with no axes a scalar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Array<Axes = Vec<Axis>> {
    pub first: HostAddress,
    pub element_bytes: usize,
    pub axes: Axes,
}

impl Array<&[Axis]> {
    pub(super) fn owned(&self) -> Array {
        Array { first: self.first, element_bytes: self.element_bytes, axes: self.axes.to_vec() }
    }
}

impl<Axes: Deref<Target = [Axis]>> Array<Axes> {
    #[inline]
    pub(super) fn hull(&self) -> Hull {
        Hull::of(self.element_bytes, self.axes.iter().copied())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.first.is_null() || self.hull().bytes == 0
    }

    /// All bytes from its lowest to its highest address.
    #[inline]
    pub(super) fn bytes(&self) -> Root {
        Root::bytes(self.start(), self.hull().bytes)
    }

    /// The lowest address.
    pub(super) fn start(&self) -> HostAddress {
        HostAddress(self.first.0.wrapping_sub(self.hull().before))
    }

    /// Whether the elements follow each other in array element order.
    pub(super) fn is_contiguous(&self) -> bool {
        let step = |stride, axis: &Axis| (axis.extent == 1 || axis.stride == stride).then(|| stride * axis.extent);
        self.axes.iter().try_fold(self.element_bytes as isize, step).is_some()
    }

    /// Whether every element starts a whole number of elements after the first.
    pub(super) fn is_on_grid(&self) -> bool {
        self.axes.iter().all(|axis| axis.extent <= 1 || axis.stride.unsigned_abs().is_multiple_of(self.element_bytes))
    }

    /// The elements' addresses, in array element order.
    pub(super) fn elements(&self) -> impl Iterator<Item = HostAddress> {
        (0..self.axes.iter().map(|axis| axis.extent.max(0)).product()).map(|position: isize| {
            let step =
                |(address, rest), axis: &Axis| (offset(address, rest % axis.extent * axis.stride), rest / axis.extent);
            self.axes.iter().fold((self.first, position), step).0
        })
    }

    /// The engine's section, in an array of `unit` bytes per element that begins at `start`.
    pub(super) fn section_of(&self, start: HostAddress, unit: usize) -> (usize, Vec<Dimension>) {
        let unit = unit.max(1);
        let within = Dimension { count: self.element_bytes / unit, stride: 1 };
        let across =
            |axis: &Axis| Dimension { count: axis.extent.max(0) as usize, stride: axis.stride / unit as isize };
        ((self.first - start) / unit, [within].into_iter().chain(self.axes.iter().map(across)).collect())
    }

    /// The subscripts of the element that holds `address`, in an array without gaps.
    pub(super) fn subscripts_at(&self, address: HostAddress) -> Vec<isize> {
        let position = address - self.start();
        let subscript = |axis: &Axis| {
            let steps = position.checked_div(axis.stride.unsigned_abs()).unwrap_or(0) as isize % axis.extent.max(1);
            axis.lower + if axis.stride < 0 { axis.extent - 1 - steps } else { steps }
        };
        self.axes.iter().map(subscript).collect()
    }

    /// The section with these comma-separated subscripts, each an index or a triplet.
    pub(super) fn section(&self, subscripts: &str) -> Result<Array, String> {
        let subscripts = subscripts.split(',');
        if subscripts.clone().count() != self.axes.len() {
            return Err(format!("has {} subscripts for a rank of {}", subscripts.count(), self.axes.len()));
        }
        let mut section = Array { first: self.first, element_bytes: self.element_bytes, axes: self.axes.to_vec() };
        for (axis, text) in section.axes.iter_mut().zip(subscripts) {
            let (lower, upper) = (axis.lower, axis.lower + axis.extent - 1);
            let number = |text: &str, default: Option<isize>| {
                let number = if text.is_empty() { default } else { text.parse::<i32>().ok().map(|n| n as isize) };
                number.ok_or_else(|| format!("has `{text}` where a whole number belongs"))
            };
            let mut fields = text.splitn(3, ':');
            let (from, to, step) = match [(); 3].map(|()| fields.next()) {
                [Some(from), Some(to), step] => (
                    number(from, Some(lower))?,
                    number(to, Some(upper))?,
                    step.map_or(Ok(1), |step| number(step, None))?,
                ),
                _ => number(text, None).map(|index| (index, index, 1))?,
            };
            let extent = (to - from + step).checked_div(step).ok_or("has a stride of 0")?.max(0);
            if extent > 0 {
                if ![from, from + (extent - 1) * step].iter().all(|index| (lower..=upper).contains(index)) {
                    return Err(format!("has `{text}`, which reaches outside the bounds {lower}:{upper}"));
                }
                section.first = offset(section.first, (from - lower) * axis.stride);
            }
            *axis = Axis { lower: 1, extent, stride: axis.stride * step };
        }
        Ok(section)
    }
}

fn offset(address: HostAddress, bytes: isize) -> HostAddress {
    HostAddress(address.0.wrapping_add_signed(bytes))
}
