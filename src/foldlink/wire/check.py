"""A Check, to and from the JobCheck message, whose fields have the same names."""

from typing import Any

import pydantic
from google.protobuf import json_format

from foldlink.plan.findings import Check
from foldlink.v1.check_pb2 import JobCheck


def encode_check(check: Check) -> JobCheck:
    """Convert all but the estimate, which holds only for the machine that made it."""
    fields = check.to_dict()
    fields.pop("estimate", None)
    for subunit in _subunits(fields):  # A message cannot hold a list of lists.
        subunit["rigid_bodies"] = [{"ranges": body} for body in subunit.get("rigid_bodies", ())]
    return json_format.ParseDict(fields, JobCheck())


def decode_check(message: JobCheck) -> Check:
    """Convert a server's answer to CheckJob."""
    fields = json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    for subunit in _subunits(fields):
        subunit["rigid_bodies"] = [body["ranges"] for body in subunit["rigid_bodies"]]
    return pydantic.TypeAdapter(Check).validate_python(fields)


def _subunits(check: dict[str, Any]) -> list[dict[str, Any]]:
    return [subunit for given in check["inputs"] for subunit in given["subunits"]]
