# SPDX-License-Identifier: GPL-2.0
# Build glibc's tests of its locks against the installed glibc. This runs in glibc's source.
# BITS is 64 or 32, DEST receives the programs, and EXCEPTIONS names those to leave out.

vpath tst-%.c nptl sysdeps/pthread

SOURCES := $(foreach word,mutex cond rwlock robust, \
	     $(wildcard nptl/tst-*$(word)*.c sysdeps/pthread/tst-*$(word)*.c))
UNBUILT := $(shell awk '$$2 == "unbuilt" { print $$1 }' $(EXCEPTIONS))
# A static program cannot preload. Each of those tests has a dynamic twin.
TESTS := $(filter-out $(UNBUILT) %-static,$(sort $(basename $(notdir $(SOURCES)))))

# These are built for both sizes of time_t. Their headers give the functions a name for each.
TIMED := timespec timespec-add timespec-sub xclock_gettime
SUPPORT := $(patsubst %,support/%.c,$(TIMED) check delayed_exit ignore_stderr oom_error \
	     set_fortify_handler support_mutex_pi_monotonic support_record_failure \
	     support_shared_allocate support_test_compare_failure support_test_main \
	     support_test_verify_impl temp_file write_message xasprintf xcalloc xchdir xfclose \
	     xfopen xfork xmalloc xmmap xmunmap xsignal xstrdup xsysconf xwaitpid xwrite) \
	   $(wildcard $(patsubst %,support/xpthread_%*.c,attr_init barrier_ cancel check_return cond \
	     create detach join mutex once rwlock sigmask))

# glibc's own include directory would hide the installed headers, so only these are taken from it.
BORROWED := $(addprefix borrowed/,array_length.h intprops.h libc-diag.h)
# Some tests include these, and need from them only what ATOMICS defines.
EMPTY := $(addprefix empty/,atomic.h config.h elf/dl-tunables.h pthreadP.h)
ATOMICS := -D'atomic_load_relaxed(p)=__atomic_load_n(p, __ATOMIC_RELAXED)' \
	   -D'atomic_store_relaxed(p, v)=__atomic_store_n(p, v, __ATOMIC_RELAXED)'

FLAGS := -m$(BITS) -O1 -pthread -fexceptions -D_GNU_SOURCE -Werror=implicit-function-declaration \
	 -DTIMEOUTFACTOR=1 -include limits.h $(ATOMICS) \
	 -I. -Isupport -Inptl -Isysdeps/pthread -Iborrowed -Iempty -idirafter /usr/include/x86_64-linux-gnu
TIME64 := -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64

all: $(addprefix $(DEST)/,$(TESTS))

$(BORROWED): borrowed/%: include/%
	install -D $< $@

$(EMPTY):
	install -D /dev/null $@

support/%.o: support/%.c $(BORROWED) $(EMPTY)
	$(CC) $(FLAGS) -c -o $@ $<

support/%.time64.o: support/%.c $(BORROWED) $(EMPTY)
	$(CC) $(FLAGS) $(TIME64) -c -o $@ $<

# The test driver uses this only in a script for gdb.
support/objdir.c:
	echo 'const char support_objdir_root[] = ".";' >$@

support.a: $(SUPPORT:.c=.o) $(TIMED:%=support/%.time64.o) support/objdir.o
	$(AR) rcs $@ $^

$(DEST)/%-time64: private FLAGS += $(TIME64)
$(DEST)/%: %.c support.a
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -s -o $@ $^
