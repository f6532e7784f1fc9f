//! Which objects lie wholly inside a box of their class, once the boxes have been grown.

use super::{ITEM_COST, Item, Rectangle};
use crate::error::Result;
use crate::numbers::{cut_of, value_of};
use crate::pool::fill_rows;

/// The margin of a box that is not kept.
const LEFT_OUT: f64 = f64::NEG_INFINITY;

/// For each object, the lowest of the `levels` of the boxes that contain it once they are grown by
/// their `margins`. It is ∞ if none does, and for the other items.
pub fn covering_levels(
    items: &[Item],
    width: usize,
    margins: &[f64],
    levels: &[f64],
    lowest: &mut [f64],
) -> Result<()> {
    fold_boxes(items, width, lowest, |lowest, object, at| {
        let is_lower = margins[at] > LEFT_OUT && levels[at] < lowest;
        if is_lower && items[at].rectangle.grown(margins[at]).contains(object) {
            levels[at]
        } else {
            lowest
        }
    })
}

/// For each object, the smallest margin at which a kept box contains it. It is ∞ if there is none,
/// and for the other items.
pub fn covering_margins(
    items: &[Item],
    width: usize,
    is_kept: &[u8],
    smallest: &mut [f64],
) -> Result<()> {
    fold_boxes(items, width, smallest, |smallest, object, at| {
        let (rectangle, enough) = (items[at].rectangle, smallest.min(f64::MAX));
        if is_kept[at] != 0 && rectangle.grown(enough).contains(object) {
            smallest_margin(rectangle, object, enough)
        } else {
            smallest
        }
    })
}

/// The smallest float at which the grown rectangle contains the object, given one that is `enough`.
///
/// Dividing the gap by the side would round otherwise than growing does. The object that sets λ̂
/// could then stick out of its box at λ̂.
fn smallest_margin(rectangle: Rectangle, object: Rectangle, enough: f64) -> f64 {
    let (mut too_small, mut enough) = (cut_of(LEFT_OUT), cut_of(enough));
    while too_small + 1 < enough {
        let middle = too_small.midpoint(enough);
        if rectangle.grown(value_of(middle)).contains(object) {
            enough = middle;
        } else {
            too_small = middle;
        }
    }
    value_of(enough)
}

/// Gives each object the result of `step` on the boxes of its image and class in turn, from ∞ on.
/// `step` gets the result so far, the object, and the box's position among all the items.
fn fold_boxes(
    items: &[Item],
    width: usize,
    results: &mut [f64],
    step: impl Fn(f64, Rectangle, usize) -> f64 + Sync,
) -> Result<()> {
    fill_rows(results, width, width * ITEM_COST, |rows, results| {
        for (row, results) in rows.zip(results.chunks_mut(width)) {
            let image = row * width..(row + 1) * width;
            for (item, result) in items[image.clone()].iter().zip(results) {
                *result = f64::INFINITY;
                if item.is_object() {
                    let may_cover =
                        |&at: &usize| items[at].is_box() && items[at].class == item.class;
                    for at in image.clone().filter(may_cover) {
                        *result = step(*result, item.rectangle, at);
                    }
                }
            }
        }
        Ok(())
    })
}
