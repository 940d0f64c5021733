//! What each call does to the model.

use std::ops::Range;

use deepmap::{Count, Counts, Entering, Leaving, Release};

use super::{relink::Purpose, *};

impl Model {
    /// All that a call may lead to. There is one outcome, unless a block changes hands: what its samples say then is the
    /// subject of [`crate::reuse`], and here it may turn out moved, new or ambiguous.
    pub fn outcomes(&self, verb: &Verb) -> Vec<(Result<(), Refusal>, Self)> {
        let (mut outcomes, mut questions, mut answers) = (Vec::new(), 0, 0);
        while answers < 1 << questions {
            let mut after = Self { answers, questions: 0, ..self.clone() };
            let result = after.call(verb);
            (questions, answers) = (questions.max(after.questions), answers + 1);
            outcomes.push((result, after));
        }
        if questions > 0 && !matches!(verb, Verb::Exit(..)) {
            outcomes.push((Err(Refusal::AmbiguousReuse), self.clone()));
        }
        outcomes
    }

    /// The answer to a question that is left open.
    pub(super) fn either(&mut self) -> bool {
        self.questions += 1;
        self.answers >> (self.questions - 1) & 1 == 1
    }

    /// Rule 10: a refused call changes nothing, but the end of a scope always drops its count.
    fn call(&mut self, verb: &Verb) -> Result<(), Refusal> {
        let before = self.clone();
        let result = match *verb {
            Verb::Enter(ref root, entering, count) => self.enter(root, entering, count),
            Verb::Exit(ref root, leaving, release) => self.exit(root, leaving, release),
            Verb::Update(direction, ref part) => self.update(direction, part),
            Verb::Attach(_) | Verb::Detach(..) => self.attach_or_detach(verb),
        };
        if result.is_err() {
            *self = Self { questions: self.questions, ..before };
            self.fail(verb);
        }
        self.end_stranded_trades();
        result
    }

    /// What a call does even though it fails. Returns whether that is anything.
    pub fn fail(&mut self, verb: &Verb) -> bool {
        let Verb::Exit(root, _, release @ (Release::One(Count::Structured) | Release::PresentRegion)) = verb else {
            return false;
        };
        _ = self.exit(root, Leaving::Delete, *release);
        self.end_stranded_trades();
        true
    }

    fn end_stranded_trades(&mut self) {
        let mut trades = self.trades.clone();
        trades.end_stranded(|kept| self.dead(|id| kept.contains(&id)));
        self.trades = trades;
        self.sweep();
    }

    fn enter(&mut self, root: &Range<usize>, entering: Entering, count: Count) -> Result<(), Refusal> {
        let only_counts = |id: Id| self.blocks[&id].counts != Counts::default();
        if entering != Entering::Present && !self.holder(root).is_some_and(only_counts) {
            self.relink(root, POINTERS, if entering == Entering::Copyin { Purpose::Copyin } else { Purpose::Create })?;
        }
        let block = self.block(self.require(root)?);
        match count {
            Count::Structured => block.counts.structured += 1,
            Count::Dynamic => block.counts.dynamic += 1,
        }
        if block.range == *root {
            *(if (entering, count) == (Entering::Present, Count::Structured) {
                &mut block.present
            } else {
                &mut block.writers
            }) += 1;
        }
        self.sweep();
        Ok(())
    }

    fn exit(&mut self, root: &Range<usize>, leaving: Leaving, release: Release) -> Result<(), Refusal> {
        let Some(id) = self.find(root)? else {
            return if leaving == Leaving::Copyout && self.has_taken_over(root) { Err(Refusal::Moved) } else { Ok(()) };
        };
        let Block { counts, writers, present, range, .. } = self.block(id);
        let before = counts.structured + counts.dynamic;
        match release {
            Release::One(Count::Structured) | Release::PresentRegion => {
                counts.structured = counts.structured.saturating_sub(1)
            }
            Release::One(Count::Dynamic) => counts.dynamic = counts.dynamic.saturating_sub(1),
            Release::Finalize => counts.dynamic = 0,
        }
        let left = counts.structured + counts.dynamic;
        if left == before {
            return Ok(());
        }
        if range == root && release == Release::PresentRegion {
            *present = present.saturating_sub(1);
        } else if range == root {
            *writers = writers.saturating_sub(before - left);
        }
        *present = counts.structured.min(*present);
        *writers = (left - *present).min(*writers);
        if leaving == Leaving::Copyout {
            let written = self.written();
            self.download(self.reach(root, |object| self.holder(object).is_some_and(|id| !written.contains(&id))))?;
        }
        self.sweep();
        Ok(())
    }

    /// Rule 1: whether an absent root has taken over what a mapped object links to, or is a copy of that object.
    fn has_taken_over(&mut self, root: &Range<usize>) -> bool {
        let links = self.host_links(root);
        links.values().any(|target| {
            let Some(id) = self.holder(target).filter(|id| self.blocks[id].counts == Counts::default()) else {
                return false;
            };
            let cursor = self.pointee(root.start + CURSOR);
            let is_original = |(holder, _): &LinkId| {
                let old = &self.blocks[holder];
                let current = old.links.iter().filter(|(_, (id, _))| !self.blocks[id].is_orphan);
                (old.counts != Counts::default() && old.cursor == cursor && old.links.len() == links.len())
                    && current.map(|(word, (_, range))| (word, range)).eq(&links)
            };
            let holders = self.links_to(id);
            let originals = holders.iter().filter(|link| is_original(link)).count();
            let is_let_go = !holders.is_empty() && !self.is_held(id, |_| false, None);
            // Only one of several holders need be compared.
            is_let_go || (originals > 0 && (originals == holders.len() || self.either()))
        })
    }

    /// Rule 8: a range that is nothing but pointers and lengths moves nothing, so the host must not have changed them.
    fn verify_idle(&self, range: &Range<usize>) -> Result<(), Refusal> {
        let block = &self.blocks[&self.require(range)?];
        let is_current = |place: usize| match role(place) {
            LENGTH => self.host[place] == block.links.get(&DATA).map_or(0, |(_, array)| array.len()),
            CURSOR => self.pointee(place) == block.cursor,
            word => self.pointee(place) == block.links.get(&word).map(|(_, target)| target.start),
        };
        let is_idle = range.clone().all(|place| (NEXT..=CURSOR).contains(&role(place)));
        if is_idle && !range.clone().all(is_current) { Err(Refusal::Unsent) } else { Ok(()) }
    }

    fn update(&mut self, direction: Direction, part: &Part) -> Result<(), Refusal> {
        let copied = match *part {
            Part::Flat(ref range) => self.verify_idle(range).map(|()| range.clone())?,
            Part::Shallow(start) => self.verify(&node(start), POINTERS).map(|()| node(start))?,
            Part::Value(start) => self.require(&node(start)).map(|_| start..start + 1)?,
            Part::Slice(start) => {
                let first = self.pointee(start + DATA).ok_or(Refusal::InvalidArgument)?;
                self.verify(&node(start), &[DATA]).map(|()| first..first + 1)?
            }
            Part::Graph(start) if direction == Direction::Down => {
                self.require(&node(start))?;
                return self.download(self.reach(&node(start), |object| self.holder(object).is_some()));
            }
            Part::Member(start, word) if direction == Direction::Down => {
                self.verify(&node(start), &[word])?;
                return self.download(self.below(&node(start), &[word]));
            }
            Part::Graph(start) | Part::Member(start, _) | Part::Links(start) | Part::LinksDiscarding(start) => {
                self.require(&node(start))?;
                let words = if let Part::Member(_, word) = part { std::slice::from_ref(word) } else { POINTERS };
                let purpose = match part {
                    Part::Links(_) => Purpose::Links,
                    Part::LinksDiscarding(_) => Purpose::LinksDiscarding,
                    _ => Purpose::Update,
                };
                self.relink(&node(start), words, purpose)?;
                let sent = match part {
                    Part::Graph(_) => self.reach(&node(start), |_| true),
                    Part::Member(..) => self.below(&node(start), words),
                    _ => Vec::new(),
                };
                sent.iter().for_each(|object| self.copy(direction, object));
                self.sweep();
                return Ok(());
            }
        };
        self.copy(direction, &copied);
        Ok(())
    }

    fn attach_or_detach(&mut self, verb: &Verb) -> Result<(), Refusal> {
        let (Verb::Attach(word) | Verb::Detach(word, _)) = *verb else { unreachable!() };
        let Some(id) = self.find(&(word..word + 1))? else { return Ok(()) };
        let target = self.pointee(word).and_then(|place| self.deviceptr(place));
        self.block(id).attachment = match (verb, self.blocks[&id].attachment) {
            (Verb::Attach(_), None) => target.map(|value| (value, 1)),
            (Verb::Attach(_), Some((value, count))) if Some(value) == target => Some((value, count + 1)),
            (Verb::Attach(_), Some(_)) => Some((target.unwrap_or(0), 1)),
            (Verb::Detach(_, Release::One(_) | Release::PresentRegion), Some((value, count @ 2..))) => {
                Some((value, count - 1))
            }
            (_, Some(_)) => {
                self.copy(Direction::Up, &(word..word + 1));
                None
            }
            (_, None) => None,
        };
        Ok(())
    }
}
