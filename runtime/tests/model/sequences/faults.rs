//! Rule 10, when any one call to the back end fails.

use deepmap::{
    Config, Count, Entering, ErrorKind, Leaving, Release,
    backend::{Emulated, Fault},
};
use proptest::prelude::*;

use super::{Pair, arena::*, model::role, side_by_side, steps::*};
use crate::{any_config, config, seeded};

impl Pair<'_> {
    /// Makes a call in which the back end's `nth` call fails, and repeats it if need be. Returns whether there was one.
    fn call_with_fault(&mut self, verb: &Verb, timing: Timing, nth: usize) -> bool {
        self.emulated.fail_call(nth);
        let mut result = self.call(verb, timing);
        let has_fired = self.emulated.fault_fired();
        self.emulated.fail_call(0);
        // A download is still queued if it was only the wait that failed.
        if result.as_ref().is_err_and(|error| error.origin().operation == "wait") {
            result = self.queue.wait();
        }
        if let Err(ErrorKind::Device(fault)) = result.as_ref().map_err(|error| error.kind()) {
            let (host, outcomes) = (self.arena.words(), self.model.outcomes(verb));
            let is_whole = !matches!(fault, Fault::Driver { .. });
            for (place, &word) in host.iter().enumerate() {
                let is_new = outcomes.iter().any(|(_, after)| word == after.host[place]);
                assert!(word == self.model.host[place] || (!is_whole && is_new), "word {place}");
            }
            let is_over = self.model.fail(verb);
            self.model.host = host;
            self.compare_tables().unwrap();
            // An upload may have got halfway, but no kernel may be led astray.
            self.compare_device_words(|place| is_whole || [NEXT, DATA, CURSOR].contains(&role(place))).unwrap();
            if is_over {
                return true;
            }
            result = self.call(verb, timing);
        }
        self.follow(verb, timing, result);
        has_fired
    }
}

/// Runs `steps` once for every back-end call that the last one makes, and fails that call. Returns their number.
fn fail_each_call(config: &Config, steps: &[Step]) -> usize {
    let Some((Step::Call(verb, timing), earlier)) = steps.split_last() else { return 0 };
    let fires = |&nth: &usize| {
        side_by_side(Emulated::new(), config, |pair| {
            earlier.iter().for_each(|step| pair.step(step));
            // So that the call has to ask for memory.
            pair.device.trim().unwrap();
            pair.call_with_fault(verb, *timing, nth)
        })
    };
    (1..).take_while(fires).count()
}

#[test]
fn every_kind_of_call_survives_every_fault() {
    let [first, second, watcher] = [0, 1, 2].map(|index| index * NODE_WORDS);
    let [u, v, w] = [0, 16, 32].map(|start| ARRAYS.start + start..ARRAYS.start + start + 16);
    let enter = |root, entering| Verb::Enter(root, entering, Count::Dynamic);
    for timing in [Timing::Blocking, Timing::Queued] {
        let call = |verb| Step::Call(verb, timing);
        let steps = [
            Step::Host(Edit::Point(first + NEXT, Some(second))),
            Step::Host(Edit::Reallocate(first, Some(u.clone()))),
            Step::Host(Edit::Reallocate(second, Some(v.clone()))),
            Step::Host(Edit::Point(watcher + CURSOR, Some(v.start + 3))),
            Step::Host(Edit::Point(watcher + LOOSE, Some(u.start))),
            call(enter(node(watcher), Entering::Create)),
            call(enter(node(first), Entering::Copyin)),
            call(enter(node(second), Entering::Present)),
            call(Verb::Exit(node(second), Leaving::Copyout, Release::Finalize)),
            call(Verb::Attach(watcher + LOOSE)),
            call(Verb::Enter(w.clone(), Entering::Copyin, Count::Structured)),
            Step::Kernel(w.start),
            call(Verb::Exit(w.clone(), Leaving::Copyout, Release::One(Count::Structured))),
            Step::Kernel(u.start),
            call(Verb::Update(Direction::Down, Part::Slice(first))),
            Step::Host(Edit::SwapArrays(first, second)),
            call(Verb::Update(Direction::Up, Part::Links(first))),
            Step::Kernel(v.end - 1),
            call(Verb::Update(Direction::Down, Part::Graph(first))),
            Step::Host(Edit::Reallocate(first, Some(v.start..w.end))),
            call(Verb::Update(Direction::Up, Part::Graph(first))),
            Step::Host(Edit::Write(u.start)),
            call(Verb::Update(Direction::Up, Part::Flat(u.clone()))),
            call(Verb::Detach(watcher + LOOSE, Release::Finalize)),
            Step::Kernel(w.start),
            call(Verb::Exit(node(first), Leaving::Copyout, Release::Finalize)),
            call(enter(v.clone(), Entering::Create)),
            call(Verb::Exit(v.clone(), Leaving::Delete, Release::Finalize)),
        ];
        for (position, step) in steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Call(..))) {
            assert!(fail_each_call(&config(1, 100), &steps[..=position]) > 0, "{step:?} never used the back end");
        }
    }
}

#[test]
fn a_failed_download_leaves_no_word_half_written() {
    let call = |verb| Step::Call(verb, Timing::Blocking);
    let steps = [
        call(Verb::Enter(ARRAYS, Entering::Create, Count::Dynamic)),
        call(Verb::Exit(ARRAYS, Leaving::Copyout, Release::Finalize)),
    ];
    assert!(fail_each_call(&config(1, 67), &steps) > 0);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_call_survives_every_fault(config in any_config(), steps in any_sequence(25)) {
        fail_each_call(&config, &steps);
    }
}
