//! The worker threads.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Below this many elements, waking the workers costs more than it saves.
const WORTH_SHARING: usize = 1 << 18;

/// The elements that a worker takes at a time: few enough to stay in its cache.
pub const TASK: usize = 1 << 15;

static THREADS: AtomicUsize = AtomicUsize::new(1);

pub fn set_threads(threads: usize) {
    THREADS.store(threads, Ordering::Relaxed);
}

thread_local! {
    static ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Keeps this thread's work on this thread, for callers that are workers themselves. Returns
/// the setting before.
pub fn set_alone(alone: bool) -> bool {
    ALONE.replace(alone)
}

/// Threads do not survive a fork, so a pool belongs to one process id. `None` means that the
/// caller works alone, which is always correct.
fn pool() -> Option<&'static ThreadPool> {
    static POOLS: Mutex<Vec<(u32, usize, &ThreadPool)>> = Mutex::new(Vec::new());
    let threads = THREADS.load(Ordering::Relaxed);
    if threads < 2 || ALONE.get() {
        return None;
    }
    // A fork can copy the lock while it is held; waiting for it would then never end.
    let mut pools = POOLS.try_lock().ok()?;
    let process = std::process::id();
    if let Some(found) = pools.iter().find(|p| (p.0, p.1) == (process, threads)) {
        return Some(found.2);
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads - 1);
    let pool = pool.start_handler(|_| ALONE.set(true)).build().ok()?;
    let pool = Box::leak(Box::new(pool));
    pools.push((process, threads, pool));
    Some(pool)
}

/// Runs `work` on consecutive batches of `tasks`, in parallel if their `size` in elements is
/// worth it. The results are in the tasks' order.
pub fn share<T: Send, R: Send>(
    tasks: &mut [T],
    size: usize,
    work: impl Fn(&mut [T]) -> R + Send + Sync,
) -> Vec<R> {
    let helpers = (size >= WORTH_SHARING && tasks.len() > 1)
        .then(pool)
        .flatten();
    let Some(helpers) = helpers else {
        return vec![work(tasks)];
    };
    let threads = helpers.current_num_threads() + 1;
    let batches = tasks.chunks_mut(tasks.len().div_ceil(8 * threads));
    let mut results: Vec<Option<R>> = (0..batches.len()).map(|_| None).collect();
    let queue = Mutex::new(batches.zip(&mut results));
    let drain = || {
        while let Some((batch, result)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            *result = Some(work(batch));
        }
    };
    // The caller works too, as a sleeping thread can take long to wake.
    helpers.in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| drain()));
        let before = set_alone(true);
        drain();
        set_alone(before);
    });
    results.into_iter().flatten().collect()
}

/// Fills `output`, which has `per_row` entries for each row of `width` input elements. `work`
/// gets a range of rows and their part of the output.
pub fn fill_rows<T: Send, E: Send>(
    output: &mut [T],
    per_row: usize,
    width: usize,
    work: impl Fn(std::ops::Range<usize>, &mut [T]) -> Result<(), E> + Send + Sync,
) -> Result<(), E> {
    let per_row = per_row.max(1);
    let size = output.len() / per_row * width;
    let rows = (TASK / width.max(1)).max(1);
    let mut tasks: Vec<_> = output.chunks_mut(rows * per_row).enumerate().collect();
    let results = share(&mut tasks, size, |tasks| {
        tasks.iter_mut().try_for_each(|(task, part)| {
            let first = *task * rows;
            work(first..first + part.len() / per_row, part)
        })
    });
    results.into_iter().collect()
}
