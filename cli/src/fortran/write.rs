//! Prints a plan as Fortran. Only names go into the text, so nothing from a source can become code.

use super::{
    model::{Declared, Form, Mark, Module, Storage},
    plan::{Defined, Described, Level, Plan, Shown},
    verbs::{self, ENTRY_VERBS, HIGHEST_RANK, VERBS, indented},
};

/// How every written file starts.
pub const BANNER: &str = "! Written by `deepmap fortran`. Changes here will be lost.\n";

/// Names that generated procedures use themselves. A type with one of these goes by another.
const RESERVED: &str = "x d device address at stat errmsg async release parts only except region clause c_int c_ptr \
                        c_f_pointer c_associated allocated associated lbound shape kind size c_loc ubound c_null_ptr";

/// What a description uses.
const IMPORTS: &str = "  use, intrinsic :: iso_c_binding, only: c_loc\n  use deepmap_descriptions\n";

pub struct Files {
    pub modules: String,
    /// Each include file's name and text.
    pub includes: Vec<(String, String)>,
}

pub fn files(plan: &Plan<'_>) -> Files {
    let registration = name("deepmap_register_with", &plan.modules[0].0.name);
    let modules: String =
        plan.modules.iter().map(|(it, types)| module(it, types, &plan.parts, &registration)).collect();
    let includes = plan.modules.iter().filter_map(|(module, types)| {
        Some((format!("{}_deepmap.inc", module.name), wrapped(&include(module, types), module.include?)))
    });
    let text = format!("{BANNER}\n{modules}{}", register_all(plan, &registration));
    Files { modules: wrapped(&text, Form::Free), includes: includes.collect() }
}

/// `<module>_deepmap`, and the external procedures that it declares.
fn module(module: &Module, types: &[Described<'_>], parts: &[Defined<'_>], registration: &str) -> String {
    let (mut imports, mut exports, mut procedures) = (Vec::new(), String::new(), String::new());
    let public: Vec<_> = types.iter().filter(|it| it.this.is_public()).collect();
    imports.extend(public.iter().map(|it| match (local(it.this), &it.this.derived.name) {
        (local, own) if local == *own => format!("use {}, only: {own}\n", module.name),
        (local, own) => format!("use {}, only: {local} => {own}\n", module.name),
    }));
    let generics = VERBS.map(|(verb, _)| format!("deepmap_{verb}")).join(", ");
    let heads = public.iter().filter_map(|it| it.head());
    let (own, foreign): (Vec<_>, Vec<_>) = heads.partition(|head| head.module.name == module.name);
    imports.extend(foreign.iter().map(|head| format!("use {}, only: {generics}\n", generated(head.module))));
    let heads: Vec<_> = public.iter().map(|it| it.this).filter(|it| own.contains(it)).collect();
    exports.extend((!public.is_empty()).then(|| format!("public :: {generics}\n")));

    let (register, describe) = (name("deepmap_register", &module.name), name("deepmap_describe", &module.name));
    exports += &format!("public :: {register}, {describe}\n");
    procedures += &format!(
        "!> The verbs here call this. Call it yourself before a verb that ends in _object, as a type's own methods use.\n\
         recursive subroutine {register}()\n  call {registration}()\nend subroutine\n\n"
    );
    match module.include {
        Some(_) => imports.push(format!("use {}, only: {describe}\n", module.name)),
        None => procedures += &descriptions(module, types),
    }

    let (mut bodies, mut externals) = (registration_interface(registration), String::new());
    let mut interfaces = String::new();
    let mut generic = |verb: &str, specifics: Vec<String>| {
        let list: String = specifics.iter().map(|specific| format!("  procedure {specific}\n")).collect();
        interfaces.extend((!list.is_empty()).then(|| format!("interface deepmap_{verb}\n{list}end interface\n")));
    };
    for (verb, arguments) in VERBS {
        let is_ranked = |head: &Defined<'_>| ENTRY_VERBS.contains(&verb) && parts.contains(head);
        let mut specifics: Vec<_> = heads.iter().map(|head| name(verb, &head.derived.name)).collect();
        for head in heads.iter().copied().filter(is_ranked) {
            for rank in 1..=HIGHEST_RANK {
                let name = name(&format!("deepmap_{verb}{rank}"), &qualified(head));
                let (interface, definition) = array_specific(head, &name, (verb, arguments), rank, registration);
                bodies += &interface;
                externals += &definition;
                specifics.push(name);
            }
        }
        generic(verb, specifics);
        procedures.extend(heads.iter().map(|&head| {
            let call = match head.derived.is_extensible {
                true => format!("deepmap_{verb}_object({arguments})"),
                false => format!("deepmap_{verb}_sequence({})", verbs::with_data_twice(arguments, "x")),
            };
            let body = format!("  call {register}()\n  call {call}\n");
            let (declared, shape) = (declared(head, &local(head)), if is_ranked(&head) { "" } else { verbs::ANY_RANK });
            verbs::specific(&name(verb, &head.derived.name), arguments, &declared, shape, &body)
        }));
    }
    let concrete = public.iter().filter(|it| !it.this.derived.is_abstract);
    let (names, pointers): (Vec<_>, String) =
        concrete.flat_map(|it| (0..=2).map(|rank| deviceptr(it.this, rank))).unzip();
    exports.extend((!names.is_empty()).then_some("public :: deepmap_deviceptr\n"));
    generic("deviceptr", names);

    let objects = VERBS.map(|(verb, _)| format!("deepmap_{verb}_object, deepmap_{verb}_sequence")).join(", ");
    imports.dedup();
    let head = format!(
        "use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int, c_loc, c_null_ptr, c_ptr\n\
         use deepmap, only: deepmap_queue, deepmap_region, deepmap_site, deepmap_pointer_address, \
         deepmap_scalar_address, {objects}\n\
         {}implicit none\nprivate\n{exports}\n{bodies}{interfaces}",
        imports.concat()
    );
    let name = generated(module);
    format!(
        "module {name}\n{}\ncontains\n\n{}end module {name}\n\n{externals}",
        indented(&head),
        indented(&(procedures + &pointers))
    )
}

/// The interface and the definition of an entry verb for arrays of one rank, which sees the span of `p => cells%part`.
///
/// gfortran only passes the span to a `class` dummy of explicit rank, and any use of such a dummy makes a descriptor
/// without it. So the procedure is external, and its definition takes the descriptor itself, as a `deepmap_rank` type.
/// A generic of the same name keeps gfortran from warning of that difference.
fn array_specific(
    head: Defined<'_>,
    name: &str,
    (verb, arguments): (&str, &str),
    rank: usize,
    registration: &str,
) -> (String, String) {
    let declared = format!("import\n  {}", declared(head, &local(head)));
    let interface = verbs::specific(name, arguments, &declared, &verbs::shape(rank), "");
    let body = format!(
        "{}  call {registration}()\n  call deepmap_{verb}_ranked({})\n",
        indented(&registration_interface(registration)),
        arguments.replacen("x,", "x%array, x,", 1)
    );
    (
        format!("interface {name}\n{}end interface\n", indented(interface.trim_end())),
        verbs::specific(name, arguments, &format!("use deepmap_ranks\n  type(deepmap_rank{rank})"), "", &body),
    )
}

fn registration_interface(registration: &str) -> String {
    format!("interface\n  recursive subroutine {registration}()\n  end subroutine\nend interface\n")
}

/// What a module includes in place of its `contains`, so that descriptions see its private parts.
fn include(module: &Module, types: &[Described<'_>]) -> String {
    let mut text = format!("{BANNER}  public :: {}\n", name("deepmap_describe", &module.name));
    let mut procedures = descriptions(module, types);
    for Described { this, levels } in types {
        let (routine, [d, x]) = (components_routine(*this), variables(*this));
        let statements = levels.last().map(|level| statements(level, d, x)).unwrap_or_default();
        if !statements.is_empty() {
            text += &format!("  public :: {routine}\n");
            procedures += &format!(
                "subroutine {routine}({d}, {x})\n{IMPORTS}  type(deepmap_description), intent(inout) :: {d}\n  \
                 {}, target :: {x}\n{statements}end subroutine\n\n",
                declared(*this, &this.derived.name)
            );
        }
    }
    format!("{text}\ncontains\n\n{}", indented(&procedures))
}

/// The description of each type that can have objects, and a procedure that runs them all.
fn descriptions(module: &Module, types: &[Described<'_>]) -> String {
    let concrete: Vec<_> = types.iter().filter(|it| !it.this.derived.is_abstract).collect();
    let routine = |it: &Described<'_>| name("deepmap_type", &it.this.derived.name);
    let calls: String = concrete.iter().map(|it| format!("  call {}()\n", routine(it))).collect();
    let mut text = format!("subroutine {}()\n{calls}end subroutine\n\n", name("deepmap_describe", &module.name));
    for it in concrete {
        let ([d, x], own) = (variables(it.this), &it.this.derived.name);
        let (mut imports, mut body) = (String::new(), String::new());
        for level in it.levels.iter().filter(|level| !level.shown.is_empty()) {
            let (home, routine) = (level.owner.module, components_routine(level.owner));
            match home.include {
                None => body += &statements(level, d, x),
                Some(_) => {
                    imports
                        .extend((home.name != module.name).then(|| format!("  use {}, only: {routine}\n", home.name)));
                    body += &format!("  call {routine}({d}, {x})\n");
                }
            }
        }
        let local = if module.include.is_some() { own.clone() } else { local(it.this) };
        let rest = if it.is_complete() { "deepmap_rest_is_padding" } else { "" };
        text += &format!(
            "subroutine {}()\n{IMPORTS}{imports}  type({local}), target, save :: {x}\n  type(deepmap_description) :: {d}\n  \
             if (.not. {d}%begin('{own}', {x})) return\n{body}  call {d}%finish({rest})\nend subroutine\n\n",
            routine(it)
        );
    }
    text
}

fn statements(level: &Level<'_>, d: &str, x: &str) -> String {
    let statement = |Shown { component, marks, holds_addresses }: &Shown<'_>| {
        let (name, rank) = (&component.name, component.rank);
        let words: Vec<_> = marks.iter().copied().map(Mark::word).collect();
        let marks =
            if words.is_empty() { String::new() } else { format!(", marks=deepmap_{}", words.join(" + deepmap_")) };
        let (method, inquiry) = if component.storage == Storage::Allocatable {
            ("allocatable", "allocated")
        } else {
            ("pointer", "associated")
        };
        let search = |method: &str, rest: &str| {
            format!("  do while ({d}%{method}('{name}', {inquiry}({x}%{name}){rest}))\n  end do\n")
        };
        let call = |method: &str, rest: &str| format!("  call {d}%{method}('{name}', {x}%{name}{marks}{rest})\n");
        let bounds = if rank == 0 { String::new() } else { format!("({})", vec!["1"; rank].join(", ")) };
        let allocated = |length: &str| format!("  allocate ({length}{x}%{name}{bounds})\n{}", call(method, ""));
        match (&component.declared, component.storage) {
            (Declared::Procedure, _) => search("procedure", ""),
            (Declared::Class(_), _) => search("class", &format!(", rank={rank}{marks}")),
            (Declared::Unlimited, _) => search("unlimited", &format!(", rank={rank}{marks}")),
            _ if *holds_addresses => {
                let count = if rank == 0 { "1".into() } else { format!("size({x}%{name})") };
                format!("  call {d}%addresses('{name}', c_loc({x}%{name}), {count}{marks})\n")
            }
            (_, Storage::Inline) if rank == 0 => call("member", ""),
            (_, Storage::Inline) => call("member", &format!(", lower=lbound({x}%{name})")),
            (Declared::Text, _) => allocated(&format!("character(len=11, kind=kind({x}%{name})) :: ")),
            _ => allocated(""),
        }
    };
    level.shown.iter().map(statement).collect()
}

/// The name and text of the specific that gives a pointer to the device's copy, with the host's bounds.
fn deviceptr(this: Defined<'_>, rank: usize) -> (String, String) {
    let (name, local) = (name(&format!("deviceptr{rank}"), &this.derived.name), local(this));
    let axes = |each: &dyn Fn(usize) -> String| (1..=rank).map(each).collect::<Vec<_>>().join(", ");
    let (host, device, point) = match (rank, verbs::shape(rank)) {
        (0, _) => (
            format!("{}, target :: x", declared(this, &local)),
            "device".into(),
            "call c_f_pointer(address, device)".into(),
        ),
        (_, shape) => (
            format!("type({local}), pointer, intent(in) :: x{shape}"),
            format!("device{shape}"),
            format!(
                "call c_f_pointer(address, device, shape(x))\n  device({}) => device",
                axes(&|axis| format!("lbound(x, {axis}):"))
            ),
        ),
    };
    let look_up = match axes(&|axis| format!("ubound(x, {axis})")) {
        _ if rank == 0 => "address = deepmap_scalar_address(x, at, stat, errmsg)".into(),
        last => format!(
            "address = c_null_ptr\n  if (associated(x)) then\n    if (size(x) > 0) address = c_loc(x({last}))\n  end if\n  \
             address = deepmap_pointer_address(x, address, at, stat, errmsg)"
        ),
    };
    let text = format!(
        "recursive subroutine {name}(x, device, at, stat, errmsg)\n  {host}\n  type({local}), pointer, intent(out) :: {device}\n{}  \
         type(c_ptr) :: address\n  nullify (device)\n  {look_up}\n  \
         if (.not. c_associated(address)) return\n  {point}\nend subroutine\n\n",
        verbs::declarations("at, stat, errmsg")
    );
    (name, text)
}

/// It lies outside the modules, since a base type's verbs must also register the extensions in later ones.
fn register_all(plan: &Plan<'_>, registration: &str) -> String {
    let used = plan.used.iter().map(|module| (*module, name("deepmap_register", &module.name)));
    let routines: Vec<_> =
        used.chain(plan.modules.iter().map(|(module, _)| (*module, name("deepmap_describe", &module.name)))).collect();
    let imports: String =
        routines.iter().map(|(module, routine)| format!("  use {}, only: {routine}\n", generated(module))).collect();
    let calls: String = routines.iter().map(|(_, routine)| format!("  call {routine}()\n")).collect();
    format!(
        "!> Describes all types of this file, once.\nrecursive subroutine {registration}()\n  \
         use deepmap, only: deepmap_once, deepmap_begin_once, deepmap_end_once\n{imports}  implicit none\n  \
         type(deepmap_once), target, save :: once\n  if (.not. deepmap_begin_once(once)) return\n{calls}  \
         call deepmap_end_once(once)\nend subroutine\n"
    )
}

fn declared(this: Defined<'_>, name: &str) -> String {
    format!("{}({name})", if this.derived.is_extensible { "class" } else { "type" })
}

fn local(this: Defined<'_>) -> String {
    let own = &this.derived.name;
    if RESERVED.split_whitespace().any(|word| word == own) { name("described", own) } else { own.clone() }
}

/// The names of a description and its scratch instance, which must not hide the type.
fn variables(this: Defined<'_>) -> [&'static str; 2] {
    if matches!(this.derived.name.as_str(), "d" | "x") { ["description", "scratch"] } else { ["d", "x"] }
}

fn components_routine(this: Defined<'_>) -> String {
    name("deepmap_show", &qualified(this))
}

fn qualified(this: Defined<'_>) -> String {
    format!("{}_{}", this.module.name, this.derived.name)
}

fn generated(module: &Module) -> String {
    name(&module.name, "deepmap")
}

/// Both parts in one name. Beyond Fortran's 63 characters, a checksum stands for the end.
fn name(first: &str, second: &str) -> String {
    let name = format!("{first}_{second}");
    let checksum = name.bytes().fold(0u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    if name.len() <= 63 { name } else { format!("{}_{checksum:08x}", &name[..54]) }
}

/// Continues the lines that are too long for the source form.
pub fn wrapped(text: &str, form: Form) -> String {
    let mut output = String::new();
    for line in text.lines() {
        let indent = &line[..line.len() - line.trim_start().len()];
        let (width, ending, continuation, mut current) = match form {
            Form::Free => (118, " &", format!("{indent}  "), indent.to_owned()),
            Form::Fixed => (72, "", "     &".to_owned(), " ".repeat(6)),
        };
        if line.trim_start().starts_with('!') || line.is_empty() {
            output += &format!("{line}\n");
            continue;
        }
        // Free form breaks between words. Fixed form breaks anywhere, once a line is full.
        for piece in line.trim_start().split_inclusive(|character| form == Form::Fixed || character == ' ') {
            if current.len() + piece.len() > width {
                output += &format!("{}{ending}\n", current.trim_end());
                current.clone_from(&continuation);
            }
            current += piece;
        }
        output += &format!("{current}\n");
    }
    output
}
