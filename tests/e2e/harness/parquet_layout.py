"""Takes a Parquet file apart, down to what readers skip. Field numbers are parquet.thrift's."""

from dataclasses import dataclass

import pyarrow as pa

from harness.thrift import Decoder

MAGIC = b"PAR1"
CODECS = {0: None, 1: "snappy", 2: "gzip", 4: "brotli", 6: "zstd", 7: "lz4_raw"}
DICTIONARY_PAGE, DATA_PAGE_V2 = 2, 3


@dataclass(frozen=True)
class Page:
    offset: int
    is_dictionary: bool
    header: bytes
    body: bytes  # Decompressed.


@dataclass(frozen=True)
class Chunk:
    """A column chunk. Its spans are slices of the file, and None where the part is absent."""

    row_group: int
    column: str
    codec: str | None
    pages: slice
    offset_index: slice | None
    column_index: slice | None
    bloom_filter: slice | None


class Layout:
    def __init__(self, path):
        self.data = path.read_bytes()
        size = int.from_bytes(self.data[-8:-4], "little")
        self.footer = slice(len(self.data) - 8 - size, len(self.data))
        row_groups = Decoder(self.data, self.footer.start).struct()[4]
        self.chunks = [
            self._chunk(number, fields)
            for number, row_group in enumerate(row_groups)
            for fields in row_group[1]
        ]

    def pages(self, chunk):
        decoder = Decoder(self.data, chunk.pages.start)
        while (offset := decoder.position) < chunk.pages.stop:
            header = decoder.struct()
            header_bytes = self.data[offset : decoder.position]
            body = _decompress(header, decoder.take(header[3]), chunk.codec)
            yield Page(offset, header[1] == DICTIONARY_PAGE, header_bytes, body)

    def indexed_page_offsets(self, chunk):
        return [page[1] for page in Decoder(self.data, chunk.offset_index.start).struct()[1]]

    def unreferenced_bytes(self):
        """Counts the bytes that the footer does not lead to, where old pages could hide."""
        spans = [slice(0, len(MAGIC)), self.footer]
        for chunk in self.chunks:
            spans += [chunk.pages, chunk.offset_index, chunk.column_index, chunk.bloom_filter]
        return len(self.data) - sum(span.stop - span.start for span in spans if span)

    def _chunk(self, row_group, fields):
        metadata = fields[3]
        return Chunk(
            row_group=row_group,
            column=b".".join(metadata[3]).decode(),
            codec=CODECS[metadata[4]],
            pages=_span(metadata.get(11) or metadata[9], metadata[7]),
            offset_index=_span(fields.get(4), fields.get(5)),
            column_index=_span(fields.get(6), fields.get(7)),
            bloom_filter=self._bloom_filter(metadata.get(14)),
        )

    def _bloom_filter(self, offset):
        if offset is None:
            return None
        # The length in the footer is optional; the one in the filter's header is not.
        decoder = Decoder(self.data, offset)
        size = decoder.struct()[1]
        return slice(offset, decoder.position + size)


def _span(offset, size):
    return None if offset is None else slice(offset, offset + size)


def _decompress(header, body, codec):
    levels, compressed = 0, codec is not None
    if header[1] == DATA_PAGE_V2:
        levels = header[8][5] + header[8][6]
        compressed = compressed and header[8].get(7, True)
    if not compressed or header[2] == levels:
        return body
    return body[:levels] + pa.decompress(body[levels:], header[2] - levels, codec, asbytes=True)
