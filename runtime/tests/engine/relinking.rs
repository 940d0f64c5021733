//! An update of a whole graph surveys only the elements whose links have changed. It must end as a full survey would.

use std::{
    mem, ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use deepmap::{
    Config, Device, ErrorKind, HostAddress, Mirror, Parts, Result, Root,
    backend::Emulated,
    describe::{Members, Type},
};

use crate::harness::{Buffer, Described, Fields, described, device, flat, ramp};

static BUFFER: Type = described::<Buffer>("Buffer");

fn root_of<T>(value: &mut T, element: &'static Type) -> Root {
    Root::new(HostAddress::of(value), 1, element)
}

#[repr(C)]
struct Halves([Buffer; 2]);

impl Described for Halves {
    fn members(&self, members: &mut Members<'_>) {
        self.0.iter().for_each(|half| half.members(members));
    }
}

/// The first half's link stays as it is, yet its block goes: it merges with the second half's new target.
#[test]
fn a_block_that_merges_with_a_new_one_goes_up_once() -> Result<()> {
    static HALVES: Type = described::<Halves>("Halves");
    for capacity in [14_500, 1 << 20] {
        let mut config = Config::default();
        config.cache_limit = Some(capacity);
        let (device, mut values) = (Device::on_emulated(Emulated::with_capacity(capacity), &config)?, ramp(1500));
        // This leaves one slab. On the small device, the merged block only fits where the old one was.
        device.create(ramp(1700))?.delete()?;
        let mut halves = Halves([Buffer::over(&mut values[500..]), Buffer::over(&mut [])]);
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            device.call().copyin(root_of(&mut halves, &HALVES))?;
            halves.0[1] = Buffer::over(&mut values[..600]);
            let root = root_of(&mut halves, &HALVES);
            let before = device.statistics().bytes_up;
            device.call().update_device(&[root], &Parts::all())?;
            let sent = device.statistics().bytes_up - before;
            values.fill(-1.0);
            device.call().copyout(root)?;
            assert!(values == ramp(1500), "with room for {capacity} bytes");
            assert!(sent < 13_000, "{sent} bytes");
        }
    }
    Ok(())
}

#[derive(Mirror)]
struct Field {
    values: Vec<f64>,
}

#[derive(Mirror)]
struct Reader {
    #[mirror(input, unsafe(pointer))]
    field: *mut Field,
}

#[derive(Mirror)]
struct Owner {
    field: Box<Field>,
    reader: Reader,
    #[mirror(input)]
    given: Vec<f64>,
}

fn owner() -> Owner {
    Owner { field: Box::new(Field { values: ramp(4) }), reader: Reader { field: ptr::null_mut() }, given: ramp(5) }
}

#[track_caller]
fn assert_would_discard(result: Result<()>) {
    assert!(matches!(result.expect_err("the results are dropped").kind(), ErrorKind::WouldDiscard(_)));
}

#[test]
fn results_stay_protected_when_an_input_link_comes_to_their_holder() -> Result<()> {
    let device = device();
    let mut owner = device.copyin(owner())?;
    owner.reader.field = &raw mut *owner.field;
    owner.update_device_parts(&Parts::links())?;
    let _old = mem::replace(&mut owner.field.values, ramp(9));
    assert_would_discard(owner.update_device_parts(&Parts::links()));
    Ok(())
}

#[test]
fn results_stay_protected_when_another_root_takes_their_holder_as_input() -> Result<()> {
    let device = device();
    let mut owner = device.copyin(owner())?;
    let reader = device.copyin(Reader { field: &raw mut *owner.field })?;
    let _old = mem::replace(&mut owner.field.values, ramp(9));
    assert_would_discard(owner.update_device_parts(&Parts::links()));
    reader.delete()?;
    Ok(())
}

#[test]
fn an_input_array_is_protected_once_another_root_has_sent_its_move_to_a_result() -> Result<()> {
    let device = device();
    let mut owner = device.copyin(owner())?;
    let reader = device.copyin(Reader { field: &raw mut *owner.field })?;
    let Owner { field, given, .. } = &mut *owner;
    mem::swap(&mut field.values, given);
    reader.update_device_parts(&Parts::links().discard())?;
    reader.delete()?;
    owner.update_device_parts(&Parts::links())?;
    let _old = mem::replace(&mut owner.field.values, ramp(9));
    assert_would_discard(owner.update_device_parts(&Parts::links()));
    Ok(())
}

#[derive(Mirror)]
struct Writer {
    #[mirror(unsafe(pointer))]
    field: *mut Field,
}

#[derive(Mirror)]
struct Shelf {
    #[mirror(input)]
    fields: Vec<Field>,
    own: Writer,
    #[mirror(input, unsafe(pointer))]
    other: *mut Writer,
}

#[test]
fn results_are_protected_behind_an_element_whose_neighbour_came_back_already() -> Result<()> {
    let (device, mut fields) = (device(), Vec::from([4, 5].map(|count| Field { values: ramp(count) })));
    let (first, mut writers) = (fields.as_mut_ptr(), device.copyin(vec![Writer { field: ptr::null_mut() }])?);
    let own = Writer { field: first.wrapping_add(1) };
    let mut shelf = device.copyin(Shelf { fields, own, other: writers.as_mut_ptr() })?;
    writers[0].field = first;
    shelf.update_device_parts(&Parts::links())?;
    let _old = mem::replace(&mut shelf.fields[0].values, ramp(9));
    assert_would_discard(writers.update_device_parts(&Parts::links()));
    Ok(())
}

/// Its unchanged link in the middle leaves two stretches to survey, and two links will lead to it.
#[derive(Mirror)]
struct Stage {
    before: Vec<f64>,
    field: Box<Field>,
    result: f64,
}

#[derive(Mirror)]
struct Watcher {
    #[mirror(input, unsafe(pointer))]
    stage: *mut Stage,
}

#[test]
fn a_block_stays_protected_when_its_links_are_sent_through_an_input_link() -> Result<()> {
    let device = device();
    let stage = Stage { before: Vec::new(), field: Box::new(Field { values: Vec::new() }), result: 0.0 };
    let mut stages = device.copyin(vec![stage])?;
    let watcher = device.copyin(Watcher { stage: stages.as_mut_ptr() })?;
    stages[0].before = ramp(3);
    watcher.update_device_parts(&Parts::links())?;
    watcher.delete()?;
    let _old = mem::take(&mut *stages);
    let error = stages.update_device_parts(&Parts::links()).unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::WouldDiscard(8 + 24));
    Ok(())
}

#[derive(Mirror)]
enum Phase {
    Given(#[mirror(input)] Box<Field>),
    Solved(Box<Field>),
}

#[test]
fn a_link_that_outlasts_its_variant_takes_its_new_role() -> Result<()> {
    let device = device();
    let mut phase = device.copyin(Phase::Given(Box::new(Field { values: ramp(4) })))?;
    let next = || Phase::Solved(Box::new(Field { values: Vec::new() }));
    let Phase::Given(field) = mem::replace(&mut *phase, next()) else { unreachable!() };
    *phase = Phase::Solved(field);
    phase.update_device_parts(&Parts::links())?;
    let _old = mem::replace(&mut *phase, next());
    assert_would_discard(phase.update_device_parts(&Parts::links()));
    Ok(())
}

/// Its last word is a link or a number, as `has_array` says.
#[repr(C)]
struct Tagged {
    has_array: usize,
    buffer: *mut Buffer,
    last: *mut f64,
}

impl Described for Tagged {
    fn members(&self, members: &mut Members<'_>) {
        members.variant(0, &self.has_array.to_ne_bytes(), 0..size_of::<Self>());
        members.pointer("buffer", &self.buffer, 1, &BUFFER);
        if self.has_array == 1 { members.array("last", &self.last, 4) } else { members.plain("last", &self.last) }
    }
}

#[test]
fn a_variant_in_a_flat_range_leaves_no_link_behind() -> Result<()> {
    static TAGGED: Type = described::<Tagged>("Tagged");
    let (device, mut values, mut buffer) = (device(), ramp(4), Buffer::over(&mut []));
    let mut tagged = [Tagged { has_array: 1, buffer: &raw mut buffer, last: values.as_mut_ptr() }];
    let (bytes, root) = (flat(&mut tagged), root_of(&mut tagged, &TAGGED));
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(bytes)?;
        device.call().update_device(&[root], &Parts::all())?;
        (tagged[0].has_array, tagged[0].last) = (0, ptr::without_provenance_mut(7));
        device.call().update_device(&[root], &Parts::all())?;
        assert_eq!((device.pointer_in(&tagged[0].last).0, device.has(&values)), (7, false));
        device.call().delete(bytes)?;
    }
    device.assert_empty();
    Ok(())
}

static BYSTANDERS_DESCRIBED: AtomicUsize = AtomicUsize::new(0);

struct Bystander(u64);

impl Described for Bystander {
    fn members(&self, members: &mut Members<'_>) {
        BYSTANDERS_DESCRIBED.fetch_add(usize::from(!members.wants_names()), Relaxed);
        members.plain("0", &self.0);
    }
}

#[repr(C)]
struct Arena {
    buffers: [*mut Buffer; 2],
    bystander: *mut Bystander,
}

impl Described for Arena {
    fn members(&self, members: &mut Members<'_>) {
        static BYSTANDER: Type = described::<Bystander>("Bystander");
        self.buffers.iter().for_each(|buffer| members.pointer("buffers", buffer, 1, &BUFFER));
        members.pointer("bystander", &self.bystander, 1, &BYSTANDER);
    }
}

#[test]
fn changes_in_neighbouring_blocks_leave_the_rest_unsurveyed() -> Result<()> {
    static ARENA: Type = described::<Arena>("Arena");
    let device = Device::on_emulated(Emulated::new(), &Config::default())?;
    let (mut arrays, mut bystander) = ([ramp(4), ramp(5)], Bystander(0));
    let mut buffers = arrays.each_mut().map(|array| Buffer::over(array));
    let mut arena = Arena { buffers: buffers.each_mut().map(ptr::from_mut), bystander: &raw mut bystander };
    let root = root_of(&mut arena, &ARENA);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(root)?;
        buffers.swap(0, 1);
        BYSTANDERS_DESCRIBED.store(0, Relaxed);
        device.call().update_device(&[root], &Parts::links())?;
        assert_eq!(BYSTANDERS_DESCRIBED.load(Relaxed), 1);
        device.call().copyout(root)
    }
}
