package mysql

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A kind is a family of column types whose values travel alike.
type kind uint8

const (
	otherKind   kind = iota // text that the column's Narrow has spelled as the server does
	textKind                // text as it is
	bytesKind               // text whose bytes travel in hexadecimal
	integerKind             // digits, with 1 and 0 for a boolean
	fixedKind               // a number or a time with a fixed number of digits after the point
	floatKind
	doubleKind
	jsonKind
)

var (
	typeForm = pattern(`^(\w+)(?:\((\d+)(?:,(\d+))?\))?`)
	// integerBits has the sizes of the integer types, and textBytes those of the texts and blobs that a line can fill.
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
	textBytes   = map[string]int{"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1}
)

// An attribute is a column as the catalog has it.
type attribute struct {
	name, typeName, collation, comment string
	required, hasDefault, generated    bool
	// counts says that it is AUTO_INCREMENT.
	counts bool
	// repertoire is nil if the column takes every character.
	repertoire *repertoire

	// The rest is worked out by describe.
	column etl.TableColumn
	base   string
	kind   kind
	// scale is the number of digits after the point.
	scale int
	// read is the format that turns text into a value to compare, and selected the one that turns a stored value into text.
	read, selected string
	// needsRead says that the column cannot be given text as it is.
	needsRead bool
}

func (a *attribute) charset() string {
	charset, _, _ := strings.Cut(a.collation, "_")
	return charset
}

// describe works out what the column takes, so that the server is never left to round, cut or replace a value.
func (a *attribute) describe() {
	parts := typeForm().FindStringSubmatch(a.typeName)
	size, _ := strconv.Atoi(parts[2])
	a.scale, _ = strconv.Atoi(parts[3])
	a.base = parts[1]
	a.read = "%s"
	a.selected = "%s"
	a.column = etl.TableColumn{Column: etl.Column{Name: a.name, Type: etl.String, Required: a.required}, HasDefault: a.hasDefault}
	switch a.base {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "bit", "year":
		a.describeInteger(size)
	case "decimal", "float", "double":
		a.describeNumber(size)
	case "date", "datetime", "timestamp", "time":
		a.describeTime(size)
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext":
		a.kind = textKind
		a.column.MaxLength = size
		a.column.Holds = etl.Types()
		a.column.Narrow = a.narrowText()
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		a.describeBytes(size)
	case "enum":
		a.column.Narrow = sqlsink.NarrowEnum(labels(a.typeName))
	case "set":
		a.column.Narrow = narrowSet(labels(a.typeName))
	case "json":
		a.kind = jsonKind
		a.column.Narrow = narrowJSON
	case "uuid":
		a.read = "CAST(%s AS UUID)"
		a.column.Narrow = sqlsink.NarrowUUID
	case "inet4", "inet6":
		a.read = "CAST(%s AS " + a.base + ")"
		a.column.Narrow = narrowAddress(a.base == "inet4")
	default:
		err := fmt.Errorf("a column of the type %s cannot be loaded", a.base)
		a.column.Narrow = func(v etl.Value) (etl.Value, error) { return v, err }
	}
}

func (a *attribute) isUnsigned() bool { return strings.Contains(a.typeName, " unsigned") }

func (a *attribute) describeInteger(size int) {
	c := &a.column
	a.kind = integerKind
	a.read = "CAST(%s AS SIGNED)"
	c.Type = etl.Integer
	c.Holds = []etl.Type{etl.Integer, etl.Boolean}
	bits := integerBits[a.base]
	if a.base == "bit" {
		bits = size
		a.needsRead = true
	}
	switch {
	case a.base == "year":
		c.Holds = nil
		c.Narrow = narrowRange("1901", "2155")
	case a.isUnsigned() || a.base == "bit":
		a.read = "CAST(%s AS UNSIGNED)"
		c.Narrow = narrowRange("0", strconv.FormatUint(1<<bits-1, 10))
		if bits == 64 {
			c.Type = etl.Decimal
			c.Precision = 20
		}
	case bits < 64:
		c.Narrow = sqlsink.NarrowInteger(bits)
	}
	if size == 1 && (a.base == "tinyint" || a.base == "bit") {
		c.Type = etl.Boolean
	}
	if c.Type == etl.Boolean || a.base == "bit" {
		a.selected = "%s + 0" // the driver would give a bool, or bytes
	}
}

func (a *attribute) describeNumber(size int) {
	c := &a.column
	if a.base == "decimal" {
		a.kind = fixedKind
		a.read = fmt.Sprintf("CAST(%%s AS DECIMAL(%d,%d))", maxPrecision, a.scale)
		c.Type = etl.Decimal
		c.Precision = size
		c.Scale = a.scale
		c.Holds = []etl.Type{etl.Integer}
	} else {
		a.kind = doubleKind
		a.read = "CAST(%s AS DOUBLE)"
		c.Type = etl.Float
	}
	if a.base == "float" {
		a.kind = floatKind
		a.selected = a.read // the server would send six digits
		c.Narrow = sqlsink.NarrowFloat32
	}
	if c.Type == etl.Float && size > 0 {
		c.Narrow = both(c.Narrow, narrowDigits(size, a.scale))
	}
	if a.isUnsigned() {
		c.Narrow = both(c.Narrow, narrowSign)
	}
	if a.kind == fixedKind && strings.Contains(a.typeName, "zerofill") {
		a.selected = "%s + 0"
	}
}

func (a *attribute) describeTime(digits int) {
	c := &a.column
	a.kind = fixedKind
	a.scale = digits
	a.selected = "CONCAT(%s)" // the driver may parse a time
	switch a.base {
	case "date":
		a.read = "CAST(%s AS DATE)"
		c.Type = etl.Date
	case "time":
		a.kind = otherKind
		a.read = "CAST(%s AS TIME(6))"
		c.Narrow = narrowClock(digits)
	default:
		a.read = "CAST(%s AS DATETIME(6))"
		c.Type = etl.DateTime
		if digits < 6 {
			c.Narrow = sqlsink.NarrowFraction(digits)
		}
	}
}

func (a *attribute) describeBytes(size int) {
	a.read = "UNHEX(%s)"
	a.selected = "LOWER(HEX(%s))"
	a.needsRead = true
	if a.base == "binary" {
		a.column.Narrow = narrowHex(size)
		return
	}
	a.kind = bytesKind
	if size == 0 {
		size = textBytes[strings.Replace(a.base, "blob", "text", 1)]
	}
	a.column.Narrow = narrowBytes(size)
}

// Column implements [sqlsink.Table].
func (t *table) Column(c *etl.TableColumn, _ *etl.Load) *sqlsink.Column {
	a := t.attribute(c.Name)
	column := &sqlsink.Column{TableColumn: c, Codec: &codec{a, c.Type}, Quoted: sqlsink.Quote(a.name), Opaque: a.kind == jsonKind}
	column.Exact = a.kind != textKind || a.collation == "utf8mb4_0900_bin" || strings.HasSuffix(a.collation, "_nopad_bin")
	if a.kind == textKind && c.Type != etl.String {
		column.Misspelled = "true"
	}
	if !column.Exact && c.IsProvenance() {
		// Two files whose names differ only in case are two files.
		column.Equals = "%[1]s = %[2]s AND CAST(CONVERT(%[1]s USING utf8mb4) AS BINARY) = CAST(%[2]s AS BINARY)"
	}
	t.session.use(t.schema.ID, a)
	t.needsUTC = t.needsUTC || a.base == "timestamp"
	return column
}

// A codec spells a column's values as the server's text protocol does.
type codec struct {
	*attribute
	// declared is the type of the load's values.
	declared etl.Type
}

func codecOf(c *sqlsink.Column) *codec { return c.Codec.(*codec) }

func needsRead(c *sqlsink.Column) bool { return codecOf(c).needsRead }

// holds reports whether the column takes a value as it is. The server would refuse text that is too long, unless the excess is spaces.
func (c *codec) holds(payload []byte) bool {
	if most := c.column.MaxLength; most > 0 && len(payload) > most && utf8.RuneCount(payload) > most {
		return false
	}
	if c.column.Narrow == nil || len(payload) == 0 {
		return true
	}
	v := etl.Value(c.Decode(nil, payload))
	narrowed, err := c.column.Narrow(v)
	return err == nil && narrowed == v
}

func (c *codec) Encode(b []byte, v etl.Value) []byte {
	switch c.kind {
	case integerKind:
		if c.declared == etl.Boolean && v.Bool() {
			return append(b, '1')
		} else if c.declared == etl.Boolean {
			return append(b, '0')
		}
	case fixedKind:
		return appendFixed(b, string(v), c.scale)
	case floatKind, doubleKind:
		// This is how database/sql spells the number that the driver has read.
		f, _ := strconv.ParseFloat(string(v), c.floatBits())
		return strconv.AppendFloat(b, f, 'g', -1, 64)
	case bytesKind:
		return appendHex(b, string(v))
	default:
	}
	return append(b, v...)
}

func (c *codec) floatBits() int {
	if c.kind == floatKind {
		return 32
	}
	return 64
}

// appendFixed appends a number or a time with so many digits after the point. Any further digits are zeros.
func appendFixed(b []byte, text string, scale int) []byte {
	whole, fraction, _ := strings.Cut(text, ".")
	b = append(b, whole...)
	if scale == 0 {
		return b
	}
	b = append(append(b, '.'), fraction[:min(len(fraction), scale)]...)
	for range scale - len(fraction) {
		b = append(b, '0')
	}
	return b
}

func (c *codec) Decode(b, payload []byte) []byte {
	switch c.kind {
	case floatKind, doubleKind:
		f, _ := strconv.ParseFloat(string(payload), c.floatBits())
		if c.kind == floatKind {
			f = sqlsink.Widen(f)
		}
		return plain.AppendFloat(b, f)
	case bytesKind:
		return appendUnhex(b, payload)
	case jsonKind:
		if v, err := narrowJSON(etl.Value(payload)); err == nil {
			return append(b, v...)
		}
	case fixedKind:
		if c.base == "decimal" && c.scale > 0 {
			return append(b, bytes.TrimSuffix(bytes.TrimRight(payload, "0"), []byte("."))...)
		}
	default:
	}
	return sqlsink.AppendPlain(b, c.declared, payload)
}

func (c *codec) Param(n int) string { return fmt.Sprintf(c.read, "$"+strconv.Itoa(n)) }

func (c *codec) Cast(value string) string {
	if c.collation == "" {
		return value
	}
	return "CONVERT(" + value + " USING " + c.charset() + ") COLLATE " + c.collation
}

func (c *codec) Select(expression string) string { return fmt.Sprintf(c.selected, expression) }

// stored spells text as what the column is to be given. The server then refuses what a cast would only warn of.
func (c *codec) stored(text string) string {
	if c.needsRead {
		return fmt.Sprintf(c.read, text)
	}
	return text
}
