//! Tuples of two to four values.

use std::mem::offset_of;

use super::{
    Mirror,
    layout::{
        Field, Header, Layout, Optional, Part, Pass, Properties, Record, Skipped, Source, Struct, Target, structs,
    },
};
use crate::describe::{InvalidValue, Members, Role};

macro_rules! tuple_layout {
    ($device:ident: $($index:tt $element:ident),*) => {
        /// A tuple on the device.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(C)]
        pub struct $device<$($element),*>($(pub $element),*);

        // SAFETY: a tuple is a struct.
        unsafe impl<$($element: Mirror),*> Layout for ($($element),*) {
            type Host = Self;
            type Device = $device<$($element::Repr),*>;
            type Optional = Optional<Self::Device>;
            const PROPERTIES: Properties = structs::properties::<Self>();
            const PARTS: &'static [Part] =
                &[$(Part::field::<$element>(offset_of!(Self, $index), offset_of!(Self::Device, $index))),*];

            #[inline(always)]
            unsafe fn describe(host: *const Self, offset: usize, members: &mut Members<'_>) {
                // SAFETY: the caller's promise.
                unsafe { structs::describe::<Self>(host, offset, members) }
            }

            #[inline]
            unsafe fn encode(host: *const Self, target: Target<'_>) {
                // SAFETY: the caller's promise.
                unsafe { structs::encode::<Self>(host, target) }
            }

            #[inline]
            unsafe fn decode(host: *mut Self, source: Source<'_>) -> Result<(), InvalidValue> {
                // SAFETY: the caller's promise.
                unsafe { structs::decode::<Self>(host, source) }
            }

            fn declare(header: &mut Header) -> String {
                structs::declare::<Self>(header)
            }
        }

        // SAFETY: every field is passed with its own layout.
        unsafe impl<$($element: Mirror),*> Record for ($($element),*) {
            #[inline(always)]
            unsafe fn fields(host: *mut Self, pass: &mut impl Pass) -> Result<(), InvalidValue> {
                // SAFETY: the caller's promise covers each field.
                unsafe { $(pass.field::<$element>(const { Self::FIELDS[$index] }, &raw mut (*host).$index)?;)* }
                Ok(())
            }
        }

        // SAFETY: the compiler supplies the offsets.
        unsafe impl<$($element: Mirror),*> Struct for ($($element),*) {
            const FIELDS: &'static [Field] = &[
                $(Field::new::<$element>(Some(stringify!($index)), Role::Normal, offset_of!(Self::Device, $index))),*
            ];
            const HOST_OFFSETS: &'static [usize] = &[$(offset_of!(Self, $index)),*];
            const SKIPPED: Skipped = Skipped::Nothing;
        }
    };
}

tuple_layout!(Tuple2: 0 A, 1 B);
tuple_layout!(Tuple3: 0 A, 1 B, 2 C);
tuple_layout!(Tuple4: 0 A, 1 B, 2 C, 3 D);
