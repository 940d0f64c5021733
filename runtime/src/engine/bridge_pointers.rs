//! Protects the device's pointers from a runtime that does not announce its directives.
//!
//! A clause such as `present(g%u)` attaches the pointer on entry, and on exit writes the host's value over the
//! device's, unless the pointer has another attachment. So each pointer between registered blocks is given one. The
//! runtime reads the host's pointer to attach it, so this happens only in blocks that the current call has reached, and
//! in roots.

use super::{
    Operation,
    bridge_registry::{Registry, Timing},
};
use crate::{
    DeviceAddress, HostAddress,
    backend::Binding,
    describe::{Kind, Mark},
    error::Outcome,
    table::{BlockId, Detail, Status, Table},
    transfer::Order,
};

pub(super) const WORD: usize = size_of::<usize>();

impl Operation<'_> {
    /// Notes that the plain pointer at `offset` in a block has been attached.
    pub(super) fn register_pointer(&mut self, id: BlockId, offset: usize) {
        if let Some(Registry { timing: Timing::OnArrival { windows }, .. }) = &mut self.state.registry {
            windows.push((id, offset..offset + WORD));
        }
    }

    /// Attaches the pointers that this call has made between registered blocks. The runtime writes each of them again,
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
    /// Notes the pointers in a new block, and the views of roots that have been waiting for it. Any other block with
    /// such a view may have been freed since a call last reached it.
    pub(super) fn attach_around(&mut self, table: &Table, id: BlockId) {
        let Timing::OnArrival { windows } = &mut self.timing else { return };
        if table[id].mark_count > 0 {
            windows.push((id, 0..table[id].device_bytes()));
        }
        for view in table.views_waiting_for(table[id].host_range()) {
            if let Detail::View { holder, offset, .. } = *table.detail(Mark::new(Kind::View, 0, WORD, view))
                && table[holder].status & (Status::ENTERED | Status::ORPHANED) == Status::ENTERED
            {
                windows.push((holder, offset..offset + WORD));
            }
        }
    }

    /// The noted pointers that have no attachment, and count as having one from now on.
    fn take_unattached(&mut self, table: &Table) -> Vec<HostAddress> {
        let Timing::OnArrival { windows } = &mut self.timing else { return Vec::new() };
        let mut locations = Vec::new();
        for (holder, window) in std::mem::take(windows) {
            // A shared block holds the host's pointers anyway.
            if !self.blocks.contains_key(&holder) || table[holder].status.contains(Status::SHARED) {
                continue;
            }
            let attached = table.attached(&table[holder], &window).into_iter().map(|(offset, _)| offset);
            for offset in table.word_offsets(holder, &window).chain(attached) {
                let Some(on_device) = device_pointer(table, holder, offset) else { continue };
                let location = table[holder].host + offset;
                // SAFETY: the window is alive, and a registered block keeps its layout, so a pointer lies here.
                let on_host = unsafe { location.as_ptr::<HostAddress>().read_unaligned() };
                let target = table.block_at(on_host).filter(|target| self.blocks.contains_key(target));
                if target.and_then(|target| table[target].translate(on_host)) == Some(on_device)
                    && self.blocks.entry(holder).or_default().insert(offset)
                {
                    locations.push(location);
                }
            }
        }
        locations
    }
}

/// Where the link, view or attached pointer at `offset` in a block leads on the device, if there is one that does.
pub(super) fn device_pointer(table: &Table, id: BlockId, offset: usize) -> Option<DeviceAddress> {
    let value = match table.marks_in(&table[id], &(offset..offset + WORD)).iter().find(|mark| mark.kind().is_word()) {
        Some(&mark) => (mark.offset() == offset).then(|| DeviceAddress(table.words(mark)[0])),
        None => table.attachments.get(table[id].device + offset).map(|(value, _)| value),
    };
    value.filter(|value| !value.is_null())
}
