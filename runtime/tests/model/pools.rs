//! Elements of one long array that point at each other, as the cells of a mesh or the nodes of a pool do.

use std::{ptr, sync::Mutex};

use deepmap::{Device, ErrorKind, Mapped, Mirror, Parts, Queue, backend::Emulated};

use crate::{config, on_a_device};

const NODES: usize = 20_000;
const PAIR: usize = 2;

/// What the table keeps of each block's contents (rule 7).
const SAMPLE_BYTES: usize = 8;

#[derive(Mirror)]
struct Node {
    value: u64,
    history: Vec<u32>,
    #[mirror(unsafe(pointer, length = PAIR))]
    pair: *mut Node,
}

#[derive(Mirror)]
struct Pool {
    nodes: Vec<Node>,
}

impl Pool {
    fn new() -> Self {
        let node = |value| Node { value, history: vec![0], pair: ptr::null_mut() };
        let mut pool = Self { nodes: (0..NODES as u64).map(node).collect() };
        pool.link(7919);
        pool
    }

    fn link(&mut self, stride: usize) {
        let first = self.nodes.as_mut_ptr();
        for index in 0..NODES {
            // SAFETY: the index lies in the array.
            unsafe { (*first.add(index)).pair = first.add(index * stride % (NODES - 1)) };
        }
    }
}

/// Has each node note the sum of its pair's values.
fn add_pairs(emulated: &Emulated, pool: &Mapped<Pool>) {
    let pool = pool.deviceptr().address();
    // SAFETY: the pool is mapped, and only histories are written.
    emulated.launch(deepmap::backend::Stream(0), move || unsafe {
        for node in (*pool.as_ptr::<PoolMirror>()).nodes.as_slice() {
            node.history.as_mut_slice()[0] = ((*node.pair.0).value + (*node.pair.0.add(1)).value) as u32;
        }
    });
}

fn has_sums(pool: &Pool, stride: usize) -> bool {
    let mut nodes = pool.nodes.iter().enumerate();
    nodes.all(|(index, node)| node.history == [2 * (index * stride % (NODES - 1)) as u32 + 1])
}

fn with_each_thread_count(body: impl Fn(&Device, &Emulated)) {
    [1, 5].into_iter().for_each(|threads| on_a_device(&config(threads, 50_000), &body));
}

#[test]
fn links_into_the_array_keep_their_meaning_and_follow_an_update() {
    with_each_thread_count(|device, emulated| {
        let mut pool = device.copyin(Pool::new()).unwrap();
        let statistics = device.statistics();
        assert_eq!(statistics.blocks, NODES + 2);
        assert!(statistics.bookkeeping_bytes < NODES * (90 + SAMPLE_BYTES), "{statistics:?}");
        add_pairs(emulated, &pool);
        (0..3).for_each(|_| pool.update_self().unwrap());
        assert!(has_sums(&pool, 7919));

        pool.link(31);
        let error = pool.update_self().unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::Unsent { .. }) && error.path() == Some("Pool.nodes[1].pair"),
            "{error}"
        );
        pool.update_device_parts(&Parts::links()).unwrap();
        add_pairs(emulated, &pool);
        assert!(has_sums(&pool.copyout().unwrap(), 31));
    });
}

#[derive(Mirror)]
struct Probe {
    #[mirror(unsafe(pointer))]
    sample: *mut u64,
}

#[derive(Mirror)]
struct Probed {
    #[mirror(input)]
    samples: Vec<u64>,
    probes: Vec<Probe>,
}

#[test]
fn a_link_that_comes_back_does_so_from_an_array_that_is_only_input() {
    with_each_thread_count(|device, emulated| {
        let mut samples = vec![0; NODES];
        let probes = (0..NODES).step_by(2).map(|index| Probe { sample: samples.as_mut_ptr().wrapping_add(index) });
        let probed = device.copyin(Probed { probes: probes.collect(), samples }).unwrap();
        let root = probed.deviceptr().address();
        // SAFETY: the root is mapped.
        emulated.launch(deepmap::backend::Stream(0), move || unsafe {
            (*root.as_ptr::<ProbedMirror>()).samples.as_mut_slice().fill(1);
        });
        assert!(probed.copyout().unwrap().samples == [1, 0].repeat(NODES / 2));
    });
}

#[derive(Mirror)]
struct Visitor {
    #[mirror(unsafe(pointer, length = NODES))]
    all: *mut Node,
    #[mirror(unsafe(pointer, length = PAIR))]
    pair: *mut Node,
}

#[test]
fn a_second_root_shares_the_array_and_keeps_it() {
    with_each_thread_count(|device, emulated| {
        let mut pool = device.copyin(Pool::new()).unwrap();
        let all = pool.nodes.as_mut_ptr();
        let visitor = device.copyin(Visitor { all, pair: all.wrapping_add(5) }).unwrap();
        assert_eq!(device.statistics().blocks, NODES + 3);
        add_pairs(emulated, &pool);
        let pool = pool.delete().unwrap();
        assert_eq!(device.statistics().blocks, NODES + 2);
        visitor.copyout().unwrap();
        assert!(has_sums(&pool, 7919));
    });
}

#[derive(Mirror)]
struct Watched {
    counters: Vec<Mutex<u32>>,
    #[mirror(unsafe(pointer))]
    watchers: Vec<*const Mutex<u32>>,
}

#[test]
fn a_queued_download_through_read_only_links_outlasts_the_entry_of_another_graph() {
    with_each_thread_count(|device, _| {
        let counters: Vec<_> = (0..8).map(Mutex::new).collect();
        let watchers = counters[..4].iter().map(ptr::from_ref).collect();
        let (watched, queue) = (device.copyin(Watched { counters, watchers }).unwrap(), Queue::new(device).unwrap());
        *watched.counters[1].lock().unwrap() = 99;
        let pending = watched.copyout_async(&queue).unwrap();
        let _other = device.copyin(Pool::new()).unwrap();
        assert_eq!(*pending.wait().unwrap().counters[1].lock().unwrap(), 1);
    });
}
