//! The clauses of one directive, as GCC hands them to libgomp, and what must change in them for deepmap's data.

use std::{cell::Cell, mem::ManuallyDrop, ops::Range, ptr, slice};

use deepmap::{Coverage, Device, HostAddress, Operand, Parts, Root};

use super::call;
use crate::call::Outcome;

/// A clause's kind has one of these in its low byte. They are the `GOMP_MAP_` values of GCC's `gomp-constants.h`.
mod kind {
    pub const ALLOC: u8 = 0x00;
    pub const TO: u8 = 0x01;
    pub const FROM: u8 = 0x02;
    pub const POINTER: u8 = 0x04;
    pub const TO_PSET: u8 = 0x05;
    pub const FORCE_DEVICEPTR: u8 = 0x08;
    pub const FIRSTPRIVATE: u8 = 0x0c;
    pub const FIRSTPRIVATE_INT: u8 = 0x0d;
    pub const USE_DEVICE_PTR: u8 = 0x0e;
    pub const USE_DEVICE_PTR_IF_PRESENT: u8 = 0x10;
    pub const ALWAYS_TO: u8 = 0x11;
    pub const ALWAYS_FROM: u8 = 0x12;
    pub const ALWAYS_TOFROM: u8 = 0x13;
    pub const RELEASE: u8 = 0x17;
    pub const STRUCT: u8 = 0x1c;
    pub const ALWAYS_POINTER: u8 = 0x1d;
    pub const POINTER_TO_ZERO_LENGTH: u8 = 0x1e;
    pub const ATTACH: u8 = 0x50;
    pub const DETACH: u8 = 0x51;
    pub const ATTACH_ZERO_LENGTH: u8 = 0x52;
    pub const FORCE_TO: u8 = 0x81;
    pub const FORCE_FROM: u8 = 0x82;
    pub const FORCE_DETACH: u8 = 0xd1;
    /// `alloc`, `to`, `from` and `tofrom`, where OpenMP implies them.
    pub const IMPLICIT: std::ops::RangeInclusive<u8> = 0x60..=0x63;
}

const WORD: usize = size_of::<usize>();

/// What a directive does with its clauses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Construct {
    /// It maps them for a compute or data region, whose code may use their device addresses.
    Region,
    /// `enter data` or `exit data`.
    EnterOrExit,
    /// `update`.
    Transfer,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Up,
    Down,
}

/// The sizes and kinds of a directive, with changes. The compiler's own arrays are static.
type Rewritten = (Vec<usize>, Vec<u16>);

thread_local! {
    /// libgomp reads them after the stub has gone, and has done so before the thread meets another directive.
    static REWRITTEN: Cell<Rewritten> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// The arguments that give a directive's clauses: their count, host addresses, sizes and kinds.
pub(super) struct Clauses<'a> {
    arguments: &'a mut [usize],
    /// The compiler fills this array anew for each call, and libgomp writes to it too.
    addresses: &'a mut [HostAddress],
    sizes: &'a [usize],
    kinds: &'a [u16],
    rewritten: Option<Rewritten>,
}

impl<'a> Clauses<'a> {
    /// # Safety
    /// The four arguments are those of a directive that is about to run, in a correct program.
    pub(super) unsafe fn new(arguments: &'a mut [usize]) -> Self {
        let count = arguments[0];
        // With no clauses the arrays are null.
        let array = |position: usize| if count == 0 { WORD } else { arguments[position] };
        // SAFETY: each array has an element for each clause.
        unsafe {
            let addresses = slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(array(1)), count);
            let sizes = slice::from_raw_parts(ptr::with_exposed_provenance(array(2)), count);
            let kinds = slice::from_raw_parts(ptr::with_exposed_provenance(array(3)), count);
            Self { arguments, addresses, sizes, kinds, rewritten: None }
        }
    }

    /// Registers what the clauses name, and takes from libgomp those that would harm it.
    pub(super) fn announce(mut self, device: &Device, construct: Construct) -> Outcome {
        let (clauses, mut operands): (Vec<_>, Vec<_>) =
            (0..self.kinds.len()).filter_map(|clause| Some((clause, self.operand(clause, construct)?))).unzip();
        operands.extend(clauses.iter().filter_map(|&clause| self.target(clause)));
        let answers: Vec<_> = clauses.into_iter().zip(call(device).announce(&operands)?).collect();
        for &(clause, coverage) in &answers {
            match coverage {
                Coverage::Protected => self.protect(clause, device, construct)?,
                Coverage::Part | Coverage::Pieces => self.require_one_copy(clause, coverage, &answers)?,
                Coverage::Absent | Coverage::Plain => {}
            }
        }
        if let Some(rewritten) = self.rewritten {
            self.arguments[2] = rewritten.0.as_ptr().expose_provenance();
            self.arguments[3] = rewritten.1.as_ptr().expose_provenance();
            // A static destructor's directive comes after the thread's storage has gone, and keeps its arrays.
            let rewritten = ManuallyDrop::new(rewritten);
            _ = REWRITTEN.try_with(|kept| kept.set(ManuallyDrop::into_inner(rewritten)));
        }
        Ok(())
    }

    fn kind(&self, clause: usize) -> u8 {
        self.kinds[clause] as u8
    }

    fn range(&self, clause: usize) -> Range<HostAddress> {
        span(self.addresses[clause], self.sizes[clause])
    }

    /// What libgomp will look up for a clause.
    fn operand(&self, clause: usize, construct: Construct) -> Option<Operand> {
        let address = Some(self.addresses[clause]).filter(|address| !address.is_null())?;
        Some(match self.kind(clause) {
            // The members of a structure follow it, as clauses of their own.
            kind::FIRSTPRIVATE | kind::FIRSTPRIVATE_INT | kind::FORCE_DEVICEPTR | kind::STRUCT => return None,
            kind::ATTACH | kind::ATTACH_ZERO_LENGTH => Operand::Attach(address),
            kind::DETACH | kind::FORCE_DETACH => Operand::Detach(address),
            kind::POINTER | kind::ALWAYS_POINTER | kind::POINTER_TO_ZERO_LENGTH => Operand::Lookup(span(address, WORD)),
            kind::USE_DEVICE_PTR | kind::USE_DEVICE_PTR_IF_PRESENT => around(address),
            _ if self.sizes[clause] == 0 => around(address),
            _ if construct == Construct::Transfer => Operand::Lookup(self.range(clause)),
            _ => Operand::Map(self.range(clause)),
        })
    }

    /// What libgomp will look up to translate the pointer that a clause names. In place of a size it has a bias.
    fn target(&self, clause: usize) -> Option<Operand> {
        let is_translated = matches!(
            self.kind(clause),
            kind::POINTER | kind::POINTER_TO_ZERO_LENGTH | kind::ATTACH | kind::ATTACH_ZERO_LENGTH
        );
        // SAFETY: the clause names a pointer of the program's.
        is_translated.then(|| unsafe { target_of(self.addresses[clause], self.sizes[clause]) })
    }

    /// Keeps libgomp from copying or rewriting the pointers that a clause covers (rules 4 and 6).
    fn protect(&mut self, clause: usize, device: &Device, construct: Construct) -> Outcome {
        let range = self.range(clause);
        // SAFETY: the directive asks for this range to be copied.
        let copy = |direction| unsafe { update(device, direction, range.clone()) };
        match (self.kind(clause), construct) {
            (kind::ATTACH | kind::ATTACH_ZERO_LENGTH, _) => {
                // OpenACC's `enter data` takes an array descriptor only together with its pointer.
                if construct == Construct::EnterOrExit && clause > 0 && self.kind(clause - 1) == kind::TO_PSET {
                    self.cancel(clause - 1, kind::TO);
                }
                self.cancel(clause, kind::TO);
            }
            (kind::DETACH | kind::FORCE_DETACH, _) => self.cancel(clause, kind::RELEASE),
            (kind::ALWAYS_POINTER, Construct::Transfer) => self.cancel(clause, kind::TO),
            _ if range.is_empty() => {}
            (kind::TO | kind::FORCE_TO, Construct::Transfer) => {
                copy(Direction::Up)?;
                self.cancel(clause, kind::TO);
            }
            (kind::FROM | kind::FORCE_FROM, Construct::Transfer) => {
                copy(Direction::Down)?;
                self.cancel(clause, kind::TO);
            }
            (kind::ALWAYS_TO, _) => {
                copy(Direction::Up)?;
                self.rewrite(clause, self.sizes[clause], kind::ALLOC);
            }
            (kind::ALWAYS_FROM | kind::ALWAYS_TOFROM, _) => Err(format!(
                "an `always` map would copy the device's pointers in {range:?} to the host. Leave `always` out, and \
                 use `target update from` or update_self"
            ))?,
            _ => {}
        }
        Ok(())
    }

    /// OpenMP lets an implicit map find only a part of its variable, and then reaches all of it from that part.
    /// gfortran maps a whole common block so, beside each member that the region uses.
    fn require_one_copy(&self, clause: usize, coverage: Coverage, answers: &[(usize, Coverage)]) -> Outcome {
        let range = self.range(clause);
        let is_missing_member = |&(other, coverage): &(usize, Coverage)| {
            coverage == Coverage::Absent && self.sizes[other] > 0 && range.contains(&self.addresses[other])
        };
        if kind::IMPLICIT.contains(&self.kind(clause))
            && !range.is_empty()
            && (coverage == Coverage::Pieces || answers.iter().any(is_missing_member))
        {
            Err(format!(
                "the region uses the variable or common block at {range:?} as a whole, and only parts of it are \
                 mapped. Map all of it in one call"
            ))?;
        }
        Ok(())
    }

    /// Makes a clause name the byte at the null address, for which libgomp does nothing with a clause of this kind.
    fn cancel(&mut self, clause: usize, kind: u8) {
        self.addresses[clause] = HostAddress::NULL;
        self.rewrite(clause, 1, kind);
    }

    fn rewrite(&mut self, clause: usize, size: usize, kind: u8) {
        let (sizes, kinds) = self.rewritten.get_or_insert_with(|| (self.sizes.to_vec(), self.kinds.to_vec()));
        (sizes[clause], kinds[clause]) = (size, kinds[clause] & 0xff00 | u16::from(kind));
    }
}

pub(super) fn span(start: HostAddress, bytes: usize) -> Range<HostAddress> {
    start..HostAddress(start.0.saturating_add(bytes))
}

/// libgomp looks a bare address up in the block that holds it, and then in the one that ends there.
fn around(address: HostAddress) -> Operand {
    Operand::Lookup(span(HostAddress(address.0.saturating_sub(1)), 2))
}

/// The lookup of where a pointer leads, `bias` bytes on.
///
/// # Safety
/// `location` holds a pointer.
pub(super) unsafe fn target_of(location: HostAddress, bias: usize) -> Operand {
    // SAFETY: the caller says so.
    around(HostAddress(unsafe { location.as_ptr::<usize>().read_unaligned() }.wrapping_add(bias)))
}

/// Copies a range as deepmap's flat updates do, so that each side keeps its pointers.
///
/// # Safety
/// The range is alive, and nothing else uses it meanwhile.
pub(super) unsafe fn update(device: &Device, direction: Direction, range: Range<HostAddress>) -> Outcome {
    let (call, roots) = (call(device).named("a directive's data"), [Root::bytes(range.start, range.end - range.start)]);
    // SAFETY: the caller says so, and a flat update follows no link.
    Ok(unsafe {
        match direction {
            Direction::Up => call.update_device(&roots, &Parts::all()),
            Direction::Down => call.update_self(&roots, &Parts::all()),
        }
    }?)
}
