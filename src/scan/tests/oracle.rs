//! Examples whose losses are worked out in the plainest way.

use crate::simd::InstructionSet;
use fastrand::Rng;

use crate::bounds::{Losses, Test};
use crate::numbers::{Cut, CutRange, Number, Values, cut_of};
use crate::scan::{Block, Request, Rows, Sizes};
use crate::simd::Mask;
use crate::tally::Tally;

pub const TOP: Cut = f64::INFINITY.to_bits() as Cut;
pub const BOTTOM: Cut = -TOP - 1;
pub const EVERYTHING: Request = Request::new(CutRange::new(BOTTOM, TOP));

pub fn instruction_sets() -> [InstructionSet; 3] {
    [
        InstructionSet::new(),
        InstructionSet::baseline(),
        InstructionSet::fallback(),
    ]
}

/// Rows of any lengths, whose steps are the elements that the mask marks with 1.
pub struct Examples<T> {
    pub values: Vec<T>,
    pub mask: Vec<u8>,
    pub offsets: Vec<i64>,
    pub groups: Vec<u32>,
    pub negate: bool,
}

impl<T: Number> Examples<T>
where
    for<'a> Values<'a>: From<&'a [T]>,
{
    /// `value` makes an element from its row and column. About half of the elements are steps,
    /// and the rows take turns in three groups.
    pub fn new(
        rng: &mut Rng,
        widths: &[usize],
        mut value: impl FnMut(&mut Rng, usize, usize) -> T,
    ) -> Self {
        let (mut values, mut offsets) = (Vec::new(), vec![0]);
        for (row, &width) in widths.iter().enumerate() {
            values.extend((0..width).map(|column| value(rng, row, column)));
            offsets.push(values.len() as i64);
        }
        Self {
            mask: values.iter().map(|_| rng.u8(..2)).collect(),
            values,
            offsets,
            groups: (0..widths.len() as u32).map(|row| row % 3).collect(),
            negate: false,
        }
    }

    /// The block has offsets only if the rows' lengths differ.
    pub fn block(&self) -> Block<'_> {
        let count = self.groups.len();
        let width = self.values.len() / count.max(1);
        let is_uniform = (0..=count).all(|row| self.offsets[row] as usize == row * width);
        Block {
            values: self.values[..].into(),
            negate: self.negate,
            rows: match is_uniform {
                true => Rows::Uniform { count, width },
                false => Rows::Ragged {
                    offsets: &self.offsets,
                },
            },
            sizes: Sizes::Equal {
                mask: Some(Mask {
                    bytes: &self.mask,
                    true_byte: Some(1),
                    counts_true: true,
                }),
            },
            groups: Some(&self.groups),
        }
    }

    pub fn level(&self, element: usize) -> f64 {
        let value = self.values[element].widen();
        if self.negate { -value } else { value }
    }

    /// The cuts of each row's steps, for the rows of one group or of all.
    pub fn staircases(&self, group: Option<u32>) -> Staircases {
        let mut rows = Vec::new();
        for (ends, &own_group) in self.offsets.windows(2).zip(&self.groups) {
            let elements = ends[0] as usize..ends[1] as usize;
            let steps = elements.filter(|&element| self.mask[element] == 1);
            let cuts: Vec<Cut> = steps.map(|element| cut_of(self.level(element))).collect();
            if !cuts.is_empty() && group.is_none_or(|group| group == own_group) {
                rows.push(cuts);
            }
        }
        Staircases { rows }
    }
}

pub struct Staircases {
    pub rows: Vec<Vec<Cut>>,
}

impl Staircases {
    pub fn losses(&self, cut: Cut) -> Vec<f64> {
        let missed = |row: &Vec<Cut>| row.iter().filter(|&&step| step > cut).count();
        let loss = |row| missed(row) as f64 / row.len() as f64;
        self.rows.iter().map(loss).collect()
    }

    pub fn tally(&self, cut: Cut) -> Tally {
        self.losses(cut).into_iter().collect()
    }

    pub fn passes(&self, test: &Test, cut: Cut) -> bool {
        let losses = Losses::Tallied(&self.tally(cut));
        test.passes(losses).unwrap()
    }

    /// λ̂ by its definition: down from the safe end, step by step, to the first failure.
    pub fn sweep(&self, test: &Test) -> Option<Cut> {
        let mut cuts = self.rows.concat();
        cuts.extend([BOTTOM, TOP]);
        cuts.sort_unstable();
        let passing = cuts.into_iter().rev();
        passing.take_while(|&cut| self.passes(test, cut)).last()
    }
}
