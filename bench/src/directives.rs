//! Runs `directives/peer`, which times deepmap beside GCC's OpenACC data routines.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use crate::{
    Result, cores,
    figures::{Measure, Outcome, Side},
    plan::{Case, Name},
    worker::configure,
};

pub fn program_beside(benchmark: &Path) -> PathBuf {
    benchmark.with_file_name("directives").join("peer")
}

/// Each engine has one turn, and GCC has one in deepmap's process.
pub fn time(engines: &[(Side, PathBuf)], case: Case, cpus: &[usize], scale: f64) -> Result<Outcome> {
    let shape = match case.shape {
        Name::Matrix => "matrix",
        Name::Flat => "flat",
        _ => "rows",
    };
    let mut outcome = Outcome::new(case);
    for (engine, benchmark) in engines {
        let program = program_beside(benchmark);
        let mut command = Command::new(&program);
        command.args([&scale.to_string(), shape]).args((*engine == Side::Baseline).then_some("--deepmap-only"));
        // GCC's runtime lies beside the program, and deepmap in the folder above.
        let inherited = env::var_os("LD_LIBRARY_PATH").filter(|folders| !folders.is_empty());
        let folders = program.ancestors().skip(1).take(2).map(PathBuf::from);
        command.env("LD_LIBRARY_PATH", env::join_paths(folders.chain(inherited.iter().flat_map(env::split_paths)))?);
        configure(&mut command, case).stderr(Stdio::inherit());
        // A process inherits the affinity of the thread that starts it.
        let start = || cores::confine(cpus).and_then(|()| command.output());
        let output = thread::scope(|scope| scope.spawn(start).join()).expect("starting a process does not panic")?;
        if !output.status.success() {
            return Err(format!("{} ended with {}", program.display(), output.status).into());
        }
        for line in String::from_utf8(output.stdout)?.lines() {
            let (side, measure, milliseconds) = parse(line).ok_or(format!("{line:?} is not a figure"))?;
            outcome.add(if side == Side::Gcc { side } else { *engine }, [(measure, milliseconds)].into());
        }
    }
    Ok(outcome)
}

/// A line is `shape.operation.side milliseconds`.
fn parse(line: &str) -> Option<(Side, Measure, f64)> {
    let (name, milliseconds) = line.split_once(' ')?;
    let [_, operation, side] = name.split('.').collect::<Vec<_>>()[..] else { return None };
    let measure = match operation {
        "enter" => Measure::Copyin,
        "update_device" => Measure::UpdateDevice,
        "update_self" => Measure::UpdateSelf,
        _ => return None,
    };
    Some((if side == "gcc" { Side::Gcc } else { Side::Deepmap }, measure, milliseconds.parse().ok()?))
}
