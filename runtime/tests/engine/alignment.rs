//! Alignment survives the way to the device, and a description can ask for more.

use deepmap::{
    ErrorKind, HostAddress, Mirror, Parts, Root,
    describe::{Link, Members, Type},
};

use crate::harness::{Buffer, Described, Fields, TestDevice, assert_mentions, described, device, flat, ramp};

#[repr(C, align(4096))]
struct Arena([f64; 2048]);

fn arena() -> Box<Arena> {
    Box::new(Arena([0.5; 2048]))
}

/// An array whose description asks for `alignment`.
#[repr(C)]
struct Asking {
    data: *mut f64,
    count: usize,
    alignment: usize,
}

impl Described for Asking {
    fn members(&self, members: &mut Members<'_>) {
        members.aligned(0, self.alignment, |members| members.array("data", &self.data, self.count));
        members.plain("count", &self.count);
        members.plain("alignment", &self.alignment);
    }
}

fn asking(values: &mut [f64], alignment: usize) -> Asking {
    Asking { data: values.as_mut_ptr(), count: values.len(), alignment }
}

fn root_of(holders: &mut [Asking]) -> Root {
    static ASKING: Type = described::<Asking>("Asking");
    Root::new(HostAddress::of(holders.as_mut_ptr()), holders.len(), &ASKING)
}

#[track_caller]
fn assert_aligned(device: &TestDevice, values: &[f64], alignment: usize) {
    assert_eq!(device.address_of(values).0 % alignment, 0, "{} values", values.len());
    assert_eq!(device.copy_of(values), values);
}

#[test]
fn rows_of_every_length_keep_their_address_modulo_16() {
    let (device, mut rows) = (device(), Vec::from_iter((1..70).map(ramp)));
    let root = Root::new(HostAddress::of(&raw mut rows), 1, Vec::<Vec<f64>>::device_type());
    // SAFETY: the rows outlive the mapping.
    unsafe { device.call().copyin(root) }.unwrap();
    for row in &rows {
        assert_eq!(device.address_of(&row[..]).0 % 16, row.as_ptr().addr() % 16);
    }
}

#[test]
fn raw_targets_and_flat_ranges_keep_as_much_as_they_are_wide() {
    let (device, mut arena) = (device(), arena());
    let cases = [(1, 16), (3, 32), (5, 64), (9, 128), (17, 256), (33, 256)].repeat(2);
    let slots = arena.0.chunks_mut(64).zip(&cases).map(|(slot, &(count, _))| &mut slot[..count]);
    let mut arrays: Vec<_> = slots.collect();
    let mut buffers: Vec<_> = arrays[..6].iter_mut().map(|array| Buffer::over(array)).collect();
    // SAFETY: the arena and the buffers outlive the device's use of them.
    unsafe {
        device.call().copyin(Buffer::roots(&mut buffers)).unwrap();
        arrays[6..].iter_mut().for_each(|array| _ = device.call().copyin(flat(array)).unwrap());
    }
    arrays.iter().zip(cases).for_each(|(array, (_, alignment))| assert_aligned(&device, array, alignment));
}

#[test]
fn an_accidental_alignment_of_an_owned_array_takes_no_room_and_an_allocators_is_kept() {
    #[repr(C)]
    struct Owner(*mut f64, usize);
    impl Described for Owner {
        fn members(&self, members: &mut Members<'_>) {
            let link = Link::pointer(HostAddress::of(self.0), 5, f64::device_type());
            members.link(0, Link { owns: true, has_own_allocator: self.1 == 1, ..link });
        }
    }
    static OWNER: Type = described::<Owner>("Owner");
    for (has_own_allocator, stride) in [(0, 48), (1, 4096)] {
        let (device, mut arena) = (device(), arena());
        let mut owners: Vec<_> =
            arena.0.chunks_mut(512).map(|page| Owner(page.as_mut_ptr(), has_own_allocator)).collect();
        // SAFETY: the arena and the owners outlive the device's use of them.
        unsafe { device.call().copyin(Root::new(HostAddress::of(owners.as_mut_ptr()), 4, &OWNER)) }.unwrap();
        let places: Vec<_> = owners.iter().map(|owner| device.address_of(owner.0).0).collect();
        assert!(places.windows(2).all(|pair| pair[1] - pair[0] == stride), "{places:x?}");
        assert_eq!(places[0] % (1 << stride.trailing_zeros()), 0);
    }
}

#[test]
fn a_field_passes_its_alignment_to_all_that_it_reaches_also_after_growth() {
    #[derive(Mirror)]
    struct Grid {
        #[mirror(align = 128)]
        rows: Vec<Vec<f64>>,
        packed: Vec<Vec<f64>>,
    }
    let mut grid = Grid { rows: vec![ramp(3); 5], packed: vec![ramp(4); 5] };
    let (device, root) = (device(), Root::new(HostAddress::of(&raw mut grid), 1, Grid::device_type()));
    // SAFETY: the grid outlives the mapping.
    unsafe {
        device.call().copyin(root).unwrap();
        assert!(grid.packed.iter().any(|row| device.address_of(&row[..]).0 % 128 != 0));
        grid.rows[1] = ramp(7);
        grid.rows[2] = ramp(9);
        device.call().update_device(&[root], &Parts::all()).unwrap();
        grid.rows[3] = ramp(11);
        grid.rows[4] = ramp(13);
        device.call().update_device(&[root], &Parts::only(["rows[3]", "rows[4]"])).unwrap();
    }
    grid.rows.iter().for_each(|row| assert_aligned(&device, row, 128));
    assert_eq!(device.address_of(&grid.rows[..]).0 % 128, 0);
}

#[test]
fn an_array_gets_the_most_that_any_member_asks_whatever_the_host_has() {
    let (device, mut arena) = (device(), arena());
    let mut holders = [128, 1, 256].map(|alignment| asking(&mut arena.0[1..4], alignment));
    // SAFETY: the arena and the holders outlive the device's use of them.
    unsafe { device.call().copyin(root_of(&mut holders)) }.unwrap();
    assert_aligned(&device, &arena.0[1..4], 256);
    assert_eq!(device.statistics().live_bytes, 256 + 24);
}

#[test]
fn a_bad_alignment_is_refused() {
    let (device, mut values) = (device(), ramp(3));
    for alignment in [0, 48, 1 << 16] {
        let mut holders = [asking(&mut values, alignment)];
        // SAFETY: both are alive.
        let error = unsafe { device.call().copyin(root_of(&mut holders)) }.unwrap_err();
        assert_mentions(error, &[".data cannot be mapped", &format!("alignment of {alignment}."), "power of two"]);
        device.assert_empty();
    }
}

#[test]
fn a_present_array_with_less_than_is_asked_is_refused() {
    let (device, mut arena) = (device(), arena());
    let mut holders = [asking(&mut arena.0[1..4], 64)];
    // SAFETY: the arena and the holders outlive the device's use of them.
    let error = unsafe {
        device.call().copyin(flat(&mut arena.0[1..4])).unwrap();
        device.call().copyin(root_of(&mut holders)).unwrap_err()
    };
    assert!(matches!(error.kind(), ErrorKind::Description(_)));
    assert_mentions(error, &[".data", "alignment of 64, but it has only 8", "on the device already"]);
    assert_eq!(device.statistics().blocks, 1);
}

#[test]
fn a_part_of_an_array_is_aligned_or_refused() {
    #[repr(C)]
    struct Slab(*mut f64, *mut Asking);
    impl Described for Slab {
        fn members(&self, members: &mut Members<'_>) {
            static ASKING: Type = described::<Asking>("Asking");
            members.array("all", &self.0, 2000);
            members.pointer("part", &self.1, 1, &ASKING);
        }
    }
    static SLAB: Type = described::<Slab>("Slab");
    let (device, mut arena) = (device(), arena());
    let mut part = asking(&mut arena.0[5..9], 64);
    let mut slab = Slab(&raw mut arena.0[1], &raw mut part);
    let root = Root::new(HostAddress::of(&raw mut slab), 1, &SLAB);
    // SAFETY: all three outlive the device's use of them.
    unsafe {
        assert_mentions(device.call().copyin(root).unwrap_err(), &["it has only 32", "inside a larger array"]);
        device.assert_empty();
        (*slab.1).data = slab.0.add(8);
        device.call().copyin(root).unwrap();
    }
    assert_aligned(&device, &arena.0[9..13], 64);
}
