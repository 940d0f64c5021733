//! Fixed sequences that random ones seldom reach.

use super::{
    Contents::Distinct,
    Edit::*,
    LONGEST, MEMBERS, Pair, ROOTS, Refusal,
    Step::{self, *},
    Verb::*,
    side_by_side,
};
use crate::config;

/// Runs `steps` on mapped roots, of which every call must succeed, and then `check`.
fn run(steps: &[Step], check: impl FnOnce(&mut Pair<'_>)) {
    side_by_side(&config(1, 64), &[Distinct; MEMBERS], ROOTS, |pair| {
        for step in steps {
            match *step {
                Call(verb, root) => pair.call(verb, root).unwrap(),
                _ => pair.step(step),
            }
        }
        check(pair);
    });
}

fn blocks(pair: &Pair<'_>) -> usize {
    pair.device.statistics().blocks
}

#[test]
fn a_kept_block_whose_address_is_reused_leaves_with_its_trade() {
    let steps = [
        Host(Rotate(vec![0, 2])),
        Call(Links, 1),
        Host(Free(0)),
        Host(Replace(3, LONGEST, Distinct)),
        Call(LinksDiscarding, 1),
        Call(Delete, 0),
    ];
    run(&steps, |pair| assert_eq!(blocks(pair), 2 + 4));
}

#[test]
fn a_block_that_one_trade_keeps_twice_leaves_once() {
    let steps = [
        Host(Rotate(vec![0, 2, 4])),
        Call(Links, 2),
        Call(Links, 1),
        Host(Rotate(vec![0, 2])),
        Call(Links, 1),
        Call(Delete, 0),
    ];
    run(&steps, |pair| assert_eq!(blocks(pair), 2 + 4));
}

#[test]
fn a_trade_goes_on_when_its_array_moves_again() {
    let steps = [
        Kernel(2, 0..LONGEST),
        Host(Rotate(vec![0, 2])),
        Call(Links, 1),
        Host(Rotate(vec![2, 3])),
        Call(Links, 1),
        Call(Links, 0),
    ];
    run(&steps, |pair| {
        let (array, before) = (pair.model.host.range(0).unwrap(), pair.memory.words());
        pair.call(Copyout, 0).unwrap();
        assert_ne!(pair.memory.words()[array.clone()], before[array]);
    });
}

#[test]
fn a_longer_array_takes_the_address_of_a_kept_block() {
    let steps = [
        Host(Reallocate(2, LONGEST - 1, Distinct)),
        Call(UpdateDevice, 1),
        Host(Rotate(vec![0, 2])),
        Call(Links, 1),
        Host(Reallocate(0, LONGEST, Distinct)),
        Call(UpdateDevice, 0),
    ];
    run(&steps, |pair| assert_eq!(blocks(pair), ROOTS + MEMBERS));
}

#[test]
fn a_swap_gives_no_leave_to_drop_an_array_that_has_grown_in_place() {
    let steps = [
        Host(Reallocate(3, LONGEST - 1, Distinct)),
        Call(UpdateDevice, 1),
        Host(Rotate(vec![0, 2])),
        Host(Reallocate(3, LONGEST, Distinct)),
    ];
    run(&steps, |pair| assert_eq!(pair.call(Links, 1), Err(Refusal::WouldDiscard)));
}

/// A sample takes one changed word in 128 for unchanged, so every word of a short array needs two.
#[test]
fn a_change_of_the_last_word_alone_is_noticed() {
    run(&[Host(Rotate(vec![0, 1])), Host(Write(0, 0..2))], |pair| {
        for _ in 0..500 {
            pair.step(&Host(Write(0, LONGEST - 1..LONGEST)));
            assert_eq!(pair.call(Links, 0), Err(Refusal::WouldDiscard), "most of the array is new");
        }
    });
}
