// Package xlsx reads Excel workbooks.
package xlsx

import "github.com/flatfeed/flatfeed/source"

// Format reads .xlsx and .xlsm files. Hand it to [source.Formats].
var Format = source.Format{Name: "xlsx", Extensions: []string{"xlsx", "xlsm"}}
