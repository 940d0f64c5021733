//! Two devices follow one graph of arrays, variants and row tables through random changes. One surveys only what has
//! changed, with several threads. The other surveys all of it, with one. They must always hold the same.

use std::{cell::Cell, collections::HashSet, mem};

use deepmap::{
    Device, DeviceAddress, HostAddress, Parts, Result, Root,
    describe::{Lengths, Link, Members, Role, Type, View},
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::{config, on_a_device, seeded};

const WORD: usize = size_of::<usize>();

// The words of a node. The tag decides what the two after it are.
const VALUE: usize = 0;
const TAG: usize = 1;
const TARGET: usize = 2;
const LENGTH: usize = 3;
const NEXT: usize = 4;
const CURSOR: usize = 5;
const NODE_WORDS: usize = 6;

// The tags. With any other, the words are plain data.
const NODES: usize = 0;
const INPUT_NODES: usize = 1;
const NUMBERS: usize = 2;
const SCRATCH: usize = 3;
const TABLE: usize = 4;

/// The pointers of a table. Their lengths lie behind them.
const ROWS: usize = 2;
/// Nodes and numbers lie in slots of this many, and most arrays are one slot.
const SLOT: usize = 4;

static NUMBER: Type = Type::plain("number", WORD, WORD);
static ROW: Type = Type::row_pointer("row", &NUMBER);
static NODE: Type = Type::described("Node", NODE_WORDS * WORD, WORD, visit, 0);

unsafe fn visit(_: usize, node: *const u8, members: &mut Members<'_>) {
    // SAFETY: it is given a node.
    let node = unsafe { node.cast::<[usize; NODE_WORDS]>().read() };
    let link = |element| Link::pointer(HostAddress(node[TARGET]), node[LENGTH], element);
    members.data(VALUE * WORD..TAG * WORD);
    members.variant(TAG * WORD, &node[TAG].to_ne_bytes(), TAG * WORD..NEXT * WORD);
    match node[TAG] {
        NODES => members.link(TARGET * WORD, link(&NODE)),
        INPUT_NODES => members.in_role(Role::Input, |members| members.link(TARGET * WORD, link(&NODE))),
        NUMBERS => members.link(TARGET * WORD, link(&NUMBER)),
        SCRATCH => members.in_role(Role::Scratch, |members| members.link(TARGET * WORD, link(&NUMBER))),
        TABLE => {
            // SAFETY: such a node points to a table.
            let [_, lengths] = unsafe { HostAddress(node[TARGET]).as_ptr::<[[usize; ROWS]; 2]>().read() };
            members.rows(TARGET * WORD, link(&ROW), Lengths::Each(lengths.into()));
        }
        _ => members.data(TARGET * WORD..NEXT * WORD),
    }
    if node[TAG] <= TABLE {
        members.shape(LENGTH * WORD, &node[LENGTH].to_ne_bytes());
    }
    members.link(NEXT * WORD, Link::pointer(HostAddress(node[NEXT]), 1, &NODE));
    let cursor = HostAddress(node[CURSOR]);
    members.view(CURSOR * WORD, View { pointer: cursor, owner: Some(cursor) });
}

/// The host's memory: nodes, then as many numbers, then tables. The first nodes are the roots' arrays.
struct World {
    words: Box<[Cell<usize>]>,
    nodes: usize,
    rooted: usize,
    random: Rng,
}

impl World {
    fn new(nodes: usize, rooted: usize, seed: u64) -> Self {
        let words = vec![Cell::new(0); nodes * (NODE_WORDS + 2)].into();
        let mut world = Self { words, nodes, rooted, random: Rng::with_seed(seed) };
        (0..nodes / SLOT * ROWS).for_each(|row| world.move_row(row));
        (0..nodes).for_each(|node| world.retarget(node * NODE_WORDS));
        world
    }

    fn address(&self, place: usize) -> HostAddress {
        HostAddress::of(self.words.as_ptr()) + place * WORD
    }

    fn roots(&self) -> [Root; 2] {
        [(0, self.rooted), (self.rooted, SLOT)]
            .map(|(first, count)| Root::new(self.address(first * NODE_WORDS), count, &NODE))
    }

    /// The address and length of an array among the items of `size` words that start at `base`.
    fn any_array(&mut self, base: usize, size: usize) -> [usize; 2] {
        let (slot, skipped) = (self.random.usize(..self.nodes / SLOT), self.random.usize(..4 * SLOT));
        let (skipped, length) =
            if skipped < SLOT { (skipped, self.random.usize(..=SLOT - skipped)) } else { (0, SLOT) };
        [self.address(base + (slot * SLOT + skipped) * size).0, length]
    }

    fn move_row(&mut self, row: usize) {
        let place = self.nodes * (NODE_WORDS + 1) + row / ROWS * 2 * ROWS + row % ROWS;
        let [address, length] = self.any_array(self.nodes * NODE_WORDS, 1);
        self.words[place].set(address);
        self.words[place + ROWS].set(length);
    }

    fn retarget(&mut self, node: usize) {
        let (tag, numbers) = (self.random.usize(..=TABLE + 1), self.nodes * NODE_WORDS);
        let [target, length] = match tag {
            NODES | INPUT_NODES => self.any_array(0, NODE_WORDS),
            NUMBERS | SCRATCH => self.any_array(numbers, 1),
            TABLE => {
                let table = self.random.usize(..self.nodes / SLOT);
                [self.address(numbers + self.nodes + table * 2 * ROWS).0, ROWS]
            }
            _ => [7, 8],
        };
        self.words[node + TAG..].iter().zip([tag, target, length]).for_each(|(word, value)| word.set(value));
    }

    fn edit(&mut self) {
        let [node, other] = [(); 2].map(|()| self.random.usize(..self.nodes) * NODE_WORDS);
        let (number, row) =
            (self.nodes * NODE_WORDS + other / NODE_WORDS, self.random.usize(..self.nodes / SLOT * ROWS));
        let words = &self.words;
        match self.random.u8(..9) {
            0 => self.retarget(node),
            1 => self.move_row(row),
            2 => words[node + NEXT].set(self.address(other).0),
            3 => words[node + NEXT].set(0),
            4 => words[node + CURSOR].set(self.address(number).0),
            5 => (TAG..NEXT).for_each(|word| words[node + word].swap(&words[other + word])),
            // The same link in another role.
            6 if words[node + TAG].get() < TABLE => words[node + TAG].update(|tag| tag ^ 1),
            _ => [node + VALUE, number].into_iter().for_each(|place| words[place].update(|value| value + 1)),
        }
    }

    fn load(&self) -> Vec<usize> {
        self.words.iter().map(Cell::get).collect()
    }

    fn store(&self, words: &[usize]) {
        self.words.iter().zip(words).for_each(|(cell, &word)| cell.set(word));
    }

    fn copy_on(&self, device: &Device, place: usize) -> Option<*mut usize> {
        device.call().deviceptr(self.address(place)).unwrap().map(DeviceAddress::as_ptr)
    }

    /// The device's words, with host addresses in place of its own. A link to an orphan has none.
    fn image(&self, device: &Device) -> Vec<Option<usize>> {
        let in_host_terms =
            |word| device.call().hostptr(DeviceAddress(word)).unwrap().map_or(word.min(1 << 40), |host| host.0);
        // SAFETY: the word is mapped, and the device is idle.
        (0..self.words.len()).map(|place| Some(in_host_terms(unsafe { self.copy_on(device, place)?.read() }))).collect()
    }

    /// Checks the links of all nodes that the first root reaches.
    fn assert_linked(&self, image: &[Option<usize>]) {
        let (words, mut pending, mut seen) = (self.load(), Vec::from_iter(0..self.rooted), HashSet::new());
        while let Some(index) = pending.pop() {
            let node = &words[index * NODE_WORDS..][..NODE_WORDS];
            let target = if node[LENGTH] == 0 { 0 } else { node[TARGET] };
            let expected = [node[TAG], target, node[LENGTH], node[NEXT]].map(Some);
            assert_eq!(image[index * NODE_WORDS..][TAG..CURSOR], expected, "node {index}");
            let array = (node[TARGET], if node[TAG] <= INPUT_NODES { node[LENGTH] } else { 0 });
            for (address, count) in [array, (node[NEXT], node[NEXT].min(1))] {
                let first = address.saturating_sub(self.address(0).0) / (NODE_WORDS * WORD);
                pending.extend((first..first + count).filter(|&index| seen.insert(index)));
            }
        }
    }

    /// Adds to every value and number on the device, and returns what the host holds after a download.
    fn results(&self, device: &Device, download: impl Fn(&Device) -> Result<()>) -> (Outcome, Vec<usize>) {
        let (before, numbers) = (self.load(), self.nodes * NODE_WORDS);
        for place in (0..numbers).step_by(NODE_WORDS).chain(numbers..numbers + self.nodes) {
            // SAFETY: the word is mapped, and the device is idle.
            self.copy_on(device, place).into_iter().for_each(|word| unsafe { *word += 1000 });
        }
        let results = (outcome(download(device)), self.load());
        self.store(&before);
        results
    }
}

type Outcome = Option<mem::Discriminant<deepmap::ErrorKind>>;

fn outcome(result: Result<()>) -> Outcome {
    result.err().map(|error| mem::discriminant(error.kind()))
}

/// Returns how many updates have succeeded.
fn follow(mut world: World, steps: usize, [partial, full]: [&Device; 2]) -> usize {
    let (roots, mut updates) = (world.roots(), 0);
    // SAFETY: every link leads into the world, which outlives the mappings and which only this thread uses.
    unsafe {
        for root in roots {
            assert_eq!(outcome(partial.call().copyin(root).map(drop)), outcome(full.call().copyin(root).map(drop)));
        }
        for step in 0..steps {
            let before = world.load();
            (0..world.random.usize(..4 + world.nodes / 500)).for_each(|_| world.edit());
            let parts = if world.random.bool() { Parts::all() } else { Parts::links().discard() };
            for (position, root) in roots.into_iter().enumerate().take(world.random.usize(1..=2)) {
                let updated = outcome(partial.call().update_device(&[root], &parts));
                // Only a single root is surveyed in part.
                assert_eq!(updated, outcome(full.call().update_device(&[root, root], &parts)), "step {step}");
                let image = world.image(partial);
                assert!(image == world.image(full), "step {step}");
                assert_eq!(partial.statistics().blocks, full.statistics().blocks, "step {step}");
                match updated {
                    None if position == 0 => world.assert_linked(&image),
                    Some(_) if position == 0 => world.store(&before),
                    _ => {}
                }
                updates += usize::from(updated.is_none());
            }
            let update = |device: &Device| device.call().update_self(&roots[..1], &Parts::all());
            assert!(world.results(partial, update) == world.results(full, update), "step {step}");
        }
        for root in roots {
            let copyout = |device: &Device| device.call().copyout(root);
            assert!(world.results(partial, copyout) == world.results(full, copyout));
            [partial, full].into_iter().for_each(|device| device.call().delete(root).unwrap());
        }
    }
    updates
}

fn on_two_devices(world: World, steps: usize) -> usize {
    on_a_device(&config(4, 4096), |partial, _| {
        on_a_device(&config(1, 4096), |full, _| follow(world, steps, [partial, full]))
    })
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn small_graphs(seed: u64, slots in 3..12usize) {
        on_two_devices(World::new(slots * SLOT, SLOT, seed), 20);
    }
}

/// Its first root is a long array, and its levels are wide.
#[test]
fn a_large_graph() {
    assert!(on_two_devices(World::new(12_000, 6000, 1), 4) > 0);
}
