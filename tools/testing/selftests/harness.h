/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SELFTESTS_HARNESS_H
#define GOSYNC_SELFTESTS_HARNESS_H

#include <kselftest_harness.h>

/* An emulated guest on a busy host can be thirty times slower than usual. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	180

#endif
