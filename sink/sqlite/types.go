package sqlite

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// floatDigits is how many decimal digits always survive a 64-bit float.
const floatDigits = 15

var (
	errRounded = errors.New("expected a number that this column holds exactly: SQLite keeps about 15 digits in it, and no value is ever rounded")
	errNumeric = errors.New("expected text that this column holds exactly: SQLite would turn this into a number that is written otherwise")
)

// typeName spells a type so that it has the right affinity, and reads back whole.
func typeName(c *etl.Column, _ bool) string {
	switch {
	case c.Type == etl.Decimal && c.Precision > floatDigits:
		return fmt.Sprintf("DECIMAL_TEXT(%d,%d)", c.Precision, c.Scale)
	case c.Type == etl.Decimal:
		return fmt.Sprintf("NUMERIC(%d,%d)", c.Precision, c.Scale)
	case c.Type == etl.Float:
		return "REAL"
	case c.Type == etl.String && c.MaxLength > 0:
		return fmt.Sprintf("VARCHAR(%d)", c.MaxLength)
	case c.Type == etl.String:
		return "TEXT"
	}
	return strings.ToUpper(string(c.Type))
}

// An affinity is what SQLite turns a column's values into, if it can.
type affinity uint8

const (
	noAffinity affinity = iota
	textAffinity
	numericAffinity // also that of integers, which stores the same
	realAffinity
	blobsOnly // BLOB in a STRICT table
)

func contains(name string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(name, part) {
			return true
		}
	}
	return false
}

// affinityOf applies SQLite's rules, in their order, to a type's name in upper case.
func affinityOf(name string, strict bool) affinity {
	switch {
	case contains(name, "INT"):
		return numericAffinity
	case contains(name, "CHAR", "CLOB", "TEXT"):
		return textAffinity
	case strict && name == "BLOB":
		return blobsOnly
	case name == "" || contains(name, "BLOB") || (strict && name == "ANY"):
		return noAffinity
	case contains(name, "REAL", "FLOA", "DOUB"): //nolint:misspell // the part that SQLite looks for
		return realAffinity
	}
	return numericAffinity
}

// describeType fills in what a column takes, from its declared type.
func describeType(c *etl.TableColumn, declared string, strict bool) affinity {
	declared = strings.ToUpper(declared)
	name, size, _ := strings.Cut(declared, "(")
	name = strings.TrimSpace(name)
	var first, second int
	_, _ = fmt.Sscanf(strings.ReplaceAll(size, " ", ""), "%d,%d", &first, &second) // either may be left out
	kind := affinityOf(declared, strict)
	c.Type = etl.String
	switch {
	case name == "DECIMAL_TEXT", name == "NUMERIC", name == "NUMBER", name == "MONEY", name == "DEC", strings.HasPrefix(name, "DECIMAL"):
		c.Type = etl.Decimal
		c.Holds = []etl.Type{etl.Integer}
		c.Precision = first
		c.Scale = second
		if first <= 0 || second < 0 || second > first {
			c.Precision = sqlsink.AnyPrecision
			c.Scale = sqlsink.AnyScale
			c.Holds = []etl.Type{etl.Integer, etl.Float, etl.Boolean}
		}
		if kind != textAffinity && c.Precision > floatDigits {
			c.Narrow = narrowNumeric
		}
	case kind == textAffinity:
		c.MaxLength = max(first, 0)
		c.Holds = etl.Types()
	case kind == noAffinity, kind == blobsOnly:
		c.Holds = etl.Types()
	case kind == realAffinity:
		c.Type = etl.Float
		c.Holds = []etl.Type{etl.Integer, etl.Decimal}
		c.Narrow = narrowReal
	case contains(name, "INT") && !contains(name, "POINT", "INTERVAL"):
		c.Type = etl.Integer
		c.Holds = []etl.Type{etl.Boolean}
		if name == "SMALLINT" || name == "INT2" {
			c.Narrow = sqlsink.NarrowInteger(16)
		}
	case strings.HasPrefix(name, "BOOL"):
		c.Type = etl.Boolean
		c.Holds = []etl.Type{etl.Integer}
	case name == "DATE":
		c.Type = etl.Date
		c.Holds = []etl.Type{etl.DateTime, etl.String}
		c.Narrow = narrowText
	case contains(name, "DATETIME", "TIMESTAMP"):
		c.Type = etl.DateTime
		c.Holds = []etl.Type{etl.Date, etl.Integer, etl.String}
		c.Narrow = narrowText
	default:
		c.Holds = etl.Types()
		c.Narrow = narrowText
	}
	return kind
}

// narrowReal takes a number that is the shortest spelling of some float.
func narrowReal(v etl.Value) (etl.Value, error) {
	if len(v) <= floatDigits {
		return v, nil
	}
	var buffer [32]byte
	if f := v.Float(); string(plain.AppendFloat(buffer[:0], f)) != string(v) && strconv.FormatFloat(f, 'f', -1, 64) != string(v) {
		return v, errRounded
	}
	return v, nil
}

func narrowNumeric(v etl.Value) (etl.Value, error) {
	if _, whole := wholeNumber(v); whole {
		return v, nil
	}
	return narrowReal(v)
}

var numberLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\s\v]*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[\s\v]*$`)
})

// narrowText guards a column such as UUID or JSON, whose affinity would make 7 of 007.
func narrowText(v etl.Value) (etl.Value, error) {
	// The first tests spare most text, and every date, the regular expression.
	isDate := len(v) > 7 && v[4] == '-' && v[7] == '-'
	if v == "" || v[0] > '9' || isDate || !numberLike().MatchString(string(v)) {
		return v, nil
	}
	if n, whole := wholeNumber(v); whole && strconv.FormatInt(n, 10) == string(v) {
		return v, nil
	}
	if f := v.Float(); len(v) <= floatDigits+1 && (f >= 1e-4 || f <= -1e-4) && strconv.FormatFloat(f, 'f', -1, 64) == string(v) {
		return v, nil
	}
	return v, errNumeric
}

func wholeNumber(v etl.Value) (int64, bool) {
	// A failed ParseInt allocates.
	if strings.IndexByte(string(v), '.') >= 0 {
		return 0, false
	}
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}
