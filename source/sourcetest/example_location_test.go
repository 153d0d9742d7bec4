package sourcetest_test

import (
	"testing"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/sourcetest"
)

func ExampleRunLocation() {
	_ = func(t *testing.T) { // func TestMyLocation(t *testing.T)
		sourcetest.RunLocation(t, func(t *testing.T) source.Location {
			return source.Dir(t.TempDir())
		})
	}
}
