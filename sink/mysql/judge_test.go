package mysql_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
)

// Under a collation, only the server knows which keys and unique values are the same. A file must still do what its rows do one by one.
func TestWindowsUnderACollation(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		for seed, constraint := range []string{"foreign key (up) references p (k)", "foreign key (up) references t (k)", "foreign key (up) references t (u)", "check (up <> 'a')"} {
			var results [2][]string
			for i, chunkSize := range []int{0, 1} {
				db := s.create(t, "")
				db.Exec(t, `create table p (k char(1) primary key) collate utf8mb4_general_ci; insert into p values ('a'), ('b'), ('c'), ('d');
					create table t (k char(1) primary key, u char(1) unique, up char(1), `+constraint+`) collate utf8mb4_general_ci`)
				p := db.Pipeline(etl.ByRow, randomOperations(uint64(seed)))
				p.Operation = etl.Operations{From: "op", Values: map[string]etl.Mode{"d": etl.Delete, "u": etl.UpdateOnly, "c": etl.CreateOrUpdate}}
				p.ChunkSize = chunkSize
				results[i] = append(results[i], dbtest.Summary(t, p))
				results[i] = append(results[i], db.Rows(t, "select * from t order by k")...)
			}
			require.Equal(t, results[1], results[0], constraint)
		}
	})
}

func randomOperations(seed uint64) string {
	rng := rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	letter := func() string { return pick("a", "A", "b", "B", "c", "C", "d", "D", "e", "E", "f", "g") }
	return dbtest.Lines("k,u,up,op", 100, func(int) string {
		return fmt.Sprint(letter(), ",", pick("", letter(), letter()), ",", pick("", letter()), ",", pick("d", "u", "c", "c", "c"))
	})
}
