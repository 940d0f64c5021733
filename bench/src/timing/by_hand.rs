//! The turns of the hand-written copies, and of the bus alone.

use super::{
    Samples, Session, Setting,
    checked::{Checked, Passes, timed},
};
use crate::{
    Result,
    device::{Buffers, Kernel},
    figures::{Figures, Measure, Side},
    flatten::{Copies, Layout},
    languages::{Call, Mover},
    plan::Name,
    shapes::Shape,
    team::Team,
};

pub struct ByHand<'a, M> {
    setting: Setting<'a>,
    /// Only its graph is used.
    owner: M,
    kernel: Kernel,
    buffers: Buffers,
}

impl<'a, M: Mover> ByHand<'a, M> {
    pub fn new(setting: Setting<'a>, mut owner: M) -> Result<Self> {
        let bytes = Layout::of(owner.shape()).bytes();
        let spare = if setting.name == Name::Cells { bytes / 4 + (1 << 20) } else { 0 };
        let buffers = Buffers::new(&setting.machine.device, bytes + spare)?;
        Ok(Self { kernel: setting.machine.kernel(&M::Shape::flat_kernel())?, setting, owner, buffers })
    }

    fn flatten(&mut self, team: &Team, copies: Copies) -> Result<Figures> {
        let Self { setting, owner, kernel, buffers } = self;
        let has_threaded_passes = team.threads() > 1 && !setting.pass_cpus.is_empty();
        let passes = if has_threaded_passes { Passes::Team(team) } else { Passes::Cpus(setting.pass_cpus) };
        let layout = Layout::of(owner.shape());
        let mut flatten = Flatten { shape: owner.shape(), layout, team, buffers, copies };
        let (mut checked, mut samples) = (Checked::new(&mut flatten, kernel, passes), Samples::default());
        // The threads are new, and so are their streams.
        checked.upload(Call::Copyin)?;
        for _ in 0..setting.rounds {
            samples.add(Measure::Copyin, checked.upload(Call::Copyin)?);
            samples.add(Measure::UpdateSelf, checked.download(Call::UpdateSelf)?);
            samples.add(Measure::UpdateDevice, checked.upload(Call::UpdateDevice)?);
            setting.resize(&mut checked, &mut samples)?;
            samples.add(Measure::Copyout, checked.download(Call::Copyout)?);
        }
        Ok(samples.medians())
    }

    /// The flatten's copies, with no packing.
    fn bus(&mut self) -> Result<Figures> {
        let (layout, mut samples) = (Layout::of(self.owner.shape()), Samples::default());
        // Like every other turn, it starts with an upload that does not count.
        self.buffers.upload(0..layout.bytes())?;
        for _ in 0..self.setting.rounds {
            samples.add(Measure::UpdateDevice, timed(|| self.buffers.upload(0..layout.bytes()))?);
            samples.add(Measure::UpdateSelf, timed(|| self.buffers.download(layout.results()))?);
        }
        Ok(samples.medians())
    }
}

impl<M: Mover> Session for ByHand<'_, M> {
    fn turn(&mut self, side: Side) -> Result<Figures> {
        let cpus = &self.setting.machine.cpus;
        match side {
            Side::Serial => self.flatten(&Team::SERIAL, Copies::One),
            Side::Threaded => Team::on(cpus, |team| self.flatten(team, Copies::One)),
            Side::Overlapped => Team::on(cpus, |team| self.flatten(team, Copies::Overlapped)),
            Side::Bus => self.bus(),
            other => Err(format!("{other} is not hand-written").into()),
        }
    }
}

struct Flatten<'a, S> {
    shape: &'a mut S,
    layout: Layout,
    team: &'a Team<'a>,
    buffers: &'a Buffers,
    copies: Copies,
}

impl<S: Shape> Mover for Flatten<'_, S> {
    type Shape = S;

    fn shape(&mut self) -> &mut S {
        self.shape
    }

    fn perform(&mut self, call: Call) -> Result<()> {
        let Self { shape, layout, team, buffers, copies } = self;
        // Threads must know where their chunks start. One thread only needs sizes that it could have kept.
        if call == Call::Reallocated || (call == Call::Copyin && team.threads() > 1) {
            *layout = layout.renewed(*shape, team);
        }
        // SAFETY: a turn starts with a copyin, and follows each change of the graph with `Reallocated`.
        unsafe {
            match call {
                Call::Copyin | Call::UpdateDevice | Call::Reallocated => layout.upload(*shape, team, buffers, *copies),
                Call::UpdateSelf | Call::Copyout => layout.download(*shape, team, buffers, *copies),
                Call::Delete | Call::Links | Call::Element(_) => Err(format!("a flatten has no {call:?}").into()),
            }
        }
    }

    fn deviceptr(&mut self) -> Result<usize> {
        Ok(self.buffers.device)
    }
}
