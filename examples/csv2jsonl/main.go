// Csv2jsonl cleans a file of contacts from standard input, and prints it as JSON
// Lines. It uses only the core packages, and shows how little they weigh.
//
//	printf 'Email;Country\nAda@Mail.Example;België\n' | go run ./examples/csv2jsonl
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

func main() {
	result, err := clean(os.Stdin, os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
	log.Println(result.Counters, result.RejectFiles)
}

func clean(in io.Reader, out io.Writer) (etl.Result, error) {
	return etl.Pipeline{
		Source: source.Reader("", in),
		Columns: []etl.Column{
			{Name: "email", Required: true, Transform: transform.Lower(), Validate: validate.Email()},
			{Name: "country", Transform: transform.Country(), Validate: validate.Country()},
			{Name: "language", Transform: transform.Language(), Validate: validate.Language()},
		},
		KeepUnlisted: true,
		Mode:         etl.Append,
		Sink:         sink.JSONL(out),
		Rejects:      reject.Dir("rejects"),
	}.Run(context.Background())
}
