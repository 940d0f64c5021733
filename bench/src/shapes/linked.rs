//! Shapes whose data lies in linked objects.

use std::{ptr, sync::Arc};

use deepmap::{
    Mirror,
    mirror::{Pointer, Slice},
};
use rustc_hash::FxHashMap;

use super::{Name, Recipe, Shape, add_one, field, values};
use crate::peers::{Carrier, Mode};

#[derive(Mirror)]
struct Item {
    values: [f64; 4],
    next: Option<Box<Item>>,
}

/// A singly linked list of a million items.
#[derive(Mirror)]
pub struct List {
    head: Option<Box<Item>>,
}

impl List {
    fn values(&self) -> impl Iterator<Item = [f64; 4]> {
        std::iter::successors(self.head.as_deref(), |item| item.next.as_deref()).map(|item| item.values)
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        self.values().eq(other.values())
    }
}

impl Drop for List {
    fn drop(&mut self) {
        while let Some(mut item) = self.head.take() {
            self.head = item.next.take();
        }
    }
}

impl Shape for List {
    const NAME: Name = Name::List;
    const MEMBER: &'static str = "head.values";
    const KERNEL: &'static str = "(List* s) { EACH(one, 1)
        for (Item* item = s->head.get(); item; item = item->next.get()) for (int i = 0; i < 4; ++i) item->values[i] += 1; }";

    fn build(recipe: Recipe) -> Self {
        let items = recipe.items(recipe.scaled(1_000_000), |random| {
            Box::new(Item { values: [(); 4].map(|()| random.f64()), next: None })
        });
        let head = items.into_iter().rfold(None, |next, mut item| {
            item.next = next;
            Some(item)
        });
        Self { head }
    }

    fn step(&mut self) {
        let mut next = self.head.as_deref_mut();
        while let Some(item) = next {
            add_one(&mut item.values);
            next = item.next.as_deref_mut();
        }
    }

    fn move_one(&mut self) {
        let mut link = &mut self.head;
        while link.as_ref().is_some_and(|item| item.next.is_some()) {
            link = &mut link.as_mut().expect("it was there").next;
        }
        *link = link.as_ref().map(|last| Box::new(Item { values: last.values, next: None }));
    }

    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut ListMirror) {
        let (mut slot, mut next) = (field!(root, ListMirror, head), self.head.as_deref_mut());
        // SAFETY: every slot lies in the root or in an item's room.
        unsafe {
            while let Some(item) = next {
                let room = carrier.room::<ItemMirror>(1);
                carrier.link(slot, Pointer(room.device));
                carrier.value(field!(room.staged, ItemMirror, values), &mut item.values);
                (slot, next) = (field!(room.staged, ItemMirror, next), item.next.as_deref_mut());
            }
            carrier.link(slot, Pointer(ptr::null_mut()));
        }
    }
}

/// A binary tree of a million nodes.
#[derive(Mirror, PartialEq)]
pub struct Tree {
    values: [f64; 4],
    left: Option<Box<Tree>>,
    right: Option<Box<Tree>>,
}

/// A balanced tree of the next `count` nodes, in the order of a depth-first walk.
fn subtree(nodes: &mut impl Iterator<Item = Box<Tree>>, count: usize) -> Option<Box<Tree>> {
    let rest = count.checked_sub(1)?;
    let mut node = nodes.next()?;
    node.left = subtree(nodes, rest / 2);
    node.right = subtree(nodes, rest - rest / 2);
    Some(node)
}

impl Shape for Tree {
    const NAME: Name = Name::Tree;
    const MEMBER: &'static str = "left.values";
    // The bits of `way` below its highest spell out the way to a node.
    const KERNEL: &'static str = "(Tree* s) { EACH(way, 1ull << 26) {
        Tree* node = way ? s : nullptr;
        for (int bit = 62 - __clzll(way); node && bit >= 0; --bit) node = (way >> bit & 1 ? node->right : node->left).get();
        if (node) for (int i = 0; i < 4; ++i) node->values[i] += 1;
    } }";

    fn build(recipe: Recipe) -> Self {
        let count = recipe.scaled(1_000_000);
        let nodes = recipe
            .items(count, |random| Box::new(Self { values: [(); 4].map(|()| random.f64()), left: None, right: None }));
        *subtree(&mut nodes.into_iter(), count).expect("there is a node")
    }

    fn step(&mut self) {
        add_one(&mut self.values);
        [&mut self.left, &mut self.right].into_iter().flatten().for_each(|child| child.step());
    }

    fn move_one(&mut self) {
        match &mut self.right {
            Some(right) if right.right.is_some() => right.move_one(),
            last => *last = last.as_ref().map(|leaf| Box::new(Self { values: leaf.values, left: None, right: None })),
        }
    }

    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut TreeMirror) {
        // SAFETY: every slot lies in a node's room.
        unsafe {
            carrier.value(field!(root, TreeMirror, values), &mut self.values);
            for (child, slot) in
                [(&mut self.left, field!(root, TreeMirror, left)), (&mut self.right, field!(root, TreeMirror, right))]
            {
                let device = child.as_mut().map_or(ptr::null_mut(), |child| {
                    let room = carrier.room(1);
                    child.carry(carrier, room.staged);
                    room.device
                });
                carrier.link(slot, Pointer(device));
            }
        }
    }
}

#[derive(Mirror, PartialEq)]
struct Material {
    table: Vec<f64>,
}

#[derive(Mirror, PartialEq)]
struct Cell {
    values: [f64; 4],
    material: Arc<Material>,
}

/// A million cells that share 10,000 materials.
#[derive(Mirror, PartialEq)]
pub struct Sharing {
    cells: Vec<Cell>,
}

impl Shape for Sharing {
    const NAME: Name = Name::Sharing;
    const MEMBER: &'static str = "cells[3].values";
    const KERNEL: &'static str = "(Sharing* s) { EACH(c, s->cells.size())
        for (int i = 0; i < 4; ++i) s->cells[c].values[i] += s->cells[c].material->table[i]; }";

    fn build(recipe: Recipe) -> Self {
        let materials = recipe.items(recipe.scaled(10_000), |random| Arc::new(Material { table: values(random, 32) }));
        let cells = recipe.items(recipe.scaled(1_000_000), |random| Cell {
            values: [(); 4].map(|()| random.f64()),
            material: materials[random.usize(..materials.len())].clone(),
        });
        Self { cells }
    }

    fn step(&mut self) {
        for Cell { values, material } in &mut self.cells {
            values.iter_mut().zip(&material.table).for_each(|(value, term)| *value += term);
        }
    }

    fn move_one(&mut self) {
        let [first, second, ..] = &mut self.cells[..] else { return };
        std::mem::swap(&mut first.material, &mut second.material);
    }

    unsafe fn carry<const MODE: Mode>(&mut self, carrier: &mut Carrier<MODE>, root: *mut SharingMirror) {
        let (cells, mut placed) = (carrier.room::<CellMirror>(self.cells.len()), FxHashMap::default());
        // SAFETY: every slot lies in a room.
        unsafe {
            for (index, cell) in self.cells.iter_mut().enumerate() {
                let slot = cells.staged.wrapping_add(index);
                carrier.value(field!(slot, CellMirror, values), &mut cell.values);
                // Shared tables never come back.
                if carrier.is_download() {
                    continue;
                }
                let material = *placed.entry(Arc::as_ptr(&cell.material)).or_insert_with(|| {
                    let (room, table) = (carrier.room(1), carrier.input(&cell.material.table));
                    carrier.link(room.staged, MaterialMirror { table });
                    room.device
                });
                carrier.link(field!(slot, CellMirror, material), Pointer(material));
            }
            carrier.link(field!(root, SharingMirror, cells), Slice { pointer: cells.device, length: self.cells.len() });
        }
    }
}
