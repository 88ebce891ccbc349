// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sampled blocks of memory that their processes have not freed yet, by process
 * and address. Those of a process that has ended stay until the session ends.
 * Blocks are added and removed by their own process, in task context.
 */
#include <linux/hash.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/reserve.h"
#include "consumers/device/blocks.h"
#include "uapi/ustack.h"

struct block {
	struct hlist_bl_node link;
	u64 process_start;
	u64 exec_id;
	unsigned long address;
	u64 cookie;
	pid_t pid;
};

static struct block current_block(unsigned long address)
{
	guard(rcu)();
	return (struct block){
		.process_start = READ_ONCE(current->group_leader)->start_time,
		.exec_id = current->self_exec_id,
		.address = address,
		.pid = task_tgid_nr(current),
	};
}

static struct hlist_bl_head *bucket_of(struct ustack_blocks *blocks, const struct block *block)
{
	return &blocks->table[hash_64(block->address + block->process_start,
				      USTACK_BLOCK_HASH_BITS)];
}

static bool is_same(const struct block *a, const struct block *b)
{
	return a->address == b->address && a->pid == b->pid &&
	       a->process_start == b->process_start && a->exec_id == b->exec_id;
}

/* False if there is no room. */
bool ustack_blocks_add(struct ustack_blocks *blocks, unsigned long address, u64 cookie)
{
	struct hlist_bl_head *bucket;
	struct block *block;

	if (!atomic_add_unless(&blocks->count, 1, USTACK_MAX_LIVE_BLOCKS))
		return false;
	block = ustack_probe_alloc(struct block);
	if (!block) {
		atomic_dec(&blocks->count);
		return false;
	}
	*block = current_block(address);
	block->cookie = cookie;

	bucket = bucket_of(blocks, block);
	hlist_bl_lock(bucket);
	hlist_bl_add_head(&block->link, bucket);
	hlist_bl_unlock(bucket);
	return true;
}

/* Returns the block's cookie, or 0 if it was not sampled. */
u64 ustack_blocks_remove(struct ustack_blocks *blocks, unsigned long address)
{
	const struct block wanted = current_block(address);
	struct hlist_bl_head *bucket = bucket_of(blocks, &wanted);
	struct hlist_bl_node *node;
	struct block *block;
	u64 cookie;

	if (hlist_bl_empty(bucket))
		return 0;
	hlist_bl_lock(bucket);
	hlist_bl_for_each_entry(block, node, bucket, link) {
		if (is_same(block, &wanted)) {
			hlist_bl_del(&block->link);
			break;
		}
	}
	hlist_bl_unlock(bucket);
	if (!node)
		return 0;

	cookie = block->cookie;
	ustack_probe_free(block);
	atomic_dec(&blocks->count);
	return cookie;
}

/* May sleep. */
void ustack_blocks_destroy(struct ustack_blocks *blocks)
{
	struct hlist_bl_node *node, *next;
	struct block *block;

	for (unsigned int i = 0; i < ARRAY_SIZE(blocks->table); i++) {
		hlist_bl_for_each_entry_safe(block, node, next, &blocks->table[i], link)
			kfree(block);
		cond_resched();
	}
}
