package definition

// Settings are the keys of one map of a definition, such as a location's, from which
// a driver reads its own. A driver asks for every key that it knows, given or not: any
// other key is then reported as a mistake, with the nearest of those that were asked for.
//
// A key that is absent gives the zero value. So does one that is wrong, which is
// reported with its line in place of any error that the driver returns.
type Settings struct {
	reader *reader
	object *object
	// given has the values that were read, which tell one place from another.
	given []string
}

// Text returns a key's text, with each ${NAME} filled in. No mistake shows it.
func (s *Settings) Text(key string) string { return s.text(s.object.get(key)) }

// Path returns the local file that a key names, relative to [Options.Dir].
// A restricted definition cannot name one.
func (s *Settings) Path(key string) string {
	v := s.object.get(key)
	if v.given() && s.reader.options.Restricted {
		v.fail("%s names a file of the service's machine, which cannot be done here", key)
		return ""
	}
	local := s.text(v)
	if local == "" {
		return ""
	}
	return s.reader.options.path(local)
}

// Flag returns whether a key is true, or the fallback if it is absent.
func (s *Settings) Flag(key string, fallback bool) bool {
	v := s.object.get(key)
	if !v.given() {
		return fallback
	}
	s.given = append(s.given, key, v.text())
	return v.flag()
}

// Choice returns a key's text, which must be one of some words.
func (s *Settings) Choice(key string, choices ...string) string {
	word := choice(s.object.get(key), choices...)
	s.given = append(s.given, key, word)
	return word
}

// Map returns a key's names and their texts, with each ${NAME} filled in.
func (s *Settings) Map(key string) map[string]string {
	texts := make(map[string]string)
	for _, entry := range s.object.get(key).entries() {
		texts[entry.key] = s.text(entry)
	}
	return texts
}

func (s *Settings) text(v value) string {
	text := s.reader.expanded(v)
	s.given = append(s.given, v.key, text)
	return text
}
