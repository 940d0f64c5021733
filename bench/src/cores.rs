//! The CPU affinity that gives every side the same cores.

use std::{fs, io, mem};

/// The CPUs that this thread may run on. The first hardware thread of every core comes before any second one.
pub fn allowed() -> io::Result<Vec<usize>> {
    // SAFETY: all zeros is the empty set, and the call is given its size.
    let set = unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        check(libc::sched_getaffinity(0, size_of_val(&set), &mut set))?;
        set
    };
    // SAFETY: every number lies within the set.
    let is_allowed = |cpu: &usize| unsafe { libc::CPU_ISSET(*cpu, &set) };
    let mut cpus: Vec<_> = (0..libc::CPU_SETSIZE as usize).filter(is_allowed).collect();
    cpus.sort_by_cached_key(|&cpu| first_sibling(cpu).is_some_and(|first| first != cpu));
    Ok(cpus)
}

/// Keeps this thread, and those that it starts, on `cpus`.
pub fn confine(cpus: &[usize]) -> io::Result<()> {
    // SAFETY: all zeros is the empty set, `CPU_SET` checks its index, and the call is given the set's size.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        cpus.iter().for_each(|&cpu| libc::CPU_SET(cpu, &mut set));
        check(libc::sched_setaffinity(0, size_of_val(&set), &set))
    }
}

fn first_sibling(cpu: usize) -> Option<usize> {
    let list = fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")).ok()?;
    list.trim().split([',', '-']).next()?.parse().ok()
}

fn check(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
