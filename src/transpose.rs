//! Turning Fortran order into rows. NumPy's copy reads each cache line once for every row in it.

/// The columns copied together, so that each cache line of the rows is written once.
const TILE: usize = 64;

/// Fills `rows` from all its `columns`, which are equally long.
pub fn to_rows<'a, T: Copy + 'a>(mut columns: impl Iterator<Item = &'a [T]>, rows: &mut [T]) {
    let (mut tile, mut staged) = (Vec::with_capacity(TILE), Vec::new());
    for first in (0..).step_by(TILE) {
        tile.clear();
        tile.extend(columns.by_ref().take(TILE));
        let Some(filler) = tile.first().and_then(|column: &&[T]| column.first()) else {
            return;
        };
        let (height, count) = (tile[0].len(), tile.len());
        let width = rows.len() / height;
        staged.resize(TILE, [*filler; TILE]);
        for top in (0..height).step_by(TILE) {
            // Columns may be a power of two apart, and would then evict each other.
            let length = TILE.min(height - top);
            for (copy, column) in staged.iter_mut().zip(&tile) {
                copy[..length].copy_from_slice(&column[top..top + length]);
            }
            for row in 0..length {
                let slots = &mut rows[(top + row) * width + first..][..count];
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
            super::to_rows(columns.chunks(height), &mut rows);
            let expected = (0..rows.len()).map(|index| index % width * height + index / width);
            assert_eq!(rows, expected.collect::<Vec<_>>());
        }
    }
}
