/* OpenCL's printf: to logcat on Android, and elsewhere to standard output.
 * The arguments come as rsbuild/passes/workgroup/printing.py packs them, so a wrong format cannot misread one. */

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
    while (is_among(*text, "-+ #.0123456789") && end < conversion->format + sizeof conversion->format - 4) *end++ = *text++;
    if (*text != 'v') conversion->lanes = 1;
    else
        while (is_among(*++text, "0123456789")) conversion->lanes = conversion->lanes * 10 + (unsigned)(*text - '0');
    if (text[0] == 'h' && is_among(text[1], "hl")) conversion->bits = text[1] == 'h' ? 8 : 32, text += 2;
    else if (is_among(*text, "hl")) conversion->bits = *text++ == 'h' ? 16 : 64;

    char letter = conversion->letter = *text;
    if (is_among(letter, "diouxX")) *end++ = 'l', *end++ = 'l';
    *end = letter;
    conversion->kind = is_among(letter, "diouxXc") ? 'd' : is_among(letter, "aAeEfFgG") ? 'f' : is_among(letter, "sp") ? 'p' : 0;
    return conversion->kind ? text + 1 : NULL;
}

static void append_lane(struct line *line, const struct conversion *conversion, uint64_t word) {
    union { uint64_t word; double real; } lane = {word};
    unsigned spare = 64 - conversion->bits;
    if (conversion->kind == 'f') APPEND(line, conversion->format, lane.real);
    else if (conversion->kind == 'p') APPEND(line, conversion->format, (const char *)(uintptr_t)word);
    else if (conversion->letter == 'c') APPEND(line, conversion->format, (int)word);
    else if (is_among(conversion->letter, "di")) APPEND(line, conversion->format, (long long)(word << spare) >> spare);
    else APPEND(line, conversion->format, (unsigned long long)(word << spare) >> spare);
}

/* Returns 0, or -1 if the format does not fit the arguments or the text was cut short. */
int rsbuild_print(const char *format, const uint64_t *words) {
    struct line line = {.length = 0};
    while (*format) {
        if (*format != '%' || *++format == '%') {
            if (line.length < sizeof line.text - 1) line.text[line.length++] = *format;
            format++;
            continue;
        }
        struct conversion conversion;
        format = read_conversion(&conversion, format);
        if (!format || *words++ != ((uint64_t)conversion.lanes << 8 | (uint64_t)conversion.kind)) return -1;
        for (unsigned lane = 0; lane < conversion.lanes; lane++) {
            if (lane) append(&line, ",");
            append_lane(&line, &conversion, *words++);
        }
    }
#ifdef __ANDROID__
    enum { ANDROID_LOG_INFO = 4 };
    __android_log_write(ANDROID_LOG_INFO, "OpenCL", line.text);
#else
    dprintf(1, "%s", line.text);
#endif
    return line.length < sizeof line.text - 1 ? 0 : -1;
}
