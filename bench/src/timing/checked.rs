//! Calls that are timed one by one, and each verified before the next.

use std::time::Instant;

use fastrand::Rng;

use crate::{
    Result,
    device::Kernel,
    digest::{Step, Tally},
    languages::{Call, Mover},
    shapes::{Elements, Shape},
    team::Team,
};

/// The threads of the pass over the host's graph, which stands for the program's own work between calls.
#[derive(Clone, Copy)]
pub enum Passes<'a> {
    /// These, which exist already.
    Team(&'a Team<'a>),
    /// One on each of these CPUs, for as long as the pass lasts.
    Cpus(&'a [usize]),
}

pub struct Checked<'a, M> {
    pub mover: &'a mut M,
    kernel: &'a mut Kernel,
    passes: Passes<'a>,
    /// The digest of the host's graph, if every value has changed since the last upload and nothing has since.
    host: Option<u64>,
    /// The digest of the device's graph.
    device: u64,
}

impl<'a, M: Mover> Checked<'a, M> {
    /// `kernel` is the one for the graph as `mover` lays it out.
    pub fn new(mover: &'a mut M, kernel: &'a mut Kernel, passes: Passes<'a>) -> Self {
        Self { mover, kernel, passes, host: None, device: 0 }
    }

    /// The milliseconds of a call that sends the whole graph. A kernel then changes every value.
    pub fn upload(&mut self, call: Call) -> Result<f64> {
        self.upload_and(call, Step::Device)
    }

    /// The same, but both sides stay equal, as calls on a part need.
    pub fn upload_and_keep(&mut self, call: Call) -> Result<f64> {
        self.upload_and(call, Step::ReadOnly)
    }

    /// The milliseconds of a call that brings back the whole graph.
    pub fn download(&mut self, call: Call) -> Result<f64> {
        let (milliseconds, tally) = (self.time(call)?, self.pass_on_host());
        self.host = Some(tally.after);
        verify(call, tally.before == self.device).map(|()| milliseconds)
    }

    /// The milliseconds of a call that moves no values.
    pub fn time(&mut self, call: Call) -> Result<f64> {
        timed(|| self.mover.perform(call))
    }

    /// The graph, to be changed before the next upload.
    pub fn reshape(&mut self) -> &mut M::Shape {
        self.host = None;
        self.mover.shape()
    }

    /// The milliseconds of an update after this share of the elements has been resized.
    pub fn resize(&mut self, share: f64, resizer: &mut Resizer) -> Result<f64> {
        resizer.resize(self.reshape(), share)?;
        self.upload(Call::Reallocated)
    }

    /// The milliseconds of a links update that finds no change. Both sides must be equal.
    pub fn update_links(&mut self) -> Result<f64> {
        let milliseconds = self.time(Call::Links)?;
        self.pass_on_device(Call::Links, self.device, Step::ReadOnly).map(|()| milliseconds)
    }

    /// The milliseconds of an update of one element, whose values have changed, and its length if one is given. Both
    /// sides must be equal.
    pub fn update_element(&mut self, index: usize, length: Option<usize>) -> Result<f64> {
        let (mut old, mut new) = (Tally::new(Step::ReadOnly), Tally::new(Step::Host));
        let elements = elements(self.mover.shape())?;
        elements.visit_one(index, &mut old);
        if let Some(length) = length {
            elements.resize(index, length);
        }
        elements.visit_one(index, &mut new);
        let (call, digest) = (Call::Element(index), self.device.wrapping_sub(old.before).wrapping_add(new.after));
        let milliseconds = self.time(call)?;
        self.pass_on_device(call, digest, Step::ReadOnly).map(|()| milliseconds)
    }

    fn upload_and(&mut self, call: Call, step: Step) -> Result<f64> {
        let digest = self.host.take().unwrap_or_else(|| self.pass_on_host().after);
        let milliseconds = self.time(call)?;
        self.pass_on_device(call, digest, step).map(|()| milliseconds)
    }

    fn pass_on_host(&mut self) -> Tally {
        let mut tally = Tally::new(Step::Host);
        match self.passes {
            Passes::Team(team) => self.mover.shape().visit(team, &mut tally),
            Passes::Cpus(cpus) => Team::on(cpus, |team| self.mover.shape().visit(team, &mut tally)),
        }
        tally
    }

    fn pass_on_device(&mut self, call: Call, expected: u64, step: Step) -> Result<()> {
        // SAFETY: the kernel is the one for this graph.
        let tally = unsafe { self.kernel.pass(self.mover.deviceptr()?, step) }?;
        self.device = tally.after;
        verify(call, tally.before == expected)
    }
}

/// Chooses elements and their new lengths. Every side of a case draws the same.
pub struct Resizer {
    pub random: Rng,
    pub lengths: std::ops::RangeInclusive<usize>,
}

impl Resizer {
    /// An element's index, and a length.
    pub fn draw(&mut self, shape: &mut impl Shape) -> Result<(usize, usize)> {
        Ok((self.random.usize(..elements(shape)?.count()), self.random.usize(self.lengths.clone())))
    }

    /// Resizes this share of the elements, chosen at random, in the order of their indices.
    pub fn resize(&mut self, shape: &mut impl Shape, share: f64) -> Result<()> {
        let elements = elements(shape)?;
        let count = elements.count();
        let mut wanted = (count as f64 * share).ceil() as usize;
        for index in 0..count {
            if self.random.usize(..count - index) < wanted {
                elements.resize(index, self.random.usize(self.lengths.clone()));
                wanted -= 1;
            }
        }
        Ok(())
    }
}

fn elements(shape: &mut impl Shape) -> Result<&mut dyn Elements> {
    Ok(shape.as_elements().ok_or("the shape has no elements to resize")?)
}

pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(1e3 * start.elapsed().as_secs_f64())
}

pub fn verify(call: impl std::fmt::Debug, is_right: bool) -> Result<()> {
    if is_right { Ok(()) } else { Err(format!("{call:?} gave a wrong result").into()) }
}

#[cfg(test)]
mod tests {
    use deepmap::{Config, Device, DeviceChoice};

    use super::*;
    use crate::{
        languages::Rust,
        shapes::{Heap, Kind, Recipe, Rows, Sizes},
    };

    /// deepmap, but for one call that does nothing.
    struct Skipping(Rust<Rows>, Option<Call>);

    impl Mover for Skipping {
        type Shape = Rows;

        fn shape(&mut self) -> &mut Rows {
            self.0.shape()
        }

        fn perform(&mut self, call: Call) -> Result<()> {
            if self.1 == Some(call) { Ok(()) } else { self.0.perform(call) }
        }

        fn deviceptr(&mut self) -> Result<usize> {
            self.0.deviceptr()
        }
    }

    #[test]
    fn a_call_that_moves_nothing_is_found() {
        let (mut config, cache) = (Config::default(), tempfile::tempdir().unwrap());
        config.device = DeviceChoice::Emulated;
        let device = Device::isolated(&config).unwrap();
        let mut kernel = Kernel::load(&device, &Rows::kernel(), cache.path()).unwrap();
        let mut run = |skipped| {
            let recipe = Recipe { scale: 1.0, seed: 1, heap: Heap::Ordered };
            let rows = Rows::new(recipe, &Sizes { kind: Kind::Rows, count: 5, lengths: 1..=9 });
            let mut mover = Skipping(Rust::new(&device, rows), skipped);
            let mut checked = Checked::new(&mut mover, &mut kernel, Passes::Cpus(&[]));
            checked.upload(Call::Copyin)?;
            checked.upload(Call::UpdateDevice)?;
            checked.download(Call::UpdateSelf)?;
            checked.upload_and_keep(Call::Reallocated)?;
            checked.update_element(2, Some(4))
        };
        run(None).unwrap();
        for call in [Call::UpdateDevice, Call::UpdateSelf, Call::Reallocated, Call::Element(2)] {
            assert_eq!(run(Some(call)).unwrap_err().to_string(), format!("{call:?} gave a wrong result"));
        }
    }
}
