/* Uses six libraries at once through their headers: exercise CYCLES [fork]. Prints each failed check. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "instances.h"
#include "invoke_args.h"
#include "launch_ranges.h"
#include "messages.h"
#include "reduce_full.h"
#include "single_source.h"

static int failures;
#define CHECK(condition) \
    ((condition) \
         ? 0 \
         : (__atomic_add_fetch(&failures, 1, __ATOMIC_RELAXED), printf("line %d: %s\n", __LINE__, #condition)))
#define OK(call) CHECK((call) == RSBUILD_OK)

static void refuses_bad_buffers(void) {
    static uint32_t cells[64], untouched[64];
    launch_ranges_script *script;
    CHECK(launch_ranges_create(NULL) == RSBUILD_ERROR_NULL);
    OK(launch_ranges_create(&script));
    rsbuild_buffer good = rsbuild_image(cells, 4, 4, 4, 0), deep = good, flat = rsbuild_array(cells, 4, 4);
    deep.depth = flat.depth = 2;
    const struct {
        rsbuild_buffer buffer;
        rsbuild_status status;
    } cases[] = {
        {rsbuild_image(NULL, 4, 4, 4, 0), RSBUILD_ERROR_NULL},
        {rsbuild_image(cells, 4, 4, 2, 0), RSBUILD_ERROR_CELL_SIZE},
        {rsbuild_image(cells, 4, 4, 0, 0), RSBUILD_ERROR_CELL_SIZE},
        {rsbuild_image(cells, 0, 4, 4, 0), RSBUILD_ERROR_DIMENSIONS},
        {rsbuild_image(cells, 5, 4, 4, 0), RSBUILD_ERROR_DIMENSIONS},
        {rsbuild_image(cells, 4, 3, 4, 0), RSBUILD_ERROR_DIMENSIONS},
        {deep, RSBUILD_ERROR_DIMENSIONS},
        {flat, RSBUILD_ERROR_DIMENSIONS},
        {rsbuild_image(cells, 4, 4, 4, 12), RSBUILD_ERROR_STRIDE},
        {rsbuild_image(cells, 4, 4, 4, 18), RSBUILD_ERROR_ALIGNMENT},
        {rsbuild_image((char *)cells + 2, 4, 4, 4, 0), RSBUILD_ERROR_ALIGNMENT},
        {rsbuild_image(cells, 4, 4, 4, (size_t)-16), RSBUILD_ERROR_TOO_LARGE},
        {rsbuild_image(cells, 1u << 30, 1u << 30, 4, 0), RSBUILD_ERROR_TOO_LARGE},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK(launch_ranges_foreach_words(script, &good, &cases[i].buffer, NULL) == cases[i].status);
        CHECK(launch_ranges_foreach_words(script, &cases[i].buffer, &good, NULL) == cases[i].status);
    }
    CHECK(strstr(launch_ranges_last_error(script), "2 GiB"));
    CHECK(launch_ranges_foreach_words(script, &good, NULL, NULL) == RSBUILD_ERROR_NULL);
    CHECK(launch_ranges_foreach_words(NULL, &good, &good, NULL) == RSBUILD_ERROR_NULL);
    const rsbuild_range ranges[] = {{0, 5, 0, 0, 0, 0}, {2, 2, 0, 0, 0, 0}, {0, 0, 4, 0, 0, 0}, {0, 0, 0, 0, 0, 2}};
    for (size_t i = 0; i < 4; i++)
        CHECK(launch_ranges_foreach_words(script, &good, &good, &ranges[i]) == RSBUILD_ERROR_RANGE);
    CHECK(!memcmp(cells, untouched, sizeof cells));
    OK(launch_ranges_destroy(script));
    OK(launch_ranges_destroy(NULL));
}

enum { MANY = 1 << 20 };

static void shares_one_dimension(launch_ranges_script *script) {
    uint32_t *cells = calloc(MANY, 4), wrong = 0;
    rsbuild_buffer buffer = rsbuild_array(cells, MANY, 4);
    rsbuild_range range = {3, MANY - 5, 0, 0, 0, 0};
    for (int round = 0; round < 2; round++) OK(launch_ranges_foreach_words(script, &buffer, &buffer, &range));
    for (uint32_t x = 0; x < MANY; x++) wrong += cells[x] != (x < 3 || x >= MANY - 5 ? 0 : 6 * (x + 1));
    CHECK(!wrong);
    free(cells);
}

static void keeps_threads(bool forks) {
    launch_ranges_script *script;
    OK(launch_ranges_create(&script));
    for (uint32_t threads = 5; threads > 1; threads--) {
        OK(launch_ranges_use_threads(script, threads));
        shares_one_dimension(script);
    }
    if (forks) {
        int status = -1;
        if (!fork()) shares_one_dimension(script), launch_ranges_destroy(script), _exit(failures);
        CHECK(wait(&status) > 0 && !status);
    }
    OK(launch_ranges_destroy(script));
}

static void *uses_own_instance(void *base) {
    for (int round = 0; round < 20; round++) {
        instances_script *script;
        OK(instances_create(&script));
        OK(instances_set_base(script, *(int *)base));
        for (int step = 0; step < 10; step++) {
            int32_t cell = 0, expected = *(int *)base + 201000 + step * 1010000;
            rsbuild_buffer buffer = rsbuild_array(&cell, 1, 4);
            OK(instances_foreach_apply(script, &buffer, &buffer, NULL));
            CHECK(cell == expected);
            OK(instances_invoke_bump(script));
            OK(instances_invoke_bump(script));
        }
        OK(instances_destroy(script));
    }
    return NULL;
}

static void separates_instances(void) {
    pthread_t threads[4];
    int bases[4] = {11, 22, 33, 44};
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, uses_own_instance, &bases[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

struct inbox {
    messages_script *script;
    uint64_t sum;
};

static void receive(void *user, uint32_t id, const void *data, size_t size) {
    struct inbox *inbox = user;
    CHECK(id == 100 && size == 4);
    CHECK(messages_set_sent(inbox->script, 1) == RSBUILD_ERROR_BUSY);
    inbox->sum += *(const uint32_t *)data;
}

static void delivers_messages(void) {
    static uint8_t cells[20000];
    struct inbox inbox = {NULL, 0};
    rsbuild_buffer buffer = rsbuild_array(cells, sizeof cells, 1);
    OK(messages_create(&inbox.script));
    OK(messages_use_threads(inbox.script, 3));
    OK(messages_on_message(inbox.script, receive, &inbox));
    OK(messages_foreach_report(inbox.script, &buffer, NULL));
    CHECK(inbox.sum == 19999 * 10000);
    OK(messages_destroy(inbox.script));
}

static void reduces(void) {
    static uint8_t cells[700][1001];
    uint32_t bins[8], expected[8] = {0};
    for (int i = 0; i < 700 * 1000; i++) expected[(cells[i / 1000][i % 1000] = (uint8_t)((uint32_t)i * i / 7)) >> 5]++;
    reduce_full_script *script;
    rsbuild_buffer buffer = rsbuild_image(cells, 1000, 700, 1, 1001);
    OK(reduce_full_create(&script));
    OK(reduce_full_use_threads(script, 3));
    OK(reduce_full_reduce_histogram(script, &buffer, (int32_t *)bins, NULL));
    CHECK(!memcmp(bins, expected, sizeof bins));
    CHECK(reduce_full_reduce_histogram(script, &buffer, NULL, NULL) == RSBUILD_ERROR_NULL);
    OK(reduce_full_destroy(script));
}

static void count_holds(void *user, int change) { *(int *)user += change; }

static void passes_arguments(void) {
    invoke_args_script *script;
    int64_t whole[9];
    double real[2];
    int32_t cells[5] = {10, 20, 30, 40, 50}, facts[5];
    int holds = 0;
    OK(invoke_args_create(&script));
    OK(invoke_args_invoke_scalars(script, -5, -6000000000, 50, -30000, 1.25f, 600, -2.5e100, true, -7, 4, 9));
    OK(invoke_args_get_whole(script, whole));
    OK(invoke_args_get_real(script, real));
    CHECK(!memcmp(whole, (int64_t[]){-5, -6000000000, 50, -30000, 600, 1, -7, 4, 9}, sizeof whole));
    CHECK(real[0] == 1.25 && real[1] == -2.5e100);
    rsbuild_buffer buffer = rsbuild_array(cells, 5, 4);
    buffer.hold = count_holds, buffer.user = &holds;
    rsbuild_element element = {RSBUILD_I16, 0, 3, 0, 0, NULL};
    rsbuild_sampler sampler = {RSBUILD_NEAREST, RSBUILD_NEAREST, RSBUILD_WRAP, RSBUILD_CLAMP, 1};
    OK(invoke_args_invoke_objects(script, -1, &buffer, 3, &element, &sampler, NULL));
    OK(invoke_args_get_facts(script, facts));
    CHECK(!memcmp(facts, (int32_t[]){39, 5, 8, 1, 10}, sizeof facts));
    element.lanes = 5;
    CHECK(invoke_args_invoke_objects(script, -1, &buffer, 3, &element, &sampler, NULL) == RSBUILD_ERROR_VALUE);
    CHECK(invoke_args_set_real(script, NULL) == RSBUILD_ERROR_NULL);
    CHECK(holds == 0);
    OK(invoke_args_destroy(script));
}

/* In each cycle the script makes allocations of its own and launches four kernels. */
static void cycles(long count) {
    static int32_t in[3][21], out[3][21];
    rsbuild_buffer from = rsbuild_image(in, 21, 3, 4, 0), to = rsbuild_image(out, 21, 3, 4, 0);
    for (long i = 0; i < count; i++) {
        single_source_script *script;
        out[2][20] = 0;
        OK(single_source_create(&script));
        OK(single_source_invoke_run(script, &from, &to));
        CHECK(out[2][20] == 440);
        OK(single_source_foreach_negate(script, &to, &to, NULL));
        OK(single_source_destroy(script));
    }
}

int main(int argc, char **argv) {
    refuses_bad_buffers();
    keeps_threads(argc > 2);
    separates_instances();
    delivers_messages();
    reduces();
    passes_arguments();
    cycles(atol(argv[1]));
    return failures != 0;
}
