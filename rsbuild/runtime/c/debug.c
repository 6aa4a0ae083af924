/* rsDebug, in RenderScript's own wording: to logcat on Android, and elsewhere to standard error. */

#ifndef __ANDROID__
/* Exported from a liblog.so of its own, this also serves Android's libraries when they run on this machine. */
int __android_log_print(int priority, const char *tag, const char *format, ...) {
    (void)priority, (void)tag;
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    const char *text = __builtin_va_arg(arguments, const char *); /* the runtime's format is always "%s" */
    __builtin_va_end(arguments);
    return dprintf(2, "%s\n", text);
}
#endif

struct line {
    char text[1024];
    size_t length;
};

#define APPEND(line, format, value) \
    do { \
        size_t room = sizeof(line)->text - (line)->length; \
        size_t wanted = (size_t)snprintf((line)->text + (line)->length, room, format, value); \
        (line)->length += MIN(wanted, room - 1); \
    } while (0)

ONE_COPY void append(struct line *line, const char *text) { APPEND(line, "%s", text); }

ONE_COPY void begin_line(struct line *line, const char *label, const char *opening) {
    line->length = 0;
    append(line, label ? label : "(null)");
    append(line, opening);
}

ONE_COPY void end_line(struct line *line, const char *closing) {
    append(line, closing);
    enum { ANDROID_LOG_DEBUG = 3 };
    __android_log_print(ANDROID_LOG_DEBUG, "RenderScript", "%s", line->text);
}

static unsigned long long lane_bits(const void *lanes, size_t index, size_t size) {
    unsigned long long bits = 0;
    memcpy(&bits, (const char *)lanes + index * size, size);
    return bits;
}

ONE_COPY void append_hex(struct line *line, const void *lanes, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) APPEND(line, i ? " 0x%llx" : "0x%llx", lane_bits(lanes, i, size));
}

static void append_reals(struct line *line, const void *lanes, size_t count, size_t size, const char *separator) {
    for (size_t i = 0; i < count; i++) {
        union {
            unsigned long long bits;
            float single;
            double twice;
        } lane = {lane_bits(lanes, i, size)};
        append(line, i ? separator : "");
        APPEND(line, "%f", size == sizeof(float) ? lane.single : lane.twice);
    }
}

ONE_COPY void debug_integers(const char *label, const void *lanes, size_t count, size_t size, bool is_signed) {
    struct line line;
    begin_line(&line, label, count > 1 ? " {" : " ");
    for (size_t i = 0; i < count; i++) {
        unsigned long long bits = lane_bits(lanes, i, size), sign = is_signed ? 1ull << (8 * size - 1) : 0;
        append(&line, i ? ", " : "");
        APPEND(&line, is_signed ? "%lld" : "%llu", (bits ^ sign) - sign);
    }
    append(&line, count > 1 ? "}  " : "  ");
    append_hex(&line, lanes, count, size);
    end_line(&line, "");
}

ONE_COPY void debug_reals(const char *label, const void *lanes, size_t count, size_t size) {
    struct line line;
    begin_line(&line, label, count > 1 ? " {" : " ");
    append_reals(&line, lanes, count, size, ", ");
    if (count == 1) APPEND(&line, ", 0x%08llx", lane_bits(lanes, 0, size));
    end_line(&line, count > 1 ? "}" : "");
}

ONE_COPY void debug_halves(const char *label, const void *values, const void *bits, size_t count) {
    struct line line;
    begin_line(&line, label, " {");
    append_reals(&line, values, count, sizeof(float), " ");
    append(&line, "} {");
    append_hex(&line, bits, count, sizeof(uint16_t));
    end_line(&line, "}");
}

ONE_COPY void debug_matrix(const char *label, const float *matrix, size_t order) {
    for (size_t y = 0; y < order; y++) {
        float row[4];
        struct line line;
        for (size_t x = 0; x < order; x++) row[x] = matrix[x * order + y];
        begin_line(&line, label, y ? "  " : " {");
        append_reals(&line, row, order, sizeof(float), ", ");
        end_line(&line, y + 1 == order ? "}" : "");
    }
}

#define DEBUG(parameters, ...) EXPORT(void, _Z7rsDebugPKc##parameters, const char *label, __VA_ARGS__)
#define DEBUG_TYPE(code, type, print, ...) \
    DEBUG(code, type value) { print(label, &value, 1, sizeof(type), ##__VA_ARGS__); } \
    DEBUG(PKDv2_##code, const void *lanes) { print(label, lanes, 2, sizeof(type), ##__VA_ARGS__); } \
    DEBUG(PKDv3_##code, const void *lanes) { print(label, lanes, 3, sizeof(type), ##__VA_ARGS__); } \
    DEBUG(PKDv4_##code, const void *lanes) { print(label, lanes, 4, sizeof(type), ##__VA_ARGS__); }
DEBUG_TYPE(c, int8_t, debug_integers, true)
DEBUG_TYPE(h, uint8_t, debug_integers, false)
DEBUG_TYPE(s, int16_t, debug_integers, true)
DEBUG_TYPE(t, uint16_t, debug_integers, false)
DEBUG_TYPE(i, int32_t, debug_integers, true)
DEBUG_TYPE(j, uint32_t, debug_integers, false)
DEBUG_TYPE(l, int64_t, debug_integers, true)
DEBUG_TYPE(m, uint64_t, debug_integers, false)
DEBUG_TYPE(x, int64_t, debug_integers, true)
DEBUG_TYPE(y, uint64_t, debug_integers, false)
DEBUG_TYPE(f, float, debug_reals)
DEBUG_TYPE(d, double, debug_reals)

DEBUG(ff, float x, float y) { debug_reals(label, (float[]){x, y}, 2, sizeof x); }
DEBUG(fff, float x, float y, float z) { debug_reals(label, (float[]){x, y, z}, 3, sizeof x); }
DEBUG(ffff, float x, float y, float z, float w) { debug_reals(label, (float[]){x, y, z, w}, 4, sizeof x); }
DEBUG(ft, float value, uint16_t bits) { debug_halves(label, &value, &bits, 1); }

#define DEBUG_LANES(n) \
    DEBUG(PKDv##n##_fPKDv##n##_t, const void *values, const void *bits) { debug_halves(label, values, bits, n); } \
    DEBUG(PK12rs_matrix##n##x##n, const float *matrix) { debug_matrix(label, matrix, n); }
DEBUG_LANES(2)
DEBUG_LANES(3)
DEBUG_LANES(4)

#if __SIZEOF_POINTER__ == 4 /* the headers of API 17 to 20 pass these by value */
#define DEBUG_ULONGS(n) \
    typedef uint64_t ulong##n __attribute__((ext_vector_type(n))); \
    DEBUG(Dv##n##_y, ulong##n lanes) { debug_integers(label, &lanes, n, sizeof(uint64_t), false); }
DEBUG_ULONGS(2)
DEBUG_ULONGS(3)
DEBUG_ULONGS(4)
#endif

DEBUG(PKv, const void *pointer) {
    struct line line;
    begin_line(&line, label, " ");
    append_hex(&line, &pointer, 1, sizeof pointer);
    end_line(&line, "");
}
