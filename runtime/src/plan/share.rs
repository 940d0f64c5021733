//! Which new blocks lie in managed memory and can be used in place (rule 12).

use rustc_hash::FxHashMap;

use crate::{
    DeviceAddress, ErrorKind, HostAddress,
    backend::Backend,
    describe::{Kind, Mark},
    error::{Failure, Outcome},
    table::{BlockId, Detail, Status, Table},
};

/// CUDA reserves managed address space in aligned units of this size, so one answer of "not managed" holds for a whole
/// unit. Were that ever untrue, a managed block would merely be mirrored.
const MANAGED_GRANULE: usize = 2 << 20;

/// What a mark needs for its host bytes to be right on the device.
enum Needs {
    Nothing,
    Shared(BlockId),
    Mirror,
}

fn needs(table: &Table, mark: Mark) -> Needs {
    match mark.kind() {
        Kind::View | Kind::Constant if table.shares_host_memory => Needs::Nothing,
        Kind::Link | Kind::Elements | Kind::Inner => table.target(mark).map_or(Needs::Mirror, Needs::Shared),
        Kind::View | Kind::Constant => match *table.detail(mark) {
            Detail::View { target: Some(target), .. } => Needs::Shared(target),
            _ => Needs::Mirror,
        },
        _ => Needs::Nothing,
    }
}

/// The first mark of a block that keeps it from being shared.
fn obstacle(table: &Table, id: BlockId) -> Option<Mark> {
    table.marks_of(&table[id]).iter().copied().find(|&mark| match needs(table, mark) {
        Needs::Nothing => false,
        Needs::Shared(target) => !table[target].status.contains(Status::SHARED),
        Needs::Mirror => true,
    })
}

/// Marks as shared those of the new blocks, given in address order, that can be, and returns them.
pub(super) fn decide(table: &mut Table, backend: &dyn Backend, mut ids: &[BlockId]) -> Vec<BlockId> {
    let mut candidates = Vec::new();
    if table.shares_host_memory {
        candidates.extend(std::mem::take(&mut ids).iter().filter(|&&id| table[id].element.codec.is_none()));
    }
    while let Some(&first) = ids.first() {
        let address = table[first].host;
        let allocation = backend.managed_allocation(address);
        let granule_end = HostAddress((address.0 | (MANAGED_GRANULE - 1)).saturating_add(1));
        let end = allocation.as_ref().map_or(granule_end, |allocation| allocation.end);
        let answered = ids.split_off(..ids.partition_point(|&id| table[id].host < end).max(1)).expect("it is a prefix");
        if allocation.is_some() {
            let fits = |&&id: &&BlockId| table[id].element.codec.is_none() && table[id].host_range().end <= end;
            candidates.extend(answered.iter().filter(fits));
        }
    }
    candidates.iter().for_each(|&id: &BlockId| table[id].status |= Status::SHARED);

    // A block that must be mirrored takes with it all that lead to it.
    let mut mirrored: Vec<_> = candidates.iter().copied().filter(|&id| obstacle(table, id).is_some()).collect();
    let mut holders = FxHashMap::<BlockId, Vec<BlockId>>::default();
    for &holder in if mirrored.is_empty() { &[][..] } else { &candidates } {
        for &mark in table.marks_of(&table[holder]) {
            if let Needs::Shared(target) = needs(table, mark) {
                holders.entry(target).or_default().push(holder);
            }
        }
    }
    while let Some(id) = mirrored.pop() {
        table[id].status -= Status::SHARED;
        mirrored.extend(holders.remove(&id).into_iter().flatten());
    }
    candidates.retain(|&id| table[id].status.contains(Status::SHARED));
    candidates.iter().for_each(|&id| table[id].device = DeviceAddress(table[id].host.0));
    candidates
}

/// Refuses a change that would make a shared block point out of managed memory: kernels already use its address.
pub(super) fn check(table: &Table, id: BlockId) -> Outcome<()> {
    let Some(mark) = table[id].status.contains(Status::SHARED).then(|| obstacle(table, id)).flatten() else {
        return Ok(());
    };
    let reason = "its parent is used in place in managed memory, and it now leads out of managed memory. \
                  Allocate its target there too, or delete the graph and map it again";
    Err(Failure::at(table[id].object(), mark.offset(), ErrorKind::Description(reason.into())))
}
