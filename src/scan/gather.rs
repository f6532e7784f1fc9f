//! The one pass over the data: check it, fold the steps outside a window, keep those inside.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use borsh::{BorshDeserialize, BorshSerialize};
use fearless_simd::{Level, Simd, dispatch};

use super::bits::Bits;
use super::faults::first_fault;
use super::kernel::{beyond, compare};
use super::number::{Key, Number, Values, key};
use super::part::{Part, Row};
use super::steps::{Mask, Rows, Sizes, Steps, WHOLE};
use super::window::{Spill, Window};
use crate::error::{Checked, Result};
use crate::pool::{TASK, share};
use crate::tally::Counter;
use crate::with_values;

/// A sample takes stretches of about this many elements: long enough to read at full speed.
const STRETCH: usize = 1 << 11;

#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Request {
    /// The steps with keys in `(lo, hi]` are kept.
    pub lo: Key,
    pub hi: Key,
    /// Read one stretch of rows in so many.
    pub stride: usize,
    /// Read one stretch in so many of each long row, where its steps are of equal size.
    pub thin: usize,
    /// Keep rows that have no step in the window apart too, in order.
    pub all_rows: bool,
    pub max_bytes: usize,
}

impl Request {
    /// Asks for all the steps in `(lo, hi]`, with no sampling and no limit on memory.
    pub const fn new(lo: Key, hi: Key) -> Self {
        Self {
            lo,
            hi,
            stride: 1,
            thin: 1,
            all_rows: false,
            max_bytes: usize::MAX,
        }
    }

    pub fn is_sample(self) -> bool {
        self.stride > 1 || self.thin > 1
    }
}

pub fn gather(level: Level, blocks: &[Steps], request: Request) -> Result<Window> {
    let run = if request.stride > 1 { STRETCH } else { TASK };
    let tasks = blocks
        .iter()
        .flat_map(|steps| steps.rows.runs(run).map(move |rows| (steps, rows)));
    let mut tasks: Vec<_> = tasks.step_by(request.stride.max(1)).collect();
    let size: usize = tasks
        .iter()
        .map(|(steps, rows)| steps.rows.elements(rows).len())
        .sum();
    let precision = blocks
        .iter()
        .map(|steps| steps.values.precision())
        .max()
        .unwrap_or(0);
    let held = AtomicUsize::new(0);
    let windows = share(&mut tasks, size, |tasks| {
        let mut worker = Worker::new(level, request, tasks.iter().map(|task| task.1.len()).sum());
        let (mut parts, mut spills) = (Vec::new(), Vec::new());
        for (index, (steps, rows)) in tasks.iter().enumerate() {
            worker.read(steps, rows.clone())?;
            if worker.part.bytes() >= 4 * TASK || index + 1 == tasks.len() {
                // A copy is exactly as large as it must be, and the buffers stay warm.
                let part = Arc::new(worker.part.clone());
                worker.part.clear();
                if held.fetch_add(part.bytes(), Ordering::Relaxed) > request.max_bytes {
                    spills.push(Spill::of(&[part], request.lo, request.hi));
                } else {
                    parts.push(part);
                }
            }
        }
        let spill = (!spills.is_empty()).then(|| Spill::union(&spills));
        let settled = worker.settled.finish();
        Ok(Window {
            precision,
            settled,
            parts,
            spill,
            ..Window::empty(request.lo, request.hi)
        })
    });
    let windows: Checked<_> = windows.into_iter().collect();
    let windows = windows.map_err(|faulty| faulty.located(first_fault(blocks)))?;
    Ok(Window::merge(windows, request))
}

struct Worker {
    level: Level,
    request: Request,
    /// Which elements are steps, which of those are missed throughout, and which are kept.
    marks: Bits,
    above: Bits,
    inside: Bits,
    settled: Counter,
    part: Part,
}

impl Worker {
    fn new(level: Level, request: Request, rows: usize) -> Self {
        let (marks, above, inside, part) = Default::default();
        let settled = Counter::for_about(rows);
        Self {
            level,
            request,
            marks,
            above,
            inside,
            settled,
            part,
        }
    }

    fn read(&mut self, steps: &Steps, rows: Range<usize>) -> Checked {
        let elements = steps.rows.elements(&rows);
        if let Sizes::Equal(mask) = steps.sizes
            && self.request.thin > 1
            && rows.len() == 1
        {
            let thin = self.request.thin;
            let bytes = mask.map(|mask| thinned(&mask.bytes[elements.clone()], thin));
            let mask = mask
                .zip(bytes.as_deref())
                .map(|(mask, bytes)| Mask { bytes, ..mask });
            return with_values!(steps.values.slice(elements), values => {
                let values = thinned(values, thin);
                let rows = Rows::Uniform { count: 1, width: values.len() };
                let values = Values::from(&values[..]);
                self.read_all(&Steps { values, rows, sizes: Sizes::Equal(mask), groups: None, ..*steps }, 0..1)
            });
        }
        self.read_all(steps, rows)
    }

    fn read_all(&mut self, steps: &Steps, rows: Range<usize>) -> Checked {
        let elements = steps.rows.elements(&rows);
        dispatch!(self.level, simd => steps.mark(simd, elements.clone(), &mut self.marks))?;
        with_values!(steps.values.slice(elements), values => {
            dispatch!(self.level, simd => self.classify(simd, values, steps.flip))?;
            dispatch!(self.level, _ => match steps.sizes {
                Sizes::Equal(_) => {
                    self.fold_equal(steps, rows, values);
                    Ok(())
                }
                Sizes::Given { .. } => self.fold_given(steps, rows, values),
            })
        })
    }

    #[inline(always)]
    fn classify<S: Simd, T: Number>(&mut self, simd: S, values: &[T], flip: bool) -> Checked {
        let ends = [
            beyond::<T>(self.request.lo, flip),
            beyond::<T>(self.request.hi, flip),
        ];
        let (mut above, mut inside) = (
            self.above.writer(values.len()),
            self.inside.writer(values.len()),
        );
        let mut index = 0;
        compare(
            simd,
            values,
            ends,
            #[inline(always)]
            |[past_lo, past_hi]| {
                let marks = self.marks.word(index);
                above.push(marks & past_hi);
                inside.push(marks & past_lo & !past_hi);
                index += 1;
            },
        )
    }

    #[inline(always)]
    fn fold_equal<T: Number>(&mut self, steps: &Steps, rows: Range<usize>, values: &[T]) {
        let Self {
            request,
            marks,
            above,
            inside,
            settled,
            part,
            ..
        } = self;
        let (length, origin) = (values.len(), steps.rows.start(rows.start));
        // In a window of one key, a row's steps merge into one, however many are tied.
        let tied = request.lo + 1 == request.hi;
        let mut end = part.keys.len();
        if !tied {
            part.push_keys(
                inside.rank(length),
                #[inline(always)]
                |slots| {
                    let mut slots = slots.iter_mut();
                    inside.for_each_one(
                        0..length,
                        #[inline(always)]
                        |position| {
                            if let Some(slot) = slots.next() {
                                *slot = step_key(values[position], steps.flip);
                            }
                        },
                    );
                },
            );
        }
        if matches!(steps.rows, Rows::Uniform { width: 1, .. }) && !request.all_rows {
            // Every row that is not kept has a loss of 0 or 1, so counting bits will do.
            let (missed, kept) = (above.rank(length), inside.rank(length));
            settled.add(1.0, missed as u64);
            settled.add(0.0, (marks.rank(length) - missed - kept) as u64);
            if tied {
                part.keys.resize(end + kept, request.hi);
                part.sizes.resize(end + kept, 1);
            }
            part.rows.extend((end + 1..=end + kept).map(|end| Row {
                missed: 0,
                whole: 1,
                end,
            }));
            return;
        }
        // A mask rather than a second condition, which would be mispredicted on narrow rows.
        let any_step = if request.all_rows { u64::MAX } else { 0 };
        let mut before = [0; 3];
        for row in rows {
            let stop = steps.rows.start(row + 1) - origin;
            let ranks = [marks.rank(stop), above.rank(stop), inside.rank(stop)];
            let (whole, missed) = ((ranks[0] - before[0]) as u64, (ranks[1] - before[1]) as u64);
            let kept = ranks[2] - before[2];
            before = ranks;
            if kept as u64 | (whole & any_step) != 0 {
                if tied {
                    part.keys.push(request.hi);
                    part.sizes.push(kept as u64);
                }
                end += if tied { 1 } else { kept };
                part.rows.push(Row { missed, whole, end });
                part.groups.extend(steps.groups.map(|groups| groups[row]));
            } else {
                settled.add_ratio(missed, whole, 1);
            }
        }
    }

    #[inline(always)]
    fn fold_given<T: Number>(
        &mut self,
        steps: &Steps,
        rows: Range<usize>,
        values: &[T],
    ) -> Checked {
        let Self {
            request,
            marks,
            above,
            inside,
            settled,
            part,
            ..
        } = self;
        let origin = steps.rows.start(rows.start);
        part.sizes.resize(part.keys.len(), 1);
        for row in rows {
            let (start, mut missed) = (part.keys.len(), 0u64);
            let floor = steps.weigh(
                row,
                origin,
                marks,
                #[inline(always)]
                |position, size| {
                    missed = missed.wrapping_add(size * u64::from(above.get(position)));
                    if inside.get(position) {
                        part.keys.push(step_key(values[position], steps.flip));
                        part.sizes.push(size);
                    }
                },
            )?;
            let end = part.keys.len();
            if end > start || request.all_rows {
                part.rows.push(Row {
                    missed: floor + missed,
                    whole: WHOLE,
                    end,
                });
                part.groups.extend(steps.groups.map(|groups| groups[row]));
            } else {
                settled.add_ratio(floor + missed, WHOLE, 1);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn step_key<T: Number>(value: T, flip: bool) -> Key {
    let key = key(value.to_f64());
    if flip { -key } else { key }
}

fn thinned<T: Copy>(elements: &[T], thin: usize) -> Vec<T> {
    // A prime length, so that the stretches do not line up with an image's columns.
    elements
        .chunks(251)
        .step_by(thin)
        .collect::<Vec<_>>()
        .concat()
}
