"""How soon PAM answers after a gesture, and how fast the helper starts: `python -m benchmarks.login_speed`.

Whole enforced logins go through pamtester, with a 640x576 sensor at 30 frames a second by the wall clock.
Frames are rendered beforehand, so the prompts are drawn beforehand too. A gesture ends when the movement into
it stops, and the answer is pamtester's exit. Run it on a quiet machine.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.workload import timed
from bodyprint.login import authenticator, client, helper, protocol
from bodyprint.login.check.attempt import ENROLMENT_STANCE_S, STANCE_S
from bodyprint.login.check.gestures import USUAL_GESTURES
from bodyprint.login.setup import installation, pam_stack
from bodyprint.login.setup.changes import carry_out
from capture.frame import DepthFrame
from fitting.body.model import SHAPE_SIZE, load_model
from tests.rigs import login_rig
from tests.rigs.login_rig import ADA
from training.simulator.login_scenes import LoginScene
from training.simulator.outfits import Person
from training.simulator.room import FRAME_RATE
from training.simulator.sensors import AZURE_UNBINNED
from training.simulator.visits import Day


class Film:
    """A person who starts the gesture soon after the prompt is due."""

    def __init__(self, day: Day, gesture: str, stance_s: float, rng: np.random.Generator) -> None:
        scene = LoginScene("stands", day, day.outfit, rng)
        scene.hear(gesture, stance_s + 0.5)
        self.done_s = scene.owner.done_s
        self._frames = [scene.frame(index) for index in range(int((self.done_s + 0.7) * FRAME_RATE))]

    def hear(self, gesture: str | None, time_s: float) -> None:
        pass

    def frame(self, index: int) -> DepthFrame:
        return self._frames[min(index, len(self._frames) - 1)]


def helper_runs_ms(socket: Path, user: str) -> list[float]:
    """From start to exit, with a round trip to the service about an account that is not enrolled."""
    command = [sys.executable, "-I", "-S", helper.__file__, "--socket", str(socket), "--service-user", user]
    environment, times = {"PAM_USER": login_rig.OUTSIDER, "PAM_SERVICE": "login", "PAM_TYPE": "auth"}, []
    for _ in range(30):
        began = time.monotonic()
        done = subprocess.run([*command, "--purpose", "observe"], env=environment, check=False)
        times.append(1000 * (time.monotonic() - began))
        assert done.returncode == 1
    return times


def time_commands(root: str, *commands: tuple[str, ...]) -> None:
    for command in commands:
        print(f"login {command[0]}: {timed('login', *command, '--root', root).seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logins", type=int, default=18)
    logins, rng, delays = parser.parse_args().logins, np.random.default_rng(62), []
    day = Day.draw(
        Person.draw(load_model().body(rng.normal(size=SHAPE_SIZE)), False, rng), AZURE_UNBINNED, rng
    )
    kinect = login_rig.FakeKinect(AZURE_UNBINNED, real_time=True)
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(authenticator, "draw_offers") as offers:
        layout = login_rig.make_machine(Path(folder), [ADA], ["login"], "[login]\nspeech = []\n")
        carry_out(installation.install(layout, [], None, None), False, lambda _: None)
        carry_out(pam_stack.hook(layout, [pam_stack.Policy("login", ADA)]), False, lambda _: None)
        with login_rig.serving(layout, kinect):
            starts = helper_runs_ms(layout.socket, layout.service_user())
            print(f"helper, start to exit: median {np.median(starts):.0f} ms, worst {max(starts):.0f} ms")
            offers.return_value, kinect.next_scene = (
                ["left-up"],
                Film(day, "left-up", ENROLMENT_STANCE_S, rng),
            )
            client.call(layout, protocol.Enroll(ADA, "simulated"), protocol.Enrolled, lambda _: None)
            for number in range(logins):
                gesture, kinect.scene = USUAL_GESTURES[number % len(USUAL_GESTURES)], None
                film = kinect.next_scene = Film(day, gesture, STANCE_S, rng)
                offers.return_value = [gesture]
                if login_rig.pamtester(layout, "login", ADA).returncode == 0:
                    delays.append(time.monotonic() - kinect.scene_began - film.done_s)
            time_commands(folder, ("status",), ("report",), ("reset", ADA), ("remove", ADA))
        time_commands(folder, ("uninstall",), ("install", "login"))
    print(f"{len(delays)} of {logins} logins passed")
    print(f"gesture's end to answer: median {np.median(delays):.2f} s, worst {max(delays):.2f} s")


if __name__ == "__main__":
    main()
