//! Turning Fortran order into rows. NumPy's copy reads each cache line once for every row in it.

use crate::prefetch::prefetch;

/// The columns copied together, so that each cache line of the rows is written once.
const TILE: usize = 64;

/// Fills `rows` from all its `columns`, which are equally long. Neither may be empty.
pub fn to_rows<T: Copy + Default>(columns: &[&[T]], rows: &mut [T]) {
    let (width, height) = (columns.len(), rows.len() / columns.len());
    // Columns may be a power of two apart, and would evict each other if they were read in place.
    let mut staged = vec![[T::default(); TILE]; TILE];
    for first in (0..width).step_by(TILE) {
        let tile = first..width.min(first + TILE);
        for top in (0..height).step_by(TILE) {
            let length = TILE.min(height - top);
            for (copy, column) in staged.iter_mut().zip(tile.clone()) {
                let next = match top + TILE < height {
                    true => &columns[column][top + TILE..],
                    false => columns[(column + TILE).min(width - 1)],
                };
                prefetch(next.as_ptr(), TILE + 1);
                match columns[column][top..].first_chunk() {
                    Some(whole) => *copy = *whole,
                    None => copy[..length].copy_from_slice(&columns[column][top..]),
                }
            }
            for row in 0..length {
                let slots = &mut rows[(top + row) * width..][tile.clone()];
                prefetch(slots.as_ptr().wrapping_add(TILE), TILE);
                slots
                    .iter_mut()
                    .zip(&staged)
                    .for_each(|(slot, column)| *slot = column[row]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_become_rows() {
        for (height, width) in [(1, 1), (3, 200), (130, 64), (65, 65)] {
            let columns: Vec<usize> = (0..height * width).collect();
            let mut rows = vec![0; columns.len()];
            super::to_rows(&columns.chunks(height).collect::<Vec<_>>(), &mut rows);
            let expected = (0..rows.len()).map(|index| index % width * height + index / width);
            assert_eq!(rows, expected.collect::<Vec<_>>());
        }
    }
}
