//! What a sequence is made of.

use std::ops::Range;

use deepmap::{Count, Entering, Leaving, Release};
use proptest::{option, prelude::*, sample::select};

use super::arena::*;

#[derive(Clone, Debug)]
pub enum Step {
    Host(Edit),
    /// A kernel adds to a word, if that is data on the device.
    Kernel(usize),
    Call(Verb, Timing),
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// Adds to a word, if that is no pointer or length.
    Write(usize),
    /// Sets a pointer to a place, or to null.
    Point(usize, Option<usize>),
    Reallocate(usize, Option<Range<usize>>),
    SwapArrays(usize, usize),
}

#[derive(Clone, Debug)]
pub enum Verb {
    Enter(Range<usize>, Entering, Count),
    Exit(Range<usize>, Leaving, Release),
    Update(Direction, Part),
    Attach(usize),
    Detach(usize, Release),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Up,
    Down,
}

/// What an update takes. All but the first start at a node.
#[derive(Clone, Debug)]
pub enum Part {
    Flat(Range<usize>),
    Graph(usize),
    Shallow(usize),
    Value(usize),
    /// The first element of its array.
    Slice(usize),
    /// One of its links, by its word, and all that this reaches.
    Member(usize, usize),
    Links(usize),
    LinksDiscarding(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    Blocking,
    /// On the queue, which is then waited for.
    Queued,
    /// On the queue, and the next step follows at once unless this is a download.
    Unawaited,
}

fn any_node() -> impl Strategy<Value = usize> + Clone {
    (0..NODES).prop_map(|node| node * NODE_WORDS)
}

/// Mostly one of a few arrays that do not overlap, and otherwise anything.
fn any_array() -> impl Strategy<Value = Range<usize>> {
    let whole = (0..4usize, select(&[12, 12, 12, 5][..])).prop_map(|(slot, length)| (ARRAYS.start + slot * 12, length));
    prop_oneof![3 => whole, 1 => (ARRAYS, 1..9usize)].prop_map(|(start, length)| start..ARRAYS.end.min(start + length))
}

fn any_root() -> impl Strategy<Value = Range<usize>> {
    prop_oneof![3 => any_node().prop_map(node), 1 => any_array()]
}

pub fn any_edit() -> impl Strategy<Value = Edit> {
    let pointer = (any_node(), select(&[CURSOR, LOOSE][..])).prop_map(|(node, word)| node + word);
    prop_oneof![
        3 => (0..ARRAYS.end).prop_map(Edit::Write),
        2 => (any_node(), option::weighted(0.7, any_node())).prop_map(|(node, next)| Edit::Point(node + NEXT, next)),
        3 => (pointer, option::weighted(0.9, 0..ARRAYS.end)).prop_map(|(word, target)| Edit::Point(word, target)),
        3 => (any_node(), option::weighted(0.9, any_array())).prop_map(|(node, array)| Edit::Reallocate(node, array)),
        1 => (any_node(), any_node()).prop_map(|(a, b)| Edit::SwapArrays(a, b)),
    ]
}

fn any_verb() -> impl Strategy<Value = Verb> {
    use {Count::*, Entering::*, Leaving::*, Release::*};
    let entering = select(&[Copyin, Copyin, Copyin, Create, Present][..]);
    let release = || select(&[One(Dynamic), One(Dynamic), One(Structured), PresentRegion, Finalize][..]);
    let from_a_node = |parts: &'static [fn(usize) -> Part]| (select(parts), any_node()).prop_map(|(part, at)| part(at));
    let part = prop_oneof![
        1 => any_array().prop_map(Part::Flat),
        1 => (0..ARRAYS.start, 1..4usize).prop_map(|(start, length)| Part::Flat(start..start + length)),
        2 => (any_node(), select(&[NEXT, DATA][..])).prop_map(|(node, word)| Part::Member(node, word)),
        5 => from_a_node(&[Part::Graph, Part::Graph, Part::Graph, Part::Shallow, Part::Value, Part::Slice]),
    ];
    prop_oneof![
        4 => (any_root(), entering, select(&[Dynamic, Dynamic, Structured][..]))
            .prop_map(|(root, entering, count)| Verb::Enter(root, entering, count)),
        6 => (any_root(), select(&[Copyout, Copyout, Delete][..]), release())
            .prop_map(|(root, leaving, release)| Verb::Exit(root, leaving, release)),
        6 => (select(&[Direction::Up, Direction::Down][..]), part).prop_map(|(way, part)| Verb::Update(way, part)),
        2 => from_a_node(&[Part::Links, Part::LinksDiscarding]).prop_map(|part| Verb::Update(Direction::Up, part)),
        2 => any_node().prop_map(|node| Verb::Attach(node + LOOSE)),
        1 => (any_node(), release()).prop_map(|(node, release)| Verb::Detach(node + LOOSE, release)),
    ]
}

/// A node is entered, the host changes its array, and calls follow that meet the change.
fn any_episode() -> impl Strategy<Value = Vec<Step>> {
    let call = |verb| Step::Call(verb, Timing::Blocking);
    let copyin = move |start| call(Verb::Enter(node(start), Entering::Copyin, Count::Dynamic));
    let update = move |part| call(Verb::Update(Direction::Up, part));
    let reallocate = |start, array| Step::Host(Edit::Reallocate(start, array));
    (any_node(), any_node(), any_array(), 0..4).prop_map(move |(a, b, array, kind)| {
        let swap = Step::Host(Edit::SwapArrays(a, b));
        let rest = match kind {
            0 => vec![copyin(b), swap, update(Part::Links(a)), update(Part::Links(b))],
            1 => vec![swap, update(Part::LinksDiscarding(b))],
            2 => vec![reallocate(a, None), reallocate(b, Some(array.clone())), copyin(b)],
            _ => vec![swap, update(Part::Flat(a + DATA..a + LENGTH + 1))],
        };
        [vec![reallocate(a, Some(array)), copyin(a)], rest].concat()
    })
}

/// Edits that build a graph, and then up to `length` steps or episodes of any kind.
pub fn any_sequence(length: usize) -> impl Strategy<Value = Vec<Step>> {
    let timing = select(&[Timing::Blocking, Timing::Blocking, Timing::Queued, Timing::Unawaited][..]);
    let step = prop_oneof![
        2 => any_edit().prop_map(Step::Host),
        2 => (0..ARRAYS.end).prop_map(Step::Kernel),
        6 => (any_verb(), timing).prop_map(|(verb, timing)| Step::Call(verb, timing)),
    ];
    let step = prop_oneof![15 => step.prop_map(|step| vec![step]), 1 => any_episode()];
    let (start, rest) =
        (prop::collection::vec(any_edit().prop_map(Step::Host), 0..24), prop::collection::vec(step, 0..length));
    (start, rest).prop_map(|(start, rest)| [start, rest.concat()].concat())
}
