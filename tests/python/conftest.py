"""Tests the package in the build folder, unless one is installed."""

import sys

from built import BUILD

sys.path.append(str(BUILD / "python"))

# A process chooses its CUDA runtime as it starts, so test_devices.py runs these in processes of their own.
collect_ignore = ["on_device"]
