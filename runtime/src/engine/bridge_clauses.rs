//! Answers a directive that is about to run: registers the blocks that its clauses name, and says what they are.
//!
//! Nothing here reads host memory.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Operation,
    bridge::DirectiveRuntime,
    bridge_pointers::{WORD, device_pointer},
    bridge_registry::{Registry, Timing, keeps_layout},
};
use crate::{
    HostAddress,
    describe::Kind,
    error::Outcome,
    table::{BlockId, BlockSet, Table},
};

/// What a clause of a directive, or a routine of its runtime, is about to do with host memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Looks a range up, or copies it if it is present.
    Lookup(Range<HostAddress>),
    /// Maps a range unless it is present.
    Map(Range<HostAddress>),
    /// Attaches the pointer at this address.
    Attach(HostAddress),
    /// Detaches it.
    Detach(HostAddress),
}

/// What deepmap has of an [`Operand`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// None of it.
    Absent,
    /// All of it, and the runtime may go ahead.
    Plain,
    /// All of it, with pointers or other bytes that differ between host and device. The runtime must not copy the
    /// range, or attach or detach the pointer.
    Protected,
    /// One part of it.
    Part,
    /// Several parts, which lie apart on the device.
    Pieces,
}

/// How many questions to the runtime are too few to be worth saving.
const FEW: usize = 64;

/// Where the runtime may have device copies of its own, so that a large entry need not ask it about every block.
#[derive(Default)]
pub(super) struct RuntimeRanges {
    ends: BTreeMap<HostAddress, HostAddress>,
    /// How many there were after the last pruning.
    kept: usize,
}

impl RuntimeRanges {
    /// Those of the `new` blocks that the runtime may have mapped too.
    pub(super) fn suspects(&self, table: &Table, new: Range<usize>, runtime: &dyn DirectiveRuntime) -> BlockSet {
        if new.len() <= self.ends.len() + FEW {
            return new.into();
        }
        let ranges = self.ends.iter().map(|(&start, &end)| start..end).chain(runtime.static_data());
        ranges.flat_map(|range| table.touching(range)).filter(|id| new.contains(&id.index())).collect()
    }

    fn add(&mut self, range: Range<HostAddress>) {
        let end = self.ends.entry(range.start).or_default();
        *end = range.end.max(*end);
    }

    /// Forgets the ranges that the runtime has unmapped since, whenever there are twice as many as before.
    fn prune(&mut self, runtime: &dyn DirectiveRuntime) {
        if self.ends.len() > 2 * self.kept + FEW {
            self.ends.retain(|&start, _| runtime.is_present(start));
            self.kept = self.ends.len();
        }
    }
}

impl Operation<'_> {
    pub(crate) fn announce(&mut self, operands: &[Operand]) -> Outcome<Vec<Coverage>> {
        let Some(registry) = &mut self.state.registry else { return Ok(vec![Coverage::Absent; operands.len()]) };
        if let Timing::WhenNamed(ranges) = &mut registry.timing {
            ranges.prune(&*registry.runtime);
        }
        operands.iter().map(|operand| registry.answer(&self.state.table, operand)).collect()
    }
}

impl Registry {
    fn answer(&mut self, table: &Table, operand: &Operand) -> Outcome<Coverage> {
        match operand {
            Operand::Lookup(range) => self.cover(table, range),
            Operand::Map(range) => {
                let coverage = self.cover(table, range)?;
                if let (Coverage::Absent, Timing::WhenNamed(ranges)) = (coverage, &mut self.timing) {
                    ranges.add(range.clone());
                }
                Ok(coverage)
            }
            &Operand::Attach(location) | &Operand::Detach(location) => {
                let Some(id) = table.block_at(location) else { return Ok(Coverage::Absent) };
                self.register(table, id)?;
                let Some(attached) = self.blocks.get_mut(&id) else { return Ok(Coverage::Absent) };
                let offset = location - table[id].host;
                // A pointer that leads nowhere on the device is the runtime's to attach, and then to detach.
                if matches!(operand, Operand::Attach(_)) && device_pointer(table, id, offset).is_none() {
                    attached.insert(offset);
                }
                let is_the_runtimes = attached.contains(&offset) && device_pointer(table, id, offset).is_none();
                Ok(if is_the_runtimes { Coverage::Plain } else { Coverage::Protected })
            }
        }
    }

    /// Registers the blocks that touch a range.
    fn cover(&mut self, table: &Table, range: &Range<HostAddress>) -> Outcome<Coverage> {
        let mut coverage = Coverage::Absent;
        for id in table.touching(range.clone()).filter(|&id| keeps_layout(table, id)) {
            self.register(table, id)?;
            let block = table[id].host_range();
            coverage = if coverage != Coverage::Absent {
                Coverage::Pieces
            } else if range.start < block.start || block.end < range.end {
                Coverage::Part
            } else if differs_on_device(table, id, &(range.start - block.start..range.end - block.start)) {
                Coverage::Protected
            } else {
                Coverage::Plain
            };
        }
        Ok(coverage)
    }
}

/// Whether a window of a block has bytes that must not cross as they are (rule 4).
fn differs_on_device(table: &Table, id: BlockId, window: &Range<usize>) -> bool {
    let block = &table[id];
    let pointers = block.device + window.start.saturating_sub(WORD - 1)..block.device + window.end;
    table.marks_in(block, window).iter().any(|mark| mark.kind().is_word() || mark.kind() == Kind::Skipped)
        || table.attachments.any_in(pointers)
}
