// SPDX-License-Identifier: GPL-2.0
/* The file holds names and no address, so it needs no binary to be read and may be passed on. */
#include <search.h>
#include <zlib.h>

#include "pprof.pb-c.h"
#include "profile.h"

static Pprof__File file = PPROF__FILE__INIT;

struct key {
	size_t size;
	const void *bytes;
	size_t index;
};

static int by_bytes(const void *pa, const void *pb)
{
	const struct key *a = pa, *b = pb;

	return ORDER(a->size, b->size) ?: memcmp(a->bytes, b->bytes, a->size);
}

static void *copy_of(const void *bytes, size_t size)
{
	return memcpy(zalloc(1, size), bytes, size);
}

/* The index that these bytes have in @tree, which is @next if they are new. */
static size_t intern(void **tree, const void *bytes, size_t size, size_t next)
{
	struct key key = { size, bytes, next }, **found = tfind(&key, tree, by_bytes);

	if (found)
		return (*found)->index;
	key.bytes = copy_of(bytes, size);
	need_memory(tsearch(copy_of(&key, sizeof(key)), tree, by_bytes));
	return next;
}

#define APPEND(field, element) do {						\
	file.field = grow(file.field, file.n_##field, sizeof(*file.field));	\
	file.field[file.n_##field++] = (element);				\
} while (0)

static int64_t text(const char *s)
{
	static void *tree;
	size_t i;

	if (!file.n_texts)
		APPEND(texts, "");
	i = s && *s ? intern(&tree, s, strlen(s), file.n_texts) : 0;
	if (i == file.n_texts)
		APPEND(texts, as_utf8(s));
	return i;
}

static uint64_t function_id(const char *name, const char *source)
{
	int64_t key[] = { text(name), text(source) };
	Pprof__Function f = PPROF__FUNCTION__INIT;
	static void *tree;

	f.id = intern(&tree, key, sizeof(key), file.n_functions) + 1;
	f.name_text = key[0];
	f.symbol_text = key[0];
	f.file_text = key[1];
	if (f.id > file.n_functions)
		APPEND(functions, copy_of(&f, sizeof(f)));
	return f.id;
}

uint64_t pprof_frame(const char *function, const char *source_file, int line)
{
	uint64_t key[] = { function_id(function, source_file), line };
	Pprof__Source source = PPROF__SOURCE__INIT;
	Pprof__Frame frame = PPROF__FRAME__INIT;
	static void *tree;

	frame.id = intern(&tree, key, sizeof(key), file.n_frames) + 1;
	if (frame.id > file.n_frames) {
		source.function_id = key[0];
		source.line = line;
		frame.image_id = 1;
		frame.n_sources = 1;
		frame.sources = zalloc(1, sizeof(*frame.sources));
		frame.sources[0] = copy_of(&source, sizeof(source));
		APPEND(frames, copy_of(&frame, sizeof(frame)));
	}
	return frame.id;
}

static void add_tag(Pprof__Stack *stack, const char *key, const char *value)
{
	Pprof__Tag tag = PPROF__TAG__INIT;

	tag.key_text = text(key);
	tag.value_text = text(value);
	stack->tags = grow(stack->tags, stack->n_tags, sizeof(*stack->tags));
	stack->tags[stack->n_tags++] = copy_of(&tag, sizeof(tag));
}

void pprof_add(const uint64_t *frames, size_t nr_frames, const char *command, const char *type,
	       int64_t events, int64_t delay_ns)
{
	uint64_t key[MAX_FRAMES + 2] = { text(command), text(type) };
	size_t i, size = nr_frames * sizeof(*frames);
	Pprof__Stack stack = PPROF__STACK__INIT;
	static void *tree;

	memcpy(key + 2, frames, size);
	i = intern(&tree, key, size + 2 * sizeof(*key), file.n_stacks);
	if (i == file.n_stacks) {
		stack.n_frame_ids = nr_frames;
		stack.frame_ids = copy_of(frames, size);
		stack.n_totals = 2;
		stack.totals = zalloc(stack.n_totals, sizeof(*stack.totals));
		add_tag(&stack, "command", command);
		add_tag(&stack, "type", type);
		APPEND(stacks, copy_of(&stack, sizeof(stack)));
	}
	file.stacks[i]->totals[0] += events;
	file.stacks[i]->totals[1] += delay_ns;
}

static Pprof__Measure *measure(const char *name, const char *unit)
{
	Pprof__Measure m = PPROF__MEASURE__INIT;

	m.name_text = text(name);
	m.unit_text = text(unit);
	return copy_of(&m, sizeof(m));
}

void pprof_write(int fd, const char *path, const char *prune, int64_t duration_ns, unsigned int rate)
{
	gzFile out = need_memory(gzdopen(fd, "wb"));
	Pprof__Image image = PPROF__IMAGE__INIT;
	uint8_t *packed;

	image.id = 1;
	image.symbolised = true;
	APPEND(images, copy_of(&image, sizeof(image)));
	APPEND(measures, measure("contentions", "count"));
	APPEND(measures, measure("delay", "nanoseconds"));
	file.period_measure = file.measures[0];
	file.period = rate;
	file.prune_text = text(prune);
	file.start_ns = clock_ns(CLOCK_REALTIME) - duration_ns;
	file.duration_ns = duration_ns;

	packed = zalloc(1, pprof__file__get_packed_size(&file));
	if (!gzfwrite(packed, pprof__file__pack(&file, packed), 1, out) || gzclose(out) != Z_OK)
		err(EX_IOERR, "cannot write %s", path);
	free(packed);
}
