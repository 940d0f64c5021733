//! The checked form of the input.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Data, DataEnum, DeriveInput, Expr, ExprField, Fields, Generics, Ident, LitInt, Member, Type, Visibility,
    WherePredicate, parse_quote, parse_quote_spanned,
    spanned::Spanned,
    visit::{self, Visit},
};

use crate::{
    Errors,
    attributes::{self, Options, Raw, Representation, Role},
    types,
};

pub struct Item {
    pub visibility: Visibility,
    pub name: Ident,
    /// With the bounds that the fields need.
    pub generics: Generics,
    pub align: Option<LitInt>,
    pub body: Body,
}

pub enum Body {
    Struct(Record),
    Enum { tag: Ident, variants: Vec<Variant> },
}

pub struct Variant {
    pub name: Ident,
    /// A constant expression of type `i128`.
    pub discriminant: TokenStream,
    pub record: Record,
}

/// The fields of a struct or a variant.
#[derive(Default)]
pub struct Record {
    /// Those that are on the device.
    pub fields: Vec<Field>,
    /// Those of type `PhantomData`.
    pub markers: Vec<Member>,
    pub skips: bool,
}

pub struct Field {
    pub visibility: Visibility,
    pub member: Member,
    pub layout: Type,
    pub role: Role,
    pub alignment: Option<usize>,
    pub statement: Option<(Raw, Expr)>,
}

/// What is gathered while the fields are read.
struct Reader {
    parameters: Vec<Ident>,
    bounds: Vec<WherePredicate>,
    errors: Errors,
}

impl Item {
    pub fn new(input: DeriveInput) -> syn::Result<Self> {
        // The fields' types are used in other items too, where `Self` would mean something else.
        let (name, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
        let arguments = arguments.as_turbofish();
        let input = types::replace(input.to_token_stream(), "Self", &quote!(#name #arguments));
        let DeriveInput { attrs, vis: visibility, ident: name, mut generics, data } = syn::parse2(input)?;

        let parameters: Vec<_> = generics.type_params().map(|parameter| parameter.ident.clone()).collect();
        let bounds = parameters.iter().map(|parameter| parse_quote!(#parameter: 'static)).collect();
        let mut reader = Reader { parameters, bounds, errors: Errors::default() };
        attributes::refuse(&attrs, &mut reader.errors);
        let representation = Representation::parse(&attrs, &mut reader.errors);
        for lifetime in generics.lifetimes() {
            reader.errors.add(lifetime, "a mirrored type cannot borrow: own the data with `Box`, `Vec` or `Arc`");
        }
        let body = match data {
            Data::Struct(data) => Body::Struct(reader.record(data.fields)),
            Data::Enum(data) => reader.enumeration(data, &representation),
            Data::Union(data) => {
                let message = "a union cannot be mirrored, since nothing says which field it holds: use an enum";
                return Err(syn::Error::new_spanned(data.union_token, message));
            }
        };
        let empty = match &body {
            Body::Struct(record) => record.fields.is_empty(),
            Body::Enum { variants, .. } => {
                variants.len() < 2 && variants.iter().all(|one| one.record.fields.is_empty())
            }
        };
        if empty {
            let message = "this type has no data for the device: mark the fields that hold it `#[mirror(skip)]`";
            reader.errors.add(&name, message);
        }
        generics.make_where_clause().predicates.extend(reader.bounds);
        reader.errors.0.map_or(Ok(Self { visibility, name, generics, align: representation.align, body }), Err)
    }
}

impl Reader {
    fn enumeration(&mut self, data: DataEnum, representation: &Representation) -> Body {
        let integer = |name| Ident::new(name, Span::call_site());
        let numbered = data.variants.iter().any(|variant| variant.discriminant.is_some());
        let small = !numbered && !representation.c && data.variants.len() <= 256;
        let tag = representation.integer.clone().unwrap_or_else(|| integer(if small { "u8" } else { "i32" }));
        let written_as = representation.integer.clone().unwrap_or_else(|| integer("isize"));
        let (mut base, mut steps) = (quote!(0), 0_i128);
        let mut variants = Vec::new();
        for variant in data.variants {
            attributes::refuse(&variant.attrs, &mut self.errors);
            if let Some((_, value)) = variant.discriminant {
                (base, steps) =
                    (quote!(::core::convert::identity::<::core::primitive::#written_as>(#value) as i128), 0);
            }
            let record = self.record(variant.fields);
            for (_, statement) in record.fields.iter().filter_map(|field| field.statement.as_ref()) {
                let message = "only the fields of a struct can state this: move the pointer to a struct of its own";
                self.errors.add(statement, message);
            }
            variants.push(Variant { name: variant.ident, discriminant: quote!(#base + #steps), record });
            steps += 1;
        }
        Body::Enum { tag, variants }
    }

    fn record(&mut self, fields: Fields) -> Record {
        let mut record = Record::default();
        for (member, field) in fields.members().zip(&fields) {
            let options = Options::parse(&field.attrs, &mut self.errors);
            if types::name_of(&field.ty) == "PhantomData" {
                record.markers.push(member);
            } else if options.role == Role::Skip && !options.incomplete {
                record.skips = true;
            } else {
                let layout = self.layout(&field.ty, &options);
                let statement = options.raw.zip(options.statement);
                record.fields.push(Field {
                    visibility: field.vis.clone(),
                    member,
                    layout,
                    role: options.role,
                    alignment: options.alignment,
                    statement,
                });
            }
        }
        record.protect_lengths();
        record
    }

    /// The layout of a field: its type, with stand-ins for what its attributes cover.
    fn layout(&mut self, ty: &Type, options: &Options) -> Type {
        if !options.incomplete {
            types::check(ty, options.raw, &mut self.errors);
        }
        let mut layout = ty.clone();
        if options.pod {
            let pod = types::mark_pod(&mut layout);
            if !types::parameters_in(&pod, &self.parameters).is_empty() {
                self.bounds.push(parse_quote!(#pod: ::deepmap::mirror::layout::Pod));
            }
        } else {
            for parameter in types::parameters_in(ty, &self.parameters) {
                self.bounds.push(parse_quote!(#parameter: ::deepmap::Mirror));
            }
        }
        if let Some(raw) = options.raw {
            types::mark_raw(&mut layout, raw);
        }
        layout
    }
}

impl Record {
    /// Keeps kernels from changing the integer fields that stated lengths read.
    fn protect_lengths(&mut self) {
        struct Finder(Vec<Member>);

        impl Visit<'_> for Finder {
            fn visit_expr_field(&mut self, access: &ExprField) {
                if matches!(&*access.base, Expr::Path(base) if base.path.is_ident("self")) {
                    self.0.push(access.member.clone());
                }
                visit::visit_expr_field(self, access);
            }
        }

        let mut finder = Finder(Vec::new());
        for field in &self.fields {
            if let Some((Raw::Link, length)) = &field.statement {
                finder.visit_expr(length);
            }
        }
        for Field { member, layout, .. } in &mut self.fields {
            if finder.0.contains(member) && types::is_integer(&types::name_of(layout)) {
                *layout = parse_quote_spanned!(layout.span()=> ::deepmap::mirror::layout::AsLength<#layout>);
            }
        }
    }
}
