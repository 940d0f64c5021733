//! Sequences of flat and graph calls, host edits and kernels, run on the engine and on a model side by side.

mod arena;
mod faults;
mod model;
mod steps;

use std::fmt::{Arguments, Debug};

use deepmap::{
    Config, Count, Device, DeviceAddress, Entering, ErrorKind, Leaving, Parts, Queue, Release,
    backend::{Emulated, Fault},
};
use proptest::prelude::*;

use crate::{
    any_config,
    memory::{Memory, WORD, launch_write, read},
    on_emulated, seeded,
};
use arena::*;
use model::{Model, Refusal};
use steps::*;

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_engine_agrees_with_the_model(config in any_config(), steps in any_sequence(80)) {
        side_by_side(Emulated::new(), &config, |pair| steps.iter().for_each(|step| pair.step(step)));
    }

    #[test]
    fn so_it_does_on_a_device_that_is_nearly_full(capacity in 300..1500usize, steps in any_sequence(80)) {
        let (emulated, config) = (Emulated::with_capacity(capacity), crate::config(1, 256));
        side_by_side(emulated, &config, |pair| steps.iter().for_each(|step| pair.step(step)));
    }
}

#[test]
fn a_queued_download_does_not_overwrite_a_later_blocking_one() {
    let (root, array) = (node(0), ARRAYS.start..ARRAYS.start + 4);
    let leave = Verb::Exit(root.clone(), Leaving::Copyout, Release::Finalize);
    for later in [Verb::Update(Direction::Down, Part::Graph(0)), leave] {
        side_by_side(Emulated::new(), &crate::config(1, 64), |pair| {
            pair.step(&Step::Host(Edit::Reallocate(0, Some(array.clone()))));
            pair.step(&Step::Call(Verb::Enter(root.clone(), Entering::Copyin, Count::Dynamic), Timing::Blocking));
            // SAFETY: the arena outlives the queue.
            unsafe { pair.queue.call().update_self(&[pair.arena.flat(&array)], &Parts::all()) }.unwrap();
            pair.step(&Step::Kernel(array.start));
            pair.step(&Step::Call(later, Timing::Blocking));
            pair.queue.wait().unwrap();
            assert_eq!(pair.arena.words(), pair.model.host);
        });
    }
}

#[test]
fn an_attachment_leaves_with_a_block_whose_room_is_needed() {
    let [root, old, new] = [0, 1, 2].map(|index| index * NODE_WORDS);
    let call = |verb| Step::Call(verb, Timing::Blocking);
    let steps = [
        call(Verb::Enter(ARRAYS, Entering::Create, Count::Dynamic)),
        call(Verb::Exit(ARRAYS, Leaving::Delete, Release::Finalize)),
        Step::Host(Edit::Reallocate(old, Some(ARRAYS.start..ARRAYS.start + 29))),
        Step::Host(Edit::Reallocate(new, Some(ARRAYS.end - 15..ARRAYS.end))),
        Step::Host(Edit::Point(root + NEXT, Some(old))),
        Step::Host(Edit::Point(old + LOOSE, Some(root))),
        call(Verb::Enter(node(old), Entering::Copyin, Count::Dynamic)),
        call(Verb::Enter(node(root), Entering::Copyin, Count::Dynamic)),
        call(Verb::Attach(old + LOOSE)),
        call(Verb::Exit(node(old), Leaving::Delete, Release::Finalize)),
        Step::Host(Edit::Point(root + NEXT, Some(new))),
        call(Verb::Update(Direction::Up, Part::Graph(root))),
    ];
    // The first entry leaves one slab, in which the new node only fits where the old one was.
    let mut config = crate::config(1, 64);
    config.cache_limit = Some(700);
    side_by_side(Emulated::with_capacity(700), &config, |pair| {
        steps.iter().for_each(|step| pair.step(step));
        assert!(pair.model.deviceptr(new).is_some());
    });
}

#[test]
fn a_trade_that_keeps_the_holder_of_its_own_outdated_link_ends() {
    let [root, child, other] = [0, 1, 2].map(|index| index * NODE_WORDS);
    let [u, v] = [0, 12].map(|start| ARRAYS.start + start..ARRAYS.start + start + 12);
    let call = |verb| Step::Call(verb, Timing::Blocking);
    let steps = [
        Step::Host(Edit::Point(root + NEXT, Some(child))),
        Step::Host(Edit::Reallocate(child, Some(u))),
        Step::Host(Edit::Reallocate(other, Some(v.clone()))),
        call(Verb::Enter(node(root), Entering::Copyin, Count::Dynamic)),
        call(Verb::Enter(node(other), Entering::Copyin, Count::Dynamic)),
        Step::Host(Edit::SwapArrays(child, other)),
        call(Verb::Update(Direction::Up, Part::Graph(other))),
        Step::Host(Edit::Point(root + NEXT, None)),
        Step::Host(Edit::Reallocate(root, Some(v))),
        call(Verb::Update(Direction::Up, Part::Graph(root))),
        call(Verb::Exit(node(other), Leaving::Delete, Release::Finalize)),
    ];
    side_by_side(Emulated::new(), &crate::config(1, 64), |pair| {
        steps.iter().for_each(|step| pair.step(step));
        assert_eq!(pair.device.statistics().blocks, 2);
    });
}

/// The engine and the model.
struct Pair<'a> {
    device: &'a Device,
    emulated: &'a Emulated,
    queue: Queue,
    arena: Memory,
    model: Model,
}

/// Runs `body`, and then takes every count away.
fn side_by_side<R>(emulated: Emulated, config: &Config, body: impl FnOnce(&mut Pair<'_>) -> R) -> R {
    on_emulated(emulated, config, |device, emulated| {
        let arena = Memory::new(ARRAYS.end);
        let model = Model::new(arena.address(0).0);
        arena.store(&model.host);
        let mut pair = Pair { device, emulated, queue: Queue::new(device).unwrap(), arena, model };
        let result = body(&mut pair);
        while let Some(block) = pair.model.blocks.values().find(|block| block.counts != Default::default()) {
            let release = if block.counts.dynamic > 0 { Release::Finalize } else { Release::One(Count::Structured) };
            pair.step(&Step::Call(Verb::Exit(block.range.clone(), Leaving::Delete, release), Timing::Blocking));
        }
        result
    })
}

impl Pair<'_> {
    fn step(&mut self, step: &Step) {
        match step {
            Step::Host(edit) => {
                self.model.edit(edit);
                self.arena.store(&self.model.host);
            }
            Step::Kernel(place) => {
                let Some((address, value)) = self.model.run_kernel(*place) else { return };
                // SAFETY: the word is mapped now, and so for all work that is enqueued by now.
                unsafe { launch_write(self.emulated, self.queue.stream(), address, value) };
            }
            Step::Call(verb, timing) => {
                let result = self.call(verb, *timing);
                self.follow(verb, *timing, result);
            }
        }
    }

    fn call(&self, verb: &Verb, timing: Timing) -> deepmap::Result<()> {
        let (call, arena) =
            (if timing == Timing::Blocking { self.device.call() } else { self.queue.call() }, &self.arena);
        // SAFETY: every link leads into the arena, which outlives the mappings and which only this thread uses.
        unsafe {
            match *verb {
                Verb::Enter(ref root, entering, count) => call.enter(root_at(arena, root), entering, count).map(drop),
                Verb::Exit(ref root, leaving, release) => call.exit(root_at(arena, root), leaving, release),
                Verb::Attach(word) => call.attach(arena.address(word)),
                Verb::Detach(word, release) => call.detach(arena.address(word), release),
                Verb::Update(direction, ref part) => {
                    let graph = |start| root_at(arena, &node(start));
                    let (root, parts) = match *part {
                        Part::Flat(ref range) => (arena.flat(range), Parts::all()),
                        Part::Graph(start) => (graph(start), Parts::all()),
                        Part::Shallow(start) => (graph(start), Parts::shallow()),
                        Part::Value(start) => (graph(start), Parts::only(["value"])),
                        Part::Slice(start) => (graph(start), Parts::only(["data[..1]"])),
                        Part::Member(start, word) => {
                            (graph(start), Parts::only([if word == NEXT { "next" } else { "data" }]))
                        }
                        Part::Links(start) => (graph(start), Parts::links()),
                        Part::LinksDiscarding(start) => (graph(start), Parts::links().discard()),
                    };
                    match direction {
                        Direction::Up => call.update_device(&[root], &parts),
                        Direction::Down => call.update_self(&[root], &parts),
                    }
                }
            }
        }?;
        let is_download = matches!(verb, Verb::Exit(_, Leaving::Copyout, _) | Verb::Update(Direction::Down, _));
        if timing == Timing::Blocking || (timing == Timing::Unawaited && !is_download) {
            return Ok(());
        }
        assert_eq!(arena.words(), self.model.host, "nothing reaches the host before the wait");
        self.queue.wait()
    }

    /// Makes the model do what the engine has just done, and compares them.
    fn follow(&mut self, verb: &Verb, timing: Timing, result: deepmap::Result<()>) {
        let refusal = result.as_ref().map_err(|error| match error.kind() {
            ErrorKind::Overlap { .. } => Refusal::Overlap,
            ErrorKind::NotPresent(_) => Refusal::NotPresent,
            ErrorKind::Unsent { .. } => Refusal::Unsent,
            ErrorKind::WouldDiscard(_) => Refusal::WouldDiscard,
            ErrorKind::InvalidArgument(_) => Refusal::InvalidArgument,
            ErrorKind::AmbiguousReuse { .. } => Refusal::AmbiguousReuse,
            ErrorKind::Moved { .. } => Refusal::Moved,
            ErrorKind::Device(Fault::OutOfMemory { .. }) => Refusal::OutOfMemory,
            _ => panic!("{verb:?}: {error}"),
        });
        let mut outcomes = self.model.outcomes(verb);
        if refusal == Err(Refusal::OutOfMemory) {
            self.model.fail(verb);
            outcomes = vec![(Err(Refusal::OutOfMemory), self.model.clone())];
        }
        let (is_device_compared, mut differences) = (timing != Timing::Unawaited || outcomes.len() > 1, Vec::new());
        for (expected, model) in outcomes {
            self.model = model;
            let compared = same(refusal.copied(), expected, format_args!("the result"))
                .and_then(|()| self.learn_addresses())
                .and_then(|()| self.compare_tables())
                .and_then(|()| same(&self.arena.words(), &self.model.host, format_args!("the host")))
                .and_then(|()| if is_device_compared { self.compare_device_words(|_| true) } else { Ok(()) });
            match compared {
                Ok(()) => return,
                Err(difference) => differences.push(difference),
            }
        }
        panic!("{verb:?} gave {result:?}, which is no outcome of the model: {differences:#?}");
    }

    fn learn_addresses(&mut self) -> Comparison {
        for block in self.model.blocks.values_mut().filter(|block| block.device == 0) {
            let address = self.arena.deviceptr(self.device, block.range.start);
            block.device = address.ok_or_else(|| format!("{:?} is not mapped", block.range))?;
        }
        Ok(())
    }

    fn compare_tables(&self) -> Comparison {
        let call = self.device.call();
        same(self.device.statistics().blocks, self.model.blocks.len(), format_args!("the number of blocks"))?;
        for place in 0..ARRAYS.end {
            let address = self.arena.deviceptr(self.device, place);
            same(address, self.model.deviceptr(place), format_args!("the address of word {place}"))?;
        }
        for block in self.model.blocks.values().filter(|block| !block.is_orphan) {
            let counts = call.counts(self.arena.flat(&block.range)).unwrap();
            same(counts, Some(block.counts), format_args!("the counts of {block:?}"))?;
            let host = call.hostptr(DeviceAddress(block.device)).unwrap();
            same(host, Some(self.arena.address(block.range.start)), format_args!("the host address of {block:?}"))?;
        }
        Ok(())
    }

    fn compare_device_words(&self, is_compared: impl Fn(usize) -> bool) -> Comparison {
        for block in self.model.blocks.values() {
            for place in block.range.clone().filter(|&place| is_compared(place)) {
                // SAFETY: the tables agree, so the block is mapped.
                let word = unsafe { read(self.emulated, block.device + (place - block.range.start) * WORD) };
                let expected = self.model.device_word(block, place);
                same(word, expected, format_args!("word {place} on the device, in {block:?}"))?;
            }
        }
        Ok(())
    }
}

/// The first difference between the engine and the model.
type Comparison = Result<(), String>;

fn same<T: Debug + PartialEq>(engine: T, model: T, subject: Arguments<'_>) -> Comparison {
    if engine == model { Ok(()) } else { Err(format!("{subject}: {engine:?}, but the model has {model:?}")) }
}
