"""onnxruntime, set up for a device that does other work too."""

from pathlib import Path

import onnxruntime

from escalation_monitor.errors import ModelError


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """A session that runs on its caller's thread, since worker threads spin while idle."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ModelError(f"{path} is missing or damaged") from error
