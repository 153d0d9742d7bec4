package etl_test

import (
	"context"
	"fmt"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

func Example() {
	var table sink.Memory
	result, err := etl.Pipeline{
		Source: source.Text("ID;Date of birth;E-mail\n1;25/03/1990;Ada@Mail.Example\n2;soon;\n"),
		Columns: []etl.Column{
			{Name: "id", Type: etl.Integer, Key: true},
			{Name: "email", Transform: transform.Lower(), Validate: validate.Email()},
			{Name: "born", From: "Date of birth", Type: etl.Date, Transform: transform.Date("dd/MM/yyyy")},
		},
		Mode: etl.CreateOrUpdate,
		Sink: &table,
	}.Run(context.Background())
	fmt.Println(result.Counters, err)
	fmt.Println(table.Rows(), result.RejectCounts)
	// Output:
	// read 2, created 1, rejected 1 <nil>
	// [[1 ada@mail.example 1990-03-25]] [{Date of birth INVALID_FIELD_VALUE 1}]
}

func ExampleTransformer() {
	initials := transform.Func(func(name string) (string, error) {
		return string([]rune(name)[:1]) + ".", nil
	})

	var table sink.Memory
	_, err := etl.Pipeline{
		Source:  source.Rows([]string{"name"}, []string{"Émile"}),
		Columns: []etl.Column{{Name: "name", Transform: initials}},
		Mode:    etl.Append,
		Sink:    &table,
	}.Run(context.Background())
	fmt.Println(table.Rows(), err)
	// Output: [[É.]] <nil>
}
