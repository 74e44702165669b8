"""Messages and frozen records, to and from the JSON that a job store keeps."""

from typing import Any, Self, TypeAlias, TypeVar

import pydantic
from google.protobuf import json_format
from google.protobuf.message import Message
from pydantic_core import CoreSchema, core_schema

Json: TypeAlias = dict[str, Any]
M = TypeVar("M", bound=Message)


def message_to_json(message: Message) -> Json:
    """Write a message with the field names of its .proto file."""
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def message_from_json(stored: Json, kind: type[M]) -> M:
    """Read a message, skipping any fields that a later release wrote."""
    return json_format.ParseDict(stored, kind(), ignore_unknown_fields=True)


class AsJson:
    """Lets a record hold a message: `spec: Annotated[JobSpec, AsJson]`."""

    @staticmethod
    def __get_pydantic_core_schema__(kind: type[Message], _: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, kind) else message_from_json(value, kind),
            serialization=core_schema.plain_serializer_function_ser_schema(message_to_json),
        )


class Record(pydantic.BaseModel, frozen=True):
    """A typed value that is stored as JSON.

    Its field names are part of the stored format. A new field needs a default, which is what
    records written before it will read as.
    """

    def to_json(self) -> Json:
        return self.model_dump(mode="json")

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return cls.model_validate(stored)
