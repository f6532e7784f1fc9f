//! Greedy matching by falling score, as in COCO's evaluation.
//!
//! A box's partner depends only on the boxes that score at least as much. So the matching of the
//! boxes above any threshold is a part of the matching of all, and one matching serves every λ.
//!
//! Ties in score and in overlap are broken by the coordinates. Breaking them by position would let
//! the order of the rows decide how many objects are found.

use super::{ITEM_COST, Item, Rectangle};
use crate::error::Result;
use crate::numbers::cut_of;
use crate::pool::fill_rows;

/// The partner of an item that has none.
const NO_PARTNER: i64 = -1;

/// Rounding can leave the IoU of two equal rectangles this far below 1.
const HIGHEST_LIMIT: f64 = 1.0 - 1e-10;

/// For images of `width` items each, the position within its image of each item's partner.
///
/// A box and its object are each other's partners. A box that has no object has a crowd region of
/// its class, if the share `iou` of the box lies in one. A crowd region has no partner itself.
pub fn match_boxes(items: &[Item], width: usize, iou: f64, partners: &mut [i64]) -> Result<()> {
    let limit = iou.min(HIGHEST_LIMIT);
    fill_rows(partners, width, width * ITEM_COST, |rows, partners| {
        let images = items[rows.start * width..rows.end * width].chunks(width);
        for (image, partners) in images.zip(partners.chunks_mut(width)) {
            match_image(image, limit, partners);
        }
        Ok(())
    })
}

fn match_image(image: &[Item], limit: f64, partners: &mut [i64]) {
    partners.fill(NO_PARTNER);
    let objects = targets(image, Item::is_object);
    let boxes = (0..image.len()).filter(|&at| image[at].is_box());

    // Most boxes reach no object at all, and so need not be sorted.
    let reaches_object = |&at: &usize| {
        let overlaps = of_class(&objects, image[at].class)
            .iter()
            .map(|object| image[at].rectangle.iou(object.rectangle));
        overlaps.fold(0.0, f64::max) >= limit
    };
    let mut rivals: Vec<usize> = boxes.clone().filter(reaches_object).collect();
    rivals.sort_unstable_by(|&first, &second| {
        let (first, second) = (&image[first], &image[second]);
        let by_score = cut_of(second.score).cmp(&cut_of(first.score));
        by_score.then_with(|| first.rectangle.order(second.rectangle))
    });
    for position in rivals {
        let item = &image[position];
        let unmatched = of_class(&objects, item.class)
            .iter()
            .filter(|object| partners[object.position] == NO_PARTNER);
        if let Some(object) = most_overlapping(unmatched, |to| item.rectangle.iou(to), limit) {
            partners[position] = object as i64;
            partners[object] = position as i64;
        }
    }

    let crowds = targets(image, Item::is_crowd);
    if crowds.is_empty() {
        return;
    }
    for position in boxes {
        let item = &image[position];
        if partners[position] == NO_PARTNER {
            let candidates = of_class(&crowds, item.class).iter();
            let crowd = most_overlapping(candidates, |to| item.rectangle.share_in(to), limit);
            partners[position] = crowd.map_or(NO_PARTNER, |at| at as i64);
        }
    }
}

/// An object or a crowd region.
struct TrueBox {
    class: i64,
    rectangle: Rectangle,
    position: usize,
}

/// Some of an image's items, sorted by class and then by their coordinates.
fn targets(image: &[Item], is_wanted: fn(&Item) -> bool) -> Vec<TrueBox> {
    let wanted = image.iter().enumerate().filter(|(_, item)| is_wanted(item));
    let mut targets: Vec<TrueBox> = wanted
        .map(|(position, item)| TrueBox {
            class: item.class,
            rectangle: item.rectangle,
            position,
        })
        .collect();
    targets.sort_unstable_by(|first, second| {
        let by_class = first.class.cmp(&second.class);
        by_class.then_with(|| first.rectangle.order(second.rectangle))
    });
    targets
}

fn of_class(targets: &[TrueBox], class: i64) -> &[TrueBox] {
    let start = targets.partition_point(|target| target.class < class);
    let end = targets.partition_point(|target| target.class <= class);
    &targets[start..end]
}

/// The position of the candidate with the highest overlap, if that reaches the limit. Of equals,
/// it is the last.
fn most_overlapping<'a>(
    candidates: impl Iterator<Item = &'a TrueBox>,
    overlap_with: impl Fn(Rectangle) -> f64,
    limit: f64,
) -> Option<usize> {
    let (mut best, mut highest) = (None, limit);
    for candidate in candidates {
        let overlap = overlap_with(candidate.rectangle);
        if overlap >= highest {
            (best, highest) = (Some(candidate.position), overlap);
        }
    }
    best
}
