//! deepmap's turn on a graph: the calls that a solver makes, in the order in which it makes them.

use std::hint::black_box;

use super::{
    Samples, Session, Setting,
    checked::{Checked, Passes, Resizer, timed, verify},
};
use crate::{
    Result,
    device::Kernel,
    figures::{Figures, Measure, Side},
    flatten::Layout,
    languages::{Call, Engine, Mover},
    shapes::Shape,
};

/// How often a round repeats each later update, and each call on one element.
const UPDATES: usize = 3;
const SMALL_CALLS: usize = 3;
/// A call on one element that takes longer is not repeated.
const SMALL_CALL_MILLISECONDS: f64 = 5.0;
const LOOKUPS: u32 = 1000;

pub struct Transfers<'a, E> {
    setting: Setting<'a>,
    engine: E,
    kernel: Kernel,
}

impl<'a, E: Engine> Transfers<'a, E> {
    pub fn new(setting: Setting<'a>, engine: E) -> Result<Self> {
        // The pool starts empty, whatever case came before.
        engine.trim()?;
        Ok(Self { kernel: setting.machine.kernel(&E::Shape::kernel())?, setting, engine })
    }

    fn round(&mut self, samples: &mut Samples) -> Result<()> {
        let mut checked = Checked::new(&mut self.engine, &mut self.kernel, Passes::Cpus(self.setting.pass_cpus));
        samples.add(Measure::Copyin, checked.upload(Call::Copyin)?);
        samples.add(Measure::FirstUpdateSelf, checked.download(Call::UpdateSelf)?);
        checked.upload(Call::UpdateDevice)?;
        for later in (0..UPDATES).rev() {
            samples.add(Measure::UpdateSelf, checked.download(Call::UpdateSelf)?);
            let upload = if later > 0 { Checked::upload } else { Checked::upload_and_keep };
            samples.add(Measure::UpdateDevice, upload(&mut checked, Call::UpdateDevice)?);
        }
        let usage = checked.mover.usage()?;
        samples.add(Measure::Blocks, usage.blocks as f64);
        samples.add(Measure::Bookkeeping, usage.bookkeeping_bytes as f64);

        // One core is slow at whatever walks the whole graph, and the other calls would take most of a run.
        if self.setting.machine.cpus.len() > 1 {
            other_calls(&mut checked, self.setting.resizer.as_mut(), samples)?;
        }
        self.setting.resize(&mut checked, samples)?;
        samples.add(Measure::Delete, checked.time(Call::Delete)?);
        verify(Call::Delete, checked.mover.usage()?.blocks == 0)?;

        samples.add(Measure::Copyin, checked.upload(Call::Copyin)?);
        samples.add(Measure::FirstUpdateDevice, checked.upload(Call::UpdateDevice)?);
        samples.add(Measure::Copyout, checked.download(Call::Copyout)?);
        verify(Call::Copyout, checked.mover.usage()?.blocks == 0)
    }
}

impl<E: Engine> Session for Transfers<'_, E> {
    fn enter(&mut self) -> Result<Option<f64>> {
        let mut checked = Checked::new(&mut self.engine, &mut self.kernel, Passes::Cpus(self.setting.pass_cpus));
        let milliseconds = checked.upload(Call::Copyin)?;
        checked.time(Call::Delete).map(|_| Some(milliseconds))
    }

    fn turn(&mut self, _: Side) -> Result<Figures> {
        // Another process has had the caches and the GPU.
        self.enter()?;
        let mut samples = Samples::default();
        (0..self.setting.rounds).try_for_each(|_| self.round(&mut samples))?;
        samples.add(Measure::Bytes, Layout::of(self.engine.shape()).bytes() as f64);
        samples.add(Measure::FurtherLinks, self.engine.shape().further_links() as f64);
        Ok(samples.medians())
    }
}

/// The calls that no flatten has. Both sides must be equal.
fn other_calls<E: Engine>(
    checked: &mut Checked<E>,
    resizer: Option<&mut Resizer>,
    samples: &mut Samples,
) -> Result<()> {
    checked.update_links()?;
    samples.add(Measure::Links, checked.update_links()?);
    samples.add(Measure::Deviceptr, look_up(checked.mover)?);
    if let Some(resizer) = resizer {
        update_elements(checked, resizer, samples)?;
    }
    checked.reshape().move_one();
    samples.add(Measure::OneMoved, checked.upload(Call::Reallocated)?);
    Ok(())
}

/// Updates single elements, first as they are and then resized. Both sides must be equal.
pub fn update_elements<M: Mover>(checked: &mut Checked<M>, resizer: &mut Resizer, samples: &mut Samples) -> Result<()> {
    for measure in [Measure::OneElement, Measure::OneResized] {
        for _ in 0..SMALL_CALLS {
            let (index, length) = resizer.draw(checked.mover.shape())?;
            let milliseconds = checked.update_element(index, (measure == Measure::OneResized).then_some(length))?;
            samples.add(measure, milliseconds);
            if milliseconds > SMALL_CALL_MILLISECONDS {
                break;
            }
        }
    }
    Ok(())
}

/// The milliseconds of one lookup. The kernel has just worked through the address that it must give.
fn look_up(engine: &mut impl Engine) -> Result<f64> {
    let expected = engine.deviceptr()?;
    let mut look_up = |_| verify("deviceptr", black_box(engine.look_up()?) == expected);
    look_up(0)?;
    Ok(timed(|| (0..LOOKUPS).try_for_each(look_up))? / f64::from(LOOKUPS))
}
