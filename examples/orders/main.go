// Orders loads a feed whose rows have to be read whole. It works out each order's total
// from three cells, drops test orders, checks one date against another, warns of
// large orders, and stores the customer's id in place of an e-mail address.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"math/big"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

//go:embed orders.csv
var feed string

func orders(from etl.Source, to etl.Sink) etl.Pipeline {
	date := transform.Date("dd.MM.yyyy")
	return etl.Pipeline{
		Source: from,
		Columns: []etl.Column{
			{Name: "id", From: "Order", Type: etl.Integer, Key: true},
			{
				Name:       "customer_id",
				From:       "Customer",
				Type:       etl.Integer,
				Required:   true,
				References: "customers.id",
				Transform:  transform.Lower(),
				Lookup:     etl.Lookup{Table: "customers", By: "email", Take: "id"},
			},
			{Name: "kind", Required: true, NotStored: true, Validate: validate.OneOf("sale", "return")},
			{Name: "quantity", Type: etl.Integer, Required: true},
			{Name: "price", From: "Unit price", Type: etl.Decimal, Precision: 10, Scale: 2, Required: true, Transform: transform.Number(",", ".")},
			{Name: "total", Type: etl.Decimal, Precision: 12, Scale: 2, Compute: total},
			{Name: "ordered", Type: etl.Date, Required: true, Transform: date},
			{Name: "shipped", Type: etl.Date, Transform: date},
			{Name: "note", IfEmpty: etl.EmptyText},
		},
		Skip: func(row etl.Row) bool { return row.Get("Status") == "test" },
		Checks: []etl.Check{
			{Column: "shipped", Func: shippedAfterOrdering},
			{Column: "quantity", Func: usualSize, Warn: true},
		},
		Mode: etl.CreateOrUpdate,
		Sink: to,
	}
}

// total multiplies exactly, as floats would not. A return counts against the customer.
func total(row etl.Row) (etl.Value, error) {
	amount, ok := new(big.Rat).SetString(row.Get("price").Text())
	if !ok {
		return etl.Null, nil // the row is rejected for its price
	}
	amount.Mul(amount, big.NewRat(row.Get("quantity").Int(), 1))
	if row.Get("kind") == "return" {
		amount.Neg(amount)
	}
	return etl.Value(amount.FloatString(2)), nil
}

func shippedAfterOrdering(row etl.Row) error {
	shipped := row.Get("shipped")
	if shipped.IsSet() && shipped.Time().Before(row.Get("ordered").Time()) {
		return errors.New("must not be before the order")
	}
	return nil
}

func usualSize(row etl.Row) error {
	if etl.Decimal.Compare(row.Get("total"), "10000") > 0 {
		return errors.New("the order is worth more than 10,000")
	}
	return nil
}

// newShop returns a database in memory with two customers. Any other database's tables would do as well.
func newShop(ctx context.Context) (*sink.Database, error) {
	db := new(sink.Database)
	_, err := etl.Pipeline{
		Source:  source.Text("id,email\n1,shop@mail.example\n2,cafe@mail.example\n"),
		Columns: []etl.Column{{Name: "id", Type: etl.Integer, Key: true}, {Name: "email", Unique: true}},
		Mode:    etl.CreateOnly,
		Sink:    db.Table("customers"),
	}.Run(ctx)
	return db, err
}

// An order is some columns of the table.
type order struct {
	ID         int64
	CustomerID int64
	Total      string
}

func run(ctx context.Context) error {
	db, err := newShop(ctx)
	if err != nil {
		return err
	}
	result, err := orders(source.Text(feed), db.Table("orders")).Run(ctx)
	if err != nil {
		return err
	}
	fmt.Println(result.Counters)
	for _, r := range result.Samples {
		fmt.Printf("line %d is rejected: %s\n", r.Line, r.Detail)
	}
	for _, w := range result.WarningSamples {
		fmt.Printf("line %d has a warning: %s\n", w.Line, w.Detail)
	}
	stored, err := sink.Structs[order](db.Table("orders"))
	for _, o := range stored {
		fmt.Printf("order %d of customer %d comes to %s\n", o.ID, o.CustomerID, o.Total)
	}
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
