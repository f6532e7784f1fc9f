//! The passes of a search in groups, where one pass serves every group that has no answer yet.

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Answer, Bracket, MARGINS, Search, Stage};
use crate::error::Result;
use crate::numbers::CutRange;
use crate::scan::group_guess::settles_by_group;
use crate::scan::pacer::Pacer;
use crate::scan::request::Scope;
use crate::scan::window::Window;

/// How far the search of one group has come. Its passes are never guessed again from samples.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) enum Progress {
    Locating { bracket: Bracket, range: CutRange },
    Answered(Answer),
}

impl Progress {
    fn range(&self) -> Option<CutRange> {
        match *self {
            Self::Locating { range, .. } => Some(range),
            Self::Answered(_) => None,
        }
    }

    fn into_answer(self) -> Option<Answer> {
        match self {
            Self::Locating { .. } => None,
            Self::Answered(answer) => Some(answer),
        }
    }
}

/// The smallest range that holds those of all the groups that have no answer yet.
pub(super) fn common_range(groups: &[Progress]) -> Option<CutRange> {
    let join =
        |one: CutRange, other: CutRange| CutRange::new(one.lo.min(other.lo), one.hi.max(other.hi));
    groups.iter().filter_map(Progress::range).reduce(join)
}

/// Each group's range in the next pass. That of a group with an answer has no steps inside.
fn ranges_of(groups: &[Progress], common: CutRange) -> Vec<CutRange> {
    let empty = CutRange::new(common.hi, common.hi);
    groups
        .iter()
        .map(|group| group.range().unwrap_or(empty))
        .collect()
}

impl Search {
    /// The part of the request's range that each group needs. There are none where the examples
    /// are few, as all groups then need the same range, and keeping them open is quicker.
    pub fn group_ranges(&self) -> Vec<CutRange> {
        match (&self.stage, self.request()) {
            (Stage::LocatingInGroups { groups, .. }, Some(request))
                if settles_by_group(self.scope, groups.len()) =>
            {
                ranges_of(groups, request.range)
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn after_pass_in_groups(
        &self,
        window: &Window,
        groups: &[Progress],
        pacer: &mut Pacer,
    ) -> Result<Stage> {
        if window.summary.is_some() {
            // The sample missed some groups, as it may where the data are sorted by group.
            return Ok(Stage::GuessingInGroups {
                groups: groups.len(),
                from_every_batch: true,
            });
        }
        let advance = |group: usize, own: Window, pacer: &mut Pacer| {
            let Progress::Locating { bracket, .. } = groups[group] else {
                return Ok(groups[group].clone());
            };
            Ok(match self.after_pass(&own, bracket, pacer)? {
                Stage::Locating { bracket, range } => Progress::Locating { bracket, range },
                Stage::Answered { mut answers } => Progress::Answered(answers.remove(0)),
                _ => unreachable!("a group has no margins left to guess with"),
            })
        };
        let groups = window.map_groups(&ranges_of(groups, window.range), advance, pacer)?;
        if common_range(&groups).is_some() {
            return Ok(Stage::LocatingInGroups {
                groups,
                max_bytes: usize::MAX,
            });
        }
        let answers = groups
            .into_iter()
            .filter_map(Progress::into_answer)
            .collect();
        Ok(Stage::Answered { answers })
    }
}

impl Stage {
    pub(super) fn locating_in_groups(
        ranges: Vec<CutRange>,
        max_bytes: usize,
        scope: Scope,
    ) -> Self {
        if ranges.is_empty() {
            return Self::Answered {
                answers: Vec::new(),
            };
        }
        let bracket = Bracket {
            range: scope.axis,
            guesses_made: MARGINS.len(),
        };
        let locating = |guess| Progress::Locating {
            bracket,
            range: bracket.part_of(guess),
        };
        let groups = ranges.into_iter().map(locating).collect();
        Self::LocatingInGroups { groups, max_bytes }
    }
}
