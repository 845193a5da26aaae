"""Only one CUDA graph may be recorded at a time in a process, whichever library records it."""

from ppe_sdk.concurrency import Lock

# It is also held for work that waits for the whole device, such as tuning kernels, since that spoils a recording.
CAPTURE_LOCK = Lock()
