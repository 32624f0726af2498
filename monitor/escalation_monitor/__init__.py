"""Hears talk turning into a row and tells the people who can help."""

import os

# Each of these is read once, when its library is imported, so they cannot wait for main().
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The matrices are small: a pool of BLAS threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
