//! Which blocks the directive runtime knows. With no runtime, each hook here is one test of an `Option`.
//!
//! A runtime that [announces](DirectiveRuntime::announces) its directives learns of a block when one first names it, so
//! a graph of any size enters with no registration. Any other runtime learns of every block as it arrives. Either way
//! a block stays registered until it leaves the device, since an open data region of the program's may refer to it.

use std::{ops::Range, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Operation,
    bridge::{Bridge, DirectiveRuntime},
    bridge_clauses::RuntimeRanges,
};
use crate::{
    DeviceAddress, ErrorKind, HostAddress,
    backend::Binding,
    error::{Failure, Outcome},
    intervals,
    plan::Change,
    table::{BlockId, BlockSet, Status, Table},
};

pub(super) struct Registry {
    bridge: Arc<Bridge>,
    pub runtime: Arc<dyn DirectiveRuntime>,
    /// The registered blocks, and the offsets of the pointers that the runtime has attached in each.
    pub blocks: FxHashMap<BlockId, FxHashSet<usize>>,
    pub timing: Timing,
}

/// When blocks are registered.
pub(super) enum Timing {
    /// When a directive names them.
    WhenNamed(RuntimeRanges),
    /// As they arrive. The windows are bytes of blocks, alive on the host, whose pointers this call has to attach.
    OnArrival { windows: Vec<(BlockId, Range<usize>)> },
}

impl Operation<'_> {
    /// Refuses `new` blocks that the runtime has mapped by itself: there would be two device copies.
    pub(super) fn check_registration(&self, new: Range<usize>, leaving: &BlockSet) -> Outcome<()> {
        let Some(registry) = &self.state.registry else { return Ok(()) };
        let table = &self.state.table;
        let suspects = match &registry.timing {
            Timing::WhenNamed(ranges) => ranges.suspects(table, new, &*registry.runtime),
            Timing::OnArrival { .. } => new.into(),
        };
        let leaving = registry.among(leaving).into_iter().map(|id| table[id].host_range());
        let leaving = intervals::union(leaving.map(|range| range.start.0..range.end.0).collect());
        let is_taken = |address: usize| {
            !intervals::contains(&leaving, address) && registry.runtime.is_present(HostAddress(address))
        };
        let has_two_copies = |&id: &BlockId| {
            let range = table[id].host_range();
            keeps_layout(table, id) && (is_taken(range.start.0) || is_taken(range.end.0 - 1))
        };
        let Some(id) = suspects.ids().find(has_two_copies) else { return Ok(()) };
        Err(Failure::of(table[id].object(), ErrorKind::Description(registry.taken())))
    }

    /// Follows a change that is about to be committed.
    pub(super) fn register_change(&mut self, change: &Change<'_>) {
        self.unregister(change.leaving());
        let Some(registry) = &mut self.state.registry else { return };
        if let Timing::OnArrival { windows } = &mut registry.timing {
            windows.extend(change.revised_windows());
            change.new.clone().for_each(|id| registry.arrive(&self.state.table, BlockId::new(id)));
        }
    }

    /// Whether the runtime knows a block's device address.
    pub(super) fn is_registered(&self, id: BlockId) -> bool {
        self.state.registry.as_ref().is_some_and(|registry| registry.blocks.contains_key(&id))
    }

    /// Takes in a block that no plan has made.
    pub(super) fn register_unplanned(&mut self, id: BlockId) {
        let table = &mut self.state.table;
        if table.shares_host_memory {
            table[id].status |= Status::SHARED;
            table[id].device = DeviceAddress(table[id].host.0);
        } else if let Some(registry) = &mut self.state.registry
            && matches!(registry.timing, Timing::OnArrival { .. })
        {
            registry.arrive(table, id);
        }
    }

    /// Withdraws blocks that are leaving, before their storage can be reused.
    pub(super) fn unregister(&mut self, leaving: &BlockSet) {
        let Some(registry) = &mut self.state.registry else { return };
        // Unless it announces its directives, the runtime may have attached a pointer in any block.
        let (is_announced, mut holders) = (matches!(registry.timing, Timing::WhenNamed(_)), Vec::new());
        for id in registry.among(leaving) {
            let host = self.state.table[id].host;
            match registry.blocks.remove(&id) {
                Some(attached) if is_announced && attached.is_empty() => registry.runtime.unregister(host),
                _ => holders.push(host),
            }
        }
        if !holders.is_empty() {
            // GCC gives a thread that has no context its own. With a lost context, only the counters leak.
            let mut unregister = || holders.drain(..).for_each(|host| registry.runtime.unregister_holder(host));
            _ = self.backend.in_context(Binding::Always, &mut unregister);
            holders.into_iter().for_each(|host| registry.runtime.unregister(host));
        }
    }
}

impl Registry {
    pub(super) fn new(bridge: Arc<Bridge>, runtime: Arc<dyn DirectiveRuntime>) -> Self {
        let timing = match runtime.announces() {
            true => Timing::WhenNamed(RuntimeRanges::default()),
            false => Timing::OnArrival { windows: Vec::new() },
        };
        Self { bridge, runtime, blocks: FxHashMap::default(), timing }
    }

    /// Makes a block known to the runtime, unless it is. A failure is final, since loops would use another copy.
    pub(super) fn register(&mut self, table: &Table, id: BlockId) -> Outcome<()> {
        let block = &table[id];
        // The memory that was given to `map_data` may well be the runtime's own mapping of the block.
        let is_the_runtimes = || block.status.contains(Status::BORROWED_STORAGE) && self.runtime.is_present(block.host);
        if self.blocks.contains_key(&id) || !keeps_layout(table, id) || is_the_runtimes() {
            return Ok(());
        }
        if !self.runtime.register(block.host_range(), block.device) {
            let reason = format!("the data at {} could not be registered: {}", block.host, self.taken());
            return Err(self.bridge.refuse(reason));
        }
        self.blocks.insert(id, FxHashSet::default());
        Ok(())
    }

    /// Registers a new block. The call can no longer fail, so the next one reports a refusal.
    fn arrive(&mut self, table: &Table, id: BlockId) {
        if self.register(table, id).is_ok() {
            self.attach_around(table, id);
        }
    }

    fn taken(&self) -> String {
        let name = self.runtime.name();
        format!("{name} has a device copy of its own. Remove the data or declare directive that made it")
    }

    /// The registered blocks of a set, found from whichever of the two is smaller.
    fn among(&self, set: &BlockSet) -> Vec<BlockId> {
        match set.len() < self.blocks.len() {
            true => set.ids().filter(|id| self.blocks.contains_key(id)).collect(),
            false => self.blocks.keys().copied().filter(|&id| set.contains(id)).collect(),
        }
    }
}

/// Whether a directive can use the block's copy. That of a Rust mirror has a layout of its own.
pub(super) fn keeps_layout(table: &Table, id: BlockId) -> bool {
    table[id].element.codec.is_none()
}
