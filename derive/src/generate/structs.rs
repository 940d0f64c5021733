//! A struct's mirror has the same fields, less the skipped ones.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::{Generated, library};
use crate::{
    attributes::Raw,
    model::{Field, Item, Record},
    types,
};

pub(super) fn generate(item: &Item, record: &Record, mirror: &Ident) -> Generated {
    let (name, layout, alignment) = (&item.name, library(), item.alignment());
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let definition = item.record_type(record, mirror, &format!("`{name}` on the device."));
    let passes = record.fields.iter().enumerate().map(|(position, field)| pass(position, field));
    let (table, skipped, markers) = (record.table(&quote!()), record.skipped(), &record.markers);
    let members = record.fields.iter().map(|field| &field.member);
    let parts = record.fields.iter().map(|field @ Field { member, layout: ty, .. }| {
        quote_spanned!(field.span()=> #layout::Part::field::<#ty>(
            ::core::mem::offset_of!(Self, #member),
            ::core::mem::offset_of!(<Self as #layout::Layout>::Device, #member),
        ))
    });
    Generated {
        types: quote!(#alignment #definition),
        device: quote!(#mirror #arguments),
        parts: quote!(const PARTS: &'static [#layout::Part] = &[#(#parts),*];),
        // The markers are left uninitialised when a value is built, so they must be what they seem.
        fields: quote! {
            #(let _: *const ::core::marker::PhantomData<_> = unsafe { &raw const (*host).#markers };)*
            #(#passes)*
        },
        implementation: quote! {
            #[automatically_derived]
            unsafe impl #generics #layout::Struct for #name #arguments #bounds {
                const FIELDS: &'static [#layout::Field] = #table;
                const HOST_OFFSETS: &'static [usize] = &[#(::core::mem::offset_of!(Self, #members)),*];
                const SKIPPED: #layout::Skipped = #skipped;
            }
        },
    }
}

fn pass(position: usize, field: &Field) -> TokenStream {
    let (Field { member, layout: ty, .. }, layout) = (field, library());
    let arguments =
        quote_spanned!(field.span()=> const { <Self as #layout::Struct>::FIELDS[#position] }, &raw mut (*host).#member);
    let Some((raw, expression)) = &field.statement else {
        return quote_spanned!(field.span()=> unsafe { pass.field::<#ty>(#arguments)? };);
    };
    let expression = types::replace(expression.to_token_stream(), "self", &quote!(_this));
    let statement = match raw {
        Raw::Link => expression,
        Raw::View => quote!(::core::option::Option::Some(::deepmap::HostAddress::of(#expression))),
    };
    quote_spanned! {field.span()=>
        let statement = |_this: &Self| #statement;
        unsafe { pass.stated::<#ty>(#arguments, || statement(&*host))? };
    }
}
