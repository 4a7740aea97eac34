// A qemu plugin that writes the number of instructions executed to standard error.
// Debian has no header for plugins, so this declares what it uses of version 1 of the interface.
#include <inttypes.h>
#include <stdio.h>

typedef uint64_t Plugin;
typedef struct Block Block;
enum Operation { ADD_U64 };

size_t qemu_plugin_tb_n_insns(const Block *);
void qemu_plugin_register_vcpu_tb_exec_inline(Block *, enum Operation, void *, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(Plugin, void (*)(Plugin, Block *));
void qemu_plugin_register_atexit_cb(Plugin, void (*)(Plugin, void *), void *);

const int qemu_plugin_version = 1;

static uint64_t total;

static void add_length_on_entry(Plugin plugin, Block *block) {
    size_t length = qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_inline(block, ADD_U64, &total, length);
}

static void print(Plugin plugin, void *count) { fprintf(stderr, "%" PRIu64 "\n", *(uint64_t *)count); }

int qemu_plugin_install(Plugin plugin, const void *emulator, int argc, char **argv) {
    qemu_plugin_register_atexit_cb(plugin, print, &total);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, add_length_on_entry);
    return 0;
}
