"""Brings lakesweep's JSON rows and another engine's Arrow rows to one comparable form."""

import json
import math
import struct
from base64 import b64decode
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa


def from_arrow(data):
    """The rows as a multiset, since these tables have neither a key nor an order."""
    row_type = pa.struct(data.schema)
    return Counter(_canonical(row, row_type) for row in data.to_pylist())


def from_json(rows, schema):
    """JSON has fewer types than a table, so the judge's schema says how to read each value."""
    return Counter(_canonical(row, pa.struct(schema)) for row in rows)


def _canonical(value, kind):
    if value is None:
        return None
    if pa.types.is_dictionary(kind):
        return _canonical(value, kind.value_type)
    if pa.types.is_struct(kind):
        assert sorted(value) == sorted(field.name for field in kind)
        return tuple(sorted((each.name, _canonical(value[each.name], each.type)) for each in kind))
    if pa.types.is_map(kind):
        return frozenset(
            (_key(key, kind.key_type), _canonical(item, kind.item_type))
            for key, item in (value.items() if isinstance(value, dict) else value)
        )
    if pa.types.is_nested(kind):
        return tuple(_canonical(item, kind.value_type) for item in value)
    return _scalar(value, kind)


def _key(key, kind):
    """JSON's keys are text, so other keys come as their JSON."""
    is_json = isinstance(key, str) and (pa.types.is_integer(kind) or pa.types.is_nested(kind))
    return _canonical(json.loads(key) if is_json else key, kind)


def _scalar(value, kind):
    is_text = isinstance(value, str)
    if pa.types.is_timestamp(kind):
        time = datetime.fromisoformat(value) if is_text else value
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    if pa.types.is_date(kind):
        return date.fromisoformat(value) if is_text else value
    if pa.types.is_decimal(kind):
        return Decimal(value)
    if pa.types.is_floating(kind):
        if math.isnan(number := float(value)):
            return "NaN"
        return struct.pack("f" if pa.types.is_float32(kind) else "d", number).hex()
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) and is_text:
        return b64decode(value)
    return value
