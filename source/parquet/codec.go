package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errOtherSize = errors.New("it does not have the size that its header says")

// zstdDecoder serves every goroutine, and starts none. It never writes past the room that it is given.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// unpack decompresses the body of a page, which must come to exactly size bytes.
func (w *workspace) unpack(codec format.CompressionCodec, packed []byte, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	if codec == format.Uncompressed {
		return packed, nil
	}
	const slack = 64 // with which zstd takes its fast path to the end
	w.unpacked = sized(w.unpacked, size+slack)
	out := w.unpacked[: size : size+slack]
	n, err := decompress(codec, out, packed)
	if err == nil && n != size {
		err = errOtherSize
	}
	return out, err
}

// decompress returns how many bytes there were for out.
func decompress(codec format.CompressionCodec, out, packed []byte) (int, error) {
	switch codec {
	case format.Snappy:
		if n, err := snappy.DecodedLen(packed); err != nil || n != len(out) {
			return n, err
		}
		_, err := snappy.Decode(out, packed)
		return len(out), err
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		decoded, err := decoder.DecodeAll(packed, out[:0])
		if len(decoded) == len(out) && &decoded[0] != &out[0] {
			copy(out, decoded)
		}
		return len(decoded), err
	case format.Gzip:
		stream, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return 0, err
		}
		return readToEnd(stream, out)
	case format.Brotli:
		return readToEnd(brotli.NewReader(bytes.NewReader(packed)), out)
	case format.Lz4:
		if readHadoopBlocks(out, packed) {
			return len(out), nil
		}
		return lz4.UncompressBlock(packed, out) // as some writers took this codec to be
	case format.Lz4Raw:
		return lz4.UncompressBlock(packed, out)
	}
	return 0, fmt.Errorf("%w: it is compressed as %v; have it written with Snappy, Zstandard or gzip", errors.ErrUnsupported, codec)
}

// readToEnd also reaches the stream's checksum.
func readToEnd(stream io.Reader, out []byte) (int, error) {
	n, err := io.ReadFull(stream, out)
	if err != nil {
		return n, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(stream, 1))
	return n + int(more), err
}

// readHadoopBlocks reports whether out has been filled from LZ4 blocks that each follow their two sizes.
func readHadoopBlocks(out, packed []byte) bool {
	for len(packed) >= 8 {
		size := uint64(binary.BigEndian.Uint32(packed))
		packedSize := uint64(binary.BigEndian.Uint32(packed[4:]))
		packed = packed[8:]
		if size > uint64(len(out)) || packedSize > uint64(len(packed)) {
			return false
		}
		if n, err := lz4.UncompressBlock(packed[:packedSize], out[:size]); err != nil || uint64(n) != size {
			return false
		}
		out = out[size:]
		packed = packed[packedSize:]
	}
	return len(out) == 0 && len(packed) == 0
}
