"""The server's figures for Prometheus. They say nothing of what a request held."""

from collections.abc import Callable
from functools import cache

import prometheus_client as prometheus

CONTENT_TYPE = prometheus.CONTENT_TYPE_LATEST
# Any other path is counted as "other", so that no client can add series, or put a text in one.
PATHS = ("/", "/predict", "/health", "/info", "/metrics", "/openapi.json")
BATCH_TEXTS_BUCKETS = (1, 4, 16, 64, 256)


class Monitor:
    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        requests = prometheus.Counter("tellwhich_requests", "Requests answered.", ["path", "status"], registry=registry)
        self._request_counter = cache(requests.labels)
        self._request_seconds = prometheus.Histogram("tellwhich_request_seconds", "Time to answer.", registry=registry)
        self._batch_texts = prometheus.Histogram(
            "tellwhich_batch_texts", "Texts per batch.", buckets=BATCH_TEXTS_BUCKETS, registry=registry
        )
        self._queued_texts = prometheus.Gauge("tellwhich_queued_texts", "Texts waiting.", registry=registry)

    def observe_request(self, path: str, status: int, seconds: float) -> None:
        self._request_counter(path if path in PATHS else "other", status).inc()
        self._request_seconds.observe(seconds)

    def observe_batch(self, texts: int) -> None:
        self._batch_texts.observe(texts)

    def watch_queue(self, queued_texts: Callable[[], int]) -> None:
        self._queued_texts.set_function(queued_texts)

    def latest(self) -> bytes:
        return prometheus.generate_latest(self._registry)
