"""Opening the user's gallery."""

from pathlib import Path

from bodyprint.defaults import gallery_path
from fitting.body.model import load_model
from matching.gallery.store import Gallery


def open_gallery(path: Path | str | None) -> Gallery:
    """Brought up to the installed body model."""
    gallery = Gallery(gallery_path(path))
    gallery.refit(load_model().id)
    return gallery
