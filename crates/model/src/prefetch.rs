//! A hint to the processor, which changes no result. A large replay mostly waits for memory.

const LINE_BYTES: usize = 64;

/// Has the processor start to fetch `count` items from `first` on. They need not exist yet.
#[inline(always)]
pub fn prefetch<T>(items: &[T], first: usize, count: usize) {
    let start = items.as_ptr().wrapping_add(first).cast::<u8>();
    let offset = start.addr() % LINE_BYTES;
    for line in 0..(offset + count * size_of::<T>()).div_ceil(LINE_BYTES) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(line * LINE_BYTES));
    }
}
