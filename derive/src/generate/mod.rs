//! Writes the mirror types, and the lists of fields that the library works from.

mod enums;
mod structs;

use std::slice;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Member, Visibility, ext::IdentExt, spanned::Spanned};

use crate::{
    attributes::Role,
    model::{Body, Field, Item, Record},
    types,
};

pub fn item(item: &Item) -> TokenStream {
    let mirror = format_ident!("{}Mirror", item.name);
    let (Generated { types, device, parts, fields, implementation }, kind) = match &item.body {
        Body::Struct(record) => (structs::generate(item, record, &mirror), quote!(structs)),
        Body::Enum { tag, variants } => (enums::generate(item, tag, variants, &mirror), quote!(enums)),
    };
    let (name, layout) = (&item.name, library());
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let outcome = quote!(::core::result::Result<(), ::deepmap::describe::InvalidValue>);
    // Without this, a constant's assertions would wait until the type is first mapped.
    let early_check = item
        .generics
        .params
        .is_empty()
        .then(|| quote!(const _: #layout::Properties = <#name as #layout::Layout>::PROPERTIES;));
    quote! {
        #types

        #[automatically_derived]
        unsafe impl #generics #layout::Layout for #name #arguments #bounds {
            type Host = Self;
            type Device = #device;
            type Optional = #layout::Optional<Self::Device>;
            const PROPERTIES: #layout::Properties = #layout::#kind::properties::<Self>();
            #parts

            // Unoptimised, the fields of nested types would all share one huge stack frame.
            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn describe(host: *const Self, offset: usize, members: &mut ::deepmap::describe::Members<'_>) {
                unsafe { #layout::#kind::describe::<Self>(host, offset, members) }
            }

            #[inline]
            unsafe fn encode(host: *const Self, target: #layout::Target<'_>) {
                unsafe { #layout::#kind::encode::<Self>(host, target) }
            }

            #[inline]
            unsafe fn decode(host: *mut Self, source: #layout::Source<'_>) -> #outcome {
                unsafe { #layout::#kind::decode::<Self>(host, source) }
            }

            fn declare(header: &mut #layout::Header) -> ::std::string::String {
                #layout::#kind::declare::<Self>(header)
            }
        }

        #[automatically_derived]
        unsafe impl #generics #layout::Record for #name #arguments #bounds {
            #[inline(always)]
            unsafe fn fields(host: *mut Self, pass: &mut impl #layout::Pass) -> #outcome {
                #fields
                ::core::result::Result::Ok(())
            }
        }

        #implementation
        #early_check
    }
}

/// What differs between structs and enums.
struct Generated {
    types: TokenStream,
    /// The mirror, with its arguments.
    device: TokenStream,
    /// `Layout::PARTS`, unless there are none.
    parts: TokenStream,
    /// The statements of `Record::fields`.
    fields: TokenStream,
    /// The implementation of `Struct` or `Enum`.
    implementation: TokenStream,
}

fn library() -> TokenStream {
    quote!(::deepmap::mirror::layout)
}

impl Item {
    /// A `#[repr(C)]` type with this item's generics, that is `Copy` whatever they are. `body` has the where clause.
    fn device_type(&self, keyword: TokenStream, name: &Ident, documentation: &str, body: TokenStream) -> TokenStream {
        let Self { visibility, generics: declared, .. } = self;
        let (generics, arguments, bounds) = declared.split_for_impl();
        quote! {
            #[doc = #documentation]
            #[repr(C)]
            #[allow(dead_code, non_snake_case, non_camel_case_types, clippy::type_complexity)]
            #visibility #keyword #name #declared #body

            #[automatically_derived]
            impl #generics ::core::clone::Clone for #name #arguments #bounds {
                fn clone(&self) -> Self {
                    *self
                }
            }

            #[automatically_derived]
            impl #generics ::core::marker::Copy for #name #arguments #bounds {}
        }
    }

    /// The struct that holds a record's fields on the device. A variant's fields are all public.
    fn record_type(&self, record: &Record, name: &Ident, documentation: &str) -> TokenStream {
        let public = Visibility::Public(Default::default());
        let is_tuple = matches!(record.fields[0].member, Member::Unnamed(_));
        let label = |name: &dyn ToTokens| (!is_tuple).then(|| quote!(#name:));
        let mut fields = Vec::new();
        for field in &record.fields {
            let visibility = if matches!(self.body, Body::Struct(_)) { &field.visibility } else { &public };
            if let Member::Unnamed(index) = &field.member {
                // Skipped fields leave a place holder, so that the others keep their numbers.
                fields.resize(index.index as usize, quote!(#[doc = "Only on the host."] #visibility (),));
            }
            let documentation = format!("`{}` on the device.", field.name());
            let (label, layout) = (label(&field.member), &field.layout);
            let ty = quote_spanned!(layout.span()=> <#layout as ::deepmap::mirror::layout::Layout>::Device);
            fields.push(quote!(#[doc = #documentation] #visibility #label #ty,));
        }
        let unused = self.parameters_outside(record);
        let marker = (!unused.is_empty()).then(|| {
            let label = label(&quote!(_parameters));
            quote!(#label ::core::marker::PhantomData<(#(fn(&#unused),)*)>)
        });
        let bounds = &self.generics.where_clause;
        let body =
            if is_tuple { quote!((#(#fields)* #marker) #bounds;) } else { quote!(#bounds { #(#fields)* #marker }) };
        self.device_type(quote!(struct), name, documentation, body)
    }

    /// The type parameters that none of a record's fields on the device uses.
    fn parameters_outside(&self, record: &Record) -> Vec<&Ident> {
        let is_unused = |parameter: &&Ident| {
            record.fields.iter().all(|field| types::parameters_in(&field.layout, slice::from_ref(parameter)).is_empty())
        };
        self.generics.type_params().map(|parameter| &parameter.ident).filter(is_unused).collect()
    }

    /// The host type's `#[repr(align(..))]`, which its mirror keeps.
    fn alignment(&self) -> Option<TokenStream> {
        self.align.as_ref().map(|align| quote!(#[repr(align(#align))]))
    }
}

impl Record {
    /// A `&[Field]`. `path` leads from the start of the mirror to the struct that holds the fields.
    fn table(&self, path: &TokenStream) -> TokenStream {
        let layout = library();
        let entries = self.fields.iter().map(|field| {
            let role = match field.role {
                Role::Input => quote!(Input),
                Role::Scratch => quote!(Scratch),
                Role::Normal | Role::Skip => quote!(Normal),
            };
            let (ty, name, member) = (&field.layout, field.name(), &field.member);
            let aligned = field.alignment.map(|alignment| quote_spanned!(field.span()=> .aligned(#alignment)));
            quote_spanned!(field.span()=> #layout::Field::new::<#ty>(
                ::core::option::Option::Some(#name),
                ::deepmap::describe::Role::#role,
                ::core::mem::offset_of!(<Self as #layout::Layout>::Device, #path #member),
            ) #aligned)
        });
        quote!(&[#(#entries),*])
    }

    fn skipped(&self) -> TokenStream {
        let layout = library();
        if self.skips { quote!(#layout::Skipped::Fields) } else { quote!(#layout::Skipped::Nothing) }
    }
}

impl Field {
    /// For generated code whose errors should point at the field's type.
    fn span(&self) -> Span {
        Span::call_site().located_at(self.layout.span())
    }

    fn name(&self) -> String {
        match &self.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(index) => index.index.to_string(),
        }
    }
}
