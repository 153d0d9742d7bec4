package sqlite

import (
	"fmt"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

// untypedEquals compares a column with no affinity. That keeps 7 and '7' apart, which a file cannot.
const untypedEquals = "%s IN (%s, CAST(%[2]s AS TEXT), iif(CAST(CAST(%[2]s AS NUMERIC) AS TEXT) = %[2]s, CAST(%[2]s AS NUMERIC), NULL))"

// A form is the way in which a column's values are handed to SQLite.
type form uint8

const (
	asText form = iota
	asBlob
	asNumber
	asFloat
	asBoolean
	asExactNumber // a number if that keeps its digits, and otherwise text
)

func formOf(t etl.Type, kind affinity) form {
	switch {
	case kind == blobsOnly:
		return asBlob
	case kind == textAffinity, t == etl.String, t == etl.Date, t == etl.DateTime:
		return asText
	case t == etl.Boolean:
		return asBoolean
	case kind == realAffinity:
		return asFloat
	case kind == noAffinity && t == etl.Decimal:
		return asExactNumber
	}
	return asNumber
}

type codec struct {
	form     form
	declared etl.Type
}

// Column implements [sqlsink.Table].
func (t *table) Column(declared *etl.TableColumn, _ *etl.Load) *sqlsink.Column {
	kind := t.affinities[t.common.Table.Index(declared.Name)]
	c := &sqlsink.Column{TableColumn: declared, Codec: codec{formOf(declared.Type, kind), declared.Type}, Quoted: sqlsink.Quote(declared.Name), Exact: true}
	if kind == noAffinity {
		c.Equals = untypedEquals
	}
	switch {
	case declared.Type == etl.Date:
		c.Misspelled = fmt.Sprintf("length(%s) <> 10", c.Quoted)
	case declared.Type == etl.DateTime:
		c.Misspelled = fmt.Sprintf("length(%s) <> 19 OR substr(%[1]s, 11, 1) <> ' '", c.Quoted)
	case declared.Type == etl.Boolean, declared.Type != etl.String && kind == textAffinity:
		c.Misspelled = fmt.Sprintf("typeof(%s) = 'text'", c.Quoted)
	}
	return c
}

// Encode spells a value as the column will give it back, so that an unchanged row has the same bytes.
func (c codec) Encode(b []byte, v etl.Value) []byte {
	switch c.form {
	case asText:
		return sqliteconn.AppendBytes(b, sqliteconn.Text, v)
	case asBlob:
		return sqliteconn.AppendBytes(b, sqliteconn.Blob, v)
	case asBoolean:
		if v.Bool() {
			return sqliteconn.AppendInt(b, 1)
		}
		return sqliteconn.AppendInt(b, 0)
	case asExactNumber:
		if _, err := narrowNumeric(v); err != nil {
			return sqliteconn.AppendBytes(b, sqliteconn.Text, v)
		}
		fallthrough
	case asNumber:
		if n, whole := wholeNumber(v); whole {
			return sqliteconn.AppendInt(b, n)
		}
	case asFloat:
	}
	return sqliteconn.AppendFloat(b, v.Float())
}

// Decode also reads what other programs have spelled in their own ways.
func (c codec) Decode(b, payload []byte) []byte {
	var buffer [32]byte
	switch v := sqliteconn.Value(payload); {
	case v.Kind() == sqliteconn.Int && (c.declared == etl.Integer || c.declared == etl.Decimal):
		return strconv.AppendInt(b, v.Int(), 10)
	case v.Kind() == sqliteconn.Int:
		return sqlsink.AppendPlain(b, c.declared, strconv.AppendInt(buffer[:0], v.Int(), 10))
	case v.Kind() == sqliteconn.Float && (c.declared == etl.Integer || c.declared == etl.Decimal):
		return strconv.AppendFloat(b, v.Float(), 'f', -1, 64)
	case v.Kind() == sqliteconn.Float:
		return plain.AppendFloat(b, v.Float())
	default:
		return sqlsink.AppendPlain(b, c.declared, v.Bytes())
	}
}

func (codec) Param(n int) string { return "?" + strconv.Itoa(n) }

func (codec) Cast(value string) string { return value }

// Select hides the column's declared type, by which a driver would turn text into a time.
func (codec) Select(expression string) string { return "+" + expression }
