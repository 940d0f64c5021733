//! Chooses a device and opens it. The CPU never stands in for a GPU silently.

use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, Once};

use super::cuda::{self, Cuda, Survey};
use super::{Backend, Emulated};
use crate::config::LocalRank;
use crate::{DeviceChoice, OpenError};

/// Which device is meant, once nothing is left to choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    /// The GPU with this number.
    Cuda(usize),
    /// The emulated device with this number.
    Emulated(usize),
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(ordinal) => write!(formatter, "cuda:{ordinal}"),
            Self::Emulated(0) => formatter.write_str("emulated"),
            Self::Emulated(ordinal) => write!(formatter, "emulated:{ordinal}"),
        }
    }
}

/// An open device of either kind.
#[derive(Clone)]
pub(crate) enum Opened {
    Cuda(Arc<Cuda>),
    Emulated(Emulated),
}

impl Opened {
    /// Opens a GPU, or makes a new emulated device.
    pub(crate) fn open(identity: Identity) -> Result<Self, OpenError> {
        Ok(match identity {
            Identity::Cuda(ordinal) => Self::Cuda(Arc::new(Cuda::open(ordinal)?)),
            Identity::Emulated(ordinal) => Self::Emulated(Emulated::numbered(ordinal)),
        })
    }

    pub(crate) fn backend(&self) -> Arc<dyn Backend> {
        match self {
            Self::Cuda(cuda) => cuda.clone(),
            Self::Emulated(emulated) => Arc::new(emulated.clone()),
        }
    }

    pub(crate) fn identity(&self) -> Identity {
        match self {
            Self::Cuda(cuda) => Identity::Cuda(cuda.ordinal()),
            Self::Emulated(emulated) => Identity::Emulated(emulated.ordinal()),
        }
    }
}

/// Decides which device `choice` means on this thread.
pub(crate) fn resolve(choice: DeviceChoice) -> Result<Identity, OpenError> {
    static NOTICE: Once = Once::new();
    let (identity, _) = decide(choice, cuda::survey, LocalRank::from_environment().index)?;
    if choice == DeviceChoice::Auto && matches!(identity, Identity::Emulated(_)) {
        let notice = b"deepmap: no NVIDIA driver is installed, so the device is emulated on the CPU\n";
        NOTICE.call_once(|| io::stderr().write_all(notice).unwrap_or_default());
    }
    Ok(identity)
}

/// The device, and why it is that one.
pub(super) fn decide(
    choice: DeviceChoice,
    survey: impl FnOnce() -> Result<Survey, OpenError>,
    local_rank: usize,
) -> Result<(Identity, &'static str), OpenError> {
    const NAMED: &str = "it was asked for by name";
    if choice == DeviceChoice::Emulated {
        return Ok((Identity::Emulated(0), NAMED));
    }
    match (choice, survey()) {
        (DeviceChoice::Auto, Err(OpenError::NoDriver)) => Ok((Identity::Emulated(0), "no NVIDIA driver is installed")),
        (_, Err(error)) => Err(error),
        (_, Ok(Survey { count: 0, .. })) => Err(OpenError::NoDevice),
        (DeviceChoice::CudaOrdinal(ordinal), Ok(Survey { count, .. })) => (ordinal < count)
            .then_some((Identity::Cuda(ordinal), NAMED))
            .ok_or(OpenError::NoSuchDevice { ordinal, count }),
        (_, Ok(Survey { current: Some(ordinal), .. })) => Ok((Identity::Cuda(ordinal), "its context is current")),
        (_, Ok(Survey { count: 1, .. })) => Ok((Identity::Cuda(0), "it is the only GPU")),
        _ if local_rank == 0 => {
            Ok((Identity::Cuda(0), "it is the first GPU, and no context or MPI rank points to another"))
        }
        (_, Ok(Survey { count, .. })) => {
            Ok((Identity::Cuda(local_rank % count), "the MPI ranks of a node take its GPUs in turn"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DeviceChoice::{Auto, Cuda, CudaOrdinal, Emulated};
    use super::*;

    fn decide(
        choice: DeviceChoice,
        survey: impl FnOnce() -> Result<Survey, OpenError>,
        rank: usize,
    ) -> Result<Identity, OpenError> {
        super::decide(choice, survey, rank).map(|(identity, _)| identity)
    }

    fn gpus(count: usize, current: Option<usize>) -> impl FnOnce() -> Result<Survey, OpenError> {
        move || Ok(Survey { count, current })
    }

    #[test]
    fn only_auto_without_a_driver_falls_back_to_the_cpu() {
        assert_eq!(decide(Auto, || Err(OpenError::NoDriver), 0), Ok(Identity::Emulated(0)));
        for choice in [Cuda, CudaOrdinal(0)] {
            assert_eq!(decide(choice, || Err(OpenError::NoDriver), 0), Err(OpenError::NoDriver));
        }
        let broken = OpenError::DriverFailed { reason: "version mismatch".to_owned() };
        for choice in [Auto, Cuda, CudaOrdinal(0)] {
            assert_eq!(decide(choice, || Err(broken.clone()), 0), Err(broken.clone()));
            assert_eq!(decide(choice, gpus(0, None), 0), Err(OpenError::NoDevice));
        }
    }

    #[test]
    fn asking_for_the_emulated_device_leaves_the_driver_alone() {
        assert_eq!(decide(Emulated, || panic!("the driver was loaded"), 3), Ok(Identity::Emulated(0)));
    }

    #[test]
    fn a_number_wins_over_the_current_context_and_that_over_the_rank() {
        assert_eq!(decide(CudaOrdinal(3), gpus(4, Some(2)), 5), Ok(Identity::Cuda(3)));
        assert_eq!(decide(CudaOrdinal(4), gpus(4, None), 0), Err(OpenError::NoSuchDevice { ordinal: 4, count: 4 }));
        for choice in [Auto, Cuda] {
            assert_eq!(decide(choice, gpus(4, Some(2)), 5), Ok(Identity::Cuda(2)));
            assert_eq!(decide(choice, gpus(4, None), 5), Ok(Identity::Cuda(1)));
        }
    }
}
