/* Heddle's C interface: compile GPU kernels from memory, measure them, and run them on the CPU.
 *
 * Stability. Functions and constants are only ever added. No struct's layout is public, and options, outputs and
 * figures are named by the strings that the `heddle` command uses. Be ready for a status, severity or kind that is not
 * listed.
 *
 * Errors. The library never prints, exits or throws. A function that takes `log` stores a new log there, whether it
 * fails or not, which the caller destroys. Pass NULL to do without. The log is NULL if there is no memory for it, and a
 * NULL log reads as an empty one.
 *
 * Memory. The library copies what it is given, but for a launch's buffers. A pointer that it gives stays valid until
 * the object that it came from is destroyed. Destroying NULL does nothing.
 *
 * Threads. Any number of threads may use one object at once through a const pointer. A call that takes a pointer which
 * is not const needs that object to itself, unless it says otherwise.
 */
#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define HEDDLE_API __attribute__((visibility("default")))
#else
#define HEDDLE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int heddle_status;
enum {
  HEDDLE_OK = 0,
  HEDDLE_INPUT_ERROR = 1,    /* The source does not compile, or the kernel faulted or was stopped. */
  HEDDLE_USAGE_ERROR = 2,    /* The request is wrong, or a tool that it needs is missing. */
  HEDDLE_INTERNAL_ERROR = 3, /* A bug in Heddle. */
  HEDDLE_OUT_OF_MEMORY = 4
};

/* Of the library that is loaded, such as "0.1.0". */
HEDDLE_API const char* heddle_version(void);
/* The targets, such as "sm_90", from index 0 on. NULL after the last. */
HEDDLE_API const char* heddle_target_name(size_t index);

/* ---- Logs: what one call had to say ---- */

typedef struct heddle_log heddle_log;
typedef struct heddle_diagnostic heddle_diagnostic;

typedef int heddle_severity;
enum { HEDDLE_SEVERITY_NOTE = 0, HEDDLE_SEVERITY_WARNING = 1, HEDDLE_SEVERITY_ERROR = 2 };

/* All the diagnostics, as the command prints them. */
HEDDLE_API const char* heddle_log_text(const heddle_log* log);
/* What a kernel's printf wrote, followed by a zero. `size` may be NULL. */
HEDDLE_API const char* heddle_log_printed(const heddle_log* log, size_t* size);
/* NULL after the last. A call that failed has at least one error. A note belongs to the diagnostic before it. */
HEDDLE_API const heddle_diagnostic* heddle_log_diagnostic(const heddle_log* log, size_t index);
HEDDLE_API void heddle_log_destroy(heddle_log* log);

HEDDLE_API heddle_severity heddle_diagnostic_severity(const heddle_diagnostic* diagnostic);
HEDDLE_API const char* heddle_diagnostic_message(const heddle_diagnostic* diagnostic);
/* These are empty or 0 if unknown. Lines and columns count from 1. */
HEDDLE_API const char* heddle_diagnostic_file(const heddle_diagnostic* diagnostic);
HEDDLE_API uint32_t heddle_diagnostic_line(const heddle_diagnostic* diagnostic);
HEDDLE_API uint32_t heddle_diagnostic_column(const heddle_diagnostic* diagnostic);

/* ---- Options. Their values are checked by heddle_compile ---- */

typedef struct heddle_options heddle_options;

/* NULL if there is no memory. */
HEDDLE_API heddle_options* heddle_options_create(void);
/* Without a target, a program can be run and written as "ir", but not measured. */
HEDDLE_API heddle_status heddle_options_set_target(heddle_options* options, const char* target);
/* One word, as on the command line: "-DWIDTH=16", "-O2", "-xnvrtc", "--kernel=blur*", "--sanitize". */
HEDDLE_API heddle_status heddle_options_add_flag(heddle_options* options, const char* word);
/* An #include of exactly this name means these bytes, before any file. Of two with one name, the later counts. */
HEDDLE_API heddle_status heddle_options_add_header(heddle_options* options, const char* name, const void* contents,
                                                   size_t size);
HEDDLE_API void heddle_options_destroy(heddle_options* options);

/* ---- Programs: one compiled source ---- */

typedef struct heddle_program heddle_program;
typedef struct heddle_kernel heddle_kernel;

/* Diagnostics call the source `name`, whose extension may tell its language. `options` may be NULL. After a failure
 * `*program` is NULL. */
HEDDLE_API heddle_status heddle_compile(const char* name, const void* source, size_t size,
                                        const heddle_options* options, heddle_program** program, heddle_log** log);

/* The code, followed by a zero that `*size` does not count. `kind` is "ptx", "cubin", "hsaco", "asm" or "ir"; NULL is
 * what the target's driver loads, which is PTX or a code object. `size` may be NULL. */
HEDDLE_API heddle_status heddle_program_code(const heddle_program* program, const char* kind, const char** code,
                                             size_t* size, heddle_log** log);
/* What each kernel costs, and why. `format` is "text", "json" or "html". */
HEDDLE_API heddle_status heddle_program_report(const heddle_program* program, const char* format, const char** report,
                                               heddle_log** log);

/* NULL after the last. */
HEDDLE_API const heddle_kernel* heddle_program_kernel(const heddle_program* program, size_t index);
/* By its symbol, or by its name in the source if only one kernel has that: "blur", "blur<3>", "blur<3>(float*)". */
HEDDLE_API heddle_status heddle_program_find_kernel(const heddle_program* program, const char* name,
                                                    const heddle_kernel** kernel, heddle_log** log);

/* Copy bytes out of and into a variable in global or constant memory, which keeps its value from one launch to the
 * next. These wait for the program's launches, and may be called by several threads at once. */
HEDDLE_API heddle_status heddle_program_read_variable(const heddle_program* program, const char* symbol, size_t offset,
                                                      void* bytes, size_t size, heddle_log** log);
HEDDLE_API heddle_status heddle_program_write_variable(const heddle_program* program, const char* symbol, size_t offset,
                                                       const void* bytes, size_t size, heddle_log** log);
HEDDLE_API void heddle_program_destroy(heddle_program* program);

/* ---- Kernels, which belong to their program ---- */

typedef struct heddle_parameter heddle_parameter;

HEDDLE_API const char* heddle_kernel_symbol(const heddle_kernel* kernel);
/* Such as "blur<3>(float*, int)". */
HEDDLE_API const char* heddle_kernel_readable_name(const heddle_kernel* kernel);
/* A whole number of the JSON report, by its key: "registers", "local_bytes", "shared_bytes", "max_threads" and so on.
 */
HEDDLE_API heddle_status heddle_kernel_figure(const heddle_kernel* kernel, const char* key, uint64_t* figure,
                                              heddle_log** log);
/* NULL after the last. */
HEDDLE_API const heddle_parameter* heddle_kernel_parameter(const heddle_kernel* kernel, size_t index);

typedef int heddle_parameter_kind;
enum {
  HEDDLE_PARAMETER_INTEGER = 0, /* In LLVM IR it may take a buffer too, and in PTX a buffer or a float. */
  HEDDLE_PARAMETER_FLOAT = 1,
  HEDDLE_PARAMETER_BUFFER = 2,
  HEDDLE_PARAMETER_SHARED = 3, /* OpenCL's pointer to local memory. */
  HEDDLE_PARAMETER_STRUCT = 4  /* Or a vector. */
};

/* Empty if it has none. */
HEDDLE_API const char* heddle_parameter_name(const heddle_parameter* parameter);
HEDDLE_API heddle_parameter_kind heddle_parameter_kind_of(const heddle_parameter* parameter);
/* Of a number or a struct, in bytes. Otherwise 0. */
HEDDLE_API size_t heddle_parameter_size(const heddle_parameter* parameter);
/* The type of the numbers that it holds or points at, from "i8" and "u8" to "f64": "f32" for float, float4 and float*.
 * Empty if they are of several types, or if the input does not say, as LLVM IR and PTX do not. */
HEDDLE_API const char* heddle_parameter_number_type(const heddle_parameter* parameter);

/* ---- Launches on the CPU. Their values are checked by heddle_run ---- */

typedef struct heddle_launch heddle_launch;

/* One block of one thread, with no arguments and no time limit. NULL if there is no memory. */
HEDDLE_API heddle_launch* heddle_launch_create(void);
/* The grid counts blocks, as in CUDA. */
HEDDLE_API heddle_status heddle_launch_set_grid(heddle_launch* launch, uint32_t x, uint32_t y, uint32_t z);
HEDDLE_API heddle_status heddle_launch_set_block(heddle_launch* launch, uint32_t x, uint32_t y, uint32_t z);
HEDDLE_API heddle_status heddle_launch_set_dynamic_shared(heddle_launch* launch, size_t size);
/* The kernel faults once it has run for this long. 0 sets no limit. */
HEDDLE_API heddle_status heddle_launch_set_timeout(heddle_launch* launch, double seconds);

/* Add one argument for each parameter, in order. A number takes its parameter's width; an integer must fit that. */
HEDDLE_API heddle_status heddle_launch_add_signed(heddle_launch* launch, int64_t number);
HEDDLE_API heddle_status heddle_launch_add_unsigned(heddle_launch* launch, uint64_t number);
HEDDLE_API heddle_status heddle_launch_add_float(heddle_launch* launch, double number);
/* A struct, a vector or a number, as exactly its bytes. */
HEDDLE_API heddle_status heddle_launch_add_bytes(heddle_launch* launch, const void* bytes, size_t size);
/* The kernel works on the caller's memory in place, and faults outside it. NULL with size 0 is a null pointer. */
HEDDLE_API heddle_status heddle_launch_add_buffer(heddle_launch* launch, void* memory, size_t size);
/* The same, but a store to it is a fault. */
HEDDLE_API heddle_status heddle_launch_add_read_only_buffer(heddle_launch* launch, const void* memory, size_t size);
/* For an OpenCL pointer to local memory. */
HEDDLE_API heddle_status heddle_launch_add_shared(heddle_launch* launch, size_t size);
/* Makes the runs of this launch fail soon, those in progress and all later ones. It may be called at any time, by any
 * thread or by a signal handler. */
HEDDLE_API void heddle_launch_cancel(heddle_launch* launch);
HEDDLE_API void heddle_launch_destroy(heddle_launch* launch);

/* Runs the code for the program's target, or the optimised IR if it has none, to its end. Launches of one program take
 * turns. After a fault the buffers hold what had been written until then. */
HEDDLE_API heddle_status heddle_run(const heddle_kernel* kernel, const heddle_launch* launch, heddle_log** log);

#ifdef __cplusplus
}
#endif

#endif
