//! Two queues whose downloads stay undelivered while other calls move the same bytes: rule 9.

mod model;

use std::ops::Range;

use deepmap::{
    Config, Count, Device, ErrorKind, HostAddress, Leaving, Parts, Queue, Release, Root,
    backend::Emulated,
    describe::{Link, Members, Type},
};
use proptest::{collection::vec, option, prelude::*, sample::select};

use crate::{any_config, memory::*, on_a_device, seeded};
use model::{ARRAY_WORDS, HOLDER, LINKED, Model, Verb, own, places};

const HOLDER_WORDS: usize = 1 + LINKED.end;

static HOLDER_TYPE: Type = Type::described("Holder", HOLDER_WORDS * WORD, WORD, visit, 0);

unsafe fn visit(_: usize, holder: *const u8, members: &mut Members<'_>) {
    // SAFETY: it is given the holder.
    let holder = unsafe { holder.cast::<[usize; HOLDER_WORDS]>().read() };
    members.data(bytes(0..1));
    for (word, pointer) in holder.into_iter().enumerate().skip(1) {
        members.link(word * WORD, Link::pointer(HostAddress(pointer), ARRAY_WORDS, &NUMBER));
    }
}

#[derive(Clone, Debug)]
enum Step {
    /// The host changes all its values.
    Write,
    /// A kernel on a queue changes all of an array.
    Kernel(usize, usize),
    Call(Verb, model::Queue),
    Wait(model::Queue),
}

fn any_step() -> impl Strategy<Value = Step> {
    let object = || select(&[0, 0, 1, 2, HOLDER][..]);
    let words = || select(&[0..ARRAY_WORDS, 0..2, 1..4, 3..ARRAY_WORDS, 5..ARRAY_WORDS][..]);
    let verb = prop_oneof![
        4 => object().prop_map(Verb::Copyin),
        5 => (object(), select(&[Leaving::Copyout, Leaving::Copyout, Leaving::Delete][..]))
            .prop_map(|(object, leaving)| Verb::Exit(object, leaving)),
        3 => (object(), words()).prop_map(|(object, words)| Verb::UpdateDevice(object, words)),
        5 => (object(), words()).prop_map(|(object, words)| Verb::UpdateSelf(object, words)),
    ];
    prop_oneof![
        2 => Just(Step::Write),
        4 => (0..2usize, select(&[0, 0, 1, 2][..])).prop_map(|(queue, array)| Step::Kernel(queue, array)),
        12 => (verb, option::weighted(0.8, 0..2usize)).prop_map(|(verb, queue)| Step::Call(verb, queue)),
        1 => option::weighted(0.9, 0..2usize).prop_map(Step::Wait),
    ]
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn transfers_of_the_same_bytes_keep_their_order(config in any_config(), steps in vec(any_step(), 0..70)) {
        side_by_side(&config, &steps);
    }
}

fn side_by_side(config: &Config, steps: &[Step]) {
    on_a_device(config, |device, emulated| {
        let (queues, memory) =
            ([(); 2].map(|()| Queue::new(device).unwrap()), Memory::new(own(HOLDER).start + HOLDER_WORDS));
        let mut pair = Pair { device, emulated, queues, memory, model: Model::new(), in_flight: Vec::new() };
        pair.memory.store(&pair.host_words());
        steps.iter().for_each(|step| pair.step(step));
        while let Some(object) = pair.model.counts.iter().position(|&count| count > 0) {
            pair.step(&Step::Call(Verb::Exit(object, Leaving::Copyout), Some(object % 2)));
        }
        [Some(1), None].into_iter().for_each(|queue| pair.step(&Step::Wait(queue)));
    });
}

/// What work on a queue does to a word of device memory.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Kernel,
    Arrival,
    Upload,
    Download,
}

/// The engine and the model.
struct Pair<'a> {
    device: &'a Device,
    emulated: &'a Emulated,
    queues: [Queue; 2],
    memory: Memory,
    model: Model,
    /// Work that the other queue is not known to come after: its queue, its place and its kind.
    in_flight: Vec<(usize, usize, Work)>,
}

impl Pair<'_> {
    fn host_words(&self) -> Vec<usize> {
        let pointers = LINKED.map(|array| self.memory.address(own(array).start).0);
        self.model.host.iter().copied().chain(pointers).collect()
    }

    /// The holder, or some words of an array.
    fn part(&self, object: usize, words: &Range<usize>) -> Root {
        let start = own(object).start;
        match object {
            HOLDER => Root::new(self.memory.address(start), 1, &HOLDER_TYPE),
            _ => self.memory.flat(&(start + words.start..start + words.end)),
        }
    }

    fn root(&self, object: usize) -> Root {
        self.part(object, &(0..ARRAY_WORDS))
    }

    /// Synchronises the device, as a program must, if new work would race with the other queue's. That delivers nothing.
    /// A transfer is left to find its own way around downloads.
    fn start(&mut self, queue: usize, places: &[usize], work: Work) {
        let races = |&(other, place, kind): &(usize, usize, Work)| {
            other != queue && places.contains(&place) && (kind != Work::Download || work == Work::Kernel)
        };
        if self.in_flight.iter().any(races) {
            self.emulated.synchronize().unwrap();
            self.in_flight.clear();
        }
        self.in_flight.extend(places.iter().map(|&place| (queue, place, work)));
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Write => {
                self.model.host.iter_mut().for_each(|value| *value += 100);
                self.memory.store(&self.host_words());
            }
            Step::Kernel(queue, array) if self.model.is_present(array) => {
                self.start(queue, &places(array), Work::Kernel);
                for (&place, value) in self.model.device.range_mut(own(array)) {
                    *value += 1 << 20;
                    let address = self.memory.deviceptr(self.device, place).unwrap();
                    // SAFETY: the word is mapped.
                    unsafe { launch_write(self.emulated, self.queues[queue].stream(), address, *value) };
                }
            }
            Step::Kernel(..) => {}
            Step::Call(ref verb, queue) => self.call(verb, queue),
            Step::Wait(queue) => {
                queue.map_or_else(|| self.device.wait(), |queue| self.queues[queue].wait()).unwrap();
                self.model.wait(queue);
                self.in_flight.retain(|&(other, ..)| queue.is_some_and(|queue| other != queue));
            }
        }
        self.compare(step);
    }

    fn call(&mut self, verb: &Verb, queue: model::Queue) {
        let traffic = self.model.call(verb, queue);
        if let (Some(queue), Some(traffic)) = (queue, &traffic) {
            if let Verb::Copyin(object) = *verb {
                // An entry waits for the queue that is bringing what it finds present.
                let is_found = |place| places(object).contains(&place) && !traffic.up.contains(&place);
                self.in_flight
                    .retain(|&(other, place, work)| other == queue || work != Work::Arrival || !is_found(place));
            }
            self.start(queue, &traffic.up, if matches!(verb, Verb::Copyin(_)) { Work::Arrival } else { Work::Upload });
            self.start(queue, &traffic.down, Work::Download);
        }
        let call = queue.map_or_else(|| self.device.call(), |queue| self.queues[queue].call());
        // SAFETY: the memory outlives the mappings and the queues' downloads, and only this thread uses it.
        let result = unsafe {
            match *verb {
                Verb::Copyin(object) => call.copyin(self.root(object)).map(drop),
                Verb::Exit(object, leaving) => call.exit(self.root(object), leaving, Release::One(Count::Dynamic)),
                Verb::UpdateDevice(object, ref words) => call.update_device(&[self.part(object, words)], &Parts::all()),
                Verb::UpdateSelf(object, ref words) => call.update_self(&[self.part(object, words)], &Parts::all()),
            }
        };
        let is_absent = result.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::NotPresent(_)));
        assert!(if traffic.is_some() { result.is_ok() } else { is_absent }, "{verb:?} on {queue:?}: {result:?}");
    }

    fn compare(&mut self, step: &Step) {
        assert_eq!(self.memory.words(), self.host_words(), "the host after {step:?}");
        for object in 0..=HOLDER {
            let counts = self.device.call().counts(self.root(object)).unwrap();
            let expected = self.model.is_present(object).then_some(self.model.counts[object]);
            assert_eq!(counts.map(|counts| counts.dynamic), expected, "the count of object {object} after {step:?}");
        }
        // Reading the device runs all its work, which would hide a missing wait in later steps.
        if matches!(step, Step::Call(_, None) | Step::Wait(None)) {
            for (&place, &value) in &self.model.device {
                // SAFETY: the word has a device address.
                let word = unsafe { read(self.emulated, self.memory.deviceptr(self.device, place).unwrap()) };
                assert_eq!(word, value, "word {place} on the device after {step:?}");
            }
        }
    }
}
