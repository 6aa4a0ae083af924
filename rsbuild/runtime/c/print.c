/* OpenCL's printf: to logcat on Android, and elsewhere to standard output.
 * The arguments come as rsbuild/compiler/workgroup/printing.py packs them, so a wrong format cannot misread one. */

struct conversion {
    char format[32]; /* for snprintf, with no vector size and with the length of a 64-bit word */
    char letter, kind;
    unsigned lanes, bits;
};

static bool is_among(char letter, const char *letters) {
    while (*letters && *letters != letter) letters++;
    return *letters;
}

/* Reads what follows a percent sign. Returns where it ends, or NULL if it is not valid. */
static const char *read_conversion(struct conversion *conversion, const char *text) {
    *conversion = (struct conversion){.format = "%", .bits = 32};
    char *end = conversion->format + 1;
    while (is_among(*text, "-+ #.0123456789") && end < conversion->format + sizeof conversion->format - 4)
        *end++ = *text++;
    if (*text != 'v') conversion->lanes = 1;
    else
        while (is_among(*++text, "0123456789")) conversion->lanes = conversion->lanes * 10 + (unsigned)(*text - '0');
    if (text[0] == 'h' && is_among(text[1], "hl")) {
        conversion->bits = text[1] == 'h' ? 8 : 32;
        text += 2;
    } else if (is_among(*text, "hl")) {
        conversion->bits = *text++ == 'h' ? 16 : 64;
    }

    char letter = conversion->letter = *text;
    if (is_among(letter, "diouxX")) {
        *end++ = 'l';
        *end++ = 'l';
    }
    *end = letter;
    conversion->kind = is_among(letter, "diouxXc") ? 'd'
                       : is_among(letter, "aAeEfFgG") ? 'f'
                       : is_among(letter, "sp") ? 'p'
                       : 0;
    return conversion->kind ? text + 1 : NULL;
}

/* The text of one call. Its length also counts what found no room. */
struct printout {
    char *text;
    size_t room, length;
};

#define PRINT(out, format, value) \
    do { \
        size_t used = MIN((out)->length, (out)->room - 1); \
        int wanted = snprintf((out)->text + used, (out)->room - used, format, value); \
        if (wanted > 0) (out)->length += (size_t)wanted; \
    } while (0)

static void print_lane(struct printout *out, const struct conversion *conversion, uint64_t word) {
    union { uint64_t word; double real; } lane = {word};
    unsigned spare = 64 - conversion->bits;
    if (conversion->kind == 'f') PRINT(out, conversion->format, lane.real);
    else if (conversion->kind == 'p') PRINT(out, conversion->format, (const char *)(uintptr_t)word);
    else if (conversion->letter == 'c') PRINT(out, conversion->format, (int)word);
    else if (is_among(conversion->letter, "di")) PRINT(out, conversion->format, (long long)(word << spare) >> spare);
    else PRINT(out, conversion->format, (unsigned long long)(word << spare) >> spare);
}

/* Fills a printout whose room holds zeros. Returns whether the format fits the arguments. */
static bool compose_printout(struct printout *out, const char *format, const uint64_t *words) {
    while (*format) {
        if (*format != '%' || *++format == '%') {
            if (out->length < out->room - 1) out->text[out->length] = *format;
            out->length++;
            format++;
            continue;
        }
        struct conversion conversion;
        format = read_conversion(&conversion, format);
        if (!format || *words++ != ((uint64_t)conversion.lanes << 8 | (uint64_t)conversion.kind)) return false;
        for (unsigned lane = 0; lane < conversion.lanes; lane++) {
            if (lane) PRINT(out, "%s", ",");
            print_lane(out, &conversion, *words++);
        }
    }
    return true;
}

static void write_printout(const struct printout *out) {
#ifdef __ANDROID__
    enum { ANDROID_LOG_INFO = 4, LONGEST_ENTRY = 1000 }; /* liblog formats an entry in 1024 bytes */
    for (size_t done = 0; done < out->length; done += LONGEST_ENTRY) {
        char entry[LONGEST_ENTRY + 1];
        snprintf(entry, sizeof entry, "%s", out->text + done);
        __android_log_print(ANDROID_LOG_INFO, "OpenCL", "%s", entry);
    }
#else
    dprintf(1, "%s", out->text);
#endif
}

/* Returns 0, or -1 if the format does not fit the arguments or there is no memory for the text. */
C_API int rsbuild_print(const char *format, const uint64_t *words) {
    char usual[1024] = "";
    struct printout out = {usual, sizeof usual, 0};
    if (!compose_printout(&out, format, words)) return -1;
    if (out.length >= out.room) {
        out = (struct printout){calloc(out.length + 1, 1), out.length + 1, 0};
        if (!out.text) return -1;
        compose_printout(&out, format, words);
    }
    write_printout(&out);
    if (out.text != usual) free(out.text);
    return 0;
}
