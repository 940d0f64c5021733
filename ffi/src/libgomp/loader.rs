//! Replaces functions of a loaded library, for the code that is loaded now and for any that is loaded later.
//!
//! The library's dynamic symbols get the new addresses, which settles every binding that the loader has yet to make.
//! Those that it has made are rewritten in each object's relocated words.

use std::{
    ffi::{CStr, c_int, c_void},
    mem::MaybeUninit,
    ops::Range,
    ptr, slice,
};

use deepmap::HostAddress;
use libc::{Elf64_Phdr, Elf64_Sym, PF_W, PF_X, PROT_EXEC, PROT_READ, PROT_WRITE, PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD};

// From elf.h and dlfcn.h.
const DT_PLTRELSZ: usize = 2;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const R_X86_64_64: u32 = 1;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;
const RTLD_DL_SYMENT: c_int = 1;

const PAGE: usize = 4096;

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: isize,
}

/// A shared library that stays loaded.
pub(super) struct Library(*mut c_void);

impl Library {
    /// The library of this name, if the process has loaded it.
    pub(super) fn loaded(name: &CStr) -> Option<Self> {
        // SAFETY: the name is a C string, and nothing new is loaded.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Self(handle))
    }

    pub(super) fn function(&self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is never closed, and the name is a C string.
        Some(unsafe { libc::dlsym(self.0, name.as_ptr()) }.expose_provenance()).filter(|&address| address != 0)
    }
}

/// Sends all calls of the first function of each pair to the second, and says whether that worked throughout.
///
/// # Safety
/// The second can stand for the first, and stays loaded.
pub(super) unsafe fn replace(functions: &[(usize, usize)]) -> bool {
    let mut is_complete = true;
    for &(old, new) in functions {
        // A function may have several names, and each round takes one of them away from it.
        while let Some(symbol) = symbol_at(old) {
            let mut is_written = false;
            for_each_object(|object| {
                // SAFETY: this is a field of a loaded symbol, which the loader adds to the object's base.
                is_written |=
                    unsafe { object.write((&raw mut (*symbol).st_value).cast(), new.wrapping_sub(object.base)) };
            });
            if !is_written {
                return false;
            }
        }
    }
    for_each_object(|object| {
        for word in object.bindings() {
            // SAFETY: the loader has relocated this word, so it is readable, and it holds a function that is replaced.
            unsafe {
                let bound = word.read();
                if let Some(&(_, new)) = functions.iter().find(|&&(old, _)| old == bound) {
                    is_complete &= object.write(word, new);
                }
            }
        }
    });
    is_complete
}

/// The segments of the program and its libraries.
pub(crate) fn static_data() -> Vec<Range<HostAddress>> {
    let mut ranges = Vec::new();
    for_each_object(|object| {
        ranges.extend(object.segments(PT_LOAD).map(|(range, _)| HostAddress(range.start)..HostAddress(range.end)));
    });
    ranges
}

/// A dynamic symbol whose value is `address`.
fn symbol_at(address: usize) -> Option<*mut Elf64_Sym> {
    let (mut found, mut symbol) = (MaybeUninit::<libc::Dl_info>::uninit(), ptr::null_mut());
    // SAFETY: both results have room, and the first is read only once it has been filled in.
    let is_exact = unsafe {
        libc::dladdr1(ptr::without_provenance(address), found.as_mut_ptr(), &mut symbol, RTLD_DL_SYMENT) != 0
            && found.assume_init().dli_saddr.addr() == address
    };
    (is_exact && !symbol.is_null()).then_some(symbol.cast())
}

/// The program, or one of its libraries.
struct Object<'a> {
    base: usize,
    headers: &'a [Elf64_Phdr],
}

/// Shows `visit` each loaded object. None is unloaded meanwhile.
fn for_each_object<Visit: FnMut(&Object<'_>)>(mut visit: Visit) {
    unsafe extern "C" fn show<Visit: FnMut(&Object<'_>)>(
        object: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object, and passes on the closure below.
        unsafe {
            let headers = slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
            (*visit.cast::<Visit>())(&Object { base: (*object).dlpi_addr as usize, headers });
        }
        0
    }
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(show::<Visit>), (&raw mut visit).cast()) };
}

impl Object<'_> {
    /// The addresses and flags of its segments of one kind.
    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        self.headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.base.wrapping_add(header.p_vaddr as usize);
            (start..start + header.p_memsz as usize, header.p_flags)
        })
    }

    /// The value of a tag in its dynamic section.
    fn dynamic(&self, tag: usize) -> Option<usize> {
        let (section, _) = self.segments(PT_DYNAMIC).next()?;
        let start = ptr::with_exposed_provenance::<[usize; 2]>(section.start);
        // SAFETY: the section is loaded, and consists of pairs of a tag and a value.
        let entries = unsafe { slice::from_raw_parts(start, section.len() / size_of::<[usize; 2]>()) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1])
    }

    fn relocations(&self, start_tag: usize, size_tag: usize) -> &[Relocation] {
        let (Some(start), Some(bytes @ 1..)) = (self.dynamic(start_tag), self.dynamic(size_tag)) else { return &[] };
        // glibc adds the base to the addresses in a dynamic section, unless that is read-only.
        let start = if start < self.base { self.base + start } else { start };
        // SAFETY: the dynamic section says so.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(start), bytes / size_of::<Relocation>()) }
    }

    /// The words in which the loader puts the addresses of symbols.
    fn bindings(&self) -> impl Iterator<Item = *mut usize> {
        let relocations = self.relocations(DT_JMPREL, DT_PLTRELSZ).iter().chain(self.relocations(DT_RELA, DT_RELASZ));
        relocations
            .filter(|relocation| matches!(relocation.kind, R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT))
            .map(|relocation| ptr::with_exposed_provenance_mut::<usize>(self.base.wrapping_add(relocation.offset)))
            .filter(|word| word.is_aligned())
    }

    /// Writes a word if it is this object's, and leaves its page as protected as it was.
    ///
    /// # Safety
    /// The word is aligned, and whoever reads it can use either value.
    unsafe fn write(&self, word: *mut usize, value: usize) -> bool {
        let Some((_, flags)) = self.segments(PT_LOAD).find(|(range, _)| range.contains(&word.addr())) else {
            return false;
        };
        let page = word.map_addr(|address| address & !(PAGE - 1)).cast::<c_void>();
        // The loader rounds both ends of this segment down to pages.
        let is_sealed = |(range, _): (Range<usize>, u32)| {
            (range.start & !(PAGE - 1)..range.end & !(PAGE - 1)).contains(&page.addr())
        };
        let is_writable = flags & PF_W != 0 && !self.segments(PT_GNU_RELRO).any(is_sealed);
        let protection = PROT_READ | if flags & PF_X != 0 { PROT_EXEC } else { 0 };
        // SAFETY: the page loses no right that it had, and the caller vouches for the word.
        unsafe {
            if !is_writable && libc::mprotect(page, PAGE, protection | PROT_WRITE) != 0 {
                return false;
            }
            word.write_volatile(value);
            if !is_writable {
                libc::mprotect(page, PAGE, protection);
            }
        }
        true
    }
}
