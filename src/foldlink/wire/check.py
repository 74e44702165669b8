"""A Check, to and from the JobCheck message, whose fields have the same names."""

import pydantic
from google.protobuf import json_format

from foldlink.plan.findings import Check
from foldlink.v1.check_pb2 import JobCheck


def encode_check(check: Check) -> JobCheck:
    """Convert all but the estimate, which holds only for the machine that made it."""
    fields = check.to_dict()
    fields.pop("estimate", None)
    return json_format.ParseDict(fields, JobCheck())


def decode_check(message: JobCheck) -> Check:
    """Convert a server's answer to CheckJob."""
    fields = json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    return pydantic.TypeAdapter(Check).validate_python(fields)
