package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
)

func TestKeptValueIsStillHeldInAUniqueIndex(t *testing.T) {
	for _, unique := range []string{"u", "n, u"} {
		db := open(t)
		db.Exec(t, "create table t (id bigint primary key, n bigint, u text, unique ("+unique+")); insert into t values (1, 1, 'a'), (2, 1, 'b')")
		u := etl.Column{Name: "u", KeepIfEmpty: true, Write: etl.OnChange}
		assert.Equal(t, "updated 2; 3 DUPLICATE_OBJECT "+unique[:1], db.Load(t, etl.CreateOrUpdate, "id,n,u\n1,2,\n2,2,a\n2,3,c\n", u), unique)
	}
}

func TestCheckJudgesTheDefaultThatANewRowGets(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (id bigint primary key, n bigint default 2 check (n is not null))")
	assert.Equal(t, "created 2", db.Load(t, etl.CreateOrUpdate, "id,n\n1,\n2,5\n", etl.Column{Name: "n", KeepIfEmpty: true}))
}
