// SPDX-License-Identifier: GPL-2.0
/// Find copies of a gosync object, or of a structure that contains one. A copy is
/// another lock, which starts with the first one's holder and waiters.
///
/// spatch --very-quiet --include-headers --sp-file copied_lock.cocci FILE|DIRECTORY
//
// Confidence: High

@initialize:python@
@@
import re

LOCK = re.compile(r"struct gosync_(shared_)?(mutex|rwmutex|cond|waitgroup|once|sema)$")
members: dict[str, set[str]] = {}

def bare(ctype: str) -> str:
    return " ".join(re.sub(r"\b(const|volatile)\b|\[.*\]", "", ctype).split())

def has_lock(ctype: str, seen: tuple[str, ...] = ()) -> bool:
    name = bare(ctype)
    inner = members.get(name, set()) - set(seen)
    return bool(LOCK.match(name)) or any(has_lock(m, seen + (name,)) for m in inner)

def is_lock_value(ctype: str) -> bool:
    return "[" not in ctype and has_lock(ctype)

@member@
identifier outer, name;
type T;
@@
struct outer { ... T name; ... };

@script:python@
outer << member.outer;
T << member.T;
@@
members.setdefault("struct " + outer, set()).add(bare(T))

@array@
identifier outer, name;
type T;
@@
struct outer { ... T name[...]; ... };

@script:python@
outer << array.outer;
T << array.T;
@@
members.setdefault("struct " + outer, set()).add(bare(T))

// A compound literal is a new object.
@literal@
type T;
expression e;
position p;
@@
 \((T){ ... } \& e@p\)

@value@
type T : script:python() { is_lock_value(T) };
T source;
expression target, f;
position p != literal.p;
@@
(
 sizeof(...)
|
 target = source@p
|
 f(..., source@p, ...)
)

@bytes@
type T;
T *source;
expression target, size;
position p;
@@
 \(memcpy\|memmove\)(target, source@p, size)

@returned@
type T : script:python() { is_lock_value(T) };
T source;
position p != literal.p;
@@
return source@p;

@by_value@
type T : script:python() { is_lock_value(T) };
identifier f, name;
position p;
@@
f(..., T name@p, ...) { ... }

@script:python@
p << value.p;
T << value.T;
@@
coccilib.report.print_report(p[0], f"copies a lock: {bare(T)}")

@script:python@
p << bytes.p;
T << bytes.T;
@@
if has_lock(T):
    coccilib.report.print_report(p[0], f"copies a lock: {bare(T)}")

@script:python@
p << returned.p;
T << returned.T;
@@
coccilib.report.print_report(p[0], f"returns a lock by value: {bare(T)}")

@script:python@
p << by_value.p;
T << by_value.T;
@@
coccilib.report.print_report(p[0], f"takes a lock by value: {bare(T)}")
