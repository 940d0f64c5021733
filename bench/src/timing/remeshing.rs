//! The device memory that deepmap holds after many steps that each resize a tenth of the cells.

use super::{
    Samples, Session, Setting,
    checked::{Checked, Passes},
};
use crate::{
    Result,
    device::{Kernel, allocated_bytes},
    figures::{Figures, Measure, Side},
    flatten::Layout,
    languages::{Call, Engine},
    shapes::{Recipe, Shape},
};

pub struct Remeshing<'a, E> {
    setting: Setting<'a>,
    engine: E,
    kernel: Kernel,
    steps: usize,
}

impl<'a, E: Engine> Remeshing<'a, E> {
    pub fn new(setting: Setting<'a>, engine: E, recipe: Recipe) -> Result<Self> {
        engine.trim()?;
        Ok(Self { kernel: setting.machine.kernel(&E::Shape::kernel())?, setting, engine, steps: recipe.scaled(200) })
    }
}

impl<E: Engine> Session for Remeshing<'_, E> {
    fn turn(&mut self, _: Side) -> Result<Figures> {
        let (device, resizer) = (&self.setting.machine.device, self.setting.resizer.as_mut().ok_or("no cells")?);
        let mut checked = Checked::new(&mut self.engine, &mut self.kernel, Passes::Cpus(self.setting.pass_cpus));
        let mut samples = Samples::default();
        checked.upload(Call::Copyin)?;
        for _ in 0..self.steps {
            samples.add(Measure::Resized10, checked.resize(0.1, resizer)?);
        }
        checked.mover.trim()?;
        let (allocated, reported) = (allocated_bytes(device)?, checked.mover.usage()?.device_bytes);
        checked.download(Call::Copyout)?;
        checked.mover.trim()?;
        samples.add(Measure::Held, allocated.saturating_sub(allocated_bytes(device)?) as f64);
        samples.add(Measure::Reported, reported as f64);
        samples.add(Measure::Bytes, Layout::of(self.engine.shape()).bytes() as f64);
        Ok(samples.medians())
    }
}
