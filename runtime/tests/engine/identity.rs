//! Rule 3: shared targets, cycles and views.

use std::ptr;

use deepmap::{
    DeviceAddress, ErrorKind, HostAddress, Mirror, Parts, Result, Root,
    describe::{Link, Members, Type},
};

use crate::harness::{Buffer, Described, Fields, described, device, flat, ramp};

#[repr(C)]
struct Node {
    next: *mut Node,
    cursor: *mut f64,
}

static NODE: Type = described::<Node>("Node");

impl Described for Node {
    fn members(&self, members: &mut Members<'_>) {
        members.pointer("next", &self.next, 1, &NODE);
        members.cursor("cursor", &self.cursor, None);
    }
}

impl Node {
    fn viewing(cursor: *mut f64) -> Box<Self> {
        Box::new(Self { next: ptr::null_mut(), cursor })
    }

    fn root(&mut self) -> Root {
        Root::new(HostAddress::of(&raw mut *self), 1, &NODE)
    }
}

#[test]
fn two_links_to_one_target_share_its_copy() -> Result<()> {
    let (device, mut u) = (device(), ramp(8));
    let mut buffers = [Buffer::over(&mut u), Buffer::over(&mut u)];
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe { device.call().copyin(Buffer::roots(&mut buffers)) }?;
    assert_eq!(buffers.each_ref().map(|buffer| device.pointer_in(&buffer.data)), [device.address_of(&u[0]); 2]);
    assert_eq!(device.statistics().blocks, 2);
    Ok(())
}

#[test]
fn a_cycle_lives_while_any_of_it_is_entered_and_then_leaves_whole() -> Result<()> {
    let (device, mut first, mut second) = (device(), Node::viewing(ptr::null_mut()), Node::viewing(ptr::null_mut()));
    (first.next, second.next) = (&raw mut *second, &raw mut *first);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let addresses = [device.call().copyin(first.root())?, device.call().copyin(second.root())?];
        device.call().copyout(first.root())?;
        assert_eq!([device.pointer_in(&second.next), device.pointer_in(&first.next)], addresses);
        device.call().copyout(second.root())?;
    }
    device.assert_empty();
    Ok(())
}

#[test]
fn a_view_is_null_until_its_target_is_mapped_and_again_afterwards() -> Result<()> {
    let (device, mut u) = (device(), ramp(8));
    let mut node = Node::viewing(&raw mut u[3]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(node.root())?;
        assert_eq!(device.pointer_in(&node.cursor), DeviceAddress::NULL);
        let copy = device.call().copyin(flat(&mut u))?;
        assert_eq!(device.pointer_in(&node.cursor), copy + 24);
        device.call().delete(flat(&mut u))?;
        assert_eq!((device.has(&u), device.pointer_in(&node.cursor)), (false, DeviceAddress::NULL));
        device.call().copyout(node.root())?;
    }
    assert_eq!(node.cursor, &raw mut u[3]);
    Ok(())
}

#[test]
fn a_view_that_the_host_moves_is_sent_by_a_links_update() -> Result<()> {
    let (device, mut u) = (device(), ramp(8));
    let mut node = Node::viewing(&raw mut u[3]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let copy = device.call().copyin(flat(&mut u))?;
        device.call().copyin(node.root())?;
        node.cursor = &raw mut u[7];
        device.call().update_device(&[node.root()], &Parts::links())?;
        assert_eq!(device.pointer_in(&node.cursor), copy + 56);
    }
    Ok(())
}

#[test]
fn a_view_one_past_the_end_that_names_no_owner_is_refused() -> Result<()> {
    let (device, mut u) = (device(), ramp(16));
    let mut node = Node::viewing(&raw mut u[8]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(flat(&mut u[..8]))?;
        let error = device.call().copyin(node.root()).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::AmbiguousView(_)), "{error}");
        assert_eq!((error.path(), device.statistics().blocks), (Some("Node.cursor"), 1));
    }
    Ok(())
}

const LONG: usize = 2000;

/// Points at the last element of an array, as a Fortran pointer with a negative stride does.
#[repr(C)]
struct Backwards {
    last: *mut f64,
    forwards: *mut Buffer,
}

impl Described for Backwards {
    fn members(&self, members: &mut Members<'_>) {
        static BUFFER: Type = described::<Buffer>("Buffer");
        let array = Link::pointer(HostAddress::of(self.last.wrapping_sub(LONG - 1)), LONG, f64::device_type());
        members.link(0, Link { displacement: (LONG - 1) * size_of::<f64>(), ..array });
        members.pointer("forwards", &self.forwards, 1, &BUFFER);
    }
}

#[test]
fn links_to_both_ends_of_a_long_array_each_keep_their_own() -> Result<()> {
    static BACKWARDS: Type = described::<Backwards>("Backwards");
    let (device, mut values) = (device(), ramp(LONG));
    let mut forwards = Buffer::over(&mut values);
    let mut backwards = Backwards { last: forwards.data.wrapping_add(LONG - 1), forwards: &raw mut forwards };
    let root = Root::new(HostAddress::of(&raw mut backwards), 1, &BACKWARDS);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(root)?;
        let ends = [&forwards.data, &backwards.last].map(|end| device.read::<f64>(device.pointer_in(end), 1)[0]);
        assert_eq!(ends, [0.0, values[LONG - 1]]);
        device.call().copyout(root)
    }
}
