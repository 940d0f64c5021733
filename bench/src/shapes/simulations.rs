//! Shapes from simulations.

use std::{iter, slice, sync::Arc};

use deepmap::{
    Mirror,
    mirror::{Bool, Optional, Slice},
};

use super::{Recipe, Shape, move_array};
use crate::{
    device::Source,
    digest::Tally,
    euler::{GasTable, GasTableMirror, State},
    flatten::{Cursor, Flattener, Mode, field},
    mesh::{Cell, CellMirror, Mesh, MeshMirror, Node},
    team::Team,
};

/// The example solver's mesh, whose cells point into one array of nodes. Only the flow comes back.
#[derive(Mirror)]
pub struct Solver {
    #[mirror(input)]
    mesh: Mesh,
    flow: Vec<State>,
}

// SAFETY: a cell's pointers lead to nodes that nothing changes.
unsafe impl Send for Cell {}

impl Solver {
    pub fn new(recipe: Recipe) -> Self {
        let mesh = Mesh::jittered(recipe.scaled(360_000).isqrt(), &Arc::new(GasTable::diatomic()));
        Self { flow: vec![[0.0; 4]; mesh.cells.len()], mesh }
    }
}

impl Shape for Solver {
    fn kernel() -> Source {
        let body = "EACH(c, s.flow.size()) {
            const auto& cell = s.mesh.cells[c];
            tally.values(c, 0, s.flow[c]);
            tally.input(c, 4, bits(cell.area));
            tally.input(c, 5, bits(cell.gas->gammas[c % cell.gas->gammas.size()]));
            for (Word i = 0; i < cell.corners.size(); ++i) {
                tally.input(c, 6 + 2 * i, bits(cell.corners[i]->position[c % 2]));
                tally.input(c, 7 + 2 * i, cell.neighbours[i].has_value() ? *cell.neighbours[i] : ~Word(0));
            }
        }";
        Source::new(&Self::cuda_header(), "Solver", body)
    }

    fn visit(&mut self, team: &Team, tally: &mut Tally) {
        tally.each(team, &mut self.flow, |tally, index, state| tally.values(index, 0, state));
        tally.each(team, &mut self.mesh.cells, |tally, index, cell| {
            tally.input(index, 4, cell.area.to_bits());
            tally.input(index, 5, cell.gas.gammas[index % cell.gas.gammas.len()].to_bits());
            for (corner, neighbour) in cell.neighbours.iter().enumerate() {
                tally.input(index, 6 + 2 * corner, cell.corner(corner)[index % 2].to_bits());
                tally.input(index, 7 + 2 * corner, neighbour.map_or(u64::MAX, u64::from));
            }
        });
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let (root, flow) = (flattener.room(1), flattener.slice(flattener.next_array(), self.flow.len()));
        flattener.each(&mut self.flow, |cursor, _, state| _ = cursor.array(slice::from_mut(state)));
        if flattener.is_download() {
            return;
        }
        let Mesh { nodes: host_nodes, cells: host_cells } = &mut self.mesh;
        let nodes = flattener.next_array();
        flattener.each(host_nodes, |cursor, _, node| _ = cursor.input(slice::from_ref(node)));
        let first_node = host_nodes.as_ptr().addr();
        let (gas, gammas) = (flattener.room(1), flattener.input(&host_cells[0].gas.gammas));
        let cells = flattener.room(host_cells.len());
        let mesh = MeshMirror {
            nodes: flattener.slice(nodes, host_nodes.len()),
            cells: flattener.slice(cells, host_cells.len()),
        };
        // SAFETY: the rooms have a slot for the root, the gas and each cell.
        unsafe {
            flattener.write(root, SolverMirror { mesh, flow });
            flattener.write(gas, GasTableMirror { gammas });
            flattener.each(host_cells, |cursor, index, cell| {
                let placed = *cursor;
                let moved =
                    |node: &*const Node| placed.pointer(nodes.at((node.addr() - first_node) / size_of::<Node>()));
                let tagged =
                    |cell: &Option<u32>| Optional { tag: Bool::from(cell.is_some()), value: cell.unwrap_or_default() };
                let corners = cursor.converted(cell.corners.iter().map(moved));
                let neighbours = cursor.converted(cell.neighbours.iter().map(tagged));
                let mirror = CellMirror { area: cell.area, corners, neighbours, gas: cursor.pointer(gas) };
                cursor.write(cells.at(index), mirror);
            });
        }
    }

    fn move_one(&mut self) {
        move_array(&mut self.mesh.cells[3].neighbours);
    }

    fn further_links(&self) -> usize {
        self.mesh.cells.iter().map(|cell| cell.corners.len() + 1).sum::<usize>() - 1
    }
}

#[derive(Mirror)]
struct Patch {
    origin: [f64; 3],
    /// Five variables, on 4 to 32 cells along each axis.
    fields: Vec<Vec<f64>>,
    /// A register for each of the six faces that borders a coarser level. The others are empty.
    fluxes: Vec<Vec<f64>>,
}

/// Four levels of adaptive refinement.
#[derive(Mirror)]
pub struct Hierarchy {
    levels: Vec<Vec<Patch>>,
}

impl Hierarchy {
    pub fn new(recipe: Recipe) -> Self {
        let counts = [64, 192, 544, 1200].map(|count| recipe.scaled(count));
        let patches = recipe.items(counts.iter().sum(), |random| {
            let sides = [(); 3].map(|()| [4, 8, 8, 16, 16, 32][random.usize(..6)]);
            let cells: usize = sides.iter().product();
            let flux = |face: usize| vec![0.0; if random.bool() { cells / sides[face / 2] } else { 0 }];
            Patch { origin: [0.0; 3], fields: vec![vec![0.0; cells]; 5], fluxes: (0..6).map(flux).collect() }
        });
        let mut patches = patches.into_iter();
        Self { levels: counts.map(|count| patches.by_ref().take(count).collect()).into() }
    }
}

fn flatten_rows<const MODE: Mode>(cursor: &mut Cursor<MODE>, rows: &mut [Vec<f64>]) -> Slice<Slice<f64>> {
    let room = cursor.room(rows.len());
    for (index, row) in rows.iter_mut().enumerate() {
        let row = cursor.array(row);
        // SAFETY: the room is new, and has a slot for each row.
        unsafe { cursor.write(room.at(index), row) };
    }
    cursor.slice(room, rows.len())
}

impl Shape for Hierarchy {
    fn kernel() -> Source {
        let body = "for (Word l = 0; l < s.levels.size(); ++l) GROUPS(p, s.levels[l].size()) {
            auto& patch = s.levels[l][p];
            Word element = 12 * (4 * p + l);
            LANES(i, 3) tally.value(element, i, patch.origin[i]);
            for (auto& array : patch.fields) { ++element; LANES(i, array.size()) tally.value(element, i, array[i]); }
            for (auto& array : patch.fluxes) { ++element; LANES(i, array.size()) tally.value(element, i, array[i]); }
        }";
        Source::new(&Self::cuda_header(), "Hierarchy", body)
    }

    fn visit(&mut self, team: &Team, tally: &mut Tally) {
        for (level, patches) in self.levels.iter_mut().enumerate() {
            tally.each(team, patches, |tally, index, Patch { origin, fields, fluxes }| {
                let arrays = iter::once(&mut origin[..]).chain(fields.iter_mut().chain(fluxes).map(Vec::as_mut_slice));
                (12 * (4 * index + level)..).zip(arrays).for_each(|(element, array)| tally.values(element, 0, array));
            });
        }
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let (root, levels) = (flattener.room(1), flattener.room(self.levels.len()));
        // SAFETY: the rooms have a slot for each level and each patch.
        unsafe {
            flattener.write(root, HierarchyMirror { levels: flattener.slice(levels, self.levels.len()) });
            for (index, level) in self.levels.iter_mut().enumerate() {
                let patches = flattener.room::<PatchMirror>(level.len());
                flattener.write(levels.at(index), flattener.slice(patches, level.len()));
                flattener.each(level, |cursor, index, patch| {
                    let slot = patches.at(index);
                    let [fields, fluxes] =
                        [&mut patch.fields, &mut patch.fluxes].map(|rows| flatten_rows(cursor, rows));
                    cursor.value(field!(slot, PatchMirror, origin), &mut patch.origin);
                    cursor.write(field!(slot, PatchMirror, fields), fields);
                    cursor.write(field!(slot, PatchMirror, fluxes), fluxes);
                });
            }
        }
    }

    fn move_one(&mut self) {
        move_array(&mut self.levels[1][0].fields[2]);
    }
}

/// Its padding and its `bool` make deepmap convert and check each one. The flatten copies its bytes.
#[derive(Clone, Copy, Mirror)]
#[repr(C)]
struct Particle {
    position: [f64; 3],
    velocity: [f32; 3],
    number: u32,
    is_active: bool,
}

/// Particles in bins. Half the bins are empty, and a few hold thousands.
#[derive(Mirror)]
pub struct Bins {
    bins: Vec<Vec<Particle>>,
}

impl Bins {
    pub fn new(recipe: Recipe) -> Self {
        let bins = recipe.items(recipe.scaled(200_000), |random| {
            let count = if random.bool() { (2.5 / random.f64().max(1e-3)) as usize } else { 0 };
            let particle = || Particle {
                position: [0.0; 3],
                velocity: [(); 3].map(|()| f32::from(random.u16(..))),
                number: random.u32(..),
                is_active: random.bool(),
            };
            iter::repeat_with(particle).take(count).collect()
        });
        Self { bins }
    }
}

impl Shape for Bins {
    fn kernel() -> Source {
        let body = "EACH(b, s.bins.size()) for (Word p = 0; p < s.bins[b].size(); ++p) {
            auto& particle = s.bins[b][p];
            tally.values(b, 8 * p, particle.position);
            for (int i = 0; i < 3; ++i) tally.input(b, 8 * p + 3 + i, Word(particle.velocity[i]));
            tally.input(b, 8 * p + 6, particle.number);
            tally.flag(b, 8 * p + 7, particle.is_active);
        }";
        Source::new(&Self::cuda_header(), "Bins", body)
    }

    fn visit(&mut self, team: &Team, tally: &mut Tally) {
        tally.each(team, &mut self.bins, |tally, index, bin| {
            for (first, particle) in (0..).step_by(8).zip(bin) {
                tally.values(index, first, &mut particle.position);
                (first + 3..).zip(particle.velocity).for_each(|(at, velocity)| tally.input(index, at, velocity as u64));
                tally.input(index, first + 6, particle.number.into());
                tally.flag(index, first + 7, &mut particle.is_active);
            }
        });
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let (root, bins) = (flattener.room(1), flattener.room(self.bins.len()));
        // SAFETY: the room has a slot for each bin.
        unsafe {
            flattener.write(root, BinsMirror { bins: flattener.slice(bins, self.bins.len()) });
            flattener.each(&mut self.bins, |cursor, index, bin| {
                let particles = cursor.array(bin);
                cursor.write(bins.at(index), particles);
            });
        }
    }

    fn move_one(&mut self) {
        self.bins.iter_mut().filter(|bin| !bin.is_empty()).take(1).for_each(move_array);
    }
}
