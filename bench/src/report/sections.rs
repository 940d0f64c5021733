//! The tables of a run.

use std::iter::once;

use super::text::{Row, digits, duration, factor, or_blank, percent, size, table, texts};
use crate::{
    figures::{Measure, Outcome, Run, Side},
    plan::{Case, Condition, Frontend, cores},
};

const CALLS: [Measure; 9] = [
    Measure::FirstCopyin,
    Measure::FirstUpdateDevice,
    Measure::FirstUpdateSelf,
    Measure::OneMoved,
    Measure::Delete,
    Measure::Links,
    Measure::OneElement,
    Measure::OneResized,
    Measure::Deviceptr,
];

pub const SMALL_CALLS: [Measure; 5] =
    [Measure::OneElement, Measure::OneResized, Measure::SmallRoot, Measure::SharingRoot, Measure::QueuedCopyout];

/// A column that says which case a row is.
type Label = (&'static str, fn(Case) -> String);
const SHAPE: Label = ("shape", |case| case.shape.to_string());
const FROM: Label = ("from", |case| case.frontend.to_string());
const CORES: Label = ("cores", |case| case.cores.to_string());
const CONDITION: Label = ("condition", |case| case.condition.to_string());

fn is_usual(run: &Run, case: Case) -> bool {
    case.condition == Condition::Plain && case.cores == run.usual_cores && case.shape.has_transfers()
}

fn is_headline(run: &Run, case: Case) -> bool {
    is_usual(run, case) && case.frontend == Frontend::Rust
}

/// The transfers from Rust, on the usual cores.
pub fn headline(run: &Run) -> Vec<&Outcome> {
    run.select(|case| is_headline(run, case))
}

pub fn setup(run: &Run) -> String {
    let Run { device, processor, seed, scale, .. } = run;
    let name = |revision: &Option<String>| revision.as_ref().map_or("none".into(), |name| format!("`{name}`"));
    let rows = [
        ["device", device],
        ["host", &format!("{processor}, {}", cores(run.cores))],
        ["revision", &name(&run.revision)],
        ["baseline", &name(&run.baseline)],
        ["seed and scale", &format!("{seed} and {scale}")],
    ];
    table(2, once(["run", ""]).chain(rows).map(texts).collect())
}

pub fn transfers(run: &Run) -> String {
    times(&headline(run), &[SHAPE], &Measure::TRANSFERS)
}

pub fn changes(run: &Run) -> String {
    times(&run.select(|_| true), &[SHAPE, FROM, CORES], &Measure::RESIZED)
}

pub fn languages(run: &Run) -> String {
    let outcomes = run.select(|case| is_usual(run, case) && case.frontend != Frontend::Rust);
    times(&outcomes, &[SHAPE, FROM], &Measure::TRANSFERS)
}

pub fn other_cores(run: &Run) -> String {
    let outcomes = run.select(|case| case.condition == Condition::Plain && case.cores != run.usual_cores);
    times(&outcomes, &[CORES, SHAPE, FROM], &Measure::TRANSFERS)
}

pub fn conditions(run: &Run) -> String {
    let outcomes = run.select(|case| matches!(case.condition, Condition::Shuffled | Condition::Managed));
    times(&outcomes, &[CONDITION, SHAPE, CORES], &Measure::TRANSFERS)
}

pub fn calls(run: &Run) -> String {
    times(&headline(run), &[SHAPE], &CALLS)
}

pub fn further_calls(run: &Run) -> String {
    let outcomes = run.select(|case| case.shape.has_transfers() && !is_headline(run, case));
    times(&outcomes, &[CONDITION, CORES, SHAPE, FROM], &CALLS)
}

pub fn growth(run: &Run) -> String {
    times(&run.select(|case| case.shape.is_growth()), &[CONDITION, SHAPE, CORES], &SMALL_CALLS)
}

pub fn directives(run: &Run) -> String {
    let measures = [Measure::Copyin, Measure::UpdateDevice, Measure::UpdateSelf];
    let head = ["enter", "GCC's", "update_device", "GCC's", "update_self", "GCC's"];
    grid(&run.select(|case| case.condition == Condition::Openacc), &[SHAPE], texts(head), |outcome| {
        let pair = |measure| [cell(outcome, measure), or_blank(outcome.of(Side::Gcc, measure), duration)];
        measures.into_iter().flat_map(pair).collect()
    })
}

/// Each cell has `update_device` and then `update_self`.
pub fn by_hand(run: &Run) -> String {
    let head = ["serial flatten", "threaded flatten", "overlapped flatten", "bus", "times overlapped", "of the bus"];
    grid(&headline(run), &[SHAPE], texts(head), |outcome| {
        let both = |value: &dyn Fn(Measure) -> Option<f64>, write: fn(f64) -> String| {
            let values = value(Measure::UpdateDevice).zip(value(Measure::UpdateSelf));
            values.map(|(up, down)| format!("{} / {}", write(up), write(down))).unwrap_or_default()
        };
        let sides = [Side::Serial, Side::Threaded, Side::Overlapped, Side::Bus];
        let times = sides.map(|side| both(&|measure| outcome.of(side, measure), duration));
        let overlapped = both(&|measure| outcome.times(Side::Overlapped, measure), factor);
        times.into_iter().chain([overlapped, both(&|measure| outcome.times(Side::Bus, measure), percent)]).collect()
    })
}

pub fn bookkeeping(run: &Run) -> String {
    let head = ["size", "blocks", "further links", "bookkeeping a block", "the baseline's"];
    grid(&headline(run), &[SHAPE], texts(head), |outcome| {
        let count = |measure| or_blank(outcome.deepmap(measure), |count| format!("{count:.0}"));
        let each = |side| Some(outcome.of(side, Measure::Bookkeeping)? / outcome.of(side, Measure::Blocks)?);
        let [ours, theirs] = [Side::Deepmap, Side::Baseline].map(|side| or_blank(each(side), |b| digits(b) + " B"));
        let bytes = or_blank(outcome.deepmap(Measure::Bytes), size);
        vec![bytes, count(Measure::Blocks), count(Measure::FurtherLinks), ours, theirs]
    })
}

pub fn remeshing(run: &Run) -> String {
    let measures = [Measure::Bytes, Measure::Held, Measure::Reported];
    let mut rows = vec![[texts(["after remeshing"]), texts(measures)].concat()];
    for (outcome, side) in run.outcomes.iter().flat_map(|outcome| [(outcome, Side::Deepmap), (outcome, Side::Baseline)])
    {
        if outcome.of(side, Measure::Held).is_some() {
            rows.push(once(side.to_string()).chain(measures.map(|it| or_blank(outcome.of(side, it), size))).collect());
        }
    }
    table(1, rows)
}

/// The calls from Rust that take longer than the flatten's. The other tables have the figures.
pub fn losses(run: &Run) -> String {
    let outcomes = run.select(|case| case.frontend == Frontend::Rust);
    let head = ["more than twice as slow", "up to twice as slow"];
    let rows = outcomes.into_iter().filter_map(|outcome| {
        let lists = [0.0..0.5, 0.5..1.0].map(|range| {
            let is_in_range = |measure: &Measure| outcome.times_flatten(*measure).is_some_and(|it| range.contains(&it));
            texts(Measure::TRANSFERS.into_iter().chain(Measure::RESIZED).filter(is_in_range)).join(", ")
        });
        let Case { shape, cores: count, condition, .. } = outcome.case;
        let condition = if condition == Condition::Plain { String::new() } else { format!(", {condition}") };
        let name = format!("{shape}, {}{condition}", cores(count));
        lists.iter().any(|list| !list.is_empty()).then(|| once(name).chain(lists).collect())
    });
    table(3, once(texts(once("case").chain(head))).chain(rows).collect())
}

fn times(outcomes: &[&Outcome], labels: &[Label], measures: &[Measure]) -> String {
    grid(outcomes, labels, texts(measures), |outcome| measures.iter().map(|measure| cell(outcome, *measure)).collect())
}

/// deepmap's time, then in bold its speed as a multiple of the flatten's, and in brackets as one of the baseline's.
fn cell(outcome: &Outcome, measure: Measure) -> String {
    let parts = [
        outcome.deepmap(measure).map(duration),
        outcome.times_flatten(measure).map(|ratio| format!("**{}**", factor(ratio))),
        outcome.times(Side::Baseline, measure).map(|ratio| format!("({})", factor(ratio))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// A row for each outcome that has something to show.
fn grid(outcomes: &[&Outcome], labels: &[Label], head: Row, cells: impl Fn(&Outcome) -> Row) -> String {
    let mut rows = vec![[texts(labels.iter().map(|(name, _)| name)), head].concat()];
    for outcome in outcomes {
        let cells = cells(outcome);
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(labels.iter().map(|(_, label)| label(outcome.case)).chain(cells).collect());
        }
    }
    table(labels.len(), rows)
}
