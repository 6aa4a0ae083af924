/* Uses two copies of the script in test_threads.py: threads SCENARIO [LIBRARY]. A failed check or a hang kills it. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include "left.h"
#include "right.h"

#define OK(call) assert((call) == RSBUILD_OK)
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

enum { PATIENCE = 20 /* seconds */, ROWS = 64 };

static const char *spare_library;
static int32_t scratch[ROWS];

static rsbuild_buffer column(int32_t *cells) { return rsbuild_image(cells, 1, ROWS, 4, 0); }

/* Counts this process's threads, or only those that may run on exactly `cores`. */
static int count_threads(const cpu_set_t *cores) {
    int count = 0;
    DIR *folder = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(folder));) {
        cpu_set_t allowed;
        if (!atoi(entry->d_name) || sched_getaffinity(atoi(entry->d_name), sizeof allowed, &allowed)) continue;
        count += !cores || CPU_EQUAL(cores, &allowed);
    }
    closedir(folder);
    return count;
}

static void dawdle(void *user, uint32_t id, const void *data, size_t size) {
    (void)user, (void)id, (void)data, (void)size;
    usleep(100);
}

static left_script *slow_script(uint32_t threads) {
    left_script *script;
    OK(left_create(&script));
    OK(left_use_threads(script, threads));
    OK(left_on_message(script, dawdle, NULL));
    return script;
}

static void launch(left_script *script) {
    int32_t cells[ROWS] = {0};
    rsbuild_buffer buffer = column(cells);
    OK(left_foreach_chatty(script, &buffer, &buffer, NULL));
    for (int y = 0; y < ROWS; y++) assert(cells[y] == y);
}

static void idle(void) {
    left_script *script = slow_script(8);
    for (int round = 0; round < 2; round++) {
        do launch(script);
        while (count_threads(NULL) < 8);
        while (count_threads(NULL) > 1) usleep(10000);
    }
    OK(left_destroy(script));
}

/* The instance is never destroyed. */
static void unload(void) {
    void *library = dlopen(spare_library, RTLD_NOW);
    left_script *script;
    rsbuild_buffer buffer = column(scratch);
#define SPARE(function) ((__typeof__(&left_##function))dlsym(library, "left_" #function))
    OK(SPARE(create)(&script));
    OK(SPARE(use_threads)(script, 8));
    OK(SPARE(on_message)(script, dawdle, NULL));
    OK(SPARE(foreach_chatty)(script, &buffer, &buffer, NULL));
    assert(!dlclose(library) && !dlopen(spare_library, RTLD_NOW | RTLD_NOLOAD));
    while (count_threads(NULL) > 1) usleep(1000);
    if (!fork()) _exit(0); /* no handler of the library's is left to run */
    int status;
    assert(wait(&status) > 0 && !status);
}

static cpu_set_t keep_to_one_core(void) {
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return all;
}

static void more_cores(void) {
    cpu_set_t all = keep_to_one_core();
    left_script *script = slow_script(0);
    launch(script);
    assert(count_threads(NULL) == 1);
    sched_setaffinity(0, sizeof all, &all);
    while (count_threads(NULL) < (CPU_COUNT(&all) < ROWS / 2 ? CPU_COUNT(&all) : ROWS / 2)) launch(script);
    OK(left_destroy(script));
}

static void threads_move(void) {
    cpu_set_t all = keep_to_one_core();
    left_script *script = slow_script(2);
    launch(script);
    sched_setaffinity(0, sizeof all, &all);
    while (count_threads(&all) < 2) launch(script);
    OK(left_destroy(script));
}

/* ---- Two libraries that launch each other ---- */

static pthread_barrier_t both_inside;

/* One instance of each library, and the cells that each has the other write. */
struct pair {
    left_script *left;
    right_script *right;
    int32_t by_left[ROWS], by_right[ROWS];
    bool from_kernel;
};

static void meet(void *user, uint32_t id, const void *data, size_t size) {
    (void)user, (void)id, (void)data, (void)size;
    pthread_barrier_wait(&both_inside);
}

static void introduce(struct pair *pair, int bias) {
    rsbuild_buffer by_left = column(pair->by_left), by_right = column(pair->by_right);
    OK(left_create(&pair->left) || right_create(&pair->right));
    OK(left_use_threads(pair->left, 3) || right_use_threads(pair->right, 3));
    OK(left_set_other(pair->left, pair->right) || right_set_other(pair->right, pair->left));
    OK(left_set_cells(pair->left, &by_right) || right_set_cells(pair->right, &by_left));
    OK(left_set_bias(pair->left, bias) || right_set_bias(pair->right, 100 * bias));
    OK(left_on_message(pair->left, meet, NULL) || right_on_message(pair->right, meet, NULL));
}

static void part(struct pair *pair) { OK(left_destroy(pair->left) || right_destroy(pair->right)); }

static void *drive_right(void *argument) {
    struct pair *pair = argument;
    int32_t cells[ROWS];
    rsbuild_buffer buffer = column(cells);
    OK(pair->from_kernel ? right_foreach_relay(pair->right, &buffer, NULL) : right_invoke_call(pair->right));
    return NULL;
}

static void cross(bool from_kernel, bool same_instances) {
    struct pair first = {.from_kernel = from_kernel}, other = first, *second = same_instances ? &first : &other;
    rsbuild_buffer buffer = column(scratch);
    introduce(&first, 1), introduce(&other, 2);
    pthread_barrier_init(&both_inside, NULL, 2);
    for (int round = 1; round <= 20; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, drive_right, second);
        OK(from_kernel ? left_foreach_relay(first.left, &buffer, NULL) : left_invoke_call(first.left));
        pthread_join(thread, NULL);
        int launches = round * (from_kernel ? ROWS : 1);
        for (int y = 0; y < ROWS; y++) {
            assert(first.by_right[y] == launches * 101);
            assert(second->by_left[y] == launches * (same_instances ? 101 : 202));
        }
    }
    part(&first), part(&other);
}

static void circle_of_invokables(void) { cross(false, true), cross(false, false); }
static void circle_of_kernels(void) { cross(true, true); }

/* One call goes from left to right, and from each of right's threads back to left. */
static void there_and_back(void) {
    struct pair pair = {0}, other = {0};
    introduce(&pair, 1), introduce(&other, 2);
    pthread_barrier_init(&both_inside, NULL, 1);
    OK(right_set_echoes(pair.right, 1));
    OK(left_invoke_call(pair.left));
    OK(right_set_other(pair.right, other.left));
    OK(left_invoke_call(pair.left));
    for (int y = 0; y < ROWS; y++) assert(pair.by_right[y] == 2 * 101 && pair.by_left[y] == ROWS * (101 + 102));
    part(&pair), part(&other);
}

/* ---- Forks ---- */

static bool finished;

static void *keep_launching(void *script) {
    while (!LOAD(finished)) launch(script), left_destroy(slow_script(0));
    return NULL;
}

static void *launch_once(void *script) { return launch(script), NULL; }

static void forks(void) {
    left_script *busy = slow_script(4), *resting = slow_script(4);
    OK(left_set_bias(busy, 7) || left_set_bias(resting, 8));
    pthread_t thread, threads[3];
    pthread_create(&thread, NULL, keep_launching, busy);
    for (int round = 0; round < 20; round++) {
        usleep(700);
        int status, busy_bias, resting_bias;
        if (!fork()) {
            alarm(PATIENCE);
            for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, launch_once, i ? resting : busy);
            for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
            OK(left_get_bias(busy, &busy_bias) || left_get_bias(resting, &resting_bias));
            assert(busy_bias == 7 && resting_bias == 8);
            exit(left_destroy(busy) || left_destroy(resting));
        }
        assert(wait(&status) > 0 && !status);
    }
    STORE(finished, true);
    pthread_join(thread, NULL);
}

/* ---- Backtraces ---- */

static _Unwind_Reason_Code cross_off(struct _Unwind_Context *frame, void *wanted) {
    if (_Unwind_GetIP(frame) == *(uintptr_t *)wanted) *(uintptr_t *)wanted = 0;
    return _URC_NO_REASON;
}

static void look_back(void *wanted, uint32_t id, const void *data, size_t size) {
    (void)id, (void)data, (void)size;
    _Unwind_Backtrace(cross_off, wanted);
}

static void backtrace_reaches_caller(void) {
    uintptr_t in_main = (uintptr_t)__builtin_return_address(0);
    left_script *script = slow_script(1);
    OK(left_on_message(script, look_back, &in_main));
    launch(script);
    assert(!in_main);
    OK(left_destroy(script));
}

int main(int argc, char **argv) {
#define SCENARIO(function) {#function, function}
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(idle), SCENARIO(unload), SCENARIO(more_cores), SCENARIO(threads_move),
                     SCENARIO(circle_of_invokables), SCENARIO(circle_of_kernels), SCENARIO(there_and_back),
                     SCENARIO(forks), SCENARIO(backtrace_reaches_caller)};
    alarm(PATIENCE);
    spare_library = argv[argc - 1];
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (!strcmp(argv[1], scenarios[i].name)) return scenarios[i].run(), 0;
    return 1;
}
