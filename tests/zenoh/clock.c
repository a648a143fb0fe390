/* Preloaded, this sets a process's wall clock five minutes ahead, and has its clocks run 0.2% fast. */

#define _GNU_SOURCE
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const int64_t SECOND = 1000000000;
static int64_t loaded;

static int64_t truth(clockid_t clock) {
    struct timespec time = {0};
    syscall(SYS_clock_gettime, clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

__attribute__((constructor)) static void load(void) { loaded = truth(CLOCK_MONOTONIC); }

int clock_gettime(clockid_t clock, struct timespec *time) {
    int64_t gained = (truth(CLOCK_MONOTONIC) - loaded) / 500;
    int64_t shown = truth(clock) + gained + (clock == CLOCK_REALTIME ? 300 * SECOND : 0);
    *time = (struct timespec){.tv_sec = shown / SECOND, .tv_nsec = shown % SECOND};
    return 0;
}
