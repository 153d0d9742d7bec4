package jsonin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// nesting joins a key to that of the object around it.
const nesting = "__"

// What a key can have in place of a field.
const (
	noField   = -1
	ambiguous = -2
)

// fields says which key goes where. Once the header is settled, goroutines only read it, but for the survey.
type fields struct {
	Settings
	names []string
	// loadable is how many of the first names a column may take.
	loadable int
	// exact and folded map keys to fields. Only a known table's columns are matched when folded.
	exact, folded map[string]int
	// inside maps the folded name of an object to the fields of its members.
	inside map[string][]int
	// complete says that a first pass has seen every key.
	complete bool
	// reason is the field of reject_reason in a reject file, and otherwise noField.
	reason int

	survey struct {
		sync.Mutex
		had    []bool
		others map[string]bool
		bytes  int
	}
}

// A role is what becomes of a key's values.
type role struct {
	field int
	// isExact says that the key is spelled as its column is, and isAdded that a reject file added it.
	isExact, isAdded bool
	// isWhole says that a column takes the key, and none its members, so that an object stays JSON text.
	isWhole bool
	// clears has the fields that a null empties, since they are members of the object that it stands for.
	clears []int
}

// newFields starts with the wanted headers of a known table.
func newFields(settings Settings, wanted []string) *fields {
	f := &fields{Settings: settings, exact: make(map[string]int), folded: make(map[string]int), inside: make(map[string][]int), reason: noField}
	for field, name := range wanted {
		folded := colname.Fold(name)
		if _, taken := f.folded[folded]; taken {
			field = ambiguous
		}
		f.folded[folded] = field
		f.addLoadable(name)
	}
	return f
}

func (f *fields) add(name string) {
	f.exact[name] = len(f.names)
	f.names = append(f.names, name)
	f.survey.had = append(f.survey.had, false)
}

func (f *fields) addLoadable(name string) {
	for _, object := range f.objectsOf(name) {
		f.inside[object] = append(f.inside[object], len(f.names))
	}
	f.add(name)
	f.loadable++
}

// objectsOf returns the folded names of the objects that a name lies in.
func (f *fields) objectsOf(name string) (objects []string) {
	if !strings.Contains(name, nesting) {
		return nil
	}
	parts := strings.SplitN(name, nesting, f.MaxDepth+1)
	var folded strings.Builder
	for _, part := range parts[:len(parts)-1] {
		folded.WriteString(colname.Fold(part))
		if folded.Len() > 0 {
			objects = append(objects, folded.String())
		}
	}
	return objects
}

func (f *fields) role(name string) (role, error) {
	folded := colname.Fold(name)
	r := role{clears: f.inside[folded]}
	if r.field, r.isExact = f.exact[name]; !r.isExact {
		var fits bool
		if r.field, fits = f.folded[folded]; !fits {
			r.field = noField
		}
	}
	if r.field == ambiguous {
		return r, fmt.Errorf("%w: the key %q fits several columns equally; say which takes it with from", etl.ErrHeader, name)
	}
	r.isAdded = f.reason != noField && r.field >= f.loadable && isAdded(name)
	r.isWhole = !f.complete && r.field != noField && r.field < f.loadable && len(r.clears) == 0
	return r, nil
}

func isAdded(name string) bool {
	return slices.ContainsFunc(rejectfile.Columns(true), func(added string) bool { return strings.EqualFold(name, added) })
}

// A census is the keys of some objects, in the order of their first appearance.
type census struct {
	names []string
	kinds map[string]kind
	bytes int
}

func (c *census) add(p *parser) error {
	for _, m := range p.members {
		if m.node.reported&m.kind != 0 {
			continue
		}
		name := m.node.name
		m.node.reported |= m.kind
		if c.kinds[name] == 0 {
			c.names = append(c.names, name)
			c.bytes += len(name)
		}
		c.kinds[name] |= m.kind
	}
	return p.checkKeys(len(c.names), c.bytes)
}

// checkKeys holds the keys of a file to the limits of a header.
func (s *Settings) checkKeys(keys, bytes int) error {
	switch {
	case keys > s.MaxColumns:
		return limits.Keys(s.MaxColumns)
	case bytes > s.MaxLine:
		return fmt.Errorf("the objects' keys together are %w of %s a line (max_line)", limits.ErrExceeded, limits.Size(int64(s.MaxLine)))
	}
	return nil
}

// settle makes the header out of the keys that have been seen, and what the load wants.
func (f *fields) settle(seen *census, want etl.Want) error {
	keys := seen.names
	isRejectFile := rejectfile.IsHeader(seen.names)
	if isRejectFile {
		keys = slices.DeleteFunc(slices.Clone(keys), isAdded)
	}
	if want.Others {
		f.takeAll(keys, seen.kinds, want.Headers)
	} else {
		f.takeSample(keys, seen.kinds)
	}
	if len(f.names) == 0 && want.Others {
		return errors.New("the file has no object with a key, so there is nothing to make columns of")
	}
	if isRejectFile {
		for _, name := range rejectfile.Columns(true) {
			if name == rejectfile.Reason {
				f.reason = len(f.names)
			}
			if i := rejectfile.Index(seen.names, name); i >= 0 {
				name = seen.names[i]
			}
			f.add(name)
		}
	}
	return nil
}

// takeSample spells the wanted headers as the file does, and adds the file's other keys for steps to look up.
func (f *fields) takeSample(keys []string, kinds map[string]kind) {
	for _, key := range keys {
		switch r, _ := f.role(key); { // any error has come up in parsing
		case r.field != noField:
			if !f.survey.had[r.field] || r.isExact {
				f.names[r.field] = key
				f.survey.had[r.field] = true
			}
		case kinds[key] != null || len(r.clears) == 0:
			f.add(key)
			f.survey.had[len(f.names)-1] = true
		}
	}
}

// takeAll makes a field of every key, and one of each wanted header that no key fits.
func (f *fields) takeAll(keys []string, kinds map[string]kind, wanted []string) {
	objects := make(map[string]bool)
	isWanted := make(map[string]bool)
	fitted := make(map[string]bool)
	for _, name := range slices.Concat(keys, wanted) {
		for _, object := range f.objectsOf(name) {
			objects[object] = true
		}
	}
	for _, name := range wanted {
		isWanted[colname.Fold(name)] = true
	}
	for _, key := range keys {
		// An object that is null in some rows needs no column beside those of its members.
		if folded := colname.Fold(key); kinds[key] != null || !objects[folded] || isWanted[folded] {
			f.addLoadable(key)
			f.survey.had[len(f.names)-1] = true
			fitted[folded] = true
		}
	}
	cleaned := make(map[string]bool, len(f.names))
	for _, name := range colname.Columns(f.names, true) {
		cleaned[name] = true
	}
	for _, name := range wanted {
		if !cleaned[name] && !fitted[colname.Fold(name)] {
			f.addLoadable(name)
		}
	}
	f.complete = true
}

var errChanged = &etl.Error{Phase: etl.Retrieve, Err: errors.New("the file changed while it was read")}

// report tells the survey of a key's first value of some kind.
func (f *fields) report(m member) error {
	n := m.node
	stands := m.kind == null && len(m.node.clears) > 0
	n.reported |= m.kind
	if n.field == noField && !stands {
		if f.complete {
			return errChanged
		}
		return f.reportOther(n.name)
	}
	f.survey.Lock()
	defer f.survey.Unlock()
	if n.field != noField {
		f.survey.had[n.field] = true
	}
	if stands {
		for _, field := range n.clears {
			f.survey.had[field] = true
		}
	}
	return nil
}

func (f *fields) reportOther(name string) error {
	s := &f.survey
	s.Lock()
	defer s.Unlock()
	if !s.others[name] {
		if s.others == nil {
			s.others = make(map[string]bool)
		}
		s.others[name] = true
		s.bytes += len(name)
	}
	return f.checkKeys(len(s.others)+len(f.names)-f.loadable, s.bytes)
}

// Survey implements [etl.Surveyor].
func (f *fields) Survey() (absent []bool, others []string) {
	f.survey.Lock()
	defer f.survey.Unlock()
	for _, had := range f.survey.had {
		absent = append(absent, !had)
	}
	// Workers meet keys in no fixed order.
	return absent, slices.Sorted(maps.Keys(f.survey.others))
}
