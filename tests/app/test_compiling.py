import os
import subprocess
import sys

import pytest

from bodyprint.core import warm_up

KERNEL = "from capture.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
USE = "import module; assert module.twice(2) == 4; print(sum(module.twice.stats.cache_hits.values()))"
NOTHING_LEFT_TO_COMPILE = """
from bodyprint import bundled
from bodyprint.core import warm_up
from capture.segmenter import Segmenter
from capture.sources import open_source
from fitting.fitter import Fitter
from numba.core.dispatcher import Dispatcher
import gc

fitter, segmenter = Fitter(), Segmenter()
warm_up.warm_up()
kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
before = [len(each.signatures) for each in kernels]
for frame in open_source(str(bundled.VISIT)):
    for cloud in segmenter.step(frame):
        fitter.track(cloud)
print([each.__name__ for each, count in zip(kernels, before) if len(each.signatures) != count])
"""
FIRST_RUN = """
import logging, sys
from bodyprint.core import warm_up
from capture.compiled import kernel

logging.basicConfig(stream=sys.stdout, format="%(message)s")
warm_up.subprocess.Popen = lambda command, **_: print("shared out")
warm_up.announce_compilation(share_out=True)
for module in "fitting.body.kinematics", "capture.segmentation.grid", "capture.segmentation.heads":
    def one():
        return 1
    one.__module__ = module
    kernel(one)()
logging.getLogger("bodyprint").warning("%s", warm_up.FIRST_RUN)  # as passed on from another process
"""


def python(code, folder=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment | variables, text=True).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is elsewhere")
@pytest.mark.parametrize(("cache", "second_hits"), [("home", "1"), ("__pycache__/home", "0")])
def test_a_read_only_install_caches_in_the_users_folder_or_not_at_all(tmp_path, cache, second_hits):
    (tmp_path / "module.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # unlike permissions, a file in the way stops root too
    hits = [python(USE, tmp_path, XDG_CACHE_HOME=str(tmp_path / cache)) for _ in range(2)]
    assert hits == ["0", second_hits]


def test_a_change_to_any_source_of_a_kernel_compiles_it_again(tmp_path):
    (tmp_path / "module.py").write_text(f"from middle import FACTOR\n{KERNEL.replace('2', 'FACTOR')}")
    (tmp_path / "middle.py").write_text("import constants\nFACTOR = constants.FACTOR\n")
    for factor in (2, 30):
        (tmp_path / "constants.py").write_text(f"FACTOR = {factor}\n")
        assert python("import module; print(module.twice(1))", tmp_path) == str(factor)


def test_a_first_run_says_so_once_and_shares_out_the_work_whichever_stage_compiles_first():
    assert python(FIRST_RUN).splitlines() == [warm_up.FIRST_RUN, "shared out"]


def test_warming_up_leaves_nothing_to_compile_while_frames_come():
    assert python(NOTHING_LEFT_TO_COMPILE) == "[]"
