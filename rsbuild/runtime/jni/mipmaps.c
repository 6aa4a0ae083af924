/* Mipmaps: each cell is the mean of four, which for integers is rounded towards zero. */

typedef void averaging(char *to, const char *const four[4], const struct element *element);

static void average_packed(char *to, const char *const four[4], const struct element *element) {
    static const uint16_t of_565[] = {0x001f, 0x07e0, 0xf800, 0}, of_5551[] = {0x0001, 0x003e, 0x07c0, 0xf800},
                          of_4444[] = {0x000f, 0x00f0, 0x0f00, 0xf000};
    const uint16_t *channels =
        element->type == RSBUILD_U565 ? of_565 : element->type == RSBUILD_U5551 ? of_5551 : of_4444;
    uint16_t mean = 0;
    for (int channel = 0; channel < 4; channel++) {
        uint32_t sum = 0;
        for (int i = 0; i < 4; i++) sum += *(const uint16_t *)four[i] & channels[channel];
        mean |= sum / 4 & channels[channel];
    }
    *(uint16_t *)to = mean;
}

#define AVERAGING(number, sum_type) \
    static void average_##number(char *to, const char *const four[4], const struct element *element) { \
        for (size_t lane = 0; lane < element->size / sizeof(number); lane++) { \
            sum_type sum = 0; \
            for (int i = 0; i < 4; i++) sum += ((const number *)four[i])[lane]; \
            ((number *)to)[lane] = (number)(sum / 4); \
        } \
    }
AVERAGING(int8_t, int32_t)
AVERAGING(uint8_t, uint32_t)
AVERAGING(int16_t, int32_t)
AVERAGING(uint16_t, uint32_t)
AVERAGING(int32_t, int64_t)
AVERAGING(uint32_t, uint64_t)
AVERAGING(float, double)
AVERAGING(double, double)

/* NULL for the cells whose levels stay as they are. */
static averaging *averaging_for(uint32_t type) {
    switch (type) {
    case RSBUILD_I8: return average_int8_t;
    case RSBUILD_U8: return average_uint8_t;
    case RSBUILD_I16: return average_int16_t;
    case RSBUILD_U16: return average_uint16_t;
    case RSBUILD_I32: return average_int32_t;
    case RSBUILD_U32: return average_uint32_t;
    case RSBUILD_F32: return average_float;
    case RSBUILD_F64: return average_double;
    case RSBUILD_U565:
    case RSBUILD_U5551:
    case RSBUILD_U4444: return average_packed;
    default: return NULL;
    }
}

static void shrink_level(const struct allocation *allocation, uint32_t number, size_t face_offset, averaging *average) {
    const struct level *small = &allocation->levels[number], *large = small - 1;
    size_t size = allocation->cell_size;
    size_t right = large->width > 1 ? size : 0, down = large->height > 1 ? large->stride : 0;
    for (size_t y = 0; y < MAX(small->height, 1); y++)
        for (size_t x = 0; x < small->width; x++) {
            const char *first = large->data + face_offset + 2 * y * large->stride + 2 * x * size;
            const char *const four[4] = {first, first + right, first + down, first + down + right};
            average(small->data + face_offset + y * small->stride + x * size, four, allocation->type->element);
        }
}

static void generate_mipmaps(const struct allocation *allocation) {
    averaging *average = averaging_for(allocation->type->element->type);
    if (!allocation->mipmaps || !allocation->type->width || !average) return;
    for (size_t face = 0; face < (allocation->faces ? 6u : 1u); face++)
        for (uint32_t level = 1; level < allocation->level_count; level++)
            shrink_level(allocation, level, face * allocation->face_size, average);
}

NATIVE(void, generateMipmaps, int32_t id) {
    begin();
    const struct allocation *allocation = object_of(id, ALLOCATION);
    if (allocation) generate_mipmaps(allocation);
    end(env);
}
