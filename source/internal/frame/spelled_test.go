package frame

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpelledDates(t *testing.T) {
	for _, date := range []string{"12-Dec-2019", "12DEC19", "3 février 2024", "Mar 5, 2024", "Jan-24", "Tue, 5 Mar 2024 10:00:00 GMT", "mar 5 mars 2024", "1. März 2024", "5 sept. 2024, 9:30"} {
		assert.Equal(t, moment, kindOf(date), date)
	}
	for _, other := range []string{"Room 12", "12 Main Street 2024", "Sales 2024", "May 123456", "Mar 5, 2024 and 25", "Q1 2024", "Note: 12"} {
		assert.NotEqual(t, moment, kindOf(other), other)
	}
}
