package sqlsink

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
)

var (
	errUUID     = errors.New("expected a UUID")
	errJSON     = errors.New("expected JSON")
	errRepeated = errors.New("expected JSON with no key twice in an object, since the column would keep only the last")
	errReal     = errors.New("expected a number that a 32-bit float holds exactly, which is about 6 digits; it is never rounded")
)

// A Narrower is an [etl.TableColumn.Narrow].
type Narrower = func(etl.Value) (etl.Value, error)

// Unless returns a value, with an error unless it is ok.
func Unless(ok bool, v etl.Value, err error) (etl.Value, error) {
	if ok {
		return v, nil
	}
	return v, err
}

// NarrowInteger returns the [etl.TableColumn.Narrow] of a signed integer that has so many bits.
func NarrowInteger(bits int) Narrower {
	limit := int64(1) << (bits - 1)
	err := fmt.Errorf("expected a whole number from %d to %d", -limit, limit-1)
	return func(v etl.Value) (etl.Value, error) {
		if n := v.Int(); n < -limit || n >= limit {
			return v, err
		}
		return v, nil
	}
}

// NarrowFloat32 takes a number that is spelled the same once it is a 32-bit float.
func NarrowFloat32(v etl.Value) (etl.Value, error) {
	var buffer [32]byte
	f, err := strconv.ParseFloat(string(v), 32)
	return Unless(err == nil && string(plain.AppendFloat(buffer[:0], Widen(f))) == string(v), v, errReal)
}

// NarrowFraction takes a time with at most so many digits after the seconds.
func NarrowFraction(digits int) Narrower {
	err := fmt.Errorf("expected a time with at most %d digits after the seconds; it is never rounded", digits)
	return func(v etl.Value) (etl.Value, error) {
		_, fraction, _ := strings.Cut(string(v), ".")
		return Unless(len(strings.TrimRight(fraction, "0")) <= digits, v, err)
	}
}

// NarrowUUID gives a UUID its usual spelling.
func NarrowUUID(v etl.Value) (etl.Value, error) {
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

// NarrowJSON takes any JSON.
func NarrowJSON(v etl.Value) (etl.Value, error) { return Unless(json.Valid([]byte(v)), v, errJSON) }

// NarrowJSONValue is for a column that keeps a document's values, and so only the last of a repeated key.
// It counts the keys in the text and those that a map keeps of them.
func NarrowJSONValue(v etl.Value) (etl.Value, error) {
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
	if _, err := NarrowJSON(v); err != nil || written < 2 {
		return v, err
	}
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(string(v)))
	decoder.UseNumber()
	return Unless(decoder.Decode(&decoded) == nil && countKeys(decoded) == written, v, errRepeated)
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

// NarrowEnum takes a label, exactly as it is spelled.
func NarrowEnum(labels []string) Narrower {
	err := fmt.Errorf("expected one of the column's labels: %.500s", strings.Join(labels, ", "))
	return func(v etl.Value) (etl.Value, error) { return Unless(slices.Contains(labels, string(v)), v, err) }
}

// Widen returns the 64-bit float that is spelled as a 32-bit one is.
func Widen(narrow float64) float64 {
	var buffer [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], narrow, 'g', -1, 32)), 64)
	return wide
}
