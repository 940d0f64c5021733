//! The entries of [`Layout::PARTS`].

use std::any::TypeId;

use super::layout::Layout;
use crate::describe::Part;

impl Part {
    /// A field with the layout `L`, at these offsets of its holder.
    pub const fn field<L: Layout>(host_offset: usize, device_offset: usize) -> Self {
        Self { host_offset, device_offset, ..Self::elements::<L>(1) }
    }

    /// `count` values with the layout `L`, which fill their holder on both sides.
    pub const fn elements<L: Layout>(count: usize) -> Self {
        Self {
            layout: TypeId::of::<L>(),
            host_offset: 0,
            device_offset: 0,
            host_size: size_of::<L::Host>(),
            device_size: size_of::<L::Device>(),
            count,
            inside: L::PARTS,
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::{
        cell::{Cell, RefCell},
        mem::offset_of,
    };

    use crate::{Mirror, mirror::Tuple2};

    #[derive(Mirror)]
    struct Zone {
        open: bool,
        u: Vec<f64>,
        pair: (u8, f64),
    }

    #[derive(Mirror)]
    struct Wrapper<T>(T);

    #[derive(Mirror)]
    struct Grid {
        #[mirror(skip)]
        notes: Vec<f64>,
        level: u8,
        zones: [[Zone; 2]; 3],
        #[mirror(input)]
        wrapped: Wrapper<Vec<f64>>,
        cell: Cell<(u8, f64)>,
        borrowed: RefCell<f64>,
        optional: Option<f64>,
        #[mirror(pod)]
        raw: [f64; 2],
        count: usize,
        #[mirror(unsafe(pointer, length = self.count))]
        pointer: *mut f64,
    }

    fn place<T: Mirror>(host_offset: usize) -> Option<usize> {
        Grid::device_type().offset_of_part(host_offset, T::device_type())
    }

    /// Whether a `T` is found anywhere in a grid's `Field` at `start`.
    fn is_in<T: Mirror, Field>(start: usize) -> bool {
        (start..start + size_of::<Field>()).any(|offset| place::<T>(offset).is_some())
    }

    #[test]
    fn parts_are_found_through_structs_arrays_and_tuples() {
        let host = offset_of!(Grid, zones) + 3 * size_of::<Zone>();
        let device = offset_of!(GridMirror, zones) + 3 * size_of::<ZoneMirror>();
        assert_eq!(place::<Zone>(host), Some(device));
        assert_eq!(place::<Vec<f64>>(host + offset_of!(Zone, u)), Some(device + offset_of!(ZoneMirror, u)));
        assert_eq!(place::<bool>(host + offset_of!(Zone, open)), Some(device));
        assert_eq!(place::<f64>(host + offset_of!(Zone, pair.1)), Some(device + offset_of!(ZoneMirror, pair.1)));
        assert_eq!(place::<[Zone; 2]>(host - size_of::<Zone>()), Some(device - size_of::<ZoneMirror>()));
    }

    #[test]
    fn the_type_tells_parts_at_one_offset_apart() {
        let (host, device) = (offset_of!(Grid, wrapped), offset_of!(GridMirror, wrapped));
        assert_eq!(place::<Wrapper<Vec<f64>>>(host), Some(device));
        assert_eq!(place::<Vec<f64>>(host), Some(device));
        assert_eq!(place::<Vec<f32>>(host), None);
        assert_eq!(place::<Vec<f64>>(host + 8), None);
        assert_eq!(place::<Grid>(0), Some(0));
        assert_eq!(place::<Grid>(size_of::<Grid>()), None);
    }

    #[test]
    fn only_a_transparent_cell_shows_its_contents() {
        let host = offset_of!(Grid, cell) + offset_of!((u8, f64), 1);
        assert_eq!(place::<f64>(host), Some(offset_of!(GridMirror, cell) + offset_of!(Tuple2<u8, f64>, 1)));
        assert_eq!(place::<RefCell<f64>>(offset_of!(Grid, borrowed)), Some(offset_of!(GridMirror, borrowed)));
        assert!(!is_in::<f64, RefCell<f64>>(offset_of!(Grid, borrowed)));
    }

    #[test]
    fn parts_with_no_fixed_place_or_another_layout_are_not_found() {
        assert_eq!(place::<Option<f64>>(offset_of!(Grid, optional)), Some(offset_of!(GridMirror, optional)));
        assert!(!is_in::<f64, Option<f64>>(offset_of!(Grid, optional)));
        assert_eq!(place::<Vec<f64>>(offset_of!(Grid, notes)), None);
        assert_eq!(place::<[f64; 2]>(offset_of!(Grid, raw)), None);
        assert!(!is_in::<f64, [f64; 2]>(offset_of!(Grid, raw)));
        assert_eq!(place::<usize>(offset_of!(Grid, count)), None);
        assert_eq!(place::<usize>(offset_of!(Grid, pointer)), None);
    }
}
