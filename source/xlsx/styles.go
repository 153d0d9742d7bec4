package xlsx

import (
	"strconv"
	"strings"
)

// A meaning is what a number stands for, which only its format tells.
type meaning uint8

const (
	number    meaning = iota
	date              // with or without a time
	timeOfDay         // unless it is a day or more
	duration
)

// A numberFormat is the sections of a format code. It has one, unless conditions choose between them.
type numberFormat []section

type section struct {
	meaning meaning
	// zeros is the length of a code that is all zeros, such as 00000.
	zeros int
	// comparison and bound are its condition, as in [>=100], if it has one.
	comparison string
	bound      float64
}

// sectionFor returns the section that shows a stored number.
func (f numberFormat) sectionFor(stored string) section {
	if len(f) == 0 {
		return section{}
	}
	if f[0].comparison == "" {
		return f[0]
	}
	value, _ := parseNumber(stored) // one that is none is found out later
	for i, s := range f {
		if i == 1 && len(f) > 2 && s.comparison == "" {
			s.comparison = "<" // the second of three is for negative numbers
		}
		if s.holds(value) {
			return s
		}
	}
	return f[0]
}

func (s section) holds(value float64) bool {
	switch {
	case s.comparison == "":
		return true
	case value < s.bound:
		return strings.Contains(s.comparison, "<")
	case value > s.bound:
		return strings.Contains(s.comparison, ">")
	}
	return strings.Contains(s.comparison, "=")
}

// A styleReader collects the number format of each style.
type styleReader struct {
	formats map[int]numberFormat
	ids     []int32 // by style
	// list is the element whose children are being read. Conditional formats and named styles have children of the same names.
	list string
	// beforeAlternatives is how many styles there were at the last AlternateContent. Only one of its branches counts.
	beforeAlternatives int
}

func (r *styleReader) see(s *scanner, found token) {
	const mostStyles = 1 << 22
	switch {
	case s.name == "numFmts" || s.name == "cellXfs":
		r.list = ""
		if found == opening {
			r.list = s.name
		}
	case found == closing:
	case r.list == "numFmts" && s.name == "numFmt" && len(r.formats) < mostListed:
		if id, err := strconv.Atoi(s.attribute("numFmtId")); err == nil {
			r.formats[id] = parseFormat(s.attribute("formatCode"))
		}
	case r.list != "cellXfs":
	case s.name == "AlternateContent":
		r.beforeAlternatives = len(r.ids)
	case s.name == "Choice" || s.name == "Fallback":
		r.ids = r.ids[:r.beforeAlternatives]
	case s.name == "xf" && len(r.ids) < mostStyles:
		id, _ := strconv.ParseInt(s.attribute("numFmtId"), 10, 32) // a style with none is General
		r.ids = append(r.ids, int32(id))
	}
}

func (b *book) loadStyles(name string) error {
	r := styleReader{formats: make(map[int]numberFormat)}
	err := b.visitPart(name, r.see)
	b.styles = make([]numberFormat, len(r.ids))
	for i, id := range r.ids {
		format, isCustom := r.formats[int(id)]
		if m := meaningOfID(int(id)); !isCustom && m != number {
			format = numberFormat{{meaning: m}}
			r.formats[int(id)] = format
		}
		b.styles[i] = format
	}
	return err
}

// meaningOfID knows the built-in formats, with those of East Asia (27 to 36, 50 to 58) and Thailand (71 to 81).
func meaningOfID(id int) meaning {
	switch id {
	case 18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80:
		return timeOfDay
	case 46, 79:
		return duration
	}
	if (14 <= id && id <= 22) || (27 <= id && id <= 36) || (50 <= id && id <= 58) || (71 <= id && id <= 81) {
		return date
	}
	return number
}

// general has the name of the General format in the languages whose programs store it translated.
var general = strings.NewReplacer("general", "#", "standard", "#", "g/標準", "#", "g/通用格式", "#", "g/표준", "#")

// parseFormat reads the sections of a code that are for numbers, of which there are three at most.
func parseFormat(code string) (format numberFormat) {
	const mostSections = 3
	code = general.Replace(strings.ToLower(code))
	for more := true; more && len(format) < mostSections; {
		var s section
		s, code = parseSection(code)
		format = append(format, s)
		code, more = strings.CutPrefix(code, ";")
		more = more && code != "@"
	}
	return format
}

// parseSection looks for the letters of dates and times, up to the first semicolon.
func parseSection(code string) (s section, rest string) {
	const mostZeros = 64
	var days, months, hours, elapsed, digits, other bool
	for code != "" && code[0] != ';' {
		c := code[0]
		code = code[1:]
		other = other || (c != '0' && c != '[')
		switch c {
		case '"':
			_, code, _ = strings.Cut(code, `"`)
		case '\\', '_', '*':
			code = code[min(len(code), 1):]
		case '[':
			var inside string
			inside, code, _ = strings.Cut(code, "]")
			elapsed = elapsed || isElapsed(inside)
			s.readCondition(inside)
		case 'y', 'd', 'e', 'g', 'b': // the last three are the year in an era, its name, and the Buddhist year
			days = true
		case 'm':
			months = true
		case 'h', 's':
			hours = true
		case '0', '#', '?':
			s.zeros++
			digits = digits || !hours // after seconds, they are a fraction of one
		}
	}
	if other || s.zeros > mostZeros {
		s.zeros = 0
	}
	switch {
	case elapsed:
		s.meaning = duration
	case digits: // the letters are an exponent, or a unit that was left unquoted
	case days || (months && !hours):
		s.meaning = date
	case hours:
		s.meaning = timeOfDay
	}
	return s, code
}

// isElapsed reports whether the inside of brackets counts hours, minutes or seconds without end, as [h] does.
func isElapsed(inside string) bool {
	return inside != "" && strings.Trim(inside, inside[:1]) == "" && strings.Contains("hms", inside[:1])
}

func (s *section) readCondition(inside string) {
	operand := strings.TrimLeft(inside, "<=>")
	bound, ok := parseNumber(strings.TrimSpace(operand))
	if ok && operand != inside {
		s.comparison = strings.Clone(inside[:len(inside)-len(operand)])
		s.bound = bound
	}
}
