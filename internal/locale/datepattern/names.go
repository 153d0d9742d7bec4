package datepattern

var (
	months = [...]string{
		"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december",
	}
	weekdays = [...]string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
)

func readMonth(s string) (n, month int) {
	n, index := readName(s, months[:])
	if n == 3 && months[index] == "september" && startsWith(s, "sept") {
		n++
	}
	return n, index + 1
}

func readWeekday(s string) (n, fromSunday int) { return readName(s, weekdays[:]) }

// readName takes a whole name, or its first three letters.
func readName(s string, names []string) (n, index int) {
	if len(s) < 3 {
		return 0, 0
	}
	start := initials(s)
	index = -1
	// Going through all the names costs less than mispredicting where to stop.
	for i, name := range names {
		if initials(name) == start {
			index = i
		}
	}
	switch {
	case index < 0:
		return 0, 0
	case startsWith(s[3:], names[index][3:]):
		return len(names[index]), index
	}
	return 3, index
}

func initials(s string) uint32 { return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | 0x202020 }

func readMeridiem(s string) (n, hours int) {
	if len(s) < 2 || s[1]|0x20 != 'm' {
		return 0, 0
	}
	switch s[0] | 0x20 {
	case 'a':
		return 2, 0
	case 'p':
		return 2, 12
	}
	return 0, 0
}

// startsWith takes a word of lower-case letters, and finds it in any case.
func startsWith(s, word string) bool {
	if len(s) < len(word) {
		return false
	}
	for i := range len(word) {
		if s[i]|0x20 != word[i] {
			return false
		}
	}
	return true
}
