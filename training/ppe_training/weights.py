"""`python -m ppe_training.weights` fetches the mobile generator, unless it is there already."""

import sys

from ppe_models.weights import fetch_mobile

if __name__ == "__main__":
    sys.exit(fetch_mobile())
