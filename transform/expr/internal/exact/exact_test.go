package exact

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// edges are the numbers around which the 64-bit path gives way.
var edges = strings.Fields(`0 1 -1 2 3 7 10 0.5 -0.5 0.005 1.21 2.675 -12.5 1024 0.000000000000000001 0.00000000000000001 999999999999999999
	-999999999999999999 9223372036854775807 -9223372036854775808 4611686018427387904 -4611686018427387904 3037000500 4294967296
	0.999999999999999999 123456789012345678901234567890.123456789 1e+21 1e-07 -2.5e-30 99999999.9999999995`)

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

// checkProgram runs operations on an accumulator, two bytes to each, beside math/big.
func checkProgram(t *testing.T, program []byte) {
	got, want := Int(1), big.NewRat(1, 1)
	var register Register
	for ; len(program) >= 2; program = program[2:] {
		text := edges[int(program[1])%len(edges)]
		operand, err := new(Register).Parse(text)
		require.NoError(t, err)
		b := rat(text)
		require.Equal(t, want.Cmp(b), new(Register).Compare(got, operand), "%s against %s", want, text)
		switch operation := program[0] % 6; {
		case operation == 0:
			got, err = register.Add(got, operand)
			want.Add(want, b)
		case operation == 1:
			got, err = register.Subtract(got, operand)
			want.Sub(want, b)
		case operation == 2:
			got, err = register.Multiply(got, operand)
			want.Mul(want, b)
		case operation == 3:
			got, err = register.Round(got, int(program[1]%24))
			want = rat(want.FloatString(int(program[1] % 24)))
		case b.Sign() == 0:
			_, err = register.Divide(got, operand)
			require.ErrorIs(t, err, ErrDivisionByZero)
			continue
		case operation == 4:
			got, err = register.Divide(got, operand)
			want.Quo(want, b)
		default:
			got, err = register.Remainder(got, operand)
			quotient := new(big.Rat).Quo(want, b)
			quotient.SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			want.Sub(want, quotient.Mul(quotient, b))
		}
		require.NoError(t, err)
		require.Equal(t, want.Sign(), got.Sign())
		written, err := new(Register).Append(nil, got, false)
		if digits, ends := want.FloatPrec(); ends {
			require.NoError(t, err)
			require.Equal(t, want.FloatString(digits), string(written))
		} else {
			require.ErrorIs(t, err, ErrEndless)
		}
	}
}

func TestAgreesWithMathBig(t *testing.T) {
	r := rand.NewChaCha8([32]byte{})
	for i := range 6000 {
		program := make([]byte, 2+2*(i%6))
		_, _ = r.Read(program)
		checkProgram(t, program)
	}
}

func FuzzOperations(f *testing.F) {
	f.Add([]byte{4, 4, 2, 10, 3, 2, 5, 7})
	f.Fuzz(func(t *testing.T, program []byte) { checkProgram(t, program[:min(len(program), 24)]) })
}

func TestOverflow(t *testing.T) {
	var register Register
	n, err := register.Parse("1" + strings.Repeat("1", 600))
	require.NoError(t, err)
	_, err = register.Multiply(n, n)
	require.ErrorIs(t, err, ErrOverflow)
}

func TestARoundedQuotientAllocatesNothing(t *testing.T) {
	var divide, round Register
	dst := make([]byte, 0, 64)
	require.Zero(t, testing.AllocsPerRun(100, func() {
		quotient, _ := divide.Divide(Number{coefficient: 123456, scale: 2}, Number{coefficient: 121, scale: 2})
		rounded, _ := round.Round(quotient, 2)
		dst, _ = round.Append(dst[:0], rounded, false)
	}))
	require.Equal(t, "1020.3", string(dst))
}
