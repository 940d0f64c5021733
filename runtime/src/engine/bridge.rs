//! Joins a device to the program's OpenACC or OpenMP runtime: one GPU for both, and no copy that undoes a loop's work.
//!
//! A program may ignore a failed set-up, as C programs do. Its loops and deepmap would then work on different copies, so
//! a refusal is final: every later call that could move data repeats it.

use std::{
    io::{self, Write},
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{Engine, Operation, bridge_registry::Registry};
use crate::{
    DeviceAddress, DeviceChoice, HostAddress, Origin, Result,
    backend::{Binding, Identity},
    error::{Failure, Outcome},
    transfer::Order,
};

/// Where a region of the program has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loops {
    /// On the CPU, in the host's own memory.
    OnHost,
    /// On a GPU.
    OnGpu,
    /// On the CPU, in memory of its own. Such a runtime emulates a device, and suits the emulated device.
    OnEmulator,
}

/// The routines of a directive runtime. They act on the calling thread's device, and none may call deepmap.
pub trait DirectiveRuntime: Send + Sync {
    /// "OpenACC" or "OpenMP".
    fn name(&self) -> &str;

    /// How many GPUs it can use, or `None` if the caller was compiled without its directives.
    fn device_count(&self) -> Option<usize>;

    /// The number of the GPU that this thread's regions go to, if they go to one. This starts nothing.
    fn device(&self) -> Option<usize>;

    /// Starts a GPU, and sends this thread's regions to it.
    fn start(&self, device: usize);

    /// Runs a region.
    fn probe(&self) -> Loops;

    /// Waits for its asynchronous work.
    fn wait(&self);

    /// Whether it has a mapping for the byte at `address`.
    fn is_present(&self, address: HostAddress) -> bool;

    /// Makes `device` its copy of `host`, and says whether that worked. It copies nothing.
    fn register(&self, host: Range<HostAddress>, device: DeviceAddress) -> bool;

    /// Undoes `register`. It neither copies nor frees.
    fn unregister(&self, host: HostAddress);

    /// Counts an attachment of the pointer at `location`, which is registered, as its target is.
    fn attach(&self, location: HostAddress);

    /// [`Self::unregister`] for a range in which the runtime may have attached pointers. It frees their counters too.
    fn unregister_holder(&self, host: HostAddress) {
        self.unregister(host);
    }

    /// Whether every directive and data routine is preceded by [`Call::announce`](crate::Call::announce). This is asked
    /// once, after the first probe. If not, every block is registered, and every link attached, as it arrives.
    fn announces(&self) -> bool {
        false
    }

    /// Where the program's static variables lie, which a runtime may map with no directive to announce.
    fn static_data(&self) -> Vec<Range<HostAddress>> {
        Vec::new()
    }
}

/// What a device knows about the program's directive loops.
pub(crate) struct Bridge {
    choice: DeviceChoice,
    joined: OnceLock<Joined>,
    refusal: OnceLock<String>,
}

struct Joined {
    runtime: Arc<dyn DirectiveRuntime>,
    /// The runtime's number for our device, unless loops run on the host.
    device: Option<usize>,
}

impl Bridge {
    pub(super) fn new(choice: DeviceChoice) -> Arc<Self> {
        Arc::new(Self { choice, joined: OnceLock::new(), refusal: OnceLock::new() })
    }

    /// Waits for the runtime's asynchronous work. OpenMP may run other tasks meanwhile, so no lock may be held.
    #[inline]
    pub(crate) fn wait(&self) -> Outcome<()> {
        if let Some(reason) = self.refusal.get() {
            return Err(Failure::invalid(format!("nothing was done, because {reason}")));
        }
        self.joined.get().map_or(Ok(()), Joined::wait)
    }

    pub(super) fn refuse(&self, reason: String) -> Failure {
        self.refusal.get_or_init(|| reason.clone());
        Failure::invalid(reason)
    }

    /// Refuses a source file whose loops do not run where those of the set-up do.
    pub(crate) fn check(&self, loops: Loops) -> Outcome<()> {
        let Some(Joined { runtime, device }) = self.joined.get() else {
            return Err(Failure::invalid("no directive runtime is in use. Call its set-up first"));
        };
        let (these, others) = match (loops, device) {
            (Loops::OnHost, Some(_)) => ("CPU", "GPU"),
            (Loops::OnGpu | Loops::OnEmulator, None) => ("GPU", "CPU"),
            _ => return self.wait(),
        };
        let name = runtime.name();
        Err(self.refuse(format!(
            "the probed file's {name} loops run on the {these} and the set-up's on the {others}, so one would miss the \
             other's results. Compile every file with the same {name} and offload options"
        )))
    }
}

impl Joined {
    fn wait(&self) -> Outcome<()> {
        self.runtime.wait();
        let Some(ours) = self.device else { return Ok(()) };
        let place = match self.runtime.device() {
            Some(theirs) if theirs == ours => return Ok(()),
            Some(theirs) => format!("device {theirs}"),
            None => "the host".to_owned(),
        };
        Err(Failure::invalid(format!(
            "this thread's {} loops go to {place}, and the data is on device {ours}. Nothing was changed. Choose the \
             device through deepmap, in each thread",
            self.runtime.name()
        )))
    }
}

impl Engine {
    /// Joins the device to `runtime`. If it is joined already, this checks the runtime's probe against the first.
    pub(crate) fn join(&self, origin: Origin, identity: Identity, runtime: &Arc<dyn DirectiveRuntime>) -> Result<()> {
        let loops = self.lock(origin, Order::Blocking, |operation| {
            operation.join(&self.bridge, identity, runtime).map_err(|reason| self.bridge.refuse(reason))
        })?;
        self.bridge.check(loops).map_err(|failure| failure.into_error(origin))
    }
}

impl Operation<'_> {
    fn join(
        &mut self,
        bridge: &Arc<Bridge>,
        identity: Identity,
        runtime: &Arc<dyn DirectiveRuntime>,
    ) -> Result<Loops, String> {
        let (name, Identity::Cuda(number) | Identity::Emulated(number)) = (runtime.name(), identity);
        match bridge.joined.get().map(|joined| joined.runtime.name()) {
            Some(first) if first != name => return Err(format!("{first} is set up already. Use one of the two")),
            None if self.state.table.blocks.live() > 0 => {
                return Err(format!("data was mapped before {name} was set up. Set it up first"));
            }
            _ => {}
        }
        if runtime.device().is_some() {
            let count = runtime.device_count().unwrap_or(0);
            if number >= count {
                return Err(format!("deepmap uses {identity}, and {name} has {count} device(s). Choose one of those"));
            }
            // GCC adopts the context that is current when it starts, and otherwise pays for one of its own.
            let started = self.backend.in_context(Binding::IfNone, &mut || runtime.start(number));
            started.map_err(|fault| fault.to_string())?;
        }
        let loops = runtime.probe();
        if bridge.joined.get().is_some() {
            return Ok(loops);
        }

        match (loops, identity) {
            (Loops::OnHost, _) => self.share_host_memory(bridge.choice, &**runtime)?,
            _ if runtime.device().is_none() => return Err(format!("{name} loops run on no NVIDIA GPU. Choose one")),
            (Loops::OnGpu, Identity::Emulated(_)) => {
                return Err(format!(
                    "{name} loops run on a GPU, which cannot reach the emulated device. Unset DEEPMAP_DEVICE, or send \
                     the loops to the host"
                ));
            }
            (Loops::OnEmulator, Identity::Cuda(_)) => {
                return Err(format!("{name} emulates its device on the CPU. Set DEEPMAP_DEVICE=emulated"));
            }
            _ => self.state.registry = Some(Registry::new(bridge.clone(), runtime.clone())),
        }
        bridge
            .joined
            .get_or_init(|| Joined { runtime: runtime.clone(), device: (loops != Loops::OnHost).then_some(number) });
        Ok(loops)
    }

    /// Loops on the CPU write to the host's data, so that becomes the only copy (rules 11 and 12).
    fn share_host_memory(&mut self, choice: DeviceChoice, runtime: &dyn DirectiveRuntime) -> Result<(), String> {
        let name = runtime.name();
        let reason = match (runtime.device_count(), runtime.device()) {
            (None, _) => format!("the program was compiled without {name}"),
            (Some(0), _) => format!("the {name} runtime finds no GPU, or lacks its plugin for one"),
            (_, None) => format!("the host is {name}'s current device"),
            _ => "the program was compiled without offloading to this GPU".to_owned(),
        };
        let notice = format!("{name} loops run on the CPU, since {reason}");
        if matches!(choice, DeviceChoice::Cuda | DeviceChoice::CudaOrdinal(_)) {
            return Err(format!("{notice}, and a GPU was asked for. Offload the loops, or set DEEPMAP_DEVICE=auto"));
        }
        _ = io::stderr().write_all(format!("deepmap: {notice}; data stays in host memory\n").as_bytes());
        self.state.table.shares_host_memory = true;
        Ok(())
    }
}
