//! Turning Fortran order into rows. NumPy's copy reads each cache line once for every row in it.

use crate::prefetch::prefetch;

/// The columns copied together, so that each cache line of the rows is written once.
const TILE: usize = 64;

/// Fills `rows` from all its `columns`, which are equally long and not empty.
pub fn to_rows<'a, T: Copy + Default + 'a>(
    mut columns: impl Iterator<Item = &'a [T]>,
    rows: &mut [T],
) {
    // Columns may be a power of two apart, and would evict each other if they were read in place.
    let mut staged = vec![[T::default(); TILE]; TILE];
    let mut next_tile = || {
        let tile: Vec<_> = columns.by_ref().take(TILE).collect();
        tile.iter()
            .for_each(|column| prefetch(column.as_ptr(), column.len().min(TILE) + 1));
        tile
    };
    let (mut tile, mut first) = (next_tile(), 0);
    while let Some(height) = tile.first().map(|column| column.len()) {
        let (following, width) = (next_tile(), rows.len() / height);
        for top in (0..height).step_by(TILE) {
            let length = TILE.min(height - top);
            for (copy, column) in staged.iter_mut().zip(&tile) {
                if top + TILE < height {
                    prefetch(column.as_ptr().wrapping_add(top + 2 * TILE), TILE);
                }
                copy[..length].copy_from_slice(&column[top..top + length]);
            }
            for row in 0..length {
                let slots = &mut rows[(top + row) * width + first..][..tile.len()];
                slots
                    .iter_mut()
                    .zip(&staged)
                    .for_each(|(slot, column)| *slot = column[row]);
            }
        }
        (tile, first) = (following, first + TILE);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_become_rows() {
        for (height, width) in [(1, 1), (3, 200), (130, 64), (65, 65)] {
            let columns: Vec<usize> = (0..height * width).collect();
            let mut rows = vec![0; columns.len()];
            super::to_rows(columns.chunks(height), &mut rows);
            let expected = (0..rows.len()).map(|index| index % width * height + index / width);
            assert_eq!(rows, expected.collect::<Vec<_>>());
        }
    }
}
