"""What the restorer can do to a face. The numbers are those of the trained file's conditions."""

from enum import IntEnum


class Task(IntEnum):
    GLASSES = 0
    BEARD = 1
