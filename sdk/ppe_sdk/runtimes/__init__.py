"""Compiling and running a graph: the backends, each behind one protocol, and the choice among them."""

import os

# Both libraries report usage by default, and read these only while they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
