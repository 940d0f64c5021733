//! Structs and enums. The derive lists their fields; what is done with the fields is written here, once.

pub mod enums;
pub mod structs;

pub use enums::{Enum, Variant};
pub use structs::Struct;

use super::layout::{self, Header, Layout, Properties, Source, Stated, Target};
use crate::describe::{InvalidValue, Members, Role};

/// A field that is on the device.
#[derive(Clone, Copy)]
pub struct Field {
    pub(super) name: Option<&'static str>,
    pub(super) role: Role,
    pub(super) offset: usize,
    pub(super) size: usize,
    pub(super) declare: fn(&mut Header) -> String,
    /// What it asks of the arrays that it reaches.
    alignment: Option<usize>,
    properties: Properties,
}

impl Field {
    /// A field with the layout `L`, at `offset` of its record on the device. With no name, paths pass through it.
    pub const fn new<L: Layout>(name: Option<&'static str>, role: Role, offset: usize) -> Self {
        let properties = match role {
            Role::Normal => L::PROPERTIES,
            Role::Input => Properties { plain: false, buildable: false, ..L::PROPERTIES },
            Role::Scratch => Properties { plain: false, buildable: false, walked: true, ..L::PROPERTIES },
        };
        Self { name, role, offset, size: size_of::<L::Device>(), declare: L::declare, alignment: None, properties }
    }

    /// The same field, whose arrays are [aligned](Members::aligned) on the device.
    #[must_use]
    pub const fn aligned(self, alignment: usize) -> Self {
        assert!(
            self.properties.walked,
            "`align` is for a field that leads to arrays. For inline data, give its type `#[repr(align(..))]`"
        );
        Self { alignment: Some(alignment), ..self }
    }

    /// Where it lies in its record on the device.
    #[inline(always)]
    pub const fn offset(self) -> usize {
        self.offset
    }
}

/// What a record has besides the fields that are on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skipped {
    /// Nothing but `PhantomData`.
    Nothing,
    /// Fields that only the host has.
    Fields,
}

/// The properties of a `Host` that holds `fields`, if their offsets and the padding are left out of account.
const fn properties_of<Host>(fields: &[Field], skipped: Skipped) -> Properties {
    let buildable = matches!(skipped, Skipped::Nothing) && !std::mem::needs_drop::<Host>();
    let mut properties = Properties { buildable, data: false, named: !fields.is_empty(), ..Properties::PLAIN };
    let mut index = 0;
    while index < fields.len() {
        properties = properties.and(fields[index].properties);
        index += 1;
    }
    properties
}

/// A layout that is made of fields.
///
/// # Safety
/// [`Self::fields`] passes each field that the value has on the device, with its own layout and address, and nothing
/// else. It only reads the value to learn an enum's variant, or when a statement is asked for.
pub unsafe trait Record: Layout {
    /// Takes `pass` through the fields of `host`.
    ///
    /// # Safety
    /// `host` is what the method of [`Layout`] that made the pass asks for.
    unsafe fn fields(host: *mut Self::Host, pass: &mut impl Pass) -> Result<(), InvalidValue>;
}

/// Describes, encodes or decodes the fields of one record.
pub trait Pass {
    /// Handles one field.
    ///
    /// # Safety
    /// `host` is that field of the record, and `L` its layout.
    unsafe fn field<L: Layout>(&mut self, field: Field, host: *mut L::Host) -> Result<(), InvalidValue>;

    /// Handles a field of raw pointers with a stated length or owner.
    ///
    /// # Safety
    /// As for [`Self::field`], and the statement is true.
    #[inline(always)]
    unsafe fn stated<L: Stated>(
        &mut self,
        field: Field,
        host: *mut L::Host,
        _statement: impl FnOnce() -> L::Statement,
    ) -> Result<(), InvalidValue> {
        // SAFETY: the caller's promise.
        unsafe { self.field::<L>(field, host) }
    }
}

struct Describing<'a, 'b> {
    offset: usize,
    members: &'a mut Members<'b>,
}

impl Describing<'_, '_> {
    #[inline(always)]
    fn member(&mut self, field: Field, contents: impl FnOnce(usize, &mut Members<'_>)) -> Result<(), InvalidValue> {
        let start = self.offset + field.offset;
        let aligned = field.alignment.map(|alignment| self.members.enter_aligned(start, alignment));
        match field.name {
            Some(name) => self.members.member(
                name,
                start..start + field.size,
                field.role,
                #[inline(always)]
                |inner| contents(start, inner),
            ),
            None => contents(start, self.members),
        }
        if let Some(entered) = aligned {
            self.members.leave(entered);
        }
        Ok(())
    }
}

impl Pass for Describing<'_, '_> {
    #[inline(always)]
    unsafe fn field<L: Layout>(&mut self, field: Field, host: *mut L::Host) -> Result<(), InvalidValue> {
        // SAFETY: the caller's promise.
        self.member(
            field,
            #[inline(always)]
            |offset, members| unsafe { layout::describe::<L>(host, offset, members) },
        )
    }

    #[inline(always)]
    unsafe fn stated<L: Stated>(
        &mut self,
        field: Field,
        host: *mut L::Host,
        statement: impl FnOnce() -> L::Statement,
    ) -> Result<(), InvalidValue> {
        // SAFETY: the caller's promise.
        self.member(
            field,
            #[inline(always)]
            |offset, members| unsafe { L::describe_as(host, statement(), offset, members) },
        )
    }
}

impl Pass for Target<'_> {
    #[inline(always)]
    unsafe fn field<L: Layout>(&mut self, field: Field, host: *mut L::Host) -> Result<(), InvalidValue> {
        // SAFETY: the caller's promise.
        unsafe { self.at(field.offset).encode::<L>(host) };
        Ok(())
    }
}

impl Pass for Source<'_> {
    #[inline(always)]
    unsafe fn field<L: Layout>(&mut self, field: Field, host: *mut L::Host) -> Result<(), InvalidValue> {
        // SAFETY: the caller's promise.
        if field.role == Role::Normal { unsafe { self.at(field.offset).decode::<L>(host) } } else { Ok(()) }
    }
}
