//! Entering (rules 1 and 2).

use super::Operation;
use crate::{
    DeviceAddress, ErrorKind,
    describe::{Flow, Intent, Object, Type},
    error::{Failure, Outcome},
    observe::Occasion,
    plan::{self, Purpose},
    table::{Block, BlockId, Count, Presence, Runs, Stakes, Status},
    transfer::Order,
    walk::{Parts, Scope, Walk},
};

/// What an entry does about data that is not present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entering {
    /// Maps and uploads it.
    Copyin,
    /// Maps it, and uploads only the blocks that hold links or input.
    Create,
    /// Fails.
    Present,
}

impl Entering {
    pub(super) fn purpose(self) -> Purpose {
        if self == Self::Create { Purpose::Create } else { Purpose::Copyin }
    }

    /// Adds the stake of an entry whose root may be written.
    pub(super) fn stake(self, count: Count, stakes: &mut Stakes) {
        *(if (self, count) == (Self::Present, Count::Structured) {
            &mut stakes.present
        } else {
            &mut stakes.writers
        }) += 1;
    }
}

/// What an entry or an exit is given.
pub(crate) struct Subject {
    pub root: Object,
    /// If it has gaps: its elements, and its longest stride in bytes.
    pub section: Option<(Runs, usize)>,
    /// The caller only reads it.
    pub is_constant: bool,
}

impl Subject {
    pub(super) fn may_be_written(&self) -> bool {
        self.root.flow.contains(Flow::RETURNED) && !self.is_constant
    }

    /// Whether a copyout of it would bring back all of a block, and what the block's links reach.
    pub(super) fn writes_all(&self, block: &Block) -> bool {
        let follows_links =
            block.mark_count == 0 || self.root.element.is_walked() || block.element.row_element.is_none();
        self.root.host_range() == block.host_range() && self.may_be_written() && self.section.is_none() && follows_links
    }
}

impl Operation<'_> {
    /// Returns the root's device address.
    ///
    /// # Safety
    /// As for [`Operation::walking`].
    pub(crate) unsafe fn enter(
        &mut self,
        subject: &Subject,
        entering: Entering,
        count: Count,
    ) -> Outcome<DeviceAddress> {
        // SAFETY: passed on to the caller.
        let Some((id, offset)) = unsafe { self.enter_unseen(subject, entering, count) }? else {
            return Ok(DeviceAddress::NULL);
        };
        Ok(self.tell_address(id, self.state.table[id].host).unwrap_or_default() + offset)
    }

    /// [`Self::enter`] for a caller that does not learn the address. Returns the root's block, and its offset there.
    ///
    /// # Safety
    /// As for [`Operation::walking`].
    pub(crate) unsafe fn enter_unseen(
        &mut self,
        subject: &Subject,
        entering: Entering,
        count: Count,
    ) -> Outcome<Option<(BlockId, usize)>> {
        let root = subject.root;
        if root.is_empty() {
            return Ok(None);
        }
        self.finish_leaving(&root)?;
        // SAFETY: passed on to the caller.
        let (id, offset) = unsafe {
            match self.enter_section(subject, entering, count)? {
                Some(id) => (id, root.address - self.state.table[id].host),
                None => self.enter_root(subject, entering, count)?,
            }
        };
        let entry = self.state.table.enter(id, self.origin);
        *entry.counts.of(count) += 1;
        let counts = entry.counts;
        self.note(|record| record.counts = Some(counts));
        Ok(Some((id, offset)))
    }

    unsafe fn enter_root(&mut self, subject: &Subject, entering: Entering, count: Count) -> Outcome<(BlockId, usize)> {
        let (root, table) = (subject.root, &self.state.table);
        let is_borrowed = root.flow.contains(Flow::SOLE) && count == Count::Structured;
        let is_rust = |block: &Block| block.element.codec.is_some() || block.status.contains(Status::ALLOCATION);
        // SAFETY: passed on to the caller.
        let (id, offset) = unsafe {
            match table.presence(&root.host_range()) {
                Presence::Inside(id) if is_borrowed && is_rust(&table[id]) => (id, self.find_part(root, id, entering)?),
                presence => {
                    let id = self.find_or_map(root, presence, entering)?;
                    let block = &self.state.table[id];
                    (id, block.translate(root.address).map_or(0, |address| address - block.device))
                }
            }
        };
        let block = self.state.table[id];
        let entry = self.state.table.enter(id, self.origin);
        if subject.writes_all(&block) {
            entering.stake(count, &mut entry.stakes);
        }
        // No other exit may write to a part that a scope has borrowed.
        if !is_borrowed || root.is(block.host, block.count, block.element) {
            entry.remember(&root);
        }
        Ok((id, offset))
    }

    /// The offset of a scope's value in the block of the mapped Rust value that it is part of.
    unsafe fn find_part(&mut self, part: Object, id: BlockId, entering: Entering) -> Outcome<usize> {
        let offset = plan::offset_of_part(&self.state.table, id, &part)?;
        let table = &mut self.state.table;
        // A value's own block is not freed while it is mapped.
        let is_own = table.entry(id).is_some_and(|entry| entry.has_a_writer());
        if entering != Entering::Present && !(is_own && part.is(table[id].host, table[id].count, table[id].element)) {
            plan::require_owner(table, id, &part)?;
            let verify = |this: &mut Self, walk: &mut Walk<'_>, _: &Scope| {
                let table = &this.state.table;
                let selection = plan::verify_part(walk, table, (id, offset), &part)?;
                if is_own {
                    Ok(())
                } else {
                    plan::refuse_rewritten(walk, (table, this.backend), (id, &part), &selection)
                }
            };
            // SAFETY: passed on to the caller.
            unsafe { self.walking(&[part], &Parts::all(), Intent::Read, verify) }?;
        }
        // SAFETY: passed on to the caller.
        unsafe { self.skip_present(part, entering) }.map(|()| offset)
    }

    unsafe fn find_or_map(&mut self, root: Object, presence: Presence, entering: Entering) -> Outcome<BlockId> {
        let table = &mut self.state.table;
        let id = match presence {
            Presence::Inside(id) => {
                let is_open = table
                    .entry_mut(id)
                    .is_some_and(|entry| entry.is_counted() && entry.open(&root).is_some_and(|open| *open > 0));
                let is_flat =
                    !root.element.is_walked() && root.element.codec.is_none() && !root.flow.contains(Flow::SOLE);
                // What only links keep may be scratch, or may have been freed and its address reused.
                let is_settled =
                    table[id].element.codec.is_some() || (table.entry(id).is_some() && !table.is_partly_sent(id));
                if entering == Entering::Present
                    && table.may_be_unsent(id)
                    && table.is_dormant(id, &mut Default::default())
                {
                    table.note_unsent(id);
                }
                ((is_open && !table.is_partly_sent(id)) || (is_flat && is_settled) || entering == Entering::Present)
                    .then_some(id)
            }
            Presence::Overlaps(id) if entering == Entering::Present => return Err(table.overlap(&root, id)),
            Presence::Absent if entering == Entering::Present => {
                return Err(Failure::of(root, ErrorKind::NotPresent(root.host_range())));
            }
            Presence::Absent | Presence::Overlaps(_) => None,
        };
        // Bare bytes may stand for whole elements of a mirror, but a typed root must have the mirror's own type.
        let fits = |id: BlockId| match root.element == Type::bytes() {
            true => table[id].translate(root.address).is_some(),
            false => table[id].offset_of(&root).is_some(),
        };
        // SAFETY: passed on to the caller.
        unsafe {
            match id {
                Some(id) if !fits(id) => Err(plan::inside_a_mirror(&root, table[id].element)),
                Some(id) => self.skip_present(root, entering).map(|()| id),
                None => self.walking(&[root], &Parts::all(), Intent::Read, |this, walk, scope| {
                    this.reconcile(walk, scope, entering.purpose())
                }),
            }
        }
    }

    /// All that an entry does, besides counting, for a root that is present.
    unsafe fn skip_present(&mut self, root: Object, entering: Entering) -> Outcome<()> {
        if entering == Entering::Copyin && self.state.watch.is_checking() {
            // SAFETY: passed on to the caller.
            unsafe { self.check(&[root], &Parts::all(), Occasion::Copyin) }?;
        }
        self.note(|record| record.skipped = entering == Entering::Copyin);
        self.follow_arrivals()
    }

    /// Orders a queued entry after the entries, on other queues, that brought the data which it finds present.
    pub(super) fn follow_arrivals(&mut self) -> Outcome<()> {
        if let Order::Queued(stream) = self.order {
            self.state.arrivals.iter().try_for_each(|&event| self.backend.order_after(stream, event))?;
        }
        Ok(())
    }

    /// Notes that new blocks are on their way, if the call is queued.
    pub(super) fn note_arrival(&mut self) -> Outcome<()> {
        let Order::Queued(stream) = self.order else { return Ok(()) };
        let arrivals = &mut self.state.arrivals;
        while let Some(&oldest) = arrivals.first()
            && self.backend.is_reached(oldest)?
        {
            self.backend.destroy_event(arrivals.remove(0));
        }
        let event = self.backend.create_event()?;
        arrivals.push(event);
        Ok(self.backend.record(event, stream)?)
    }
}
