//! Descriptions of types that keep their layout on the device, as those of C do.

use std::ops::Range;

use deepmap::{
    HostAddress, Mirror, Root,
    describe::{Link, Members, Ownership, Role, Type, View},
};

pub trait Described: Sized {
    fn members(&self, members: &mut Members<'_>);
}

pub const fn described<T: Described>(name: &'static str) -> Type {
    unsafe fn visit<T: Described>(_: usize, element: *const u8, members: &mut Members<'_>) {
        // SAFETY: the engine passes a live element of the type.
        unsafe { &*element.cast::<T>() }.members(members);
    }
    Type::described(name, size_of::<T>(), align_of::<T>(), visit::<T>, 0)
}

/// Shows the fields of an element by reference.
pub trait Fields {
    fn span<T>(&self, field: &T) -> Range<usize>;
    fn plain<T>(&mut self, name: &'static str, field: &T);
    fn pointer<T>(&mut self, name: &'static str, field: &*mut T, count: usize, element: &'static Type);
    fn cursor<T>(&mut self, name: &'static str, field: &*mut T, owner: Option<*mut T>);

    fn array(&mut self, name: &'static str, field: &*mut f64, count: usize) {
        self.pointer(name, field, count, f64::device_type());
    }
}

impl Fields for Members<'_> {
    fn span<T>(&self, field: &T) -> Range<usize> {
        let offset = HostAddress::of(field) - self.element();
        offset..offset + size_of::<T>()
    }

    fn plain<T>(&mut self, name: &'static str, field: &T) {
        let span = self.span(field);
        self.member(name, span.clone(), Role::Normal, |members| members.data(span));
    }

    fn pointer<T>(&mut self, name: &'static str, field: &*mut T, count: usize, element: &'static Type) {
        let (span, link) = (self.span(field), Link::pointer(HostAddress::of(*field), count, element));
        self.member(name, span.clone(), Role::Normal, |members| members.link(span.start, link));
    }

    fn cursor<T>(&mut self, name: &'static str, field: &*mut T, owner: Option<*mut T>) {
        let view = View { pointer: HostAddress::of(*field), owner: owner.map(|owner| HostAddress::of(owner)) };
        let span = self.span(field);
        self.member(name, span.clone(), Role::Normal, |members| members.view(span.start, view));
    }
}

/// A pointer with a length, and a scalar.
#[repr(C)]
pub struct Buffer {
    pub data: *mut f64,
    pub count: usize,
    pub scale: f64,
}

impl Described for Buffer {
    fn members(&self, members: &mut Members<'_>) {
        members.array("data", &self.data, self.count);
        members.plain("count", &self.count);
        members.plain("scale", &self.scale);
    }
}

impl Buffer {
    pub fn over(values: &mut [f64]) -> Self {
        Self { data: values.as_mut_ptr(), count: values.len(), scale: 1.0 }
    }

    pub fn root(&mut self) -> Root {
        Self::roots(std::slice::from_mut(self))
    }

    pub fn roots(buffers: &mut [Self]) -> Root {
        static BUFFER: Type = described::<Buffer>("Buffer");
        Root::new(HostAddress::of(buffers.as_mut_ptr()), buffers.len(), &BUFFER)
    }
}

/// One link, of a kind that the test chooses, to numbers or to another of these.
#[repr(C)]
pub struct Linked {
    pub target: *mut u8,
    count: usize,
    element: &'static Type,
    pub role: Role,
    pub ownership: Ownership,
    pub owns: bool,
}

static LINKED: Type = described::<Linked>("Linked");

impl Described for Linked {
    fn members(&self, members: &mut Members<'_>) {
        let link = Link::pointer(HostAddress::of(self.target), self.count, self.element);
        members.member("target", 0..8, self.role, |members| {
            members.link(0, Link { ownership: self.ownership, owns: self.owns, ..link });
        });
        members.skip(8..size_of::<Self>());
    }
}

impl Linked {
    /// A raw pointer.
    pub fn to(values: &mut [f64]) -> Self {
        let (target, count, element) = (values.as_mut_ptr().cast(), values.len(), f64::device_type());
        Self { target, count, element, role: Role::Normal, ownership: Ownership::Unknown, owns: false }
    }

    /// As `std::vector` is.
    pub fn owning(values: &mut [f64]) -> Self {
        Self { ownership: Ownership::Contained, owns: true, ..Self::to(values) }
    }

    pub fn behind(inner: &mut Self) -> Self {
        Self { target: std::ptr::from_mut(inner).cast(), count: 1, element: &LINKED, ..Self::to(&mut []) }
    }

    pub fn with(self, role: Role, ownership: Ownership) -> Self {
        Self { role, ownership, ..self }
    }

    pub fn root(&mut self) -> Root {
        Self::roots(std::slice::from_mut(self))
    }

    pub fn roots(all: &mut [Self]) -> Root {
        Root::new(HostAddress::of(all.as_mut_ptr()), all.len(), &LINKED)
    }
}
