//! Refuses an alignment that a description asks for and that placing cannot give: a block never moves, an array inside
//! another keeps its offset, and a shared block stays where the host has it.

use super::Change;
use crate::{
    ErrorKind,
    describe::{Flow, Object},
    error::{Failure, Outcome},
    table::{BlockId, Status, Table},
};

impl Change<'_> {
    /// Checks the objects that are not simply a new block of their own. `shared` are the new blocks that are shared.
    pub(super) fn require_alignments(&self, table: &Table, shared: &[BlockId]) -> Outcome<()> {
        for block in shared.iter().map(|&id| &table[id]) {
            let object = Object { flow: block.unplaced_flow(), ..block.object() };
            require(&object, block.host.0, "it is used in place. Allocate it with that alignment")?;
        }
        let groups = &self.plan.groups;
        let asking = groups.groups.iter().filter(|group| group.extent.flow.intersects(Flow::ASKED));
        // The starts are wherever the call finds them.
        let members = asking.flat_map(|group| groups.members(group));
        for member in members.filter(|&member| member >= self.plan.scope.starts.len()) {
            let (object, id) = (self.plan.survey.object(member), self.homes[member]);
            let (block, offset) = (&table[id], table[id].offset_of(&object).unwrap_or_default());
            // A new block will start at a multiple of all that is asked of it.
            let is_fixed = !self.new.contains(&id.index()) || block.status.contains(Status::SHARED);
            let address = if is_fixed { block.device.0 + offset } else { offset };
            // One object in an array has all that its type needs.
            if offset == 0 && (object.count > 1 || object.device_bytes() == block.device_bytes()) {
                let why = "it is on the device already. Ask for the alignment in every member that leads to it, or \
                           map this graph first";
                require(&object, address, why)?;
            } else if object.count > 1 {
                let why = "it keeps its place inside a larger array. Pad the parts of that array, or make this a view";
                require(&object, address, why)?;
            }
        }
        Ok(())
    }
}

fn require(object: &Object, address: usize, why: &str) -> Outcome<()> {
    let asked = object.flow.asked_alignment();
    if address.is_multiple_of(asked) {
        return Ok(());
    }
    let found = 1_usize << address.trailing_zeros();
    let reason = format!("its description asks for an alignment of {asked}, but it has only {found}, since {why}");
    Err(Failure::of(*object, ErrorKind::Description(reason)))
}
