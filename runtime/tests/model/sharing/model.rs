//! Rules 1 and 8 on a fixed graph: who may write what, and what each call moves.

use std::collections::{BTreeMap, BTreeSet};

use deepmap::{Entering, Leaving};

use super::graph::*;
use crate::memory::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Overlap,
    NotPresent,
    Immovable,
}

/// How a call names its root.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    Writable,
    Constant,
    InputOnly,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub root: Object,
    pub naming: Naming,
    pub entering: Entering,
}

/// What one way from a root allows, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Access {
    Scratch,
    Input,
    /// The object is constant, but what its pointers lead to need not be.
    Constant,
    Writable,
}

impl Access {
    fn of(naming: Naming) -> Self {
        if naming == Naming::InputOnly { Self::Input } else { Self::Writable }
    }

    fn through(self, kind: Kind) -> Self {
        match (self, kind) {
            (Self::Scratch, _) | (_, Kind::Scratch) => Self::Scratch,
            (Self::Input, _) | (_, Kind::Input) => Self::Input,
            (_, Kind::Constant) => Self::Constant,
            (_, Kind::Pointer) => Self::Writable,
            (_, Kind::Container) => self,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Model {
    pub graph: Graph,
    pub host: Vec<usize>,
    /// The values on the device, by their place.
    pub device: BTreeMap<usize, usize>,
    /// The blocks, by their first place.
    pub blocks: BTreeMap<usize, Object>,
    pub entries: Vec<Entry>,
    /// The values that an entry has asked for, other than as scratch.
    pub asked: BTreeSet<usize>,
}

impl Model {
    /// Each way in which objects are reached from some `starts`, through those that `is_followed` accepts.
    fn reach(
        &self,
        starts: impl IntoIterator<Item = (Object, Access)>,
        is_followed: impl Fn(&Object, Access) -> bool,
    ) -> Vec<(Object, Access)> {
        let (mut ways, mut pending) = (Vec::new(), Vec::from_iter(starts));
        while let Some(way) = pending.pop() {
            if !ways.contains(&way) && is_followed(&way.0, way.1) {
                pending.extend(self.graph.links(&way.0).map(|(_, kind, target)| (target, way.1.through(kind))));
                ways.push(way);
            }
        }
        ways
    }

    /// All ways from the open entries.
    fn mapped(&self) -> Vec<(Object, Access)> {
        self.reach(self.entries.iter().map(|entry| (entry.root.clone(), Access::Writable)), |_, _| true)
    }

    fn is_present(&self, object: &Object) -> Result<bool, Refusal> {
        match self.blocks.get(&object.start) {
            Some(block) if !covers(block, object) => Err(Refusal::Overlap),
            block => Ok(block.is_some()),
        }
    }

    fn send(&mut self, object: &Object) {
        values(object).for_each(|place| _ = self.device.insert(place, self.host[place]));
    }

    fn bring_back(&mut self, ways: Vec<(Object, Access)>) {
        for (object, _) in ways.into_iter().filter(|&(_, access)| access == Access::Writable) {
            values(&object).for_each(|place| self.host[place] = self.device[&place]);
        }
    }

    pub fn enter(&mut self, entry: &Entry) -> Result<(), Refusal> {
        let is_present = self.is_present(&entry.root)?;
        if entry.entering == Entering::Present && !is_present {
            return Err(Refusal::NotPresent);
        }
        let is_open = self.entries.iter().any(|open| open.root == entry.root);
        if entry.entering != Entering::Present
            && !(is_open && values(&entry.root).all(|place| self.asked.contains(&place)))
        {
            self.map(entry)?;
        }
        self.entries.push(entry.clone());
        Ok(())
    }

    fn map(&mut self, entry: &Entry) -> Result<(), Refusal> {
        let ways = self.reach([(entry.root.clone(), Access::of(entry.naming))], |_, _| true);
        ways.iter().try_for_each(|(object, _)| self.is_present(object).map(drop))?;
        let (asked, old) = (self.asked.clone(), self.blocks.clone());
        for (object, _) in ways.iter().filter(|(object, _)| !old.contains_key(&object.start)) {
            let block = self.blocks.entry(object.start).or_insert(object.clone());
            block.end = block.end.max(object.end);
            self.device.extend(values(object).map(|place| (place, POISON)));
        }
        let links = ways.iter().flat_map(|(object, _)| self.graph.links(object));
        let read =
            links.filter(|link| matches!(link.1, Kind::Input | Kind::Constant)).map(|link| (link.2, Access::Input));
        let inputs = self.reach(read, |_, access| access == Access::Input);
        for (object, access) in &ways {
            let is_input = *access != Access::Scratch && inputs.iter().any(|(input, _)| overlap(input, object));
            let is_read_only = matches!(access, Access::Input | Access::Constant);
            let is_wanted = is_read_only || (*access == Access::Writable && entry.entering == Entering::Copyin);
            let met = ways.iter().filter(|(other, _)| overlap(other, object)).flat_map(|(other, _)| values(other));
            let met = Vec::from_iter(met);
            if !old.contains_key(&object.start) && (is_wanted || is_input || is_holder(object)) {
                self.send(&self.blocks[&object.start].clone());
            } else if is_wanted {
                self.device
                    .extend(met.iter().filter(|place| !asked.contains(place)).map(|&place| (place, self.host[place])));
            }
            self.asked.extend(met.into_iter().filter(|_| *access != Access::Scratch));
        }
        Ok(())
    }

    /// Ends the open entry at a position.
    pub fn exit(&mut self, position: usize, leaving: Leaving) {
        let Entry { root, naming, .. } = self.entries.remove(position);
        // Entries of a described root nest: of those that are no writers, only the last copies out.
        let is_nested =
            naming != Naming::Writable && is_holder(&root) && self.entries.iter().any(|open| open.root == root);
        if leaving == Leaving::Copyout && !is_nested {
            let writers = self.entries.iter().filter(|entry| entry.naming == Naming::Writable);
            let writers = writers.filter(|entry| entry.entering != Entering::Present);
            let is_whole = |object: &Object, _| self.blocks[&object.start] == *object;
            let theirs = self.reach(writers.map(|entry| (entry.root.clone(), Access::Writable)), is_whole);
            let has_no_writer =
                |object: &Object, own| !theirs.iter().any(|(block, access)| covers(block, object) && *access >= own);
            self.bring_back(self.reach([(root, Access::of(naming))], has_no_writer));
        }
        let mapped = self.mapped();
        self.blocks.retain(|_, block| mapped.iter().any(|(object, _)| overlap(object, block)));
        self.device.retain(|place, _| self.blocks.values().any(|block| block.contains(place)));
        let roots = self.entries.iter().map(|entry| (entry.root.clone(), Access::Writable));
        let awake = self.reach(roots, |object, access| access != Access::Scratch && self.asked.contains(&object.start));
        self.asked.retain(|place| awake.iter().any(|(object, _)| self.blocks[&object.start].contains(place)));
    }

    /// What an update of a root reaches, or of one `member` of it. That must allow the `needed` access.
    fn updated(&self, root: &Object, member: Option<usize>, needed: Access) -> Result<Vec<(Object, Access)>, Refusal> {
        let start = match self.graph.links(root).find(|link| Some(link.0) == member) {
            Some((_, kind, target)) => Some((target, Access::Writable.through(kind))),
            None => member.is_none().then(|| (root.clone(), Access::Writable)),
        };
        let is_immovable = |(target, access): &(Object, Access)| {
            *access < needed || (needed == Access::Constant && *access == needed && !is_holder(target))
        };
        if start.as_ref().is_some_and(is_immovable) {
            return Err(Refusal::Immovable);
        }
        if self.is_present(root)? { Ok(self.reach(start, |_, _| true)) } else { Err(Refusal::NotPresent) }
    }

    pub fn update_device(&mut self, root: &Object, member: Option<usize>) -> Result<(), Refusal> {
        let ways = self.updated(root, member, Access::Input)?;
        ways.iter().filter(|way| way.1 != Access::Scratch).for_each(|(object, _)| self.send(object));
        Ok(())
    }

    pub fn update_self(&mut self, root: &Object, member: Option<usize>) -> Result<(), Refusal> {
        self.updated(root, member, Access::Constant).map(|ways| self.bring_back(ways))
    }
}
