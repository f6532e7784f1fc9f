//! Asking for memory before it is needed, where the processor's own guess comes too late.

/// Asks for the cache lines of `count` elements from `start`, which need not exist.
#[inline(always)]
pub fn prefetch<T>(start: *const T, count: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn line(sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        for index in 0..(count * size_of::<T>()).div_ceil(64) {
            line(sse2, start.cast::<i8>().wrapping_add(64 * index));
        }
    }
    let _ = (start, count);
}
