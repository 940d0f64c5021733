//! A fixed graph of holders and arrays, whose links are of every kind.

use std::ops::Range;

use deepmap::{
    HostAddress, Root,
    describe::{Link, Members, Ownership, Role, Type},
};
use proptest::{array::uniform, option, prelude::*, sample::select};

use crate::memory::*;

/// A holder is a value and then its members. Each is a pointer and two host-only words: its kind and its target's length.
const MEMBER_WORDS: usize = 3;
pub const MEMBERS: [&str; 2] = ["first", "second"];
const HOLDER_WORDS: usize = 1 + MEMBERS.len() * MEMBER_WORDS;
const HOLDERS: usize = 4;
const ARRAY_WORDS: usize = 4;
pub const ARRAYS: Range<usize> = HOLDERS * HOLDER_WORDS..HOLDERS * HOLDER_WORDS + 2 * ARRAY_WORDS;

/// A holder, an array, or the first half of an array.
pub type Object = Range<usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pointer,
    Constant,
    /// As constant as its holder.
    Container,
    Input,
    Scratch,
}

const KINDS: [Kind; 5] = [Kind::Pointer, Kind::Constant, Kind::Container, Kind::Input, Kind::Scratch];

static HOLDER: Type = Type::described("Holder", HOLDER_WORDS * WORD, WORD, visit, 0);

unsafe fn visit(_: usize, holder: *const u8, members: &mut Members<'_>) {
    // SAFETY: it is given a holder.
    let holder = unsafe { holder.cast::<[usize; HOLDER_WORDS]>().read() };
    members.member("value", bytes(0..1), Role::Normal, |members| members.data(bytes(0..1)));
    for (member, name) in MEMBERS.into_iter().enumerate() {
        let word = pointer_word(member);
        let (address, kind, length) = (HostAddress(holder[word]), KINDS[holder[word + 1]], holder[word + 2]);
        let (count, element) = if length == HOLDER_WORDS { (1, &HOLDER) } else { (length, &NUMBER) };
        let (role, ownership) = match kind {
            Kind::Pointer => (Role::Normal, Ownership::Unknown),
            Kind::Constant => (Role::Normal, Ownership::ReadOnly),
            Kind::Container => (Role::Normal, Ownership::Contained),
            Kind::Input => (Role::Input, Ownership::Unknown),
            Kind::Scratch => (Role::Scratch, Ownership::Unknown),
        };
        let link = Link { ownership, ..Link::pointer(address, count, element) };
        members.member(name, bytes(word..word + 1), role, |members| members.link(word * WORD, link));
        members.skip(bytes(word + 1..word + MEMBER_WORDS));
    }
}

pub fn pointer_word(member: usize) -> usize {
    1 + member * MEMBER_WORDS
}

pub fn is_holder(object: &Object) -> bool {
    object.start < ARRAYS.start
}

/// The places of an object's values.
pub fn values(object: &Object) -> Range<usize> {
    if is_holder(object) { object.start..object.start + 1 } else { object.clone() }
}

pub fn root_at(memory: &Memory, object: &Object) -> Root {
    if is_holder(object) { Root::new(memory.address(object.start), 1, &HOLDER) } else { memory.flat(object) }
}

type Member = Option<(Kind, Object)>;

#[derive(Clone, Debug)]
pub struct Graph(pub [[Member; MEMBERS.len()]; HOLDERS]);

impl Graph {
    /// The members of an object that are not null.
    pub fn links(&self, object: &Object) -> impl Iterator<Item = (usize, Kind, Object)> {
        let members = self.0.get(object.start / HOLDER_WORDS).into_iter().flatten().cloned().enumerate();
        members.filter_map(|(member, link)| link.map(|(kind, target)| (member, kind, target)))
    }

    pub fn words(&self, memory: &Memory) -> Vec<usize> {
        let mut words = Vec::from_iter(0..ARRAYS.end);
        for start in (0..ARRAYS.start).step_by(HOLDER_WORDS) {
            words[start + 1..start + HOLDER_WORDS].fill(0);
            for (member, kind, target) in self.links(&(start..start + HOLDER_WORDS)) {
                let link = [memory.address(target.start).0, kind as usize, target.len()];
                words[start + pointer_word(member)..][..MEMBER_WORDS].copy_from_slice(&link);
            }
        }
        words
    }
}

pub fn holder(index: usize) -> Object {
    index * HOLDER_WORDS..(index + 1) * HOLDER_WORDS
}

pub fn array(index: usize) -> Object {
    ARRAYS.start + index * ARRAY_WORDS..ARRAYS.start + (index + 1) * ARRAY_WORDS
}

pub fn any_holder() -> impl Strategy<Value = Object> {
    (0..HOLDERS).prop_map(holder)
}

pub fn any_array() -> impl Strategy<Value = Object> {
    let half = |index| array(index).start..array(index).start + ARRAY_WORDS / 2;
    prop_oneof![6 => (0..2usize).prop_map(array), 1 => (0..2usize).prop_map(half)]
}

pub fn any_graph() -> impl Strategy<Value = Graph> {
    let target = prop_oneof![3 => any_array(), 1 => any_holder()];
    uniform(uniform(option::weighted(0.8, (select(&KINDS[..]), target)))).prop_map(Graph)
}
