"""Recognise people by their 3D body shape, from a depth camera alone. Only these names are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from bodyprint.version import __version__ as __version__

if TYPE_CHECKING:
    from bodyprint.core.description import BodyDescription
    from bodyprint.core.events import Event, Summary
    from bodyprint.core.scans import analyse_scan
    from bodyprint.errors import ProcessError
    from bodyprint.evaluation.study import Protocol, evaluate
    from bodyprint.recogniser import Enrolled, Recogniser
    from capture.errors import InputError, SensorError
    from capture.sources import SourceOptions
    from capture.sources.memory import Frame
    from capture.zone import Zone
    from fitting.scans.fit import ScanFit
    from fitting.scans.landmarks import Landmark
    from matching.decision import Candidate, Decision
    from matching.gallery.records import EnrolmentSummary, Person

__all__ = [
    "BodyDescription",
    "Candidate",
    "Decision",
    "Enrolled",
    "EnrolmentSummary",
    "Event",
    "Frame",
    "InputError",
    "Landmark",
    "Person",
    "ProcessError",
    "Protocol",
    "Recogniser",
    "ScanFit",
    "SensorError",
    "SourceOptions",
    "Summary",
    "Zone",
    "analyse_scan",
    "evaluate",
]

# Imported on first use, so that the command line starts without numpy and numba.
_MODULES = {
    "BodyDescription": "bodyprint.core.description",
    "Candidate": "matching.decision",
    "Decision": "matching.decision",
    "Enrolled": "bodyprint.recogniser",
    "EnrolmentSummary": "matching.gallery.records",
    "Event": "bodyprint.core.events",
    "Frame": "capture.sources.memory",
    "InputError": "capture.errors",
    "Landmark": "fitting.scans.landmarks",
    "Person": "matching.gallery.records",
    "ProcessError": "bodyprint.errors",
    "Protocol": "bodyprint.evaluation.study",
    "Recogniser": "bodyprint.recogniser",
    "ScanFit": "fitting.scans.fit",
    "SensorError": "capture.errors",
    "SourceOptions": "capture.sources",
    "Summary": "bodyprint.core.events",
    "Zone": "capture.zone",
    "analyse_scan": "bodyprint.core.scans",
    "evaluate": "bodyprint.evaluation.study",
}

if not TYPE_CHECKING:  # or a misspelt name would pass type checking

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'bodyprint' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
