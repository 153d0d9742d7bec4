package mysql

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

var (
	errNegative      = errors.New("expected a number that is not negative")
	errTrailingSpace = errors.New("expected text that does not end in a space, which a CHAR column would drop")
	errJSONNumber    = errors.New("expected JSON whose numbers are whole and within 64 bits, or have at most 15 digits and an exponent within about 22; the server would round others")

	labelForm = pattern(`'(?:[^']|'')*'`)
	clockForm = pattern(`^(-?)(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$`)
)

// both applies one narrower after another. Either may be nil.
func both(first, second sqlsink.Narrower) sqlsink.Narrower {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return func(v etl.Value) (etl.Value, error) {
		v, err := first(v)
		if err != nil {
			return v, err
		}
		return second(v)
	}
}

func narrowRange(least, most string) sqlsink.Narrower {
	err := fmt.Errorf("expected a whole number from %s to %s", least, most)
	return func(v etl.Value) (etl.Value, error) {
		isBoolean := v == "true" || v == "false"
		return sqlsink.Unless(isBoolean || (plain.CompareNumbers(string(v), least) >= 0 && plain.CompareNumbers(string(v), most) <= 0), v, err)
	}
}

func narrowSign(v etl.Value) (etl.Value, error) { return sqlsink.Unless(v[0] != '-', v, errNegative) }

// narrowDigits is for FLOAT(M,D) and DOUBLE(M,D).
func narrowDigits(precision, scale int) sqlsink.Narrower {
	err := fmt.Errorf("expected a number with at most %d digits before the point and %d after it; it is never rounded", precision-scale, scale)
	return func(v etl.Value) (etl.Value, error) {
		whole, fraction, _ := strings.Cut(strconv.FormatFloat(v.Float(), 'f', -1, 64), ".")
		return sqlsink.Unless(len(strings.TrimLeft(whole, "-0")) <= precision-scale && len(fraction) <= scale, v, err)
	}
}

// narrowClock is for TIME, which may also be a length of time.
func narrowClock(digits int) sqlsink.Narrower {
	err := fmt.Errorf("expected a time as HH:mm:ss, below 839 hours and with at most %d digits after the seconds", digits)
	return func(v etl.Value) (etl.Value, error) {
		parts := clockForm().FindStringSubmatch(string(v))
		if parts == nil {
			return v, err
		}
		hours, _ := strconv.Atoi(parts[2])
		fraction := strings.TrimRight(parts[5], "0")
		clock := fmt.Sprintf("%02d:%s:%s.%s", hours, parts[3], cmp.Or(parts[4], "00"), fraction)
		if clock != "00:00:00." {
			clock = parts[1] + clock
		}
		return sqlsink.Unless(hours < 839 && len(fraction) <= digits, etl.Value(appendFixed(nil, clock, digits)), err)
	}
}

// narrowHex is for BINARY, whose values are seldom text. It also reads a UUID.
func narrowHex(size int) sqlsink.Narrower {
	err := fmt.Errorf("expected %d hexadecimal digits", 2*size)
	return func(v etl.Value) (etl.Value, error) {
		digits := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(string(v)), "0x"), "-", "")
		return sqlsink.Unless(len(digits) == 2*size && strings.Trim(digits, "0123456789abcdef") == "", etl.Value(digits), err)
	}
}

func appendHex(b []byte, text string) []byte { return hex.AppendEncode(b, []byte(text)) }

func appendUnhex(b, digits []byte) []byte {
	b, _ = hex.AppendDecode(b, digits) // they are the server's
	return b
}

// narrowBytes returns nil if most is 0.
func narrowBytes(most int) sqlsink.Narrower {
	if most == 0 {
		return nil
	}
	err := fmt.Errorf("expected at most %d bytes", most)
	return func(v etl.Value) (etl.Value, error) { return sqlsink.Unless(len(v) <= most, v, err) }
}

func narrowAddress(isVersion4 bool) sqlsink.Narrower {
	err := errors.New("expected an IP address of the column's version")
	return func(v etl.Value) (etl.Value, error) {
		address, failed := netip.ParseAddr(string(v))
		if failed != nil || address.Is4() != isVersion4 || address.Zone() != "" {
			return v, err
		}
		return etl.Value(address.String()), nil
	}
}

// labels lists those of an ENUM or a SET.
func labels(typeName string) []string {
	unescape := strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r")
	found := labelForm().FindAllString(typeName, -1)
	for i, quoted := range found {
		found[i] = unescape.Replace(quoted[1 : len(quoted)-1])
	}
	return found
}

// narrowSet puts a SET's members in the column's order.
func narrowSet(labels []string) sqlsink.Narrower {
	err := fmt.Errorf("expected some of the column's labels, with commas between them: %.500s", strings.Join(labels, ", "))
	return func(v etl.Value) (etl.Value, error) {
		members := strings.Split(string(v), ",")
		if slices.ContainsFunc(members, func(member string) bool { return !slices.Contains(labels, member) }) {
			return v, err
		}
		slices.SortFunc(members, func(a, b string) int { return slices.Index(labels, a) - slices.Index(labels, b) })
		return etl.Value(strings.Join(slices.Compact(members), ",")), nil
	}
}

// narrowJSON is for MySQL's JSON, which keeps a document's values and not its text. It gives one spelling for all those of a document.
func narrowJSON(v etl.Value) (etl.Value, error) {
	if _, err := sqlsink.NarrowJSONValue(v); err != nil {
		return v, err
	}
	var document any
	decoder := json.NewDecoder(strings.NewReader(string(v)))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return v, err
	}
	exact := true
	var spelled strings.Builder
	encoder := json.NewEncoder(&spelled)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(respellNumbers(document, &exact)); err != nil || !exact {
		return v, errJSONNumber
	}
	if strings.Count(spelled.String(), "\ufffd") > strings.Count(string(v), "\ufffd")+strings.Count(strings.ToLower(string(v)), `\ufffd`) {
		return v, errors.New("expected JSON with no half of a surrogate pair")
	}
	return etl.Value(strings.TrimSuffix(spelled.String(), "\n")), nil
}

func respellNumbers(value any, exact *bool) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = respellNumbers(item, exact)
		}
	case []any:
		for i, item := range value {
			value[i] = respellNumbers(item, exact)
		}
	case json.Number:
		number, ok := respellNumber(string(value))
		*exact = *exact && ok
		return json.Number(number)
	}
	return value
}

// respellNumber reports whether MySQL reads a number exactly. It multiplies a fraction's
// digits by a power of ten, which gives the nearest double only if both are small enough.
func respellNumber(text string) (string, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10), true
	}
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		return text, true
	}
	f, err := strconv.ParseFloat(text, 64)
	written, _, _ := strings.Cut(strings.ToLower(text), "e")
	digits := len(strings.Trim(strings.ReplaceAll(written, ".", ""), "-0"))
	scientific := strconv.FormatFloat(f, 'e', -1, 64)
	_, power, _ := strings.Cut(scientific, "e")
	exponent, _ := strconv.Atoi(power)
	shift := exponent - digits + 1
	return scientific, err == nil && digits <= 15 && shift >= -22 && shift <= 22 && (f != 0 || digits == 0)
}

// narrowText returns nil for a column that takes any text within its MaxLength.
func (a *attribute) narrowText() (narrow sqlsink.Narrower) {
	if a.base == "char" {
		narrow = func(v etl.Value) (etl.Value, error) { return sqlsink.Unless(v[len(v)-1] != ' ', v, errTrailingSpace) }
	}
	if a.repertoire != nil {
		err := fmt.Errorf("expected only characters that the column's character set, %s, has", a.charset())
		narrow = both(narrow, func(v etl.Value) (etl.Value, error) { return sqlsink.Unless(a.repertoire.hasAll(string(v)), v, err) })
	}
	most := textBytes[a.base]
	if most == 0 || strings.HasPrefix(a.charset(), "utf8") {
		return both(narrow, narrowBytes(most))
	}
	// Only the server knows the size in another character set. It refuses text that is too long, but cuts spaces off its end.
	err := fmt.Errorf("expected at most %d bytes", most)
	return both(narrow, func(v etl.Value) (etl.Value, error) {
		return sqlsink.Unless(v[len(v)-1] > ' ' || 4*utf8.RuneCountInString(string(v)) <= most, v, err)
	})
}

// A repertoire says which characters a character set gives back as they were. All those past U+FFFF count as the last.
type repertoire [0x10001]bool

func (r *repertoire) hasAll(text string) bool {
	for _, c := range text {
		if !r[min(c, 0x10000)] {
			return false
		}
	}
	return true
}

// repertoires has each one that has been read, by the server's version and the character set.
var repertoires sync.Map

// readRepertoire has the server convert every character and convert it back. It returns nil if nothing can be lost.
func readRepertoire(ctx context.Context, conn *connection, charset string) (*repertoire, error) {
	if charset == "" || charset == "binary" || charset == "utf8mb4" {
		return nil, nil
	}
	key := conn.server.version + " " + charset
	if known, ok := repertoires.Load(key); ok {
		return known.(*repertoire), nil
	}
	found := new(repertoire)
	var sent []rune
	for c := rune(1); int(c) < len(found); c++ {
		if !utf16.IsSurrogate(c) {
			sent = append(sent, c)
		}
	}
	text, err := conn.text(ctx, "SELECT CONVERT(CONVERT("+literal(string(sent))+" USING "+charset+") USING utf8mb4)")
	back := []rune(text)
	if len(back) != len(sent) {
		return nil, cmp.Or(err, fmt.Errorf("mysql: the server does not tell which characters %s has", charset))
	}
	for i, c := range sent {
		found[c] = back[i] == c
	}
	repertoires.Store(key, found)
	return found, nil
}
