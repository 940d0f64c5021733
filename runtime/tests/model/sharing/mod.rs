//! Several roots that share blocks, of which some only read them: rules 1 and 8.

mod graph;
mod model;
mod regressions;

use deepmap::{
    Config, Count, Device, Entering, ErrorKind, Leaving, Parts, Release, Root,
    backend::{Emulated, Stream},
};
use proptest::{collection::vec, option, prelude::*, sample::select};

use crate::{any_config, memory::*, on_a_device, seeded};
use graph::*;
use model::*;

#[derive(Clone, Debug)]
enum Step {
    /// The host changes all its values.
    Write,
    /// A kernel changes all values on the device.
    Kernel,
    Enter(Entry),
    /// Ends one of the open entries.
    Exit(usize, Leaving),
    UpdateDevice(Object, Option<usize>),
    UpdateSelf(Object, Option<usize>),
}

fn any_step() -> impl Strategy<Value = Step> {
    use {Entering::*, Leaving::*, Naming::*};
    let naming = select(&[Writable, Writable, Writable, Constant, InputOnly][..]);
    let entering = select(&[Copyin, Copyin, Copyin, Create, Present][..]);
    let part = || {
        let member = option::weighted(0.4, 0..MEMBERS.len());
        prop_oneof![4 => (any_holder(), member), 1 => (any_array(), Just(None))]
    };
    prop_oneof![
        2 => Just(Step::Write),
        3 => Just(Step::Kernel),
        5 => (prop_oneof![3 => any_holder(), 1 => any_array()], naming, entering)
            .prop_map(|(root, naming, entering)| Step::Enter(Entry { root, naming, entering })),
        5 => (0..12usize, select(&[Copyout, Copyout, Copyout, Delete][..]))
            .prop_map(|(position, leaving)| Step::Exit(position, leaving)),
        1 => part().prop_map(|(root, member)| Step::UpdateDevice(root, member)),
        1 => part().prop_map(|(root, member)| Step::UpdateSelf(root, member)),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn results_return_with_their_last_writer(config in any_config(), graph in any_graph(), steps in vec(any_step(), 0..50)) {
        side_by_side(&config, graph, &steps);
    }
}

fn side_by_side(config: &Config, graph: Graph, steps: &[Step]) {
    on_a_device(config, |device, emulated| {
        let (memory, (values, blocks, entries, asked)) = (Memory::new(ARRAYS.end), Default::default());
        let model = Model { host: graph.words(&memory), graph, device: values, blocks, entries, asked };
        memory.store(&model.host);
        let mut pair = Pair { device, emulated, memory, model };
        steps.iter().for_each(|step| pair.step(step));
        while !pair.model.entries.is_empty() {
            pair.step(&Step::Exit(0, Leaving::Copyout));
        }
    });
}

/// The engine and the model.
struct Pair<'a> {
    device: &'a Device,
    emulated: &'a Emulated,
    memory: Memory,
    model: Model,
}

impl Pair<'_> {
    fn step(&mut self, step: &Step) {
        let (call, model, memory) = (self.device.call(), &mut self.model, &self.memory);
        let parts = |member: Option<usize>| member.map_or(Parts::all(), |member| Parts::only([MEMBERS[member]]));
        // SAFETY: every link leads into the memory, which outlives the mappings and which only this thread uses. Kernels
        // write what is mapped.
        let (result, expected) = unsafe {
            match *step {
                Step::Write => {
                    let holders = (0..model.graph.0.len()).map(|index| holder(index).start);
                    holders.chain(ARRAYS).for_each(|place| model.host[place] += 100);
                    return memory.store(&model.host);
                }
                Step::Kernel => {
                    for (&place, value) in &mut model.device {
                        *value += 1 << 20;
                        launch_write(self.emulated, Stream(0), memory.deviceptr(self.device, place).unwrap(), *value);
                    }
                    return;
                }
                Step::Enter(ref entry) => {
                    let (root, count) = name(memory, entry);
                    (call.enter(root, entry.entering, count).map(drop), model.enter(entry))
                }
                Step::Exit(position, leaving) => {
                    let Some(position) = position.checked_rem(model.entries.len()) else { return };
                    let (root, count) = name(memory, &model.entries[position]);
                    let (leaving, release) = match count {
                        Count::Structured => (Leaving::Delete, Release::PresentRegion),
                        Count::Dynamic => (leaving, Release::One(count)),
                    };
                    model.exit(position, leaving);
                    (call.exit(root, leaving, release), Ok(()))
                }
                Step::UpdateDevice(ref root, member) => {
                    (call.update_device(&[root_at(memory, root)], &parts(member)), model.update_device(root, member))
                }
                Step::UpdateSelf(ref root, member) => {
                    (call.update_self(&[root_at(memory, root)], &parts(member)), model.update_self(root, member))
                }
            }
        };
        let refusal = result.as_ref().map_err(|error| match error.kind() {
            ErrorKind::Overlap { .. } => Refusal::Overlap,
            ErrorKind::NotPresent(_) => Refusal::NotPresent,
            ErrorKind::Immovable(_) => Refusal::Immovable,
            _ => panic!("{step:?}: {error}"),
        });
        assert_eq!(refusal.copied(), expected, "{step:?}: {result:?}");
        self.compare(step);
    }

    fn compare(&self, step: &Step) {
        assert_eq!(self.memory.words(), self.model.host, "the host after {step:?}");
        assert_eq!(self.device.statistics().blocks, self.model.blocks.len(), "blocks after {step:?}");
        let address = |place| self.memory.deviceptr(self.device, place);
        // SAFETY: the word has a device address.
        let word = |place| address(place).map(|address| unsafe { read(self.emulated, address) });
        for (&place, &value) in &self.model.device {
            assert_eq!(word(place), Some(value), "word {place} on the device after {step:?}");
        }
        for block in self.model.blocks.values() {
            for (member, _, target) in self.model.graph.links(block) {
                assert_eq!(word(block.start + pointer_word(member)), address(target.start), "a link of {block:?}");
            }
        }
    }
}

/// The root of an entry, and the count that it takes.
fn name(memory: &Memory, entry: &Entry) -> (Root, Count) {
    let root = match (root_at(memory, &entry.root), entry.naming) {
        (root, Naming::Writable) => root,
        (root, Naming::Constant) => root.constant(),
        (root, Naming::InputOnly) => root.input_only(),
    };
    (root, if entry.entering == Entering::Present { Count::Structured } else { Count::Dynamic })
}
