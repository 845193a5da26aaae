"""Admission, batching and the calls themselves. Nothing here knows a protocol."""
