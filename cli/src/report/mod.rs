//! `deepmap report`: where a run's transfers went, what the checker found, and what was wasted.

mod read;
mod summary;
mod table;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use deepmap::Printable;
use summary::Summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files that DEEPMAP_TRACE wrote. Those of several ranks are added up
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The most rows in each table
    #[arg(long, default_value_t = 20, value_name = "N")]
    rows: usize,
}

pub fn run(arguments: &Arguments) -> ExitCode {
    let mut summary = Summary::default();
    for path in &arguments.traces {
        let name = Printable(path.display());
        match read::read(path, |event| summary.add(event)) {
            Ok(read::Ending::Whole) => {}
            Ok(read::Ending::CutOff { line }) => {
                eprintln!("deepmap: {name} is cut off at line {line}. The events before that are counted");
            }
            Err(reason) => {
                eprintln!("deepmap: {name}: {}", Printable(reason));
                return ExitCode::FAILURE;
            }
        }
    }
    match io::stdout().write_all(summary.render(arguments.rows).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("deepmap: the report cannot be written: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
