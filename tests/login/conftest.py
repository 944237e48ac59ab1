import io
import json
import resource
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from bodyprint.cli import main
from bodyprint.login import authenticator
from bodyprint.login.check import attempt
from bodyprint.login.check.gestures import draw_offers
from fitting.body.model import SHAPE_SIZE, load_model
from tests.rigs import login_rig
from tests.rigs.login_rig import ADA, BO, OUTSIDER
from training.simulator.login_scenes import LoginScene
from training.simulator.outfits import Person, dress
from training.simulator.sensors import AZURE_BINNED
from training.simulator.visits import Day

# By default, a simulated owner is refused too often for tests of everything else.
SETTINGS = (
    '[sensor]\ndepth_mode = "NFOV_2X2BINNED"\n[login]\nstranger_rate = 0.01\nstep_back_s = 3\nspeech = []\n'
)


@pytest.fixture(scope="session")
def scene_of():
    """Three people of plainly different height, before one sensor."""
    model, rng = load_model(), np.random.default_rng(80)
    bodies = [model.body(0.7 * rng.normal(size=SHAPE_SIZE)) for _ in range(12)]
    bodies.sort(key=lambda body: np.ptp(body.vertices[:, 1]))
    people = [Person.draw(bodies[rank], False, rng) for rank in (6, 1, 11)]
    outfits = dict(zip(("ada", "bo", "stranger"), (dress(each, rng, 0.5) for each in people), strict=True))
    office = Day.draw(people[0], AZURE_BINNED, rng, 0.5)
    office = replace(office, sensor=replace(office.sensor, hair_loss=0.0))

    def scene(who, kind="stands", seed=0):
        day = replace(office, outfit=outfits[who])
        return LoginScene(kind, day, outfits["stranger"], np.random.default_rng([81, seed]))

    return scene


class Office:
    def __init__(self, root, scene_of):
        self.root, self.scene_of, self.kinect = root, scene_of, login_rig.FakeKinect()
        self.layout = login_rig.make_machine(
            root, [ADA, BO, OUTSIDER, "root"], ["login", "i3lock", "sshd"], SETTINGS
        )
        self._running = ExitStack()

    def start(self):
        self.service = self._running.enter_context(login_rig.serving(self.layout, self.kinect))

    def stop(self):
        self._running.close()

    def stage(self, who, kind="stands", seed=0):
        self.kinect.scene, self.kinect.next_scene = None, self.scene_of(who, kind, seed)

    def run(self, *arguments):
        return bodyprint(*arguments, "--root", self.root)

    def pam(self, account, service="login", password=login_rig.PASSWORD, options=()):
        done = login_rig.pamtester(self.layout, service, account, password, *options)
        self.kinect.scene = None
        return SimpleNamespace(passed=done.returncode == 0, said=done.stdout)


def bodyprint(*arguments):
    """Runs a command in this process."""
    out, err, handler = io.StringIO(), io.StringIO(), signal.getsignal(signal.SIGTERM)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        for name, value in {"stdin": io.StringIO(), "stdout": out, "stderr": err}.items():
            patch.setattr(sys, name, value)
        patch.setattr(sys, "argv", ["bodyprint", *map(str, arguments)])
        main()
    signal.signal(signal.SIGTERM, handler)
    lines = [json.loads(line) for line in out.getvalue().splitlines()] if "--json" in arguments else None
    return SimpleNamespace(status=ended.value.code, out=out.getvalue(), err=err.getvalue(), lines=lines)


@pytest.fixture(scope="session")
def command():
    return bodyprint


@pytest.fixture
def disk_full_at():
    """A limit on the size of every file stands in for a full disk."""

    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@contextmanager
def new_office(scene_of):
    """In a short path, as sockets need. Prompts are seeded, so each test always gets the same ones."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        chance = Random(0)
        patch.setattr(authenticator, "draw_offers", lambda names: draw_offers(names, chance))
        patch.setattr(attempt, "GESTURE_S", 3.5)  # simulated people need no time to listen
        office = Office(Path(folder), scene_of)
        try:
            yield office
        finally:
            office.stop()


@pytest.fixture
def bare(scene_of):
    """A machine with nothing installed."""
    with new_office(scene_of) as office:
        yield office


@pytest.fixture(scope="session")
def enrolled_once(scene_of, tmp_path_factory):
    kept = tmp_path_factory.mktemp("login")
    with new_office(scene_of) as office:
        assert office.run("login", "install").status == 0
        office.start()
        for seed, (account, who) in enumerate(((ADA, "ada"), (BO, "bo"))):
            office.stage(who, seed=seed)
            done = office.run("login", "enroll", account, "--consent", f"form {seed}")
            assert done.status == 0, done.err
        office.stop()
        for path in (office.layout.key, office.layout.gallery):
            shutil.copy(path, kept)
    return kept


@pytest.fixture
def office(enrolled_once, bare):
    """Installed, running and observing, with ADA and BO enrolled."""
    assert bare.run("login", "install", "login", "i3lock").status == 0
    bare.layout.state.mkdir(parents=True)
    for path in (bare.layout.key, bare.layout.gallery):
        shutil.copy(enrolled_once / path.name, path)
    bare.start()
    return bare


@pytest.fixture
def enforced(office):
    done = office.run("login", "enforce", ADA, "--yes")
    assert done.status == 0, done.err
    return office
