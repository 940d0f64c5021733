//! The verbs, with `stat=` and `errmsg=`.

use std::{
    ffi::{CStr, c_char, c_int},
    ptr,
};

use deepmap::{Call, Clause, Count, Device, Entering, HostAddress, Leaving, Parts, Release, Site};

use super::{
    descriptor::word,
    paths,
    subject::{Object, Standard, Subject},
    types::Storage,
};
use crate::{
    arguments::{Checked, text, unknown},
    call::{DEEPMAP_QUIET, Descriptor, Outcome, deepmap_call, guard},
    data::{checked_clause, checked_release},
    handles::Handles,
    names::intern,
    queue::{DEEPMAP_SYNC, deepmap_queue},
    status::{self, DEEPMAP_OK, deepmap_last_error, deepmap_status},
};

// The parts of an update, as `deepmap.f90` numbers them.
const SHALLOW: c_int = 1;
const LINKS: c_int = 2;
const LINKS_DISCARDING: c_int = 6;

/// `type(deepmap_site)`. Its texts last.
#[repr(C)]
pub(super) struct Place {
    name: *const c_char,
    file: *const c_char,
    line: c_int,
}

/// The optional arguments that all verbs share.
pub(super) struct Options<'a> {
    pub queue: Option<&'a deepmap_queue>,
    pub place: Option<&'a Place>,
    pub stat: *mut c_int,
    pub errmsg: Option<&'a Standard>,
}

impl Options<'_> {
    #[inline]
    pub(super) unsafe fn run(self, verb: &'static str, body: impl FnOnce(&Descriptor<'_>) -> Outcome) {
        let Place { name, file, line } =
            *self.place.unwrap_or(&Place { name: ptr::null(), file: ptr::null(), line: 0 });
        let call =
            deepmap_call { name, file, line, reporting: DEEPMAP_QUIET, queue: *self.queue.unwrap_or(&DEEPMAP_SYNC) };
        // SAFETY: the crate's contract.
        unsafe { deepmap_fortran_conclude(guard(&call, verb, body), self.stat, self.errmsg) }
    }
}

/// Gives a call's status to `stat` and its message to `errmsg`. With no `stat`, a failure ends the program.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_conclude(status: deepmap_status, stat: *mut c_int, errmsg: Option<&Standard>) {
    // SAFETY: the crate's contract. The last error ends with a zero.
    unsafe {
        stat.as_mut().into_iter().for_each(|stat| *stat = status);
        if status == DEEPMAP_OK {
            return;
        }
        let message = CStr::from_ptr(deepmap_last_error());
        if stat.is_null() {
            status::print(&message.to_string_lossy());
            // As `error stop` does. The Fortran library flushes its units on the way out.
            std::process::exit(1);
        }
        errmsg.into_iter().for_each(|errmsg| errmsg.assign(message.to_bytes()));
    }
}

/// A lasting copy of a text that ends with a zero, or null.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_intern(text: &Standard) -> *const c_char {
    // SAFETY: the crate's contract.
    let lasting = intern(&format!("{}\0", unsafe { text.text() }.trim_start()));
    if lasting.ends_with('\0') { lasting.as_ptr().cast() } else { ptr::null() }
}

/// Adds to a count. No verb gives out a device address, so the engine may still move sections to make room for others.
unsafe fn enter(call: Call<'_>, subject: &Subject, entering: Entering, count: Count) -> deepmap::Result<()> {
    let (first, dimensions) = subject.elements();
    // SAFETY: the crate's contract.
    unsafe { call.enter_section(subject.root(), (first, &dimensions), entering, count) }
}

unsafe fn exit(call: Call<'_>, subject: &Subject, leaving: Leaving, release: Release) -> deepmap::Result<()> {
    let (first, dimensions) = subject.elements();
    // SAFETY: the crate's contract.
    unsafe { call.exit_section(subject.root(), (first, &dimensions), leaving, release) }
}

unsafe fn parts(subject: &Subject, depth: Option<&c_int>, [only, except]: [Option<&Standard>; 2]) -> Checked<Parts> {
    let parts = match depth.copied().unwrap_or(0) {
        0 => Parts::all(),
        SHALLOW => Parts::shallow(),
        LINKS => Parts::links(),
        LINKS_DISCARDING => Parts::links().discard(),
        other => unknown(other, "deepmap_shallow, deepmap_links or deepmap_links + deepmap_discard")?,
    };
    // SAFETY: the crate's contract.
    unsafe {
        let [only, except] = [only, except].map(|list| list.map(|list| list.text()));
        paths::choose(parts, subject, only.as_deref(), except.as_deref())
    }
}

/// Data that a region holds.
struct Held {
    device: Device,
    subject: Subject,
    name: &'static str,
    clause: Clause,
}

static REGIONS: Handles<Vec<Held>> = Handles::new("region", 1);

unsafe fn begin_region(
    call: &Descriptor<'_>,
    region: &mut i64,
    subject: Subject,
    clause: c_int,
    place: Option<&Place>,
) -> Outcome {
    let (clause, device) = (checked_clause(clause)?, call.on_device(|device, _| Ok(device.clone()))?);
    let mut all = if *region == 0 { Vec::new() } else { REGIONS.remove(*region)? };
    // SAFETY: the crate's contract.
    let entered = call.run(|call| unsafe { enter(call, &subject, clause.entering(), Count::Structured) });
    if entered.is_ok() {
        // SAFETY: the crate's contract.
        let name = place.map_or("", |place| intern(&unsafe { text(place.name) }));
        all.push(Held { device, subject, name, clause });
    }
    *region = if all.is_empty() { 0 } else { REGIONS.insert(all) };
    entered
}

/// Lets go of all that a region holds, last first, and reports the first failure.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_end_region(
    region: &mut i64,
    place: Option<&Place>,
    stat: *mut c_int,
    errmsg: Option<&Standard>,
) {
    let end = |call: &Descriptor<'_>| {
        let site: Site = call.site();
        let all = if *region == 0 { Vec::new() } else { REGIONS.remove(std::mem::take(region))? };
        let leave = |Held { device, subject, name, clause }: Held| {
            let call = device.call().at(site);
            let call = if name.is_empty() { call } else { call.named(name) };
            // SAFETY: the crate's contract.
            unsafe { exit(call, &subject, clause.leaving(), clause.release()) }
        };
        let outcomes: Vec<_> = all.into_iter().rev().map(leave).collect();
        Ok(outcomes.into_iter().collect::<deepmap::Result<()>>()?)
    };
    // SAFETY: the crate's contract.
    unsafe { Options { queue: None, place, stat, errmsg }.run("end_region", end) }
}

/// Exports a verb whose arguments are its data, those listed, and the ones that all share.
macro_rules! verb {
    ($export:ident, $verb:literal, ($($extra:ident: $type:ty),*), |$call:ident, $subject:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $export(
            object: &Object,
            $($extra: $type,)*
            queue: Option<&deepmap_queue>,
            place: Option<&Place>,
            stat: *mut c_int,
            errmsg: Option<&Standard>,
        ) {
            // SAFETY: the crate's contract.
            unsafe {
                Options { queue, place, stat, errmsg }.run($verb, |$call| {
                    let $subject = object.subject_of($call)?;
                    $body
                });
            }
        }
    };
}

verb!(deepmap_fortran_copyin, "copyin", (), |call, subject| {
    call.run(|call| enter(call, &subject, Entering::Copyin, Count::Dynamic))
});
verb!(deepmap_fortran_create, "create", (), |call, subject| {
    call.run(|call| enter(call, &subject, Entering::Create, Count::Dynamic))
});
verb!(deepmap_fortran_copyout, "copyout", (release: Option<&c_int>), |call, subject| {
    let release = checked_release(release.copied().unwrap_or_default())?;
    call.run(|call| exit(call, &subject, Leaving::Copyout, release))
});
verb!(deepmap_fortran_delete, "delete", (release: Option<&c_int>), |call, subject| {
    let release = checked_release(release.copied().unwrap_or_default())?;
    call.run(|call| exit(call, &subject, Leaving::Delete, release))
});
verb!(
    deepmap_fortran_update_device,
    "update_device",
    (depth: Option<&c_int>, only: Option<&Standard>, except: Option<&Standard>),
    |call, subject| {
        let parts = parts(&subject, depth, [only, except])?;
        call.run(|call| call.update_device(&[subject.root()], &parts))
    }
);
verb!(
    deepmap_fortran_update_self,
    "update_self",
    (depth: Option<&c_int>, only: Option<&Standard>, except: Option<&Standard>),
    |call, subject| {
        let parts = parts(&subject, depth, [only, except])?;
        call.run(|call| call.update_self(&[subject.root()], &parts))
    }
);

#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_begin_region(
    region: &mut i64,
    object: &Object,
    clause: &c_int,
    place: Option<&Place>,
    stat: *mut c_int,
    errmsg: Option<&Standard>,
) {
    // SAFETY: the crate's contract.
    unsafe {
        let begin = |call: &Descriptor<'_>| begin_region(call, region, object.subject_of(call)?, *clause, place);
        Options { queue: None, place, stat, errmsg }.run("begin_region", begin);
    }
}

/// Attaches every component of `parent` that leads to `component`, or with a `release` detaches it.
#[unsafe(no_mangle)]
unsafe extern "C" fn deepmap_fortran_attach(
    parent: &Object,
    component: &Object,
    release: Option<&c_int>,
    queue: Option<&deepmap_queue>,
    place: Option<&Place>,
    stat: *mut c_int,
    errmsg: Option<&Standard>,
) {
    let attach = |call: &Descriptor<'_>| {
        let (parent, target) = (parent.subject()?, component.array().first);
        let release = release.map(|&release| checked_release(release)).transpose()?;
        let components = parent.derived.into_iter().flat_map(|derived| &derived.components);
        let locations: Vec<HostAddress> = components
            .filter(|component| component.role.is_some() && !matches!(component.storage, Storage::Inline { .. }))
            .map(|component| parent.array.first + component.range.start)
            // SAFETY: the component lies in the parent.
            .filter(|&location| unsafe { word(location) } as usize == target.0)
            .collect();
        if locations.is_empty() {
            return Err(
                "the second argument is no allocatable or pointer component of the first, or is skipped or empty"
                    .to_owned()
                    .into(),
            );
        }
        // SAFETY: the crate's contract.
        let change = |call: Call<'_>, location| unsafe {
            release.map_or_else(|| call.attach(location), |release| call.detach(location, release))
        };
        call.run(|call| locations.into_iter().try_for_each(|location| change(call, location)))
    };
    // SAFETY: the crate's contract.
    unsafe { Options { queue, place, stat, errmsg }.run(if release.is_some() { "detach" } else { "attach" }, attach) }
}
