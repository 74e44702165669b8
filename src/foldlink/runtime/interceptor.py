"""The one place where callers are checked, exceptions become statuses, and calls are counted."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from foldlink.core.errors import CancelledError, FoldlinkError, InputError
from foldlink.runtime import logs, metrics
from foldlink.runtime.access import Caller, Gate
from foldlink.runtime.allowance import Allowance
from foldlink.wire.errors import to_status

logger = logging.getLogger(__name__)

_OPEN_TO_ALL = "/grpc.health.v1.Health/Check"
_ANYONE = Caller(name="anyone", owner="anyone")
_ROUTINE = (grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED)


class Interceptor(grpc.ServerInterceptor):
    """Wraps every method of a server."""

    def __init__(self, gate: Gate, allowance: Allowance) -> None:
        self._gate = gate
        self._allowance = allowance

    def intercept_service(
        self, continuation: Callable[..., Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        handler, path = continuation(handler_call_details), handler_call_details.method
        if handler is None:
            return None
        behaviours = handler.unary_unary, handler.unary_stream, handler.stream_unary
        behaviour = next(filter(None, behaviours), handler.stream_stream)

        # Every request is taken as a stream. Otherwise gRPC would give a stranger who sends no
        # message a thread to wait in, before anyone has asked who it is.
        def answer(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            request = requests if handler.request_streaming else next(requests, None)
            if request is None:
                raise InputError("the call has no request")
            return behaviour(request, context)

        def streaming(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with self._guard(path, context):
                yield from answer(requests, context)

        def single(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            with self._guard(path, context):
                return answer(requests, context)

        codecs = handler.request_deserializer, handler.response_serializer
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(streaming, *codecs)
        return grpc.stream_unary_rpc_method_handler(single, *codecs)

    @contextmanager
    def _guard(self, path: str, context: grpc.ServicerContext) -> Iterator[None]:
        _, service, method = path.split("/")
        started, code, name, job = time.monotonic(), grpc.StatusCode.CANCELLED, "", ""
        try:
            caller = _ANYONE if path == _OPEN_TO_ALL else self._gate.identify(context)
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
