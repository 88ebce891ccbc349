// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cache of objects.
 *
 * An object is found by the address of its live inode and its change stamps,
 * never by a build ID or an inode number, which a user can forge. It pins
 * neither file nor inode, so file systems still unmount: an fsnotify mark
 * tells it when the inode goes, before the address can be reused.
 */
#include <linux/hashtable.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat/backports.h"
#include "objects/object.h"

/* Room for about 30,000 files. Past it, those longest unused are forgotten. */
#define DESCRIPTION_BUDGET	SZ_32M
#define MAX_IMAGES_PER_OBJECT	64
/* Tables used more lately than this are not evicted to make room for others. */
#define IDLE_TIME		HZ

struct image {
	struct ustack_image public;
	const struct ustack_object *object;
	struct list_head link;
	struct rcu_head rcu;
	char path[];
};

struct srcu_struct ustack_objects_srcu;
atomic_long_t ustack_objects_generation;

static struct fsnotify_group *marks;
static atomic_long_t allocated_objects;
static atomic64_t last_serial;
static atomic_t last_image_id;

static DEFINE_SPINLOCK(objects_lock);	/* for the variables below */
static DEFINE_HASHTABLE(by_inode, 13);
static LIST_HEAD(by_age);		/* oldest first */
static size_t nr_objects, description_bytes;

static size_t image_bytes(size_t path_size)
{
	return kmalloc_size_roundup(struct_size_t(struct image, path, path_size + 1));
}

struct ustack_object *ustack_object_alloc(void)
{
	struct ustack_object *object = kzalloc(sizeof(*object), USTACK_GFP);

	if (!object)
		return NULL;
	object->serial = atomic64_inc_return(&last_serial);
	object->last_used = jiffies;
	INIT_LIST_HEAD(&object->age);
	INIT_LIST_HEAD(&object->images);
	ustack_table_set_init(&object->tables);
	atomic_long_inc(&allocated_objects);
	return object;
}

/* For an object that was never published, or that no walk can see any more. */
void ustack_object_free(struct ustack_object *object)
{
	struct image *image, *next;

	list_for_each_entry_safe(image, next, &object->images, link)
		kfree(image);
	ustack_table_set_destroy(&object->tables);
	kfree(object);
	atomic_long_dec(&allocated_objects);
}

/* Whoever gets true owns the cache's reference to the mark. */
static bool unpublish(struct ustack_object *object)
{
	lockdep_assert_held(&objects_lock);
	object->retired = true;
	if (hlist_unhashed(&object->hash))
		return false;

	hash_del_rcu(&object->hash);
	list_del_init(&object->age);
	nr_objects--;
	description_bytes -= object->description_bytes;
	atomic_long_inc_return(&ustack_objects_generation);	/* fully ordered */
	return true;
}

static void drop_mark(struct ustack_object *object)
{
	fsnotify_destroy_mark(&object->mark, marks);
	fsnotify_put_mark(&object->mark);
}

static void retire(struct ustack_object *object)
{
	scoped_guard(spinlock, &objects_lock) {
		if (!unpublish(object))
			return;
	}
	drop_mark(object);
}

static struct ustack_object *object_of(struct fsnotify_mark *mark)
{
	return container_of(mark, struct ustack_object, mark);
}

/* Stores through a shared mapping may have left the stamps as they were. */
static int closed_after_writing(struct fsnotify_mark *mark, u32 mask, struct inode *inode,
				struct inode *dir, const struct qstr *name, u32 cookie)
{
	if (mask & FS_CLOSE_WRITE)
		retire(object_of(mark));
	return 0;
}

/* The inode is being deleted or evicted, or drop_mark() is at work. */
static void mark_detached(struct fsnotify_mark *mark, struct fsnotify_group *group)
{
	scoped_guard(spinlock, &objects_lock) {
		if (!unpublish(object_of(mark)))
			return;
	}
	fsnotify_put_mark(mark);
}

static void free_after_walks(struct rcu_head *rcu)
{
	ustack_object_free(container_of(rcu, struct ustack_object, rcu));
}

static void mark_freed(struct fsnotify_mark *mark)
{
	call_srcu(&ustack_objects_srcu, &object_of(mark)->rcu, free_after_walks);
}

static const struct fsnotify_ops mark_operations = {
	.handle_inode_event = closed_after_writing,
	.freeing_mark = mark_detached,
	.free_mark = mark_freed,
};

/*
 * Retires the first object, in order of age, that has been unused for
 * @idle_time. Those that have not go to the back. False if there was none.
 */
static bool retire_oldest(unsigned long idle_time, size_t *table_bytes)
{
	struct ustack_object *victim = NULL;

	scoped_guard(spinlock, &objects_lock) {
		for (size_t left = nr_objects; left && !victim; left--) {
			struct ustack_object *object = list_first_entry(&by_age, typeof(*object), age);

			if (jiffies - READ_ONCE(object->last_used) >= idle_time)
				victim = object;
			else
				list_move_tail(&object->age, &by_age);
		}
		if (!victim)
			return false;
		unpublish(victim);
	}
	*table_bytes = ustack_table_set_bytes(&victim->tables);
	drop_mark(victim);
	return true;
}

static void keep_descriptions_in_budget(void)
{
	unsigned long idle_time = IDLE_TIME;
	size_t unused;

	/* Make some room at once, since finding that all are busy takes a whole pass. */
	if (READ_ONCE(description_bytes) <= DESCRIPTION_BUDGET)
		return;
	while (READ_ONCE(description_bytes) > DESCRIPTION_BUDGET / 8 * 7) {
		if (!retire_oldest(idle_time, &unused))
			idle_time = 0;
	}
}

/* Retires idle objects until the others' tables take at most @keep bytes. */
void ustack_objects_evict_tables(size_t keep)
{
	const struct ustack_object *object;
	size_t total = 0, freed;

	scoped_guard(spinlock, &objects_lock) {
		list_for_each_entry(object, &by_age, age)
			total += ustack_table_set_bytes(&object->tables);
	}
	while (total > keep && retire_oldest(IDLE_TIME, &freed))
		total -= min(total, freed);
}

/* An archive's members each have their own chain, since there may be any number of them. */
static struct hlist_head *chain_of(const struct inode *inode, u64 origin)
{
	return &by_inode[hash_64((unsigned long)inode + origin, HASH_BITS(by_inode))];
}

static struct ustack_object *find_any_version(const struct inode *inode, u64 origin)
{
	struct ustack_object *object;

	hlist_for_each_entry_srcu(object, chain_of(inode, origin), hash,
				  srcu_read_lock_held(&ustack_objects_srcu)) {
		if (object->inode == inode && object->origin == origin)
			return object;
	}
	return NULL;
}

/* The stable object for @inode as it is now, if there is one. */
struct ustack_object *ustack_object_find(const struct inode *inode, u64 origin,
					 const struct ustack_stamps *stamps)
{
	struct ustack_object *object = find_any_version(inode, origin);

	if (!object || stamps->unstable || object->stamps.unstable)
		return NULL;
	return ustack_stamps_match(&object->stamps, inode) ? object : NULL;
}

static bool same_version(const struct ustack_object *a, const struct ustack_object *b,
			 const struct inode *inode)
{
	if (a->stamps.unstable != b->stamps.unstable || a->kind != b->kind ||
	    memcmp(&a->binary, &b->binary, sizeof(a->binary)))
		return false;
	return a->stamps.unstable || ustack_stamps_match(&a->stamps, inode);
}

/*
 * Takes over @object, which describes @inode, and returns it or an equal one
 * that was there first; NULL if memory is short. The caller holds the file.
 */
struct ustack_object *ustack_object_publish(struct ustack_object *object, struct inode *inode)
{
	struct ustack_object *other = find_any_version(inode, object->origin);

	if (other && same_version(other, object, inode)) {
		ustack_object_free(object);
		return other;
	}
	if (other)
		retire(other);
	keep_descriptions_in_budget();

	object->inode = inode;
	fsnotify_init_mark(&object->mark, marks);
	object->mark.mask = FS_CLOSE_WRITE;
	object->mark.flags |= FSNOTIFY_MARK_FLAG_NO_IREF;
	if (fsnotify_add_inode_mark(&object->mark, inode, 0)) {
		fsnotify_put_mark(&object->mark);
		return NULL;
	}

	scoped_guard(spinlock, &objects_lock) {
		other = find_any_version(inode, object->origin);
		if (!object->retired && !other) {
			hlist_add_head_rcu(&object->hash, chain_of(inode, object->origin));
			list_add_tail(&object->age, &by_age);
			nr_objects++;
			object->description_bytes = kmalloc_size_roundup(sizeof(*object));
			description_bytes += object->description_bytes;
			return object;
		}
		object->retired = true;
	}
	/* It lost a race, but SRCU lets it serve this one walk. */
	atomic_long_inc_return(&ustack_objects_generation);
	drop_mark(object);
	return other && same_version(other, object, inode) ? other : object;
}

static struct image *find_image(struct ustack_object *object, const char *path)
{
	struct image *image;

	list_for_each_entry_srcu(image, &object->images, link,
				 srcu_read_lock_held(&ustack_objects_srcu)) {
		if (!strcmp(image->path, path))
			return image;
	}
	return NULL;
}

static struct image *new_image(const struct ustack_object *object, u16 kind, const char *path)
{
	size_t path_size = strlen(path);
	struct image *image = kmalloc(image_bytes(path_size), USTACK_GFP);

	static_assert(sizeof(struct ustack_segment) == sizeof(struct ustack_region));
	static_assert(offsetof(struct ustack_segment, address) ==
		      offsetof(struct ustack_region, address));
	static_assert(offsetof(struct ustack_segment, size) == offsetof(struct ustack_region, size));
	if (!image)
		return NULL;

	image->object = object;
	memcpy(image->path, path, path_size + 1);
	image->public = (struct ustack_image){
		.id = atomic_inc_return(&last_image_id) ?: atomic_inc_return(&last_image_id),
		.kind = kind,
		.nr_segments = object->binary.elf.nr_segments,
		.build_id_size = object->binary.elf.build_id_size,
		.path_size = path_size,
		.segments = (const struct ustack_segment *)object->binary.elf.segments,
		.build_id = object->binary.elf.build_id,
		.path = image->path,
	};
	return image;
}

static void account_image(struct ustack_object *object, const struct image *image, int sign)
{
	ssize_t bytes = sign * (ssize_t)image_bytes(image->public.path_size);

	object->nr_images += sign;
	object->description_bytes += bytes;
	if (!hlist_unhashed(&object->hash))
		description_bytes += bytes;
}

static void free_image(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct image, rcu));
}

/* @object under the name @path, or NULL if memory is short. */
const struct ustack_image *ustack_object_image(struct ustack_object *object, u16 kind,
					       const char *path)
{
	struct image *image = find_image(object, path);
	struct image *other;

	if (image)
		return &image->public;
	keep_descriptions_in_budget();
	image = new_image(object, kind, path);
	if (!image)
		return NULL;

	guard(spinlock)(&objects_lock);
	other = find_image(object, path);
	if (other) {
		kfree(image);
		return &other->public;
	}
	if (object->nr_images == MAX_IMAGES_PER_OBJECT) {
		other = list_last_entry(&object->images, struct image, link);
		list_del_rcu(&other->link);
		account_image(object, other, -1);
		atomic_long_inc_return(&ustack_objects_generation);
		call_srcu(&ustack_objects_srcu, &other->rcu, free_image);
	}
	list_add_rcu(&image->link, &object->images);
	account_image(object, image, 1);
	return &image->public;
}

/* Whether @image, which had @id and belonged to @inode, is still there. It may have been freed. */
bool ustack_image_exists(const struct inode *inode, u64 origin, const struct ustack_image *image,
			 u32 id)
{
	struct ustack_object *object = inode ? find_any_version(inode, origin) : NULL;
	const struct image *other;

	if (!object)
		return false;
	list_for_each_entry_srcu(other, &object->images, link,
				 srcu_read_lock_held(&ustack_objects_srcu)) {
		if (&other->public == image)
			return image->id == id;
	}
	return false;
}

const struct ustack_object *ustack_image_object(const struct ustack_image *image)
{
	return container_of_const(image, struct image, public)->object;
}

void ustack_objects_status(struct ustack_status *status)
{
	status->objects = READ_ONCE(nr_objects);
	status->table_bytes = ustack_table_bytes();
	status->table_budget = ustack_table_budget();
}

int ustack_objects_init(void)
{
	int err = init_srcu_struct(&ustack_objects_srcu);

	if (err)
		return err;
	/* A file's new object may get its mark before the old one has lost its own. */
	marks = fsnotify_alloc_group(&mark_operations, FSNOTIFY_GROUP_DUPS);
	if (IS_ERR(marks))
		cleanup_srcu_struct(&ustack_objects_srcu);
	return PTR_ERR_OR_ZERO(marks);
}

/* No walk is under way, and objects without a file have been freed. */
void ustack_objects_exit(void)
{
	size_t unused;

	while (retire_oldest(0, &unused))
		cond_resched();
	/* An inode that is being evicted holds its mark a little longer. */
	do {
		schedule_timeout_uninterruptible(1);
		fsnotify_wait_marks_destroyed();
		srcu_barrier(&ustack_objects_srcu);
	} while (atomic_long_read(&allocated_objects));

	/* The last callbacks have a few instructions left. */
	fsnotify_wait_marks_destroyed();
	srcu_barrier(&ustack_objects_srcu);
	fsnotify_put_group(marks);
	cleanup_srcu_struct(&ustack_objects_srcu);
}
