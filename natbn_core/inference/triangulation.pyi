# Only other kernels call this one: see triangulation.pxd.
__pyx_capi__: dict[str, object]
