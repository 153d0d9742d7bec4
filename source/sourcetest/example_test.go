package sourcetest_test

import (
	"testing"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/sourcetest"
)

func ExampleRun() {
	// The body of a test function, such as TestMySource.
	_ = func(t *testing.T) {
		sourcetest.Run(t, func(_ *testing.T, header []string, rows [][]string) etl.Source {
			return source.Rows(header, rows...)
		})
	}
	// Output:
}
