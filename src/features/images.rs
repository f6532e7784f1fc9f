//! The features of a pixel among its neighbours, in an image or a volume.

use super::Base;
use super::math::{higher, ln};

/// The score as log-odds and as a chance; both of those for each blur; the log-odds of the image's
/// mean chance, and its highest chance; and the squared distance from the image's centre.
pub const FEATURES: usize = 2 + 2 * RADII.len() + 3;

/// Each blur is the mean within this radius of the blur before, along every axis in turn.
const RADII: [usize; 4] = [2, 6, 18, 54];
/// Chances are blurred as integers with this value for 1, so that a running sum is exact. A blank
/// region then stays 0, and the faintest trace of a far object still shows.
const ONE: f32 = (1 << 22) as f32;

#[derive(Default)]
pub struct Scratch {
    blurred: Vec<i32>,
    spare: Vec<i32>,
    plane: Vec<f32>,
    sums: Vec<i32>,
    shares: Vec<f32>,
    from_centre: Vec<f32>,
}

impl Scratch {
    /// Emits the planes that follow the two of the base.
    #[inline(always)]
    pub(super) fn emit_planes(
        &mut self,
        base: &Base,
        sides: &[usize],
        mut emit: impl FnMut(&[f32]),
    ) {
        let count = base.chances.len();
        self.blurred.resize(count, 0);
        self.spare.resize(count, 0);
        self.plane.resize(count, 0.0);
        let chances = base.chances.iter().zip(&base.present);
        for (blurred, (chance, present)) in self.blurred.iter_mut().zip(chances) {
            *blurred = whole(chance * present * ONE);
        }
        let total: i64 = self.blurred.iter().map(|&value| i64::from(value)).sum();
        let highest = self.blurred.iter().fold(0, |most, &value| most.max(value));

        for radius in RADII {
            let mut inner = count;
            for &side in sides {
                inner /= side;
                self.blur(side, inner, radius);
            }
            for (slot, &value) in self.plane.iter_mut().zip(&self.blurred) {
                *slot = log_odds(value as f32);
            }
            emit(&self.plane);
            for (slot, &value) in self.plane.iter_mut().zip(&self.blurred) {
                *slot = value as f32 / ONE;
            }
            emit(&self.plane);
        }
        for constant in [log_odds(total as f32 / count as f32), highest as f32 / ONE] {
            self.plane.fill(constant);
            emit(&self.plane);
        }
        if self.from_centre.is_empty() {
            self.from_centre = squared_distances(sides);
        }
        emit(&self.from_centre);
    }

    /// Blurs along an axis of this `side`, whose neighbours are `inner` elements apart.
    #[inline(always)]
    fn blur(&mut self, side: usize, inner: usize, radius: usize) {
        let window = |at: usize| at.saturating_sub(radius)..side.min(at + radius + 1);
        self.shares.clear();
        self.shares
            .extend((0..side).map(|at| 1.0 / window(at).len() as f32));
        let slabs = self.blurred.chunks(side * inner);
        for (source, target) in slabs.zip(self.spare.chunks_mut(side * inner)) {
            if inner == 1 {
                blur_line(source, target, radius, &self.shares, &mut self.sums);
            } else {
                blur_lines(source, target, radius, &self.shares, &mut self.sums);
            }
        }
        std::mem::swap(&mut self.blurred, &mut self.spare);
    }
}

/// Along the last axis, where a window's sum is the difference of two running totals.
#[inline(always)]
fn blur_line(line: &[i32], target: &mut [i32], radius: usize, shares: &[f32], sums: &mut Vec<i32>) {
    // The totals are padded on both sides, so that a window may reach past the ends. They may
    // wrap round, which leaves their differences right.
    let width = 2 * radius + 1;
    sums.resize(line.len() + width, 0);
    sums[..=radius].fill(0);
    let mut total = 0_i32;
    for (sum, &value) in sums[radius + 1..].iter_mut().zip(line) {
        total = total.wrapping_add(value);
        *sum = total;
    }
    sums[radius + 1 + line.len()..].fill(total);
    let windows = sums.iter().zip(&sums[width..]);
    for ((slot, share), (&before, &after)) in target.iter_mut().zip(shares).zip(windows) {
        *slot = whole(after.wrapping_sub(before) as f32 * share);
    }
}

/// Along any other axis, where whole lines enter and leave the window side by side.
#[inline(always)]
fn blur_lines(
    slab: &[i32],
    target: &mut [i32],
    radius: usize,
    shares: &[f32],
    sums: &mut Vec<i32>,
) {
    let (side, inner) = (shares.len(), slab.len() / shares.len());
    sums.clear();
    sums.resize(inner, 0);
    let add = {
        #[inline(always)]
        |sums: &mut [i32], line: usize, sign: i32| {
            for (sum, &value) in sums.iter_mut().zip(&slab[line * inner..]) {
                *sum += sign * value;
            }
        }
    };
    for line in 0..radius.min(side) {
        add(sums, line, 1);
    }
    for (at, (target, share)) in target.chunks_mut(inner).zip(shares).enumerate() {
        if at + radius < side {
            add(sums, at + radius, 1);
        }
        if at > radius {
            add(sums, at - radius - 1, -1);
        }
        for (slot, &sum) in target.iter_mut().zip(sums.iter()) {
            *slot = whole(sum as f32 * share);
        }
    }
}

/// Rounds a value from 0 to `ONE`. A cast would check its range, and not be vectorised.
#[inline(always)]
fn whole(value: f32) -> i32 {
    let offset = 2.0 * ONE;
    ((value + offset).to_bits() - offset.to_bits()) as i32
}

#[inline(always)]
fn log_odds(blurred: f32) -> f32 {
    ln((blurred + 1.0) / (higher(ONE - blurred, 0.0) + 1.0))
}

/// Each side counts as 1 long.
fn squared_distances(sides: &[usize]) -> Vec<f32> {
    sides.iter().fold(vec![0.0], |outer, &side| {
        let along = move |at: usize| ((at as f32 + 0.5) / side as f32 - 0.5).powi(2);
        let extended = |&so_far: &f32| (0..side).map(move |at| so_far + along(at));
        outer.iter().flat_map(extended).collect()
    })
}
