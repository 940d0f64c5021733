//! Strided sections and contiguous ranges of one array, interleaved, adjacent and overlapping: rule 2.
//!
//! Asking for a device address fixes a block, so values are read and written through updates.

mod model;

use std::ops::Range;

use deepmap::{
    Config, Count, Device, Dimension, Entering, ErrorKind, HostAddress, Leaving, Parts, Release, Root,
    describe::{Link, Members, Type},
};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{any_config, memory::*, on_a_device, seeded};
use model::*;

/// Long enough that a block's room, which is rounded up, is soon used up.
const ELEMENT_WORDS: usize = 16;

/// All words of an element hold its value, but in one with a link the second points to a row of one word. The rows lie
/// behind the array.
const ROWS: usize = LENGTH * ELEMENT_WORDS;

static PLAIN: Type = Type::plain("Plain", ELEMENT_WORDS * WORD, WORD);
static LINKED: Type = Type::described("Linked", ELEMENT_WORDS * WORD, WORD, visit, 0);

unsafe fn visit(_: usize, element: *const u8, members: &mut Members<'_>) {
    // SAFETY: it is given an element.
    let [_, row] = unsafe { element.cast::<[usize; 2]>().read() };
    members.link(WORD, Link::pointer(HostAddress(row), 1, &NUMBER));
    members.rest_is_plain();
}

/// The first element and the dimensions of a section.
#[derive(Clone, Debug)]
struct Shape(usize, Vec<Dimension>);

impl Shape {
    /// Its elements, if they all lie in the array.
    fn elements(&self) -> Option<Elements> {
        let mut all = vec![self.0 as isize];
        for &Dimension { count, stride } in &self.1 {
            all = all.iter().flat_map(|first| (0..count as isize).map(move |index| first + index * stride)).collect();
        }
        all.into_iter().map(|element| usize::try_from(element).ok().filter(|&element| element < LENGTH)).collect()
    }

    fn longest_stride(&self) -> usize {
        let strides = self.1.iter().filter(|dimension| dimension.count > 1);
        strides.map(|dimension| dimension.stride.unsigned_abs()).max().unwrap_or(0)
    }
}

#[derive(Clone, Debug)]
enum Step {
    /// The host changes all its values.
    Write,
    /// All values change on the device.
    Compute,
    /// The program asks for the device address of an element.
    Locate(usize),
    /// These name one of the sequence's shapes.
    Enter(usize, Entering),
    Exit(usize, Leaving, Release),
}

const SHAPES: usize = 6;

/// Mostly rectangles of a matrix with four rows, and otherwise any stride in either direction.
fn any_shape() -> impl Strategy<Value = Shape> {
    let dimension = |count, stride| Dimension { count, stride };
    let rectangle = (0..4usize, 1..3usize, 0..5usize, 2..5usize).prop_map(move |(row, rows, column, columns)| {
        Shape(4 * column + row, vec![dimension(rows.min(4 - row), 1), dimension(columns.min(6 - column), 4)])
    });
    let line = |strides: &'static [isize]| {
        (0..LENGTH, 1..7usize, select(strides))
            .prop_map(move |(first, count, stride)| Shape(first, vec![dimension(count, stride)]))
    };
    prop_oneof![
        4 => rectangle,
        2 => line(&[2, 3, 7, -2, -4]),
        3 => line(&[1, 1, -1]),
        // Short ones, which longer ones join.
        3 => (0..LENGTH - 2).prop_map(move |first| Shape(first, vec![dimension(2, 2)])),
        1 => Just(Shape(0, vec![dimension(LENGTH, 1)])),
    ]
}

fn any_step() -> impl Strategy<Value = Step> {
    use {Entering::*, Leaving::*, Release::*};
    let release = select(&[One(Count::Dynamic), One(Count::Dynamic), One(Count::Dynamic), Finalize][..]);
    prop_oneof![
        3 => Just(Step::Write),
        4 => Just(Step::Compute),
        1 => (0..LENGTH).prop_map(Step::Locate),
        7 => (0..SHAPES, select(&[Copyin, Copyin, Copyin, Copyin, Create, Present][..]))
            .prop_map(|(shape, entering)| Step::Enter(shape, entering)),
        8 => (0..SHAPES, select(&[Copyout, Copyout, Copyout, Delete][..]), release)
            .prop_map(|(shape, leaving, release)| Step::Exit(shape, leaving, release)),
    ]
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn sections_move_only_their_own_elements(
        config in any_config(),
        has_links in prop::bool::weighted(0.3),
        shapes in vec(any_shape(), SHAPES),
        steps in vec(any_step(), 0..40),
    ) {
        side_by_side(&config, has_links, &shapes, &steps);
    }
}

fn side_by_side(config: &Config, has_links: bool, shapes: &[Shape], steps: &[Step]) {
    on_a_device(config, |device, _| {
        let model = Model {
            has_links,
            host: (0..LENGTH).map(|index| [index, index + 50]).collect(),
            device: Default::default(),
            blocks: Vec::new(),
        };
        let mut pair = Pair { device, memory: Memory::new(ROWS + LENGTH), model, shapes };
        pair.memory.store(&pair.words(&pair.model.host));
        steps.iter().for_each(|step| pair.step(step));
        for shape in (0..shapes.len()).cycle().take(2 * shapes.len()) {
            pair.step(&Step::Exit(shape, Leaving::Copyout, Release::Finalize));
        }
    });
}

/// The engine and the model.
struct Pair<'a> {
    device: &'a Device,
    memory: Memory,
    model: Model,
    shapes: &'a [Shape],
}

impl Pair<'_> {
    fn root(&self, elements: &Range<usize>) -> Root {
        let element = if self.model.has_links { &LINKED } else { &PLAIN };
        Root::new(self.memory.address(elements.start * ELEMENT_WORDS), elements.len(), element)
    }

    /// The host's memory when the elements have these values.
    fn words(&self, values: &[Values]) -> Vec<usize> {
        let mut words = Vec::from_iter(values.iter().flat_map(|&[value, _]| [value; ELEMENT_WORDS]));
        if self.model.has_links {
            (0..LENGTH).for_each(|index| words[index * ELEMENT_WORDS + 1] = self.memory.address(ROWS + index).0);
            words.extend(values.iter().map(|[_, row]| row));
        }
        words.resize(ROWS + LENGTH, 0);
        words
    }

    /// The host's memory once it has all of the model's device values.
    fn device_words(&self) -> Vec<usize> {
        let value = |element| self.model.device.get(&element).copied().unwrap_or(self.model.host[element]);
        self.words(&Vec::from_iter((0..LENGTH).map(value)))
    }

    fn blocks(&self) -> Vec<Root> {
        self.model.blocks.iter().map(|block| self.root(&block.span)).collect()
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Write => self.model.host.iter_mut().flatten().for_each(|value| *value += 100),
            Step::Compute => {
                self.model.device.values_mut().flatten().for_each(|value| *value += 1 << 20);
                self.memory.store(&self.device_words());
                // SAFETY: the blocks and their rows lie in the memory.
                unsafe { self.device.call().update_device(&self.blocks(), &Parts::all()) }.unwrap();
            }
            Step::Locate(element) => {
                if let Some(block) = self.model.blocks.iter_mut().find(|block| block.span.contains(&element)) {
                    let address = self.memory.deviceptr(self.device, element * ELEMENT_WORDS).unwrap();
                    block.origin.get_or_insert(address - element * ELEMENT_WORDS * WORD);
                }
            }
            Step::Enter(shape, _) | Step::Exit(shape, ..) => {
                self.call(step, &self.shapes[shape]);
                self.compare(step);
            }
        }
        self.memory.store(&self.words(&self.model.host));
    }

    fn call(&mut self, step: &Step, shape: &Shape) {
        let (call, array, section) = (self.device.call(), self.root(&(0..LENGTH)), (shape.0, &shape.1[..]));
        // SAFETY: the array and its rows outlive the mappings, and only this thread uses them.
        let result = unsafe {
            match *step {
                Step::Exit(_, leaving, release) => call.exit_section(array, section, leaving, release),
                Step::Enter(_, entering) => call.enter_section(array, section, entering, Count::Dynamic),
                _ => unreachable!(),
            }
        };
        let expected = shape.elements().ok_or(Refusal::InvalidArgument).and_then(|elements| match *step {
            Step::Exit(_, leaving, release) => self.model.exit(&elements, leaving, release),
            Step::Enter(_, entering) => self.model.enter((&elements, shape.longest_stride()), entering, result.is_ok()),
            _ => unreachable!(),
        });
        let refusal = result.as_ref().copied().map_err(|error| match error.kind() {
            ErrorKind::Overlap { .. } => Refusal::Overlap,
            ErrorKind::NotPresent(_) => Refusal::NotPresent,
            ErrorKind::InvalidArgument(_) => Refusal::InvalidArgument,
            _ => panic!("{step:?}: {error}"),
        });
        assert_eq!(refusal, expected, "{step:?} of {shape:?}: {result:?}");
    }

    fn compare(&self, step: &Step) {
        let (call, model) = (self.device.call(), &self.model);
        self.assert_host(&self.words(&model.host), "the host", step);
        let rows = if model.has_links { model.device.len() } else { 0 };
        assert_eq!(self.device.statistics().blocks, model.blocks.len() + rows, "blocks after {step:?}");
        for element in 0..LENGTH {
            let count = model.blocks.iter().find(|block| block.span.contains(&element)).map(|block| block.count);
            let counts = call.counts(self.root(&(element..element + 1))).unwrap();
            assert_eq!(counts.map(|counts| counts.dynamic), count, "the count of element {element} after {step:?}");
        }
        for (first, origin) in model.blocks.iter().filter_map(|block| Some((block.span.start, block.origin?))) {
            let place = first * ELEMENT_WORDS;
            assert_eq!(self.memory.deviceptr(self.device, place), Some(origin + place * WORD), "moved by {step:?}");
        }
        // SAFETY: the blocks and their rows lie in the memory.
        unsafe { call.update_self(&self.blocks(), &Parts::all()) }.unwrap();
        self.assert_host(&self.device_words(), "the device", step);
    }

    fn assert_host(&self, expected: &[usize], subject: &str, step: &Step) {
        for (place, word) in self.memory.words().into_iter().enumerate() {
            assert_eq!(word, expected[place], "word {place} of {subject} after {step:?}");
        }
    }
}
