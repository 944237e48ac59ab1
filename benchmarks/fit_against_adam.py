"""The solver beside Anny's PyTorch layer under Adam: `python -m benchmarks.fit_against_adam`.

It needs the training environment. Both get the same readings, first guess, starting pose, pairing, priors and
one thread. The people are undressed, since Anny has no clothes. Adam has the best of the learning rates for
each person, and is timed until it comes within 5% of the solver's residual or, failing that, of its own best.
"""

import time
from itertools import chain, islice, repeat

import numpy as np
import torch

from benchmarks.anny_adam import AnnyUnderAdam
from capture.arrays import F64
from fitting.body.model import load_model
from fitting.body.rig import Body
from fitting.first_guess.initial_pose import initial_pose
from fitting.first_guess.network import guess
from fitting.fitter import FINE, ROUGH
from fitting.skeleton import POSE_SIZE
from fitting.solver.gauss_newton import Problem, Solver
from fitting.solver.jacobian import UNKNOWNS
from fitting.view import look_at
from training.population import population
from training.simulator.poses import draw_pose, draw_stance
from training.simulator.sensors import AZURE_UNBINNED, Sensor
from training.simulator.stage import Cut, aimed_camera, cut_out, place

SEED, PEOPLE = 90, 6
RATES = (0.003, 0.01, 0.03, 0.1)
_MOST_STEPS, _STEPS_PER_STAGE = 300, 3
_NEAR_ENOUGH = 1.05


def seen(body: Body, rng: np.random.Generator) -> Problem:
    figure = place(body, None, draw_pose(body.joints, draw_stance(rng), rng), 0, 2.4, rng.normal(0, 0.3))
    camera = aimed_camera(AZURE_UNBINNED, 1.1, 2.4, rng)
    found = cut_out(camera, Sensor(AZURE_UNBINNED), figure.mesh, rng, Cut())
    assert found
    view = look_at(found[0])
    return Problem.of(view, guess(view), camera.height)


def solver_run(solver: Solver, pose: F64, problem: Problem) -> tuple[float, float]:
    """Seconds and residual, at the median of five runs."""
    start, runs = np.r_[pose, np.zeros(UNKNOWNS - POSE_SIZE)], []
    for _ in range(5):
        started = time.process_time()
        residual = solver.solve(start, problem, ROUGH + FINE).residual
        runs.append((time.process_time() - started, residual))
    return sorted(runs)[2]


def adam_run(rival: AnnyUnderAdam, pose: F64, problem: Problem, rate: float, goal: float) -> F64:
    """Seconds and residual after each step that pairs every reading."""
    stages = chain((stage for stage in ROUGH + FINE for _ in range(_STEPS_PER_STAGE)), repeat(FINE[-1]))
    started, steps = time.process_time(), []
    for step, residual in enumerate(islice(rival.residuals(pose, problem, stages, rate), _MOST_STEPS)):
        if step >= _STEPS_PER_STAGE * len(ROUGH):
            steps.append((time.process_time() - started, residual))
            if residual <= goal:
                break
    return np.array(steps)


def main() -> None:
    torch.set_num_threads(1)
    rng, solver = np.random.default_rng(SEED), Solver(load_model())
    rival, ratios = AnnyUnderAdam(solver), []
    for body in population("benchmark")[:PEOPLE]:
        problem = seen(body, rng)
        pose = initial_pose(problem.guess)
        seconds, residual = solver_run(solver, pose, problem)
        runs = {rate: adam_run(rival, pose, problem, rate, _NEAR_ENOUGH * residual) for rate in RATES}
        best = min(run[:, 1].min() for run in runs.values())
        goal = _NEAR_ENOUGH * (residual if best <= _NEAR_ENOUGH * residual else best)
        reached = {rate: run[run[:, 1] <= goal][0] for rate, run in runs.items() if run[:, 1].min() <= goal}
        rate, (adam_seconds, adam_residual) = min(reached.items(), key=lambda item: item[1][0])
        ratios.append(adam_seconds / seconds)
        print(
            f"solver {1000 * seconds:.1f} ms to {1000 * residual:.2f} mm; Adam at {rate} "
            f"{1000 * adam_seconds:.0f} ms to {1000 * adam_residual:.2f} mm: {ratios[-1]:.0f} times"
        )
    print(f"median {np.median(ratios):.0f} times, least {min(ratios):.0f}")


if __name__ == "__main__":
    main()
