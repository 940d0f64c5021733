//! What a worker times. A *turn* is what one side does before the next side of the same case has the machine.

mod by_hand;
mod checked;
mod growth;
mod remeshing;
mod transfers;

use std::{collections::BTreeMap, path::PathBuf};

use deepmap::Device;
use fastrand::Rng;

use crate::{
    Result,
    device::{Kernel, Source},
    figures::{Figures, Measure, Side, median},
    flatten::Layout,
    languages::{Array, Descriptors, Engine, Extent, Foreign, Library, Mover, Node, Pointers, Rust, Vectors},
    plan::{Case, Frontend, Name},
    shapes::*,
};
use checked::{Checked, Resizer};

/// A graph that is built and ready to be timed.
pub trait Session {
    /// One copyin with its delete, if the session times such. It gives the milliseconds of the copyin.
    fn enter(&mut self) -> Result<Option<f64>> {
        Ok(None)
    }

    fn turn(&mut self, side: Side) -> Result<Figures>;
}

/// What a worker has for all its cases.
pub struct Machine {
    pub device: Device,
    pub cpus: Vec<usize>,
    pub kernel_cache: PathBuf,
    /// The frontend's, unless that is Rust.
    pub library: Option<Library>,
}

impl Machine {
    fn kernel(&self, source: &Source) -> Result<Kernel> {
        Kernel::load(&self.device, source, &self.kernel_cache)
    }
}

/// Whose turns a session serves.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Role {
    Deepmap,
    ByHand,
}

/// Builds the case's graph.
pub fn session<'a>(
    machine: &'a Machine,
    case: Case,
    (scale, seed): (f64, u64),
    role: Role,
) -> Result<Box<dyn Session + 'a>> {
    let recipe = Recipe { scale, seed, heap: case.condition.heap() };
    let (builder, device) = (Builder { machine, case, recipe, role }, &machine.device);
    let Some(sizes) = &case.shape.sizes(recipe) else {
        return match case.shape {
            Name::List => builder.start(Rust::new(device, List::new(recipe))),
            Name::Tree => builder.start(Rust::new(device, Tree::new(recipe))),
            Name::Sharing => builder.start(Rust::new(device, Sharing::new(recipe))),
            Name::Network => builder.start(Rust::new(device, Network::new(recipe))),
            Name::Mesh => builder.start(Rust::new(device, Solver::new(recipe))),
            Name::Patches => builder.start(Rust::new(device, Hierarchy::new(recipe))),
            Name::Particles => builder.start(Rust::new(device, Bins::new(recipe))),
            other => unreachable!("{other} has sizes"),
        };
    };
    if case.shape.is_growth() {
        return Ok(Box::new(growth::Growth::new(machine, recipe, sizes, case.condition)?));
    }
    match (case.frontend, sizes.kind) {
        (Frontend::Rust, Kind::Rows) => builder.start(Rust::new(device, Rows::new(recipe, sizes))),
        (Frontend::Rust, Kind::Nodes) => builder.start(Rust::new(device, Nodes::new(recipe, sizes))),
        (Frontend::RustRaw, Kind::Rows) => builder.start(Rust::raw(device, RawRows::new(recipe, sizes))),
        (Frontend::RustRaw, Kind::Nodes) => builder.start(Rust::raw(device, RawNodes::new(recipe, sizes))),
        (Frontend::C | Frontend::CppRaw, _) => builder.start_foreign::<Pointers>(sizes),
        (Frontend::Cpp, _) => builder.start_foreign::<Vectors>(sizes),
        (Frontend::Fortran | Frontend::FortranRaw, _) => builder.start_foreign::<Descriptors>(sizes),
    }
}

struct Builder<'a> {
    machine: &'a Machine,
    case: Case,
    recipe: Recipe,
    role: Role,
}

impl<'a> Builder<'a> {
    fn start_foreign<X: Extent>(&self, sizes: &Sizes) -> Result<Box<dyn Session + 'a>> {
        let (library, seed) = (self.machine.library.ok_or("the worker has no library")?, self.recipe.seed);
        // SAFETY: `X` is the frontend's layout, and a worker has one session at a time.
        unsafe {
            match sizes.kind {
                Kind::Rows => self.start(Foreign::<Array<f64, X>>::new(library, sizes, seed)),
                Kind::Nodes => self.start(Foreign::<Node<X>>::new(library, sizes, seed)),
            }
        }
    }

    fn start<E: Engine + 'a>(&self, mut engine: E) -> Result<Box<dyn Session + 'a>> {
        let Self { machine, case, recipe, role } = *self;
        let mut resizer = case.shape.sizes(recipe).map(|sizes| resizer(recipe, &sizes));
        if let (Name::Cells, Some(resizer)) = (case.shape, &mut resizer) {
            // The heap reaches the disorder that further steps keep.
            (0..2).try_for_each(|_| resizer.resize(engine.shape(), 1.0))?;
        }
        let bytes = Layout::of(engine.shape()).bytes();
        let rounds = ((TURN_BYTES * recipe.scale) as usize / bytes).clamp(1, MOST_ROUNDS);
        let pass_cpus = if bytes < THREADED_PASS_BYTES { &[] } else { &machine.cpus[..] };
        let setting = Setting { machine, name: case.shape, rounds, pass_cpus, resizer };
        Ok(match (role, case.shape) {
            (Role::ByHand, _) => Box::new(by_hand::ByHand::new(setting, engine)?),
            (Role::Deepmap, Name::Remeshing) => Box::new(remeshing::Remeshing::new(setting, engine, recipe)?),
            (Role::Deepmap, _) => Box::new(transfers::Transfers::new(setting, engine)?),
        })
    }
}

fn resizer(recipe: Recipe, sizes: &Sizes) -> Resizer {
    Resizer { random: Rng::with_seed(!recipe.seed), lengths: sizes.lengths.clone() }
}

/// A turn has about as many rounds as its graph fits into this size.
const TURN_BYTES: f64 = 16e6;
const MOST_ROUNDS: usize = 15;
/// A smaller graph is changed and verified by the calling thread alone.
const THREADED_PASS_BYTES: usize = 16 << 20;

/// What all sides of a case have alike.
struct Setting<'a> {
    machine: &'a Machine,
    name: Name,
    rounds: usize,
    pass_cpus: &'a [usize],
    /// For shapes that have elements.
    resizer: Option<Resizer>,
}

impl Setting<'_> {
    /// Times an update after each share of the cells has been resized, if the shape is the one that changes.
    fn resize<M: Mover>(&mut self, checked: &mut Checked<M>, samples: &mut Samples) -> Result<()> {
        let (Name::Cells, Some(resizer)) = (self.name, &mut self.resizer) else { return Ok(()) };
        for (measure, share) in Measure::RESIZED.into_iter().zip([0.01, 0.1, 1.0]) {
            samples.add(measure, checked.resize(share, resizer)?);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Samples(BTreeMap<Measure, Vec<f64>>);

impl Samples {
    fn add(&mut self, measure: Measure, value: f64) {
        self.0.entry(measure).or_default().push(value);
    }

    fn medians(self) -> Figures {
        self.0.into_iter().filter_map(|(measure, values)| Some((measure, median(values)?))).collect()
    }
}
