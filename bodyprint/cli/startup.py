"""What a command can leave unloaded. A program that uses the API may want it, so only commands call this."""

import sys
from types import ModuleType


class _Blank(ModuleType):
    def __getattr__(self, name: str) -> None:
        if name.startswith("__"):
            raise AttributeError(name)


def skip_open3d_plotting() -> None:
    """Importing Open3D also loads Dash, Plotly and Flask, which doubles the wait. Nothing here uses them."""
    name = "open3d.visualization.draw_plotly"
    sys.modules.setdefault(name, _Blank(name))
