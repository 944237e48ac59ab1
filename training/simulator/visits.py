"""Days and visits: what changes between one look at a person and the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.lens import Lens
from fitting.skeleton import joints_named
from training.simulator import motions, props
from training.simulator.camera import Camera
from training.simulator.flesh import Flesh
from training.simulator.garments import Collection
from training.simulator.outfits import Outfit, Person, dress, dress_from
from training.simulator.poses import draw_stance
from training.simulator.room import FRAME_RATE, Room
from training.simulator.sensors import Sensor
from training.simulator.stage import Cut, aimed_camera, cut_out, place

Rng = np.random.Generator
SENSOR_HEIGHT = (0.75, 1.7)
DISTANCE = (2.0, 3.0)
BRIDGING = (0.6, 1.6)
VISIT_S = 2.0


@dataclass(frozen=True, eq=False)
class Day:
    """Clothes, shoes and hair, and where the sensor stands."""

    outfit: Outfit
    camera: Camera
    sensor: Sensor
    distance: float

    @classmethod
    def draw(
        cls,
        person: Person,
        lens: Lens,
        rng: Rng,
        variation: float = 1.0,
        held_out: bool = False,
        collection: Collection | None = None,
    ) -> Day:
        """The clothes come from the `collection`, or else from the wardrobe's rules."""
        distance, middle = rng.uniform(*DISTANCE), np.mean(SENSOR_HEIGHT)
        height = max(0.4, middle + variation * (rng.uniform(*SENSOR_HEIGHT) - middle))
        outfit = (
            dress_from(collection, person, rng) if collection else dress(person, rng, variation, held_out)
        )
        sensor = replace(Sensor.draw(lens, rng, variation), bridging=rng.uniform(*BRIDGING))
        return cls(outfit, aimed_camera(lens, height, distance, rng), sensor, distance)

    def later(self, rng: Rng) -> Day:
        """Another visit in the same clothes: a little nearer or farther, and the sensor has drifted."""
        distance = float(np.clip(self.distance + rng.normal(0, 0.25), *DISTANCE))
        return replace(self, sensor=self.sensor.drifted(rng), distance=distance)


@dataclass(frozen=True, eq=False)
class Visit:
    day: Day
    motion: motions.Motion
    chair: bool

    @classmethod
    def standing(cls, day: Day, rng: Rng, gesturing: float = 0.0) -> Visit:
        """Facing the sensor, as someone who wants to be recognised does."""
        return cls.on_the_spot(day, "stand", gesturing, 0.12, rng)

    @classmethod
    def acting(cls, day: Day, rng: Rng, yaw_spread: float = 0.3) -> Visit:
        return cls.on_the_spot(day, draw_stance(rng), 0.8, yaw_spread, rng)

    @classmethod
    def turning(cls, day: Day, rng: Rng) -> Visit:
        """What enrolment asks for."""
        return cls(
            day, motions.enrolling(day.outfit.person, rng.normal(0, 0.1), day.distance + 0.15, rng), False
        )

    @classmethod
    def passing(
        cls, day: Day, rng: Rng, gait: motions.Gait | None = None, heading: float | None = None
    ) -> Visit:
        """Walking through the spot. At a `heading` of 0 they come towards the sensor."""
        heading = rng.uniform(-np.pi, np.pi) if heading is None else heading
        way, middle = -np.array([np.sin(heading), np.cos(heading)]), np.array([0, day.distance + 0.5])
        (x, z), (to_x, to_z) = middle - 0.8 * way, middle + 0.8 * way
        return cls(day, motions.walk(day.outfit.person, (x, z), (to_x, to_z), rng, gait), False)

    @classmethod
    def on_the_spot(cls, day: Day, stance: str, gesturing: float, yaw_spread: float, rng: Rng) -> Visit:
        x, z, yaw = rng.normal(0, 0.15), day.distance + abs(rng.normal(0, 0.15)), rng.normal(0, yaw_spread)
        return cls(
            day, motions.act(day.outfit.person, x, z, yaw, stance, gesturing, VISIT_S, rng), stance == "sit"
        )

    def meshes(self, frames: range, rng: Rng) -> Iterator[props.Mesh]:
        flesh, chair = Flesh(self.day.outfit, rng), props.chair(0.45, rng)
        for frame in frames:
            now = self.motion.at(frame / FRAME_RATE)
            figure = place(
                flesh.at(now.pose, frame / FRAME_RATE), self.day.outfit, now.pose, now.x, now.z, now.yaw
            )
            if self.chair:
                facing, heels = (
                    props.turned(now.yaw),
                    figure.joints[joints_named("ankle")].mean(axis=0) * (1, 0, 1),
                )
                yield props.join([figure.mesh, chair.moved(facing, heels + facing @ (0, 0, 0.4))])
            else:
                yield figure.mesh

    def clouds(self, frames: range, cut: Cut, rng: Rng) -> Iterator[BodyCloud]:
        """Quick: cut out by the truth."""
        for frame, mesh in zip(frames, self.meshes(frames, rng), strict=True):
            if seen := cut_out(self.day.camera, self.day.sensor, mesh, rng, cut):
                yield replace(seen[0], frame=frame, time_s=frame / FRAME_RATE)

    def frames(self, frames: range, rng: Rng) -> Iterator[DepthFrame]:
        """Whole rooms, for the real segmenter."""
        room = Room(self.day.camera, self.day.sensor, rng, depth=self.day.distance + 2)
        for frame, mesh in zip(frames, self.meshes(frames, rng), strict=True):
            yield room.frame(frame, [mesh])[0]
