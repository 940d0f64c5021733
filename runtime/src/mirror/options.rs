//! `Option`: a pointer that may be null, or else a tag and a value.

use std::{mem::offset_of, ptr};

use super::{
    Bool,
    layout::{Enum, Field, Header, Layout, Pass, Properties, Record, Skipped, Source, Stated, Target, Variant, enums},
};
use crate::{
    HostAddress,
    describe::{InvalidValue, Members, Role, View},
};

/// An `Option` of anything but a pointer, on the device.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Optional<T> {
    /// 0 for `None`, 1 for `Some`.
    pub tag: Bool,
    /// The value. `None` goes up with zeros here.
    pub value: T,
}

impl<T> Optional<T> {
    /// The value, if there is one.
    #[inline]
    pub fn as_ref(&self) -> Option<&T> {
        self.tag.get().then_some(&self.value)
    }

    /// The value, to be written, if there is one.
    #[inline]
    pub fn as_mut(&mut self) -> Option<&mut T> {
        self.tag.get().then_some(&mut self.value)
    }

    /// Stores a value, or `None`.
    #[inline]
    pub fn set(&mut self, value: Option<T>) {
        self.tag.set(value.is_some());
        if let Some(value) = value {
            self.value = value;
        }
    }
}

/// Whether `None` is a null pointer, and needs no tag.
#[inline(always)]
const fn is_nullable<L: Layout>() -> bool {
    size_of::<L::Optional>() == size_of::<L::Device>()
}

// SAFETY: a nullable option is one link or view, like its contents. Any other is an enum laid out as an `Optional`.
unsafe impl<L: Layout> Layout for Option<L> {
    type Host = Option<L::Host>;
    type Device = L::Optional;
    type Optional = Optional<Self::Device>;
    const PROPERTIES: Properties = if is_nullable::<L>() {
        Properties::LINK
    } else {
        Properties { named: L::PROPERTIES.named, ..enums::properties::<Self>() }
    };

    #[inline(always)]
    unsafe fn describe(host: *const Self::Host, offset: usize, members: &mut Members<'_>) {
        // SAFETY: the caller's promise.
        unsafe {
            match &*host {
                _ if !is_nullable::<L>() => enums::describe::<Self>(host, offset, members),
                Some(pointer) => L::describe(pointer, offset, members),
                None => describe_null(offset, members),
            }
        }
    }

    #[inline]
    unsafe fn encode(host: *const Self::Host, target: Target<'_>) {
        if !is_nullable::<L>() {
            // SAFETY: the caller's promise.
            unsafe { enums::encode::<Self>(host, target) }
        }
    }

    #[inline]
    unsafe fn decode(host: *mut Self::Host, source: Source<'_>) -> Result<(), InvalidValue> {
        // SAFETY: the caller's promise.
        if is_nullable::<L>() { Ok(()) } else { unsafe { enums::decode::<Self>(host, source) } }
    }

    fn declare(header: &mut Header) -> String {
        let contents = L::declare(header);
        match is_nullable::<L>() {
            true => contents,
            false if Self::PROPERTIES.buildable => format!("::deepmap::Option<{contents}>"),
            false => format!("::deepmap::FixedOption<{contents}>"),
        }
    }
}

// SAFETY: the one field is the value, where `Optional` has it. Nullable options never use this.
unsafe impl<L: Layout> Record for Option<L> {
    #[inline(always)]
    unsafe fn fields(host: *mut Self::Host, pass: &mut impl Pass) -> Result<(), InvalidValue> {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(value) = &*host else { return Ok(()) };
            pass.field::<L>(const { Self::VARIANTS[1].fields[0] }, enums::within(host, ptr::from_ref(value)))
        }
    }
}

// SAFETY: the variants are those of `Optional`.
unsafe impl<L: Layout> Enum for Option<L> {
    type Tag = u8;
    const EXPECTED: &'static str = "the tag of an Option (0 or 1)";
    const VARIANTS: &'static [Variant] = &[
        Variant { name: "None", tag: 0, fields: &[], skipped: Skipped::Nothing },
        Variant {
            name: "Some",
            tag: 1,
            fields: &[Field::new::<L>(None, Role::Normal, offset_of!(Optional<L::Device>, value))],
            skipped: Skipped::Nothing,
        },
    ];

    #[inline(always)]
    fn tag(host: &Self::Host) -> u8 {
        host.is_some().into()
    }

    #[inline(always)]
    unsafe fn build(tag: u8, source: Source<'_>) -> Result<Option<Self::Host>, InvalidValue> {
        Ok(match tag {
            0 => Some(None),
            // SAFETY: the caller's promise covers the value.
            1 => Some(Some(unsafe { source.at(offset_of!(Optional<L::Device>, value)).build::<L>()? })),
            _ => None,
        })
    }
}

// SAFETY: the pointer is described by its own layout.
unsafe impl<L: Stated<Optional = <L as Layout>::Device>> Stated for Option<L> {
    type Statement = L::Statement;

    #[inline(always)]
    unsafe fn describe_as(host: *const Self::Host, stated: L::Statement, offset: usize, members: &mut Members<'_>) {
        // SAFETY: the caller's promise.
        unsafe {
            match &*host {
                Some(pointer) => L::describe_as(pointer, stated, offset, members),
                None => describe_null(offset, members),
            }
        }
    }
}

#[inline(always)]
fn describe_null(offset: usize, members: &mut Members<'_>) {
    members.view(offset, View { pointer: HostAddress::NULL, owner: None });
}
