//! What stops a bad length or a graph that never ends before it takes the process down. `docs/limits.md` has the figures.

use std::{fs, ops::Range, path::Path, sync::OnceLock};

use crate::{ErrorKind, HostAddress, error::Outcome};

/// Below this size, neither an array nor a walk's notes are worth a question to the system.
pub(crate) const LARGE: usize = 64 << 20;

/// The host memory that one walk may take for its notes.
///
/// It is a third of the process's, because an array that grows is copied, and a graph that is admitted needs as much
/// again for the table.
#[derive(Default)]
pub(crate) struct Budget {
    limit: OnceLock<usize>,
}

impl Budget {
    /// Refuses a total that is too much.
    #[inline]
    pub(crate) fn allow(&self, bytes: usize) -> Outcome<()> {
        if bytes <= LARGE {
            return Ok(());
        }
        match *self.limit.get_or_init(|| memory_of_process() / 3) {
            limit if bytes <= limit => Ok(()),
            limit => Err(ErrorKind::Limit { what: "bytes of host memory for following links", limit }.into()),
        }
    }
}

/// The least of the machine's memory, the limits of the process's control groups, and its own.
fn memory_of_process() -> usize {
    // SAFETY: `sysconf` takes any name and touches no memory of ours.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as usize;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let others = [limit_of_groups(&groups, Path::new("/sys/fs/cgroup")), address_space_limit()];
    others.into_iter().flatten().fold(pages.saturating_mul(page_bytes()), usize::min)
}

/// The lowest memory limit of the `groups` in `/proc/self/cgroup` and of those above them, in either version.
fn limit_of_groups(groups: &str, mount: &Path) -> Option<usize> {
    let files = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(":/")? {
        ("", group) => Some((mount.to_owned(), group, "memory.max")),
        ("memory", group) => Some((mount.join("memory"), group, "memory.limit_in_bytes")),
        _ => None,
    });
    files
        .flat_map(|(top, group, file)| Path::new(group).ancestors().map(move |group| top.join(group).join(file)))
        .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
        .min()
}

/// What `ulimit -v` and `ulimit -d` allow. Both count memory that is reserved and never touched.
pub(crate) fn address_space_limit() -> Option<usize> {
    let limit = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call writes one local variable.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    };
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().filter_map(limit).min()
}

/// Whether a [`LARGE`] range runs into addresses that the process does not have. It tries the last byte, and then that
/// of the first half, of the first quarter and so on, since an end that is far out may land in another allocation.
#[cold]
pub(crate) fn leaves_the_process(range: &Range<HostAddress>) -> bool {
    let lengths = std::iter::successors(Some(range.end - range.start), |bytes| Some(bytes / 2));
    lengths.take_while(|&bytes| bytes >= LARGE).any(|bytes| {
        let (page, mut resident) = ((range.start.0 + bytes - 1) & !(page_bytes() - 1), 0);
        // SAFETY: the call does not touch the page, and writes one byte about it.
        let has_failed = unsafe { libc::mincore(HostAddress(page).as_ptr(), 1, &mut resident) } != 0;
        has_failed && std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM)
    })
}

fn page_bytes() -> usize {
    // SAFETY: `sysconf` takes any name and touches no memory of ours.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_of_a_group_and_those_above_it_counts() {
        let mount = tempfile::tempdir().unwrap();
        let files = [("job/step/memory.max", "max\n"), ("job/memory.max", "700\n"), ("memory.max", "900\n")];
        for (file, text) in files.into_iter().chain([("memory/old/memory.limit_in_bytes", "500\n")]) {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
        }
        let limits = ["0::/job/step\n", "0::/\n", "5:cpu:/job\n4:memory:/old\n", "5:cpu:/job\n"]
            .map(|groups| limit_of_groups(groups, mount.path()));
        assert_eq!(limits, [Some(700), Some(900), Some(500), None]);
    }
}
