//! Turning Fortran order into rows. NumPy's copy reads each cache line once for every row in it.

use crate::simd::prefetch;

/// The side of the square that is copied at a time. Even for bytes it spans a cache line each way,
/// so each line is read or written once.
const TILE: usize = 64;

/// Fills `rows` from all its `columns`, which are equally long. Neither may be empty.
pub fn to_rows<T: Copy + Default>(columns: &[&[T]], rows: &mut [T]) {
    let (width, height) = (columns.len(), rows.len() / columns.len());
    // Columns may be a power of two apart, and would evict each other if they were read in place.
    let mut tile = vec![[T::default(); TILE]; TILE];
    for left in (0..width).step_by(TILE) {
        let tile_columns = left..width.min(left + TILE);
        for top in (0..height).step_by(TILE) {
            let tile_height = TILE.min(height - top);
            for (copy, column) in tile.iter_mut().zip(tile_columns.clone()) {
                let in_next_tile = match top + TILE < height {
                    true => &columns[column][top + TILE..],
                    false => columns[(column + TILE).min(width - 1)],
                };
                // One more element covers the last cache line of a column that is not aligned.
                prefetch(in_next_tile.as_ptr(), TILE + 1);
                // A copy of a fixed length needs no call.
                match columns[column][top..].first_chunk() {
                    Some(full) => *copy = *full,
                    None => copy[..tile_height].copy_from_slice(&columns[column][top..]),
                }
            }
            for row in 0..tile_height {
                let slots = &mut rows[(top + row) * width..][tile_columns.clone()];
                prefetch(slots.as_ptr().wrapping_add(TILE), TILE);
                for (slot, column) in slots.iter_mut().zip(&tile) {
                    *slot = column[row];
                }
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
