/* Run-time choice among builds of one loop, so that a wheel runs on any CPU and uses the one it finds.
 *
 * NATBN_DISPATCH(name) declares name(job), which runs name_body(job) and all that it calls in the same
 * module, compiled for the best instruction set at hand. The body is written in Cython:
 *
 *     cdef extern from "dispatch.h" nogil:
 *         "NATBN_DISPATCH(add_up)"
 *         void add_up(Job* job)
 *
 *     cdef void add_up_body "add_up_body"(void* job) noexcept nogil:
 *         ...
 *
 * The environment variable NATBN_CPU (portable, avx2 or avx512) caps the choice.
 */
#ifndef NATBN_DISPATCH_H
#define NATBN_DISPATCH_H

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)

static int natbn_cpu = 0;

__attribute__((constructor)) static void natbn_find_cpu(void) {
    const char *cap = getenv("NATBN_CPU");
    __builtin_cpu_init();
    if (cap && !strcmp(cap, "portable")) return;
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))) return;
    natbn_cpu = 1;
    if (cap && !strcmp(cap, "avx2")) return;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vpopcntdq")) natbn_cpu = 2;
}

#define NATBN_AVX2 "avx2,fma,bmi,bmi2,popcnt"
#define NATBN_AVX512 NATBN_AVX2 ",avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq"
#define NATBN_BUILD(name, suffix, features) \
    __attribute__((target(features), flatten)) static void name##suffix(void *job) { name##_body(job); }
#define NATBN_DISPATCH(name) \
    static void name##_body(void *job); \
    NATBN_BUILD(name, _avx2, NATBN_AVX2) \
    NATBN_BUILD(name, _avx512, NATBN_AVX512) \
    __attribute__((noinline)) static void name(void *job) { \
        (natbn_cpu == 2 ? name##_avx512 : natbn_cpu == 1 ? name##_avx2 : name##_body)(job); \
    }

#else

static const int natbn_cpu = 0;

#define NATBN_DISPATCH(name) \
    static void name##_body(void *job); \
    static void name(void *job) { name##_body(job); }

#endif
#endif
