//! The tables of described types.

use std::{
    ops::Range,
    ptr,
    sync::{Mutex, OnceLock, PoisonError},
};

use deepmap::{
    HostAddress,
    describe::{Role, Type},
};

use super::{
    array::{Array, Axis},
    descriptor::{Descriptor, word},
    paths::PlainNotation,
    show,
    steps::Step,
};

pub(super) const UNDESCRIBED: &str = "dynamic type has no description. Run `deepmap fortran` on the module that defines it, \
     and call deepmap_register_<module>() first";

/// A derived type.
pub(super) struct Derived {
    pub name: &'static str,
    pub identity: u64,
    pub size: usize,
    pub components: Vec<Component>,
    /// Plain data that is no component: padding, or all that a description declares plain.
    pub rest: Vec<Range<usize>>,
    pub rest_is_padding: bool,
    /// Whether the components and the rest cover every byte.
    pub is_covered: bool,
    /// The components and the rest, for walks that need no names.
    pub steps: Vec<Step>,
    /// What was wrong with the description. Only mapping the type reports it.
    pub flaw: Option<String>,
    pub element: OnceLock<Type>,
    /// The next type in its bucket.
    pub next: OnceLock<&'static Derived>,
}

pub(super) struct Component {
    pub name: &'static str,
    pub range: Range<usize>,
    /// `None` if it is host-only.
    pub role: Option<Role>,
    /// What it asks of the arrays that it reaches.
    pub alignment: Option<usize>,
    pub content: Content,
    pub storage: Storage,
}

/// What the elements of a component are.
#[derive(Clone, Copy)]
pub(super) enum Content {
    /// Data with no links, of this size.
    Plain(&'static Type, usize),
    /// Characters of a deferred length: the word at `length` in the parent, times `scale` bytes.
    Text { element: &'static Type, length: usize, scale: usize },
    /// The derived type with this identity and size. It may be described later.
    Derived(u64, usize),
    /// A class.
    Dynamic,
    /// `c_ptr` values, which are views.
    Addresses,
    /// Procedure pointers.
    Code,
}

pub(super) enum Storage {
    /// In the parent itself. The axes' lower bounds are only right if `has_bounds`.
    Inline {
        axes: Vec<Axis>,
        has_bounds: bool,
    },
    Allocatable(Descriptor),
    Pointer(Descriptor),
    View(Descriptor),
}

/// Walks look types up for each element on every thread, so the table takes no lock.
static BUCKETS: [OnceLock<&'static Derived>; 256] = [const { OnceLock::new() }; _];

#[inline]
fn bucket(identity: u64) -> &'static OnceLock<&'static Derived> {
    &BUCKETS[(identity.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize]
}

#[inline]
pub(super) fn find(identity: u64) -> Option<&'static Derived> {
    let chain = std::iter::successors(bucket(identity).get(), |derived| derived.next.get());
    chain.copied().find(|derived| derived.identity == identity)
}

pub(super) fn all() -> impl Iterator<Item = &'static Derived> {
    BUCKETS.iter().flat_map(|bucket| std::iter::successors(bucket.get(), |derived| derived.next.get())).copied()
}

/// The derived type that the engine knows as `element`.
pub(super) fn with_element(element: &Type) -> Option<&'static Derived> {
    all().find(|derived| derived.element.get().is_some_and(|own| ptr::eq(own, element)))
}

pub(super) fn register(derived: Derived) {
    let derived: &Derived = Box::leak(Box::new(derived));
    let mut slot = bucket(derived.identity);
    while slot.set(derived).is_err() {
        slot = &slot.get().expect("it is taken").next;
    }
}

/// The one type of intrinsic data with this name and size.
pub(super) fn plain(name: &str, size: usize) -> &'static Type {
    static KNOWN: Mutex<Vec<&Type>> = Mutex::new(Vec::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.iter().copied().find(|known| known.size() == size && known.name() == name).unwrap_or_else(|| {
        let new =
            crate::numbers::plain_type(name.to_owned().leak(), size, alignment(size)).with_notation(&PlainNotation);
        let new = Box::leak(Box::new(new));
        known.push(new);
        new
    })
}

/// Fortran does not tell, but a size is a multiple of the alignment.
fn alignment(size: usize) -> usize {
    1 << size.trailing_zeros().min(4)
}

impl Derived {
    /// The engine's type.
    #[inline]
    pub(super) fn element(&'static self) -> &'static Type {
        self.element.get_or_init(|| {
            let make = if self.is_plain() { Type::named } else { Type::described };
            let context = ptr::from_ref(self).expose_provenance();
            make(self.name, self.size, alignment(self.size), show::visit, context).with_notation(self)
        })
    }

    /// The parts of a rest that is declared plain in which a forgotten pointer could lie.
    #[inline]
    pub(super) fn wide_rest(&self) -> impl Iterator<Item = &Range<usize>> {
        let rest = if self.rest_is_padding { &[] } else { &self.rest[..] };
        rest.iter().filter(|range| range.len() >= super::WORD)
    }

    /// Whether all its bytes are known to be data that travels both ways.
    pub(super) fn is_plain(&self) -> bool {
        self.flaw.is_none()
            && self.is_covered
            && self.wide_rest().next().is_none()
            && self.components.iter().all(Component::is_plain)
    }

    pub(super) fn component(&self, name: &str) -> Option<&Component> {
        self.components.iter().find(|component| component.name == name)
    }
}

/// The elements of a component.
#[derive(Clone, Copy)]
pub(super) struct Elements {
    pub bytes: usize,
    /// What a link to them counts. `None` if their type has no description.
    pub unit: Option<&'static Type>,
    pub derived: Option<&'static Derived>,
}

impl Component {
    fn is_plain(&self) -> bool {
        let holds_data = match self.content {
            Content::Plain(..) => true,
            Content::Derived(identity, _) if self.descriptor().is_none() => {
                find(identity).is_some_and(Derived::is_plain)
            }
            _ => false,
        };
        holds_data && self.descriptor().is_none() && self.role == Some(Role::Normal)
    }

    #[inline]
    pub(super) fn descriptor(&self) -> Option<Descriptor> {
        match self.storage {
            Storage::Inline { .. } => None,
            Storage::Allocatable(descriptor) | Storage::Pointer(descriptor) | Storage::View(descriptor) => {
                Some(descriptor)
            }
        }
    }

    /// # Safety
    /// The `parent` is alive. A class or a text is allocated or associated.
    #[inline(always)]
    pub(super) unsafe fn elements(&self, parent: HostAddress) -> Elements {
        let described = |identity, bytes| {
            let derived = find(identity);
            Elements {
                bytes: derived.map_or(bytes, |derived| derived.size),
                unit: derived.map(Derived::element),
                derived,
            }
        };
        let plain = |unit, bytes| Elements { bytes, unit, derived: None };
        match (self.content, self.descriptor()) {
            (Content::Plain(unit, bytes), _) => plain(Some(unit), bytes),
            (Content::Derived(identity, bytes), _) => described(identity, bytes),
            (Content::Text { element, length, scale }, _) => {
                // SAFETY: passed on to the caller.
                plain(Some(element), (unsafe { word(parent + length) } as usize).wrapping_mul(scale))
            }
            // SAFETY: passed on to the caller.
            (Content::Dynamic, Some(class)) => described(unsafe { class.identity(parent + self.range.start) }, 0),
            (Content::Dynamic | Content::Addresses | Content::Code, _) => plain(None, super::WORD),
        }
    }

    /// The `span` for [`Descriptor::axes`]. Only a pointer that is no class can step over parts of elements.
    #[inline]
    pub(super) fn span(&self, element_bytes: usize) -> Option<usize> {
        let is_dense = matches!(self.storage, Storage::Allocatable(_)) || matches!(self.content, Content::Dynamic);
        is_dense.then_some(element_bytes)
    }

    /// What it holds now. `None` if that is nothing, or if walks do not go there.
    ///
    /// # Safety
    /// The `parent` and all that its links reach are alive.
    pub(super) unsafe fn target(&self, parent: HostAddress) -> Option<(Array, Elements)> {
        let place = parent + self.range.start;
        self.role?;
        // SAFETY: passed on to the caller. The elements are only asked for once they are known to be there.
        unsafe {
            match &self.storage {
                Storage::View(_) => None,
                Storage::Inline { axes, .. } => {
                    let elements = self.elements(parent);
                    Some((Array { first: place, element_bytes: elements.bytes, axes: axes.clone() }, elements))
                }
                Storage::Allocatable(descriptor) | Storage::Pointer(descriptor) => {
                    let first = Some(HostAddress(word(place) as usize)).filter(|first| !first.is_null())?;
                    let elements = self.elements(parent);
                    let axes = descriptor.axes(place, self.span(elements.bytes)).collect();
                    Some((Array { first, element_bytes: elements.bytes, axes }, elements))
                }
            }
        }
    }
}
