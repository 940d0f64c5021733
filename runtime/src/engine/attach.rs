//! Attaching and detaching single pointers (rule 6; OpenACC 3.3, section 2.7.2).

use super::{Operation, Release};
use crate::{
    DeviceAddress, HostAddress,
    describe::{Flow, Intent, Locks, Object, Type},
    error::{Failure, Outcome},
    plan::{self, Purpose},
    table::{BlockId, Selection, Status},
    walk::{Depth, Parts, Portion, Scope},
};

const WORD: usize = size_of::<usize>();

/// What lies where a pointer is to be attached.
enum Location {
    /// Nothing that the device has a copy of.
    Unmapped,
    /// A described link, which is always attached.
    Link(BlockId, usize),
    Plain(BlockId, usize),
}

impl Operation<'_> {
    /// # Safety
    /// `location` holds a pointer. If it is a described link, as for [`Operation::walking`] on its parent.
    pub(crate) unsafe fn attach(&mut self, location: HostAddress) -> Outcome<()> {
        let (id, offset) = match self.locate(location)? {
            Location::Unmapped => return Ok(()),
            // SAFETY: passed on to the caller.
            Location::Link(id, offset) => return unsafe { self.relink(id, offset) },
            Location::Plain(id, offset) => (id, offset),
        };
        let table = &self.state.table;
        // SAFETY: passed on to the caller.
        let pointer = unsafe { location.as_ptr::<HostAddress>().read() };
        let value = table.block_at(pointer).and_then(|target| table[target].translate(pointer));
        let attachment = match (table.attachments.get(table[id].device + offset), value) {
            (None, None) => return Ok(()),
            (Some((old, count)), Some(value)) if old == value => (value, count + 1),
            // Whatever it pointed to before, it must not any more.
            (_, value) => (value.unwrap_or_default(), 1),
        };
        self.register_pointer(id, offset);
        // SAFETY: passed on to the caller.
        unsafe { self.set_attachment(id, offset, Some(attachment)) }
    }

    /// # Safety
    /// `location` holds a pointer.
    pub(crate) unsafe fn detach(&mut self, location: HostAddress, release: Release) -> Outcome<()> {
        let Location::Plain(id, offset) = self.locate(location)? else { return Ok(()) };
        let table = &self.state.table;
        let Some((value, count)) = table.attachments.get(table[id].device + offset) else { return Ok(()) };
        let rest = (count > 1 && release != Release::Finalize).then(|| (value, count - 1));
        // SAFETY: passed on to the caller.
        unsafe { self.set_attachment(id, offset, rest) }
    }

    fn locate(&self, location: HostAddress) -> Outcome<Location> {
        let word = Object::new(location, WORD, Type::bytes(), Flow::BOTH_WAYS);
        if location.is_null() || !location.0.is_multiple_of(WORD) || !Object::is_possible(location, WORD, word.element)
        {
            return Err(Failure::invalid(format!("{location} is not the address of a pointer")));
        }
        let table = &self.state.table;
        let Some(id) = table.find(&word)?.filter(|&id| !table[id].status.contains(Status::SHARED)) else {
            return Ok(Location::Unmapped);
        };
        let offset = table[id].offset_of(&word).ok_or_else(|| plan::inside_a_mirror(&word, table[id].element))?;
        let is_link =
            table.marks_in(&table[id], &(offset..offset + WORD)).iter().any(|mark| mark.kind().is_structural());
        Ok(if is_link { Location::Link(id, offset) } else { Location::Plain(id, offset) })
    }

    /// Records an attachment, and sends the pointer if its value on the device changes.
    unsafe fn set_attachment(
        &mut self,
        id: BlockId,
        offset: usize,
        new: Option<(DeviceAddress, usize)>,
    ) -> Outcome<()> {
        let state = &mut *self.state;
        let location = state.table[id].device + offset;
        let old = state.table.attachments.get(location);
        state.table.attachments.set(location, new);
        if old.map(|old| old.0) == new.map(|new| new.0) {
            return Ok(());
        }
        let mut selection = Selection::default();
        selection.add(&state.table, id, offset..offset + WORD);
        let (locks, bytes_before) = (Locks::new(Intent::Read), state.mover.traffic.bytes_up);
        // SAFETY: the pointer's block keeps its layout, so it has no cells, and the caller vouches for it.
        unsafe {
            self.upload(&selection, &locks).inspect_err(|_| {
                self.state.table.attachments.set(location, old);
                if self.state.mover.traffic.bytes_up != bytes_before {
                    self.restore_pointer(id, offset);
                }
            })?;
            self.listener().iter_mut().for_each(|listener| listener.uploaded(&selection, 0..0, &locks));
        }
        Ok(())
    }

    /// Repairs a word that is no described link, and in which a failed upload may have left another address. A download
    /// would take that for data (rule 4).
    ///
    /// # Safety
    /// The word's host memory is alive.
    pub(super) unsafe fn restore_pointer(&mut self, id: BlockId, offset: usize) {
        let table = &mut self.state.table;
        let (block, location) = (&table[id], table[id].device + offset);
        let value = match table.attachments.get(location) {
            Some((value, _)) => value,
            None if block.element.codec.is_some() => DeviceAddress::NULL,
            // SAFETY: passed on to the caller, and the block keeps its layout.
            None => unsafe { (block.host + offset).as_ptr::<DeviceAddress>().read_unaligned() },
        };
        table.patches.push((location, value));
    }

    /// Brings a described link up to date, with its lengths, as a links update of its element would.
    unsafe fn relink(&mut self, id: BlockId, offset: usize) -> Outcome<()> {
        let block = self.state.table[id];
        if block.element.visit.is_none() || !block.element.is_walked() {
            return Err(Failure::invalid("this pointer is a described link: send it with a links update of its graph"));
        }
        let (index, within) = (offset / block.element.device_size, offset % block.element.device_size);
        let element = block.object().slice(index..index + 1);
        // SAFETY: passed on to the caller.
        unsafe {
            self.walking(&[element], &Parts::shallow(), Intent::Read, |this, walk, _| {
                let starts: Vec<Portion> = walk.member_at(element, within);
                let scope = Scope::new(starts, Depth::Links);
                this.reconcile(walk, &scope, Purpose::LinksDiscarding)
                    .map(drop)
                    .map_err(|failure| walk.explain(&scope, failure))
            })
        }
    }
}
