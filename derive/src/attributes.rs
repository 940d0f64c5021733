//! Parses `#[mirror(..)]` and `#[repr(..)]`.

use quote::ToTokens;
use syn::{Attribute, Expr, Ident, LitInt, Path, meta::ParseNestedMeta};

use crate::{Errors, types::is_integer};

/// Which way a field travels.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Normal,
    Input,
    Scratch,
    Skip,
}

/// What a field's raw pointers are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Raw {
    Link,
    View,
}

/// What the attributes of a field say.
#[derive(Default)]
pub struct Options {
    pub role: Role,
    pub pod: bool,
    /// The alignment of the arrays that it reaches.
    pub alignment: Option<usize>,
    pub raw: Option<Raw>,
    /// The length of a link, or the owner of a view.
    pub statement: Option<Expr>,
    /// Whether some attribute could not be read, so that what is missing here may not be missing there.
    pub incomplete: bool,
    words: Vec<String>,
}

const CONFLICTS: [(&str, &[&str]); 3] =
    [("skip", &["input", "scratch", "pod", "align", "unsafe"]), ("input", &["scratch"]), ("pointer", &["view"])];

impl Options {
    pub fn parse(attributes: &[Attribute], errors: &mut Errors) -> Self {
        let mut options = Self::default();
        for attribute in mirror_attributes(attributes) {
            if let Err(error) = attribute.parse_nested_meta(|meta| options.option(&meta)) {
                errors.push(error);
                options.incomplete = true;
            }
        }
        options
    }

    fn option(&mut self, meta: &ParseNestedMeta<'_>) -> syn::Result<()> {
        match self.word(meta)?.as_str() {
            "skip" => self.role = Role::Skip,
            "input" => self.role = Role::Input,
            "scratch" => self.role = Role::Scratch,
            "pod" => self.pod = true,
            "align" => self.alignment = Some(alignment(meta)?),
            "unsafe" => meta.parse_nested_meta(|inner| self.unsafe_option(&inner))?,
            word @ ("pointer" | "view") => {
                return Err(meta.error(format!("this is a promise about raw pointers: write `unsafe({word})`")));
            }
            word @ ("length" | "owner") => return Err(meta.error(placement(word))),
            word => {
                return Err(meta.error(format!(
                    "unknown attribute `{word}`: the choices are `skip`, `input`, `scratch`, `pod`, `align = N`, \
                     `unsafe(pointer)` and `unsafe(view)`"
                )));
            }
        }
        Ok(())
    }

    fn unsafe_option(&mut self, meta: &ParseNestedMeta<'_>) -> syn::Result<()> {
        match (self.word(meta)?.as_str(), self.raw) {
            ("pointer", _) => self.raw = Some(Raw::Link),
            ("view", _) => self.raw = Some(Raw::View),
            ("length", Some(Raw::Link)) | ("owner", Some(Raw::View)) => self.statement = Some(meta.value()?.parse()?),
            (word @ ("length" | "owner"), _) => return Err(meta.error(placement(word))),
            (word, _) => {
                return Err(meta.error(format!(
                    "unknown attribute `{word}`: the choices are `pointer` with a `length`, and `view` with an `owner`"
                )));
            }
        }
        Ok(())
    }

    /// The name of an option, unless it repeats or contradicts an earlier one.
    fn word(&mut self, meta: &ParseNestedMeta<'_>) -> syn::Result<String> {
        let word = text(&meta.path);
        let excludes = |a: &str, b: &str| CONFLICTS.iter().any(|(first, others)| *first == a && others.contains(&b));
        for earlier in &self.words {
            if *earlier == word {
                return Err(meta.error(format!("`{word}` is given twice")));
            } else if excludes(earlier, &word) || excludes(&word, earlier) {
                return Err(meta.error(format!("a field cannot be both `{earlier}` and `{word}`: remove one")));
            }
        }
        self.words.push(word.clone());
        Ok(word)
    }
}

fn alignment(meta: &ParseNestedMeta<'_>) -> syn::Result<usize> {
    let number = meta.value().and_then(|value| value.parse::<LitInt>()).and_then(|number| number.base10_parse());
    let valid = number.ok().filter(|&number: &usize| number.is_power_of_two() && number <= 32768);
    valid.ok_or_else(|| meta.error("`align` takes a power of two from 1 to 32768, as in `#[mirror(align = 64)]`"))
}

fn placement(word: &str) -> String {
    let (kind, example) = if word == "length" { ("pointer", "self.count") } else { ("view", "self.data.as_ptr()") };
    format!("`{word}` follows `{kind}`, as in `#[mirror(unsafe({kind}, {word} = {example}))]`")
}

fn text(path: &Path) -> String {
    path.to_token_stream().to_string()
}

fn mirror_attributes(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("mirror"))
}

/// Reports `#[mirror(..)]` on a type or a variant.
pub fn refuse(attributes: &[Attribute], errors: &mut Errors) {
    for attribute in mirror_attributes(attributes) {
        errors.add(attribute, "`#[mirror(..)]` goes on a field");
    }
}

/// What `#[repr(..)]` says.
#[derive(Default)]
pub struct Representation {
    pub c: bool,
    pub integer: Option<Ident>,
    pub align: Option<LitInt>,
}

impl Representation {
    pub fn parse(attributes: &[Attribute], errors: &mut Errors) -> Self {
        let mut representation = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("repr")) {
            if let Err(error) = attribute.parse_nested_meta(|meta| representation.option(&meta)) {
                errors.push(error);
            }
        }
        representation
    }

    fn option(&mut self, meta: &ParseNestedMeta<'_>) -> syn::Result<()> {
        match text(&meta.path).as_str() {
            "C" => self.c = true,
            "align" => {
                let contents;
                syn::parenthesized!(contents in meta.input);
                self.align = Some(contents.parse()?);
            }
            "packed" => {
                return Err(meta.error(
                    "a packed struct cannot be mirrored, since its fields may be misaligned: remove `packed`, or \
                     derive `bytemuck::Pod` and mark the fields that hold it `#[mirror(pod)]`",
                ));
            }
            "u128" | "i128" => return Err(meta.error("a tag on the device has 64 bits at most")),
            word if is_integer(word) => self.integer = meta.path.get_ident().cloned(),
            _ => {}
        }
        Ok(())
    }
}
