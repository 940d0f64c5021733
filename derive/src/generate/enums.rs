//! An enum's mirror is its tag or, if any variant has fields on the device, a `tag` and a union called `payload`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::{Generated, library};
use crate::model::{Item, Variant};

pub(super) fn generate(item: &Item, integer: &Ident, variants: &[Variant], mirror: &Ident) -> Generated {
    let (name, layout) = (&item.name, library());
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let has_payload = variants.iter().any(|variant| !variant.record.fields.is_empty());
    let tag = format_ident!("{mirror}Tag");
    let (tag, mut types) =
        if has_payload { (&tag, tagged_union(item, variants, mirror, &tag)) } else { (mirror, TokenStream::new()) };
    types.extend(tag_type(item, integer, variants, tag));

    let names: Vec<_> = variants.iter().map(|variant| &variant.name).collect();
    let entries = variants.iter().map(|Variant { name, record, .. }| {
        let (text, table, skipped) =
            (name.unraw().to_string(), record.table(&quote!(payload.#name.)), record.skipped());
        quote!(#layout::Variant { name: #text, tag: #tag::#name.0 as i128, fields: #table, skipped: #skipped })
    });
    let passes = variants.iter().enumerate().map(|(index, variant)| pass(index, variant));
    let builds = variants.iter().enumerate().filter(|(_, variant)| !variant.record.skips).map(|(index, variant)| {
        let (name, value) = (&variant.name, build(index, variant));
        quote!(#tag::#name => ::core::option::Option::Some(#value),)
    });
    let expected = format!("the tag of a variant of {}", name.unraw());
    Generated {
        types,
        device: if has_payload { quote!(#mirror #arguments) } else { quote!(#mirror) },
        parts: TokenStream::new(),
        fields: quote!(match unsafe { &*host } { #(#passes)* }),
        implementation: quote! {
            #[automatically_derived]
            unsafe impl #generics #layout::Enum for #name #arguments #bounds {
                type Tag = #integer;
                const EXPECTED: &'static str = #expected;
                const VARIANTS: &'static [#layout::Variant] = &[#(#entries),*];

                #[inline(always)]
                fn tag(host: &Self) -> #integer {
                    match host { #(Self::#names { .. } => #tag::#names.0,)* }
                }

                #[inline(always)]
                unsafe fn build(
                    tag: #integer,
                    source: #layout::Source<'_>,
                ) -> ::core::result::Result<::core::option::Option<Self>, ::deepmap::describe::InvalidValue> {
                    ::core::result::Result::Ok(match #tag(tag) { #(#builds)* _ => ::core::option::Option::None })
                }
            }
        },
    }
}

/// An integer with a constant for each variant.
fn tag_type(item: &Item, integer: &Ident, variants: &[Variant], tag: &Ident) -> TokenStream {
    let (visibility, name) = (&item.visibility, &item.name);
    let documentation = format!("The discriminant of `{name}` on the device. Only its constants can be copied back.");
    let constants = variants.iter().map(|Variant { name: variant, discriminant, .. }| {
        let documentation = format!("`{name}::{variant}`.");
        let check = quote_spanned! {variant.span()=>
            ::core::assert!(fits, "this discriminant needs more than 32 bits: give the enum `#[repr(i64)]`")
        };
        let fits = Ident::new("fits", variant.span());
        quote! {
            #[doc = #documentation]
            pub const #variant: Self = {
                let value: i128 = #discriminant;
                let #fits = value as #integer as i128 == value;
                #check;
                Self(value as #integer)
            };
        }
    });
    quote! {
        #[doc = #documentation]
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #[derive(::core::fmt::Debug, ::core::cmp::PartialEq, ::core::cmp::Eq)]
        #[repr(transparent)]
        #[allow(non_camel_case_types)]
        #visibility struct #tag(pub #integer);

        #[allow(non_upper_case_globals)]
        impl #tag { #(#constants)* }
    }
}

fn tagged_union(item: &Item, variants: &[Variant], mirror: &Ident, tag: &Ident) -> TokenStream {
    let (name, alignment, payload) = (&item.name, item.alignment(), format_ident!("{mirror}Payload"));
    let (_, arguments, bounds) = item.generics.split_for_impl();
    let (mut types, mut members) = (TokenStream::new(), TokenStream::new());
    for Variant { name: variant, record, .. } in variants.iter().filter(|variant| !variant.record.fields.is_empty()) {
        let fields = format_ident!("{mirror}{}Fields", variant);
        let documentation = format!("The fields of `{name}::{variant}` on the device.");
        types.extend(item.record_type(record, &fields, &documentation));
        members.extend(quote!(#[doc = #documentation] pub #variant: #fields #arguments,));
    }
    let documentation = format!("The fields of any variant of `{name}` on the device.");
    let union = item.device_type(quote!(union), &payload, &documentation, quote!(#bounds { #members }));
    let body = quote! {
        #bounds {
            /// Which variant this is.
            pub tag: #tag,
            /// Its fields.
            pub payload: #payload #arguments,
        }
    };
    let mirror = item.device_type(quote!(struct), mirror, &format!("`{name}` on the device."), body);
    quote!(#types #union #alignment #mirror)
}

/// The entry of a field in `VARIANTS`.
fn entry(variant: usize, position: usize) -> TokenStream {
    let layout = library();
    quote!(const { <Self as #layout::Enum>::VARIANTS[#variant].fields[#position] })
}

/// The arm that takes a pass through a variant's fields.
fn pass(index: usize, Variant { name, record, .. }: &Variant) -> TokenStream {
    let layout = library();
    let members = record.fields.iter().map(|field| &field.member);
    let bindings: Vec<_> = (0..record.fields.len()).map(|position| format_ident!("field_{position}")).collect();
    let layouts = record.fields.iter().map(|field| &field.layout);
    let entries = (0..record.fields.len()).map(|position| entry(index, position));
    quote! {
        Self::#name { #(#members: #bindings,)* .. } => {
            #(let #bindings = #layout::enums::within(host, ::core::ptr::from_ref(#bindings));)*
            #(unsafe { pass.field::<#layouts>(#entries, #bindings)? };)*
        }
    }
}

/// The expression that makes a variant from `source`.
fn build(index: usize, Variant { name, record, .. }: &Variant) -> TokenStream {
    let markers = &record.markers;
    let fields = record.fields.iter().enumerate().map(|(position, field)| {
        let (member, layout, entry) = (&field.member, &field.layout, entry(index, position));
        quote!(#member: unsafe { source.at(#entry.offset()).build::<#layout>()? },)
    });
    quote!(Self::#name { #(#fields)* #(#markers: ::core::marker::PhantomData,)* })
}
