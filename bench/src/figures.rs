//! What a run measures. The JSON is these types.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};

use crate::{Result, shapes::Name};

/// Declares an enum whose variants have a name for the command line and JSON, and a label for tables.
macro_rules! labelled {
    ($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident = $label:literal,)* }) => {
        $(#[$outer])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(clap::ValueEnum, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name {
            $($(#[$inner])* $variant,)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(match self { $(Self::$variant => $label,)* })
            }
        }
    };
}
pub(crate) use labelled;

labelled! {
    /// The conditions of a measurement.
    Trial {
        /// Every core, and a heap in the order of the walk
        AllCores = "all cores",
        /// One thread
        OneCore = "one core",
        /// Blocks in a random order, with freed ones in between
        Shuffled = "shuffled heap",
        /// A tenth of the blocks
        Tenth = "a tenth of the blocks",
        /// Mirrors in managed memory, at a small size
        Managed = "managed memory",
    }
}

labelled! {
    /// Who moves the data.
    Side {
        Rust = "Rust",
        C = "C",
        Cpp = "C++",
        Fortran = "Fortran",
        /// deepmap from C++, registered with GCC's OpenACC runtime, in the program that times GCC.
        #[serde(alias = "deepmap")]
        Bridge = "C++ with OpenACC",
        /// One pinned copy of as many bytes.
        Link = "link",
        Flatten = "flatten",
        PerBlock = "per block",
        Gcc = "GCC",
    }
}

impl Side {
    pub const LANGUAGES: [Self; 4] = [Self::Rust, Self::C, Self::Cpp, Self::Fortran];
    pub const PEERS: [Self; 3] = [Self::Flatten, Self::PerBlock, Self::Gcc];
}

labelled! {
    Operation {
        /// With no pool, staging or threads yet, but with a context.
        FirstCopyin = "first copyin",
        #[serde(alias = "enter")]
        Copyin = "copyin",
        UpdateDevice = "update_device",
        UpdateSelf = "update_self",
        /// With nothing changed.
        Links = "links",
        /// A links update after one array has moved.
        Moved = "one moved",
        OneMember = "one member",
        /// Straight after a copyin.
        Copyout = "copyout",
        Delete = "delete",
        /// A lookup of the root in the table.
        Deviceptr = "deviceptr",
    }
}

impl Operation {
    /// Those that peers have too.
    pub const TRANSFERS: [Self; 3] = [Self::Copyin, Self::UpdateDevice, Self::UpdateSelf];
}

/// Median milliseconds.
pub type Times = BTreeMap<Operation, f64>;

/// What Rust's first copyin took, and the staging after all operations.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub blocks: usize,
    pub bytes: usize,
    pub driver_copies: usize,
    pub driver_allocations: usize,
    pub bookkeeping_bytes: usize,
    pub staging_bytes: usize,
}

impl Counts {
    pub fn bookkeeping_per_block(self) -> f64 {
        self.bookkeeping_bytes as f64 / self.blocks as f64
    }
}

/// One shape in one trial.
#[derive(Default, Serialize, Deserialize)]
pub struct Case {
    pub counts: Counts,
    pub milliseconds: BTreeMap<Side, Times>,
}

impl Case {
    pub fn time(&self, side: Side, operation: Operation) -> Option<f64> {
        self.milliseconds.get(&side)?.get(&operation).copied()
    }

    /// How many times as fast Rust is as the fastest peer.
    pub fn speedup(&self, operation: Operation) -> Option<f64> {
        let best = Side::PEERS.into_iter().filter_map(|peer| self.time(peer, operation)).reduce(f64::min)?;
        Some(best / self.time(Side::Rust, operation)?)
    }

    pub fn percent_of_link(&self, operation: Operation) -> Option<f64> {
        Some(100.0 * self.time(Side::Link, operation)? / self.time(Side::Rust, operation)?)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Run {
    pub device: String,
    pub is_gpu: bool,
    pub cores: usize,
    pub seed: u64,
    pub scale: f64,
    pub trials: BTreeMap<Trial, BTreeMap<Name, Case>>,
    /// The steps that gave wrong values or an error.
    pub failures: Vec<String>,
}

impl Run {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    pub fn case(&self, trial: Trial, shape: Name) -> Option<&Case> {
        self.trials.get(&trial)?.get(&shape)
    }

    pub fn case_mut(&mut self, trial: Trial, shape: Name) -> &mut Case {
        self.trials.entry(trial).or_default().entry(shape).or_default()
    }

    pub fn cases(&self, trial: Trial) -> impl Iterator<Item = (Name, &Case)> {
        self.trials.get(&trial).into_iter().flatten().map(|(shape, case)| (*shape, case))
    }
}
