//! The host's values against the device's, field by field.

use std::{fmt, ops::Range};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Listener,
    images::{self, HasWindow, OnHost, Window},
    labels::Label,
    numbers::{self, Distance, Number},
    outlines::{Run, pattern, without_indices},
    tour::{Arrival, Stop, Tour, VerifiedRoot},
};
use crate::{
    Printable,
    describe::{Kind, Object, Scalar},
    error::Outcome,
    intervals,
    table::{Selection, Table},
    walk::{Scope, Survey, Variants, Walk},
};

/// How far a device's number may be from the host's. Two numbers agree if they meet any one of the three. The default
/// asks for equal numbers. A NaN agrees with any NaN, and with nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// The largest difference.
    pub absolute: f64,
    /// The largest difference as a share of the host's magnitude.
    pub relative: f64,
    /// The most steps from one floating-point number to the next. Integers get none.
    pub ulps: u64,
}

impl Tolerance {
    fn accepts(&self, distance: Distance) -> bool {
        let is_near = distance.absolute <= self.absolute || distance.relative <= self.relative;
        distance.absolute.is_finite() && (is_near || distance.ulps.is_some_and(|ulps| ulps <= self.ulps))
    }
}

/// The value of a field at which the two sides are farthest apart.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Worst {
    /// Where it is, as in `solver.blocks[3].u[17]`.
    pub path: String,
    /// The host's value.
    pub host: String,
    /// The device's value.
    pub device: String,
    /// Their difference: infinite if one is a NaN, or if they are bytes of no known type.
    pub absolute: f64,
    /// That as a share of the host's magnitude.
    pub relative: f64,
    /// The steps between floating-point numbers.
    pub ulps: Option<u64>,
}

/// One member, in all the elements that have it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldComparison {
    /// Its path without indices, as in `solver.blocks[].u`.
    pub path: String,
    /// How many values it has. Data of no known type counts in words of up to eight bytes.
    pub values: usize,
    /// How many of them are not within the tolerance.
    pub differing: usize,
    /// How many of those are a NaN on one side.
    pub nans: usize,
    /// Values differ, yet both sides hold exactly the same ones, in another order.
    pub is_reordered: bool,
    /// The worst of those that differ.
    pub worst: Option<Worst>,
}

/// The result of a comparison. It is shown as a line for each field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Comparison {
    /// The fields, parents first.
    pub fields: Vec<FieldComparison>,
}

impl Comparison {
    /// How many values are not within the tolerance.
    pub fn differing(&self) -> usize {
        self.fields.iter().map(|field| field.differing).sum()
    }

    /// The field with this path.
    pub fn field(&self, path: &str) -> Option<&FieldComparison> {
        self.fields.iter().find(|field| field.path == path)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields.iter().try_for_each(|field| writeln!(formatter, "{field}"))
    }
}

impl fmt::Display for FieldComparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, values, differing, nans, .. } = self;
        let path = Printable(path);
        let Some(Worst { path: place, host, device, absolute, relative, ulps }) = &self.worst else {
            return write!(formatter, "{path}: {values} of {values} agree");
        };
        write!(formatter, "{path}: {differing} of {values} differ")?;
        if self.is_reordered {
            return formatter.write_str(
                ", but both sides hold the same values in another order. That points at the order of threads, \
                 not at a transfer",
            );
        }
        if *nans > 0 {
            write!(formatter, ", {nans} by a NaN on one side")?;
        }
        write!(formatter, "; the worst is {} (host {host}, device {device}", Printable(place))?;
        if absolute.is_finite() {
            write!(formatter, "; absolute {absolute:.2e}, relative {relative:.2e}")?;
            ulps.map_or(Ok(()), |ulps| write!(formatter, ", {ulps} ULP"))?;
        }
        formatter.write_str(")")
    }
}

/// A field so far.
#[derive(Default)]
struct Tally {
    path: String,
    values: usize,
    differing: usize,
    nans: usize,
    /// The sum of the host's hashes less that of the device's, which no change of order alters.
    balance: u64,
    worst: Option<(Distance, Window, [String; 2])>,
}

impl Tally {
    /// Adds the values of a run that lie in a window, of which `sides` are the images.
    fn add(&mut self, run: &Run, (id, window): Window, sides: [&[u8]; 2], tolerance: &Tolerance) {
        let size = run.scalar.map_or(size_of::<u64>(), Scalar::size);
        if sides[0] == sides[1] {
            self.values += window.len().div_ceil(size);
            return;
        }
        let mut offset = window.start;
        while offset < window.end {
            let value = intervals::intersection(&run.value_at(offset), &window);
            let [host, device] = sides.map(|side| &side[value.start - window.start..value.end - window.start]);
            (offset, self.values) = (value.end, self.values + 1);
            if host == device {
                continue;
            }
            self.balance = self.balance.wrapping_add(xxh3_64(host)).wrapping_sub(xxh3_64(device));
            let scalar = run.scalar.filter(|_| value.len() == size);
            let pair = scalar.map(|scalar| (Number::read(scalar, host), Number::read(scalar, device)));
            let apart = Distance { absolute: f64::INFINITY, relative: f64::INFINITY, ulps: None };
            let distance = pair.map_or(apart, |(host, device)| host.distance(device));
            if tolerance.accepts(distance) {
                continue;
            }
            self.differing += 1;
            self.nans += usize::from(pair.is_some_and(|(host, device)| host.is_nan() != device.is_nan()));
            if self.worst.as_ref().is_none_or(|(worst, ..)| distance.absolute > worst.absolute) {
                self.worst = Some((distance, (id, value), [host, device].map(|bytes| numbers::show(scalar, bytes))));
            }
        }
    }
}

impl Listener<'_> {
    /// The way through the graph of a root that has been verified, and the label of each stop.
    pub(super) fn tour<'r>(
        &mut self,
        walk: &mut Walk<'_>,
        scope: &Scope,
        root: VerifiedRoot<'r>,
    ) -> Outcome<(Tour<'r>, Vec<Label>)> {
        let (table, name): (&Table, _) = (self.table, self.record.origin.name);
        let (outlines, labels) = (&mut self.watch.outlines, &mut self.watch.labels);
        let survey = Survey::of(walk, scope, Variants::Dropped)?;
        survey.blocks.iter().for_each(|block| outlines.learn(walk, &block.surveyed_object()));
        let mut tour = Tour::new(Some(root));
        for start in &scope.starts {
            let Some(id) = table.find(&start.object)? else { continue };
            // A flat range that is a whole block has that block's type, as far as it is known.
            let is_bare = start.object.element.visit.is_none() && start.object.element.scalar.is_none();
            let is_whole = is_bare && start.object.host_range() == table[id].host_range();
            let object: Object = if is_whole { table[id].object() } else { start.object };
            tour.extend(table, Stop::new(table, id, object, Arrival::Root(name)));
        }
        let mut of_stops = Vec::<Label>::with_capacity(tour.stops.len());
        for stop in &tour.stops {
            of_stops.push(match stop.arrival {
                Arrival::Root(name) => labels.root(name),
                Arrival::Link(holder, offset, form) => {
                    let array = tour.stops[holder].object;
                    labels.target(outlines, of_stops[holder], (array.element, array.count), (offset, form))
                }
            });
        }
        Ok((tour, of_stops))
    }

    /// # Safety
    /// The walk has verified the scope, and reached all that is selected.
    pub(crate) unsafe fn compare(
        &mut self,
        (walk, scope, root): (&mut Walk<'_>, &Scope, VerifiedRoot<'_>),
        selection: &Selection,
        tolerance: &Tolerance,
    ) -> Outcome<Comparison> {
        let (tour, of_stops) = self.tour(walk, scope, root)?;
        let (table, outlines, labels): (&Table, _, _) = (self.table, &self.watch.outlines, &self.watch.labels);
        // SAFETY: passed on to the caller.
        let windows = unsafe { OnHost::all(table, selection.windows(table), &walk.locks) };
        let mut tallies = Vec::<Tally>::new();
        let (mut by_place, mut by_path) = (FxHashMap::default(), FxHashMap::default());
        let mut field = |tallies: &mut Vec<Tally>, position: usize, run: &Range<usize>| {
            let Stop { object: Object { element, count, .. }, base, .. } = tour.stops[position];
            let (label, within) = (of_stops[position], (run.start - base) % element.device_size);
            *by_place.entry((label, super::outlines::key(element), within, count > 1)).or_insert_with(|| {
                let member = without_indices(&outlines.member(element, within));
                let index = if labels.is_array(label, count) && member.starts_with('.') { "[]" } else { "" };
                let path = labels.text(label).to_string()
                    + &pattern(element, &format!("{index}{}", member.trim_end_matches("[]")));
                *by_path.entry(path).or_insert_with_key(|path: &String| {
                    tallies.push(Tally { path: path.clone(), ..Tally::default() });
                    tallies.len() - 1
                })
            })
        };
        images::on_device(self.backend, table, &windows, |on_host, device| {
            let (window @ (id, range), host) = (on_host.window(), on_host.image());
            for mut values in images::values(table, window, &[Kind::Input]) {
                while let Some(position) = tour.find(*id, values.start).filter(|_| !values.is_empty()) {
                    let run = tour.stops[position].run(outlines, values.start);
                    let piece = intervals::intersection(&run.range, &values);
                    values.start = piece.end;
                    if !run.is_padding {
                        let sides =
                            [&host, device.image].map(|side| &side[piece.start - range.start..piece.end - range.start]);
                        let field = field(&mut tallies, position, &run.range);
                        tallies[field].add(&run, (*id, piece), sides, tolerance);
                    }
                }
            }
        })?;
        let fields = tallies.into_iter().map(|Tally { path, values, differing, nans, balance, worst }| {
            let worst = worst.map(|(Distance { absolute, relative, ulps }, (id, value), [host, device])| Worst {
                path: tour.spot(table, outlines, id, value.start).path,
                host,
                device,
                absolute,
                relative,
                ulps,
            });
            FieldComparison { path, values, differing, nans, is_reordered: differing > 0 && balance == 0, worst }
        });
        let comparison = Comparison { fields: fields.collect() };
        // SAFETY: passed on to the caller.
        unsafe { self.compared(selection, &walk.locks) }.map(|()| comparison)
    }
}
