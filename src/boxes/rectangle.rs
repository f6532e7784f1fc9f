//! The geometry of one box.

use std::cmp::Ordering;

use bytemuck::{Pod, Zeroable};

use crate::numbers::cut_of;

#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Rectangle {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rectangle {
    fn area(self) -> f64 {
        (self.right - self.left) * (self.bottom - self.top)
    }

    fn shared_area(self, other: Self) -> f64 {
        let width = self.right.min(other.right) - self.left.max(other.left);
        let height = self.bottom.min(other.bottom) - self.top.max(other.top);
        width.max(0.0) * height.max(0.0)
    }

    /// The intersection over the union. It is NaN, which reaches no limit, if neither has an area.
    pub fn iou(self, other: Self) -> f64 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared)
    }

    /// The share of this rectangle's area that lies in the other, or NaN if it has none.
    pub fn share_in(self, other: Self) -> f64 {
        self.shared_area(other) / self.area()
    }

    pub fn contains(self, other: Self) -> bool {
        self.left <= other.left
            && self.top <= other.top
            && other.right <= self.right
            && other.bottom <= self.bottom
    }

    /// Each edge moved outward by `margin` times the width or the height. Rounding is monotone, so
    /// a larger margin never gives a smaller rectangle.
    pub fn grown(self, margin: f64) -> Self {
        // An infinite margin times a side of 0 would be NaN.
        let margin = margin.clamp(f64::MIN, f64::MAX);
        let across = margin * (self.right - self.left);
        let down = margin * (self.bottom - self.top);
        Self {
            left: self.left - across,
            top: self.top - down,
            right: self.right + across,
            bottom: self.bottom + down,
        }
    }

    /// An order that depends on the coordinates alone, to break ties with.
    pub fn order(self, other: Self) -> Ordering {
        let key = |each: Self| [each.left, each.top, each.right, each.bottom].map(cut_of);
        key(self).cmp(&key(other))
    }
}
