// Package validate has the standard rules.
package validate

import (
	"errors"

	"github.com/flatfeed/flatfeed/etl"
)

type Func func(v etl.Value) error

func (f Func) Validate(*etl.Cell) error        { return errors.New("this rule is not built yet") }
func All(rules ...etl.Validator) etl.Validator { return Func(nil) }
func Email() etl.Validator                     { return Func(nil) }
func Phone() etl.Validator                     { return Func(nil) }
func Country() etl.Validator                   { return Func(nil) }
func Language() etl.Validator                  { return Func(nil) }
func Pattern(expr string) etl.Validator        { return Func(nil) }
func OneOf(values ...string) etl.Validator     { return Func(nil) }
func Min(bound string) etl.Validator           { return Func(nil) }
func Max(bound string) etl.Validator           { return Func(nil) }
