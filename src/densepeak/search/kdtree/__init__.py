"""The back end for data of low intrinsic dimension: a kd-tree laid out for SIMD."""
