//! What a run measures. The JSON is these types.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};

use crate::{Result, plan::Case};

/// Declares an enum whose variants have a name for the command line and JSON, and a label for tables.
macro_rules! labelled {
    ($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident = $label:literal,)* }) => {
        $(#[$outer])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(clap::ValueEnum, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "kebab-case")]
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
    /// Who moves the data.
    Side {
        Deepmap = "deepmap",
        /// deepmap at the revision that it is compared with.
        Baseline = "baseline",
        /// The flatten, on one thread.
        Serial = "serial flatten",
        /// The flatten, on all of the case's cores.
        Threaded = "threaded flatten",
        /// The same, with a copy for each chunk.
        Overlapped = "overlapped flatten",
        /// The flatten's copy alone.
        Bus = "bus",
        Gcc = "GCC",
    }
}

labelled! {
    /// Milliseconds, up to `Blocks`.
    Measure {
        Copyin = "copyin",
        UpdateDevice = "update_device",
        UpdateSelf = "update_self",
        Copyout = "copyout",
        Resized1 = "1% resized",
        Resized10 = "10% resized",
        Resized100 = "100% resized",
        /// The first in its process, which has a context but no pool, staging or threads.
        FirstCopyin = "first copyin",
        /// Straight after a copyin.
        FirstUpdateDevice = "first update_device",
        FirstUpdateSelf = "first update_self",
        /// An `update_device` of the whole graph after one block has moved.
        OneMoved = "one moved",
        Delete = "delete",
        /// A links update that finds no change.
        Links = "links",
        OneElement = "one element",
        OneResized = "one resized",
        Deviceptr = "deviceptr",
        /// A copyin and a delete.
        SmallRoot = "small root",
        /// A copyin and a copyout of a small root that shares a present mesh.
        SharingRoot = "sharing root",
        /// For each of many roots.
        QueuedCopyout = "queued copyout",
        Blocks = "blocks",
        FurtherLinks = "further links",
        /// The size of the flattened graph.
        Bytes = "size",
        Bookkeeping = "bookkeeping",
        /// Device memory, as the back end counts it.
        Held = "held",
        /// The same, as the statistics count it.
        Reported = "in the statistics",
    }
}

impl Measure {
    pub const TRANSFERS: [Self; 4] = [Self::Copyin, Self::UpdateDevice, Self::UpdateSelf, Self::Copyout];
    pub const RESIZED: [Self; 3] = [Self::Resized1, Self::Resized10, Self::Resized100];

    pub fn is_time(self) -> bool {
        self < Self::Blocks
    }
}

/// The medians of one turn.
pub type Figures = BTreeMap<Measure, f64>;

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}

/// All turns of one case.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub case: Case,
    pub turns: BTreeMap<Side, BTreeMap<Measure, Vec<f64>>>,
}

impl Outcome {
    pub fn new(case: Case) -> Self {
        Self { case, turns: BTreeMap::new() }
    }

    pub fn add(&mut self, side: Side, figures: Figures) {
        let turns = self.turns.entry(side).or_default();
        figures.into_iter().for_each(|(measure, value)| turns.entry(measure).or_default().push(value));
    }

    pub fn values(&self, side: Side, measure: Measure) -> &[f64] {
        self.turns.get(&side).and_then(|turns| turns.get(&measure)).map_or(&[], Vec::as_slice)
    }

    /// The median of the turns.
    pub fn of(&self, side: Side, measure: Measure) -> Option<f64> {
        median(self.values(side, measure).to_vec())
    }

    pub fn deepmap(&self, measure: Measure) -> Option<f64> {
        self.of(Side::Deepmap, measure)
    }

    /// The flatten's time: with threads where they pay, and else without.
    pub fn flatten(&self, measure: Measure) -> Option<f64> {
        [Side::Serial, Side::Threaded].into_iter().filter_map(|side| self.of(side, measure)).reduce(f64::min)
    }

    /// deepmap's speed as a multiple of the flatten's.
    pub fn times_flatten(&self, measure: Measure) -> Option<f64> {
        Some(self.flatten(measure)? / self.deepmap(measure)?)
    }

    /// deepmap's speed as a multiple of another side's.
    pub fn times(&self, side: Side, measure: Measure) -> Option<f64> {
        Some(self.of(side, measure)? / self.deepmap(measure)?)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub device: String,
    pub is_gpu: bool,
    pub processor: String,
    /// The cores that the machine allows.
    pub cores: usize,
    /// The cores of most cases.
    pub usual_cores: usize,
    pub revision: Option<String>,
    pub baseline: Option<String>,
    pub seed: u64,
    pub scale: f64,
    pub outcomes: Vec<Outcome>,
    /// The cases that gave a wrong result or an error.
    pub failures: Vec<String>,
}

impl Run {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    pub fn outcome(&self, case: Case) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.case == case)
    }

    /// The outcomes of some cases, by shape and then by language.
    pub fn select(&self, is_chosen: impl Fn(Case) -> bool) -> Vec<&Outcome> {
        let mut outcomes: Vec<_> = self.outcomes.iter().filter(|outcome| is_chosen(outcome.case)).collect();
        outcomes.sort_by_key(|outcome| outcome.case);
        outcomes
    }
}
