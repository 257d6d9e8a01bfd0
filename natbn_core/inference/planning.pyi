# Only other kernels call this one: see planning.pxd.
__pyx_capi__: dict[str, object]
