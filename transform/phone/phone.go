// Package phone has the step that formats phone numbers.
package phone

import (
	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/transform"
)

func E164(country string) etl.Transformer              { return transform.Func(nil) }
func E164From(column, fallback string) etl.Transformer { return transform.Func(nil) }
