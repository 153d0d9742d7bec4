package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

func TestHasTriggerRight(t *testing.T) {
	const global = `GRANT SELECT, TRIGGER, CREATE ROLE ON *.* TO "u"@"%"`
	id := sqlsink.TableID{Schema: "app_1", Name: "t"}
	for grant, want := range map[string]bool{
		global: true,
		`GRANT ALL PRIVILEGES ON "app\_1".* TO "u"@"%"`:     true,
		`GRANT TRIGGER ON "ap_%".* TO "u"@"%"`:              true,
		`GRANT SELECT, TRIGGER ON "app_1"."t" TO "u"@"%"`:   true,
		`GRANT TRIGGER ON "app_1"."other" TO "u"@"%"`:       false,
		`GRANT TRIGGER ON "ap\_%".* TO "u"@"%"`:             false,
		`GRANT SELECT ("TRIGGER") ON "app_1"."t" TO "u"@""`: false,
	} {
		assert.Equal(t, want, hasTriggerRight([][]string{{grant}}, id), grant)
	}
	assert.False(t, hasTriggerRight([][]string{{global}, {`REVOKE TRIGGER ON "app_1".* FROM "u"@"%"`}}, id))
}
