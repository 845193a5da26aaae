"""The networks in torch, the readers of their checkpoints, and where their weights are found."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
