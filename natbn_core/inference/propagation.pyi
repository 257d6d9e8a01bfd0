# Only other kernels call this one: see propagation.pxd.
__pyx_capi__: dict[str, object]
