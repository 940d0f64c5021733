//! Carries out a plan. Each case has a worker for deepmap, one for the baseline and one for the hand-written copies.
//! They take turns, so that the machine's drift falls on all alike.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use deepmap::Device;

use crate::{
    Result, cores, directives,
    figures::{Measure, Outcome, Run, Side},
    plan::{Case, Condition, Name, Plan},
    timing::Role,
    worker::{Request, Start, Worker},
};

/// A case gets more than the usual turns until they have taken this long, at scale 1.
const PATIENCE: Duration = Duration::from_millis(500);
/// It goes without the last of the usual turns once they have taken this long, but gets two.
const IMPATIENCE: Duration = Duration::from_millis(2500);
/// The serial flatten gets no further turn once the threaded one is this much quicker at everything.
const CLEAR_LEAD: f64 = 1.5;

/// `save` gets the run after each case, so one that is cut short leaves what it has.
pub fn run(plan: &Plan, save: impl Fn(&Run) -> Result<()>) -> Result<Run> {
    let (start, cpus, program) = (Instant::now(), cores::allowed()?, env::current_exe()?);
    let baseline = program.with_file_name("baseline").join("deepmap-bench");
    let baseline = Some(baseline).filter(|program| program.exists() && !plan.no_baseline);
    let device = Device::open()?;
    let mut run = Run {
        device: device.name().into(),
        is_gpu: device.cuda_context().is_some(),
        processor: processor().unwrap_or_else(|| env::consts::ARCH.into()),
        cores: cpus.len(),
        usual_cores: plan.usual_cores(cpus.len()),
        revision: revision(&program),
        baseline: baseline.as_deref().and_then(revision),
        seed: plan.seed,
        scale: plan.scale,
        ..Run::default()
    };
    let can_run = |case: &Case| match case.condition {
        Condition::Openacc => run.is_gpu && plan.scale <= 1.0 && directives::program_beside(&program).exists(),
        _ => case.frontend.library().is_none_or(|library| program.with_file_name(library).exists()),
    };
    let cases: Vec<_> = plan.cases(cpus.len()).into_iter().filter(can_run).collect();
    if cases.is_empty() {
        return Err("no case that is built fits this choice. bench/README.md lists the cases".into());
    }
    let engines = [(Side::Deepmap, Some(program)), (Side::Baseline, baseline)];
    let engines = engines.into_iter().filter_map(|(side, program)| Some((side, program?))).collect();
    let kernel_cache = tempfile::tempdir()?;
    let mut driver = Driver { plan, cpus, engines, kernel_cache: kernel_cache.path(), workers: Vec::new() };
    for (index, &case) in cases.iter().enumerate() {
        eprintln!("{:>5.1} s  {case}", start.elapsed().as_secs_f64());
        if index > 0 && !case.shares_process_with(cases[index - 1]) {
            driver.workers.clear();
        }
        match driver.time(case) {
            Ok(outcome) => run.outcomes.push(outcome),
            Err(error) => {
                eprintln!("failed: {error}");
                run.failures.push(format!("{case}: {error}"));
                driver.workers.clear();
            }
        }
        save(&run)?;
    }
    eprintln!("{:>5.1} s  done", start.elapsed().as_secs_f64());
    Ok(run)
}

struct Driver<'a> {
    plan: &'a Plan,
    cpus: Vec<usize>,
    /// deepmap's program, and then the baseline's.
    engines: Vec<(Side, PathBuf)>,
    kernel_cache: &'a Path,
    /// One for each engine, and then the hand-written copies' if a case has needed it.
    workers: Vec<Worker>,
}

impl Driver<'_> {
    fn time(&mut self, case: Case) -> Result<Outcome> {
        if case.condition == Condition::Openacc {
            return directives::time(&self.engines, case, &self.cpus[..case.cores], self.plan.scale);
        }
        let (mut outcome, mut by_hand) = (Outcome::new(case), case.hand_written_sides());
        self.build(case, self.engines.len() + usize::from(!by_hand.is_empty()))?;
        let mut engines: Vec<_> = self.engines.iter().map(|(side, _)| *side).collect();
        for &side in &engines {
            self.ask(side, Request::FirstCopyin, &mut outcome)?;
        }
        let (start, usual) = (Instant::now(), self.plan.turns.get());
        for turn in 0..if case.shape == Name::Remeshing { 1 } else { 3 * usual } {
            let has_enough = turn >= usual && start.elapsed() > PATIENCE.mul_f64(self.plan.scale);
            if has_enough || (turn >= 2.max(usual - 1) && start.elapsed() > IMPATIENCE) {
                break;
            }
            for &side in engines.iter().chain(&by_hand) {
                self.ask(side, Request::Turn(side), &mut outcome)?;
            }
            engines.reverse();
            by_hand.retain(|&side| side != Side::Serial || !threads_clearly_pay(&outcome));
        }
        Ok(outcome)
    }

    /// Has so many workers build the graph, all at once.
    fn build(&mut self, case: Case, workers: usize) -> Result<()> {
        for index in self.workers.len()..workers {
            let (role, program) = match self.engines.get(index) {
                Some((_, program)) => (Role::Deepmap, program),
                None => (Role::ByHand, &self.engines[0].1),
            };
            let (cpus, kernel_cache) = (self.cpus[..case.cores].to_vec(), self.kernel_cache.into());
            let Plan { scale, seed, .. } = *self.plan;
            let start = Start { role, frontend: case.frontend, cpus, kernel_cache, scale, seed };
            self.workers.push(Worker::spawn(program, &start, case)?);
        }
        self.workers[..workers].iter_mut().try_for_each(|worker| worker.send(Request::Build(case)))?;
        self.workers[..workers].iter_mut().try_for_each(|worker| worker.receive().map(drop))
    }

    fn ask(&mut self, side: Side, request: Request, outcome: &mut Outcome) -> Result<()> {
        let index = self.engines.iter().position(|(engine, _)| *engine == side).unwrap_or(self.engines.len());
        let worker = &mut self.workers[index];
        let figures = worker.send(request).and_then(|()| worker.receive());
        outcome.add(side, figures.map_err(|error| format!("{side}: {error}"))?);
        Ok(())
    }
}

fn threads_clearly_pay(outcome: &Outcome) -> bool {
    Measure::TRANSFERS.into_iter().all(|measure| {
        let times = outcome.of(Side::Serial, measure).zip(outcome.of(Side::Threaded, measure));
        times.is_some_and(|(serial, threaded)| serial > CLEAR_LEAD * threaded)
    })
}

/// The revision that `bench/build` has noted beside a program.
fn revision(program: &Path) -> Option<String> {
    Some(fs::read_to_string(program.with_file_name("revision")).ok()?.trim().into())
}

fn processor() -> Option<String> {
    let text = fs::read_to_string("/proc/cpuinfo").ok()?;
    Some(text.lines().find(|line| line.starts_with("model name"))?.split_once(':')?.1.trim().into())
}
