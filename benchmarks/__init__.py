"""Speed beside the baselines, measured in one run."""

import ppe_sdk  # noqa: F401  # Before any runtime is imported, since it switches their telemetry off.
