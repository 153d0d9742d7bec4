package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flatfeed/flatfeed/internal/plain"
)

// A class is what a value's text stands for.
type class uint8

const (
	text    class = iota
	number        // unless it is NaN or infinite
	moment        // a date, or a date and time
	literal       // true, false, or a JSON document
)

// A kind is the type of a column: how its values are stored, and how they are written as text.
type kind struct {
	physical format.Type
	// width is the bytes of a stored value, or 0 where they vary.
	width int
	class class
	// appendText is given a value's stored bytes. It is nil where those are the text.
	appendText formatter
}

type formatter func(out, value []byte) []byte

// mostDigits is far more than any writer's decimals have.
const mostDigits = 1000

func kindOf(element *format.SchemaElement) (kind, error) {
	k, ok := physicalKind(element)
	if ok {
		ok = k.annotate(element)
	}
	if !ok {
		return k, corrupt("column %q has a type that Parquet does not define", element.Name)
	}
	return k, nil
}

// physicalKind is for a column that has no logical type.
func physicalKind(element *format.SchemaElement) (kind, bool) {
	k := kind{physical: element.Type.V}
	switch k.physical {
	case format.Boolean:
		k = kind{k.physical, 1, literal, appendBoolean}
	case format.Int32:
		k = kind{k.physical, 4, number, appendSigned}
	case format.Int64:
		k = kind{k.physical, 8, number, appendSigned}
	case format.Int96:
		k = kind{k.physical, 12, moment, appendInt96}
	case format.Float:
		k = kind{k.physical, 4, number, appendFloat}
	case format.Double:
		k = kind{k.physical, 8, number, appendFloat}
	case format.FixedLenByteArray:
		k.width = int(element.TypeLength.V)
		return k, k.width > 0
	default:
		return k, k.physical == format.ByteArray
	}
	return k, element.Type.Valid
}

// annotate applies a column's logical type, and reports whether that fits how it is stored.
func (k *kind) annotate(element *format.SchemaElement) bool {
	isInteger := k.physical == format.Int32 || k.physical == format.Int64
	isBytes := k.physical == format.ByteArray || k.physical == format.FixedLenByteArray
	set := func(c class, f formatter) {
		k.class = c
		k.appendText = f
	}
	if isConverted(element, deprecated.Interval) {
		set(text, appendInterval)
		return isBytes && k.width == 12
	}
	switch logical := logicalType(element).(type) {
	case *format.IntType:
		if !logical.IsSigned {
			set(number, appendUnsigned)
		}
		return isInteger
	case *format.DecimalType:
		set(number, decimalFormatter(int(logical.Scale), isInteger))
		return (isInteger || isBytes) && logical.Scale >= 0 && logical.Scale <= mostDigits
	case *format.DateType:
		set(moment, appendDate)
		return k.physical == format.Int32
	case *format.TimeType:
		set(text, func(out, value []byte) []byte { return appendClock(out, signed(value), logical.Unit.Value.Duration()) })
		return isInteger && logical.Unit.Value != nil
	case *format.TimestampType:
		set(moment, timestampFormatter(logical))
		return k.physical == format.Int64 && logical.Unit.Value != nil
	case *format.UUIDType:
		set(text, appendUUID)
		return isBytes && k.width == 16
	case *format.Float16Type:
		set(number, appendFloat)
		return isBytes && k.width == 2
	case *format.JsonType:
		set(literal, nil)
		return isBytes
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		set(text, hex.AppendEncode)
	}
	return true
}

// logicalType also reads the converted type, which is all that old writers give.
func logicalType(element *format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	millis := format.TimeUnit{Value: new(format.MilliSeconds)}
	micros := format.TimeUnit{Value: new(format.MicroSeconds)}
	switch element.ConvertedType.V {
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Json:
		return new(format.JsonType)
	case deprecated.Bson:
		return new(format.BsonType)
	}
	return nil
}

func signed(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

func appendBoolean(out, value []byte) []byte { return strconv.AppendBool(out, value[0] != 0) }

func appendSigned(out, value []byte) []byte { return strconv.AppendInt(out, signed(value), 10) }

func appendUnsigned(out, value []byte) []byte {
	if len(value) == 4 {
		return strconv.AppendUint(out, uint64(binary.LittleEndian.Uint32(value)), 10)
	}
	return strconv.AppendUint(out, binary.LittleEndian.Uint64(value), 10)
}

// appendFloat writes the fewest digits that tell a value from any other of 64 bits or, if it has fewer, of 32.
func appendFloat(out, value []byte) []byte {
	var f float64
	switch len(value) {
	case 2:
		f = halfFloat(binary.LittleEndian.Uint16(value))
	case 4:
		f = float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
		var digits [32]byte
		f, _ = strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], f, 'e', -1, 32)), 64) // it reads all that it writes
	default:
		f = math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	switch {
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	}
	return plain.AppendFloat(out, f)
}

// isFinite tells a number's text from NaN and the infinities.
func isFinite(number string) bool { return number[len(number)-1] <= '9' }

func halfFloat(bits uint16) float64 {
	exponent := int(bits >> 10 & 0x1f)
	fraction := float64(bits & 0x3ff)
	var f float64
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(fraction+1024, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		return math.NaN()
	}
	if bits&0x8000 != 0 {
		return -f
	}
	return f
}

func decimalFormatter(scale int, isInteger bool) formatter {
	return func(out, value []byte) []byte {
		var room [48]byte
		if isInteger {
			return appendScaled(out, appendSigned(room[:0], value), scale)
		}
		if len(value) > mostDigits { // writing it out would take long, and no column could hold it
			return append(out, "NaN"...)
		}
		return appendScaled(out, appendBigEndian(room[:0], value), scale)
	}
}

// appendBigEndian writes an integer in two's complement, of any length.
func appendBigEndian(out, value []byte) []byte {
	var small int64
	if len(value) > 0 && value[0] >= 0x80 {
		small = -1
	}
	for _, b := range value {
		if small<<8>>8 != small {
			large := new(big.Int).SetBytes(value)
			if value[0] >= 0x80 {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
			}
			return large.Append(out, 10)
		}
		small = small<<8 | int64(b)
	}
	return strconv.AppendInt(out, small, 10)
}

// appendScaled writes an integer with a point before its last digits.
func appendScaled(out, digits []byte, scale int) []byte {
	if digits[0] == '-' {
		out = append(out, '-')
		digits = digits[1:]
	}
	whole := max(len(digits)-scale, 0)
	out = append(out, digits[:whole]...)
	if whole == 0 {
		out = append(out, '0')
	}
	if scale > 0 {
		out = append(out, '.')
	}
	for range scale - len(digits) {
		out = append(out, '0')
	}
	return append(out, digits[whole:]...)
}

const secondsADay = 24 * 60 * 60

func appendDate(out, value []byte) []byte {
	return time.Unix(signed(value)*secondsADay, 0).UTC().AppendFormat(out, time.DateOnly)
}

// timestampFormatter ends an instant in Z. Any other timestamp is a local time, and so is read in the load's zone.
func timestampFormatter(logical *format.TimestampType) formatter {
	return func(out, value []byte) []byte {
		unit := logical.Unit.Value.Duration()
		perSecond := int64(time.Second / unit)
		count := signed(value)
		out = appendTime(out, time.Unix(count/perSecond, count%perSecond*int64(unit)))
		if logical.IsAdjustedToUTC {
			return append(out, 'Z')
		}
		return out
	}
}

// appendInt96 writes the instants of Spark and Hive: nanoseconds, and then a Julian day.
func appendInt96(out, value []byte) []byte {
	const julianDayOf1970 = 2440588
	days := signed(value[8:]) - julianDayOf1970
	return append(appendTime(out, time.Unix(days*secondsADay, signed(value[:8]))), 'Z')
}

func appendTime(out []byte, t time.Time) []byte {
	t = t.UTC()
	if year := t.Year(); year < 0 || year > 9999 || t.Nanosecond()%1000 != 0 {
		return appendFraction(t.AppendFormat(out, time.DateTime), int64(t.Nanosecond()))
	}
	return plain.AppendTime(out, t)
}

func appendClock(out []byte, count int64, unit time.Duration) []byte {
	perSecond := int64(time.Second / unit)
	seconds := count / perSecond
	if count < 0 || seconds > secondsADay { // no time of day, so it is left to be refused as one
		return strconv.AppendInt(out, count, 10)
	}
	for i, part := range [...]int64{seconds / 3600, seconds / 60 % 60, seconds % 60} {
		if i > 0 {
			out = append(out, ':')
		}
		out = append(out, byte('0'+part/10), byte('0'+part%10))
	}
	return appendFraction(out, count%perSecond*int64(unit))
}

// appendFraction writes none, six or nine digits.
func appendFraction(out []byte, nanoseconds int64) []byte {
	if nanoseconds == 0 {
		return out
	}
	point := len(out)
	out = strconv.AppendInt(out, 1e9+nanoseconds, 10)
	out[point] = '.'
	if nanoseconds%1000 == 0 {
		return out[:len(out)-3]
	}
	return out
}

// appendInterval writes months, days and milliseconds as ISO 8601 does.
func appendInterval(out, value []byte) []byte {
	months := binary.LittleEndian.Uint32(value)
	days := binary.LittleEndian.Uint32(value[4:])
	milliseconds := int64(binary.LittleEndian.Uint32(value[8:]))
	out = fmt.Appendf(out, "P%dM%dDT%d", months, days, milliseconds/1000)
	return append(appendFraction(out, milliseconds%1000*1e6), 'S')
}

func appendUUID(out, value []byte) []byte {
	for _, length := range [...]int{4, 2, 2, 2} {
		out = append(hex.AppendEncode(out, value[:length]), '-')
		value = value[length:]
	}
	return hex.AppendEncode(out, value)
}
