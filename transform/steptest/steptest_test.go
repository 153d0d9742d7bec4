package steptest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/transform/steptest"
	"github.com/flatfeed/flatfeed/validate"
)

var errOwn = errors.New("not today")

func TestTransform(t *testing.T) {
	ctx := t.Context()
	text, err := steptest.Cell{Text: "1/1/50", RunDate: time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)}.Transform(ctx, transform.Date("d/M/yy"))
	require.NoError(t, err)
	assert.Equal(t, "2050-01-01", text)

	text, err = steptest.Cell{}.Transform(ctx, transform.Map(map[string]string{"": "none"}))
	require.NoError(t, err)
	assert.Equal(t, "none", text)

	text, err = steptest.Cell{Text: "a"}.Transform(ctx, transform.Func(func(string) (string, error) { return "b", errOwn }))
	assert.ErrorIs(t, err, errOwn)
	assert.Equal(t, "a", text)

	text, err = steptest.Cell{Text: "a"}.Transform(ctx, transform.Chain(transform.Country(), transform.Upper()))
	assert.ErrorContains(t, err, "one country")
	assert.Equal(t, "A", text)

	_, err = steptest.Cell{Text: "a"}.Transform(ctx, transform.Round(-1))
	assert.ErrorIs(t, err, etl.ErrInvalid)
}

func TestValidate(t *testing.T) {
	ctx := t.Context()
	needsOther := validate.Row(func(row etl.Row) error {
		if row.Get("other") != "x" {
			return errOwn
		}
		return nil
	})
	assert.NoError(t, steptest.Cell{Row: map[string]string{"other": "x"}}.Validate(ctx, needsOther))
	assert.ErrorIs(t, steptest.Cell{}.Validate(ctx, needsOther), errOwn)
	assert.ErrorContains(t, steptest.Cell{Text: "x", Type: etl.Integer}.Validate(ctx, validate.Min("1")), "whole number")
	assert.True(t, etl.IsWarning(steptest.Cell{Text: "x"}.Validate(ctx, validate.Warn(validate.Email()))))
}
