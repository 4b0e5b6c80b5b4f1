#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What "make install-tools" gives to a compiler, a linker and another language.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../../scripts/common.sh"
# shellcheck source=tools/testing/library/tap.sh
. "$top/tools/testing/library/tap.sh"

read -ra packages < <(make -s --no-print-directory -C "$top" packages)
need clang cmake pkgconf "${packages[@]}"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp"
lib=$tmp/opt/lib/libgosync.so

# compile COMPILER STANDARD LINE...
compile() {
	local language=${2%%[0-9]*}

	printf '%s\n' "${@:3}" | "$1" -x "$language" -std="$2" -O2 -Wall -Wextra -pedantic -Werror \
		-I opt/include -c -o unit.o -
}

# The inline calls are compiled only where they are used.
clean() {
	compile "$1" "$2" '#include <gosync.h>' '#include <linux/gosync.h>' \
		'int f(struct gosync_mutex *m, struct gosync_once *o, int (*fn)(void *))' \
		'{ gosync_mutex_unlock(m); return gosync_mutex_lock(m) + gosync_once_do(o, fn, m); }' \
		'int g(struct gosync_rwmutex *rw) { gosync_rwmutex_runlock(rw); return gosync_rwmutex_rlock(rw); }'
	[[ $2 != c++* ]] || compile "$1" "$2" '#include <gosync.hpp>' \
		'bool f(gosync::shared_mutex &m) { return m.try_lock_for(std::chrono::seconds(1)); }' \
		'template class gosync::counting_semaphore<2>;' \
		'void g(gosync::once_flag &o, gosync::latch &l) { gosync::call_once(o, [&] { l.wait(); }); }' \
		'bool h(gosync::condition_variable &c, std::unique_lock<gosync::mutex> &l)' \
		'{ return c.wait_for(l, std::chrono::seconds(1), [] { return false; }); }'
}

no_copies() {
	local type lines=('#include <gosync.hpp>')

	for type in gosync_{mutex,rwmutex,cond,waitgroup,once,sema} gosync::{,shared_}mutex \
		    gosync::{condition_variable,binary_semaphore,latch,once_flag}; do
		lines+=("static_assert(std::is_default_constructible_v<$type> &&"
			"!std::is_copy_constructible_v<$type> && !std::is_move_constructible_v<$type> &&"
			"!std::is_copy_assignable_v<$type> && !std::is_move_assignable_v<$type>);")
	done
	compile gcc c++17 "${lines[@]}"
}

# A call that version 0.1 did not have must not claim that version, which is fixed.
exports() {
	diff <(sed -n 's/^ \* \(gosync_[a-z_]*\)() - .*/\1/p' opt/include/gosync*.h |
	       awk 'NR == FNR { old[$1]; next } { print $1 "@@GOSYNC_0." ($1 in old ? 1 : 2) }' \
		       "$top/tools/testing/library/exports-0.1" - | sort) \
	     <(nm -D --defined-only "$lib" | awk '$3 ~ /^gosync_/ { print $3 }' | sort)
	readelf -d "$lib" | grep -F 'soname: [libgosync.so.0]'
}

sizes() {
	local lines

	mapfile -t lines < <(awk '/^``struct gosync_[a-z_]*`` +[0-9]/ { gsub(/`/, "")
		printf "_Static_assert(sizeof(struct %s) == %s && _Alignof(struct %s) == %s, \"\");\n",
			$2, $3, $2, $4 }' "$top/Documentation/library-api.rst")
	((${#lines[@]} == 7))
	compile gcc c11 '#include <gosync.h>' "${lines[@]}"
	printf '%s\n' '#include <linux/gosync_word.h>' "${lines[@]}" |
		gcc -m32 -I opt/include -fsyntax-only -x c -
}

# link_example [-static]
link_example() {
	# shellcheck disable=SC2046 # a list of words
	cc "$@" -o cache "$top/tools/examples/cache.c" $(pkg-config ${1:+--static} --cflags --libs gosync)
}

# The installation is not at its prefix, so this also shows that it can be moved.
cmake_builds() {
	mkdir project
	cat >project/CMakeLists.txt <<-EOF
		cmake_minimum_required(VERSION 3.19)
		project(client C)
		find_package(gosync 0.1 REQUIRED)
		find_package(gosync $(<"$top/VERSION") EXACT REQUIRED)
		add_executable(shared $top/tools/examples/producers.c)
		add_executable(static $top/tools/examples/producers.c)
		target_link_libraries(shared gosync::gosync)
		target_link_libraries(static gosync::static)
		foreach(version 999 0.0.1...0.0.2 0.0.1...<0.1)
		  find_package(gosync \${version} QUIET)
		  if(gosync_FOUND)
		    message(FATAL_ERROR "found version \${version}")
		  endif()
		endforeach()
	EOF
	cmake -S project -B project/build -DCMAKE_PREFIX_PATH="$tmp/opt"
	cmake --build project/build
	ldd project/build/shared | grep -F "$tmp/opt/lib/libgosync.so.0"
	nm project/build/static | grep ' T gosync_region_open$'
	refuses usage project/build/shared
}

check "install-tools needs no kernel headers" \
	make -s -C "$top" -j"$(nproc)" install-tools DESTDIR="$tmp" prefix=/opt KDIR=/nonexistent
export PKG_CONFIG_LIBDIR=$tmp/opt/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$tmp
for compiler in gcc clang; do
	for standard in c99 c11 c++17; do
		check "the headers are clean: $compiler, $standard" clean $compiler $standard
	done
done
check "an ignored result is refused" refuses unused-result \
	compile gcc c11 '#include <gosync.h>' 'void f(struct gosync_mutex *m) { gosync_mutex_lock(m); }'
check "C++ refuses to copy or move a lock" no_copies
check "the exports are the documented calls, with a version" exports
check "sizes and alignments are the manual's, in 32 and 64 bits" sizes
check "pkg-config has the version" prints "$(<"$top/VERSION")" pkg-config --modversion gosync
check "an example links with pkg-config" link_example
check "and statically" link_example -static
check "CMake finds both libraries, and checks the version" cmake_builds
finish
