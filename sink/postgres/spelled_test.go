package postgres_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
)

func TestTypesOfExtensions(t *testing.T) {
	pool := pgtest.Pool(t)
	_, err := pool.Exec(t.Context(), "create extension hstore; create extension seg; create extension isn; create table t (h hstore, s seg, i isbn13)")
	require.NoError(t, err)
	db := dbtest.DB{Table: func(name string) etl.Sink { return postgres.Table(pool, name) }}
	require.Equal(t, "created 1; 3 INVALID_FIELD_VALUE h; 4 INVALID_FIELD_VALUE h; 5 INVALID_FIELD_VALUE s",
		db.Load(t, etl.Append, "h,s,i\na=>1,1.5,9780393040029\nsecret,,\n\"a=>x,a=>y\",,\n,1.23456789,\n"))
}

func TestTimesInArraysAreInTheJobsZone(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (a timestamptz[], b tsrange)")
	p := db.Pipeline(etl.Append, "a,b\n{2024-07-01 12:00},\"[2024-07-01T12:00Z,)\"\n")
	p.Zone = time.FixedZone("", 2*60*60)
	require.Equal(t, "created 1", dbtest.Summary(t, p))
	require.Equal(t, []string{`{"2024-07-01 10:00:00+00"}|["2024-07-01 14:00:00",)`}, db.Rows(t, "select a::text, b::text from t"))
}

func TestDatabaseThatIsNotInUTF8(t *testing.T) {
	url := pgtest.URL(t)
	name := pgtest.Connect(t, url).Config().ConnConfig.Database
	server := pgtest.Connect(t, pgtest.Server(t))
	for _, statement := range []string{"drop database " + name, "create database " + name + " encoding 'LATIN1' locale 'C' template template0"} {
		_, err := server.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	pool := pgtest.Connect(t, url)
	db := dbtest.DB{Table: func(name string) etl.Sink { return postgres.Table(pool, name) }}
	_, err := db.Pipeline(etl.Append, "v\né\n").Run(t.Context())
	require.ErrorContains(t, err, "client_encoding=UTF8")

	db.Destination, err = postgres.URL(url)
	require.NoError(t, err)
	db.Table = db.Connect(t, etl.Exclusive).Table
	require.Equal(t, "created 1; 3 INVALID_FIELD_VALUE", db.Load(t, etl.Append, "v\né\nsecretł\n"))
	var stored string
	require.NoError(t, pool.QueryRow(t.Context(), "select to_hex(ascii(v)) || length(v) from t").Scan(&stored))
	require.Equal(t, "e91", stored)
}
