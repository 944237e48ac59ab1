"""What earlier releases stored must open whole. released/README.md says what the files hold."""

import hashlib
import resource
import shutil
from pathlib import Path

import pytest

from bodyprint import Recogniser
from bodyprint.login.audit import Audit
from bodyprint.login.gallery import Account, LoginGallery, read_key
from bodyprint.storage import archive
from capture.cloud import BodyCloud
from capture.sources import open_source
from fitting.fitter import Fitter
from matching.gallery.store import Gallery

PASSPHRASE = "only simulated people"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released" / "0.1.0", tmp_path / "released")


def clouds(people):
    return {
        name: [[cloud for cloud, _ in each.views] for each in records] for name, records in people.items()
    }


def test_a_recording_plays_bit_for_bit(released):
    frames = list(open_source(str(released / "recording.mcap")))
    assert [(frame.index, frame.time_s) for frame in frames] == [(80, 8.0), (81, 8.1), (82, 8.2)]
    digest = hashlib.sha256(b"".join(frame.depth_mm.tobytes() for frame in frames))
    assert digest.hexdigest() == "ac44a25f048e73a6f349bdfbca7ac7a84f871c703e600681e7907a194c36107b"


def test_a_gallery_and_its_export_name_their_people_and_keep_every_view(released):
    archive.restore(released / "imported.db", (released / "gallery.export").read_bytes(), PASSPHRASE, [])
    for path in (released / "gallery.db", released / "imported.db"):
        recogniser = Recogniser(path)
        assert [(each.name, each.enrolments) for each in recogniser.people()] == [("sim-a", 1), ("sim-b", 2)]
        assert recogniser.identify(released / "recording.mcap").name == "sim-b"
    stored = clouds(Gallery(released / "gallery.db").records())
    assert stored == clouds(Gallery(released / "imported.db").records())
    assert all(Fitter().fit(BodyCloud.from_bytes(cloud)) for views in stored["sim-b"] for cloud in views)


def test_a_login_gallery_its_export_and_its_log_open(released):
    gallery = LoginGallery(released / "login-gallery.db", read_key(released / "login.key"))
    assert [(name, gallery.get(name).consent.how) for name in gallery.names()] == [
        ("bin", "form 1"),
        ("daemon", "form 0"),
    ]
    exported = archive.unpack(
        "login", dict[str, Account], (released / "login.export").read_bytes(), PASSPHRASE
    )
    assert exported == {"daemon": gallery.get("daemon")}
    [outfit] = exported["daemon"].outfits
    assert archive.for_installed_model("daemon", outfit).template
    assert [entry.action for entry in Audit(released / "audit.db").entries(10**5)] == [
        "enroll",
        "enroll",
        "export",
    ]


def test_a_gallery_that_cannot_be_written_is_read_as_it_is(released):
    before, limits = (released / "gallery.db").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))  # root ignores a file's mode
    try:
        names, templates = Gallery(released / "gallery.db").templates()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names == ["sim-a", "sim-b", "sim-b"] and len(templates) == 3
    assert (released / "gallery.db").read_bytes() == before
