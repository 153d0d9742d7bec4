package sink_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func ExampleMemory() {
	var table sink.Memory
	var rejects reject.Collector
	result, err := etl.Pipeline{
		Source:  source.Text("id,email\n1,a@mail.example\n2,a@mail.example\n01,b@mail.example\n"),
		Columns: []etl.Column{{Name: "id", Type: etl.Integer, Key: true}, {Name: "email", Unique: true}},
		Mode:    etl.CreateOrUpdate,
		Sink:    &table,
		Rejects: &rejects,
	}.Run(context.Background())
	fmt.Println(result.Counters, err)
	fmt.Println(table.Rows(), rejects.Rejects()[0].Code)
	// Output:
	// read 3, created 1, updated 1, rejected 1 <nil>
	// [[1 b@mail.example]] DUPLICATE_OBJECT
}

func ExampleEach() {
	type order struct {
		ID       int64
		Day      time.Time `flatfeed:"order day"`
		Quantity *int
	}
	each := sink.Each(func(_ context.Context, o order) error {
		if o.Day.Weekday() == time.Sunday {
			return sink.Refusal{Column: "order day", Detail: "the shop is closed on Sundays"}
		}
		fmt.Println(o.ID, o.Day.Weekday(), *o.Quantity)
		return nil
	})
	result, err := etl.Pipeline{
		Source: source.Text("ID,Order day,Quantity\n1,2024-03-15,2\n2,2024-03-17,\n"),
		Mode:   etl.Append,
		Sink:   each,
	}.Run(context.Background())
	fmt.Println(result.Samples, err)
	// Output:
	// 1 Friday 2
	// [line 3: CONSTRAINT_VIOLATION: Order day: the shop is closed on Sundays] <nil>
}

func ExampleJSONL() {
	_, err := etl.Pipeline{
		Source:  source.Text("id;active\n007;Y\n8;\n"),
		Columns: []etl.Column{{Name: "id", Type: etl.Integer}, {Name: "active", Type: etl.Boolean}},
		Mode:    etl.Append,
		Sink:    sink.JSONL(os.Stdout),
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"id":7,"active":true}
	// {"id":8,"active":null}
}

func ExampleMemory_Create() {
	var table sink.Memory
	err := table.Create(etl.Table{
		Columns: []etl.TableColumn{
			{Column: etl.Column{Name: "id", Type: etl.Integer, Key: true}, HasDefault: true},
			{Column: etl.Column{Name: "email", Required: true, Unique: true}},
			{Column: etl.Column{Name: "plan"}},
		},
	}, map[string]etl.Value{"plan": "free"})
	if err != nil {
		log.Fatal(err)
	}
	_, err = etl.Pipeline{Source: source.Text("E-mail,Name\na@mail.example,A\n"), Mode: etl.Append, Sink: &table}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}

	type customer struct {
		ID    int64
		Email string
		Plan  sql.NullString
	}
	customers, err := sink.Structs[customer](&table)
	fmt.Println(customers, err)
	// Output: [{1 a@mail.example {free true}}] <nil>
}

// A loggedTx prints the size of each batch.
type loggedTx struct{ etl.Tx }

func (tx loggedTx) Write(ctx context.Context, b *etl.Batch) error {
	fmt.Println("writing", b.Len(), "rows")
	return tx.Tx.Write(ctx, b)
}

func ExampleWrap() {
	var table sink.Memory
	logged := sink.Wrap(&table, func(_ etl.Load, tx etl.Tx) etl.Tx { return loggedTx{tx} })
	result, err := etl.Pipeline{Source: source.Text("id,name\n1,a\n2,b\n"), Mode: etl.Replace, Sink: logged}.Run(context.Background())
	fmt.Println(result.Counters, err)
	// Output:
	// writing 2 rows
	// read 2, created 2 <nil>
}
