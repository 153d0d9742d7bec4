package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/locale/localnumber"
)

// exactDigits is what a float64 holds, and so a spreadsheet or a reader of JSON. A longer run is a label.
const exactDigits = 15

// A spelling is a way of writing numbers, with the most digits that it has found on each side of the point.
type spelling struct {
	decimal, group  string
	reader          *localnumber.Spelling
	whole, fraction int
}

func (c *catalog) addSpellings() error {
	for _, group := range []string{"", ",", ".", " ", "\u00a0", "\u202f", "'", "’"} {
		for _, decimal := range []string{".", ","} {
			if decimal == group {
				continue
			}
			reader, err := localnumber.New(decimal, group)
			if err != nil {
				return err
			}
			c.spellings = append(c.spellings, spelling{decimal: decimal, group: group, reader: reader})
		}
	}
	return nil
}

// numbers keeps the spellings that read every value, the simplest first.
type numbers struct {
	*catalog
	left    []spelling
	started bool
	// marked says that some value has a point or a comma, and small that one has a negative exponent.
	marked, small bool
	// accounting says that some value is negative as accountants write it, and plus that one starts with a +.
	accounting, plus bool
	// width is that of all values, or -1. longest is the most digits of a value with neither mark.
	width, longest int
	// label is why values that are all digits are not numbers.
	label string
}

func (n *numbers) see(text string) {
	if n.started && len(n.left) == 0 {
		return
	}
	if amount, negative := cutAccountingSign(text); negative {
		n.accounting = true
		text = "-" + amount
	}
	unsigned := strings.TrimPrefix(text, "-")
	if amount, plus := strings.CutPrefix(text, "+"); plus {
		n.plus = true
		unsigned = amount
	}
	if !n.started && strings.ContainsAny(text[:1], "+-"+digits) {
		n.left = slices.Clone(n.spellings)
	}
	n.started = true
	n.width = cmp.Or(n.width, len(text))
	if n.width != len(text) {
		n.width = -1
	}
	if unsigned != "" && isDigits(unsigned) && (unsigned[0] != '0' || text == "0") {
		n.longest = max(n.longest, len(unsigned))
		return
	}
	switch {
	case len(unsigned) > 1 && isDigits(unsigned) && text[0] != '-':
		n.left = nil
		n.label = "text, since a number would lose its leading zeros"
	case unsigned == "" || text == "-0" || !isDigits(unsigned[:1]) || !isDigits(text[len(text)-1:]):
		n.left = nil
	case isSmall(unsigned):
		n.small = true
		n.left = slices.DeleteFunc(n.left, func(s spelling) bool { return s.decimal != "." || s.group != "" })
		if _, err := etl.Float.Parse(text, nil); err != nil {
			n.left = nil
		}
	default:
		n.marked = n.marked || strings.ContainsAny(text, ".,")
		kept := n.left[:0]
		for _, s := range n.left {
			if s.read(text, unsigned) {
				kept = append(kept, s)
			}
		}
		n.left = kept
	}
}

// cutAccountingSign returns the amount of 7.00- or (7.00).
func cutAccountingSign(text string) (amount string, negative bool) {
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		return text[1 : len(text)-1], true
	}
	return strings.CutSuffix(text, "-")
}

func isDigits(text string) bool {
	for _, c := range []byte(text) {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}

// isSmall matches 2.5e-3. A positive exponent is left as text: 1E5 may be a code,
// and 4.82101E+14 is a long number whose digits a spreadsheet has dropped.
func isSmall(text string) bool {
	mantissa, exponent, found := strings.Cut(strings.Replace(text, "E", "e", 1), "e-")
	return found && isDigits(exponent) && mantissa[0] != '0' && len(mantissa) <= exactDigits+1 && (len(mantissa) == 1 || mantissa[1] == '.')
}

func (s *spelling) read(text, unsigned string) bool {
	whole, fraction, _ := strings.Cut(unsigned, s.decimal)
	if (len(whole) > 1 && whole[0] == '0') || !isDigits(fraction) {
		return false
	}
	count := len(whole)
	if !isDigits(whole) {
		if s.group == "" || !strings.Contains(whole, s.group) || !isDigits(strings.ReplaceAll(whole, s.group, "")) {
			return false
		}
		if _, ok := s.reader.Convert(text); !ok {
			return false
		}
		count -= strings.Count(whole, s.group) * len(s.group)
	}
	s.whole = max(s.whole, count)
	s.fraction = max(s.fraction, len(fraction))
	return true
}

// rival returns a spelling that reads the values as other numbers than the simplest does, or nil.
func (n *numbers) rival() *spelling {
	i := slices.IndexFunc(n.left, func(other spelling) bool { return other.decimal != n.left[0].decimal })
	if i < 0 || !n.marked {
		return nil
	}
	return &n.left[i]
}

// conclude reports whether the column is, or looks, numeric.
func (n *numbers) conclude(c *Column, stored bool) bool {
	if len(n.left) == 0 {
		c.Note = n.label
		return n.label != ""
	}
	s := n.left[0]
	isPlain := s.decimal == "." && s.group == ""
	whole := max(s.whole, n.longest)
	const mostDigits = 38
	switch {
	case n.plus && s.fraction == 0: // as a phone number has
		c.Note = "text, since a number would lose its +"
	case n.rival() != nil && (!stored || !isPlain):
		c.Doubtful = true
		c.Note = fmt.Sprintf("text, since a value like 1%s234 is ambiguous: it may be a fraction or thousands. Give it type: decimal, and the step "+
			"{number: {decimal: %[1]q}} for a fraction or {number: {decimal: %q, group: %[1]q}} for thousands", s.decimal, n.rival().decimal)
	case n.longest > exactDigits || whole+s.fraction > mostDigits || (s.fraction == 0 && whole > exactDigits):
		c.Note = "text, since so long a run of digits is a label, which programs that read numbers would round"
	// With no amounts beside it, (1) is more likely a footnote, and 1990- an open range.
	case n.accounting && s.fraction == 0 && s.group == "":
		c.Note = "text, since its brackets or trailing minus signs may not mean a negative. If they do, give it type: integer, and the step {number: {decimal: \".\"}}"
	case n.small && (n.accounting || whole+s.fraction > exactDigits+1):
		return false
	case n.small:
		c.Type = etl.Float
	// Phone numbers and network addresses come in groups too.
	case s.group != "" && s.fraction == 0 && (n.width > 0 || (s.group != "," && whole >= 9)):
		return false
	default:
		c.Type = etl.Integer
		if s.fraction > 0 {
			c.Type = etl.Decimal
			c.Precision = exactDigits
			c.Scale = max(s.fraction, 2)
			if whole+c.Scale > exactDigits {
				c.Precision = mostDigits
				c.Scale = min(c.Scale, mostDigits-whole)
			}
		}
		if s.group != "" {
			c.Steps = []string{fmt.Sprintf("{number: {decimal: %q, group: %q}}", s.decimal, s.group)}
		} else if !isPlain || n.accounting {
			c.Steps = []string{fmt.Sprintf("{number: {decimal: %q}}", s.decimal)}
		}
	}
	return true
}
