//! Shapes from simulations, which have no target of their own.

use std::{iter, sync::Arc};

use deepmap::{
    Mirror,
    mirror::{Bool, Optional, Pointer, Slice},
};

use super::{Name, Recipe, Shape, add_one, arrays::carry_rows, field, move_array, values};
use crate::{
    euler::{GasTable, GasTableMirror, State},
    mesh::{CellMirror, Mesh, MeshMirror, Node, NodeMirror},
    peers::{Carrier, Mode},
};

/// The example solver's mesh of 540,000 cells, which point into one array of nodes. Only the flow comes back.
#[derive(Mirror)]
pub struct Solver {
    #[mirror(input)]
    mesh: Mesh,
    flow: Vec<State>,
}

impl PartialEq for Solver {
    fn eq(&self, other: &Self) -> bool {
        self.flow == other.flow
    }
}

impl Shape for Solver {
    const NAME: Name = Name::Mesh;
    const MEMBER: &'static str = "flow[3]";
    const KERNEL: &'static str = "(Solver* s) { EACH(c, s->flow.size()) {
        const auto& cell = s->mesh.cells[c];
        for (const auto& corner : cell.corners) s->flow[c][0] += corner->position[0];
        for (const auto& neighbour : cell.neighbours) s->flow[c][1] += neighbour.has_value() ? double(*neighbour) : -1.0;
        s->flow[c][2] += cell.area;
        s->flow[c][3] += cell.gas->gammas[1];
    } }";

    fn build(recipe: Recipe) -> Self {
        let mesh = Mesh::jittered(recipe.scaled(360_000).isqrt(), &Arc::new(GasTable::diatomic()));
        Self { flow: vec![[1.0; 4]; mesh.cells.len()], mesh }
    }

    fn step(&mut self) {
        for (cell, state) in self.mesh.cells.iter().zip(&mut self.flow) {
            (0..cell.corners.len()).for_each(|corner| state[0] += cell.corner(corner)[0]);
            cell.neighbours.iter().for_each(|neighbour| state[1] += neighbour.map_or(-1.0, f64::from));
            state[2] += cell.area;
            state[3] += cell.gas.gammas[1];
        }
    }

    fn move_one(&mut self) {
        move_array(&mut self.mesh.cells[3].neighbours);
    }

    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut SolverMirror) {
        let flow = carrier.array(&mut self.flow);
        if carrier.is_download() {
            return;
        }
        let Mesh { nodes: host_nodes, cells: host_cells } = &self.mesh;
        let nodes: Slice<NodeMirror> = carrier.input(host_nodes);
        let (gas, gammas) = (carrier.room(1), carrier.input(&host_cells[0].gas.gammas));
        let cells = carrier.room::<CellMirror>(host_cells.len());
        // SAFETY: every slot lies in a room, and every corner in the array of nodes.
        unsafe {
            carrier.link(gas.staged, GasTableMirror { gammas });
            for (index, cell) in host_cells.iter().enumerate() {
                let moved =
                    |node: &*const Node| Pointer(nodes.pointer.wrapping_offset(node.offset_from(host_nodes.as_ptr())));
                let tagged =
                    |cell: &Option<u32>| Optional { tag: Bool::from(cell.is_some()), value: cell.unwrap_or_default() };
                let corners = carrier.converted(cell.corners.iter().map(moved));
                let neighbours = carrier.converted(cell.neighbours.iter().map(tagged));
                let mirror = CellMirror { area: cell.area, corners, neighbours, gas: Pointer(gas.device) };
                carrier.link(cells.staged.wrapping_add(index), mirror);
            }
            let cells = Slice { pointer: cells.device, length: host_cells.len() };
            carrier.link(root, SolverMirror { mesh: MeshMirror { nodes, cells }, flow });
        }
    }
}

#[derive(Mirror, PartialEq)]
struct Patch {
    origin: [f64; 3],
    /// Five variables, on 4 to 32 cells along each axis.
    fields: Vec<Vec<f64>>,
    /// A register for each face that borders a coarser level. The others are empty.
    fluxes: Vec<Vec<f64>>,
}

/// Four levels of adaptive refinement: 2,000 patches, with arrays from 128 bytes to 256 KiB.
#[derive(Mirror, PartialEq)]
pub struct Hierarchy {
    levels: Vec<Vec<Patch>>,
}

impl Shape for Hierarchy {
    const NAME: Name = Name::Patches;
    const MEMBER: &'static str = "levels[1][0].fields[2][..4]";
    const KERNEL: &'static str = "(Hierarchy* s) {
        for (auto& level : s->levels) for (unsigned p = blockIdx.x; p < level.size(); p += gridDim.x) {
            if (threadIdx.x < 3) level[p].origin[threadIdx.x] += 1;
            for (auto& array : level[p].fields) for (unsigned i = threadIdx.x; i < array.size(); i += blockDim.x) array[i] += 1;
            for (auto& array : level[p].fluxes) for (unsigned i = threadIdx.x; i < array.size(); i += blockDim.x) array[i] += 1;
        } }";

    fn build(recipe: Recipe) -> Self {
        let counts = [64, 192, 544, 1200].map(|count| recipe.scaled(count));
        let patches = recipe.items(counts.iter().sum(), |random| {
            let sides = [(); 3].map(|()| [4, 8, 8, 16, 16, 32][random.usize(..6)]);
            let cells: usize = sides.iter().product();
            let fields = (0..5).map(|_| values(random, cells)).collect();
            let flux = |face: usize| {
                let length = if random.bool() { cells / sides[face / 2] } else { 0 };
                values(random, length)
            };
            let fluxes = (0..6).map(flux).collect();
            Patch { origin: [(); 3].map(|()| random.f64()), fields, fluxes }
        });
        let mut patches = patches.into_iter();
        Self { levels: counts.map(|count| patches.by_ref().take(count).collect()).into() }
    }

    fn step(&mut self) {
        for Patch { origin, fields, fluxes } in self.levels.iter_mut().flatten() {
            add_one(origin);
            fields.iter_mut().chain(fluxes).for_each(|array| add_one(array));
        }
    }

    fn move_one(&mut self) {
        move_array(&mut self.levels[1][0].fields[2]);
    }

    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut HierarchyMirror) {
        let levels = carrier.room::<Slice<PatchMirror>>(self.levels.len());
        // SAFETY: every slot lies in a room.
        unsafe {
            for (index, level) in self.levels.iter_mut().enumerate() {
                let patches = carrier.room::<PatchMirror>(level.len());
                carrier.link(levels.staged.wrapping_add(index), Slice { pointer: patches.device, length: level.len() });
                for (index, patch) in level.iter_mut().enumerate() {
                    let slot = patches.staged.wrapping_add(index);
                    let [fields, fluxes] = [&mut patch.fields, &mut patch.fluxes].map(|rows| carry_rows(rows, carrier));
                    carrier.value(field!(slot, PatchMirror, origin), &mut patch.origin);
                    carrier.link(field!(slot, PatchMirror, fields), fields);
                    carrier.link(field!(slot, PatchMirror, fluxes), fluxes);
                }
            }
            carrier.link(root, HierarchyMirror { levels: Slice { pointer: levels.device, length: self.levels.len() } });
        }
    }
}

/// Its padding and its `bool` make deepmap convert and check each one. The peers copy its bytes.
#[derive(Clone, Copy, Mirror, PartialEq)]
#[repr(C)]
struct Particle {
    position: [f64; 3],
    velocity: [f32; 3],
    number: u32,
    is_active: bool,
}

/// Two million particles in 200,000 bins. Half the bins are empty, and a few hold thousands.
#[derive(Mirror, PartialEq)]
pub struct Bins {
    bins: Vec<Vec<Particle>>,
    time: f64,
}

impl Shape for Bins {
    const NAME: Name = Name::Particles;
    const MEMBER: &'static str = "time";
    const KERNEL: &'static str = "(Bins* s) { EACH(b, s->bins.size()) for (auto& particle : s->bins[b]) {
        for (int i = 0; i < 3; ++i) particle.position[i] += particle.velocity[i];
        particle.number += 1;
        particle.is_active = !particle.is_active;
    } }";

    fn build(recipe: Recipe) -> Self {
        let bins = recipe.items(recipe.scaled(200_000), |random| {
            let count = if random.bool() { (2.5 / random.f64().max(1e-3)) as usize } else { 0 };
            let particle = || Particle {
                position: [(); 3].map(|()| random.f64()),
                velocity: [(); 3].map(|()| random.f32()),
                number: random.u32(..1 << 30),
                is_active: random.bool(),
            };
            iter::repeat_with(particle).take(count).collect()
        });
        Self { bins, time: 0.0 }
    }

    fn step(&mut self) {
        for Particle { position, velocity, number, is_active } in self.bins.iter_mut().flatten() {
            position.iter_mut().zip(*velocity).for_each(|(position, velocity)| *position += f64::from(velocity));
            *number += 1;
            *is_active = !*is_active;
        }
    }

    fn move_one(&mut self) {
        self.bins.iter_mut().filter(|bin| !bin.is_empty()).take(1).for_each(move_array);
    }

    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut BinsMirror) {
        let bins = carry_rows(&mut self.bins, carrier);
        // SAFETY: passed on to the caller.
        unsafe { carrier.link(root, BinsMirror { bins, time: self.time }) };
    }
}
