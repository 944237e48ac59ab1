"""Body clouds to fitted pose and shape."""

import os

# onnxruntime reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
