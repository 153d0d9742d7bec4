package postgres

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
)

func TestNumericAgainstPgx(t *testing.T) {
	rng, types := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	digits := func() string {
		var b strings.Builder
		for range 1 + rng.IntN(14) {
			b.WriteByte("0000019"[rng.IntN(7)])
		}
		return b.String()
	}
	for range 5000 {
		v, err := etl.Decimal.Parse([]string{"", "-"}[rng.IntN(2)]+digits()+"."+digits(), nil)
		require.NoError(t, err)
		var text string
		require.NoError(t, types.Scan(pgtype.NumericOID, pgtype.BinaryFormatCode, appendNumeric(nil, string(v), rng.IntN(6)), &text))
		want, _ := new(big.Rat).SetString(string(v))
		got, _ := new(big.Rat).SetString(text)
		require.Equal(t, string(v), string(decodeNumeric(nil, appendNumeric(nil, string(v), rng.IntN(6)))))
		require.Zero(t, want.Cmp(got), "%s came back as %s", v, text)
	}
}
