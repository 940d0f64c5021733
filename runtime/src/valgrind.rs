//! Keeps valgrind's memcheck quiet about padding, which is often uninitialised and yet is checksummed (rule 5).

/// Tells memcheck that `bytes` hold the values that they hold. Outside valgrind, it costs a few cycles and does nothing.
#[inline(always)]
pub(crate) fn declare_initialised(bytes: *mut [u8]) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    {
        /// `VG_USERREQ__MAKE_MEM_DEFINED` in `memcheck.h`, whose numbers and instructions are a stable interface.
        const MAKE_DEFINED: usize = 0x4d43_0002;
        let request = [MAKE_DEFINED, bytes.expose_provenance(), bytes.len(), 0, 0, 0];
        // SAFETY: the rotations add up to two whole turns, and the exchange changes nothing. Valgrind answers in `rdx`.
        unsafe {
            std::arch::asm!(
                "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
                in("rax") request.as_ptr(),
                out("rdx") _,
                options(nostack),
            );
        }
    }
    #[cfg(not(all(target_arch = "x86_64", not(miri))))]
    let _ = bytes;
}
