//! Rebuilds a member's path from the way that the walk took. Only errors pay for names.

use super::{Arrival, Scope, Survey, Variants, Walk};
use crate::{
    HostAddress,
    describe::{Findings, Form, Kind, Mark, Object, Surroundings},
    error::{Failure, Place},
};

/// The path of the element at `address`, given the path of its array.
pub(super) fn element_path((way, array): &(String, Object), address: HostAddress) -> String {
    if array.count == 1 {
        way.clone()
    } else {
        format!("{way}[{}]", (address - array.address) / array.element.host_size)
    }
}

/// Whether `outer` holds the element of `inner` in which its device byte `offset` lies; if so, that byte's offset in it.
fn offset_within(outer: &Object, inner: &Object, offset: usize) -> Option<usize> {
    let (element, within) = match inner.element.codec {
        Some(_) if inner.element != outer.element => return None,
        Some(_) => (offset / inner.element.device_size * inner.element.host_size, offset % inner.element.device_size),
        None => (offset, 0),
    };
    let address = inner.address + element;
    outer
        .host_range()
        .contains(&address)
        .then(|| outer.element.device_offset(address - outer.address))?
        .map(|start| start + within)
}

impl Walk<'_> {
    /// Replaces the place of a failure with its path from the root, while the walk still holds its cells.
    pub(crate) fn explain(&mut self, scope: &Scope, mut failure: Failure) -> Failure {
        if !self.has_steps && matches!(failure.0.0, Place::In(..)) {
            let mut survey = Survey::default();
            // It may fail again, but not before it has found the way to that failure.
            let _ = survey.extend(self, scope, Variants::Dropped);
            (self.steps.list, self.has_steps) = (survey.steps(scope), true);
        }
        if let Place::In(object, offset) = failure.0.0
            && let Some(path) = self.path_to(scope, &object, offset)
        {
            failure.0.0 = Place::Path(path);
        }
        failure
    }

    fn path_to(&mut self, scope: &Scope, object: &Object, offset: Option<usize>) -> Option<String> {
        let holds = |outer: &Object| match offset {
            Some(offset) => offset_within(outer, object, offset).map(Some),
            None => (outer.address == object.address).then_some(None),
        };
        let (mut path, found, form, offset) = 'search: {
            for (position, start) in scope.starts.iter().enumerate() {
                if let Some(offset) = holds(&start.object) {
                    break 'search (self.start_path(scope, position), start.object, Form::Pointer, offset);
                }
            }
            for step in 0..self.steps.list.len() {
                if let Some((link, target)) = self.link_from(step, |target| holds(target).is_some()) {
                    let path = self.step_path(scope, step)?
                        + &self.member_path(self.steps.list[step].object, link.offset(), None);
                    break 'search (path, target, link.form(), holds(&target)?);
                }
            }
            return None;
        };
        if let Some(offset) = offset {
            path += &self.member_path(found, offset, Some(form));
        }
        // SAFETY: see `Walk::new`.
        Some(self.notation.map(|(notation, root)| unsafe { notation.rewrite(root, &path) }).unwrap_or(path))
    }

    fn start_path(&self, scope: &Scope, position: usize) -> String {
        let start = &scope.starts[position];
        match &start.way {
            Some(way) if start.object.count == 1 => element_path(way, start.object.address),
            Some(way) if start.object.count != way.1.count => {
                let first = (start.object.address - way.1.address) / way.1.element.host_size;
                format!("{}[{first}..{}]", way.0, first + start.object.count)
            }
            Some(way) => way.0.clone(),
            None => String::new(),
        }
    }

    /// The path of a step's object, with `[0]` if it is a container's only element.
    fn step_path(&mut self, scope: &Scope, mut position: usize) -> Option<String> {
        /// A path through a long list shows this many hops at its end.
        const HOPS: usize = 12;
        let (mut hops, mut skipped) = (Vec::new(), 0);
        while self.steps.list[position].arrival != Arrival::Start {
            let step = self.steps.list[position];
            position = step.parent as usize;
            if hops.len() == HOPS {
                skipped += 1;
                continue;
            }
            let (link, _) = self.link_from(position, |target| target.address == step.object.address)?;
            let index = if step.object.count == 1 && link.form() != Form::Pointer { "[0]" } else { "" };
            hops.push(self.member_path(self.steps.list[position].object, link.offset(), None) + index);
        }
        hops.extend((skipped > 0).then(|| format!(".({skipped} more links)")));
        hops.push(self.start_path(scope, self.steps.list[position].parent as usize));
        Some(hops.into_iter().rev().collect())
    }

    /// The first link in a step's object whose target is `wanted`.
    fn link_from(&mut self, step: usize, wanted: impl Fn(&Object) -> bool) -> Option<(Mark, Object)> {
        let object = self.steps.list[step].object;
        let mut findings = Findings::default();
        (0..object.count).find_map(|index| {
            findings.clear();
            let surroundings =
                Surroundings { row_lengths: &self.row_lengths, locks: Some(&mut self.locks), outline: None };
            // SAFETY: see `Walk::new`. A step is only made for a link that the host holds now.
            let _ = unsafe { object.describe(index..index + 1, &mut findings, surroundings) };
            let links = findings.marks.iter().filter(|mark| mark.kind() == Kind::Link);
            links.map(|&link| (link, findings.objects[link.payload as usize])).find(|(_, target)| wanted(target))
        })
    }

    /// The index and member of an object's device byte. `form` is that of the link to it, unless its path has `[0]`.
    fn member_path(&mut self, object: Object, offset: usize, form: Option<Form>) -> String {
        let size = object.element.device_size;
        let index = offset / size;
        let is_array = object.count > 1 || form.is_some_and(|form| form != Form::Pointer);
        let (outline, _, _) = self.outline(&object.slice(index..index + 1));
        let index = if is_array { format!("[{index}]") } else { String::new() };
        index + &outline.path_at(offset % size)
    }
}
