package colname

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestFold(t *testing.T) {
	for _, name := range []string{"date_de_naissancé", "DATE DE NAISSANCÉ", "Date-de\u00a0naissance\u0301"} {
		assert.Equal(t, "datedenaissancé", Fold(name))
	}
}

func TestColumns(t *testing.T) {
	for _, c := range []struct {
		headers, want string
		nested        bool
	}{
		{`Zip Code|order||Tel|tel|a"; drop table t; --`, "zip_code|order|column_3|tel|tel_2|a_drop_table_t", false},
		{"a|a|a_2|a", "a|a_3|a_2|a_4", false},
		{"__index__|pet__Type|Größe (cm)|名前", "index|pet_type|größe_cm|名前", false},
		{"__index__|pet__Type|a b__c", "index|pet__type|a_b__c", true},
	} {
		assert.Equal(t, c.want, strings.Join(Columns(strings.Split(c.headers, "|"), c.nested), "|"))
	}
}

func TestLongNamesStayDistinctInAnyOrder(t *testing.T) {
	long := strings.Repeat("é", 40)
	got := Columns([]string{long + "min", long + "max", long + "min"}, false)
	assert.Equal(t, got[1], Columns([]string{long + "max"}, false)[0])
	for i, name := range got {
		assert.True(t, len(name) <= maxBytes && utf8.ValidString(name), name)
		assert.NotContains(t, got[:i], name)
	}
}
