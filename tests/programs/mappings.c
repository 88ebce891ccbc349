// SPDX-License-Identifier: GPL-2.0-only
// Libraries whose files change or vanish. Usage: mappings SCENARIO PLUGIN [OTHER_PLUGIN]
#include "chain.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

REAL static void call(void *plugin, const char *name, const struct chain *up) {
    FRAME(up);
    ((void (*)(callback *, const char *, const struct chain *))dlsym(plugin, "plugin_call"))(
        probe, name, &here);
}

static void *load(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    require(plugin != NULL, path);
    return plugin;
}

static void copy(const char *path, int to) {
    const int from = open(path, O_RDONLY);
    require(sendfile(to, from, NULL, INT_MAX) > 0, path);
    close(from);
}

static void *load_from_memory(const char *path) {
    const int memory = memfd_create("plugin", 0);
    copy(path, memory);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", memory);
    return load(link);
}

int main(int argc, char **argv) {
    FIRST_FRAME();
    require(argc >= 3, "usage");
    const char *scenario = argv[1];
    const char *path = argv[2];
    const char *other = argv[3];

    void *plugin = strcmp(scenario, "memfd") == 0 ? load_from_memory(path) : load(path);
    // So that the tables are first read after the change.
    if (strcmp(scenario, "deleted_unseen") == 0)
        require(unlink(path) == 0, path);
    call(plugin, "before", &here);

    if (strcmp(scenario, "deleted") == 0) {
        require(unlink(path) == 0, path);
    } else if (strcmp(scenario, "replaced") == 0) {
        require(rename(other, path) == 0, other);
    } else if (strcmp(scenario, "renamed") == 0) {
        require(rename(path, other) == 0, other);
    } else if (strcmp(scenario, "reloaded") == 0) {
        dlclose(plugin);
        plugin = load(other);
    } else if (strcmp(scenario, "rewritten") == 0) {
        dlclose(plugin);
        const int file = open(path, O_WRONLY);
        copy(other, file);
        close(file);
        plugin = load(path);
    } else if (strcmp(scenario, "chroot") == 0) {
        require(chroot(other) == 0, other);
    } else {
        return 0;
    }
    call(plugin, "after", &here);
    return 0;
}
