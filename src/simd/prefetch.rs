//! Asking for memory before it is needed, where the processor's own guess comes too late.

/// Asks for the cache lines of `count` elements from `start`, which need not exist.
#[inline(always)]
pub fn prefetch<T>(start: *const T, count: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = super::InstructionSet::baseline().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        /// The bytes in a cache line of every x86-64 processor.
        const LINE: usize = 64;
        fearless_simd::kernel!(
            #[inline(always)]
            fn prefetch_line(sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        for line in 0..(count * size_of::<T>()).div_ceil(LINE) {
            prefetch_line(sse2, start.cast::<i8>().wrapping_add(LINE * line));
        }
    }
    // Other processors are left to their own guess.
    let _ = (start, count);
}
