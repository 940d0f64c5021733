//! Finds the specification parts of modules, and parses the statements there that bear on derived types.
//!
//! Each such statement is parsed alone. So an error has its exact line, and no procedure can cause one, however it is
//! written.

use std::{collections::HashMap, path::Path, sync::LazyLock};

use regex::Regex;
use tree_sitter::{Node, Parser, Tree};

use super::{
    model::{Access, Component, Declared, Derived, Mark, Module, Origin, Place, Problems, Storage, Use},
    source::{Options, Statement},
};

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new(concat!("(?i)", $pattern)).unwrap());)*
    };
}

patterns! {
    MODULE = r"^module +([a-z][a-z0-9_$]*)$";
    END_OF_SPECIFICATION = r"^(contains|end|end *module\b.*)$";
    INTERFACE = r"^(abstract +)?interface\b";
    END_INTERFACE = r"^end *interface\b";
    TYPE = r"^type *(,|::)|^type +[a-z]";
    END_TYPE = r"^end *type\b";
    USE_OR_ACCESS = r"^(use|public|private)\b";
    INCLUDE = r#"^include *['"](.+)['"]$"#;
    STRING = r#"('[^']*')+|("[^"]*")+"#;
    DEFERRED_LENGTH = r"[(,=]:[,)]";
    CLAUSE = r"^[ ,]*([a-z]+[0-9]*) *(?:\(([^()]*)\))?";
}

/// Appends the modules of a source.
pub fn file(path: &Path, origin: Origin, options: &Options, modules: &mut Vec<Module>, problems: &mut Problems) {
    let mut ahead = match options.source(path) {
        Ok(statements) => statements,
        Err(message) => return problems.general(message),
    };
    ahead.reverse();
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_fortran::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
    let mut reader = Reader { path, options, ahead, includes: Vec::new(), parser, problems };
    let before = modules.len();
    while let Some(statement) = reader.next() {
        if let Some(found) = MODULE.captures(&statement.text) {
            let module = reader.module(found[1].to_ascii_lowercase(), statement.place, origin);
            match modules.iter().find(|other| other.name == module.name) {
                Some(other) => reader
                    .problems
                    .at(&module.place, format!("module {} is also at {}. Give only one", other.name, other.place)),
                None => modules.push(module),
            }
        }
    }
    if modules.len() == before && problems.none().is_some() {
        problems.general(format!(
            "{} holds no module. Give the sources that define the types, in ASCII or UTF-8 and with LF or CRLF",
            path.display()
        ));
    }
}

struct Reader<'a> {
    path: &'a Path,
    options: &'a Options,
    /// The statements to come, last first.
    ahead: Vec<Statement>,
    /// The included files that are being read, each with the number of statements that come after it.
    includes: Vec<(String, usize)>,
    parser: Parser,
    problems: &'a mut Problems,
}

impl Reader<'_> {
    fn next(&mut self) -> Option<Statement> {
        let mut statement = self.ahead.pop()?;
        statement.text =
            statement.text.trim_start_matches(|label: char| label == ' ' || label.is_ascii_digit()).trim_end().into();
        Some(statement)
    }

    /// Goes on in an included file. Returns `None` if there is no such file.
    fn include(&mut self, name: &str, place: &Place) -> Option<()> {
        self.includes.retain(|&(_, after)| after <= self.ahead.len());
        match self.options.included(name, self.path)? {
            _ if self.includes.iter().any(|(open, _)| open == name) => {
                self.problems.at(place, format!("{name} includes itself"));
            }
            Ok(statements) => {
                self.includes.push((name.to_owned(), self.ahead.len()));
                self.ahead.extend(statements.into_iter().rev());
            }
            Err(message) => self.problems.at(place, message),
        }
        Some(())
    }

    fn module(&mut self, name: String, place: Place, origin: Origin) -> Module {
        let (uses, access, types) = (Vec::new(), HashMap::new(), Vec::new());
        let mut module =
            Module { name, place, origin, uses, default_access: Access::Public, access, types, include: None };
        let mut interfaces = 0usize;
        while let Some(statement) = self.next() {
            let text = &statement.text;
            if !statement.directives.is_empty() {
                self.problems
                    .at(&statement.place, "this !$deepmap directive is outside a type. Put it at the component");
            }
            if INTERFACE.is_match(text) || END_INTERFACE.is_match(text) {
                interfaces = if INTERFACE.is_match(text) { interfaces + 1 } else { interfaces.saturating_sub(1) };
            } else if interfaces > 0 {
                continue;
            } else if END_OF_SPECIFICATION.is_match(text) {
                return module;
            } else if let Some(found) = INCLUDE.captures(text) {
                if found[1] == format!("{}_deepmap.inc", module.name) {
                    return Module { include: Some(self.options.form_of(self.path)), ..module };
                }
                // One that is missing, as mpif.h may be, only matters if it defines a type, which is then reported.
                self.include(&found[1], &statement.place);
            } else if TYPE.is_match(text) {
                self.derived(&statement, &mut module);
            } else if USE_OR_ACCESS.is_match(text) {
                self.parse(&statement, "", "").use_or_access(&mut module);
            }
        }
        self.problems.at(&module.place, format!("module {} has no end", module.name));
        module
    }

    fn derived(&mut self, opening: &Statement, module: &mut Module) {
        let parsed = self.parse(opening, "", "\nend type");
        let header = parsed.find("derived_type_statement").filter(|_| !parsed.tree.root_node().has_error());
        let part = |kind| header.and_then(|header| child(header, kind));
        let name = part("type_name").map(|name| parsed.text(name)).unwrap_or_else(|| {
            self.unreadable(opening);
            String::new()
        });
        module
            .access
            .extend(part("access_specifier").and_then(|access| Some((name.clone(), access_of(&parsed.text(access))?))));
        let mut derived = Derived {
            name,
            place: opening.place.clone(),
            parent: part("base_type_specifier")
                .and_then(|base| child(base, "identifier"))
                .map(|name| parsed.text(name)),
            is_abstract: part("abstract_specifier").is_some(),
            is_extensible: part("language_binding").is_none(),
            has_parameters: part("derived_type_parameter_list").is_some(),
            components: Vec::new(),
        };
        let (mut access, mut has_bindings, mut directives) = (Access::Public, false, Vec::new());
        while let Some(statement) = self.next() {
            let first = derived.components.len();
            match statement.text.to_ascii_lowercase().as_str() {
                "contains" => has_bindings = true,
                text if has_bindings || text.is_empty() || END_TYPE.is_match(text) => {}
                "private" => access = Access::Private,
                "sequence" => derived.is_extensible = false,
                _ => match INCLUDE.captures(&statement.text) {
                    Some(found) => self.include(&found[1], &statement.place).unwrap_or_else(|| {
                        self.problems
                            .at(&statement.place, format!("{} was not found. Give its directory with -I", &found[1]));
                    }),
                    None => match self.parse(&statement, "type t\n", "\nend type").components(&statement.place, access)
                    {
                        Some(components) => derived.components.extend(components),
                        None => self.unreadable(&statement),
                    },
                },
            }
            let declared = first..derived.components.len();
            directives.extend(
                statement.directives.iter().map(|text| (text.clone(), statement.place.clone(), declared.clone())),
            );
            if END_TYPE.is_match(&statement.text) {
                for (text, place, declared) in directives {
                    mark(&mut derived, &text, declared).unwrap_or_else(|message| self.problems.at(&place, message));
                }
                return module.types.push(derived);
            }
        }
        self.problems.at(&opening.place, format!("type {} has no `end type`", derived.name));
    }

    fn parse(&mut self, statement: &Statement, before: &str, after: &str) -> Parsed {
        if statement.may_be_cut {
            self.problems.at(
                &statement.place,
                "this statement goes past column 72. Give the compiler's limit with --fixed-line-length",
            );
        }
        let text = STRING.replace_all(&statement.text, "''").to_ascii_lowercase();
        let text = if before.is_empty() { text } else { without_values(&text) };
        let source = format!("module m\n{before}{text}{after}\nend module\n");
        Parsed { tree: self.parser.parse(&source, None).expect("it has a language and no time limit"), source }
    }

    fn unreadable(&mut self, statement: &Statement) {
        let remedy = "If it holds a macro, give the compiler's -D and -I options; otherwise describe this type by hand";
        self.problems.at(&statement.place, format!("cannot read `{}`. {remedy}", statement.text));
    }
}

/// A declaration with 0 for each default value. Values do not matter here, and may use any compiler's extensions.
fn without_values(declaration: &str) -> String {
    let (mut kept, mut depth, mut is_value) = (String::new(), 0, false);
    for (position, character) in declaration.char_indices() {
        depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
        match character {
            '=' if depth == 0 && !is_value => {
                kept += if declaration[position..].starts_with("=>") { "=> null()" } else { "= 0" };
                is_value = true;
            }
            ',' if depth == 0 => is_value = false,
            _ => {}
        }
        kept.extend((!is_value).then_some(character));
    }
    kept
}

/// Applies a directive such as `input` or `skip(a, b) view(c)`. A mark with no names is for the `declared` components.
fn mark(derived: &mut Derived, directive: &str, declared: std::ops::Range<usize>) -> Result<(), String> {
    let words = Mark::ALL.map(|(word, _)| word).join(", ") + ", align64 and the like";
    let mut rest = directive;
    loop {
        let unknown =
            || format!("cannot read `!$deepmap {directive}`. The marks are {words}, each alone or as in skip(a, b)");
        let clause = CLAUSE.captures(rest).ok_or_else(unknown)?;
        let word = &clause[1];
        let mark =
            match word.strip_prefix("align").filter(|number| number.starts_with(|first: char| first.is_numeric())) {
                Some(number) => Mark::align(number)?,
                None => Mark::ALL.into_iter().find(|(known, _)| *known == word).ok_or_else(unknown)?.1,
            };
        match clause.get(2) {
            None if declared.is_empty() => {
                return Err(format!("`!$deepmap {word}` is at no component. Write {word}(NAME)"));
            }
            None => derived.components[declared.clone()].iter_mut().for_each(|component| component.marks.push(mark)),
            Some(names) => {
                for name in names.as_str().split(',').map(str::trim) {
                    let component = derived.components.iter_mut().find(|component| component.name == name);
                    component
                        .ok_or_else(|| format!("type {} declares no component `{name}`", derived.name))?
                        .marks
                        .push(mark);
                }
            }
        }
        rest = rest[clause[0].len()..].trim_start();
        if rest.is_empty() {
            return Ok(());
        }
    }
}

/// One statement, inside just enough of a module to be parsed.
struct Parsed {
    tree: Tree,
    source: String,
}

impl Parsed {
    /// A node's text, without blanks.
    fn text(&self, node: Node<'_>) -> String {
        self.source[node.byte_range()].replace(' ', "")
    }

    fn find(&self, kind: &str) -> Option<Node<'_>> {
        fn search<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
            if node.kind() == kind {
                Some(node)
            } else {
                children(node).into_iter().find_map(|child| search(child, kind))
            }
        }
        search(self.tree.root_node(), kind)
    }

    /// Items that the grammar does not know are passed over: they are not names of types.
    fn use_or_access(&self, module: &mut Module) {
        if let Some(statement) = self.find("use_statement") {
            let only = child(statement, "included_items");
            let names = children(only.unwrap_or(statement)).into_iter().filter_map(|item| match item.kind() {
                "identifier" => Some((self.text(item), self.text(item))),
                "use_alias" => Some((self.text(item.named_child(0)?), self.text(item.named_child(1)?))),
                _ => None,
            });
            let name = child(statement, "module_name").map(|name| self.text(name)).unwrap_or_default();
            module.uses.push(Use { module: name, is_only: only.is_some(), names: names.collect() });
        }
        for (kind, access) in [("public_statement", Access::Public), ("private_statement", Access::Private)] {
            match self.find(kind).map(children) {
                Some(items) if items.is_empty() => module.default_access = access,
                Some(items) => module.access.extend(items.into_iter().map(|item| (self.text(item), access))),
                None => {}
            }
        }
    }

    fn components(&self, place: &Place, default: Access) -> Option<Vec<Component>> {
        let declaration = self.find("variable_declaration").filter(|_| !self.tree.root_node().has_error())?;
        let fields = |name| declaration.children_by_field_name(name, &mut declaration.walk()).collect::<Vec<_>>();
        let specifier = declaration.child_by_field_name("type")?;
        let mut attributes = fields("attribute");
        attributes.extend(children(specifier).into_iter().filter(|node| node.kind() == "procedure_attribute"));
        let attribute =
            |word: &str| attributes.iter().find(|&&node| self.text(node).split(['(', '[']).next() == Some(word));

        let component = |declarator: Node<'_>| {
            let entity = declarator.child_by_field_name("left").unwrap_or(declarator);
            let inner: Vec<_> = std::iter::successors(Some(entity), |node| node.named_child(0)).collect();
            let own = |kind| inner.iter().find_map(|&node| child(node, kind));
            let bounds = own("size").or_else(|| child(*attribute("dimension")?, "argument_list"));
            let storage = match (attribute("allocatable"), attribute("pointer"), declarator.kind()) {
                (Some(_), _, _) => Storage::Allocatable,
                (_, Some(_), "pointer_init_declarator") => Storage::InitialisedPointer,
                (_, Some(_), _) => Storage::BarePointer,
                _ => Storage::Inline,
            };
            let obstacle = match () {
                _ if own("coarray_size").is_some() || attribute("codimension").is_some() => Some("a coarray"),
                _ if attribute("device").is_some() => Some("in device memory"),
                _ => None,
            };
            Some(Component {
                name: self.text(*inner.last()?),
                place: place.clone(),
                declared: self.declared(specifier, own("character_length"))?,
                storage,
                rank: bounds.map_or(0, |bounds| bounds.named_child_count()),
                access: ["public", "private"]
                    .into_iter()
                    .find(|word| attribute(word).is_some())
                    .and_then(access_of)
                    .unwrap_or(default),
                marks: Vec::new(),
                obstacle,
            })
        };
        fields("declarator").into_iter().map(component).collect()
    }

    fn declared(&self, specifier: Node<'_>, length: Option<Node<'_>>) -> Option<Declared> {
        let (text, name) = (self.text(specifier), specifier.child_by_field_name("name"));
        let is_deferred = DEFERRED_LENGTH.is_match(&length.map_or(text.clone(), |length| self.text(length)));
        Some(match (specifier.kind(), name.map(|name| (name.kind(), self.text(name)))) {
            ("intrinsic_type", _) | (_, Some(("intrinsic_type", _))) if is_deferred => Declared::Text,
            ("intrinsic_type", _) | (_, Some(("intrinsic_type", _))) => Declared::Intrinsic,
            ("procedure", _) => Declared::Procedure,
            ("derived_type", Some((_, name))) if text.starts_with("class") => Declared::Class(name),
            ("derived_type", Some((_, name))) => Declared::Type(name),
            _ if text == "class(*)" => Declared::Unlimited,
            _ => return None,
        })
    }
}

fn access_of(word: &str) -> Option<Access> {
    match word {
        "public" => Some(Access::Public),
        "private" => Some(Access::Private),
        _ => None,
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn child<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    children(node).into_iter().find(|child| child.kind() == kind)
}
