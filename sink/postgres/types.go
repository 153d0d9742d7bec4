package postgres

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// maxLength is the most that varchar can declare.
const maxLength = 10_485_760

var (
	errUUID     = errors.New("expected a UUID")
	errJSON     = errors.New("expected JSON")
	errRepeated = errors.New("expected JSON with no key twice in an object, since jsonb would keep only the last")
	errReal     = errors.New("expected a number that real holds exactly, which is about 6 digits; it is never rounded")
	errMicros   = errors.New("expected a time to the microsecond at most; it is never rounded")
)

func typeName(c *etl.Column, _ bool) string {
	switch c.Type {
	case etl.Integer:
		return "bigint"
	case etl.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", c.Precision, c.Scale)
	case etl.Float:
		return "double precision"
	case etl.DateTime:
		return "timestamptz"
	case etl.Boolean, etl.Date:
		return string(c.Type)
	default:
	}
	if c.MaxLength > 0 && c.MaxLength <= maxLength {
		return fmt.Sprintf("varchar(%d)", c.MaxLength)
	}
	return "text"
}

// digits returns a numeric column's precision and scale, and whether they are such as a declaration can have.
func (a *attribute) digits() (precision, scale int, declarable bool) {
	precision = (a.Modifier - 4) >> 16
	scale = (a.Modifier - 4) & 0xffff
	return precision, scale, a.Base == "numeric" && a.Modifier >= 4 && scale <= precision
}

// describe says what a column takes. What only the server can judge is left to it.
func (a *attribute) describe() etl.TableColumn {
	c := etl.TableColumn{Column: etl.Column{Name: a.Name, Type: etl.String, Required: a.Required}, HasDefault: a.Defaulted}
	switch a.Base {
	case "time", "timetz":
		c.Narrow = narrowClock(a.Base == "timetz", a.Listed)
	case "interval":
		c.Narrow = narrowMicros
	}
	if a.Listed {
		return c
	}
	switch a.Base {
	case "text", "varchar", "bpchar":
		c.MaxLength = max(a.Modifier-4, 0)
		c.Holds = etl.Types()
	case "int2":
		c.Type = etl.Integer
		c.Narrow = sqlsink.NarrowInteger(16)
	case "int4":
		c.Type = etl.Integer
		c.Narrow = sqlsink.NarrowInteger(32)
	case "int8":
		c.Type = etl.Integer
	case "numeric", "money":
		c.Type = etl.Decimal
		c.Holds = []etl.Type{etl.Integer}
		c.Precision = sqlsink.AnyPrecision
		c.Scale = sqlsink.AnyScale
		if precision, scale, declarable := a.digits(); declarable {
			c.Precision = precision
			c.Scale = scale
		}
	case "float4":
		c.Type = etl.Float
		c.Narrow = narrowReal
	case "float8":
		c.Type = etl.Float
	case "bool":
		c.Type = etl.Boolean
	case "date":
		c.Type = etl.Date
	case "timestamp", "timestamptz":
		c.Type = etl.DateTime
		if a.Modifier >= 0 && a.Modifier < 6 {
			c.Narrow = narrowFraction(a.Modifier)
		}
	case "uuid":
		c.Narrow = narrowUUID
	case "json":
		c.Narrow = narrowJSON
	case "jsonb":
		c.Narrow = narrowJSONB
	case "enum":
		c.Narrow = narrowEnum(a.Labels)
	}
	return c
}

type narrower = func(etl.Value) (etl.Value, error)

func unless(ok bool, v etl.Value, err error) (etl.Value, error) {
	if ok {
		return v, nil
	}
	return v, err
}

func narrowReal(v etl.Value) (etl.Value, error) {
	var buffer [32]byte
	f, err := strconv.ParseFloat(string(v), 32)
	return unless(err == nil && string(plain.AppendFloat(buffer[:0], widen(f))) == string(v), v, errReal)
}

func narrowFraction(digits int) narrower {
	err := fmt.Errorf("expected a time with at most %d digits after the seconds; it is never rounded", digits)
	return func(v etl.Value) (etl.Value, error) {
		_, fraction, _ := strings.Cut(string(v), ".")
		return unless(len(strings.TrimRight(fraction, "0")) <= digits, v, err)
	}
}

func narrowMicros(v etl.Value) (etl.Value, error) {
	for _, after := range strings.Split(string(v), ".")[1:] {
		fraction := after[:len(after)-len(strings.TrimLeft(after, "0123456789"))]
		if len(strings.TrimRight(fraction, "0")) > 6 {
			return v, errMicros
		}
	}
	return v, nil
}

func narrowUUID(v etl.Value) (etl.Value, error) {
	id, err := uuid.Parse(string(v))
	// Parse does not look at what stands in place of braces.
	if err != nil || (len(v) == 38 && (v[0] != '{' || v[37] != '}')) {
		return v, errUUID
	}
	if len(v) == 36 && !strings.ContainsAny(string(v), "ABCDEF") {
		return v, nil
	}
	return etl.Value(id.String()), nil
}

func narrowJSON(v etl.Value) (etl.Value, error) { return unless(json.Valid([]byte(v)), v, errJSON) }

// narrowJSONB counts the keys in the text and those that a map keeps of them.
func narrowJSONB(v etl.Value) (etl.Value, error) {
	written := 0
	quoted := false
	for i := 0; i < len(v); i++ {
		switch c := v[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ':' && !quoted:
			written++
		}
	}
	if _, err := narrowJSON(v); err != nil || written < 2 {
		return v, err
	}
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(string(v)))
	decoder.UseNumber()
	return unless(decoder.Decode(&decoded) == nil && countKeys(decoded) == written, v, errRepeated)
}

func countKeys(value any) (n int) {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			n += 1 + countKeys(item)
		}
	case []any:
		for _, item := range value {
			n += countKeys(item)
		}
	}
	return n
}

func narrowEnum(labels []string) narrower {
	err := fmt.Errorf("expected one of the column's labels: %.500s", strings.Join(labels, ", "))
	return func(v etl.Value) (etl.Value, error) { return unless(slices.Contains(labels, string(v)), v, err) }
}
