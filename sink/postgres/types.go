package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// maxLength is the most that varchar can declare.
const maxLength = 10_485_760

var (
	errMicros = errors.New("expected a time to the microsecond at most; it is never rounded")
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
		c.Narrow = sqlsink.NarrowFloat32
	case "float8":
		c.Type = etl.Float
	case "bool":
		c.Type = etl.Boolean
	case "date":
		c.Type = etl.Date
	case "timestamp", "timestamptz":
		c.Type = etl.DateTime
		if a.Modifier >= 0 && a.Modifier < 6 {
			c.Narrow = sqlsink.NarrowFraction(a.Modifier)
		}
	case "uuid":
		c.Narrow = sqlsink.NarrowUUID
	case "json":
		c.Narrow = sqlsink.NarrowJSON
	case "jsonb":
		c.Narrow = sqlsink.NarrowJSONValue
	case "enum":
		c.Narrow = sqlsink.NarrowEnum(a.Labels)
	}
	return c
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
