// SPDX-License-Identifier: GPL-2.0-only
/*
 * An interpreter's own frames, woven into the native stack by the addresses of its
 * variables. The process is gone, or has freed a function, before its reader could
 * look, so functions are read here. A function's id is a keyed hash of its names
 * and lines, which all processes share and none can forge.
 */
#include <linux/hash.h>
#include <linux/once.h>
#include <linux/pid_namespace.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "compat/compat.h"
#include "core/walk/frames.h"
#include "walk/interpreted.h"

#define KNOWN_BITS	9
#define KNOWN_WAYS	4
#define HINT_BITS	8
/* Frames and threads that one walk goes through. Python allows 1,000 frames by default. */
#define MAX_STEPS	(1U << 17)
/* Bytes of descriptions that one walk may read. A real stack has under a thousandth. */
#define MAX_DESCRIBED	SZ_32M

struct known_function {
	u64 address;
	u64 owner;
	u64 version;
	u64 epoch;		/* of the address space or, without a version, of the walk */
	u64 id;			/* 0 if it is hidden */
	u64 nr_positions;
};

/* One walker's, made when it first meets an interpreter. */
struct ustack_interpreted {
	struct ustack_runtime_thread thread;
	const struct ustack_runtime *runtime;
	struct ustack_walker *walker;
	struct ustack_window window;
	struct ustack_object *file;	/* the interpreter's */
	u32 object;			/* the id of its image */
	u32 nr_frames;		/* those that are kept */
	u32 nr_placed;
	u32 next_native;	/* where the search for a native frame begins */
	bool is_describing;
	bool is_sorted;
	bool is_too_deep;
	size_t described_bytes;

	/* Rises whenever the address space, or its mappings, may not be those of last time. */
	u64 epoch;
	u64 walk_epoch;
	u64 last_epoch;
	u64 space_serial;
	unsigned int mm_version;
	struct ustack_plain_cache plain;

	struct ustack_runtime_function function;
	struct known_function known[1 << KNOWN_BITS][KNOWN_WAYS];
	u32 evictions;
	u64 hints[1 << HINT_BITS];
	u8 lines[USTACK_MAX_FUNCTION_LINES] __aligned(SIPHASH_ALIGNMENT);
	struct ustack_interpreted_frame frames[USTACK_MAX_DEPTH];
	u64 addresses[USTACK_MAX_DEPTH];	/* of their functions */
};

static siphash_aligned_key_t id_key;

static struct ustack_interpreted *state_of(struct ustack_runtime_thread *thread)
{
	return container_of(thread, struct ustack_interpreted, thread);
}

static bool refill(struct ustack_window *window, u64 address)
{
	struct ustack_interpreted *state = container_of(window, struct ustack_interpreted, window);

	cond_resched();
	window->data = ustack_memory_page(&state->walker->memory, address);
	window->start = address & PAGE_MASK;
	window->size = window->data ? PAGE_SIZE : 0;
	return window->data;
}

/* The interpreter's own functions may be constants of its file, in pages that it has not touched. */
static noinline bool read_constant(struct ustack_interpreted *state, u64 address, void *to, size_t size)
{
	struct ustack_object_reader *reader = &state->walker->reader;
	struct ustack_locked_vma locked;
	struct vm_area_struct *vma;
	u64 offset = 0;

	if (!ustack_lock_vma(&locked, reader->mm, address, reader->budget))
		return false;
	vma = locked.vma;
	if (vma && vma->vm_file && vma->vm_flags & VM_READ && size <= vma->vm_end - address)
		offset = address - vma->vm_start + ((u64)vma->vm_pgoff << PAGE_SHIFT);
	ustack_unlock_vma(&locked);
	ustack_object_reader_close(reader);
	return offset && ustack_object_reader_select(reader, state->file, address) &&
	       ustack_object_reader_read(reader, offset, to, size);
}

static bool read_memory(struct ustack_runtime_thread *thread, u64 address, void *to, size_t size)
{
	struct ustack_interpreted *state = state_of(thread);

	return ustack_memory_read_plainly(&state->walker->memory, &state->plain, address, to, size) ||
	       (state->is_describing && read_constant(state, address, to, size));
}

static bool is_untouched(struct ustack_runtime_thread *thread, u64 address)
{
	return ustack_memory_is_untouched(&state_of(thread)->walker->memory, address);
}

/* Reads the function at @address into state->function and state->lines. 0 on failure. */
static u64 identify(struct ustack_interpreted *state, u64 address)
{
	struct ustack_runtime_function *function = &state->function;
	bool is_read;

	cond_resched();
	state->is_describing = true;
	is_read = state->described_bytes < MAX_DESCRIBED &&
		  state->runtime->describe(&state->thread, address, function) &&
		  read_memory(&state->thread, function->lines, state->lines, function->lines_size);
	state->is_describing = false;
	if (!is_read) {
		state->described_bytes += sizeof(state->lines);
		return 0;
	}
	state->described_bytes += sizeof(*function) / 16 + function->name_size + function->file_size +
				  function->lines_size;
	return siphash_4u64(siphash(function->name, function->name_size, &id_key),
			    siphash(function->file, function->file_size, &id_key),
			    siphash(state->lines, function->lines_size, &id_key),
			    (u64)function->first_line << 32 | state->runtime->lines_format, &id_key);
}

static noinline bool learn(struct ustack_interpreted *state, const struct ustack_runtime_frame *frame,
			   u64 epoch, struct known_function *known)
{
	u64 id = identify(state, frame->function);

	if (id)
		*known = (struct known_function){
			frame->function, frame->owner, frame->version, epoch,
			state->function.is_hidden ? 0 : id, state->function.nr_positions,
		};
	return id;
}

/* The entry of the function at @address, or else one to replace. */
static struct known_function *find_known(struct ustack_interpreted *state, u64 address)
{
	struct known_function *set = state->known[hash_64(address, KNOWN_BITS)];

	for (u32 way = 0; way < KNOWN_WAYS; way++) {
		if (likely(set[way].address == address) || !set[way].address)
			return &set[way];
	}
	return &set[state->evictions++ % KNOWN_WAYS];
}

static bool add_frame(struct ustack_runtime_thread *thread, const struct ustack_runtime_frame *frame)
{
	struct ustack_interpreted *state = state_of(thread);
	struct known_function *known = find_known(state, frame->function);
	u64 epoch = frame->version ? state->epoch : state->walk_epoch;

	/* The rest are followed only to learn where these belong. */
	if (state->nr_frames == state->walker->walk.max_depth) {
		state->is_too_deep = true;
		return true;
	}
	if (unlikely(known->address != frame->function || known->version != frame->version ||
		     known->owner != frame->owner || known->epoch != epoch) &&
	    !learn(state, frame, epoch, known))
		return false;
	if (!known->id)
		return true;
	state->addresses[state->nr_frames] = frame->function;
	state->frames[state->nr_frames++] = (struct ustack_interpreted_frame){
		.function = known->id,
		.position = frame->position,
	};
	return frame->position < known->nr_positions;
}

/* Whether native frame number @index is the interpreter's, and has @address in its stack. */
static bool holds_variable(const struct ustack_interpreted *state, u32 index, u64 address)
{
	const struct ustack_walk *walk = &state->walker->walk;

	return address < walk->infos[index + 1].sp && address >= walk->infos[index].sp &&
	       walk->infos[index].kind == USTACK_NATIVE_FRAME &&
	       walk->bases[walk->frames[index].base].object == state->object;
}

static bool place_frames(struct ustack_runtime_thread *thread, u64 address)
{
	struct ustack_interpreted *state = state_of(thread);
	u32 native = state->next_native, nr_native = state->walker->walk.nr_frames;

	while (address && native + 1 < nr_native && !holds_variable(state, native, address))
		native++;
	if (!address || native + 1 >= nr_native) {
		state->nr_frames = state->nr_placed;
		state->next_native = 0;
		return false;
	}
	if (state->nr_placed && state->frames[state->nr_placed - 1].native_frame > native)
		state->is_sorted = false;
	while (state->nr_placed < state->nr_frames)
		state->frames[state->nr_placed++].native_frame = native;
	state->next_native = native + 1;
	thread->has_frames = true;
	return true;
}

/* While they are sorted, frames have their old place in the low half of native_frame. */
static int compare_frames(const void *a, const void *b)
{
	const struct ustack_interpreted_frame *one = a, *other = b;

	return one->native_frame - other->native_frame;
}

/* Interpreters may call each other, and each lists its own frames. */
static void sort_frames(struct ustack_interpreted *state)
{
	u64 *addresses = (u64 *)state->lines;

	static_assert(sizeof(state->lines) >= sizeof(state->addresses));
	memcpy(addresses, state->addresses, state->nr_frames * sizeof(*addresses));
	for (u32 i = 0; i < state->nr_frames; i++)
		state->frames[i].native_frame = state->frames[i].native_frame << 16 | i;
	sort(state->frames, state->nr_frames, sizeof(*state->frames), compare_frames, NULL);
	for (u32 i = 0; i < state->nr_frames; i++) {
		state->addresses[i] = addresses[state->frames[i].native_frame & 0xffff];
		state->frames[i].native_frame >>= 16;
	}
}

static noinline struct ustack_interpreted *create_state(struct ustack_walker *walker)
{
	struct ustack_interpreted *state = kvzalloc(sizeof(*state),
						    GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);

	if (!state)
		return NULL;
	get_random_sleepable_once(&id_key, sizeof(id_key));
	state->walker = walker;
	state->window.refill = refill;
	state->thread.window = &state->window;
	state->thread.read = read_memory;
	state->thread.is_untouched = is_untouched;
	state->thread.add_frame = add_frame;
	state->thread.place_frames = place_frames;
	walker->interpreted_state = state;
	return state;
}

/* A version of an address space serves no longer than the space's own do: see space.c. */
static void begin_epoch(struct ustack_interpreted *state)
{
	const struct ustack_space *space = state->walker->spaces.current_space;
	unsigned int version = ustack_mm_version(space->mm);

	state->walk_epoch = ++state->last_epoch;
	if (version & 1 || version != state->mm_version || space->serial != state->space_serial) {
		state->epoch = state->walk_epoch;
		state->mm_version = version;
		state->space_serial = space->serial;
		state->plain.count = 0;
	}
	state->plain.is_allowed = state->walker->plain_stack;
}

/* How much higher the process has the addresses of the file in which @frame lies. */
static u64 load_bias(const struct ustack_elf *elf, const struct ustack_frame *frame)
{
	const struct ustack_region *code = elf->segments;

	while (code + 1 < elf->segments + elf->nr_segments && frame->offset - code->offset > code->size)
		code++;
	return frame->address - frame->offset + code->offset - code->address;
}

/* The interpreter in which a frame of this walk lies, and the address of its state. */
static const struct ustack_image *find_interpreter(const struct ustack_walker *walker, u64 *address)
{
	for (u32 i = 0; i < walker->spaces.nr_images; i++) {
		const struct ustack_image *image = walker->spaces.images[i];
		const struct ustack_binary *binary = &ustack_image_object(image)->binary;

		for (u32 index = 0; binary->interpreter.runtime && index < walker->walk.nr_frames; index++) {
			struct ustack_frame frame = ustack_unpack_frame(&walker->walk, index);

			if (frame.object == image->id) {
				*address = load_bias(&binary->elf, &frame) + binary->interpreter.state;
				return image;
			}
		}
	}
	return NULL;
}

/* After the native walk, which has infos if it was asked for these frames. May sleep. */
void ustack_interpreted_walk(struct ustack_walker *walker, const struct ustack_target *target,
			     bool is_complete)
{
	struct ustack_interpreted *state = walker->interpreted_state;
	const struct ustack_interpreter *interpreter;
	const struct ustack_image *image;
	u64 address;

	image = find_interpreter(walker, &address);
	if (!image)
		return;
	interpreter = &ustack_image_object(image)->binary.interpreter;
	walker->exec_id = target->exec_id;
	walker->interpreted = walker->walk.infos ? USTACK_INTERPRETED_CUT : USTACK_INTERPRETED_FORBIDDEN;
	if (!walker->walk.infos || !interpreter->is_known)
		return;
	state = state ?: create_state(walker);
	if (!state)
		return;

	begin_epoch(state);
	state->runtime = ustack_runtime_of(interpreter);
	state->thread.interpreter = interpreter;
	state->thread.state = address;
	scoped_guard(rcu)
		state->thread.tid = task_pid_nr_ns(target->task, task_active_pid_ns(target->task));
	state->thread.hint = &state->hints[hash_32(target->task->pid, HINT_BITS)];
	state->file = (struct ustack_object *)ustack_image_object(image);
	state->object = image->id;
	state->window.size = 0;
	state->thread.steps_left = MAX_STEPS;
	state->thread.has_frames = false;
	state->nr_frames = 0;
	state->nr_placed = 0;
	state->next_native = 0;
	state->is_sorted = true;
	state->is_too_deep = false;
	state->described_bytes = 0;
	if (state->runtime->walk(&state->thread) && !state->is_too_deep &&
	    (is_complete || state->nr_placed))
		walker->interpreted = USTACK_INTERPRETED_WHOLE;
	if (!state->is_sorted)
		sort_frames(state);
	walker->interpreted_frames = state->frames;
	walker->nr_interpreted = state->nr_placed;
}

/* Reads again the function of interpreted frame number @index. False if it has changed. May sleep. */
bool ustack_interpreted_function(struct ustack_walker *walker, u32 index,
				 struct ustack_function *function)
{
	struct ustack_interpreted *state = walker->interpreted_state;
	u64 id;

	state->window.size = 0;
	id = identify(state, state->addresses[index]);
	ustack_object_reader_close(&walker->reader);
	ustack_memory_release(&walker->memory);
	*function = (struct ustack_function){ &state->function, state->lines, state->runtime->lines_format };
	return id == state->frames[index].function;
}
