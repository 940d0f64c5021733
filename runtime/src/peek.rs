//! Asks the kernel what some host memory holds. That is safe even if it has been freed, or another thread writes to it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::HostAddress;

/// Divides every page size, so that a read succeeds whole or not at all.
const PIECE: usize = 4096;
const WORD: usize = size_of::<usize>();

/// Remembers what it has read, since the links that one call asks about tend to lie together.
#[derive(Default)]
pub(crate) struct Peek {
    pieces: FxHashMap<usize, Piece>,
}

enum Piece {
    Read(Box<[usize]>),
    Unmapped,
    /// The system does not say.
    Unknown,
}

impl Peek {
    /// Whether some word in a range is `wanted`, or `None` if the system does not say.
    pub(crate) fn finds(&mut self, range: Range<HostAddress>, wanted: impl Fn(HostAddress) -> bool) -> Option<bool> {
        if !range.start.0.is_multiple_of(WORD) {
            return None;
        }
        for address in (range.start.0..range.end.0).step_by(WORD) {
            match self.pieces.entry(address / PIECE).or_insert_with(|| read(address / PIECE * PIECE)) {
                Piece::Read(words) if wanted(HostAddress(words[address % PIECE / WORD])) => return Some(true),
                Piece::Read(_) | Piece::Unmapped => {}
                Piece::Unknown => return None,
            }
        }
        Some(false)
    }
}

fn read(address: usize) -> Piece {
    if cfg!(miri) {
        return Piece::Unknown;
    }
    let mut words = vec![0usize; PIECE / WORD];
    let local = libc::iovec { iov_base: words.as_mut_ptr().cast(), iov_len: PIECE };
    let remote = libc::iovec { iov_base: HostAddress(address).as_ptr(), iov_len: PIECE };
    // SAFETY: the call writes at most the buffer, and fails for addresses that the process does not have.
    match unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) } {
        read if read == PIECE as isize => Piece::Read(words.into()),
        _ if std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT) => Piece::Unmapped,
        _ => Piece::Unknown,
    }
}
