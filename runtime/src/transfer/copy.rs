//! The copy loops. One core is held back by how many cache lines it can have on their way, not by the memory's speed.

use std::ptr;

/// Streaming stores only pay over many whole cache lines.
pub(super) const STREAMING_BYTES: usize = 16 << 10;

/// Where a copy leaves what it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stores {
    Cached,
    /// Long copies go past the cache, and so need not read their destination first.
    Streamed,
}

/// `memcpy`, without the call for the short lengths that most blocks of a fine-grained graph have.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[inline(always)]
pub(super) unsafe fn copy(source: *const u8, destination: *mut u8, bytes: usize, stores: Stores) {
    #[cfg(not(target_arch = "x86_64"))]
    let _ = stores;
    // SAFETY: every piece lies within the `bytes` that the caller vouches for.
    unsafe {
        match bytes {
            // Four pieces that overlap as needed, so that no branch depends on the length.
            16..=64 => {
                for start in [0, (bytes - 16).min(16), (bytes - 16).min(32), bytes - 16] {
                    ptr::copy_nonoverlapping(source.add(start), destination.add(start), 16);
                }
            }
            #[cfg(target_arch = "x86_64")]
            STREAMING_BYTES.. if stores == Stores::Streamed && is_x86_feature_detected!("avx") => {
                stream(source, destination, bytes);
            }
            _ => ptr::copy_nonoverlapping(source, destination, bytes),
        }
    }
}

/// The processor fetches ahead only within a page, so this reads four pages side by side.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn stream(source: *const u8, destination: *mut u8, bytes: usize) {
    use std::arch::x86_64::{_mm_sfence, _mm256_loadu_si256, _mm256_stream_si256};
    const PAGE: usize = 4096;
    const LINES: usize = 128;
    // SAFETY: every piece lies within `bytes`. The streamed ones are aligned, and fenced before anyone reads them.
    unsafe {
        let lines = |start: usize| {
            for at in [0, 32, 64, 96].map(|at| start + at) {
                _mm256_stream_si256(destination.add(at).cast(), _mm256_loadu_si256(source.add(at).cast()));
            }
        };
        let mut done = destination.align_offset(LINES).min(bytes);
        ptr::copy_nonoverlapping(source, destination, done);
        while bytes - done >= LINES {
            if bytes - done < 4 * PAGE || (source.addr() + done) % PAGE >= LINES {
                lines(done);
                done += LINES;
                continue;
            }
            for start in (done..done + PAGE).step_by(LINES) {
                for page in 0..4 {
                    lines(start + page * PAGE);
                }
            }
            done += 4 * PAGE;
        }
        ptr::copy_nonoverlapping(source.add(done), destination.add(done), bytes - done);
        _mm_sfence();
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn every_length_and_alignment_copies_just_its_bytes() {
        let source = Vec::from_iter((0..3 * STREAMING_BYTES).map(|index| (index % 251) as u8 + 1));
        let lengths =
            (0..70).chain([STREAMING_BYTES - 1, STREAMING_BYTES, STREAMING_BYTES + 130, 2 * STREAMING_BYTES + 333]);
        for (bytes, start) in lengths.flat_map(|bytes| [0, 1, 16, 127].map(|start| (bytes, start))) {
            let mut destination = vec![0; start + bytes + 200];
            // SAFETY: both have room.
            unsafe { copy(source[3..].as_ptr(), destination[start..].as_mut_ptr(), bytes, Stores::Streamed) };
            assert!(destination == [&vec![0; start], &source[3..3 + bytes], &[0; 200]].concat(), "{bytes} at {start}");
        }
    }
}
