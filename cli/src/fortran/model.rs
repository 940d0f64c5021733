//! What the sources say about modules and types. All names are in lower case.

use std::{collections::HashMap, fmt, process::ExitCode, rc::Rc};

/// A line of a source.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Rc<str>,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

/// The messages of a run.
#[derive(Default)]
pub struct Problems {
    errors: Vec<String>,
    notes: Vec<String>,
}

impl Problems {
    pub fn at(&mut self, place: &Place, message: impl fmt::Display) {
        add(&mut self.errors, format!("{place}: error: {message}."));
    }

    pub fn general(&mut self, message: impl fmt::Display) {
        add(&mut self.errors, format!("deepmap fortran: error: {message}."));
    }

    pub fn note(&mut self, place: &Place, message: impl fmt::Display) {
        add(&mut self.notes, format!("{place}: note: {message}."));
    }

    /// `Some` while there has been no error.
    pub fn none(&self) -> Option<()> {
        self.errors.is_empty().then_some(())
    }

    pub fn report(self) -> ExitCode {
        let (messages, code) =
            if self.errors.is_empty() { (self.notes, ExitCode::SUCCESS) } else { (self.errors, ExitCode::FAILURE) };
        messages.iter().for_each(|message| eprintln!("{}", deepmap::Printable(message)));
        code
    }
}

/// An inherited component is looked at once for each extension.
fn add(messages: &mut Vec<String>, message: String) {
    if !messages.contains(&message) {
        messages.push(message);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    Free,
    Fixed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Public,
    Private,
}

/// Which run writes a module's descriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Given,
    Used,
}

pub struct Module {
    pub name: String,
    pub place: Place,
    pub origin: Origin,
    pub uses: Vec<Use>,
    pub default_access: Access,
    pub access: HashMap<String, Access>,
    pub types: Vec<Derived>,
    /// If it includes `<name>_deepmap.inc`, its source form.
    pub include: Option<Form>,
}

impl Module {
    pub fn is_public(&self, name: &str) -> bool {
        *self.access.get(name).unwrap_or(&self.default_access) == Access::Public
    }
}

pub struct Use {
    pub module: String,
    pub is_only: bool,
    /// Each local name, and the name in that module.
    pub names: Vec<(String, String)>,
}

pub struct Derived {
    pub name: String,
    pub place: Place,
    pub parent: Option<String>,
    pub is_abstract: bool,
    /// False for `sequence` and `bind(C)` types.
    pub is_extensible: bool,
    pub has_parameters: bool,
    pub components: Vec<Component>,
}

pub struct Component {
    pub name: String,
    pub place: Place,
    pub declared: Declared,
    pub storage: Storage,
    pub rank: usize,
    pub access: Access,
    pub marks: Vec<Mark>,
    /// What makes it impossible to map, as in "a coarray".
    pub obstacle: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Declared {
    Intrinsic,
    /// Characters of a deferred length.
    Text,
    Type(String),
    Class(String),
    Unlimited,
    Procedure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Inline,
    Allocatable,
    InitialisedPointer,
    BarePointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Skip,
    Input,
    Scratch,
    Owning,
    View,
    Plain,
    Align(u16),
}

impl Mark {
    pub const ALL: [(&str, Self); 6] = [
        ("skip", Self::Skip),
        ("input", Self::Input),
        ("scratch", Self::Scratch),
        ("owning", Self::Owning),
        ("view", Self::View),
        ("plain", Self::Plain),
    ];

    /// The mark for an alignment that is written as `number`.
    pub fn align(number: &str) -> Result<Self, String> {
        let alignment = number.parse::<u16>().ok().filter(|alignment| alignment.is_power_of_two());
        alignment.map(Self::Align).ok_or_else(|| format!("the alignment `{number}` is no power of two from 1 to 32768"))
    }

    /// Its name in a description, less `deepmap_`.
    pub fn word(self) -> String {
        match self {
            Self::Align(alignment) => format!("align*{alignment}"),
            _ => Self::ALL.iter().filter(|(_, mark)| *mark == self).map(|(word, _)| *word).collect(),
        }
    }
}
