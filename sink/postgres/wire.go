package postgres

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
)

// A cell is a value as binary COPY has it: its length in four bytes, and then its
// bytes. A row is its number of cells in two bytes, and then those.
type cell []byte

const (
	nullLength = math.MaxUint32
	// keepLength marks an [etl.Keep]. It is never sent.
	keepLength = math.MaxUint32 - 1
	// epoch is PostgreSQL's, in days after that of Unix.
	epoch = 10957
)

var (
	wireOrder = binary.BigEndian
	nullCell  = cell{0xff, 0xff, 0xff, 0xff}
	// otherCell equals none that is sent.
	otherCell = cell{0xff, 0, 0, 0}
)

func (c cell) isSet() bool  { return c[0] != 0xff }
func (c cell) isKeep() bool { return wireOrder.Uint32(c) == keepLength }

// value returns the cell as a parameter.
func (c cell) value() []byte {
	if !c.isSet() {
		return nil
	}
	return c[4:]
}

func appendCell(b, value []byte) []byte {
	if value == nil {
		return append(b, nullCell...)
	}
	return append(wireOrder.AppendUint32(b, uint32(len(value))), value...)
}

// length returns how many bytes the first cells of b take.
func length(b []byte, cells int) (n int) {
	for range cells {
		if size := wireOrder.Uint32(b[n:]); size < keepLength {
			n += int(size)
		}
		n += 4
	}
	return n
}

// split appends the first cells of b.
func split(to []cell, b []byte, cells int) []cell {
	for range cells {
		n := length(b, 1)
		to = append(to, b[:n:n])
		b = b[n:]
	}
	return to
}

// A column is one of a load's, with the way in which its values travel.
type column struct {
	*attribute
	quoted string
	// declared is the load's type, and wire the one that is sent, whose OID is oid.
	declared etl.Type
	wire     string
	oid      uint32
	// opaque says that only the server can read the values, and tell whether the column holds them exactly.
	opaque bool
	// exact says that values are equal just when their cells are.
	exact bool
	// encode appends a set value as the server would send it back.
	encode func(b []byte, v etl.Value) []byte
}

func newColumn(a *attribute, quoted string, declared etl.Type, zone *time.Location) column {
	c := column{attribute: a, quoted: quoted, declared: declared, wire: a.Base, exact: a.Deterministic, encode: appendText}
	base := a.Base
	if a.Listed {
		base = ""
	}
	switch base {
	case "text", "varchar", "enum":
		c.wire = "text"
		c.oid = pgtype.TextOID
	case "json":
		c.wire = "text"
		c.oid = pgtype.TextOID
		c.exact = false
	case "bpchar":
		c.oid = pgtype.BPCharOID
		c.exact = c.exact && a.Modifier > 4
		c.encode = func(b []byte, v etl.Value) []byte {
			return append(append(b, v...), strings.Repeat(" ", max(a.Modifier-4-utf8.RuneCountInString(string(v)), 0))...)
		}
	case "int2":
		c.oid = pgtype.Int2OID
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint16(b, uint16(v.Int())) }
	case "int4":
		c.oid = pgtype.Int4OID
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint32(b, uint32(v.Int())) }
	case "int8":
		c.oid = pgtype.Int8OID
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint64(b, uint64(v.Int())) }
	case "float4":
		c.oid = pgtype.Float4OID
		c.encode = appendReal
	case "float8":
		c.oid = pgtype.Float8OID
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint64(b, math.Float64bits(v.Float())) }
	case "numeric", "money":
		_, scale, plain := a.digits()
		c.wire = "numeric"
		c.oid = pgtype.NumericOID
		c.opaque = !plain && (a.Modifier >= 0 || base == "money")
		if !plain {
			scale = 0
		}
		c.encode = func(b []byte, v etl.Value) []byte { return appendNumeric(b, string(v), scale) }
	case "bool":
		c.oid = pgtype.BoolOID
		c.encode = appendBool
	case "date":
		c.oid = pgtype.DateOID
		c.encode = func(b []byte, v etl.Value) []byte {
			return wireOrder.AppendUint32(b, uint32(plain.Days(string(v))-epoch))
		}
	case "timestamptz":
		c.oid = pgtype.TimestamptzOID
		c.encode = wallClock(time.UTC)
	case "timestamp":
		c.oid = pgtype.TimestampOID
		c.encode = wallClock(zone)
	case "uuid":
		c.oid = pgtype.UUIDOID
		c.encode = func(b []byte, v etl.Value) []byte {
			id, _ := uuid.Parse(string(v)) // it has been narrowed
			return append(b, id[:]...)
		}
	default:
		c.wire = "text"
		c.oid = pgtype.TextOID
		c.opaque = true
		c.exact = false
		c.encode = encodeSpelled(a.Base, zone)
	}
	return c
}

// isRespelled reports whether the column is text that holds numbers or times, which another program may spell otherwise.
func (c *column) isRespelled() bool {
	return c.declared != etl.String && (c.wire == "text" || c.wire == "bpchar")
}

// sent turns an expression of the wire's type into one that can be stored in the column, or compared with it.
func (c *column) sent(expression string) string {
	if c.Base == "money" && !c.Listed {
		return expression + "::money"
	}
	if c.opaque || c.Base == "enum" || c.Base == "json" {
		return expression + "::" + c.Loose
	}
	return expression
}

// stored turns an expression of the column's type into the cell that its value would be sent as.
func (c *column) stored(expression string) string {
	if _, _, plain := c.digits(); c.wire == "numeric" && !plain {
		return "trim_scale(" + expression + "::numeric)"
	}
	return expression + "::" + c.wire
}

func appendText(b []byte, v etl.Value) []byte { return append(b, v...) }

func appendReal(b []byte, v etl.Value) []byte {
	f, _ := strconv.ParseFloat(string(v), 32) // it has been narrowed
	return wireOrder.AppendUint32(b, math.Float32bits(float32(f)))
}

func appendBool(b []byte, v etl.Value) []byte {
	if v.Bool() {
		return append(b, 1)
	}
	return append(b, 0)
}

// wallClock encodes an instant as the clocks of a zone show it.
func wallClock(zone *time.Location) func([]byte, etl.Value) []byte {
	return func(b []byte, v etl.Value) []byte {
		t := v.Time()
		offset := 0
		if zone != nil && zone != time.UTC {
			_, offset = t.In(zone).Zone()
		}
		return wireOrder.AppendUint64(b, uint64(t.UnixMicro()+(int64(offset)-epoch*24*60*60)*1e6))
	}
}

// appendNumeric writes a plain decimal in base 10,000, with no zero at either
// end, after its length, the weight of its first digit, its sign and its scale.
func appendNumeric(b []byte, text string, scale int) []byte {
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	start := len(b)
	groups := (len(whole) + 3) / 4
	b = append(b, 0, 0, 0, 0, 0, 0, 0, 0)
	weight := groups - 1
	end := len(b)
	for at := len(whole) - 4*groups; at < len(whole)+len(fraction); at += 4 {
		digit := 0
		for i := at; i < at+4; i++ {
			digit *= 10
			if i >= 0 && i < len(whole) {
				digit += int(whole[i] - '0')
			} else if i >= len(whole) && i-len(whole) < len(fraction) {
				digit += int(fraction[i-len(whole)] - '0')
			}
		}
		if digit == 0 && len(b) == start+8 {
			weight--
		} else if b = wireOrder.AppendUint16(b, uint16(digit)); digit != 0 {
			end = len(b)
		}
	}
	if digits := (end - start - 8) / 2; digits > 0 {
		wireOrder.PutUint16(b[start:], uint16(digits))
		wireOrder.PutUint16(b[start+2:], uint16(weight))
	}
	if negative {
		b[start+4] = 0x40
	}
	wireOrder.PutUint16(b[start+6:], uint16(max(scale, len(fraction))))
	return b[:end]
}

// array returns one column of rows as a parameter. A Keep is NULL in it.
func (c *column) array(rows [][]cell, at int) []byte {
	size := 20
	for _, row := range rows {
		size += len(row[at])
	}
	b := make([]byte, 0, size)
	// One dimension, which may have NULLs, and starts at 1.
	for _, word := range [...]uint32{1, 1, c.oid, uint32(len(rows)), 1} {
		b = wireOrder.AppendUint32(b, word)
	}
	for _, row := range rows {
		b = appendCell(b, row[at].value())
	}
	return b
}
