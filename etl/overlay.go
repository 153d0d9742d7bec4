package etl

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// overlay lays a declaration over an existing column. It may ask more of the
// values than the table does, but not promise what the table cannot hold or enforce.
func (c *TableColumn) overlay(declared Column, table *Table) error {
	if err := cmp.Or(c.overlayType(declared.Type), c.overlayLimits(declared)); err != nil {
		return err
	}
	if declared.Unique && !c.Unique && !table.isUnique([]string{c.Name}) {
		return errors.New("is declared unique, and the table has no such constraint on all of its rows")
	}
	if declared.References != "" && !sameParent(declared.References, c.References) {
		return fmt.Errorf("is declared to reference %s, and has no such foreign key in the table", declared.References)
	}
	// What describes the table stays the table's. All else is the declaration's.
	declared.Name = c.Name
	declared.Type = c.Type
	declared.MaxLength = c.MaxLength
	declared.Precision = c.Precision
	declared.Scale = c.Scale
	declared.Unique = c.Unique
	declared.References = c.References
	declared.Required = declared.Required || c.Required
	c.Column = declared
	return nil
}

// overlayType gives the column another type that it can hold. Its own length and digits still bind the values.
func (c *TableColumn) overlayType(declared Type) error {
	if declared == "" || declared == c.Type {
		return nil
	}
	if !c.holds(declared) {
		return fmt.Errorf("is declared %s, and is %s in the table", declared, c.Type)
	}
	if c.MaxLength > 0 || c.Precision > 0 {
		limits := TableColumn{Column: c.Column}
		narrow := c.Narrow
		c.Narrow = func(v Value) (Value, error) {
			if _, err := limits.parse(v, time.UTC); err != nil || narrow == nil {
				return v, err
			}
			return narrow(v)
		}
	}
	c.Type = declared
	return nil
}

func (c *TableColumn) overlayLimits(declared Column) error {
	if declared.MaxLength > 0 {
		if c.MaxLength > 0 && declared.MaxLength > c.MaxLength {
			return fmt.Errorf("is declared with max_length %d, and holds %d in the table", declared.MaxLength, c.MaxLength)
		}
		c.MaxLength = declared.MaxLength
	}
	if declared.Precision == 0 && declared.Scale == 0 {
		return nil
	}
	storedWhole := c.Precision - c.Scale
	precision := declared.Precision
	if precision == 0 {
		precision = min(cmp.Or(storedWhole+declared.Scale, defaultPrecision), defaultPrecision)
	}
	if c.Precision > 0 && (declared.Scale > c.Scale || precision-declared.Scale > storedWhole) {
		return fmt.Errorf("is declared with precision %d and scale %d, and has %d and %d in the table", precision, declared.Scale, c.Precision, c.Scale)
	}
	c.Precision = precision
	c.Scale = declared.Scale
	return nil
}

// sameParent lets either name leave out the schema.
func sameParent(a, b string) bool {
	a = "." + strings.ToLower(a)
	b = "." + strings.ToLower(b)
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}
