//! The choices that are made when a device is opened, and the environment variables that make them.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::{env, thread};

use crate::{Checking, Printable, backend::Memory};

/// More workers than this gather no faster than the link carries.
const MOST_WORKERS: usize = 16;

const DEVICE: &str = "DEEPMAP_DEVICE";
const MEMORY: &str = "DEEPMAP_MEMORY";
const THREADS: &str = "DEEPMAP_THREADS";
const LOG: &str = "DEEPMAP_LOG";
const TRACE: &str = "DEEPMAP_TRACE";
const CHECK: &str = "DEEPMAP_CHECK";

/// Where launchers put a process's rank. The innermost comes first, as for [`LocalRank`].
const RANKS: [&str; 7] = [
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMI_RANK",
    "FLUX_TASK_RANK",
    "PALS_RANKID",
    "PMIX_RANK",
    "SLURM_PROCID",
];

/// Which device to open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// As `Cuda`, but the emulated device if no NVIDIA driver is installed.
    #[default]
    Auto,
    /// The GPU whose context is current on this thread, else the one for this MPI rank, else the first.
    Cuda,
    /// The GPU with this number.
    CudaOrdinal(usize),
    /// The emulated device, which needs no GPU.
    Emulated,
}

/// How to open a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Which device. `DEEPMAP_DEVICE` sets it.
    pub device: DeviceChoice,
    /// Where mirrors live. `DEEPMAP_MEMORY` sets it.
    pub memory: Memory,
    /// The most workers to use. `DEEPMAP_THREADS` sets it.
    pub threads: Option<NonZeroUsize>,
    /// The most bytes of released device memory to keep for reuse. By default, a quarter of what is free at opening.
    pub cache_limit: Option<usize>,
    /// The size of each chunk of pinned staging memory. By default, 2 MiB.
    pub chunk_bytes: usize,
    /// Whether each operation prints a line on stderr. `DEEPMAP_LOG` sets it.
    pub log: bool,
    /// The file to write a trace to, in whose name `%r` stands for the rank. `DEEPMAP_TRACE` sets it.
    pub trace: Option<PathBuf>,
    /// How much the checker does. `DEEPMAP_CHECK` sets it.
    pub check: Checking,
    /// The MPI rank that events carry. The launcher's variables set it.
    pub rank: usize,
}

/// Why a device could not be opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// A setting has a value that means nothing.
    #[error("{variable} cannot be {value:?}: use {choices}")]
    UnknownValue {
        /// The setting's environment variable.
        variable: &'static str,
        /// The value that was given.
        value: String,
        /// The values that there are.
        choices: &'static str,
    },
    /// The trace file cannot be written.
    #[error("the trace {} cannot be written: {reason}. Give DEEPMAP_TRACE the name of another file", Printable(.path.display()))]
    Trace {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        reason: String,
    },
    /// A GPU was asked for, and no NVIDIA driver is installed.
    #[error("no NVIDIA driver is installed. Install one, or set DEEPMAP_DEVICE=emulated to run without a GPU")]
    NoDriver,
    /// The driver is installed and does not work.
    #[error("the NVIDIA driver does not work: {reason}. Set DEEPMAP_DEVICE=emulated to run without a GPU")]
    DriverFailed {
        /// What went wrong.
        reason: String,
    },
    /// The driver works and shows no GPU.
    #[error(
        "the NVIDIA driver shows no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES, \
         or set DEEPMAP_DEVICE=emulated to run without one"
    )]
    NoDevice,
    /// The driver shows fewer GPUs than the number that was asked for.
    #[error("there is no cuda:{ordinal}: the driver shows {count} GPU(s), numbered from 0")]
    NoSuchDevice {
        /// The number that was asked for.
        ordinal: usize,
        /// How many GPUs there are.
        count: usize,
    },
    /// The program's context is not the one that deepmap and the CUDA runtime use.
    #[error("the context is not the primary context of cuda:{ordinal}. Use the one from CudaContext::new({ordinal})")]
    NotPrimary {
        /// The number of the context's GPU.
        ordinal: usize,
    },
}

impl Default for Config {
    fn default() -> Self {
        Self {
            device: DeviceChoice::Auto,
            memory: Memory::Device,
            threads: None,
            cache_limit: None,
            chunk_bytes: 2 << 20,
            log: false,
            trace: None,
            check: Checking::Off,
            rank: 0,
        }
    }
}

impl Config {
    /// The defaults, changed by the `DEEPMAP_` variables.
    pub fn from_environment() -> Result<Self, OpenError> {
        // A file's name is kept as it is, whatever its encoding.
        let trace = env::var_os(TRACE).filter(|name| !name.is_empty()).map(PathBuf::from);
        Ok(Self { trace, ..Self::from_variables(&variable)? })
    }

    fn from_variables(variable: Variables<'_>) -> Result<Self, OpenError> {
        let threads = |value: String| value.parse().map_err(|_| unknown(THREADS, &value, "a whole number from 1 up"));
        Ok(Self {
            device: variable(DEVICE).map_or(Ok(DeviceChoice::default()), |value| value.parse())?,
            memory: variable(MEMORY).map_or(Ok(Memory::default()), |value| value.parse())?,
            threads: variable(THREADS).map(threads).transpose()?,
            log: match variable(LOG).as_deref() {
                None | Some("0") => false,
                Some("1") => true,
                Some(value) => return Err(unknown(LOG, value, "0 or 1")),
            },
            check: variable(CHECK).map_or(Ok(Checking::default()), |value| value.parse())?,
            rank: RANKS.into_iter().find_map(|name| variable(name)?.parse().ok()).unwrap_or(0),
            ..Self::default()
        })
    }
}

impl FromStr for DeviceChoice {
    type Err = OpenError;

    fn from_str(value: &str) -> Result<Self, OpenError> {
        match value.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cuda" => Ok(Self::Cuda),
            "emulated" => Ok(Self::Emulated),
            other => match other.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(ordinal)) => Ok(Self::CudaOrdinal(ordinal)),
                _ => Err(unknown(DEVICE, value, "auto, cuda, cuda:N or emulated")),
            },
        }
    }
}

impl FromStr for Memory {
    type Err = OpenError;

    fn from_str(value: &str) -> Result<Self, OpenError> {
        match value.to_ascii_lowercase().as_str() {
            "device" => Ok(Self::Device),
            "managed" => Ok(Self::Managed),
            _ => Err(unknown(MEMORY, value, "device or managed")),
        }
    }
}

impl FromStr for Checking {
    type Err = OpenError;

    fn from_str(value: &str) -> Result<Self, OpenError> {
        match value.to_ascii_lowercase().as_str() {
            "0" => Ok(Self::Off),
            "1" => Ok(Self::Report),
            "strict" => Ok(Self::Strict),
            _ => Err(unknown(CHECK, value, "0, 1 or strict")),
        }
    }
}

fn unknown(variable: &'static str, value: &str, choices: &'static str) -> OpenError {
    OpenError::UnknownValue { variable, value: value.to_owned(), choices }
}

/// The environment, or a test's stand-in for it.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The value of an environment variable, without surrounding space. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// This process's place among the MPI ranks of its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LocalRank {
    pub(crate) index: usize,
    count: usize,
}

impl LocalRank {
    pub(crate) fn from_environment() -> Self {
        Self::from_variables(&variable)
    }

    /// A launcher that is started inside another's job inherits its variables, so the innermost comes first: an MPI's own
    /// runs inside any resource manager, and Flux inside PALS or Slurm.
    fn from_variables(variable: Variables<'_>) -> Self {
        let number = |name| variable(name)?.parse::<usize>().ok();
        let launcher = |index, count| Some((number(index)?, number(count)));
        let slurm_count = || slurm_tasks(&variable("SLURM_STEP_TASKS_PER_NODE")?, number("SLURM_NODEID")?);
        // Flux gives no count for the node, and spreads tasks evenly by default.
        let flux_count = || Some(number("FLUX_JOB_SIZE")?.div_ceil(number("FLUX_JOB_NNODES")?.max(1)));
        let (index, count) = launcher("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE")
            .or_else(|| launcher("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"))
            .or_else(|| launcher("MPI_LOCALRANKID", "MPI_LOCALNRANKS"))
            .or_else(|| Some((number("FLUX_TASK_LOCAL_ID")?, flux_count())))
            .or_else(|| launcher("PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"))
            .or_else(|| launcher("PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"))
            .or_else(|| Some((number("SLURM_LOCALID")?, slurm_count())))
            .unwrap_or_default();
        Self { index, count: count.unwrap_or(1).max(1) }
    }
}

/// Reads one node's entry in Slurm's list of task counts, where `2(x3),1` stands for 2, 2, 2, 1.
fn slurm_tasks(list: &str, mut node: usize) -> Option<usize> {
    for entry in list.split(',') {
        let (tasks, nodes) = entry.trim_end_matches(')').split_once("(x").unwrap_or((entry, "1"));
        match node.checked_sub(nodes.parse().ok()?) {
            Some(later) => node = later,
            None => return tasks.parse().ok(),
        }
    }
    None
}

/// How many threads may work on a transfer.
pub(crate) fn worker_count(config: &Config) -> usize {
    let allowed = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    // SAFETY: `sysconf` takes any name and touches no memory of ours.
    let online = usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(allowed);
    share_of_cores(config, allowed, online, LocalRank::from_environment().count)
}

/// A rank that is bound to its own cores is allowed no more than its share of the node, so the share only limits
/// ranks that run on the same cores.
fn share_of_cores(config: &Config, allowed: usize, online: usize, ranks: usize) -> usize {
    let wanted = config.threads.map_or(MOST_WORKERS, NonZeroUsize::get);
    wanted.min(allowed).min(online / ranks).clamp(1, MOST_WORKERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(pairs: &[(&str, &str)]) -> impl Fn(&str) -> Option<String> {
        move |name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
    }

    #[test]
    fn values_ignore_letter_case() {
        let config = Config::from_variables(&environment(&[(DEVICE, "CUDA:2"), (MEMORY, "Managed"), (THREADS, "3")]));
        let Config { device, memory, threads, .. } = config.unwrap();
        assert_eq!((device, memory, threads), (DeviceChoice::CudaOrdinal(2), Memory::Managed, NonZeroUsize::new(3)));
        let choices = [DeviceChoice::Auto, DeviceChoice::Cuda, DeviceChoice::Emulated];
        assert_eq!(["Auto", "cuda", "EMULATED"].map(str::parse), choices.map(Ok));
    }

    #[test]
    fn unset_variables_leave_the_defaults() {
        let Config { device, memory, threads, .. } = Config::from_variables(&environment(&[])).unwrap();
        assert_eq!((device, memory, threads), (DeviceChoice::Auto, Memory::Device, None));
    }

    #[test]
    fn an_unknown_value_lists_the_choices() {
        let error = |pair| Config::from_variables(&environment(&[pair])).unwrap_err().to_string();
        for value in ["GPU", "cuda:", "cuda:-1"] {
            let expected = format!("DEEPMAP_DEVICE cannot be \"{value}\": use auto, cuda, cuda:N or emulated");
            assert_eq!(error((DEVICE, value)), expected);
        }
        assert_eq!(error((MEMORY, "host")), "DEEPMAP_MEMORY cannot be \"host\": use device or managed");
        assert_eq!(error((CHECK, "yes")), "DEEPMAP_CHECK cannot be \"yes\": use 0, 1 or strict");
        assert_eq!(error((LOG, "2")), "DEEPMAP_LOG cannot be \"2\": use 0 or 1");
        assert_eq!(error((THREADS, "0")), "DEEPMAP_THREADS cannot be \"0\": use a whole number from 1 up");
    }

    #[test]
    fn each_launcher_gives_the_local_rank() {
        let rank = |pairs: &[_]| LocalRank::from_variables(&environment(pairs));
        let slurm = [("SLURM_LOCALID", "1"), ("SLURM_NODEID", "3"), ("SLURM_STEP_TASKS_PER_NODE", "8(x3),4,2")];
        let open_mpi = [("OMPI_COMM_WORLD_LOCAL_RANK", "2"), ("OMPI_COMM_WORLD_LOCAL_SIZE", "6")];
        assert_eq!(rank(&[]), LocalRank { index: 0, count: 1 });
        assert_eq!(rank(&slurm), LocalRank { index: 1, count: 4 });
        assert_eq!(rank(&[&slurm[..], &open_mpi].concat()), LocalRank { index: 2, count: 6 });
        assert_eq!(rank(&[("MPI_LOCALRANKID", "3"), ("MPI_LOCALNRANKS", "5")]), LocalRank { index: 3, count: 5 });
        assert_eq!([2, 4, 5].map(|node| slurm_tasks("8(x3),4,2", node)), [Some(8), Some(2), None]);
    }

    #[test]
    fn pals_and_flux_give_both_ranks_also_inside_another_job() {
        let place = |pairs: &[_]| {
            let LocalRank { index, count } = LocalRank::from_variables(&environment(pairs));
            (Config::from_variables(&environment(pairs)).unwrap().rank, index, count)
        };
        let slurm = [("SLURM_PROCID", "1"), ("SLURM_LOCALID", "0")];
        let pals = [("PALS_RANKID", "6"), ("PALS_LOCAL_RANKID", "2"), ("PALS_LOCAL_SIZE", "4")];
        let flux =
            [("FLUX_TASK_RANK", "9"), ("FLUX_TASK_LOCAL_ID", "3"), ("FLUX_JOB_SIZE", "11"), ("FLUX_JOB_NNODES", "2")];
        assert_eq!(place(&[&slurm[..], &pals].concat()), (6, 2, 4));
        assert_eq!(place(&[&slurm[..], &pals, &flux].concat()), (9, 3, 6));
        assert_eq!(place(&[("PMI_RANK", "5"), ("PMI_LOCAL_RANK", "1"), ("PMI_LOCAL_SIZE", "2")]), (5, 1, 2));
    }

    #[test]
    fn workers_stay_within_the_cores_that_are_ours() {
        let any = Config::default();
        assert_eq!(share_of_cores(&any, 64, 64, 1), 16, "one process");
        assert_eq!(share_of_cores(&any, 32, 32, 8), 4, "unbound ranks");
        assert_eq!(share_of_cores(&any, 4, 32, 8), 4, "ranks bound to their own cores");
        assert_eq!(share_of_cores(&any, 16, 32, 8), 4, "ranks bound to a socket");
        assert_eq!(share_of_cores(&any, 2, 2, 8), 1, "more ranks than cores");
        let three = Config { threads: NonZeroUsize::new(3), ..any };
        assert_eq!([8, 2].map(|allowed| share_of_cores(&three, allowed, 8, 1)), [3, 2]);
    }
}
