"""The core: samples in, messages out, with no I/O and no clock."""
