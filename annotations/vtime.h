/* Annotations for programs that run under vtime. For C89 and later, and C++.
 *
 * There is nothing to link. Each call reaches the plugin through PMPI_Pcontrol, which does nothing
 * without it, so an annotated program runs natively as it did before. Call them where you could
 * call MPI; before MPI_Init and after MPI_Finalize they do nothing. */
#ifndef VTIME_H
#define VTIME_H

#include <mpi.h>

/* NOLINTBEGIN(modernize-*): this is C */

/* C89 has no inline, but the compilers that know GCC's dialect take this spelling of it. */
#if defined(__GNUC__)
#define VTIME_INLINE static __inline__
#elif defined(__cplusplus) || (defined(__STDC_VERSION__) && __STDC_VERSION__ >= 199901L)
#define VTIME_INLINE static inline
#else
#define VTIME_INLINE static
#endif

/* Not for direct use. The values are fixed for good. */
enum vtime_operation {
    VTIME_PCONTROL_LEVEL = 0x7674696d,
    VTIME_OPERATION_ACTIVE = 1,
    VTIME_OPERATION_CATEGORY = 2,
    VTIME_OPERATION_ADD_TIME = 3,
    VTIME_OPERATION_PAUSE = 4,
    VTIME_OPERATION_RESUME = 5,
    VTIME_OPERATION_SAMPLE_BEGIN = 6,
    VTIME_OPERATION_SAMPLE_END = 7
};

VTIME_INLINE int vtime_call(int operation, const char* name, double number, int native_result) {
    int result = native_result;
    int started = 0;
    int ended = 0;
    PMPI_Initialized(&started);
    PMPI_Finalized(&ended);
    if (started != 0 && ended == 0) {
        PMPI_Pcontrol(VTIME_PCONTROL_LEVEL, operation, name, number, &result);
    }
    return result;
}

/* Whether the program is running under the plugin: in virtual time, or being recorded. */
VTIME_INLINE int vtime_active(void) {
    return vtime_call(VTIME_OPERATION_ACTIVE, "", 0, 0);
}

/* Books what this rank does from now on under `name`. NULL or "" ends the category. */
VTIME_INLINE void vtime_category(const char* name) {
    vtime_call(VTIME_OPERATION_CATEGORY, name, 0, 0);
}

/* Adds compute time to this rank, in seconds of the modelled machine. */
VTIME_INLINE void vtime_add_time(double seconds) {
    vtime_call(VTIME_OPERATION_ADD_TIME, "", seconds, 0);
}

/* Between these, computing and sleeping cost nothing; messages still do. They nest. */
VTIME_INLINE void vtime_pause(void) {
    vtime_call(VTIME_OPERATION_PAUSE, "", 0, 0);
}

VTIME_INLINE void vtime_resume(void) {
    vtime_call(VTIME_OPERATION_RESUME, "", 0, 0);
}

/* Whether to run the kernel `name` this time. If so, call vtime_sample_end after it. After `runs`
 * runs on this rank it returns 0, and charges their mean time instead. The kernel must not
 * communicate, and what it would have computed is then missing. */
VTIME_INLINE int vtime_sample_begin(const char* name, int runs) {
    return vtime_call(VTIME_OPERATION_SAMPLE_BEGIN, name, runs, 1);
}

VTIME_INLINE void vtime_sample_end(const char* name) {
    vtime_call(VTIME_OPERATION_SAMPLE_END, name, 0, 0);
}

#undef VTIME_INLINE

/* NOLINTEND(modernize-*) */

#endif
