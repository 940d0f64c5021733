//! Rule 8: a call does what it says, or fails.

use std::{mem, sync::Arc};

use deepmap::{
    Clause, ErrorKind, HostAddress, Mirror, Parts, Result, Root,
    describe::{Link, Members, Ownership, Role, Type},
};

use crate::harness::{Described, Fields, Linked, described, device, flat, ramp};

#[derive(Mirror, Clone, Copy)]
struct Material {
    #[mirror(input)]
    density: f64,
    heat: f64,
}

#[derive(Mirror)]
struct Solver {
    u: Vec<f64>,
    #[mirror(input)]
    source: Vec<f64>,
    #[mirror(scratch)]
    work: Vec<f64>,
    table: Arc<[f64]>,
    materials: Vec<Material>,
}

fn solver() -> Solver {
    let materials = vec![Material { density: 3.0, heat: 4.0 }];
    Solver { u: ramp(1000), source: ramp(5), work: ramp(1000), table: ramp(7).into(), materials }
}

fn role_in(result: Result<()>) -> &'static str {
    if let Err(ErrorKind::Immovable(role)) = result.as_ref().map_err(|error| error.kind()) { role } else { "" }
}

#[test]
fn a_copyout_region_sends_all_input_and_no_result() -> Result<()> {
    let (device, mut solver) = (device(), solver());
    let before = device.statistics().bytes_up;
    device.scope(&mut solver, Clause::Copyout, |solver| {
        assert!(device.statistics().bytes_up - before < 1000);
        assert_eq!((device.copy_of(&solver.source), device.copy_of(&solver.table)), (ramp(5), ramp(7)));
        assert_eq!(device.read::<f64>(device.address_of(&solver.materials[..]), 1), [3.0]);
    })
}

#[test]
fn create_sends_an_array_that_one_link_reads_and_another_writes() -> Result<()> {
    let (device, mut u) = (device(), ramp(2000));
    let mut links = [Linked::to(&mut u), Linked::to(&mut u[..3]).with(Role::Input, Ownership::Unknown)];
    // SAFETY: the data outlives its mapping.
    unsafe {
        device.call().create(Linked::roots(&mut links))?;
        assert_eq!(device.copy_of(&u[..3]), ramp(3));
        device.call().delete(Linked::roots(&mut links))
    }
}

#[test]
fn a_path_to_a_member_that_cannot_move_is_refused() -> Result<()> {
    let mut solver = device().copyin(solver())?;
    let expected = [
        ("u", "", ""),
        ("work", "scratch", "scratch"),
        ("work[..3]", "scratch", "scratch"),
        ("source", "", "input-only"),
        ("table", "", "constant"),
        ("materials[0].density", "", "input-only"),
        ("materials", "", ""),
    ];
    for (path, up, down) in expected {
        let parts = Parts::only([path]);
        assert_eq!(
            [role_in(solver.update_device_parts(&parts)), role_in(solver.update_self_parts(&parts))],
            [up, down],
            "{path}"
        );
    }
    solver.work = ramp(3);
    solver.update_device_parts(&Parts::links().and(["work"]))?;
    solver.update_self_parts(&Parts::all().except(["work"]))
}

#[repr(C)]
struct Counted {
    data: *mut f64,
    count: usize,
    work: f64,
    input: f64,
    log: u64,
}

impl Described for Counted {
    fn members(&self, members: &mut Members<'_>) {
        members.array("data", &self.data, self.count);
        members.shape(8, &self.count.to_ne_bytes());
        members.member("work", 16..24, Role::Scratch, |members| members.data(16..24));
        members.member("input", 24..32, Role::Input, |members| members.data(24..32));
        members.member("log", 32..40, Role::Normal, |members| members.skip(32..40));
    }
}

#[test]
fn a_range_with_nothing_to_move_is_refused_unless_it_is_up_to_date() -> Result<()> {
    static COUNTED: Type = described::<Counted>("Counted");
    let (device, mut u) = (device(), ramp(8));
    let mut counted = Counted { data: u.as_mut_ptr(), count: 4, work: 0.0, input: 0.0, log: 0 };
    let counted = &raw mut counted;
    let address = HostAddress::of(counted);
    let (root, field) = (Root::new(address, 1, &COUNTED), |offset| [Root::bytes(address + offset, 8)]);
    // SAFETY: the data outlives its mapping.
    unsafe {
        let both_ways = |roots: &[Root], parts: &Parts| {
            [device.call().update_device(roots, parts), device.call().update_self(roots, parts)]
        };
        device.call().copyin(root)?;
        for (offset, roles) in [(16, ["scratch"; 2]), (24, ["", "input-only"]), (32, ["host-only"; 2])] {
            assert_eq!(both_ways(&field(offset), &Parts::all()).map(role_in), roles);
        }
        assert_eq!(both_ways(&[root], &Parts::only(["log"])).map(role_in), ["host-only"; 2]);
        [0, 8].into_iter().flat_map(|offset| both_ways(&field(offset), &Parts::all())).collect::<Result<()>>()?;
        ((*counted).data, (*counted).count) = (u.as_mut_ptr().add(1), 7);
        for result in [0, 8].into_iter().flat_map(|offset| both_ways(&field(offset), &Parts::all())) {
            assert!(matches!(result.unwrap_err().kind(), ErrorKind::Unsent { .. }));
        }
        device.call().delete(root)
    }
}

#[test]
fn a_copyin_of_scratch_sends_it_unless_it_has_become_a_result() -> Result<()> {
    let (device, mut u, mut work) = (device(), ramp(4), ramp(4));
    let mut links = [Linked::to(&mut u), Linked::to(&mut work).with(Role::Scratch, Ownership::Unknown)];
    // SAFETY: the data outlives its mappings.
    unsafe {
        device.call().copyin(Linked::roots(&mut links))?;
        device.call().copyin(flat(&mut work))?;
        assert_eq!(device.copy_of(&work), ramp(4));
        device.fill(&work, 5.0);
        device.call().copyout(flat(&mut work))?;
        assert_eq!(work, [5.0; 4]);

        device.fill(&work, 6.0);
        device.fill(&u, 7.0);
        (links[0].target, links[1].target) = (links[1].target, links[0].target);
        device.call().update_device(&[Linked::roots(&mut links)], &Parts::links())?;
        for (array, expected) in [(&mut work, vec![6.0; 4]), (&mut u, ramp(4))] {
            device.call().copyin(flat(array))?;
            assert_eq!(device.copy_of(array), expected);
            device.call().delete(flat(array))?;
        }
        device.call().delete(Linked::roots(&mut links))
    }
}

#[test]
fn the_copyout_of_a_copied_root_is_refused_and_that_of_a_former_sharer_does_nothing() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let (mut mapped, mut copy, mut sharers) =
        (Linked::to(&mut u), Linked::to(&mut u), [Linked::to(&mut u), Linked::to(&mut [])]);
    // SAFETY: the data outlives its mapping.
    unsafe {
        device.call().copyin(mapped.root())?;
        assert!(matches!(
            device.call().copyout(copy.root()).unwrap_err().kind(),
            ErrorKind::Moved { mapped_by: Some(_) }
        ));
        device.call().copyout(Linked::roots(&mut sharers))?;
        device.call().delete(mapped.root())
    }
}

#[test]
fn each_part_of_scratch_is_sent_by_its_first_copyin() -> Result<()> {
    let (device, mut u) = (device(), ramp(8));
    let mut owner = Linked::owning(&mut u).with(Role::Scratch, Ownership::Contained);
    let mut sharer = Linked::to(&mut u[4..]);
    // SAFETY: all outlive their mappings.
    unsafe {
        device.call().copyin(owner.root())?;
        let _present = device.call().region(flat(&mut u), Clause::Present)?;
        device.copyin_and_fill(&mut u[..2], 9.0)?;
        device.call().copyin(flat(&mut u[1..5]))?;
        device.fill(&u[4..5], 9.0);
        device.call().copyin(sharer.root())?;
    }
    assert_eq!(device.copy_of(&u), [9.0, 9.0, 2.0, 3.0, 9.0, 5.0, 6.0, 7.0]);
    Ok(())
}

#[test]
fn a_scratch_or_input_container_that_enters_on_its_own_comes_back_on_its_own() -> Result<()> {
    #[repr(C)]
    struct Stage {
        step: f64,
        work: Linked,
    }
    static STAGE: Type = described::<Stage>("Stage");
    impl Described for Stage {
        fn members(&self, members: &mut Members<'_>) {
            let (step, work) = (mem::offset_of!(Stage, step), mem::offset_of!(Stage, work));
            let link = Link::pointer(HostAddress::of(self.work.target), 4, f64::device_type());
            members.data(step..step + 8);
            members.member("work", work..work + 8, Role::Scratch, |members| members.link(work, link));
            members.skip(work + 8..work + size_of::<Linked>());
        }
    }
    let (device, mut u) = (device(), ramp(4));
    let mut stage = Stage { step: 0.0, work: Linked::to(&mut u) };
    let root = Root::new(HostAddress::of(&raw mut stage), 1, &STAGE);
    // SAFETY: both outlive their mappings.
    unsafe {
        device.call().copyin(root)?;
        device.call().copyin(stage.work.root())?;
        device.fill(&u, 5.0);
        device.call().copyout(stage.work.root())?;
        assert_eq!(u, [5.0; 4]);
        device.fill(&u, 6.0);
        device.call().copyout(root)?;
    }
    assert_eq!(u, [5.0; 4]);
    Ok(())
}
