//! Which blocks the directive runtime knows. With no runtime, each hook here is one test of an `Option`.
//!
//! A registration costs microseconds, and in GCC more with each one made, so a graph registers only the blocks nearest
//! its root: loops reach the rest through links. A block stays registered until it leaves the device, since an open data
//! region of the program's may refer to it.
//!
//! A clause such as `present(g%u)` attaches the link on entry, and on exit writes the host's pointer over the device's,
//! unless the link has another attachment. So each link between registered blocks is given one.

use std::{ops::Range, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Operation,
    bridge::{Bridge, DirectiveRuntime},
};
use crate::{
    DeviceAddress, ErrorKind, HostAddress,
    backend::Binding,
    describe::{Kind, Mark},
    error::{Failure, Outcome},
    plan::Change,
    table::{BlockId, BlockSet, Detail, Status, Table},
    transfer::Order,
};

/// The most blocks of one graph that a call makes known to a directive runtime, the root included.
pub const REGISTERED_BLOCKS: usize = 1024;

pub(super) struct Registry {
    bridge: Arc<Bridge>,
    runtime: Arc<dyn DirectiveRuntime>,
    /// The registered blocks, and the offsets of their attached pointers.
    blocks: FxHashMap<BlockId, FxHashSet<usize>>,
    /// Registered blocks whose links may lack an attachment.
    holders: Vec<BlockId>,
    /// Plain pointers that the program has attached through deepmap.
    pointers: Vec<(BlockId, usize)>,
}

impl Operation<'_> {
    /// Refuses a change that would register what the runtime has mapped by itself: there would be two device copies.
    pub(super) fn check_registration(&self, change: &Change<'_>) -> Outcome<()> {
        let Some(registry) = &self.state.registry else { return Ok(()) };
        let table = &self.state.table;
        registry.check(table, &registry.missing(table, registry.starts(change)), change.leaving())
    }

    /// Follows a change that is about to be committed.
    pub(super) fn register_change(&mut self, change: &Change<'_>) {
        let Some(registry) = &mut self.state.registry else { return };
        let table = &self.state.table;
        registry.unregister(table, change.leaving());
        let starts = registry.starts(change);
        registry.holders.extend(&starts);
        registry.register(table, registry.missing(table, starts), &change.new);
    }

    /// Registers a present block that the program has named in an entry.
    pub(super) fn register_named(&mut self, id: BlockId) -> Outcome<()> {
        let Some(registry) = self.state.registry.as_mut().filter(|registry| !registry.has(id)) else { return Ok(()) };
        let table = &self.state.table;
        let missing = registry.missing(table, vec![id]);
        registry.check(table, &missing, &BlockSet::default())?;
        registry.register(table, missing, &(0..0));
        Ok(())
    }

    /// Takes in a block from `map_data`. Its device memory may well be the runtime's own mapping of it.
    pub(super) fn register_borrowed(&mut self, id: BlockId) {
        let table = &mut self.state.table;
        if table.shares_host_memory {
            table[id].status |= Status::SHARED;
            table[id].device = DeviceAddress(table[id].host.0);
        } else if let Some(registry) = &mut self.state.registry
            && registry.check(table, &[id], &BlockSet::default()).is_ok()
        {
            registry.register(table, vec![id], &(0..0));
        }
    }

    /// Notes that the plain pointer at `offset` in a block has been attached.
    pub(super) fn register_pointer(&mut self, id: BlockId, offset: usize) {
        if let Some(registry) = &mut self.state.registry {
            registry.pointers.push((id, offset));
        }
    }

    /// Withdraws blocks that are leaving, before their storage can be reused.
    pub(super) fn unregister(&mut self, leaving: &BlockSet) {
        if let Some(registry) = &mut self.state.registry {
            registry.unregister(&self.state.table, leaving);
        }
    }

    /// Attaches the links that this call has made between registered blocks. The runtime writes each of them again,
    /// with the value that it has anyway, and on no stream of ours.
    ///
    /// They count as attached already, so a wait that fails is followed by another. Only a lost device fails both.
    pub(super) fn attach_registered(&mut self) -> Outcome<()> {
        let Some(registry) = &mut self.state.registry else { return Ok(()) };
        let locations = registry.take_unattached(&self.state.table);
        if locations.is_empty() {
            return Ok(());
        }
        if let Order::Queued(stream) = self.order {
            self.backend.wait_for_stream(stream).or_else(|_| self.backend.wait_for_all())?;
        }
        // GCC asks the driver about the address, which belongs to our context.
        let mut attach = || locations.iter().for_each(|&location| registry.runtime.attach(location));
        self.backend.in_context(Binding::Always, &mut attach)?;
        Ok(self.backend.wait_for_all().or_else(|_| self.backend.wait_for_all())?)
    }
}

impl Registry {
    pub(super) fn new(bridge: Arc<Bridge>, runtime: Arc<dyn DirectiveRuntime>) -> Self {
        Self { bridge, runtime, blocks: FxHashMap::default(), holders: Vec::new(), pointers: Vec::new() }
    }

    fn has(&self, id: BlockId) -> bool {
        self.blocks.contains_key(&id)
    }

    /// The root that a change enters, and the registered blocks whose links it changes.
    fn starts(&self, change: &Change<'_>) -> Vec<BlockId> {
        let revised = change.revised().filter(|&id| self.has(id) && !change.leaving().contains(id));
        change.entered().into_iter().chain(revised).collect()
    }

    /// The blocks near `starts` that are not registered yet. The targets of one block are taken all or not at all, so
    /// that a long table of rows does not crowd out the arrays beside it.
    fn missing(&self, table: &Table, mut near: Vec<BlockId>) -> Vec<BlockId> {
        let mut seen = FxHashSet::default();
        near.retain(|&id| table[id].element.codec.is_none() && seen.insert(id));
        let mut next = 0;
        while let Some(&holder) = near.get(next) {
            let (known, room) = (near.len(), REGISTERED_BLOCKS.saturating_sub(near.len()));
            let links = table.marks_of(&table[holder]).iter();
            let targets = links.filter_map(|&mark| {
                table.target(mark).filter(|&target| host_points_into(table, holder, mark.offset(), target))
            });
            near.extend(targets.filter(|&target| seen.insert(target)).take(room + 1));
            if near.len() - known > room {
                near.drain(known..).for_each(|target| _ = seen.remove(&target));
            }
            next += 1;
        }
        near.retain(|&id| !self.has(id));
        near
    }

    fn check(&self, table: &Table, missing: &[BlockId], leaving: &BlockSet) -> Outcome<()> {
        let leaving = self.among(leaving);
        let is_taken = |address| {
            self.runtime.is_present(address) && !leaving.iter().any(|&id| table[id].host_range().contains(&address))
        };
        let ends = |id: BlockId| [table[id].host, HostAddress(table[id].host_range().end.0 - 1)];
        let Some(&id) = missing.iter().find(|&&id| ends(id).into_iter().any(is_taken)) else { return Ok(()) };
        Err(Failure::of(table[id].object(), ErrorKind::Description(self.taken())))
    }

    fn taken(&self) -> String {
        let name = self.runtime.name();
        format!("{name} has a device copy of its own. Remove the data or declare directive that made it")
    }

    /// Registers blocks, of which those with an id in `new` have only just been mapped.
    fn register(&mut self, table: &Table, missing: Vec<BlockId>, new: &Range<usize>) {
        let mut has_older_holders = false;
        for id in missing {
            let block = &table[id];
            if !self.runtime.register(block.host_range(), block.device) {
                self.bridge.refuse(format!("the data at {} could not be registered: {}", block.host, self.taken()));
                continue;
            }
            self.blocks.insert(id, FxHashSet::default());
            self.holders.push(id);
            has_older_holders |=
                !new.contains(&id.index()) && (block.referrers > 0 || block.status.contains(Status::VIEWED));
            has_older_holders |= table.views_waiting_for(block.host_range()).next().is_some();
        }
        if has_older_holders {
            self.holders.extend(self.blocks.keys());
        }
    }

    fn unregister(&mut self, table: &Table, leaving: &BlockSet) {
        for id in self.among(leaving) {
            self.blocks.remove(&id);
            self.runtime.unregister(table[id].host);
        }
    }

    /// The registered blocks of a set, found from whichever of the two is smaller.
    fn among(&self, set: &BlockSet) -> Vec<BlockId> {
        match set.len() < self.blocks.len() {
            true => set.ids().filter(|&id| self.has(id)).collect(),
            false => self.blocks.keys().copied().filter(|&id| set.contains(id)).collect(),
        }
    }

    /// The pointers between registered blocks that have no attachment, and count as having one from now on.
    fn take_unattached(&mut self, table: &Table) -> Vec<HostAddress> {
        let (mut holders, mut pointers) = (std::mem::take(&mut self.holders), Vec::new());
        holders.sort_unstable();
        holders.dedup();
        for holder in holders.into_iter().filter(|&id| self.has(id)) {
            let links = table.marks_of(&table[holder]).iter();
            let links = links.filter_map(|&mark| Some((holder, mark.offset(), pointee(table, mark)?)));
            pointers.extend(links.filter(|&(_, _, target)| self.has(target)));
        }
        for (holder, offset) in std::mem::take(&mut self.pointers) {
            let target = table.block_at(host_pointer(table, holder, offset)).filter(|&target| self.has(target));
            pointers.extend(target.map(|target| (holder, offset, target)));
        }
        // A shared block holds the host's pointers anyway.
        pointers.retain(|&(holder, offset, target)| {
            let Some(attached) = self.blocks.get_mut(&holder) else { return false };
            !attached.contains(&offset)
                && !table[holder].status.contains(Status::SHARED)
                && host_points_into(table, holder, offset, target)
                && attached.insert(offset)
        });
        pointers.into_iter().map(|(holder, offset, _)| table[holder].host + offset).collect()
    }
}

/// The block that a link or a view leads into.
fn pointee(table: &Table, mark: Mark) -> Option<BlockId> {
    match mark.kind() {
        Kind::View => match *table.detail(mark) {
            Detail::View { target, .. } => target,
            _ => None,
        },
        _ => table.target(mark),
    }
}

/// Whether the host's pointer still leads where the recorded one does. If not, its target may have been freed.
fn host_points_into(table: &Table, holder: BlockId, offset: usize, target: BlockId) -> bool {
    let target = &table[target];
    target.element.codec.is_none()
        && !target.status.contains(Status::ORPHANED)
        && target.host_range().contains(&host_pointer(table, holder, offset))
}

fn host_pointer(table: &Table, holder: BlockId, offset: usize) -> HostAddress {
    // SAFETY: the holder keeps its layout on the device, so the offset is that of a pointer in it. It is alive: the call
    // named it, or the host's links lead to it, or it is registered, and so may be read by the runtime as well.
    unsafe { (table[holder].host + offset).as_ptr::<HostAddress>().read_unaligned() }
}
