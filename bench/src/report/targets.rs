//! What deepmap aims for on a GPU at scale 1, and whether a run reached it. Each target has its worst figure judged.

use clap::ValueEnum;

use super::{
    sections::SMALL_CALLS,
    text::{Row, factor, percent, table, texts},
};
use crate::{
    figures::{Measure, Outcome, Run, Side, median},
    plan::{Case, Condition, Frontend, Name, USUAL_CORES, cores},
};

/// The least multiples of the flatten's speed: of copyin, of both updates, and of copyout.
const SPEEDS: [(&str, &[Name], usize, [f64; 3]); 4] = [
    ("100,000 rows", &[Name::Rows100k], USUAL_CORES, [2.0, 2.5, 2.5]),
    ("nodes", &[Name::Nodes], USUAL_CORES, [1.0, 1.5, 1.2]),
    ("nodes", &[Name::Nodes], 1, [0.5, 1.0, 0.8]),
    ("100 to 10,000 rows", &[Name::Rows100, Name::Rows1k, Name::Rows10k], USUAL_CORES, [1.0, 1.0, 1.0]),
];
/// The same for [`Measure::RESIZED`].
const RESIZED_SPEEDS: [f64; 3] = [1.0, 1.0, 0.7];

const UPDATES: [Measure; 2] = [Measure::UpdateDevice, Measure::UpdateSelf];
/// The longest that a call may take, as a multiple of the baseline's time.
const MOST_SLOWDOWN: f64 = 1.1;
/// Bookkeeping has a fixed part, which says nothing in a graph with fewer blocks.
const MANY_BLOCKS: f64 = 10_000.0;
const BYTES_PER_BLOCK: f64 = 32.0;
const BYTES_PER_FURTHER_LINK: f64 = 16.0;

#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
}
use Bound::{AtLeast, AtMost};

/// A figure, and what it is of.
type Named = (String, f64);

struct Targets<'a> {
    run: &'a Run,
    rows: Vec<Row>,
}

pub fn targets(run: &Run) -> String {
    table(3, rows(run))
}

/// Every call that misses the target against the baseline.
pub fn slowdowns(run: &Run) -> String {
    let slower = slowdowns_in_every_turn(run).into_iter().filter(|(_, ratio)| *ratio > MOST_SLOWDOWN);
    let head = texts(["call", "times the baseline's time"]);
    table(1, [head].into_iter().chain(slower.map(|(name, ratio)| vec![name, factor(ratio)])).collect())
}

pub(super) fn rows(run: &Run) -> Vec<Row> {
    let head = texts(["target", "verdict", "worst figure", "bound", "worst", "best", "figures that meet it"]);
    let mut targets = Targets { run, rows: vec![head] };
    targets.against_the_flatten();
    targets.against_the_baseline();
    targets.updates();
    targets.growth();
    targets.memory();
    targets.across_languages();
    targets.rows
}

impl<'a> Targets<'a> {
    fn against_the_flatten(&mut self) {
        for (name, shapes, count, least) in SPEEDS {
            let calls = [("copyin", &[Measure::Copyin][..]), ("updates", &UPDATES), ("copyout", &[Measure::Copyout])];
            for ((call, measures), least) in calls.into_iter().zip(least) {
                let speeds = figures(&self.plain(shapes, count), measures, Outcome::times_flatten);
                self.add(
                    &format!("{name}, {}: {call}, times the flatten", cores(count)),
                    AtLeast(least),
                    speeds,
                    factor,
                );
            }
        }
        for (measure, least) in Measure::RESIZED.into_iter().zip(RESIZED_SPEEDS) {
            let speeds = figures(&self.plain(&[Name::Cells], USUAL_CORES), &[measure], Outcome::times_flatten);
            self.add(&format!("cells: {measure}, times the flatten"), AtLeast(least), speeds, factor);
        }
        let shares = figures(&self.plain(&[Name::Flat], USUAL_CORES), &UPDATES, |it, call| it.times(Side::Bus, call));
        self.add("flat: updates, of the bus", AtLeast(0.85), shares, percent);
    }

    fn against_the_baseline(&mut self) {
        let speed = |outcome: &Outcome, measure| outcome.times(Side::Baseline, measure);
        let linked = self.plain(&[Name::List, Name::Tree, Name::Sharing, Name::Mesh], USUAL_CORES);
        let speeds = figures(&linked, &[Measure::Copyin], speed);
        self.add("list, tree, sharing, mesh: copyin, times the baseline", AtLeast(3.0), speeds, factor);

        // A process gives one sample, so the languages are taken together.
        let firsts = figures(&self.plain(&[Name::Rows100k], USUAL_CORES), &[Measure::FirstCopyin], speed);
        let name = format!("the median of {} processes", firsts.len());
        let first = median(firsts.into_iter().map(|(_, speed)| speed).collect()).map(|speed| (name, speed));
        self.add("100,000 rows: first copyin, times the baseline", AtLeast(2.0), Vec::from_iter(first), factor);

        self.add(
            "any call's time, over the baseline's",
            AtMost(MOST_SLOWDOWN),
            slowdowns_in_every_turn(self.run),
            factor,
        );
    }

    fn updates(&mut self) {
        let all = self.run.select(|_| true);
        let firsts = [Measure::FirstUpdateDevice, Measure::FirstUpdateSelf];
        let updates = [&UPDATES[..], &firsts, &[Measure::OneMoved], &Measure::RESIZED].concat();
        let costs = figures(&all, &updates, |outcome, update| {
            Some(outcome.deepmap(update)? / (outcome.deepmap(Measure::Delete)? + outcome.deepmap(Measure::Copyin)?))
        });
        self.add("an update's time, over a delete's and a copyin's", AtMost(1.2), costs, factor);
        let lags = figures(&all, &firsts, |outcome, first| {
            let later = if first == Measure::FirstUpdateDevice { Measure::UpdateDevice } else { Measure::UpdateSelf };
            Some(outcome.deepmap(first)? / outcome.deepmap(later)?)
        });
        self.add("the first update's time, over a later one's", AtMost(1.2), lags, factor);
    }

    fn growth(&mut self) {
        let run = self.run;
        let mut growths = Vec::new();
        for (small, large) in [(Name::Beside10k, Name::Beside100k), (Name::Rows10k, Name::Rows100k)] {
            growths.extend(figures(&run.select(|case| case.shape == large), &SMALL_CALLS, |outcome, call| {
                Some(outcome.deepmap(call)? / run.outcome(Case { shape: small, ..outcome.case })?.deepmap(call)?)
            }));
        }
        self.add("a small call's time, beside ten times as much", AtMost(2.0), growths, factor);
    }

    fn memory(&mut self) {
        let all = self.run.select(|_| true);
        let over = |below| move |outcome: &Outcome, above| Some(outcome.deepmap(above)? / outcome.deepmap(below)?);
        let held = figures(&all, &[Measure::Held], over(Measure::Bytes));
        self.add("device memory after remeshing, over the graph's size", AtMost(1.5), held, factor);
        // The driver rounds allocations up.
        let reported = figures(&all, &[Measure::Reported], over(Measure::Held));
        self.add("the share of it that the statistics show", AtLeast(0.9), reported, percent);
        let bookkeeping = figures(&all, &[Measure::Bookkeeping], |outcome, measure| {
            let blocks = outcome.deepmap(Measure::Blocks).filter(|blocks| *blocks >= MANY_BLOCKS)?;
            let allowed = BYTES_PER_BLOCK * blocks + BYTES_PER_FURTHER_LINK * outcome.deepmap(Measure::FurtherLinks)?;
            Some(outcome.deepmap(measure)? / allowed)
        });
        let name =
            format!("bookkeeping, over {BYTES_PER_BLOCK} B a block and {BYTES_PER_FURTHER_LINK} B a further link");
        self.add(&name, AtMost(1.0), bookkeeping, factor);
    }

    /// Containers are set beside containers, and raw pointers beside raw pointers.
    fn across_languages(&mut self) {
        let (run, measures) = (self.run, [&Measure::TRANSFERS[..], &Measure::RESIZED].concat());
        for (name, is_raw) in [("containers", false), ("raw pointers", true)] {
            let is_alike = |frontend: &Frontend| frontend.has_raw_pointers() == is_raw;
            let lags = figures(&run.select(|case| is_alike(&case.frontend)), &measures, |outcome, measure| {
                let time = |frontend| run.outcome(Case { frontend, ..outcome.case })?.deepmap(measure);
                let times: Vec<_> =
                    Frontend::value_variants().iter().copied().filter(is_alike).filter_map(time).collect();
                let fastest = times.iter().copied().reduce(f64::min).filter(|_| times.len() > 1)?;
                Some(outcome.deepmap(measure)? / fastest)
            });
            self.add(&format!("a language's time, over the fastest's: {name}"), AtMost(1.5), lags, factor);
        }
    }

    fn plain(&self, shapes: &[Name], cores: usize) -> Vec<&'a Outcome> {
        self.run
            .select(|case| case.condition == Condition::Plain && case.cores == cores && shapes.contains(&case.shape))
    }

    fn add(&mut self, target: &str, bound: Bound, mut figures: Vec<Named>, write: fn(f64) -> String) {
        figures.sort_by(|(_, one), (_, other)| one.total_cmp(other));
        let (text, met) = match bound {
            AtLeast(least) => (format!("at least {}", write(least)), figures.iter().filter(|it| it.1 >= least).count()),
            AtMost(most) => {
                figures.reverse();
                (format!("at most {}", write(most)), figures.iter().filter(|it| it.1 <= most).count())
            }
        };
        let Some(((name, worst), (_, best))) = figures.first().zip(figures.last()) else {
            return self.rows.push(texts([target, "not run", "", &text, "", "", ""]));
        };
        let verdict = match met == figures.len() {
            _ if !self.run.is_gpu || self.run.scale != 1.0 => "not judged",
            true => "met",
            false => "MISSED",
        };
        let share = format!("{met} of {}", figures.len());
        self.rows.push(texts([target, verdict, name, &text, &write(*worst), &write(*best), &share]));
    }
}

fn figures(
    outcomes: &[&Outcome],
    measures: &[Measure],
    figure: impl Fn(&Outcome, Measure) -> Option<f64>,
) -> Vec<Named> {
    let pairs = outcomes.iter().flat_map(|outcome| measures.iter().map(move |measure| (*outcome, *measure)));
    pairs.filter_map(|(it, measure)| Some((format!("{measure}: {}", it.case), figure(it, measure)?))).collect()
}

/// For each call, its time over the baseline's in the turn that favours it most. Of a thousand medians, noise alone
/// would put some over the bound. A call with one turn is left out.
fn slowdowns_in_every_turn(run: &Run) -> Vec<Named> {
    let times: Vec<_> = Measure::value_variants().iter().copied().filter(|measure| measure.is_time()).collect();
    figures(&run.select(|_| true), &times, |outcome, measure| {
        let [ours, theirs] = [Side::Deepmap, Side::Baseline].map(|side| outcome.values(side, measure));
        ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).reduce(f64::min).filter(|_| ours.len() > 1)
    })
}
