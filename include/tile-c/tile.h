/* Tile's C API. libtile and libtile-runtime both have it; docs/embedding.md is the guide.
 *
 * A function that returns `tile_status` gives TILE_OK, or leaves a message for `tile_last_error`.
 * Any thread may use any handle, also at the same time. Strings are UTF-8 and end in a zero.
 */
#ifndef TILE_C_TILE_H
#define TILE_C_TILE_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum tile_status {
  TILE_OK = 0,
  TILE_ERROR = 1,
  /* The message starts with a file, a line and a column. */
  TILE_SOURCE_ERROR = 2
} tile_status;

/* The message of this thread's last failure. It stays until the next one. */
const char *tile_last_error(void);

/* Devices live as long as the process. */
typedef struct tile_device tile_device;

/* `auto`, `cuda`, `cuda:N`, `cpu` or `sim`. */
tile_status tile_device_named(const char *name, tile_device **device);
/* The GPU that an address is on, or the CPU. */
tile_status tile_device_of(const void *address, tile_device **device);
/* Waits for all launches, and fails if a `device_assert` did. */
tile_status tile_device_synchronize(tile_device *device);

/* An empty directory turns the disk cache off. */
tile_status tile_set_cache(const char *directory, uint64_t max_bytes);
/* Appends what is loaded from now on to a manifest. NULL ends that. */
tile_status tile_record_manifest(const char *path);

/* Modules */

typedef struct tile_module tile_module;

typedef struct tile_source_options {
  /* Each is NULL, or a list that ends in NULL. A define is `NAME=VALUE`. */
  const char *const *import_paths;
  const char *const *defines;
} tile_source_options;

/* Source, `.mlir`, or a `.tilepack` bundle. `options` may be NULL. */
tile_status tile_module_from_file(const char *path, const tile_source_options *options,
                                  tile_module **module);
tile_status tile_module_from_source(const char *text, const tile_source_options *options,
                                    tile_module **module);
tile_status tile_module_from_bundle(const void *bytes, size_t size, tile_module **module);
/* Its kernels and operators stay valid. The release functions accept NULL. */
void tile_module_release(tile_module *module);

/* Arguments */

typedef enum tile_dtype {
  TILE_BOOL,
  TILE_I8,
  TILE_I16,
  TILE_I32,
  TILE_I64,
  TILE_U8,
  TILE_U16,
  TILE_U32,
  TILE_U64,
  TILE_F8E4M3,
  TILE_F8E5M2,
  TILE_F16,
  TILE_BF16,
  TILE_F32,
  TILE_F64
} tile_dtype;

typedef enum tile_kind {
  TILE_ARG_NONE,
  TILE_ARG_BOOL,       /* `integer` */
  TILE_ARG_INT,        /* `integer` */
  TILE_ARG_UINT,       /* `integer`, read as unsigned */
  TILE_ARG_FLOAT,      /* `real` */
  TILE_ARG_STRING,     /* `text` */
  TILE_ARG_DTYPE,      /* `dtype` */
  TILE_ARG_EXPRESSION, /* `text`, evaluated in the kernel's file */
  TILE_ARG_BUFFER,     /* `data`, `dtype`, `device`, and `size` in elements */
  TILE_ARG_POINTER,    /* The same with no size. It may overlap anything, so it is slower. */
  TILE_ARG_TENSOR,     /* `data` is a `const DLTensor *` */
  TILE_ARG_COMPLEX     /* `real` and `imaginary`; only for operators */
} tile_kind;

/* It owns nothing. The functions below fill one in. */
typedef struct tile_argument {
  int32_t kind;  /* A `tile_kind`. */
  int32_t dtype; /* A `tile_dtype`. */
  union {
    int64_t integer;
    double real;
    const char *text;
    const void *data;
  };
  union {
    size_t size;
    double imaginary;
  };
  tile_device *device;
  /* A parameter or a launch option; NULL goes by position. */
  const char *name;
} tile_argument;

static inline tile_argument tile_int(int64_t value) {
  tile_argument argument = {TILE_ARG_INT, 0, {value}, {0}, NULL, NULL};
  return argument;
}
static inline tile_argument tile_float(double value) {
  tile_argument argument = {TILE_ARG_FLOAT, 0, {0}, {0}, NULL, NULL};
  argument.real = value;
  return argument;
}
static inline tile_argument tile_buffer(tile_device *device, tile_dtype dtype, const void *data,
                                        size_t size) {
  tile_argument argument = {TILE_ARG_BUFFER, dtype, {0}, {size}, device, NULL};
  argument.data = data;
  return argument;
}
static inline tile_argument tile_tensor(const void *dl_tensor) {
  tile_argument argument = {TILE_ARG_TENSOR, 0, {0}, {0}, NULL, NULL};
  argument.data = dl_tensor;
  return argument;
}
static inline tile_argument tile_named(const char *name, tile_argument argument) {
  argument.name = name;
  return argument;
}

/* Kernels */

/* It holds the compiled variants, so keep it. */
typedef struct tile_kernel tile_kernel;
/* The arguments of a launch, with what heuristics and tuning have added. */
typedef struct tile_meta tile_meta;

/* `name` may be NULL if there is one kernel. */
tile_status tile_module_kernel(const tile_module *module, const char *name, tile_kernel **kernel);
void tile_kernel_release(tile_kernel *kernel);

/* The value of an integer argument. If there is none, it gives 1, and the launch fails. */
int64_t tile_meta_get(tile_meta *meta, const char *name);

typedef struct tile_grid {
  /* The programs on each axis, unless there is a function. */
  int64_t programs[3];
  /* It gets three ones to change. */
  void (*function)(tile_meta *meta, void *user, int64_t programs[3]);
  void *user;
} tile_grid;

/* Compiles the variant if it is new, and launches it on the device of the buffers. `stream` is a
 * `CUstream` or NULL, and may be one that is being captured. */
tile_status tile_launch(const tile_kernel *kernel, const tile_grid *grid,
                        const tile_argument *arguments, size_t count, void *stream);

/* Operators and pointwise functions */

typedef struct tile_operator tile_operator;
struct DLManagedTensorVersioned;

/* `add`, `add_`, `multiply`, `fix`, `fused_add`, `copy`, or one that C++ has defined. */
tile_status tile_operator_named(const char *name, tile_operator **op);
tile_status tile_module_pointwise(const tile_module *module, const char *name, tile_operator **op);
void tile_operator_release(tile_operator *op);

typedef struct tile_output {
  /* A `const DLTensor *` to write to, or NULL to have one allocated. */
  const void *given;
  /* Set to the allocated tensor, which the caller then owns; NULL if one was given. */
  struct DLManagedTensorVersioned *allocated;
} tile_output;

/* The inputs go by position. With no outputs, as for `add_`, the results are dropped. */
tile_status tile_operator_call(const tile_operator *op, const tile_argument *inputs,
                               size_t input_count, tile_output *outputs, size_t output_count,
                               void *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
