import os

import numpy as np
import pytest

from capture.sensors import checks, realsense, usb
from capture.sensors.placement import placement
from training.simulator.camera import Camera
from training.simulator.room import Room
from training.simulator.sensors import AZURE_BINNED, Sensor


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def plug_in(root, vendor="045e", product="097c", port="2-1", **more):
    for name, value in {"idVendor": vendor, "idProduct": product, "busnum": 2, "devnum": 14, **more}.items():
        write(root / "sys/bus/usb/devices" / port / name, f"{value}\n")
    (root / f"sys/bus/usb/devices/{port}/{port}:1.0/video4linux/video4").mkdir(parents=True, exist_ok=True)
    return root / "dev/bus/usb/002/014"


@pytest.mark.parametrize("kind", usb.KINDS)
def test_every_failed_check_has_a_fix(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(realsense, "cameras", lambda _: {})
    monkeypatch.setattr(realsense, "new_context", lambda network: None)
    failed = [check for check in checks.run_checks(kind, tmp_path) if not check.ok]
    assert "sensor" in {check.name for check in failed}
    assert all(check.detail and check.fix for check in failed)


@pytest.mark.parametrize(
    ("ids", "product", "kind"),
    [(("045e", "097c"), "", "kinect"), (("2bc5", "066b"), "", "kinect"), (("045e", "07a5"), "", None),
     (("8086", "0b3a"), "Intel(R) RealSense(TM) Depth Camera 435i", "realsense"),
     (("8086", "0026"), "Bluetooth", None)],
)  # fmt: skip
def test_sensors_are_told_from_other_usb_devices(tmp_path, monkeypatch, ids, product, kind):
    plug_in(tmp_path, *ids)
    write(tmp_path / "sys/bus/usb/devices/2-1/product", product)
    assert [each for each in usb.KINDS if checks.check_connected(each, 0, tmp_path).ok] == [kind] * bool(kind)
    monkeypatch.setattr(usb, "ROOT", tmp_path)
    assert usb.default_kind() == (kind or "kinect")


def test_a_sensor_on_ethernet_needs_nothing_of_usb(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "check_sdk", lambda kind: (checks.Check("pyk4a", True, ""), 1))
    assert [each.name for each in checks.run_checks("kinect", tmp_path) if not each.ok] in ([], ["libk4a"])


def test_a_femto_needs_its_video_devices_too(tmp_path):
    write(plug_in(tmp_path, "2bc5", "0669"), "")
    assert "dev/video4" in checks.check_udev("kinect", tmp_path).detail
    write(tmp_path / "dev/video4", "")
    assert checks.check_udev("kinect", tmp_path).ok


@pytest.mark.parametrize(("mbit", "ok"), [(480, False), (5000, True)])
def test_usb_speed(tmp_path, mbit, ok):
    plug_in(tmp_path, speed=mbit)
    assert checks.check_usb_speed("kinect", tmp_path).ok == ok


@pytest.mark.parametrize(
    ("megabytes", "sensors", "ok"), [(16, 1, True), (16, 2, False), (32, 2, True), (0, 2, True)]
)
def test_usb_memory(tmp_path, megabytes, sensors, ok):
    write(tmp_path / "sys/module/usbcore/parameters/usbfs_memory_mb", f"{megabytes}\n")
    for port in range(sensors):
        plug_in(tmp_path, port=f"2-{port}")
    assert checks.check_usb_memory(tmp_path).ok == ok


def test_the_holder_of_a_busy_sensor_is_named(tmp_path):
    node = plug_in(tmp_path)
    assert checks.check_free("kinect", tmp_path).ok
    for pid, name, target in [
        (9000001, "k4aviewer", node),
        (9000002, "vim", tmp_path),
        (os.getpid(), "us", node),
    ]:
        write(tmp_path / f"proc/{pid}/comm", f"{name}\n")
        (tmp_path / f"proc/{pid}/fd").mkdir()
        (tmp_path / f"proc/{pid}/fd/5").symlink_to(target)
    assert checks.check_free("kinect", tmp_path).detail == "held by k4aviewer (pid 9000001)"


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
     (1.7, -2, False, "Tilt the sensor down"), (1.5, -25, False, "no floor"),
     (2.9, 38, False, "not fitted well")],
)  # fmt: skip
def test_placement(height, pitch_degrees, ok, text):
    camera = Camera(AZURE_BINNED, height, np.radians(pitch_degrees))
    frame, _ = Room(camera, Sensor(AZURE_BINNED), np.random.default_rng(0), pieces=0, depth=5.5).frame(0, [])
    check = placement([frame])
    assert check.ok == ok and text in check.detail + check.fix
