//! Small calls beside a mapped mesh. They should take the same time whatever its size.

use std::sync::Arc;

use deepmap::Queue;

use super::{
    Machine, Samples, Session,
    checked::{Checked, Passes, Resizer, timed, verify},
    resizer,
    transfers::update_elements,
};
use crate::{
    Result,
    device::Kernel,
    figures::{Figures, Measure, Side},
    languages::{Call, Rust},
    plan::Condition,
    shapes::{Job, Recipe, Rows, Shape, Sizes},
};

/// How often a turn enters each small root.
const ENTRIES: usize = 5;
/// A turn queues the copyouts of one root for every so many cells. The checker makes each far slower.
const CELLS_PER_ROOT: usize = 20;
const CELLS_PER_CHECKED_ROOT: usize = 200;

pub struct Growth<'a> {
    machine: &'a Machine,
    recipe: Recipe,
    sizes: Sizes,
    queued_roots: usize,
    resizer: Resizer,
    kernel: Kernel,
    mesh: Rust<Rows>,
    shared_mesh: Arc<Rows>,
}

impl<'a> Growth<'a> {
    pub fn new(machine: &'a Machine, recipe: Recipe, sizes: &Sizes, condition: Condition) -> Result<Self> {
        let cells_per_root = if condition == Condition::Checked { CELLS_PER_CHECKED_ROOT } else { CELLS_PER_ROOT };
        Ok(Self {
            machine,
            recipe,
            sizes: sizes.clone(),
            queued_roots: sizes.count.div_ceil(cells_per_root),
            resizer: resizer(recipe, sizes),
            kernel: machine.kernel(&Rows::kernel())?,
            mesh: Rust::new(&machine.device, Rows::new(recipe, sizes)),
            shared_mesh: Arc::new(Rows::new(recipe, sizes)),
        })
    }

    fn job(&self, shared: Option<Arc<Rows>>) -> Job {
        Job { rows: Rows::new(self.recipe, &Sizes { count: 1, ..self.sizes.clone() }), shared }
    }

    fn elements(&mut self, samples: &mut Samples) -> Result<()> {
        let mut checked = Checked::new(&mut self.mesh, &mut self.kernel, Passes::Cpus(&[]));
        checked.upload_and_keep(Call::Copyin)?;
        update_elements(&mut checked, &mut self.resizer, samples)?;
        checked.time(Call::Delete).map(drop)
    }

    fn small_roots(&mut self, samples: &mut Samples) -> Result<()> {
        let device = &self.machine.device;
        let holder = device.copyin(self.job(Some(self.shared_mesh.clone())))?;
        let mut alone = Rust::new(device, self.job(None));
        let mut sharing = Rust::new(device, self.job(Some(self.shared_mesh.clone())));
        for _ in 0..ENTRIES {
            let blocks = device.statistics().blocks;
            let mut checked = Checked::new(&mut alone, &mut self.kernel, Passes::Cpus(&[]));
            samples.add(Measure::SmallRoot, checked.upload(Call::Copyin)? + checked.time(Call::Delete)?);
            verify(Call::Delete, device.statistics().blocks == blocks)?;
        }
        for _ in 0..ENTRIES {
            let mut checked = Checked::new(&mut sharing, &mut self.kernel, Passes::Cpus(&[]));
            samples.add(Measure::SharingRoot, checked.upload(Call::Copyin)? + checked.download(Call::Copyout)?);
        }
        Ok(holder.delete().map(drop)?)
    }

    /// The host's values are spoilt after the copyin, so only a download can restore them.
    fn queued_copyouts(&self, samples: &mut Samples) -> Result<()> {
        let (device, count) = (&self.machine.device, self.queued_roots);
        let (queue, values) = (Queue::new(device)?, |number: usize| vec![number as f64; 2]);
        let (mut roots, mut results) = (Vec::new(), Vec::with_capacity(count));
        for number in 0..count {
            let mut root = device.copyin(values(number))?;
            root.fill(-1.0);
            roots.push(root);
        }
        let milliseconds = timed(|| {
            let mut pending = Vec::with_capacity(count);
            for root in roots {
                pending.push(root.copyout_async(&queue)?);
            }
            for pending in pending {
                results.push(pending.wait()?);
            }
            Ok(())
        })?;
        samples.add(Measure::QueuedCopyout, milliseconds / count as f64);
        verify("a queued copyout", results.into_iter().eq((0..count).map(values)))
    }
}

impl Session for Growth<'_> {
    fn turn(&mut self, _: Side) -> Result<Figures> {
        let mut samples = Samples::default();
        self.elements(&mut samples)?;
        self.small_roots(&mut samples)?;
        self.queued_copyouts(&mut samples)?;
        Ok(samples.medians())
    }
}
