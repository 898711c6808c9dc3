"""What the kernels stand on: the SIMD type, the compiler's settings and the threads."""
