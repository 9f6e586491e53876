"""The sampler's operations for CPUs, compiled by Numba.

A step multiplies a few dozen rows by every weight. Stock kernels spend most of that time repacking
weights and passing over small arrays, so these pack once and fuse the small steps into the products.
Every sum runs in a fixed order, so a result never depends on the batch or on the number of threads.
"""
