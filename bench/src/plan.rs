//! Which cases there are, and which of them a run times.

use std::{fmt, num::NonZeroUsize};

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use crate::{
    figures::{Side, labelled},
    shapes::{Heap, Kind, Recipe, Sizes},
};

/// A usual MPI rank.
pub const USUAL_CORES: usize = 8;
const MANY_CORES: usize = 16;

labelled! {
    Name {
        Matrix = "matrix",
        Rows100 = "100 rows",
        Rows1k = "1,000 rows",
        Rows10k = "10,000 rows",
        Rows100k = "100,000 rows",
        Nodes = "nodes",
        Cells = "cells",
        Flat = "flat",
        List = "list",
        Tree = "tree",
        Sharing = "sharing",
        Mesh = "mesh",
        Network = "network",
        Patches = "patches",
        Particles = "particles",
        Remeshing = "remeshing",
        Beside10k = "beside 10,000",
        Beside100k = "beside 100,000",
    }
}

impl Name {
    /// The sizes of a collection. The other shapes have their own.
    pub fn sizes(self, recipe: Recipe) -> Option<Sizes> {
        let rows = |count, lengths| Sizes { kind: Kind::Rows, count: recipe.scaled(count), lengths };
        Some(match self {
            Self::Matrix => Sizes { kind: Kind::Rows, count: 6, lengths: 10..=10 },
            Self::Rows100 => rows(100, 8..=256),
            Self::Rows1k => rows(1_000, 8..=256),
            Self::Rows10k => rows(10_000, 8..=256),
            Self::Rows100k => rows(100_000, 8..=256),
            Self::Nodes => Sizes { kind: Kind::Nodes, ..rows(500_000, 3..=7) },
            Self::Cells => rows(100_000, 8..=120),
            Self::Flat => {
                Sizes { kind: Kind::Rows, count: 16, lengths: recipe.scaled(8 << 20)..=recipe.scaled(8 << 20) }
            }
            Self::Remeshing => rows(20_000, 64..=512),
            Self::Beside10k => rows(10_000, 2..=9),
            Self::Beside100k => rows(100_000, 2..=9),
            _ => return None,
        })
    }

    pub fn is_growth(self) -> bool {
        matches!(self, Self::Beside10k | Self::Beside100k)
    }

    /// Whether the whole graph is moved, by deepmap and by hand.
    pub fn has_transfers(self) -> bool {
        self < Self::Remeshing
    }
}

labelled! {
    /// A language, with containers or with raw pointers.
    Frontend {
        Rust = "Rust",
        Cpp = "C++",
        Fortran = "Fortran",
        RustRaw = "Rust, raw",
        C = "C",
        CppRaw = "C++, raw",
        FortranRaw = "Fortran, pointers",
    }
}

impl Frontend {
    pub fn has_raw_pointers(self) -> bool {
        self >= Self::RustRaw
    }

    /// The file name of its library. Rust needs none.
    pub fn library(self) -> Option<String> {
        let name = self.to_possible_value().filter(|_| !matches!(self, Self::Rust | Self::RustRaw))?;
        Some(format!("libbench-{}.so", name.get_name()))
    }
}

labelled! {
    Condition {
        /// Device memory, and a heap in the order of the walk
        Plain = "plain",
        /// Blocks in a random order, with freed ones in between
        Shuffled = "shuffled heap",
        /// DEEPMAP_MEMORY=managed
        Managed = "managed memory",
        /// DEEPMAP_CHECK=1
        Checked = "checker on",
        /// Registered with GCC's OpenACC runtime, beside GCC's own data routines
        Openacc = "OpenACC",
    }
}

impl Condition {
    pub fn heap(self) -> Heap {
        if self == Self::Shuffled { Heap::Shuffled } else { Heap::Ordered }
    }

    /// deepmap's variables, whatever the run's own environment says.
    pub fn environment(self) -> [(&'static str, &'static str); 2] {
        [
            ("DEEPMAP_MEMORY", if self == Self::Managed { "managed" } else { "device" }),
            ("DEEPMAP_CHECK", if self == Self::Checked { "1" } else { "0" }),
        ]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Case {
    pub condition: Condition,
    pub cores: usize,
    pub shape: Name,
    pub frontend: Frontend,
}

impl Case {
    /// Whether one process can time both cases.
    pub fn shares_process_with(self, other: Self) -> bool {
        let process = |case: Self| (case.frontend, case.cores, case.condition.environment());
        process(self) == process(other)
    }

    pub fn hand_written_sides(self) -> Vec<Side> {
        let sides = [
            (Side::Serial, true),
            (Side::Threaded, self.cores > 1),
            (Side::Overlapped, self.cores > 1 && self.frontend == Frontend::Rust && self.shape <= Name::Flat),
            (Side::Bus, self.frontend == Frontend::Rust),
        ];
        sides.into_iter().filter(|(_, applies)| *applies && self.shape.has_transfers()).map(|(side, _)| side).collect()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} from {} on {}", self.shape, self.frontend, cores(self.cores))?;
        if self.condition == Condition::Plain { Ok(()) } else { write!(formatter, ", {}", self.condition) }
    }
}

pub fn cores(count: usize) -> String {
    if count == 1 { "1 core".into() } else { format!("{count} cores") }
}

/// Every case, in the order of a run. 100,000 rows come first in each process, for its first copyin.
fn all_cases() -> Vec<Case> {
    use {Condition::*, Frontend::*, Name::*};
    let collections = [Rows100k, Rows100, Rows1k, Rows10k, Nodes, Cells];
    let others = [Matrix, Flat, List, Tree, Sharing, Mesh, Network, Patches, Particles, Remeshing];
    let table: [(&[Frontend], usize, Condition, &[Name]); 11] = [
        (&[Rust], USUAL_CORES, Plain, &collections),
        (&[Rust], USUAL_CORES, Plain, &others),
        (&[Rust], USUAL_CORES, Plain, &[Beside10k, Beside100k]),
        (&[Rust], USUAL_CORES, Shuffled, &[Rows100k, Nodes, List, Tree]),
        (&[Cpp, Fortran, RustRaw, C, CppRaw, FortranRaw], USUAL_CORES, Plain, &collections),
        (&[Rust], 1, Plain, &[Rows100k, Rows1k, Nodes, Tree]),
        (&[Cpp, Fortran, C], 1, Plain, &[Nodes]),
        (&[Rust], MANY_CORES, Plain, &[Rows100k, Rows1k, Nodes, Tree]),
        (&[Rust], USUAL_CORES, Checked, &[Beside10k, Beside100k]),
        (&[Rust], USUAL_CORES, Managed, &[Matrix, Rows1k]),
        (&[CppRaw], USUAL_CORES, Openacc, &[Matrix, Flat, Rows100k]),
    ];
    let mut cases = Vec::new();
    for (frontends, cores, condition, shapes) in table {
        for &frontend in frontends {
            cases.extend(shapes.iter().map(|&shape| Case { condition, cores, shape, frontend }));
        }
    }
    cases
}

#[derive(Args)]
pub struct Plan {
    /// The shapes to time [default: all]
    shapes: Vec<Name>,
    /// The languages to time them from [default: all that are built]
    #[arg(long, value_delimiter = ',')]
    from: Vec<Frontend>,
    /// The conditions to time them under [default: all]
    #[arg(long, value_delimiter = ',')]
    conditions: Vec<Condition>,
    /// Times every chosen case on each of these numbers of cores [default: 8, and some cases on 1 and 16]
    #[arg(long, value_delimiter = ',')]
    cores: Vec<NonZeroUsize>,
    /// Times only Rust, on 8 cores and in plain conditions, on the shapes that have a target for their speed
    #[arg(long)]
    quick: bool,
    /// Leaves out the baseline
    #[arg(long)]
    pub no_baseline: bool,
    /// Multiplies the size of every shape but the matrix
    #[arg(long, default_value_t = 1.0, value_parser = scale)]
    pub scale: f64,
    /// Decides the sizes of blocks, and the order of a shuffled heap
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// The turns that each side of a case gets. Quick cases get up to three times as many, and slow ones one fewer
    #[arg(long, default_value = "3")]
    pub turns: NonZeroUsize,
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| *scale > 0.0 && *scale <= 10.0).ok_or("give a number above 0, and up to 10")
}

impl Plan {
    /// The cores of most cases, on a machine that allows this many.
    pub fn usual_cores(&self, allowed: usize) -> usize {
        self.cores.first().map_or(USUAL_CORES, |cores| cores.get()).min(allowed)
    }

    /// The chosen cases, none with more cores than are allowed.
    pub fn cases(&self, allowed: usize) -> Vec<Case> {
        let chosen: Vec<_> = all_cases().into_iter().filter(|case| self.has(*case)).collect();
        let on = |cores: NonZeroUsize| chosen.iter().map(move |case| Case { cores: cores.get(), ..*case });
        let wanted =
            if self.cores.is_empty() { chosen.clone() } else { self.cores.iter().copied().flat_map(on).collect() };
        let mut cases = Vec::new();
        for case in wanted.into_iter().map(|case| Case { cores: case.cores.min(allowed), ..case }) {
            if !cases.contains(&case) {
                cases.push(case);
            }
        }
        cases
    }

    fn has(&self, case: Case) -> bool {
        fn allows<T: PartialEq>(chosen: &[T], value: T) -> bool {
            chosen.is_empty() || chosen.contains(&value)
        }
        let is_quick = (case.frontend, case.cores, case.condition) == (Frontend::Rust, USUAL_CORES, Condition::Plain)
            && (Name::Rows100..=Name::Mesh).contains(&case.shape);
        allows(&self.shapes, case.shape)
            && allows(&self.from, case.frontend)
            && allows(&self.conditions, case.condition)
            && (is_quick || !self.quick)
    }
}
