//! Shapes whose objects own each other.

use std::ptr;

use deepmap::{Mirror, mirror::Pointer};

use super::{Recipe, Shape};
use crate::{
    device::Source,
    digest::Tally,
    flatten::{Cursor, Flattener, Mode, Slot, field},
    team::Team,
};

#[derive(Mirror)]
struct Item {
    values: [f64; 4],
    next: Option<Box<Item>>,
}

/// A singly linked list. One GPU thread verifies it after every upload, so it is shorter than the other shapes.
#[derive(Mirror)]
pub struct List {
    head: Option<Box<Item>>,
}

impl List {
    pub fn new(recipe: Recipe) -> Self {
        let items = recipe.items(recipe.scaled(250_000), |_| Box::new(Item { values: [0.0; 4], next: None }));
        let head = items.into_iter().rfold(None, |next, mut item| {
            item.next = next;
            Some(item)
        });
        Self { head }
    }

    #[inline]
    fn for_each(&mut self, mut visit: impl FnMut(usize, &mut [f64; 4])) {
        let (mut index, mut next) = (0, self.head.as_deref_mut());
        while let Some(item) = next {
            visit(index, &mut item.values);
            (index, next) = (index + 1, item.next.as_deref_mut());
        }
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
    fn kernel() -> Source {
        let body = "EACH(one, 1) {
            Word index = 0;
            for (Item *item = s.head.get(), *next; item; item = next) {
                next = item->next.get();
                tally.values(index++, 0, item->values);
            }
        }";
        Source::new(&Self::cuda_header(), "List", body)
    }

    fn visit(&mut self, _: &Team, tally: &mut Tally) {
        self.for_each(|index, values| tally.values(index, 0, values));
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let mut cursor = **flattener;
        let mut link = field!(cursor.room::<ListMirror>(1), ListMirror, head);
        // SAFETY: every slot lies in the root's or an item's room.
        unsafe {
            self.for_each(|_, values| {
                let item = cursor.room(1);
                cursor.write(link, cursor.pointer(item));
                cursor.value(field!(item, ItemMirror, values), values);
                link = field!(item, ItemMirror, next);
            });
            cursor.write(link, Pointer(ptr::null_mut()));
        }
        **flattener = cursor;
    }

    fn move_one(&mut self) {
        let mut link = &mut self.head;
        while link.as_ref().is_some_and(|item| item.next.is_some()) {
            link = &mut link.as_mut().expect("it was there").next;
        }
        *link = link.as_ref().map(|last| Box::new(Item { values: last.values, next: None }));
    }
}

/// A balanced binary tree. Its root has the number 1, and the children of node `n` have `2n` and `2n + 1`.
#[derive(Mirror)]
pub struct Tree {
    values: [f64; 4],
    left: Option<Box<Tree>>,
    right: Option<Box<Tree>>,
}

/// Threads share out the subtrees whose roots have this number or a higher one.
const FIRST_SUBTREE: usize = 64;

impl Tree {
    pub fn new(recipe: Recipe) -> Self {
        let count = recipe.scaled(1_000_000);
        let nodes = recipe.items(count, |_| Box::new(Self { values: [0.0; 4], left: None, right: None }));
        *Self::join(&mut nodes.into_iter(), count).expect("there is a node")
    }

    /// A tree of the next `count` nodes, in the order of a depth-first walk. Its rightmost path is the longest.
    fn join(nodes: &mut impl Iterator<Item = Box<Self>>, count: usize) -> Option<Box<Self>> {
        let rest = count.checked_sub(1)?;
        let mut node = nodes.next()?;
        node.left = Self::join(nodes, rest / 2);
        node.right = Self::join(nodes, rest - rest / 2);
        Some(node)
    }

    /// Gives `top` the number, the values and the presence of both children of each node above the subtrees, and
    /// returns the subtrees with their numbers.
    fn subtrees(&mut self, mut top: impl FnMut(usize, &mut [f64; 4], [bool; 2])) -> Vec<(usize, &mut Self)> {
        let (mut waiting, mut subtrees) = (vec![(1, self)], Vec::new());
        while let Some((number, node)) = waiting.pop() {
            if number >= FIRST_SUBTREE {
                subtrees.push((number, node));
                continue;
            }
            top(number, &mut node.values, [node.left.is_some(), node.right.is_some()]);
            waiting.extend(node.right.as_deref_mut().map(|right| (2 * number + 1, right)));
            waiting.extend(node.left.as_deref_mut().map(|left| (2 * number, left)));
        }
        subtrees
    }

    fn visit_subtree(&mut self, number: usize, tally: &mut Tally) {
        tally.values(number, 0, &mut self.values);
        for (side, child) in [&mut self.left, &mut self.right].into_iter().enumerate() {
            child.iter_mut().for_each(|child| child.visit_subtree(2 * number + side, tally));
        }
    }

    /// # Safety
    /// `slot` lies in a room, and no other thread uses it.
    unsafe fn flatten_subtree<const MODE: Mode>(&mut self, cursor: &mut Cursor<MODE>, slot: Slot<TreeMirror>) {
        // SAFETY: every slot lies in this node's room or in a new one.
        unsafe {
            cursor.value(field!(slot, TreeMirror, values), &mut self.values);
            for (child, link) in [&mut self.left, &mut self.right].into_iter().zip(links(slot)) {
                let pointer = child.as_mut().map_or(Pointer(ptr::null_mut()), |child| {
                    let room = cursor.room(1);
                    child.flatten_subtree(cursor, room);
                    cursor.pointer(room)
                });
                cursor.write(link, pointer);
            }
        }
    }
}

#[inline]
fn links(node: Slot<TreeMirror>) -> [Slot<Pointer<TreeMirror>>; 2] {
    [field!(node, TreeMirror, left), field!(node, TreeMirror, right)]
}

impl Shape for Tree {
    fn kernel() -> Source {
        // The bits of a node's number below the highest spell out the way to it.
        let body = "Word end = 1;
        for (Tree* node = &s; node; node = node->right.get()) end *= 2;
        EACH(number, end) {
            Tree* node = number ? &s : nullptr;
            Word highest = end;
            while (highest > number) highest /= 2;
            for (Word bit = highest / 2; node && bit; bit /= 2) node = (number & bit ? node->right : node->left).get();
            if (node) tally.values(number, 0, node->values);
        }";
        Source::new(&Self::cuda_header(), "Tree", body)
    }

    fn visit(&mut self, team: &Team, tally: &mut Tally) {
        let mut subtrees = self.subtrees(|number, values, _| tally.values(number, 0, values));
        tally.each(team, &mut subtrees, |tally, _, (number, subtree)| subtree.visit_subtree(*number, tally));
    }

    fn flatten<const MODE: Mode>(&mut self, flattener: &mut Flattener<MODE>) {
        let top = flattener.room::<TreeMirror>(2 * FIRST_SUBTREE - 1);
        let slot = |number: usize| top.at(number - 1);
        // SAFETY: the room has a slot for each node down to the subtrees' roots.
        unsafe {
            let mut subtrees = self.subtrees(|number, values, has_children| {
                flattener.value(field!(slot(number), TreeMirror, values), values);
                for (side, link) in links(slot(number)).into_iter().enumerate() {
                    let child = flattener.pointer(slot(2 * number + side));
                    flattener.write(link, if has_children[side] { child } else { Pointer(ptr::null_mut()) });
                }
            });
            flattener.each(&mut subtrees, |cursor, _, (number, tree)| tree.flatten_subtree(cursor, slot(*number)));
        }
    }

    fn move_one(&mut self) {
        match &mut self.right {
            Some(right) if right.right.is_some() => right.move_one(),
            last => *last = last.as_ref().map(|leaf| Box::new(Self { values: leaf.values, left: None, right: None })),
        }
    }
}
