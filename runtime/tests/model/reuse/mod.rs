//! Owned arrays that are freed, moved and swapped within and between roots, on a heap that reuses an address at once:
//! rule 7.

mod host;
mod model;
mod regressions;
mod truth;

use std::{collections::BTreeMap, ops::Range};

use deepmap::{
    Config, Device, ErrorKind, Parts,
    backend::{Emulated, Stream},
};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{any_config, memory::*, on_a_device, seeded, trades::Id};
use host::*;
use model::*;

#[derive(Clone, Debug)]
enum Step {
    Host(Edit),
    /// A kernel changes some words of what a member leads to on the device.
    Kernel(usize, Range<usize>),
    Call(Verb, usize),
}

fn any_order(count: usize) -> impl Strategy<Value = Vec<usize>> {
    Just(Vec::from_iter(0..count)).prop_shuffle()
}

fn any_rotation() -> impl Strategy<Value = Edit> {
    let length = select(&[2, 2, 2, 3, 3, 4, MEMBERS][..]);
    (any_order(MEMBERS), length).prop_map(|(members, length)| Edit::Rotate(members[..length].to_vec()))
}

fn any_contents() -> impl Strategy<Value = Contents> {
    use Contents::*;
    select(&[Distinct, Distinct, Distinct, Filled(0), Filled(0), Filled(7), Sparse][..])
}

fn any_step() -> impl Strategy<Value = Step> {
    use Verb::*;
    let array = || (0..MEMBERS, select(&[LONGEST, LONGEST, LONGEST, LONGEST, 3, 2][..]), any_contents());
    let words = || select(&[0..1, 1..2, 3..4, 1..3, 0..3, 0..LONGEST][..]);
    let edit = prop_oneof![
        2 => array().prop_map(|(member, length, contents)| Edit::Reallocate(member, length, contents)),
        2 => array().prop_map(|(member, length, contents)| Edit::Replace(member, length, contents)),
        1 => (0..MEMBERS).prop_map(Edit::Free),
        1 => (0..MEMBERS, 0..MEMBERS).prop_map(|(from, to)| Edit::Move(from, to)),
        4 => any_rotation(),
        2 => (0..MEMBERS, words()).prop_map(|(member, words)| Edit::Write(member, words)),
    ];
    let verb = prop_oneof![
        3 => Just(Links),
        2 => Just(LinksDiscarding),
        7 => select(&[Copyin, Copyin, Create, UpdateDevice, UpdateSelf, Copyout, Copyout, Delete][..]),
    ];
    prop_oneof![
        3 => edit.prop_map(Step::Host),
        2 => (0..MEMBERS, words()).prop_map(|(member, words)| Step::Kernel(member, words)),
        7 => (verb, 0..ROOTS).prop_map(|(verb, root)| Step::Call(verb, root)),
    ]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_reused_address_is_told_from_a_move(
        config in any_config(),
        contents in vec(any_contents(), MEMBERS),
        mapped in 1..=ROOTS,
        steps in vec(any_step(), 0..60),
    ) {
        side_by_side(&config, &contents, mapped, |pair| steps.iter().for_each(|step| pair.step(step)));
    }

    #[test]
    fn rotations_keep_all_results_in_any_order_of_updates(
        config in any_config(),
        contents in vec(any_contents(), MEMBERS),
        rounds in vec((vec(any_rotation(), 1..4), any_order(ROOTS)), 1..3),
    ) {
        side_by_side(&config, &contents, ROOTS, |pair| {
            (0..MEMBERS).for_each(|member| pair.step(&Step::Kernel(member, 0..LONGEST)));
            let results = BTreeMap::from_iter(pair.model.blocks.values().map(|block| (block.allocation, block.words.clone())));
            for (rotations, order) in &rounds {
                rotations.iter().for_each(|rotation| pair.step(&Step::Host(rotation.clone())));
                order.iter().for_each(|&root| pair.call(Verb::Links, root).unwrap());
            }
            (0..ROOTS).for_each(|root| pair.call(Verb::Copyout, root).unwrap());
            for array in pair.model.host.arrays.iter().flatten() {
                assert_eq!(pair.memory.words()[array.range.clone()], results[&array.allocation]);
            }
        });
    }
}

/// Gives each member an array, copies the first `mapped` roots in, runs `body`, and deletes all roots.
fn side_by_side(config: &Config, contents: &[Contents], mapped: usize, body: impl FnOnce(&mut Pair<'_>)) {
    on_a_device(config, |device, emulated| {
        let (memory, model) = (Memory::new(HEAP.end), Model::new());
        let mut pair = Pair { device, emulated, memory, model, addresses: BTreeMap::new() };
        for (member, &contents) in contents.iter().enumerate() {
            pair.step(&Step::Host(Edit::Replace(member, LONGEST, contents)));
        }
        (0..mapped).for_each(|root| pair.call(Verb::Copyin, root).unwrap());
        body(&mut pair);
        while let Some(root) = pair.model.counts.iter().position(|&count| count > 0) {
            pair.call(Verb::Delete, root).unwrap();
        }
    });
}

/// The engine and the model.
struct Pair<'a> {
    device: &'a Device,
    emulated: &'a Emulated,
    memory: Memory,
    model: Model,
    /// Where each block has first been seen on the device.
    addresses: BTreeMap<Id, usize>,
}

impl Pair<'_> {
    fn step(&mut self, step: &Step) {
        match *step {
            Step::Host(ref edit) => {
                self.model.host.edit(edit);
                self.memory.store(&self.model.host.words(&self.memory));
            }
            Step::Kernel(member, ref words) => {
                let Some(&(id, length)) = self.model.links.get(&member) else { return };
                for word in words.start..words.end.min(length) {
                    let value = self.model.host.distinct();
                    self.model.blocks.get_mut(&id).unwrap().words[word] = value;
                    // SAFETY: the block is mapped.
                    unsafe { launch_write(self.emulated, Stream(0), self.addresses[&id] + word * WORD, value) };
                }
            }
            Step::Call(verb, root) => _ = self.call(verb, root),
        }
    }

    fn call(&mut self, verb: Verb, index: usize) -> Result<(), Refusal> {
        let (call, root) = (self.device.call(), root_at(&self.memory, index));
        // SAFETY: every link leads into the memory, which outlives the mappings and which only this thread uses.
        let result = unsafe {
            match verb {
                Verb::Copyin => call.copyin(root).map(drop),
                Verb::Create => call.create(root).map(drop),
                Verb::UpdateDevice => call.update_device(&[root], &Parts::all()),
                Verb::Links => call.update_device(&[root], &Parts::links()),
                Verb::LinksDiscarding => call.update_device(&[root], &Parts::links().discard()),
                Verb::UpdateSelf => call.update_self(&[root], &Parts::all()),
                Verb::Copyout => call.copyout(root),
                Verb::Delete => call.delete(root),
            }
        };
        let refusal = result.as_ref().copied().map_err(|error| match error.kind() {
            ErrorKind::NotPresent(_) => Refusal::NotPresent,
            ErrorKind::Unsent { .. } => Refusal::Unsent,
            ErrorKind::WouldDiscard(_) => Refusal::WouldDiscard,
            ErrorKind::AmbiguousReuse { .. } => Refusal::AmbiguousReuse,
            ErrorKind::Moved { .. } => Refusal::Moved,
            _ => panic!("{verb:?} of root {index}: {error}"),
        });
        let before = self.model.clone();
        assert_eq!(refusal, self.model.call(verb, index), "{verb:?} of root {index}: {result:?}");
        self.compare(&format!("after {verb:?} of root {index}"));
        refusal.inspect(|()| truth::check(&before, (verb, index), &self.model))
    }

    fn compare(&mut self, when: &str) {
        let (model, address) = (&self.model, |place| self.memory.deviceptr(self.device, place));
        assert_eq!(self.memory.words(), model.host.words(&self.memory), "the host {when}");
        let roots = model.counts.iter().filter(|&&count| count > 0).count();
        assert_eq!(self.device.statistics().blocks, roots + model.blocks.len(), "blocks {when}");
        for place in HEAP {
            let expected = model.block_at(place).map(|id| {
                let start = *self.addresses.entry(id).or_insert_with(|| address(place).unwrap_or_default());
                start + (place - model.blocks[&id].range.start) * WORD
            });
            assert_eq!(address(place), expected, "the address of word {place} {when}");
        }
        // SAFETY: the tables agree, so the words of the model's blocks and roots are mapped.
        let words =
            |start, count| Vec::from_iter((0..count).map(|word| unsafe { read(self.emulated, start + word * WORD) }));
        for (id, block) in &model.blocks {
            assert_eq!(words(self.addresses[id], block.words.len()), block.words, "{block:?} {when}");
        }
        for member in 0..MEMBERS {
            let link = model.links.get(&member).map_or([0, 0], |&(id, length)| [self.addresses[&id], length]);
            let expected = (model.counts[root_of(member)] > 0).then(|| link.to_vec());
            let seen = address(member * MEMBER_WORDS).map(|start| words(start, MEMBER_WORDS));
            assert_eq!(seen, expected, "member {member} {when}");
        }
    }
}
