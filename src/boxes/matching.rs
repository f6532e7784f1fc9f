//! Greedy matching by falling score, as in COCO's evaluation.
//!
//! A box's partner depends only on the boxes that score at least as much. So the matching of the
//! boxes above any threshold is a part of the matching of all, and one matching serves every λ.
//!
//! Ties in score and in overlap are broken by the coordinates. Breaking them by position would let
//! the order of the rows decide how many objects are found.

use super::Item;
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
    fill_rows(partners, width, width, |rows, partners| {
        let images = items[rows.start * width..rows.end * width].chunks(width);
        for (image, partners) in images.zip(partners.chunks_mut(width)) {
            match_image(image, limit, partners);
        }
        Ok(())
    })
}

fn match_image(image: &[Item], limit: f64, partners: &mut [i64]) {
    partners.fill(NO_PARTNER);
    let objects = ByClass::new(image, Item::is_object);
    let crowds = ByClass::new(image, Item::is_crowd);
    let mut boxes: Vec<usize> = (0..image.len()).filter(|&at| image[at].is_box()).collect();
    boxes.sort_unstable_by(|&first, &second| {
        let (first, second) = (&image[first], &image[second]);
        let by_score = cut_of(second.score).cmp(&cut_of(first.score));
        by_score.then_with(|| first.rectangle.order(second.rectangle))
    });
    for position in boxes {
        let Item {
            rectangle, class, ..
        } = image[position];
        let unmatched = objects.of(class).filter(|&at| partners[at] == NO_PARTNER);
        let iou = |at: usize| rectangle.iou(image[at].rectangle);
        let share = |at: usize| rectangle.share_in(image[at].rectangle);
        if let Some(object) = most_overlapping(unmatched, iou, limit) {
            partners[position] = object as i64;
            partners[object] = position as i64;
        } else if let Some(crowd) = most_overlapping(crowds.of(class), share, limit) {
            partners[position] = crowd as i64;
        }
    }
}

/// The candidate with the highest overlap, if that reaches the limit. Of equals, the last.
fn most_overlapping(
    candidates: impl Iterator<Item = usize>,
    overlap_with: impl Fn(usize) -> f64,
    limit: f64,
) -> Option<usize> {
    let (mut best, mut highest) = (None, limit);
    for candidate in candidates {
        let overlap = overlap_with(candidate);
        if overlap >= highest {
            (best, highest) = (Some(candidate), overlap);
        }
    }
    best
}

/// Some of an image's items, sorted by class and then by their coordinates.
struct ByClass<'a> {
    image: &'a [Item],
    positions: Vec<usize>,
}

impl<'a> ByClass<'a> {
    fn new(image: &'a [Item], is_wanted: fn(&Item) -> bool) -> Self {
        let mut positions: Vec<usize> = (0..image.len()).collect();
        positions.retain(|&at| is_wanted(&image[at]));
        positions.sort_unstable_by(|&first, &second| {
            let (first, second) = (&image[first], &image[second]);
            let by_class = first.class.cmp(&second.class);
            by_class.then_with(|| first.rectangle.order(second.rectangle))
        });
        Self { image, positions }
    }

    fn of(&self, class: i64) -> impl Iterator<Item = usize> {
        let start = self
            .positions
            .partition_point(|&at| self.image[at].class < class);
        let later = self.positions[start..].iter().copied();
        later.take_while(move |&at| self.image[at].class == class)
    }
}
