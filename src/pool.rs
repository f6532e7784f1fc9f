//! The worker threads.
//!
//! Work is cut into *chunks* that fit a core's cache. A thread takes a *batch* of consecutive
//! chunks at a time, and can reuse its buffers from one to the next.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The elements in a chunk: few enough to stay in a core's cache while they are worked on.
pub const CHUNK_ELEMENTS: usize = 1 << 15;
/// Below this many elements, waking the workers costs more than it saves.
const FEWEST_PARALLEL_ELEMENTS: usize = 1 << 18;
/// With several batches each, the other threads make up for one that is slow or wakes late.
const BATCHES_PER_THREAD: usize = 8;

static THREADS: AtomicUsize = AtomicUsize::new(1);

thread_local! {
    static ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Sets how many threads work on a call, the caller's own included.
pub fn set_threads(threads: usize) {
    THREADS.store(threads, Ordering::Relaxed);
}

/// Keeps this thread's work on this thread, for callers that are workers themselves. Returns
/// the setting before.
pub fn set_alone(alone: bool) -> bool {
    ALONE.replace(alone)
}

/// Runs `work` on consecutive batches of `items`, and returns the results in order. It takes
/// about as long as reading so many `elements`, which decides whether threads are worth waking.
pub fn map_batches<T: Sync, R: Send>(
    items: &[T],
    elements: usize,
    work: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    match Workers::for_work(items.len(), elements) {
        Some(workers) => workers.map(items.chunks(workers.batch_length(items.len())), work),
        None => vec![work(items)],
    }
}

/// Like [`map_batches`], with a result for each item.
pub fn map_each<T: Sync, R: Send>(
    items: &[T],
    elements: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let on_batch = |batch: &[T]| batch.iter().map(&work).collect::<Vec<_>>();
    let batches = map_batches(items, elements, on_batch);
    batches.into_iter().flatten().collect()
}

/// How many threads would share work that takes as long as reading so many `elements`.
pub fn threads_for(elements: usize) -> usize {
    Workers::for_work(elements, elements).map_or(1, |workers| workers.threads)
}

/// Runs `work` on each of the `parts`, which the caller has cut itself.
pub fn for_each_part<P: Send>(parts: Vec<P>, elements: usize, work: impl Fn(P) + Sync) {
    match Workers::for_work(parts.len(), elements) {
        Some(workers) => drop(workers.map(parts.into_iter(), work)),
        None => parts.into_iter().for_each(work),
    }
}

/// Fills `output`, which has `per_row` entries for each row of `width` input elements. `work`
/// gets a chunk of rows and their entries. Of several errors, the earliest chunk's is returned.
pub fn fill_rows<T: Send, E: Send>(
    output: &mut [T],
    per_row: usize,
    width: usize,
    work: impl Fn(Range<usize>, &mut [T]) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let per_row = per_row.max(1);
    let rows = output.len() / per_row;
    let chunk_rows = (CHUNK_ELEMENTS / width.max(1)).max(1);
    let fill_batch = |mut first_row: usize, batch: &mut [T]| {
        for entries in batch.chunks_mut(chunk_rows * per_row) {
            work(first_row..first_row + entries.len() / per_row, entries)?;
            first_row += chunk_rows;
        }
        Ok(())
    };
    let chunks = rows.div_ceil(chunk_rows);
    let Some(workers) = Workers::for_work(chunks, rows * width) else {
        return fill_batch(0, output);
    };
    let batch_rows = workers.batch_length(chunks) * chunk_rows;
    let batches = output.chunks_mut(batch_rows * per_row).enumerate();
    let results = workers.map(batches, |(index, batch)| {
        fill_batch(index * batch_rows, batch)
    });
    results.into_iter().collect()
}

/// Threads that help a caller.
#[derive(Clone, Copy)]
struct Workers {
    /// Threads do not survive a fork, so a pool serves only the process that made it.
    process: u32,
    /// The caller counts as one of these.
    threads: usize,
    pool: &'static ThreadPool,
}

impl Workers {
    /// `None` means that the caller works alone, which is always correct.
    fn for_work(items: usize, elements: usize) -> Option<Self> {
        let threads = THREADS.load(Ordering::Relaxed);
        let is_worth_it = items > 1 && elements >= FEWEST_PARALLEL_ELEMENTS;
        if !is_worth_it || threads < 2 || ALONE.get() {
            return None;
        }
        Self::find_or_start(threads)
    }

    fn find_or_start(threads: usize) -> Option<Self> {
        static STARTED: Mutex<Vec<Workers>> = Mutex::new(Vec::new());
        // A fork can copy the lock while it is held; waiting for it would then never end.
        let mut started = STARTED.try_lock().ok()?;
        let process = std::process::id();
        let fits = |workers: &&Self| workers.process == process && workers.threads == threads;
        if let Some(&workers) = started.iter().find(fits) {
            return Some(workers);
        }
        let builder = ThreadPoolBuilder::new().num_threads(threads - 1);
        let pool = builder.start_handler(|_| ALONE.set(true)).build().ok()?;
        let workers = Self {
            process,
            threads,
            pool: Box::leak(Box::new(pool)),
        };
        started.push(workers);
        Some(workers)
    }

    fn batch_length(self, items: usize) -> usize {
        items.div_ceil(BATCHES_PER_THREAD * self.threads)
    }

    fn map<B: Send, R: Send>(
        self,
        batches: impl ExactSizeIterator<Item = B> + Send,
        work: impl Fn(B) -> R + Sync,
    ) -> Vec<R> {
        let mut results: Vec<Option<R>> = (0..batches.len()).map(|_| None).collect();
        let queue = Mutex::new(batches.zip(&mut results));
        let take_next = || queue.lock().ok()?.next();
        let drain = || {
            while let Some((batch, result)) = take_next() {
                *result = Some(work(batch));
            }
        };
        self.pool.in_place_scope(|scope| {
            for _ in 1..self.threads {
                scope.spawn(|_| drain());
            }
            // The caller works too, as a sleeping thread can take long to wake.
            let was_alone = set_alone(true);
            drain();
            set_alone(was_alone);
        });
        results.into_iter().flatten().collect()
    }
}
