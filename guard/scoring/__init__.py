"""Model runtimes."""

import os

# Otherwise ONNX Runtime, once imported, writes a device id to disk and reports its use to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
