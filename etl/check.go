package etl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/internal/plain"
)

// Check returns what is wrong with the pipeline whatever its input and its
// table, as an [ErrInvalid]. It touches neither, and Source and Sink may be nil.
func (p Pipeline) Check() error {
	p.setDefaults()
	if err := p.checkSettings(); err != nil {
		return err
	}
	for _, column := range p.Columns {
		if _, err := p.prepare(column); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pipeline) setDefaults() {
	p.Zone = cmp.Or(p.Zone, time.UTC)
	if p.RunDate.IsZero() {
		p.RunDate = time.Now().In(p.Zone)
	}
	if p.Mode == ReplaceFile {
		p.Provenance = Provenances()
	}
	if len(p.Key) == 0 {
		p.Key = nil
		for _, column := range p.Columns {
			if column.Key {
				p.Key = append(p.Key, column.Name)
			}
		}
	}
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

func (p *Pipeline) checkSettings() error {
	switch limit := p.MaxRejects; {
	case !slices.Contains(Modes(), p.Mode):
		return invalid("the mode is %q, and must be one of %s", p.Mode, list(Modes()))
	case p.MaxRows < 0 || p.Workers < 0 || p.ChunkSize < 0:
		return invalid("MaxRows, Workers and ChunkSize cannot be negative")
	case !(limit.amount >= 0) || (limit.share && limit.amount > 100):
		return invalid("max_rejects cannot be %s", limit)
	case len(p.OtherTables) > 0 && p.Table == "":
		return invalid("OtherTables needs Table")
	case len(slices.Compact(slices.Sorted(slices.Values(p.Key)))) < len(p.Key):
		return invalid("the key names a column twice: %s", list(p.Key))
	}
	for _, name := range p.Provenance {
		if !slices.Contains(Provenances(), name) {
			return invalid("the provenance column %q is none of %s", name, list(Provenances()))
		}
	}
	seen := make(map[string]bool, len(p.Columns))
	for i := range p.Columns {
		column := &p.Columns[i]
		if seen[column.Name] {
			return invalid("column %q is listed twice", column.Name)
		}
		seen[column.Name] = true
		if err := column.check(); err != nil {
			return invalid("column %q: %w", column.Name, err)
		}
	}
	return nil
}

func (c *Column) check() error {
	parent, parentColumn := c.Parent()
	switch {
	case c.Name == "" || !plain.IsText(c.Name):
		return errors.New("it needs a name, in UTF-8 and with no NUL")
	case c.IsProvenance():
		return errors.New("it is a provenance column: list it under provenance")
	case c.Type != "" && !slices.Contains(Types(), c.Type):
		return fmt.Errorf("the type is %q, and must be one of %s", c.Type, list(Types()))
	case c.From != "" && c.Value != "":
		return errors.New("it has both from and value")
	case !plain.IsText(c.Value):
		return errors.New("its value has invalid bytes or a NUL")
	case c.MaxLength < 0:
		return errors.New("max_length cannot be negative")
	case c.MaxLength > 0 && c.Type != "" && c.Type != String:
		return errors.New("max_length is for the type string")
	case (c.Precision != 0 || c.Scale != 0) && c.Type != "" && c.Type != Decimal:
		return errors.New("precision and scale are for the type decimal")
	case c.Precision < 0 || c.Precision > maxDigits || c.Scale < 0 || c.Scale > cmp.Or(c.Precision, defaultPrecision):
		return fmt.Errorf("precision must be from 1 to %d, and scale from 0 to the precision", maxDigits)
	case c.References != "" && (parent == "" || parentColumn == ""):
		return fmt.Errorf("references is %q, and must be table.column", c.References)
	}
	return nil
}

// Parent returns the table and the column that References names.
func (c *Column) Parent() (table, column string) {
	dot := strings.LastIndexByte(c.References, '.')
	return c.References[:max(dot, 0)], c.References[dot+1:]
}

// stages are a column's, ready for one goroutine.
type stages struct {
	transform Transformer
	validate  Validator
}

func (p *Pipeline) prepare(column Column) (s stages, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = panicError(recovered)
		}
		if err != nil {
			err = invalid("column %q: %w", column.Name, err)
		}
	}()
	env := Env{Column: column, RunDate: p.RunDate, Zone: p.Zone}
	if s.transform, err = Prepare(column.Transform, env); err == nil {
		s.validate, err = Prepare(column.Validate, env)
	}
	return s, err
}

// list joins names for a message, and cuts a long list short.
func list[S ~string](names []S) string {
	const most, longest = 40, 80
	var b strings.Builder
	for i, name := range names {
		if i > 0 {
			b.WriteString(", ")
		}
		if i == most {
			fmt.Fprintf(&b, "and %d more", len(names)-most)
			break
		}
		fmt.Fprintf(&b, "%.*q", longest, string(name))
	}
	return cmp.Or(b.String(), "none")
}
