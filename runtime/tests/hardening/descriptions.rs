//! Descriptions that would take all of the machine. The engine's own tests have those that are merely wrong.

use std::panic::{self, AssertUnwindSafe};

use deepmap::{
    Clause, Device, ErrorKind, HostAddress, Mirror, Result, Root,
    describe::{Lengths, Link, Members, Role, Type, View},
};

use crate::{
    apart, emulated,
    harness::{Buffer, Described, Series, assert_mentions, described, ramp},
};

/// Sixteen bytes, the first eight of which are the function that describes them.
#[repr(C)]
struct Scripted(fn(&mut Members<'_>), usize);

impl Described for Scripted {
    fn members(&self, members: &mut Members<'_>) {
        self.0(members);
    }
}

static SCRIPTED: Type = described::<Scripted>("Scripted");

fn enter(device: &Device, root: Root) -> Result<()> {
    // SAFETY: whatever the descriptions read outlives the call, and only this thread touches it.
    unsafe { device.call().named("root").region(root, Clause::Copyin)?.end() }
}

pub fn enter_one(device: &Device, describe: fn(&mut Members<'_>)) -> Result<()> {
    enter(device, Root::new(HostAddress::of(&Scripted(describe, 0)), 1, &SCRIPTED))
}

/// Runs `test` with 320 MiB of address space and two minutes of CPU time. The device must still work afterwards.
#[track_caller]
fn capped(test: impl FnOnce(&Device)) {
    apart(|| {
        for (resource, most) in [(libc::RLIMIT_AS, 320 << 20), (libc::RLIMIT_CPU, 120)] {
            // SAFETY: the call reads one local variable.
            assert_eq!(unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) }, 0);
        }
        let device = emulated();
        test(&device);
        assert_eq!(device.statistics().blocks, 0);
        assert_eq!(device.copyin(Series::after(0, 9)).unwrap().copyout().unwrap(), Series::after(0, 9));
    });
}

#[test]
fn a_length_beyond_the_memory_of_the_process_is_named_and_nothing_is_read() {
    capped(|device| {
        let mut values = ramp(4);
        let mut buffer = Buffer { count: 1 << 30, ..Buffer::over(&mut values) };
        let errors = [
            (enter(device, buffer.root()), "root.data leads to 8,589,934,592 bytes"),
            (enter(device, Root::new(HostAddress::of(values.as_ptr()), 1 << 39, &SCRIPTED)), "root leads to"),
            (enter_one(device, |members| link_to_itself(members, 1 << 39)), "root.next leads to"),
            (enter_one(device, |members| link_to_itself(members, 1 << 40)), "root.next cannot be mapped"),
        ];
        errors.into_iter().for_each(|(result, words)| assert_mentions(result.unwrap_err(), &[words]));
    });
}

#[test]
fn a_type_may_be_aligned_to_32_kib_and_no_more() {
    #[derive(Mirror)]
    #[repr(align(32768))]
    struct Allowed(u8);
    #[derive(Mirror)]
    #[repr(align(65536))]
    struct Refused(u8);

    let device = emulated();
    let allowed = device.copyin(vec![Allowed(7)]).unwrap();
    let address = device.call().deviceptr(HostAddress::of(allowed.as_ptr())).unwrap().unwrap();
    assert_eq!((address.0 % 32768, allowed.copyout().unwrap()[0].0), (0, 7));
    let Err(failed) = device.copyin(vec![Refused(7)]) else { panic!("it was mapped") };
    assert!(matches!(failed.error.kind(), ErrorKind::Limit { limit: 32768, .. }), "{}", failed.error);
    assert_eq!((failed.value[0].0, device.statistics().blocks), (7, 0));
}

fn link_to_itself(members: &mut Members<'_>, count: usize) {
    let link = Link::pointer(members.element(), count, &SCRIPTED);
    members.member("next", 8..16, Role::Normal, |members| members.link(8, link));
}

/// A node that makes up its children, as many as the type's context says, and reads nothing.
fn show_made_up_children(children: usize, _: *const u8, members: &mut Members<'_>) {
    for child in 0..children {
        let address = HostAddress(members.element().0 * children + 16 * (child + 1));
        members.link(8 * child, Link::pointer(address, 1, &ENDLESS[children - 1]));
    }
}

static ENDLESS: [Type; 2] = [
    Type::described("List", 16, 8, show_made_up_children, 1),
    Type::described("Tree", 16, 8, show_made_up_children, 2),
];

#[track_caller]
fn assert_over_budget(result: Result<()>) {
    let error = result.unwrap_err();
    assert!(matches!(error.kind(), &ErrorKind::Limit { limit, .. } if limit == (320 << 20) / 3), "{error}");
}

#[test]
fn a_list_or_a_tree_that_never_ends_is_refused() {
    capped(|device| {
        ENDLESS.iter().for_each(|node| assert_over_budget(enter(device, Root::new(HostAddress(16), 1, node))))
    });
}

#[test]
fn elements_that_each_link_to_all_before_them_are_refused() {
    let describe = |members: &mut Members<'_>| {
        // SAFETY: the element is a `Scripted`.
        let index = unsafe { (*members.element().as_ptr::<Scripted>()).1 };
        members.link(8, Link::pointer(HostAddress(members.element().0 - 16 * index), index, &SCRIPTED));
    };
    capped(|device| {
        let elements = Vec::from_iter((0..100_000).map(|index| Scripted(describe, index)));
        assert_over_budget(enter(device, Root::new(HostAddress::of(elements.as_ptr()), elements.len(), &SCRIPTED)));
    });
}

/// Shows one of each thing that takes memory.
fn show_everything(members: &mut Members<'_>) {
    static ROW: Type = Type::row_pointer("row", &SCRIPTED);
    let own = members.element();
    members.member("data", 0..8, Role::Normal, |members| members.data(0..8));
    members.skip(0..8);
    members.link(8, Link::pointer(own, 1, f64::device_type()));
    members.rows(8, Link::pointer(own, 1, &ROW), Lengths::Each([0].into()));
    members.view(8, View { pointer: own, owner: None });
    members.constant(8, 0);
    members.variant(0, &[0], 0..16);
}

#[test]
fn an_element_with_far_more_members_than_bytes_is_refused() {
    capped(|device| {
        let error = enter_one(device, |members| (0..200_000).for_each(|_| show_everything(members))).unwrap_err();
        assert_mentions(error, &["its description shows more than 262144 members in 16 bytes"]);
    });
}

#[test]
fn a_description_that_never_returns_is_stopped_with_a_panic() {
    capped(|device| {
        let endless = |members: &mut Members<'_>| loop {
            show_everything(members);
        };
        let panic = panic::catch_unwind(AssertUnwindSafe(|| enter_one(device, endless))).unwrap_err();
        assert_mentions(panic.downcast_ref::<String>().unwrap(), &["never ends"]);
    });
}

#[test]
fn a_cap_on_address_space_leaves_room_for_an_honest_graph() {
    capped(|device| {
        let rows = vec![vec![Box::new(7u64)]; 100_000];
        assert!(device.copyin(rows.clone()).unwrap().copyout().unwrap() == rows);
    });
}
