"""Speed beside the baselines, measured in one run."""
