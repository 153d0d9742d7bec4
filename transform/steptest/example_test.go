package steptest_test

import (
	"context"
	"fmt"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/transform/steptest"
	"github.com/flatfeed/flatfeed/validate"
)

func Example() {
	ctx := context.Background()

	text, err := steptest.Cell{Text: "25/03/1990"}.Transform(ctx, transform.Date("dd/MM/yyyy"))
	fmt.Println(text, err)

	err = steptest.Cell{Text: "131", Type: etl.Integer}.Validate(ctx, validate.Max("130"))
	fmt.Println(err)
	// Output:
	// 1990-03-25 <nil>
	// expected at most 130 (max)
}
