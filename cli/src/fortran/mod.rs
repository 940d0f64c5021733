//! `deepmap fortran`: `source` reads statements, `parse` makes modules of them, `plan` decides what each component
//! becomes, and `write` prints that. Every stage reports all its errors at once, and then nothing is written.

mod model;
mod parse;
mod plan;
mod source;
mod verbs;
mod write;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use model::{Mark, Module, Problems};

#[derive(clap::Args)]
pub struct Arguments {
    /// The sources that define the types, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write to this file, and any include files beside it [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A source whose types are needed here, and whose descriptions another run writes
    #[arg(long, value_name = "FILE")]
    uses: Vec<PathBuf>,
    /// Describe only these types, their extensions, and what they hold
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    #[command(flatten, next_help_heading = "Reading")]
    reading: source::Options,
    #[command(flatten, next_help_heading = "Marks, for sources that cannot hold `!$deepmap` comments")]
    marks: MarkOptions,
}

#[derive(clap::Args)]
struct MarkOptions {
    /// It stays on the host
    #[arg(long, value_name = "TYPE%COMPONENT", value_delimiter = ',')]
    skip: Vec<String>,
    /// It goes to the device, and never comes back
    #[arg(long, value_name = "TYPE%COMPONENT", value_delimiter = ',')]
    input: Vec<String>,
    /// It has device storage, and never travels
    #[arg(long, value_name = "TYPE%COMPONENT", value_delimiter = ',')]
    scratch: Vec<String>,
    /// This pointer's target is mapped with it
    #[arg(long, value_name = "TYPE%COMPONENT", value_delimiter = ',')]
    owning: Vec<String>,
    /// This pointer leads into data that something else maps
    #[arg(long, value_name = "TYPE%COMPONENT", value_delimiter = ',')]
    view: Vec<String>,
    /// This pointer holds a device address, or this component's type, which was not given, holds no links
    #[arg(long, value_name = "TYPE%COMPONENT", value_delimiter = ',')]
    plain: Vec<String>,
    /// The arrays that it reaches start at multiples of N on the device
    #[arg(long, value_name = "TYPE%COMPONENT=N", value_delimiter = ',')]
    align: Vec<String>,
}

pub fn run(arguments: &Arguments) -> ExitCode {
    let mut problems = Problems::default();
    if let Some(files) = generate(arguments, &mut problems) {
        deliver(files, arguments.output.as_deref(), &mut problems);
    }
    problems.report()
}

fn generate(arguments: &Arguments, problems: &mut Problems) -> Option<write::Files> {
    let mut modules = Vec::new();
    for (path, origin) in [(&arguments.files, model::Origin::Given), (&arguments.uses, model::Origin::Used)]
        .into_iter()
        .flat_map(|(paths, origin)| paths.iter().map(move |path| (path, origin)))
    {
        parse::file(path, origin, &arguments.reading, &mut modules, problems);
    }
    problems.none()?;
    arguments.marks.apply(&mut modules, problems);
    let plan = plan::of(&modules, &arguments.types, problems);
    problems.none().map(|()| write::files(&plan))
}

impl MarkOptions {
    fn apply(&self, modules: &mut [Module], problems: &mut Problems) {
        let lists = [&self.skip, &self.input, &self.scratch, &self.owning, &self.view, &self.plain];
        for (list, (word, mark)) in lists.into_iter().zip(Mark::ALL) {
            list.iter().for_each(|path| add_mark(modules, path, (word, mark), problems));
        }
        for argument in &self.align {
            let (path, number) = argument.split_once('=').unwrap_or((argument, ""));
            match Mark::align(number.trim()) {
                Ok(mark) => add_mark(modules, path, ("align", mark), problems),
                Err(reason) => problems.general(format!("--align {argument}: {reason}. Write TYPE%COMPONENT=64")),
            }
        }
    }
}

/// Gives the component at `path` the mark of the option `word`.
fn add_mark(modules: &mut [Module], path: &str, (word, mark): (&str, Mark), problems: &mut Problems) {
    let lower = path.to_ascii_lowercase();
    let (owner, name) = lower.split_once('%').unwrap_or_default();
    let types = modules.iter_mut().flat_map(|module| &mut module.types).filter(|it| it.name == owner.trim());
    let named = types.flat_map(|it| &mut it.components).filter(|component| component.name == name.trim());
    if named.map(|component| component.marks.push(mark)).count() == 0 {
        problems.general(format!(
            "--{word} {path} names no component. Write TYPE%COMPONENT, with the type that declares it"
        ));
    }
}

fn deliver(files: write::Files, output: Option<&Path>, problems: &mut Problems) {
    let Some(output) = output else {
        if let Some((name, _)) = files.includes.first() {
            problems.general(format!("{name} has to be written too. Give -o FILE, and it goes beside that"));
        } else if let Err(error) = io::stdout().write_all(files.modules.as_bytes()) {
            problems.general(format!("cannot write the output: {error}"));
        }
        return;
    };
    let includes = files.includes.into_iter().map(|(name, text)| (output.with_file_name(name), text));
    let files: Vec<_> = includes.chain([(output.to_owned(), files.modules)]).collect();
    for (path, _) in files.iter().filter(|(path, _)| path.is_file()) {
        if fs::read(path).is_ok_and(|old| !old.is_empty() && !old.starts_with(write::BANNER.as_bytes())) {
            problems
                .general(format!("{} was not written by deepmap. Remove it, or choose another output", path.display()));
        }
    }
    if problems.none().is_some() {
        for (path, text) in files {
            if let Err(error) = fs::write(&path, text) {
                problems.general(format!("cannot write {}: {error}", path.display()));
            }
        }
    }
}
