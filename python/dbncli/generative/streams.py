from enum import IntEnum


class Stream(IntEnum):
    """Keeps each use's random numbers apart. Training takes the streams below 1,000."""

    FORWARD = 1000
    REVERSE = 1001
    BINARISE = 1002
    SAMPLE = 1003
    IMPUTE = 1004
    FRESH_CHAINS = 1005
    ACTIVITY = 1006
    COLD_START = 1007
    WITHIN_BINS = 1008
    DOWNWARD = 2000  # plus the layer's index
