//! Shapes in which many links lead to one target. Each target knows its number, as it would in a hand-written program,
//! so the flatten needs no map of addresses.

use std::{iter, mem, sync::Arc};

use deepmap::Mirror;

use super::{Recipe, Shape, move_array};
use crate::{
    device::Source,
    digest::Tally,
    flatten::{Flattener, Mode, field},
    team::Team,
};

#[derive(Mirror)]
struct Material {
    table: Vec<f64>,
    #[mirror(skip)]
    number: usize,
}

#[derive(Mirror)]
struct Cell {
    values: [f64; 4],
    material: Arc<Material>,
}

/// Cells that share read-only materials.
#[derive(Mirror)]
pub struct Sharing {
    cells: Vec<Cell>,
    #[mirror(skip)]
    materials: Vec<Arc<Material>>,
}

const TABLE_LENGTH: usize = 32;

impl Sharing {
    pub fn new(recipe: Recipe) -> Self {
        let mut materials = recipe.items(recipe.scaled(10_000), |random| {
            Arc::new(Material { table: iter::repeat_with(|| random.f64()).take(TABLE_LENGTH).collect(), number: 0 })
        });
        for (number, material) in materials.iter_mut().enumerate() {
            Arc::get_mut(material).expect("no cell has it yet").number = number;
        }
        let cells = recipe.items(recipe.scaled(1_000_000), |random| Cell {
            values: [0.0; 4],
            material: materials[random.usize(..materials.len())].clone(),
        });
        Self { cells, materials }
    }
}

impl Shape for Sharing {
    fn kernel() -> Source {
        let body = "EACH(c, s.cells.size()) {
            const auto& table = s.cells[c].material->table;
            tally.values(c, 0, s.cells[c].values);
            tally.input(c, 4, bits(table[c % table.size()]));
        }";
        Source::new(&Self::cuda_header(), "Sharing", body)
    }

    fn visit(&mut self, team: &Team, tally: &mut Tally) {
        tally.each(team, &mut self.cells, |tally, index, cell| {
            tally.values(index, 0, &mut cell.values);
            tally.input(index, 4, cell.material.table[index % TABLE_LENGTH].to_bits());
        });
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let (root, cells) = (flattener.room(1), flattener.room::<CellMirror>(self.cells.len()));
        let materials = flattener.room(self.materials.len());
        // SAFETY: the rooms have a slot for each cell and each material.
        unsafe {
            flattener.write(root, SharingMirror { cells: flattener.slice(cells, self.cells.len()) });
            flattener.each(&mut self.cells, |cursor, index, cell| {
                cursor.value(field!(cells.at(index), CellMirror, values), &mut cell.values);
                let material = cursor.pointer(materials.at(cell.material.number));
                cursor.write(field!(cells.at(index), CellMirror, material), material);
            });
            if !flattener.is_download() {
                flattener.each(&mut self.materials, |cursor, index, material| {
                    let table = cursor.input(&material.table);
                    cursor.write(materials.at(index), MaterialMirror { table });
                });
            }
        }
    }

    fn move_one(&mut self) {
        let [first, second, ..] = &mut self.cells[..] else { return };
        mem::swap(&mut first.material, &mut second.material);
    }

    fn further_links(&self) -> usize {
        self.cells.len() - self.materials.iter().filter(|material| Arc::strong_count(material) > 1).count()
    }
}

#[derive(Mirror)]
#[repr(C)]
struct Vertex {
    values: [f64; 3],
    number: u64,
    #[mirror(unsafe(pointer))]
    neighbours: Vec<*mut Vertex>,
}

/// The network's own pointer to a vertex.
#[derive(Mirror)]
struct Owner {
    #[mirror(unsafe(pointer))]
    vertex: *mut Vertex,
}

// SAFETY: a thread changes only the vertices that it owns, and of the others only reads the number, which stays.
unsafe impl Send for Owner {}

impl Owner {
    /// The vertex's values, and the numbers of its neighbours.
    #[inline]
    fn parts(&mut self) -> (&mut [f64; 3], impl ExactSizeIterator<Item = u64>) {
        // SAFETY: all vertices live as long as the network, and only their owner touches their values.
        unsafe { (&mut (*self.vertex).values, (*self.vertex).neighbours.iter().map(|&vertex| (*vertex).number)) }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the vertex came from a box.
        drop(unsafe { Box::from_raw(self.vertex) });
    }
}

/// A directed graph with cycles, behind raw pointers. Most edges are short, and one in eight leads anywhere.
#[derive(Mirror)]
pub struct Network {
    vertices: Vec<Owner>,
    #[mirror(skip)]
    edges: usize,
}

impl Network {
    pub fn new(recipe: Recipe) -> Self {
        let count = recipe.scaled(200_000);
        let vertices = recipe.items(count, |random| {
            let vertex = Vertex { values: [0.0; 3], number: 0, neighbours: Vec::with_capacity(random.usize(2..=8)) };
            Owner { vertex: Box::into_raw(Box::new(vertex)) }
        });
        let (mut random, mut edges) = (fastrand::Rng::with_seed(recipe.seed), 0);
        for (number, owner) in vertices.iter().enumerate() {
            // SAFETY: the vertex is alive, and nothing else refers to it meanwhile.
            let vertex = unsafe { &mut *owner.vertex };
            vertex.number = number as u64;
            for _ in 0..vertex.neighbours.capacity() {
                let reach = if random.usize(..8) == 0 { count } else { 100 };
                vertex.neighbours.push(vertices[(number + random.usize(..reach)) % count].vertex);
            }
            edges += vertex.neighbours.len();
        }
        Self { vertices, edges }
    }
}

impl Shape for Network {
    fn kernel() -> Source {
        let body = "EACH(v, s.vertices.size()) {
            auto& vertex = *s.vertices[v].vertex;
            tally.values(v, 0, vertex.values);
            for (Word n = 0; n < vertex.neighbours.size(); ++n) tally.input(v, 3 + n, vertex.neighbours[n]->number);
        }";
        Source::new(&Self::cuda_header(), "Network", body)
    }

    fn visit(&mut self, team: &Team, tally: &mut Tally) {
        tally.each(team, &mut self.vertices, |tally, index, owner| {
            let (values, neighbours) = owner.parts();
            tally.values(index, 0, values);
            (3..).zip(neighbours).for_each(|(position, number)| tally.input(index, position, number));
        });
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let count = self.vertices.len();
        let (root, owners, vertices) = (flattener.room(1), flattener.room(count), flattener.room(count));
        // SAFETY: the rooms have a slot for each vertex.
        unsafe {
            flattener.write(root, NetworkMirror { vertices: flattener.slice(owners, count) });
            flattener.each(&mut self.vertices, |cursor, index, owner| {
                let ((values, numbers), slot, placed) = (owner.parts(), vertices.at(index), *cursor);
                let neighbours = cursor.converted(numbers.map(|number| placed.pointer(vertices.at(number as usize))));
                cursor.value(field!(slot, VertexMirror, values), values);
                cursor.write(field!(slot, VertexMirror, number), index as u64);
                cursor.write(field!(slot, VertexMirror, neighbours), neighbours);
                cursor.write(owners.at(index), OwnerMirror { vertex: cursor.pointer(slot) });
            });
        }
    }

    fn move_one(&mut self) {
        // SAFETY: the vertex is alive, and nothing else refers to it meanwhile.
        move_array(unsafe { &mut (*self.vertices[0].vertex).neighbours });
    }

    fn further_links(&self) -> usize {
        self.edges
    }
}
