// Sqlsink loads a file through database/sql, as one would for a database that
// flatfeed has no sink for. SQLite stands in for that database here.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	_ "modernc.org/sqlite"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func main() {
	db, err := open("create table stock (sku text primary key, price numeric); insert into stock values ('A1', 1.5)")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	result, err := etl.Pipeline{
		Source:  source.Text("sku,price\nA1,1.50\nB2,4\nC3,free\n"),
		Columns: []etl.Column{{Name: "sku", Key: true}, {Name: "price", Type: etl.Decimal, Precision: 8, Scale: 2}},
		Mode:    etl.CreateOrUpdate,
		Sink:    sink.Keyed(store{db, "stock"}),
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Counters)
}

func open(schema string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // each connection would have a memory of its own
	_, err = db.Exec(schema)
	return db, err
}
