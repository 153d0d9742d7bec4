package fsutil_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/internal/fsutil"
)

func TestSafeAndDistinct(t *testing.T) {
	long := "a" + strings.Repeat("é", 40)
	seen := map[string]bool{}
	for text, want := range map[string]string{
		"crm-2": "crm-2", "CRM-2": "CRM-2", "": "_", "_": "_", "../a": "___a", `..\a`: "___a", "a\xff\x00": "a__", long + "1": long[:59], long + "2": long[:59],
	} {
		assert.Equal(t, want, fsutil.SafeName(text))
		distinct := strings.ToLower(fsutil.DistinctName(text))
		assert.NoError(t, fsutil.CheckNames(distinct))
		assert.False(t, seen[distinct], text)
		seen[distinct] = true
	}
	assert.Equal(t, "crm-2", fsutil.DistinctName("crm-2"))
}
