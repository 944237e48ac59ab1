# Needs only Python 3.11+ and make: uv is installed into .tools, and builds .venv from uv.lock.
PYTHON ?= python3
UV ?= .tools/bin/uv
BIN := .venv/bin
SYSTEM_LIBRARIES := apt-get update && apt-get install -y libgl1 libglib2.0-0

.PHONY: demo test lint env wheel

demo: env
	$(BIN)/bodyprint demo

test: env
	$(BIN)/pytest

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel: $(UV)
	$(UV) build --wheel

# --inexact keeps what the user added, such as the kinect extra.
env: $(UV)
	$(UV) sync --locked --inexact --python $(PYTHON)
	@$(BIN)/python -c "import cv2" || { \
	    echo "OpenCV needs system libraries. On Debian or Ubuntu: sudo sh -c '$(SYSTEM_LIBRARIES)'"; \
	    [ "$$(id -u)" = 0 ] && set -x && $(SYSTEM_LIBRARIES); }

.tools/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .tools || { echo "On Debian or Ubuntu: sudo apt-get install -y python3-venv"; exit 1; }
	.tools/bin/python -m pip install --quiet "uv>=0.14"
