//! The functions of libgomp that look host addresses up, and the stubs that stand in front of them.
//!
//! Some are variadic, so a stub cannot call on. It saves the argument registers, lets [`dispatch`] read and change
//! them, and jumps to the real function with the caller's stack.

use std::{
    arch::naked_asm,
    ffi::{CStr, c_int, c_void},
    mem::transmute,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use deepmap::{Coverage, Device, DeviceAddress, HostAddress, Operand};

use super::{
    call,
    clauses::{self, Clauses, Construct, Direction, span},
    device, is_the_programs,
    loader::{self, Library},
    unannounced,
};
use crate::{
    call::{Outcome, guard},
    status::DEEPMAP_OK,
};

/// A function's arguments. `clauses` and `depend` are positions among them, as in `libgomp_g.h`.
#[derive(Clone, Copy)]
enum Signature {
    /// Flags, and later the clauses' count, addresses, sizes and kinds.
    OpenAcc { construct: Construct, clauses: usize },
    /// A device number, and later the same.
    OpenMp { construct: Construct, clauses: usize, depend: Option<usize> },
    /// A host address and a size.
    Map,
    /// The same.
    Update(Direction),
    /// A host address, a device address, a size, and perhaps later an OpenMP device number.
    Associate { device: Option<usize> },
    /// A host address.
    Lookup,
    /// A host address and an OpenMP device number.
    LookupOnDevice,
    /// A device address.
    HostPointer,
    /// The address of a pointer.
    Attach,
    /// The same.
    Detach,
}

struct EntryPoint {
    name: &'static CStr,
    signature: Signature,
    stub: unsafe extern "C" fn(),
    real: AtomicUsize,
}

macro_rules! entry_points {
    ($($name:literal => $signature:expr,)*) => {
        &[$({
            static THIS: EntryPoint =
                EntryPoint { name: $name, signature: $signature, stub, real: AtomicUsize::new(0) };
            #[unsafe(naked)]
            unsafe extern "C" fn stub() {
                naked_asm!("endbr64", "mov r11, [rip + {}@GOTPCREL]", "jmp {}@PLT", sym THIS, sym enter)
            }
            &THIS
        }),*]
    };
}

/// The routines that delete or copy out are not here: they do nothing to deepmap's data, registered or not. Those for
/// Fortran, and the aliases such as `acc_pcopyin`, lead to the ones that are.
static ENTRY_POINTS: &[&EntryPoint] = {
    use {Construct::*, Signature::*};
    entry_points! {
        c"GOACC_parallel_keyed" => OpenAcc { construct: Region, clauses: 2 },
        c"GOACC_data_start" => OpenAcc { construct: Region, clauses: 1 },
        c"GOACC_declare" => OpenAcc { construct: Region, clauses: 1 },
        c"GOACC_enter_data" => OpenAcc { construct: EnterOrExit, clauses: 1 },
        c"GOACC_exit_data" => OpenAcc { construct: EnterOrExit, clauses: 1 },
        c"GOACC_enter_exit_data" => OpenAcc { construct: EnterOrExit, clauses: 1 },
        c"GOACC_update" => OpenAcc { construct: Transfer, clauses: 1 },
        c"GOMP_target_ext" => OpenMp { construct: Region, clauses: 2, depend: Some(7) },
        c"GOMP_target_data_ext" => OpenMp { construct: Region, clauses: 1, depend: None },
        c"GOMP_target_enter_exit_data" => OpenMp { construct: EnterOrExit, clauses: 1, depend: Some(6) },
        c"GOMP_target_update_ext" => OpenMp { construct: Transfer, clauses: 1, depend: Some(6) },
        c"acc_copyin" => Map,
        c"acc_copyin_async" => Map,
        c"acc_create" => Map,
        c"acc_create_async" => Map,
        c"acc_update_device" => Update(Direction::Up),
        c"acc_update_device_async" => Update(Direction::Up),
        c"acc_update_self" => Update(Direction::Down),
        c"acc_update_self_async" => Update(Direction::Down),
        c"acc_is_present" => Lookup,
        c"acc_deviceptr" => Lookup,
        c"acc_hostptr" => HostPointer,
        c"acc_attach" => Attach,
        c"acc_attach_async" => Attach,
        c"acc_detach" => Detach,
        c"acc_detach_async" => Detach,
        c"acc_detach_finalize" => Detach,
        c"acc_detach_finalize_async" => Detach,
        c"acc_map_data" => Associate { device: None },
        c"omp_target_associate_ptr" => Associate { device: Some(4) },
        c"omp_target_is_present" => LookupOnDevice,
        c"omp_get_mapped_ptr" => LookupOnDevice,
    }
};

/// The routines of libgomp that the stubs call.
struct OpenMpRoutines {
    default_device: unsafe extern "C" fn() -> c_int,
    set_default_device: unsafe extern "C" fn(c_int),
    wait_for_dependences: unsafe extern "C" fn(usize),
}

static OPENMP: OnceLock<Option<OpenMpRoutines>> = OnceLock::new();

/// Puts the stubs in front of the process's libgomp, once, and says whether all of them are.
pub(crate) fn redirect() -> bool {
    OPENMP.get_or_init(install).is_some()
}

#[allow(clippy::missing_transmute_annotations, reason = "the fields give the types")]
fn install() -> Option<OpenMpRoutines> {
    let library = Library::loaded(c"libgomp.so.1")?;
    // SAFETY: these are the functions' types in libgomp.
    let (routines, is_present_in_fortran) = unsafe {
        let routines = OpenMpRoutines {
            default_device: transmute(library.function(c"omp_get_default_device")?),
            set_default_device: transmute(library.function(c"omp_set_default_device")?),
            wait_for_dependences: transmute(library.function(c"GOMP_taskwait_depend")?),
        };
        let in_fortran: unsafe extern "C" fn(*const c_void, &i64) -> c_int =
            transmute(library.function(c"acc_is_present_64_h_")?);
        (routines, in_fortran)
    };
    let mut pairs = Vec::new();
    for point in ENTRY_POINTS {
        // An older libgomp lacks some, and then no program calls them.
        let Some(real) = library.function(point.name) else { continue };
        point.real.store(real, Relaxed);
        pairs.push((real, point.stub as usize));
    }
    // SAFETY: each stub ends in its real function, and this library is never unloaded.
    let is_replaced = unsafe { loader::replace(&pairs) };
    // A libgomp that was linked with -Bsymbolic would bypass the stubs on its way from Fortran's routines to C's.
    // SAFETY: it answers a null address at once.
    let (_, calls_its_own_symbols) = unannounced(|| unsafe { is_present_in_fortran(ptr::null(), &0) });
    (is_replaced && calls_its_own_symbols).then_some(routines)
}

/// What [`enter`] has put on the stack, and the caller before it.
#[repr(C)]
struct Frame {
    registers: [usize; 6],
    vector_count: usize,
    return_address: usize,
}

/// The common part of the stubs, with the entry point in `r11`. No argument is a floating-point number.
#[unsafe(naked)]
unsafe extern "C" fn enter() {
    naked_asm!(
        ".cfi_startproc",
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, r11",
        "mov rsi, rsp",
        "call {}@PLT",
        "mov r11, rax",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp r11",
        ".cfi_endproc",
        sym dispatch,
    )
}

/// Who carries a call out.
enum Sequel {
    Libgomp,
    /// deepmap has, with this result.
    Done(usize),
}

/// Returns the function that the call goes on to. A directive has no status, so an error ends the program.
unsafe extern "C" fn dispatch(point: &EntryPoint, frame: *mut Frame) -> usize {
    extern "C" fn first_argument(value: usize) -> usize {
        value
    }
    let mut sequel = Sequel::Libgomp;
    if is_the_programs() {
        // SAFETY: a null descriptor is allowed, and the frame is that of a call with this signature.
        let status = unsafe {
            guard(ptr::null(), "directive", |_| intercept(point.signature, frame).map(|chosen| sequel = chosen))
        };
        if status != DEEPMAP_OK {
            std::process::abort();
        }
    }
    let Sequel::Done(result) = sequel else { return point.real.load(Relaxed) };
    // SAFETY: the frame is the stub's, and nothing else refers to it.
    unsafe { (*frame).registers[0] = result };
    first_argument as extern "C" fn(usize) -> usize as usize
}

/// # Safety
/// `frame` is that of a correct call with this signature.
unsafe fn intercept(signature: Signature, frame: *mut Frame) -> Outcome<Sequel> {
    // SAFETY: the arguments after the sixth follow the return address.
    let argument = |position: usize| unsafe {
        match position.checked_sub(6) {
            None => (*frame).registers[position],
            Some(rest) => frame.add(1).cast::<usize>().add(rest).read(),
        }
    };
    let (host, first_as_int) = (HostAddress(argument(0)), argument(0) as c_int);
    let announce = |device: &Device, operand| -> Outcome<Coverage> { Ok(call(device).announce(&[operand])?[0]) };
    let directive = |device: &Device, construct, position: usize| {
        // SAFETY: these four arguments are the clauses, and they are in registers.
        unsafe { Clauses::new(&mut (&mut (*frame).registers)[position..position + 4]).announce(device, construct) }
            .map(|()| Sequel::Libgomp)
    };
    let pointer = |operand| {
        on_current_device(|device| {
            Ok(if announce(device, operand)? == Coverage::Protected { Sequel::Done(0) } else { Sequel::Libgomp })
        })
    };
    let pass = |device: &Device, operand| announce(device, operand).map(|_| Sequel::Libgomp);
    match signature {
        // The flags are inverted, and the lowest is that of an `if` clause that is false.
        Signature::OpenAcc { .. } if first_as_int & 1 == 0 => Ok(Sequel::Libgomp),
        Signature::OpenAcc { construct, clauses } => on_current_device(|device| directive(device, construct, clauses)),
        Signature::OpenMp { construct, clauses, depend } => on_openmp_device(first_as_int, |device, routines| {
            // A task that this one depends on may be about to map the data.
            if let Some(dependences) = depend.map(argument).filter(|&dependences| dependences != 0) {
                // SAFETY: libgomp would wait for the same list.
                unsafe { (routines.wait_for_dependences)(dependences) };
            }
            directive(device, construct, clauses)
        }),
        Signature::Map => on_current_device(|device| pass(device, Operand::Map(span(host, argument(1))))),
        Signature::Associate { device: None } => {
            on_current_device(|device| pass(device, Operand::Map(span(host, argument(2)))))
        }
        Signature::Associate { device: Some(position) } => {
            on_openmp_device(argument(position) as c_int, |device, _| {
                pass(device, Operand::Map(span(host, argument(2))))
            })
        }
        Signature::Update(direction) => on_current_device(|device| {
            let range = span(host, argument(1));
            if announce(device, Operand::Lookup(range.clone()))? != Coverage::Protected {
                return Ok(Sequel::Libgomp);
            }
            // SAFETY: the program has asked for this range to be copied.
            unsafe { clauses::update(device, direction, range) }.map(|()| Sequel::Done(0))
        }),
        Signature::Lookup => on_current_device(|device| pass(device, Operand::Lookup(span(host, 1)))),
        Signature::LookupOnDevice => {
            on_openmp_device(argument(1) as c_int, |device, _| pass(device, Operand::Lookup(span(host, 1))))
        }
        Signature::HostPointer => on_current_device(|device| {
            Ok(call(device).hostptr(DeviceAddress(host.0))?.map_or(Sequel::Libgomp, |host| Sequel::Done(host.0)))
        }),
        Signature::Attach => {
            // SAFETY: the argument is the address of a pointer.
            let target = unsafe { clauses::target_of(host, 0) };
            on_current_device(|device| pass(device, target))?;
            pointer(Operand::Attach(host))
        }
        Signature::Detach => pointer(Operand::Detach(host)),
    }
}

fn on_current_device(body: impl FnOnce(&Device) -> Outcome<Sequel>) -> Outcome<Sequel> {
    device(None).map_or(Ok(Sequel::Libgomp), |device| body(&device))
}

/// Runs `body` if an OpenMP device number is that of a joined device. The bridge's routines act on the default device,
/// so that is the same one meanwhile.
fn on_openmp_device(number: c_int, body: impl FnOnce(&Device, &OpenMpRoutines) -> Outcome<Sequel>) -> Outcome<Sequel> {
    const DEFAULT_DEVICE: c_int = -1;
    let Some(Some(routines)) = OPENMP.get() else { return Ok(Sequel::Libgomp) };
    // SAFETY: it has no precondition.
    let default = unsafe { (routines.default_device)() };
    let number = if number == DEFAULT_DEVICE { default } else { number };
    let Some(device) = number.try_into().ok().and_then(|number| device(Some(number))) else {
        return Ok(Sequel::Libgomp);
    };
    let choose = |chosen| {
        if number != default {
            // SAFETY: it has no precondition.
            unsafe { (routines.set_default_device)(chosen) }
        }
    };
    choose(number);
    let sequel = body(&device, routines);
    choose(default);
    sequel
}
