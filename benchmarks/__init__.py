"""The commands behind docs/figures.md."""

from bodyprint.processes.runtime import use_one_thread

use_one_thread()  # before any benchmark loads numpy
