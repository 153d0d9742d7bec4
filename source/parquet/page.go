package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flatfeed/flatfeed/internal/plain"
)

// A page is a run of one column's slots, each a value or a null. The first goroutine to need it decodes it for all.
type page struct {
	file       *file
	leaf       *node
	codec      format.CompressionCodec
	header     *format.PageHeader
	offset     int64 // of its body
	slots      int
	dictionary *page

	claimed atomic.Bool
	once    sync.Once
	err     error

	// The levels are nil where the leaf has none, and definitions also where no slot is null.
	definitions, repetitions []uint8
	// rows counts those that start in the page of a leaf that is in a list.
	rows   int
	values values
	// places has each slot's place in values, or noValue. It is nil if each slot has the place of its own number.
	places []int32
}

const noValue = -1

// values are texts that lie one after another, each after a gap.
type values struct {
	text string
	// starts has where each gap starts, and then the length of text.
	starts []uint32
	gap    uint32
	// sound says that no value has invalid bytes or a NUL.
	sound bool
}

func (v *values) at(i int) string { return v.text[v.starts[i]+v.gap : v.starts[i+1]] }

func (v *values) count() int { return len(v.starts) - 1 }

// value returns a slot's text, or "" for a null.
func (p *page) value(slot int) string {
	if p.places == nil {
		return p.values.at(slot)
	}
	if place := p.places[slot]; place != noValue {
		return p.values.at(int(place))
	}
	return ""
}

// memory is about what the page will take, going by its header.
func (p *page) memory() int64 {
	const perSlot = 16
	size := int64(max(p.header.UncompressedPageSize, p.header.CompressedPageSize)) + perSlot*int64(p.slots)
	if p.dictionary != nil {
		size += p.dictionary.memory()
	}
	return size
}

func (p *page) bytesPerSlot() int64 {
	return int64(p.header.UncompressedPageSize) / int64(max(p.slots, 1))
}

// load decodes the page, or waits for whoever does.
func (p *page) load() error {
	p.claimed.Store(true)
	p.once.Do(func() {
		// A panic on the goroutine that decodes ahead would end the program.
		defer func() {
			if cause := recover(); cause != nil {
				p.err = corrupt("a page of column %q cannot be read (%v)", p.leaf.path, cause)
			}
		}()
		room := workspaces.Get().(*workspace)
		defer workspaces.Put(room)
		p.err = p.decode(room)
	})
	return p.err
}

// A workspace is the memory that decoding a page needs only while it lasts.
type workspace struct {
	stored, unpacked, plain, text []byte
	levels                        []int32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (p *page) decode(room *workspace) (err error) {
	if p.dictionary != nil {
		if err := p.dictionary.load(); err != nil {
			return err
		}
	}
	room.stored, err = p.file.read(room.stored, p.offset, int64(p.header.CompressedPageSize))
	if err != nil {
		return err
	}
	if p.header.CRC != 0 && crc32.ChecksumIEEE(room.stored) != uint32(p.header.CRC) {
		return corrupt("a page of column %q does not match its checksum", p.leaf.path)
	}
	err = p.decodeBody(room)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errors.ErrUnsupported):
		return fmt.Errorf("column %q of the Parquet file cannot be read: %w", p.leaf.path, err)
	case errors.Is(err, errTooMuchText):
		return p.file.pageTooLarge()
	}
	return corrupt("a page of column %q cannot be read (%v)", p.leaf.path, err)
}

func (p *page) decodeBody(room *workspace) error {
	var body []byte
	var encoding format.Encoding
	var err error
	switch p.header.Type {
	case format.DictionaryPage:
		encoding = format.Plain
		body, err = room.unpack(p.codec, room.stored, int(p.header.UncompressedPageSize))
	case format.DataPage:
		encoding = p.header.DataPageHeader.V.Encoding
		body, err = p.readVersion1(room)
	default:
		encoding = p.header.DataPageHeaderV2.V.Encoding
		body, err = p.readVersion2(room)
	}
	if err != nil {
		return err
	}
	count := p.slots
	if p.definitions != nil {
		count = bytes.Count(p.definitions, []byte{p.leaf.definition})
	}
	if encoding == format.RLEDictionary || encoding == format.PlainDictionary { //nolint:staticcheck // older writers use it
		err = p.readIndexes(body, count)
	} else {
		p.values, err = room.readValues(p.leaf.kind, encoding, body, count, p.file.mostInPage())
	}
	if err != nil {
		return err
	}
	p.rows = bytes.Count(p.repetitions, []byte{0})
	p.spread(count)
	return nil
}

// readVersion1 takes the levels off the start of a page, where each kind follows its length.
func (p *page) readVersion1(room *workspace) ([]byte, error) {
	header := &p.header.DataPageHeader.V
	body, err := room.unpack(p.codec, room.stored, int(p.header.UncompressedPageSize))
	if err != nil {
		return nil, err
	}
	cut := func(most uint8, encoding format.Encoding) (levels []byte) {
		switch {
		case most == 0 || err != nil:
		case encoding != format.RLE:
			err = fmt.Errorf("%w: its levels have the encoding %v", errors.ErrUnsupported, encoding)
		default:
			levels, body, err = cutWithLength(body)
		}
		return levels
	}
	repetitions := cut(p.leaf.repetition, header.RepetitionLevelEncoding)
	definitions := cut(p.leaf.definition, header.DefinitionLevelEncoding)
	if err != nil {
		return nil, err
	}
	return body, p.readLevels(room, repetitions, definitions)
}

// readVersion2 takes the levels off the start of a page, where they are never compressed.
func (p *page) readVersion2(room *workspace) ([]byte, error) {
	header := &p.header.DataPageHeaderV2.V
	repetitionsEnd := int(header.RepetitionLevelsByteLength)
	end := repetitionsEnd + int(header.DefinitionLevelsByteLength)
	if repetitionsEnd < 0 || end < repetitionsEnd || end > len(room.stored) || end > int(p.header.UncompressedPageSize) {
		return nil, errShort
	}
	if err := p.readLevels(room, room.stored[:repetitionsEnd], room.stored[repetitionsEnd:end]); err != nil {
		return nil, err
	}
	if header.IsCompressed.Valid && !header.IsCompressed.V {
		return room.stored[end:], nil
	}
	return room.unpack(p.codec, room.stored[end:], int(p.header.UncompressedPageSize)-end)
}

func (p *page) readLevels(room *workspace, repetitions, definitions []byte) (err error) {
	p.repetitions, err = room.readLevels(repetitions, p.leaf.repetition, p.slots)
	if err != nil || isOneRunOf(definitions, p.leaf.definition, p.slots) {
		return err
	}
	p.definitions, err = room.readLevels(definitions, p.leaf.definition, p.slots)
	return err
}

// isOneRunOf reports whether encoded levels are all the same one, as those of a page with no nulls are.
func isOneRunOf(encoded []byte, level uint8, count int) bool {
	header, n := binary.Uvarint(encoded)
	return n > 0 && n < len(encoded) && header == uint64(count)<<1 && encoded[n] == level
}

// readLevels returns nil if the most that a level can be is 0.
func (w *workspace) readLevels(encoded []byte, most uint8, count int) ([]uint8, error) {
	if most == 0 {
		return nil, nil
	}
	if cap(w.levels) < count {
		w.levels = make([]int32, count)
	}
	wide := w.levels[:count]
	if err := readHybrid(wide, encoded, bits.Len8(most)); err != nil {
		return nil, err
	}
	levels := make([]uint8, count)
	for i, level := range wide {
		if level > int32(most) {
			return nil, errors.New("a level is deeper than its schema")
		}
		levels[i] = uint8(level)
	}
	return levels, nil
}

// readIndexes reads values that are places in the dictionary.
func (p *page) readIndexes(body []byte, count int) error {
	p.places = make([]int32, count, p.slots)
	if count == 0 {
		p.values.sound = true
		return nil
	}
	if p.dictionary == nil || len(body) == 0 {
		return errors.New("its dictionary or its indexes are missing")
	}
	p.values = p.dictionary.values
	if err := readHybrid(p.places, body[1:], int(body[0])); err != nil {
		return err
	}
	entries := uint32(p.values.count())
	for _, place := range p.places {
		if uint32(place) >= entries {
			return errors.New("it points past the end of its dictionary")
		}
	}
	return nil
}

// spread gives the values, of which there are count, to the slots that are not null.
func (p *page) spread(count int) {
	if count == p.slots {
		p.definitions = nil
		return
	}
	indexed := p.places != nil
	if indexed {
		p.places = p.places[:p.slots]
	} else {
		p.places = make([]int32, p.slots)
	}
	// From the end, so that no index is overwritten before it has moved.
	for slot := p.slots - 1; slot >= 0; slot-- {
		if p.definitions[slot] != p.leaf.definition {
			p.places[slot] = noValue
			continue
		}
		count--
		if indexed {
			p.places[slot] = p.places[count]
		} else {
			p.places[slot] = int32(count)
		}
	}
}

// areText checks values all at once. A value that starts inside a character could otherwise complete the one before.
func areText(text string, starts []uint32) bool {
	for _, start := range starts {
		if int(start) < len(text) && text[start]&0xc0 == 0x80 {
			return false
		}
	}
	return plain.IsText(text)
}
