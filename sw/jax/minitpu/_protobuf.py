"""Enough of protobuf's wire format for two messages that jaxlib gives only as bytes."""

import io
from collections.abc import Iterator

_VARINT, _FIXED64, _LENGTH_DELIMITED, _FIXED32 = 0, 1, 2, 5


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while True:
        (byte,) = stream.read(1)
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value


def varints(packed: bytes) -> Iterator[int]:
    stream = io.BytesIO(packed)
    while stream.tell() < len(packed):
        yield _varint(stream)


def fields(message: bytes, number: int) -> Iterator[bytes]:
    """The values of a field that holds a message or a packed list."""
    stream = io.BytesIO(message)
    while stream.tell() < len(message):
        field, wire_type = divmod(_varint(stream), 8)
        if wire_type == _VARINT:
            _varint(stream)
        elif wire_type == _LENGTH_DELIMITED:
            value = stream.read(_varint(stream))
            if field == number:
                yield value
        else:
            stream.read({_FIXED64: 8, _FIXED32: 4}[wire_type])
