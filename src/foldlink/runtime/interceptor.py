"""The one place where callers are checked, exceptions become statuses, and calls are counted."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from foldlink.client.wire import to_status
from foldlink.core.errors import CancelledError, FoldlinkError
from foldlink.runtime import logs, metrics
from foldlink.runtime.access import Gate
from foldlink.runtime.allowance import Allowance

logger = logging.getLogger(__name__)

_OPEN_TO_ALL = "/grpc.health.v1.Health/Check"
_ROUTINE = (grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED)


class Interceptor(grpc.ServerInterceptor):
    def __init__(self, gate: Gate, allowance: Allowance) -> None:
        self._gate = gate
        self._allowance = allowance

    def intercept_service(
        self, continuation: Callable[..., Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        handler, path = continuation(handler_call_details), handler_call_details.method
        if handler is None or path == _OPEN_TO_ALL:
            return handler
        kind = "_".join(
            "stream" if streams else "unary"
            for streams in (handler.request_streaming, handler.response_streaming)
        )

        def streaming(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._guard(path, context):
                yield from getattr(handler, kind)(request, context)

        def single(request: Any, context: grpc.ServicerContext) -> Any:
            with self._guard(path, context):
                return getattr(handler, kind)(request, context)

        return handler._replace(**{kind: streaming if handler.response_streaming else single})

    @contextmanager
    def _guard(self, path: str, context: grpc.ServicerContext) -> Iterator[None]:
        _, service, method = path.split("/")
        started, code, name, job = time.monotonic(), grpc.StatusCode.CANCELLED, "", ""
        try:
            caller = self._gate.identify(context)
            name, job = caller.name, caller.job
            with self._allowance.open_call(caller):
                yield
            if context.is_active():
                code = grpc.StatusCode.OK
        except Exception as error:
            if not context.is_active():
                status = to_status(CancelledError("the caller hung up"))
            elif isinstance(error, FoldlinkError):
                status = to_status(error)
            else:
                logger.exception("%s failed unexpectedly", method, extra=logs.fields(job=job))
                status = to_status(FoldlinkError(f"{method} failed unexpectedly: {error!r}"))
            code = status.code
            context.abort_with_status(status)
        finally:
            seconds = time.monotonic() - started
            metrics.CALLS.labels(service, method, code.name).inc()
            metrics.DURATION.labels(service, method).observe(seconds)
            notable = code not in _ROUTINE or (job and code == grpc.StatusCode.OK)
            logger.log(
                logging.INFO if notable else logging.DEBUG,
                "call ended",
                extra=logs.fields(
                    method=method, code=code.name, seconds=round(seconds, 3), caller=name, job=job
                ),
            )
