import os

import numpy as np
import pytest

from capture.kinect import checks
from training.simulator.camera import Camera
from training.simulator.room import Room
from training.simulator.sensors import AZURE_BINNED, Sensor


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def plug_in(root, vendor="045e", product="097c"):
    for name, value in {"idVendor": vendor, "idProduct": product, "busnum": 2, "devnum": 14}.items():
        write(root / "sys/bus/usb/devices/2-1" / name, f"{value}\n")
    (root / "sys/bus/usb/devices/2-1:1.0").mkdir(exist_ok=True)
    return root / "dev/bus/usb/002/014"


def test_every_failed_check_has_a_fix(tmp_path):
    failed = [check for check in checks.run_checks(tmp_path) if not check.ok]
    assert {"sensor", "udev rules", "USB memory"} <= {check.name for check in failed}
    assert all(check.detail and check.fix for check in failed)


@pytest.mark.parametrize(
    ("ids", "ok"), [(("045e", "097c"), True), (("2bc5", "066b"), True), (("045e", "07a5"), False)]
)
def test_sensors_are_told_from_other_usb_devices(tmp_path, ids, ok):
    plug_in(tmp_path, *ids)
    assert checks.check_connected(tmp_path).ok == ok


def test_udev_goes_by_the_rules_until_a_sensor_shows_whether_they_work(tmp_path):
    write(
        tmp_path / "etc/udev/rules.d/99-k4a.rules",
        'ATTR{idVendor}=="045e", ATTR{idProduct}=="097c", MODE="0666"',
    )
    assert checks.check_udev(tmp_path).ok
    node = plug_in(tmp_path)
    assert str(node) in checks.check_udev(tmp_path).detail
    write(node, "")
    assert checks.check_udev(tmp_path).ok


@pytest.mark.parametrize(("megabytes", "ok"), [(16, False), (64, True), (0, True)])
def test_usb_memory(tmp_path, megabytes, ok):
    write(tmp_path / "sys/module/usbcore/parameters/usbfs_memory_mb", f"{megabytes}\n")
    assert checks.check_usb_memory(tmp_path).ok == ok


def test_the_holder_of_a_busy_sensor_is_named(tmp_path):
    node = plug_in(tmp_path)
    assert checks.check_free(tmp_path).ok
    for pid, name, target in [
        (9000001, "k4aviewer", node),
        (9000002, "vim", tmp_path),
        (os.getpid(), "us", node),
    ]:
        write(tmp_path / f"proc/{pid}/comm", f"{name}\n")
        (tmp_path / f"proc/{pid}/fd").mkdir()
        (tmp_path / f"proc/{pid}/fd/5").symlink_to(target)
    assert checks.check_free(tmp_path).detail == "held by k4aviewer (pid 9000001)"


@pytest.mark.parametrize(
    ("display", "version", "ok", "detail"),
    [
        ("", "4.6", False, "204"),
        (":9", "3.3", False, "3.3"),
        (":9", "", False, "no OpenGL"),
        (":9", "4.6", True, "4.6"),
    ],
)
def test_display_and_opengl(tmp_path, monkeypatch, display, version, ok, detail):
    write(tmp_path / "glxinfo", f"#!/bin/sh\necho 'OpenGL core profile version string: {version}'\n").chmod(
        0o755
    )
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", display)
    check = checks.check_display()
    assert check.ok == ok and detail in check.detail


@pytest.mark.parametrize(
    ("height", "pitch_degrees", "ok", "text"),
    [(1.2, 10, True, "1.20 m up, tilted 10 degrees down"), (1.0, 30, False, "Tilt the sensor up"),
     (1.7, -2, False, "Tilt the sensor down"), (1.5, -25, False, "no floor")],
)  # fmt: skip
def test_placement(height, pitch_degrees, ok, text):
    camera = Camera(AZURE_BINNED, height, np.radians(pitch_degrees))
    frame, _ = Room(camera, Sensor(AZURE_BINNED), np.random.default_rng(0), pieces=0, depth=5.5).frame(0, [])
    check = checks.placement(frame)
    assert check.ok == ok and text in check.detail + check.fix
