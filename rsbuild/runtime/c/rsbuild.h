/* The types that every library built by rsbuild shares. */
#ifndef RSBUILD_TYPES_1
#define RSBUILD_TYPES_1

typedef enum rsbuild_status {
    RSBUILD_OK = 0,
    RSBUILD_ERROR_NULL,       /* a pointer that is needed is NULL */
    RSBUILD_ERROR_CELL_SIZE,  /* cells, or a value, are not of the size that the script has */
    RSBUILD_ERROR_DIMENSIONS, /* a buffer is empty, or the buffers of one launch differ in shape */
    RSBUILD_ERROR_STRIDE,     /* a stride is shorter than a row */
    RSBUILD_ERROR_ALIGNMENT,  /* see rsbuild_buffer */
    RSBUILD_ERROR_TOO_LARGE,  /* a buffer spans more than 2 GiB less 64 KiB */
    RSBUILD_ERROR_RANGE,      /* a launch range is empty or reaches outside the buffers */
    RSBUILD_ERROR_VALUE,      /* some other argument makes no sense */
    RSBUILD_ERROR_GROUP_SIZE, /* see rsbuild_ndrange */
    RSBUILD_ERROR_MEMORY,     /* out of memory */
    RSBUILD_ERROR_BUSY,       /* called from one of the library's own callbacks */
    RSBUILD_ERROR_SCRIPT      /* the script made a call that RenderScript forbids */
} rsbuild_status;

/* The values of rs_data_type, rs_data_kind, rs_yuv_format and rs_sampler_value. */
enum {
    RSBUILD_UNTYPED, RSBUILD_F16, RSBUILD_F32, RSBUILD_F64, RSBUILD_I8, RSBUILD_I16, RSBUILD_I32, RSBUILD_I64,
    RSBUILD_U8, RSBUILD_U16, RSBUILD_U32, RSBUILD_U64, RSBUILD_BOOL, RSBUILD_U565, RSBUILD_U5551, RSBUILD_U4444,
    RSBUILD_MATRIX_4X4, RSBUILD_MATRIX_3X3, RSBUILD_MATRIX_2X2
};
enum {
    RSBUILD_PIXEL_L = 7, RSBUILD_PIXEL_A, RSBUILD_PIXEL_LA, RSBUILD_PIXEL_RGB, RSBUILD_PIXEL_RGBA,
    RSBUILD_PIXEL_DEPTH, RSBUILD_PIXEL_YUV
};
enum { RSBUILD_YUV_NV21 = 0x11, RSBUILD_YUV_YV12 = 0x32315659 };
enum {
    RSBUILD_NEAREST, RSBUILD_LINEAR, RSBUILD_LINEAR_MIP_LINEAR, RSBUILD_WRAP, RSBUILD_CLAMP,
    RSBUILD_LINEAR_MIP_NEAREST, RSBUILD_MIRRORED_REPEAT
};

/* What a cell holds. Only scripts that call rsSample or inspect an rs_element need to be told. */
typedef struct rsbuild_element {
    uint32_t type;  /* such as RSBUILD_U8; RSBUILD_UNTYPED for a struct */
    uint32_t kind;  /* such as RSBUILD_PIXEL_RGBA, or 0 */
    uint32_t lanes; /* 1 to 4 */
    uint32_t size;  /* of a struct, in bytes */
    size_t field_count;
    const struct rsbuild_field *fields;
} rsbuild_element;

typedef struct rsbuild_field {
    const char *name;
    const rsbuild_element *element;
    uint32_t offset, count;
} rsbuild_field;

/* Describes memory of yours, which is never copied. Cell (x, y, z) lies at
 * data + (z * height + y) * stride + x * cell_size.
 * `data` and `stride` must be multiples of 4 if cell_size is, or else of 2 if cell_size is. */
typedef struct rsbuild_buffer {
    void *data;
    size_t stride;                 /* bytes from one row to the next; 0 if rows have no padding */
    uint32_t width, height, depth; /* in cells; 0 for a dimension that the buffer lacks */
    uint32_t cell_size;            /* in bytes; a 3-vector takes the room of 4 lanes */

    /* The rest is optional, and read only for a variable or an invokable's argument. */
    const rsbuild_element *element;
    uint32_t yuv;                         /* RSBUILD_YUV_*: chroma planes follow the `height` rows of luma */
    void (*hold)(void *user, int change); /* gets 1 when the script takes the memory, -1 when it lets go */
    void *user;
} rsbuild_buffer;

/* The cells that a launch visits: begin <= x < end. An end of 0 means the buffers' end.
 * For a kernel with no input and no output, the ends are the launch's dimensions, and x_end is required. */
typedef struct rsbuild_range {
    uint32_t x_begin, x_end, y_begin, y_end, z_begin, z_end;
} rsbuild_range;

/* The work-items of an OpenCL launch, in one to three dimensions. Each local size must divide its global size, and
 * match the kernel's reqd_work_group_size if it has one; 0 lets the library choose. A group has at most 1024 items. */
typedef struct rsbuild_ndrange {
    uint32_t dimensions;
    size_t global_size[3], local_size[3], global_offset[3];
} rsbuild_ndrange;

typedef struct rsbuild_sampler {
    uint32_t minification, magnification; /* such as RSBUILD_LINEAR */
    uint32_t wrap_s, wrap_t;              /* such as RSBUILD_CLAMP */
    float anisotropy;
} rsbuild_sampler;

/* Receives what rsSendToClient sends: one message at a time, on any thread, before the call that sent it returns. */
typedef void rsbuild_message_handler(void *user, uint32_t id, const void *data, size_t size);

/* A picture or matrix. */
static inline rsbuild_buffer rsbuild_image(const void *data, uint32_t width, uint32_t height, uint32_t cell_size,
                                           size_t stride) {
    rsbuild_buffer buffer = {(void *)(uintptr_t)data, stride, width, height, 0, cell_size, NULL, 0, NULL, NULL};
    return buffer;
}

/* A one-dimensional array. */
static inline rsbuild_buffer rsbuild_array(const void *data, uint32_t count, uint32_t cell_size) {
    return rsbuild_image(data, count, 0, cell_size, 0);
}

#endif /* RSBUILD_TYPES_1 */

/* Camera frames. They have a guard of their own, since not every header that has the types above has these. */
#ifndef RSBUILD_FRAMES_1
#define RSBUILD_FRAMES_1

enum { RSBUILD_YUV_NV12 = 0x3231564e, RSBUILD_YUV_I420 = 0x30323449, RSBUILD_YUV_420_888 = 0x23 };

/* U or V, with (width + 1) / 2 by (height + 1) / 2 samples. Sample (x, y) lies at
 * data + y * row_stride + x * pixel_stride. */
typedef struct rsbuild_plane {
    const void *data;
    size_t row_stride, pixel_stride; /* in bytes; U and V have the same pixel_stride */
} rsbuild_plane;

/* A frame whose planes lie anywhere, as in Android's YUV_420_888. Pass &frame.buffer, and never a copy of that
 * member alone: its `yuv` of RSBUILD_YUV_420_888 tells the library that the planes follow it. */
typedef struct rsbuild_frame {
    rsbuild_buffer buffer; /* the luma */
    rsbuild_plane u, v;
} rsbuild_frame;

static inline rsbuild_frame rsbuild_planes(uint32_t width, uint32_t height, const void *y, size_t y_row_stride,
                                           const void *u, const void *v, size_t row_stride, size_t pixel_stride) {
    rsbuild_frame frame = {rsbuild_image(y, width, height, 1, y_row_stride), {u, row_stride, pixel_stride},
                           {v, row_stride, pixel_stride}};
    frame.buffer.yuv = RSBUILD_YUV_420_888;
    return frame;
}

#endif /* RSBUILD_FRAMES_1 */
