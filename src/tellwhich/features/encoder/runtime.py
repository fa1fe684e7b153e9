"""ONNX Runtime sessions, and batches for them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

BATCH_TOKENS = 256
_LOG_ERRORS_ONLY = 3


def open_session(graph: bytes) -> Any:
    """Return a session that uses one thread a call. Calls run side by side, which is faster for small batches."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _LOG_ERRORS_ONLY
    # On the CPU the fused operation takes five times as long as the two operations that it replaces.
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def equal_length_batches(sequences: Sequence[Sequence[int]], batch_tokens: int = BATCH_TOKENS) -> list[list[int]]:
    """Group places by their sequence's length. Nothing is padded, so no text's result depends on another's."""
    by_length = defaultdict(list)
    for place, sequence in enumerate(sequences):
        by_length[len(sequence)].append(place)
    batches = []
    for length, places in sorted(by_length.items(), reverse=True):
        size = max(1, batch_tokens // max(1, length))
        batches += [places[start : start + size] for start in range(0, len(places), size)]
    return batches
