"""Reading OTLP's traces, as protobuf or JSON, packed or not."""

import base64
import json
import zlib
from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.spans import Span
from coalition_tui.protocol.reporting.tracebacks import error_in

_IDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")
_ANY_PACKING = zlib.MAX_WBITS | 32


def spans_in(body: bytes, *, is_json: bool, packing: str, most_bytes: int = limits.BODY_BYTES) -> list[Span]:
    body = _unpacked(body, packing, most_bytes)
    request = ExportTraceServiceRequest()
    try:
        if is_json:
            json_format.ParseDict(json.loads(body, object_hook=_with_ids_as_bytes), request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    except (DecodeError, json_format.ParseError, ValueError, TypeError, AttributeError, RecursionError) as error:
        if is_json:
            form = "JSON"
        else:
            form = "protobuf. For JSON, send Content-Type: application/json"
        raise CoalitionError("bad_json", f"The body is not OTLP traces as {form}. {str(error)[:200]}") from None
    # Logfire announces a span's start with a copy of it.
    return [span for span in _spans_of(request) if span.attributes.get("logfire.span_type") != "pending_span"]


def _unpacked(body: bytes, packing: str, most_bytes: int) -> bytes:
    if packing in ("", "identity"):
        return body
    if packing not in ("gzip", "deflate"):
        raise CoalitionError("bad_json", "The body's Content-Encoding must be gzip, deflate or none.")
    unpacker = zlib.decompressobj(_ANY_PACKING)
    try:
        unpacked = unpacker.decompress(body, most_bytes + 1)
    except zlib.error:
        unpacked = b""
    if len(unpacked) > most_bytes:
        raise CoalitionError(
            "body_too_large", f"Unpacked, the request is larger than the limit of {most_bytes // limits.MIB} MiB."
        )
    if not unpacker.eof:
        raise CoalitionError("bad_json", f"The body is not whole {packing}.")
    return unpacked


def _with_ids_as_bytes(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hexadecimal, where protobuf's own JSON has base64."""
    for name in fields.keys() & _IDS:
        if isinstance(fields[name], str) and len(fields[name]) in (16, 32):
            fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
    return fields


def _spans_of(request: ExportTraceServiceRequest) -> Iterator[Span]:
    for resource in request.resource_spans:
        for scope in resource.scope_spans:
            yield from (_span_of(span) for span in scope.spans if span.trace_id and span.span_id)


def _span_of(span: trace_pb2.Span) -> Span:
    attributes = _values(span.attributes)
    exceptions = [_values(event.attributes) for event in span.events if event.name == "exception"]
    is_error = span.status.code == trace_pb2.Status.STATUS_CODE_ERROR
    return Span(
        trace=span.trace_id[:16].hex(),
        id=span.span_id[:8].hex(),
        parent=span.parent_span_id[:8].hex() if any(span.parent_span_id) else "",
        name=span.name,
        began=span.start_time_unix_nano,
        ended=span.end_time_unix_nano,
        attributes=attributes,
        error=error_in(
            is_error, span.status.message, exceptions[-1] if exceptions else {}, attributes.get("error.type")
        ),
    )


def _values(pairs: Any) -> dict[str, object]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> object:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return list(map(_value, value.array_value.values))
        case "kvlist_value":
            return _values(value.kvlist_value.values)
        case field:
            return getattr(value, field)
