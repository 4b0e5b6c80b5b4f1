# SPDX-License-Identifier: GPL-2.0
"""Sphinx's settings. tools/docs/sphinx says where the kernel's source and our headers are."""

import os
import sys
from pathlib import Path

linux = Path(os.environ["srctree"])
sys.path.insert(0, str(linux / "Documentation/sphinx"))

project = "gosync"
version = release = (Path(__file__).parent.parent / "VERSION").read_text().strip()
html_show_copyright = False
highlight_language = "none"
primary_domain = "c"

extensions = ["kerneldoc"]
kerneldoc_bin = str(linux / "scripts/kernel-doc")
kerneldoc_srctree = os.environ["GOSYNC_HEADERS"]
