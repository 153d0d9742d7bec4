package postgres

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// epoch is PostgreSQL's, in days after that of Unix.
const epoch = 10957

var wireOrder = binary.BigEndian

// A codec sends a column's values in PostgreSQL's binary format.
type codec struct {
	*attribute
	// wire is the type that is sent, and oid its number.
	wire string
	oid  uint32
	// opaque says that only the server can read the values, and tell whether the column holds them exactly.
	opaque bool
	encode func(b []byte, v etl.Value) []byte
	decode func(b, payload []byte) []byte
}

func codecOf(c *sqlsink.Column) *codec { return c.Codec.(*codec) }

// Column implements [sqlsink.Table].
func (t *table) Column(declared *etl.TableColumn, load *etl.Load) *sqlsink.Column {
	a := t.attribute(declared.Name)
	c := newCodec(a, declared.Type, load.Zone)
	column := &sqlsink.Column{TableColumn: declared, Codec: c, Quoted: sqlsink.Quote(a.Name), Opaque: c.opaque, Fixed: a.Always}
	unpadded := a.Base == "bpchar" && a.Modifier <= 4
	column.Exact = a.Deterministic && a.Base != "json" && !unpadded && (!c.opaque || c.wire == "numeric")
	if declared.Type != etl.String && (c.wire == "text" || c.wire == "bpchar") {
		column.Misspelled = "true"
	}
	return column
}

func newCodec(a *attribute, declared etl.Type, zone *time.Location) *codec {
	c := &codec{attribute: a, wire: a.Base, encode: appendText}
	c.decode = func(b, text []byte) []byte { return sqlsink.AppendPlain(b, declared, text) }
	base := a.Base
	if a.Listed {
		base = ""
	}
	switch base {
	case "text", "varchar", "enum", "json":
		c.wire = "text"
	case "bpchar":
		c.pad(declared)
	case "int2":
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint16(b, uint16(v.Int())) }
		c.decode = decodeInteger
	case "int4":
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint32(b, uint32(v.Int())) }
		c.decode = decodeInteger
	case "int8":
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint64(b, uint64(v.Int())) }
		c.decode = decodeInteger
	case "float4":
		c.encode = appendReal
		c.decode = decodeReal
	case "float8":
		c.encode = func(b []byte, v etl.Value) []byte { return wireOrder.AppendUint64(b, math.Float64bits(v.Float())) }
		c.decode = func(b, bits []byte) []byte { return plain.AppendFloat(b, math.Float64frombits(wireOrder.Uint64(bits))) }
	case "numeric", "money":
		_, scale, declarable := a.digits()
		if !declarable {
			scale = 0
		}
		c.wire = "numeric"
		c.opaque = !declarable && (a.Modifier >= 0 || base == "money")
		c.encode = func(b []byte, v etl.Value) []byte { return appendNumeric(b, string(v), scale) }
		c.decode = decodeNumeric
	case "bool":
		c.encode = appendBool
		c.decode = func(b, value []byte) []byte { return strconv.AppendBool(b, value[0] != 0) }
	case "date":
		c.encode = func(b []byte, v etl.Value) []byte {
			return wireOrder.AppendUint32(b, uint32(plain.Days(string(v))-epoch))
		}
		c.decode = decodeDate
	case "timestamptz":
		c.encode = wallClock(time.UTC)
		c.decode = instant(time.UTC)
	case "timestamp":
		c.encode = wallClock(zone)
		c.decode = instant(zone)
	case "uuid":
		c.encode = func(b []byte, v etl.Value) []byte {
			id, _ := uuid.Parse(string(v)) // it has been narrowed
			return append(b, id[:]...)
		}
		c.decode = func(b, id []byte) []byte { return append(b, uuid.UUID(id).String()...) }
	default:
		c.wire = "text"
		c.opaque = true
		c.encode = encodeSpelled(a.Base, zone)
	}
	c.oid = wireOIDs[c.wire]
	return c
}

var wireOIDs = map[string]uint32{
	"text": pgtype.TextOID, "bpchar": pgtype.BPCharOID, "int2": pgtype.Int2OID, "int4": pgtype.Int4OID, "int8": pgtype.Int8OID,
	"float4": pgtype.Float4OID, "float8": pgtype.Float8OID, "numeric": pgtype.NumericOID, "bool": pgtype.BoolOID,
	"date": pgtype.DateOID, "timestamptz": pgtype.TimestamptzOID, "timestamp": pgtype.TimestampOID, "uuid": pgtype.UUIDOID,
}

// pad fills text up with spaces, as char(n) does.
func (c *codec) pad(declared etl.Type) {
	width := c.Modifier - 4
	if width <= 0 {
		return
	}
	c.encode = func(b []byte, v etl.Value) []byte {
		return append(append(b, v...), strings.Repeat(" ", max(width-utf8.RuneCountInString(string(v)), 0))...)
	}
	c.decode = func(b, text []byte) []byte { return sqlsink.AppendPlain(b, declared, bytes.TrimRight(text, " ")) }
}

func (c *codec) Encode(b []byte, v etl.Value) []byte { return c.encode(b, v) }

func (c *codec) Decode(b, payload []byte) []byte { return c.decode(b, payload) }

func (c *codec) Param(n int) string { return c.fromWire(fmt.Sprintf("$%d::%s", n, c.wire)) }

func (c *codec) Cast(value string) string { return value + "::" + c.Full + c.Collated }

func (c *codec) Select(expression string) string {
	if _, _, declarable := c.digits(); c.wire == "numeric" && !declarable {
		return "trim_scale(" + expression + "::numeric)"
	}
	if c.Base == "varchar" && !c.Listed {
		return expression // a cast would cost the server a copy of each row
	}
	return expression + "::" + c.wire
}

// fromWire turns an expression of the wire's type into one that can be stored in the column, or compared with it.
func (c *codec) fromWire(expression string) string {
	if c.Base == "money" && !c.Listed {
		return expression + "::money"
	}
	if c.opaque || c.Base == "enum" || c.Base == "json" {
		return expression + "::" + c.Loose
	}
	return expression
}

// array returns one column of rows as a parameter. A Keep is NULL in it.
func array(oid uint32, rows [][]cell.Cell, at int) []byte {
	size := 20
	for _, row := range rows {
		size += len(row[at])
	}
	b := make([]byte, 0, size)
	// One dimension, which may have NULLs, and starts at 1.
	for _, word := range [...]uint32{1, 1, oid, uint32(len(rows)), 1} {
		b = wireOrder.AppendUint32(b, word)
	}
	for _, row := range rows {
		b = cell.Append(b, row[at].Payload())
	}
	return b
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
			continue
		}
		b = wireOrder.AppendUint16(b, uint16(digit))
		if digit != 0 {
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

func decodeInteger(b, payload []byte) []byte { return strconv.AppendInt(b, signed(payload), 10) }

// signed reads an integer of any size.
func signed(payload []byte) int64 {
	n := int64(int8(payload[0]))
	for _, next := range payload[1:] {
		n = n<<8 | int64(next)
	}
	return n
}

func decodeReal(b, bits []byte) []byte {
	return plain.AppendFloat(b, sqlsink.Widen(float64(math.Float32frombits(wireOrder.Uint32(bits)))))
}

func decodeDate(b, payload []byte) []byte {
	return time.Unix((signed(payload)+epoch)*24*60*60, 0).UTC().AppendFormat(b, time.DateOnly)
}

// instant decodes a time as the clocks of a zone show it.
func instant(zone *time.Location) func(b, payload []byte) []byte {
	return func(b, payload []byte) []byte {
		micros := signed(payload)
		t := time.Unix(micros/1e6+epoch*24*60*60, micros%1e6*1e3).UTC()
		if zone != nil && zone != time.UTC {
			t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).UTC()
		}
		// These sort as they should, before and after every plain time.
		switch {
		case t.Year() < 0:
			return append(b, "-infinity"...)
		case t.Year() > 9999:
			return append(b, "infinity"...)
		}
		return plain.AppendTime(b, t)
	}
}

// decodeNumeric is the reverse of [appendNumeric].
func decodeNumeric(b, payload []byte) []byte {
	weight := int(signed(payload[2:4]))
	digits := payload[8:]
	switch payload[4] {
	case 0:
	case 0x40:
		b = append(b, '-')
	default:
		return append(b, "NaN"...)
	}
	var buffer [64]byte
	text := buffer[:0]
	for at := min(weight, 0); at <= max(weight, len(digits)/2-1); at++ {
		digit := 0
		if at >= 0 && at < len(digits)/2 {
			digit = int(wireOrder.Uint16(digits[2*at:]))
		}
		text = append(text, byte('0'+digit/1000), byte('0'+digit/100%10), byte('0'+digit/10%10), byte('0'+digit%10))
		if at == weight {
			text = append(text, '.')
		}
	}
	text = bytes.Trim(text, "0")
	if text[0] == '.' {
		b = append(b, '0')
	}
	return append(b, bytes.TrimSuffix(text, []byte("."))...)
}
