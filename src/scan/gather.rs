//! A pass over the data: dividing it among threads, and keeping it within its memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::block::Block;
use super::faults::first_fault;
use super::reader::Reader;
use super::request::Request;
use super::summary::Summary;
use super::window::Window;
use crate::error::{Checked, Error, Result};
use crate::numbers::CutRange;
use crate::pool::{CHUNK_ELEMENTS, map_batches};
use crate::simd::InstructionSet;

/// A sample's chunks are short, so that it is spread over the data, yet long enough to be read at
/// full speed.
const SAMPLED_CHUNK_ELEMENTS: usize = 1 << 11;
/// A segment is closed once it has this many bytes, so that it stays in a core's cache.
const SEGMENT_BYTES: usize = 1 << 17;

struct Chunk<'a> {
    block: &'a Block<'a>,
    rows: Range<usize>,
}

/// Checks the blocks and makes the window that is asked for.
pub fn gather(instructions: InstructionSet, blocks: &[Block], request: Request) -> Result<Window> {
    gather_in_groups(instructions, blocks, request, &[])
}

/// Like [`gather`], but an example keeps only the steps in its group's range, if there are any
/// `group_ranges`. They lie within that of the request, which must be for every example.
pub fn gather_in_groups(
    instructions: InstructionSet,
    blocks: &[Block],
    request: Request,
    group_ranges: &[CutRange],
) -> Result<Window> {
    if !group_ranges.is_empty() {
        check_groups(blocks, group_ranges.len())?;
    }
    let chunks = chunks_to_read(blocks, request.row_stride);
    let elements = chunks
        .iter()
        .map(|chunk| chunk.block.rows.elements(&chunk.rows).len());
    let bytes_kept = AtomicUsize::new(0);
    let windows = map_batches(&chunks, elements.sum(), |batch| {
        gather_batch(instructions, batch, request, group_ranges, &bytes_kept)
    });
    let windows: Checked<_> = windows.into_iter().collect();
    let windows = windows.map_err(|faulty| faulty.located(first_fault(blocks)))?;
    let mut window = Window::merge(windows, request);
    let precisions = blocks.iter().map(|block| block.values.precision());
    window.precision = precisions.max().unwrap_or(0);
    Ok(window)
}

fn check_groups(blocks: &[Block], count: usize) -> Result<()> {
    let are_known = |groups: &[u32]| {
        groups
            .iter()
            .max()
            .is_none_or(|&last| (last as usize) < count)
    };
    if blocks
        .iter()
        .all(|block| block.groups.is_some_and(are_known))
    {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "each row must be in one of the {count} groups"
    )))
}

fn chunks_to_read<'a>(blocks: &'a [Block], row_stride: usize) -> Vec<Chunk<'a>> {
    let elements = match row_stride {
        1 => CHUNK_ELEMENTS,
        _ => SAMPLED_CHUNK_ELEMENTS,
    };
    let chunks_of = |block: &'a Block| {
        let chunks = block.rows.chunks(elements);
        chunks.map(move |rows| Chunk { block, rows })
    };
    blocks
        .iter()
        .flat_map(chunks_of)
        .step_by(row_stride)
        .collect()
}

/// `bytes_kept` counts the segments of all threads, so that they keep to the limit together.
fn gather_batch(
    instructions: InstructionSet,
    chunks: &[Chunk],
    request: Request,
    group_ranges: &[CutRange],
    bytes_kept: &AtomicUsize,
) -> Checked<Window> {
    let examples = chunks.iter().map(|chunk| chunk.rows.len()).sum();
    let mut reader = Reader::new(instructions, request, group_ranges, examples);
    let (mut segments, mut summaries) = (Vec::new(), Vec::new());
    for (index, chunk) in chunks.iter().enumerate() {
        reader.read(chunk.block, chunk.rows.clone())?;
        if reader.open_bytes() >= SEGMENT_BYTES || index + 1 == chunks.len() {
            let segment = Arc::new(reader.take_segment());
            if bytes_kept.fetch_add(segment.bytes(), Ordering::Relaxed) > request.max_bytes {
                summaries.push(Summary::of(&[segment], request.range));
            } else {
                segments.push(segment);
            }
        }
    }
    Ok(Window {
        segments,
        summary: (!summaries.is_empty()).then(|| Summary::union(&summaries)),
        ..reader.into_settled()
    })
}
