//! Times Rust and the hand-written peers on one shape.

use std::{hint::black_box, time::Instant};

use deepmap::{Config, Device, HostAddress, Mapped, Parts};

use crate::{
    Result,
    figures::{Case, Counts, Operation, Run, Side, Times, Trial},
    gpu::{Buffers, Kernel},
    peers::{Extent, Peer},
    plan::Plan,
    shapes::Shape,
};

/// No further run of an operation starts once its runs have taken this long.
pub const PATIENCE_MILLISECONDS: f64 = 400.0;
/// Copies of each block are not timed beyond this many arrays: one run would take a minute.
const MOST_SINGLE_COPIES: usize = 200_000;
const LOOKUPS: u32 = 10_000;

pub fn shape<S: Shape>(device: &Device, config: &Config, plan: &Plan, run: &mut Run) -> Result<()> {
    let kernel = device.cuda_context().map(Kernel::compile::<S>).transpose()?;
    for trial in plan.trials(S::NAME) {
        let recipe = plan.recipe(trial);
        let (mut shape, expected) = (S::build(recipe), S::build(recipe));
        let extent = Extent::of(&mut shape);
        let runs = runs_for(plan, extent.bytes);
        let mut subject = Subject { expected, extent, runs, kernel: kernel.as_ref() };

        // A table, pool, ring and threads of its own, so that the first copyin finds them cold.
        let (mut shape, mut case) = subject.time_deepmap(&Device::isolated(&trial.configure(config))?, shape)?;
        if let Some(same) = run.case(Trial::AllCores, S::NAME).filter(|_| trial == Trial::OneCore) {
            // The peers use one core anyway.
            let peers = same.milliseconds.iter().filter(|(side, _)| **side != Side::Rust);
            case.milliseconds.extend(peers.map(|(side, times)| (*side, times.clone())));
        } else if let (Some(context), Some(kernel)) = (device.cuda_context(), &kernel) {
            let buffers = Buffers::new(context, extent.bytes)?;
            case.milliseconds.insert(Side::Link, subject.time_link(&buffers)?);
            case.milliseconds.insert(Side::Flatten, subject.time_peer(Peer::Flatten, &mut shape, &buffers, kernel)?);
            if matches!(trial, Trial::AllCores | Trial::OneCore) && (1..=MOST_SINGLE_COPIES).contains(&extent.arrays) {
                let times = subject.time_peer(Peer::PerBlock, &mut shape, &buffers, kernel)?;
                case.milliseconds.insert(Side::PerBlock, times);
            }
        }
        *run.case_mut(trial, S::NAME) = case;
    }
    Ok(())
}

/// The most runs of an operation that moves this much.
pub fn runs_for(plan: &Plan, bytes: usize) -> usize {
    plan.runs.get().saturating_mul(if bytes < 1 << 20 { 25 } else { 1 })
}

struct Subject<'a, S> {
    /// A second copy of the shape, on which the CPU takes every step.
    expected: S,
    extent: Extent,
    runs: usize,
    kernel: Option<&'a Kernel>,
}

impl<S: Shape> Subject<'_, S> {
    fn time_deepmap(&mut self, device: &Device, shape: S) -> Result<(S, Case)> {
        let (mut mapped, first_copyin) = timed(|| Ok(device.copyin(shape)?))?;
        let first = device.statistics();

        let (mut copyins, mut deletes) = (Vec::new(), Vec::new());
        while wants_more(&copyins, self.runs) {
            let (shape, delete) = timed(|| Ok(mapped.delete()?))?;
            let (again, copyin) = timed(|| Ok(device.copyin(shape)?))?;
            mapped = again;
            copyins.push(copyin);
            deletes.push(delete);
        }
        let mut copyouts = Vec::new();
        while wants_more(&copyouts, self.runs) {
            let (shape, copyout) = timed(|| Ok(mapped.copyout()?))?;
            mapped = device.copyin(shape)?;
            copyouts.push(copyout);
        }
        self.verify(&mut mapped)?;

        // The host moves on alone, so that an update which sent nothing would show.
        mapped.step();
        self.expected.step();
        let update_device = repeated(self.runs, || Ok(mapped.update_device()?))?;
        self.verify(&mut mapped)?;

        let (member, root) = (Parts::only([S::MEMBER]), HostAddress::of(&*mapped));
        let look_up = |_| device.call().deviceptr(black_box(root))?.map(drop).ok_or("the root is absent".into());
        let mut times = Times::from([
            (Operation::FirstCopyin, first_copyin),
            (Operation::Copyin, median(copyins)),
            (Operation::Copyout, median(copyouts)),
            (Operation::Delete, median(deletes)),
            (Operation::UpdateDevice, update_device),
            (Operation::UpdateSelf, repeated(self.runs, || Ok(mapped.update_self()?))?),
            (Operation::Links, repeated(self.runs, || Ok(mapped.update_device_parts(&Parts::links())?))?),
            (Operation::OneMember, repeated(101, || Ok(mapped.update_device_parts(&member)?))?),
            (Operation::Deviceptr, repeated(5, || (0..LOOKUPS).try_for_each(look_up))? / f64::from(LOOKUPS)),
        ]);
        let mut moves = Vec::new();
        while wants_more(&moves, self.runs) {
            mapped.move_one();
            self.expected.move_one();
            moves.push(timed(|| Ok(mapped.update_device_parts(&Parts::links().discard())?))?.1);
        }
        times.insert(Operation::Moved, median(moves));
        self.verify(&mut mapped)?;
        let counts = Counts {
            blocks: first.blocks,
            bytes: self.extent.bytes,
            driver_copies: first.driver_copies,
            driver_allocations: first.driver_allocations,
            bookkeeping_bytes: first.bookkeeping_bytes,
            staging_bytes: device.statistics().staging_bytes,
        };
        let shape = mapped.copyout()?;
        self.compare("deepmap", &shape)?;
        Ok((shape, Case { counts, milliseconds: [(Side::Rust, times)].into() }))
    }

    fn time_link(&self, buffers: &Buffers) -> Result<Times> {
        let up = repeated(self.runs, || buffers.upload(self.extent.bytes))?;
        Ok(transfers(up, repeated(self.runs, || buffers.download(self.extent.returning()))?))
    }

    fn time_peer(&mut self, peer: Peer, shape: &mut S, buffers: &Buffers, kernel: &Kernel) -> Result<Times> {
        let up = repeated(self.runs, || peer.upload(shape, self.extent, buffers))?;
        kernel.run::<S>(buffers.root())?;
        self.expected.step();
        let down = repeated(self.runs, || peer.download(shape, self.extent, buffers))?;
        self.compare(&format!("{peer:?}"), shape).map(|()| transfers(up, down))
    }

    /// Runs the kernel, if there is a GPU, and checks what comes back against the CPU's step.
    fn verify(&mut self, mapped: &mut Mapped<S>) -> Result<()> {
        match self.kernel {
            Some(kernel) => kernel.run(mapped.deviceptr()).map(|()| self.expected.step())?,
            // The download must undo this.
            None => mapped.step(),
        }
        mapped.update_self()?;
        self.compare("deepmap", mapped)
    }

    fn compare(&self, side: &str, found: &S) -> Result<()> {
        if *found == self.expected { Ok(()) } else { Err(format!("{side} gave wrong values").into()) }
    }
}

/// A peer's copyin is its upload, since its buffers are ready.
fn transfers(up: f64, down: f64) -> Times {
    Operation::TRANSFERS.into_iter().zip([up, up, down]).collect()
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let value = black_box(work()?);
    Ok((value, 1e3 * start.elapsed().as_secs_f64()))
}

fn wants_more(times: &[f64], runs: usize) -> bool {
    times.len() < runs && times.iter().sum::<f64>() < PATIENCE_MILLISECONDS
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])
}

/// The median of up to `runs` runs, after one that is not counted.
fn repeated(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    let mut times = Vec::new();
    while wants_more(&times, runs) {
        times.push(timed(&mut work)?.1);
    }
    Ok(median(times))
}
