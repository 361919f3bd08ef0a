"""Reads each format of report into `Case`s, which a runner then matches to the source."""
