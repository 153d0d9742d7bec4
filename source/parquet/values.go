package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

var (
	errShort       = errors.New("it ends early")
	errTooMuchText = errors.New("its text is too long")
)

// readValues decodes count values to text, of no more than most bytes. It may overwrite the body.
func (w *workspace) readValues(k kind, encoding format.Encoding, body []byte, count int, most int64) (values, error) {
	if count == 0 {
		return values{starts: []uint32{0}, sound: true}, nil
	}
	most = min(most, math.MaxInt32)
	if int64(count)*int64(k.width) > most {
		return values{}, errTooMuchText
	}
	body, err := w.toPlain(k, encoding, body, count, most)
	switch {
	case err != nil:
		return values{}, err
	case k.width == 0 && k.appendText == nil:
		return readTexts(body, count)
	}
	starts := make([]uint32, count+1)
	out := w.text[:0]
	for i := range count {
		var value []byte
		value, body, err = cutValue(body, k.width)
		if err != nil {
			return values{}, err
		}
		if k.appendText == nil {
			out = append(out, value...)
		} else {
			out = k.appendText(out, value)
		}
		if int64(len(out)) > most {
			return values{}, errTooMuchText
		}
		starts[i+1] = uint32(len(out))
	}
	w.text = out
	v := values{text: string(out), starts: starts}
	v.sound = k.appendText != nil || areText(v.text, starts)
	return v, nil
}

// readTexts leaves plain values where they are. Their lengths become spaces, so that all can be checked as one text.
func readTexts(body []byte, count int) (values, error) {
	const gap, spaces = 4, 0x20202020
	if count > len(body)/gap {
		return values{}, errShort
	}
	starts := make([]uint32, count+1)
	end := 0
	for i := range count {
		if len(body)-end < gap {
			return values{}, errShort
		}
		length := binary.LittleEndian.Uint32(body[end:])
		binary.LittleEndian.PutUint32(body[end:], spaces)
		end += gap
		if uint64(length) > uint64(len(body)-end) {
			return values{}, errShort
		}
		end += int(length)
		starts[i+1] = uint32(end)
	}
	text := string(body[:end])
	return values{text: text, starts: starts, gap: gap, sound: areText(text, nil)}, nil
}

// cutValue takes a plain value off the start of a body. With a width of 0 it follows its length.
func cutValue(body []byte, width int) (value, rest []byte, err error) {
	if width == 0 {
		return cutWithLength(body)
	}
	if len(body) < width {
		return nil, nil, errShort
	}
	return body[:width], body[width:], nil
}

func cutWithLength(body []byte) (value, rest []byte, err error) {
	if len(body) < 4 || uint64(binary.LittleEndian.Uint32(body)) > uint64(len(body)-4) {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(body))
	return body[4:end], body[end:], nil
}

// toPlain returns values in the plain encoding, except that a boolean takes a whole byte.
func (w *workspace) toPlain(k kind, encoding format.Encoding, body []byte, count int, most int64) (_ []byte, err error) {
	out := w.plain[:0]
	isInteger := k.physical == format.Int32 || k.physical == format.Int64
	switch {
	case k.physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		out, err = appendBooleans(out, body, count, encoding)
	case encoding == format.Plain:
		return body, nil
	case encoding == format.DeltaBinaryPacked && isInteger:
		out, err = appendDeltas(out, body, count, k.width)
	case encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray:
		out, err = appendDeltaBytes(out, body, count, k.width, encoding == format.DeltaByteArray, most)
	case encoding == format.ByteStreamSplit && k.width > 0:
		out, err = appendStreams(out, body, count, k.width)
	default:
		err = fmt.Errorf("%w: its values have the encoding %v", errors.ErrUnsupported, encoding)
	}
	w.plain = out
	return out, err
}

func appendBooleans(out, body []byte, count int, encoding format.Encoding) ([]byte, error) {
	if encoding == format.Plain {
		if len(body)*8 < count {
			return nil, errShort
		}
		for i := range count {
			out = append(out, byte(unpack(body, i, 1)))
		}
		return out, nil
	}
	runs, _, err := cutWithLength(body)
	if err != nil {
		return nil, err
	}
	wide := make([]int32, count)
	err = readHybrid(wide, runs, 1)
	for _, value := range wide {
		out = append(out, byte(value))
	}
	return out, err
}

func appendDeltas(out, body []byte, count, width int) ([]byte, error) {
	numbers, _, err := readDeltas(body, count)
	for _, n := range numbers {
		out = binary.LittleEndian.AppendUint64(out, uint64(n))[:len(out)+width]
	}
	return out, err
}

// appendDeltaBytes reads the lengths of all values and then their bytes. With prefixes, each value also starts as the one before did.
func appendDeltaBytes(out, body []byte, count, width int, withPrefixes bool, most int64) (_ []byte, err error) {
	var prefixes []int64
	if withPrefixes {
		prefixes, body, err = readDeltas(body, count)
		if err != nil {
			return nil, err
		}
	}
	lengths, body, err := readDeltas(body, count)
	if err != nil {
		return nil, err
	}
	var previous []byte
	for i := range count {
		own := int(int32(lengths[i]))
		shared := 0
		if withPrefixes {
			shared = int(int32(prefixes[i]))
		}
		if own < 0 || own > len(body) || shared < 0 || shared > len(previous) || (width > 0 && shared+own != width) {
			return nil, errors.New("a value has an impossible length")
		}
		if int64(len(out))+int64(shared+own) > most {
			return nil, errTooMuchText
		}
		if width == 0 {
			out = binary.LittleEndian.AppendUint32(out, uint32(shared+own))
		}
		out = append(out, previous[:shared]...)
		out = append(out, body[:own]...)
		previous = out[len(out)-shared-own:]
		body = body[own:]
	}
	return out, nil
}

// appendStreams reads values whose first bytes all come first, then their second bytes, and so on.
func appendStreams(out, body []byte, count, width int) ([]byte, error) {
	if len(body) != count*width {
		return nil, errShort
	}
	for i := range count {
		for stream := range width {
			out = append(out, body[stream*count+i])
		}
	}
	return out, nil
}
