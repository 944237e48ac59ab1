# Needs only make and any Python 3 with venv. That installs uv into .tools, and uv finds or fetches the Python
# in .python-version and builds .venv from uv.lock.
PYTHON ?= python3
UV ?= .tools/bin/uv
BIN := .venv/bin
LIBRARIES := libgl1 libglib2.0-0 libegl1 libgomp1 libusb-1.0-0
TEST_PROGRAMS := chromium libpam-wrapper mosquitto openssl pamtester postgresql
BENCHMARKS := fit_speed capture_speed pipeline_speed hub_speed command_speed api_speed scan_speed login_speed office_sync viewer_speed endurance

# Root installs the Debian packages. Anybody else is told how.
apt = { echo "Needed on Debian or Ubuntu: sudo apt-get install -y $(1)"; [ "$$(id -u)" = 0 ] && \
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(1); }

.PHONY: demo view test bench lint env wheel test-wheel

demo: env
	$(BIN)/bodyprint demo

view: env
	$(BIN)/bodyprint demo --view

test: env
	@dpkg -s $(TEST_PROGRAMS) >/dev/null 2>&1 || $(call apt,$(TEST_PROGRAMS))
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# About an hour, on a machine that does nothing else.
bench: env
	for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name || exit 1; done

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel: $(UV)
	$(UV) build --wheel --clear

# As a user gets it: outside the checkout, and with the newest libraries instead of the lock's.
test-wheel: env wheel
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && $(UV) venv --quiet "$$folder" && \
	    $(UV) pip install --quiet --refresh --python "$$folder" dist/*.whl && \
	    cd "$$folder" && bin/bodyprint --version && bin/bodyprint demo --fast

# --inexact keeps what the user added, such as the kinect extra. Without bytecode, commands start seconds later.
env: $(UV)
	$(UV) sync --locked --inexact --compile-bytecode
	@$(BIN)/python -m compileall -q bodyprint capture fitting matching
	@$(BIN)/python -c "import cv2, open3d" 2>/dev/null || $(call apt,$(LIBRARIES))

# From another folder, since pyenv would obey .python-version here even if it lacks that Python.
.tools/bin/uv:
	cd / && $(PYTHON) -m venv "$(CURDIR)/.tools" || { echo "On Debian or Ubuntu: sudo apt-get install -y python3-venv"; exit 1; }
	.tools/bin/python -m pip install --quiet "uv>=0.14"
