"""The one place where exceptions become statuses and calls are counted."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from foldlink.client.wire import to_status
from foldlink.core.errors import CancelledError, FoldlinkError
from foldlink.runtime import metrics

logger = logging.getLogger(__name__)


class Interceptor(grpc.ServerInterceptor):
    def intercept_service(
        self, continuation: Callable[..., Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        handler, path = continuation(handler_call_details), handler_call_details.method
        if handler is None or not path.startswith("/foldlink."):
            return handler

        def streaming(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with _guard(path, context):
                yield from handler.unary_stream(request, context)

        def single(request: Any, context: grpc.ServicerContext) -> Any:
            with _guard(path, context):
                return (handler.unary_unary or handler.stream_unary)(request, context)

        if handler.response_streaming:
            return handler._replace(unary_stream=streaming)
        kind = "stream_unary" if handler.request_streaming else "unary_unary"
        return handler._replace(**{kind: single})


@contextmanager
def _guard(path: str, context: grpc.ServicerContext) -> Iterator[None]:
    _, service, method = path.split("/")
    started, code = time.monotonic(), grpc.StatusCode.CANCELLED
    try:
        yield
        if context.is_active():
            code = grpc.StatusCode.OK
    except Exception as error:
        if not context.is_active():
            status = to_status(CancelledError("the caller hung up"))
        elif isinstance(error, FoldlinkError):
            status = to_status(error)
        else:
            logger.exception("%s failed", path)
            status = to_status(FoldlinkError(f"{method} failed unexpectedly: {error!r}"))
        code = status.code
        context.abort_with_status(status)
    finally:
        metrics.CALLS.labels(service, method, code.name).inc()
        metrics.DURATION.labels(service, method).observe(time.monotonic() - started)
