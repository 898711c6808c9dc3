"""Prominent density peaks: the stages of `DensityPeaks`, which `landscape` puts in order."""
