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

func (b *book) loadStyles(name string) error {
	const mostStyles = 1 << 22
	custom := make(map[int]meaning)
	var formats []int32
	section := ""
	err := b.visitPart(name, func(s *scanner, found token) {
		switch {
		// Conditional formats and named styles have elements of the same names as those of cells.
		case s.name == "numFmts" || s.name == "cellXfs":
			section = ""
			if found == opening {
				section = s.name
			}
		case found == closing:
		case section == "numFmts" && s.name == "numFmt" && len(custom) < mostListed:
			if id, err := strconv.Atoi(s.attribute("numFmtId")); err == nil {
				custom[id] = meaningOfCode(s.attribute("formatCode"))
			}
		case section == "cellXfs" && s.name == "xf" && len(formats) < mostStyles:
			id, _ := strconv.ParseInt(s.attribute("numFmtId"), 10, 32) // a style with none is General
			formats = append(formats, int32(id))
		}
	})
	b.styles = make([]meaning, len(formats))
	for i, id := range formats {
		var isCustom bool
		if b.styles[i], isCustom = custom[int(id)]; !isCustom {
			b.styles[i] = meaningOfID(int(id))
		}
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

// meaningOfCode looks for the letters of dates and times in the part of a format that is for positive numbers.
func meaningOfCode(code string) meaning {
	var days, months, hours, digits bool
	for code = strings.ReplaceAll(strings.ToLower(code), "general", "0"); code != "" && code[0] != ';'; {
		c := code[0]
		switch code = code[1:]; c {
		case '"':
			_, code, _ = strings.Cut(code, `"`)
		case '\\', '_', '*':
			code = code[min(len(code), 1):]
		case '[':
			var inside string
			if inside, code, _ = strings.Cut(code, "]"); inside != "" && strings.Trim(inside, inside[:1]) == "" && strings.Contains("hms", inside[:1]) {
				return duration
			}
		case 'y', 'd':
			days = true
		case 'm':
			months = true
		case 'h', 's':
			hours = true
		case '0', '#', '?':
			digits = digits || !hours // after seconds, they are a fraction of one
		}
	}
	switch {
	case digits: // the letters are a unit that was left unquoted
		return number
	case days || (months && !hours):
		return date
	case hours:
		return timeOfDay
	}
	return number
}
