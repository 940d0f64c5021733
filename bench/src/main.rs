//! Times deepmap beside hand-written copies on the same cores, and beside an earlier revision of itself.

mod cores;
mod device;
mod digest;
mod directives;
mod driver;
#[path = "../../examples/solver/euler.rs"]
#[allow(dead_code, reason = "only the solver's types are needed")]
mod euler;
mod figures;
mod flatten;
mod languages;
#[path = "../../examples/solver/mesh.rs"]
#[allow(dead_code, reason = "only the solver's types are needed")]
mod mesh;
mod plan;
mod report;
mod shapes;
mod team;
mod timing;
mod worker;

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Parser;

use figures::Run;
use plan::Plan;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times deepmap beside hand-written copies on the same cores, and prints Markdown tables.
///
/// The other languages and the baseline are timed if `bench/build` has put them beside this program.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    plan: Plan,
    /// Also writes the figures to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Times nothing, and takes the figures from the JSON of an earlier run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["Plan", "json"])]
    read: Option<PathBuf>,
    /// Writes those figures into the tables of performance.md in this folder, and draws speed.svg there
    #[arg(long, value_name = "FOLDER", requires = "read")]
    publish: Option<PathBuf>,
}

fn main() -> ExitCode {
    let outcome = match &env::args().collect::<Vec<_>>()[..] {
        [_, argument, start] if argument == worker::ARGUMENT => worker::serve(start),
        _ => benchmark(&Options::parse()),
    };
    outcome.inspect_err(|error| eprintln!("deepmap-bench: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn benchmark(options: &Options) -> Result<()> {
    let save = |run: &Run| options.json.iter().try_for_each(|path| write(path, &(serde_json::to_string(run)? + "\n")));
    let run = match &options.read {
        Some(path) => Run::read(path).map_err(|error| format!("{} cannot be read: {error}", path.display()))?,
        None => driver::run(&options.plan, save)?,
    };
    match &options.publish {
        Some(folder) => publish(&run, folder)?,
        None => print!("{}", report::markdown(&run)),
    }
    if run.failures.is_empty() { Ok(()) } else { Err(run.failures.join("\n").into()) }
}

fn publish(run: &Run, folder: &Path) -> Result<()> {
    let path = folder.join("performance.md");
    let page = fs::read_to_string(&path).map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
    let (page, chart) = (report::fill(&page, run)?, report::chart(run)?);
    write(&path, &page)?;
    write(&folder.join("speed.svg"), &chart)
}

fn write(path: &Path, text: &str) -> Result<()> {
    Ok(fs::write(path, text).map_err(|error| format!("{} cannot be written: {error}", path.display()))?)
}
