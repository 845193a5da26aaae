"""The torch networks, their checkpoint readers, the trainers and the evaluation."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
