package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
)

func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "crm")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	db, err := sqlite.Open(filepath.Join(folder, "crm.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	result, err := etl.Pipeline{
		Source:  source.Text("id,email\n1,ada@mail.example\n2,ada@mail.example\n1,ada@work.example\n"),
		Columns: []etl.Column{{Name: "id", Type: etl.Integer, Key: true}, {Name: "email", Unique: true}},
		Mode:    etl.CreateOrUpdate,
		Sink:    db.Table("customers"),
	}.Run(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Created, "created,", result.Updated, "updated")
	fmt.Println(result.Samples[0])
	// Output:
	// 1 created, 1 updated
	// line 3: DUPLICATE_OBJECT: email: another row has this value, which must be unique
}
