//! Rule 9: the device changes in the order of the calls, and the host when a download is delivered.

use std::{collections::BTreeMap, ops::Range};

use deepmap::Leaving;

pub const ARRAY_WORDS: usize = 6;
pub const ARRAYS: usize = 3;

/// Objects are numbered: the arrays, and then a holder with a value, and one link to each of the first two.
pub const HOLDER: usize = ARRAYS;
pub const LINKED: Range<usize> = 0..2;

/// One of the two queues, or none for a blocking call.
pub type Queue = Option<usize>;

#[derive(Clone, Debug)]
pub enum Verb {
    Copyin(usize),
    Exit(usize, Leaving),
    /// Some words of an array, or all that the holder reaches.
    UpdateDevice(usize, Range<usize>),
    UpdateSelf(usize, Range<usize>),
}

#[derive(Clone, Debug)]
struct Download {
    queue: usize,
    root: usize,
    /// What it has taken from the device, by place.
    values: BTreeMap<usize, usize>,
}

impl Download {
    fn meets<'a>(&self, places: impl IntoIterator<Item = &'a usize>) -> bool {
        places.into_iter().any(|place| self.values.contains_key(place))
    }
}

/// The places that a call moves.
#[derive(Debug, Default)]
pub struct Traffic {
    pub up: Vec<usize>,
    pub down: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub host: Vec<usize>,
    pub device: BTreeMap<usize, usize>,
    pub counts: [usize; ARRAYS + 1],
    /// Undelivered, the oldest first.
    downloads: Vec<Download>,
}

/// The places of an object's own values.
pub fn own(object: usize) -> Range<usize> {
    let start = object * ARRAY_WORDS;
    start..start + if object == HOLDER { 1 } else { ARRAY_WORDS }
}

/// The places of all that an object reaches.
pub fn places(object: usize) -> Vec<usize> {
    own(object).chain(LINKED.filter(|_| object == HOLDER).flat_map(own)).collect()
}

impl Model {
    pub fn new() -> Self {
        Self { host: (0..own(HOLDER).end).collect(), ..Self::default() }
    }

    pub fn is_present(&self, object: usize) -> bool {
        self.counts[object] > 0
            || self.downloads.iter().any(|download| download.root == object)
            || (LINKED.contains(&object) && self.is_present(HOLDER))
    }

    /// Returns nothing if the call is refused because its data is absent.
    pub fn call(&mut self, verb: &Verb, queue: Queue) -> Option<Traffic> {
        let mut traffic = Traffic::default();
        match *verb {
            Verb::Copyin(object) => {
                if self.counts[object] == 0 {
                    self.deliver(|download| download.root == object);
                }
                traffic.up.extend(places(object).into_iter().filter(|place| !self.device.contains_key(place)));
                self.counts[object] += 1;
            }
            Verb::Exit(object, _) if self.counts[object] == 0 => {}
            Verb::Exit(object, leaving) => {
                self.counts[object] -= 1;
                if leaving == Leaving::Copyout && self.counts[object] == 0 && !self.has_a_writer(object) {
                    traffic
                        .down
                        .extend(places(object).into_iter().filter(|place| !self.has_a_writer(place / ARRAY_WORDS)));
                    self.counts[object] += 1;
                    self.download(object, &traffic.down, queue);
                    self.counts[object] -= 1;
                }
            }
            Verb::UpdateDevice(object, ref words) | Verb::UpdateSelf(object, ref words) => {
                let is_upload = matches!(verb, Verb::UpdateDevice(..));
                let moved = if object == HOLDER { places(object) } else { places(object)[words.clone()].to_vec() };
                if self.is_present(object) && (is_upload || queue.is_none()) {
                    self.deliver(|download| download.meets(&moved));
                }
                // The data may have been present only for the downloads that have just been delivered.
                if !self.is_present(object) {
                    return None;
                }
                if !is_upload {
                    self.download(object, &moved, queue);
                }
                *(if is_upload { &mut traffic.up } else { &mut traffic.down }) = moved;
            }
        }
        self.device.extend(traffic.up.iter().map(|&place| (place, self.host[place])));
        self.sweep();
        Some(traffic)
    }

    fn has_a_writer(&self, object: usize) -> bool {
        self.counts[object] > 0 || (LINKED.contains(&object) && self.counts[HOLDER] > 0)
    }

    fn download(&mut self, root: usize, places: &[usize], queue: Queue) {
        let values = BTreeMap::from_iter(places.iter().map(|&place| (place, self.device[&place])));
        match queue {
            Some(queue) => self.downloads.push(Download { queue, root, values }),
            None => {
                self.deliver(|download| download.meets(places));
                values.into_iter().for_each(|(place, value)| self.host[place] = value);
            }
        }
    }

    pub fn wait(&mut self, queue: Queue) {
        self.deliver(|download| queue.is_none_or(|queue| download.queue == queue));
    }

    /// Writes some downloads to the host, each after the earlier ones of the same words.
    fn deliver(&mut self, is_due: impl Fn(&Download) -> bool) {
        let mut due = Vec::<Download>::new();
        for index in (0..self.downloads.len()).rev() {
            let download = &self.downloads[index];
            let meets = |later: &Download| download.meets(later.values.keys());
            if is_due(download) || due.iter().any(meets) {
                due.push(self.downloads.remove(index));
            }
        }
        due.into_iter().rev().flat_map(|download| download.values).for_each(|(place, value)| self.host[place] = value);
        self.sweep();
    }

    fn sweep(&mut self) {
        let absent = Vec::from_iter((0..=HOLDER).filter(|&object| !self.is_present(object)));
        self.device.retain(|place, _| !absent.contains(&(place / ARRAY_WORDS)));
    }
}
