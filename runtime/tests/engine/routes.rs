//! A graph that is verified again and again keeps its route. The route must notice every change before it follows a link.

use std::{
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use deepmap::{
    Checking, DeviceAddress, ErrorKind, HostAddress, Parts, Result, Root,
    describe::{Members, Type},
};

use crate::harness::{Described, Fields, TestDevice, described, device_with};

const LENGTH: usize = 200;

static NODE: Type = described::<Node>("Node");

/// Stands for memory that has gone back to the allocator. Its node is no longer in any list, so nothing may describe it.
const FREED: u64 = u64::MAX;

#[repr(C)]
struct Node {
    value: u64,
    next: *mut Node,
    /// How often it has been described in full, as a route does not.
    walks: *const AtomicUsize,
}

impl Described for Node {
    fn members(&self, members: &mut Members<'_>) {
        assert_ne!(self.value, FREED, "a freed node was read");
        // SAFETY: the counter outlives the list.
        unsafe { &*self.walks }.fetch_add(usize::from(!members.only_compares()), Relaxed);
        members.plain("value", &self.value);
        members.pointer("next", &self.next, 1, &NODE);
    }
}

/// What becomes of the list behind one of its nodes.
#[derive(Clone, Copy, Debug)]
enum Edit {
    /// The next node is taken out and freed.
    Skip,
    /// The next node is freed, and a new one takes its place.
    Replace,
    /// The tail is let go of, and stays alive.
    Cut,
    FreeTail,
}

/// A mapped list whose route is kept. Its last node is a spare one.
struct List {
    nodes: Vec<Node>,
    walks: Box<AtomicUsize>,
}

impl List {
    fn on(device: &TestDevice) -> Result<Self> {
        let walks = Box::new(AtomicUsize::new(0));
        let node = |value| Node { value, next: ptr::null_mut(), walks: &raw const *walks };
        let mut list = Self { nodes: (0..=LENGTH as u64).map(node).collect(), walks };
        (1..LENGTH).for_each(|index| list.nodes[index - 1].next = list.nodes.as_mut_ptr().wrapping_add(index));
        // SAFETY: the list outlives the calls that use it, and only this thread touches it.
        unsafe { device.call().copyin(list.root()) }?;
        list.settle(device).map(|()| list)
    }

    fn root(&mut self) -> Root {
        Root::new(HostAddress::of(self.nodes.as_mut_ptr()), 1, &NODE)
    }

    /// Updates both ways until no node is walked any more.
    fn settle(&mut self, device: &TestDevice) -> Result<()> {
        for _ in 0..3 {
            self.walks.store(0, Relaxed);
            // SAFETY: as in `on`.
            unsafe {
                device.call().update_device(&[self.root()], &Parts::all())?;
                device.call().update_self(&[self.root()], &Parts::all())?;
            }
        }
        // A very short list has no route.
        assert!(self.walks.load(Relaxed) == 0 || self.values().len() < 3);
        Ok(())
    }

    fn edit(&mut self, edit: Edit, at: usize) {
        let (after, spare) = (self.nodes[at + 1].next, self.nodes.as_mut_ptr().wrapping_add(LENGTH));
        self.nodes[LENGTH].next = after;
        let (next, freed) = match edit {
            Edit::Skip => (after, at + 1..at + 2),
            Edit::Replace => (spare, at + 1..at + 2),
            Edit::Cut => (ptr::null_mut(), 0..0),
            Edit::FreeTail => (ptr::null_mut(), at + 1..LENGTH),
        };
        self.nodes[at].next = next;
        self.nodes[freed].iter_mut().for_each(|node| node.value = FREED);
    }

    /// The values of the nodes that the host's links reach.
    fn values(&self) -> Vec<u64> {
        // SAFETY: every link is null or leads to one of the nodes.
        let nodes = std::iter::successors(self.nodes.first(), |node| unsafe { node.next.as_ref() });
        nodes.map(|node| node.value).collect()
    }

    /// The same, by the device's links.
    fn values_on(&self, device: &TestDevice) -> Vec<u64> {
        let node_at = |address: u64| (address != 0).then(|| device.read(DeviceAddress(address as usize), 2));
        let first = node_at(device.address_of(&self.nodes[0]).0 as u64);
        std::iter::successors(first, |node: &Vec<u64>| node_at(node[1])).map(|node| node[0]).collect()
    }
}

fn each_edit(body: impl Fn(&TestDevice, &mut List, usize) -> Result<()>) -> Result<()> {
    // The checker would walk for itself.
    let device = device_with(|config| config.check = Checking::Off);
    for edit in [Edit::Skip, Edit::Replace, Edit::Cut, Edit::FreeTail] {
        for at in [0, LENGTH / 2, LENGTH - 2] {
            let mut list = List::on(&device)?;
            list.edit(edit, at);
            body(&device, &mut list, at)?;
            assert_eq!(list.nodes.iter().filter(|node| node.value == FREED).count(), freed(edit, at), "{edit:?}");
            device.assert_empty();
        }
    }
    Ok(())
}

fn freed(edit: Edit, at: usize) -> usize {
    match edit {
        Edit::Skip | Edit::Replace => 1,
        Edit::Cut => 0,
        Edit::FreeTail => LENGTH - 1 - at,
    }
}

#[test]
fn a_download_names_the_link_that_has_changed_and_writes_nothing() -> Result<()> {
    for is_copyout in [false, true] {
        each_edit(|device, list, at| {
            let (root, call) = (list.root(), device.call());
            list.nodes[0].value = 999;
            // SAFETY: the list outlives the calls that use it, and only this thread touches it.
            let result =
                unsafe { if is_copyout { call.copyout(root) } else { call.update_self(&[root], &Parts::all()) } };
            let error = result.unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::Unsent { .. }) && list.nodes[0].value == 999, "{error}");
            let path = error.path().unwrap();
            let left_out = path.split(['(', ' ']).nth(1).map_or(0, |links| links.parse().unwrap());
            assert_eq!(left_out + path.matches(".next").count(), at + 1, "{error}");
            // SAFETY: as above.
            unsafe { device.call().delete(root) }
        })?;
    }
    Ok(())
}

#[test]
fn an_upload_follows_the_link_that_has_changed() -> Result<()> {
    for parts in [Parts::all(), Parts::links().discard()] {
        each_edit(|device, list, _| {
            // SAFETY: the list outlives the calls that use it, and only this thread touches it.
            unsafe { device.call().update_device(&[list.root()], &parts) }?;
            assert_eq!((list.values_on(device), device.statistics().blocks), (list.values(), list.values().len()));
            list.settle(device)?;
            // SAFETY: as above.
            unsafe { device.call().copyout(list.root()) }
        })?;
    }
    Ok(())
}
