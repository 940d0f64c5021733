//! Decides which types are described, and how each component is shown. What cannot be reached is an error.

use std::ptr;

use super::model::{Access, Component, Declared, Derived, Mark, Module, Origin, Problems, Storage};

/// A type, with the module that defines it.
#[derive(Clone, Copy)]
pub struct Defined<'a> {
    pub module: &'a Module,
    pub derived: &'a Derived,
}

impl PartialEq for Defined<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.derived, other.derived)
    }
}

impl Defined<'_> {
    pub fn is_public(self) -> bool {
        self.module.is_public(&self.derived.name)
    }
}

/// How a component is shown.
pub struct Shown<'a> {
    pub component: &'a Component,
    /// The marks that the description passes on.
    pub marks: Vec<Mark>,
    pub holds_addresses: bool,
}

/// The components that one type declares.
pub struct Level<'a> {
    pub owner: Defined<'a>,
    pub shown: Vec<Shown<'a>>,
}

pub struct Described<'a> {
    pub this: Defined<'a>,
    /// Its ancestors, the oldest first, and then itself.
    pub levels: Vec<Level<'a>>,
}

impl<'a> Described<'a> {
    /// Whether no component is left out.
    pub fn is_complete(&self) -> bool {
        self.levels.iter().all(|level| level.shown.len() == level.owner.derived.components.len())
    }

    /// The oldest public type of its family, whose verbs serve it.
    pub fn head(&self) -> Option<Defined<'a>> {
        self.levels.iter().map(|level| level.owner).find(|owner| owner.is_public())
    }
}

pub struct Plan<'a> {
    /// The modules to write, each after those whose verbs it passes on.
    pub modules: Vec<(&'a Module, Vec<Described<'a>>)>,
    /// Modules whose descriptions another run writes, and that these need.
    pub used: Vec<&'a Module>,
    /// The types whose verbs may be given a pointer like `p => cells%part`.
    pub parts: Vec<Defined<'a>>,
}

/// What a type's name stands for.
enum Meaning<'a> {
    Defined(Defined<'a>),
    CPointer,
}

pub fn of<'a>(modules: &'a [Module], chosen: &[String], problems: &mut Problems) -> Plan<'a> {
    let mut planner = Planner { modules, wanted: Vec::new(), problems };
    let all = modules.iter().flat_map(|module| module.types.iter().map(move |derived| Defined { module, derived }));
    let parts = all.clone().flat_map(|holder| planner.parts_of(holder)).collect();
    let given = all.filter(|it| it.module.origin == Origin::Given);
    let usable: Vec<_> = given.filter(|it| it.is_public() || it.module.include.is_some()).collect();
    for name in chosen {
        let named: Vec<_> = usable.iter().filter(|it| it.derived.name.eq_ignore_ascii_case(name.trim())).collect();
        if named.is_empty() {
            planner.problems.general(format!("--type {name} names no public type of the given modules"));
        }
        named.into_iter().for_each(|&it| planner.want(it));
    }
    usable.iter().filter(|_| chosen.is_empty()).for_each(|&it| planner.want(it));
    if usable.is_empty() {
        planner.problems.general("the given modules define no public derived type");
    }

    let (mut described, mut position) = (Vec::new(), 0);
    while let Some(&this) = planner.wanted.get(position) {
        position += 1;
        for &other in &usable {
            if planner.ancestors(other).contains(&this) {
                planner.want(other);
            }
        }
        described.extend((this.module.origin == Origin::Given).then(|| planner.describe(this)));
    }
    let has = |module: &Module, it: Defined<'_>| ptr::eq(it.module, module);
    let is_needed = |module: &&Module| planner.wanted.iter().any(|&it| has(module, it));
    let used = modules.iter().filter(|module| module.origin == Origin::Used).filter(is_needed).collect();
    let mut order = Vec::new();
    modules.iter().for_each(|module| planner.sort(module, &mut order, &mut Vec::new()));
    described.sort_by_key(|it| ptr::from_ref(it.this.derived));
    let with_types = order
        .into_iter()
        .map(|module| (module, described.extract_if(.., |it| has(module, it.this)).collect::<Vec<_>>()));
    Plan {
        modules: with_types
            .filter(|(module, types)| !types.is_empty() || (module.include.is_some() && module.origin == Origin::Given))
            .collect(),
        used,
        parts,
    }
}

struct Planner<'a, 'p> {
    modules: &'a [Module],
    wanted: Vec<Defined<'a>>,
    problems: &'p mut Problems,
}

impl<'a> Planner<'a, '_> {
    fn want(&mut self, it: Defined<'a>) {
        if !self.wanted.contains(&it) {
            self.wanted.push(it);
        }
    }

    fn module(&self, name: &str) -> Option<&'a Module> {
        self.modules.iter().find(|module| module.name == name)
    }

    /// Appends `module` after all that it uses.
    fn sort(&self, module: &'a Module, order: &mut Vec<&'a Module>, seen: &mut Vec<&'a str>) {
        if !seen.contains(&module.name.as_str()) && !order.iter().any(|&other| ptr::eq(other, module)) {
            seen.push(&module.name);
            module
                .uses
                .iter()
                .filter_map(|used| self.module(&used.module))
                .for_each(|used| self.sort(used, order, seen));
            order.push(module);
        }
    }

    /// What `name` means inside `module`, by the rules of use association.
    fn look_up(&self, module: &'a Module, name: &str) -> Option<Meaning<'a>> {
        let (mut asked, mut position) = (vec![(module.name.as_str(), name)], 0);
        while let Some(&(module, name)) = asked.get(position) {
            position += 1;
            if (module, name) == ("iso_c_binding", "c_ptr") {
                return Some(Meaning::CPointer);
            }
            let Some(module) = self.module(module).filter(|module| position == 1 || module.is_public(name)) else {
                continue;
            };
            if let Some(derived) = module.types.iter().find(|derived| derived.name == name) {
                return Some(Meaning::Defined(Defined { module, derived }));
            }
            for used in &module.uses {
                let all_names =
                    module.uses.iter().filter(|other| other.module == used.module).flat_map(|other| &other.names);
                let is_whole = !used.is_only && all_names.clone().all(|(_, remote)| remote != name);
                let listed = used.names.iter().find(|(local, _)| local == name).map(|(_, remote)| remote.as_str());
                let next = listed.or(is_whole.then_some(name)).map(|remote| (used.module.as_str(), remote));
                asked.extend(next.filter(|next| !asked.contains(next)));
            }
        }
        None
    }

    /// From the parent up, as far as they are known.
    fn ancestors(&self, this: Defined<'a>) -> Vec<Defined<'a>> {
        let mut line = vec![this];
        while let Some(&Defined { module, derived }) = line.last()
            && let Some(Meaning::Defined(parent)) = derived.parent.as_ref().and_then(|name| self.look_up(module, name))
            && !line.contains(&parent)
        {
            line.push(parent);
        }
        line.split_off(1)
    }

    /// The extensible types that `holder` extends or holds inline, and their ancestors, whose verbs serve them.
    fn parts_of(&self, Defined { module, derived }: Defined<'a>) -> Vec<Defined<'a>> {
        let held = derived.components.iter().filter_map(|component| match (&component.declared, component.storage) {
            (Declared::Type(name), Storage::Inline) => Some(name),
            _ => None,
        });
        let parts = held.chain(&derived.parent).filter_map(|name| match self.look_up(module, name)? {
            Meaning::Defined(it) if it.derived.is_extensible && !it.derived.is_abstract => Some(it),
            _ => None,
        });
        parts.flat_map(|it| self.ancestors(it).into_iter().chain([it])).collect()
    }

    fn describe(&mut self, this: Defined<'a>) -> Described<'a> {
        let line: Vec<_> = self.ancestors(this).into_iter().rev().chain([this]).collect();
        if let Derived { name, place, parent: Some(parent), .. } = line[0].derived {
            self.problems.at(
                place,
                format!("{name} extends {parent}, which was not given. {}", where_from(line[0].module, parent)),
            );
        }
        let mut levels = Vec::new();
        for owner in line {
            if owner.derived.has_parameters {
                let remedy = "Leave it out by naming the types that you map with --type";
                self.problems.at(
                    &owner.derived.place,
                    format!("{} has type parameters, which are not supported. {remedy}", owner.derived.name),
                );
            }
            if owner.is_public() || owner.module.include.is_some() {
                self.want(owner);
            }
            let shown = owner.derived.components.iter().filter_map(|component| self.show(owner, component)).collect();
            levels.push(Level { owner, shown });
        }
        Described { this, levels }
    }

    /// `None` for a component that the description leaves out.
    fn show(&mut self, owner: Defined<'a>, component: &'a Component) -> Option<Shown<'a>> {
        let path = format!("{}%{}", owner.derived.name, component.name);
        let skip = format!("keep it on the host with `!$deepmap skip` or --skip {path}");
        self.checked(owner, component, &path).unwrap_or_else(|message| {
            self.problems.at(&component.place, format!("{path} {}", message.replace("{skip}", &skip)));
            None
        })
    }

    fn checked(
        &mut self,
        owner: Defined<'a>,
        component: &'a Component,
        path: &str,
    ) -> Result<Option<Shown<'a>>, String> {
        let has = |mark| component.marks.contains(&mark);
        let is_pointer = matches!(component.storage, Storage::InitialisedPointer | Storage::BarePointer);
        for group in [&[Mark::Skip, Mark::Input, Mark::Scratch][..], &[Mark::Owning, Mark::View]] {
            if let [first, second, ..] = group.iter().filter(|&&mark| has(mark)).collect::<Vec<_>>()[..] {
                return Err(format!("is marked both {} and {}. Keep one", first.word(), second.word()));
            }
        }
        let (name, is_polymorphic) = match &component.declared {
            Declared::Type(name) => (Some(name), false),
            Declared::Class(name) => (Some(name), true),
            other => (None, *other == Declared::Unlimited),
        };
        let meaning = name.map(|name| self.look_up(owner.module, name));
        let holds_addresses = matches!(meaning, Some(Some(Meaning::CPointer))) && component.storage == Storage::Inline;
        if holds_addresses && (has(Mark::Owning) || (has(Mark::View) && has(Mark::Plain))) {
            return Err("is a c_ptr, which is either a view or plain. Keep one of those marks".into());
        } else if !is_pointer && !holds_addresses && (has(Mark::Owning) || has(Mark::View)) {
            return Err("is no pointer, so it cannot be marked owning or view".into());
        }
        let has_parameters = matches!(meaning, Some(Some(Meaning::Defined(it))) if it.derived.has_parameters);
        let obstacle = component.obstacle.or(has_parameters.then_some("of a type with parameters"));
        let is_private = component.access == Access::Private && owner.module.include.is_none();
        match (obstacle, is_private) {
            (Some(_), _) | (_, true) if has(Mark::Skip) => return Ok(None),
            (Some(obstacle), _) => return Err(format!("is {obstacle}, which cannot be mapped: {{skip}}")),
            (_, true) => return Err(format!("is private. {}, or {{skip}}", include_remedy(owner.module))),
            _ => {}
        }

        let mut marks: Vec<_> =
            [Mark::Skip, Mark::Input, Mark::Scratch, Mark::Plain].into_iter().filter(|&mark| has(mark)).collect();
        let is_undecided = ![Mark::Skip, Mark::Owning, Mark::View, Mark::Plain].into_iter().any(has);
        let is_bare = component.storage == Storage::BarePointer && component.declared != Declared::Procedure;
        if is_undecided && (is_bare || holds_addresses) {
            self.problems.note(&component.place, view_by_default(component, path));
        }
        let is_view = has(Mark::View) || (is_undecided && (is_bare || holds_addresses));
        marks.extend(is_view.then_some(Mark::View));
        marks.extend((has(Mark::Plain) && has(Mark::Owning)).then_some(Mark::Owning));
        let is_device_pointer = is_pointer && has(Mark::Plain) && !has(Mark::Owning) && !is_view;
        let alignment = |mark: &Mark| if let Mark::Align(alignment) = *mark { Some(alignment) } else { None };
        marks.extend(component.marks.iter().filter_map(alignment).max().map(Mark::Align));
        match (name, meaning) {
            _ if has(Mark::Plain) && is_polymorphic => {
                return Err("is polymorphic, so it cannot be marked plain".into());
            }
            (_, Some(Some(Meaning::Defined(_)))) if is_device_pointer => {}
            (_, Some(Some(Meaning::Defined(_)))) if has(Mark::Plain) => {
                return Err("has a type that was given, so it needs no plain mark. Remove the mark".into());
            }
            (Some(name), _) if is_device_pointer && !has(Mark::Skip) => {
                return Err(format!(
                    "is a pointer to {name}, which was not given, so `plain` may be about the pointer or about its \
                     target. If the target is on the host, add the mark owning or view. If it is on the device, give \
                     the type's file, or hold its address in a plain c_ptr"
                ));
            }
            _ if holds_addresses || marks.iter().any(|mark| matches!(mark, Mark::Skip | Mark::View | Mark::Plain)) => {}
            (_, Some(Some(Meaning::Defined(it)))) if it.is_public() || it.module.include.is_some() => self.want(it),
            (Some(name), Some(Some(Meaning::Defined(it)))) => {
                return Err(format!("has the private type {name}. {}, or {{skip}}", include_remedy(it.module)));
            }
            (Some(name), _) => {
                let plain = match is_pointer {
                    true => format!("`!$deepmap plain owning` or --plain {path} --owning {path}"),
                    false => format!("`!$deepmap plain` or --plain {path}"),
                };
                return Err(format!(
                    "has the type {name}, which was not given. {}, or {{skip}}. If the type holds no allocatable and no \
                     pointer, {plain} will do",
                    where_from(owner.module, name)
                ));
            }
            (None, _) => {}
        }
        Ok(Some(Shown { component, marks, holds_addresses }))
    }
}

/// Following a pointer that was never set would crash, so it is a view unless it is marked.
fn view_by_default(component: &Component, path: &str) -> String {
    match component.storage {
        Storage::Inline => format!(
            "{path} is a c_ptr, so it is a view. If it holds a device address, mark it with `!$deepmap plain` or --plain {path}"
        ),
        _ => format!(
            "{path} has no initialiser, so it is a view. If it owns its target, add `=> null()`, or mark it with \
             `!$deepmap owning` or --owning {path}"
        ),
    }
}

fn include_remedy(module: &Module) -> String {
    format!("Write `include '{0}_deepmap.inc'` in place of `contains` in module {0} (or before its end)", module.name)
}

fn where_from(module: &Module, name: &str) -> String {
    let listed = module.uses.iter().find(|used| used.names.iter().any(|(local, _)| local == name));
    listed.map_or("Add the file that defines it".into(), |used| format!("Add the file with module {}", used.module))
}
