"""Decodes Thrift's compact protocol without a schema: a struct is a dict by field number."""

import struct

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _MAP, STRUCT = range(1, 13)


class Decoder:
    def __init__(self, data, position=0):
        self.data = data
        self.position = position

    def take(self, size):
        start, self.position = self.position, self.position + size
        assert self.position <= len(self.data), "read past the end"
        return self.data[start : self.position]

    def struct(self):
        fields, number = {}, 0
        while header := self.take(1)[0]:
            delta, kind = divmod(header, 16)
            number = number + delta if delta else self._integer()
            fields[number] = kind == TRUE if kind in (TRUE, FALSE) else self._value(kind)
        return fields

    def _value(self, kind):
        if kind in (TRUE, FALSE, BYTE):
            return self.take(1)[0]
        if kind in (I16, I32, I64):
            return self._integer()
        if kind == DOUBLE:
            return struct.unpack("<d", self.take(8))[0]
        if kind == BINARY:
            return self.take(self._varint())
        if kind in (LIST, SET):
            size, element = divmod(self.take(1)[0], 16)
            return [self._value(element) for _ in range(self._varint() if size == 15 else size)]
        assert kind == STRUCT, f"Parquet uses no Thrift type {kind}"
        return self.struct()

    def _integer(self):
        zigzag = self._varint()
        return (zigzag >> 1) ^ -(zigzag & 1)

    def _varint(self):
        value = shift = 0
        while True:
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value
