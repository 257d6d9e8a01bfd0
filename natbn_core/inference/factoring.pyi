# Only other kernels call this one: see factoring.pxd.
__pyx_capi__: dict[str, object]
