package validate_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/validate"
)

func Example() {
	columns := []etl.Column{
		{Name: "email", Validate: validate.Email()},
		{Name: "age", Type: etl.Integer, Validate: validate.All(validate.Min("0"), validate.Max("130"))},
	}
	result, err := etl.Pipeline{
		Source: source.Rows([]string{"email", "age"},
			[]string{"ada@example.com", "36"},
			[]string{"ben@example.com", "410"}),
		Columns: columns,
		Mode:    etl.Append,
		Sink:    new(sink.Memory),
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Counters)
	fmt.Println(result.Samples[0])
	// Output:
	// read 2, created 1, rejected 1
	// line 3: INVALID_FIELD_VALUE: age: expected at most 130 (max)
}

func ExampleFunc() {
	wholeBoxes := validate.Func(func(quantity etl.Value) error {
		if quantity.Int()%6 != 0 {
			return errors.New("expected a multiple of 6")
		}
		return nil
	})
	result, err := etl.Pipeline{
		Source:  source.Rows([]string{"bottles"}, []string{"12"}, []string{"13"}),
		Columns: []etl.Column{{Name: "bottles", Type: etl.Integer, Validate: wholeBoxes}},
		Mode:    etl.Append,
		Sink:    new(sink.Memory),
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Samples)
	// Output: [line 3: INVALID_FIELD_VALUE: bottles: expected a multiple of 6]
}

func ExampleRow() {
	afterStart := validate.Row(func(row etl.Row) error {
		if end := row.Get("end"); end.IsSet() && end.Time().Before(row.Get("start").Time()) {
			return errors.New("expected a date that is not before start")
		}
		return nil
	})
	result, err := etl.Pipeline{
		Source: source.Rows([]string{"start", "end"},
			[]string{"2024-03-01", "2024-03-15"},
			[]string{"2024-03-01", "2024-02-15"}),
		Columns: []etl.Column{{Name: "start", Type: etl.Date}, {Name: "end", Type: etl.Date, Validate: afterStart}},
		Mode:    etl.Append,
		Sink:    new(sink.Memory),
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Samples)
	// Output: [line 3: INVALID_FIELD_VALUE: end: expected a date that is not before start]
}
