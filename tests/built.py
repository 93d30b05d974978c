"""Where the tests find the checkout, its build and the compiler."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = (ROOT / os.environ.get("UPWARP_BUILD", "build")).resolve()
CLI = BUILD / "upwarp"
NVCC = os.environ.get("CUDACXX", "nvcc")
TOOLKIT = Path(shutil.which(NVCC) or NVCC).resolve().parents[1]

# Only a hang takes this long: no test judges speed.
HANG_SECONDS = 300
