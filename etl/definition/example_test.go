package definition_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

// The host names its own places, steps and rules, and the definition can reach no others.
func ExampleParse() {
	const text = `
name: stock
location: inbox
destination: warehouse
files:
  - name: stock.csv
    loads:
      - table: stock
        mode: REPLACE
        columns:
          sku: {transform: [bare_sku], validate: [in_catalogue]}
`
	inbox, warehouse := &source.MemoryDir{}, &sink.MemoryDestination{}
	inbox.Set("stock.csv", "sku,count\nSKU-A1,4\nSKU-Z9,1\n", time.Now())
	bareSKU := transform.Func(func(text string) (string, error) { return strings.TrimPrefix(text, "SKU-"), nil })
	inCatalogue := validate.Func(func(v etl.Value) error {
		if v != "A1" {
			return errors.New("expected an article of the catalogue")
		}
		return nil
	})

	d, err := definition.Parse([]byte(text), definition.Options{
		Steps: map[string]etl.Transformer{"bare_sku": bareSKU},
		Rules: map[string]etl.Validator{"in_catalogue": inCatalogue},
		Registry: definition.Registry{
			Locations:    map[string]source.Location{"inbox": inbox},
			Rejects:      map[string]source.Location{"rejects": &source.MemoryDir{}},
			Destinations: map[string]etl.Destination{"warehouse": warehouse},
		},
		Restricted: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	record, err := d.Job.Run(context.Background(), job.Options{})
	fmt.Println(record.Status, warehouse.Table("stock").Rows(), err)
	// Output: WARNING [[A1 4]] <nil>
}

// A location of the host's own reads its own keys.
func ExampleSettings() {
	openVault := func(r definition.Remote) (source.Location, error) {
		fmt.Println(r.URL, r.Text("team"), r.Flag("archive", false))
		return &source.MemoryDir{}, nil
	}
	options := definition.Options{Locations: map[string]func(definition.Remote) (source.Location, error){"vault": openVault}}

	_, err := definition.Parse([]byte(`name: stock
location: {url: "vault://exports", team: buying, archiv: true}
destination: csv:out
files: [{name: stock.csv, loads: [{table: stock, mode: REPLACE}]}]
`), options)
	fmt.Println(err)
	// Output:
	// vault://exports buying false
	// line 2: a location at vault:// has no key "archiv": did you mean "archive"?
}

func ExampleError() {
	_, err := definition.Parse([]byte(`name: stock
location: inbox
destination: csv:out
files:
  - name: stock.csv
    optinal: true
    loads: [{table: stock, mode: replace}]
`), definition.Options{})
	fmt.Println(err)
	// Output:
	// line 6: a file has no key "optinal": did you mean "optional"?
	// line 7: mode cannot be "replace": did you mean "REPLACE"?
}

func ExampleInfer() {
	dir, err := os.MkdirTemp("", "flatfeed")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	rows := "ID;Branch;Day of birth;Paid\n1;00420;25/03/1990;1,50\n2;75001;01/02/1985;20\n"
	if err := os.WriteFile(filepath.Join(dir, "people.csv"), []byte(rows), 0o600); err != nil {
		log.Fatal(err)
	}

	proposal, err := definition.Infer(context.Background(), definition.Sample{Path: "people.csv"}, definition.Options{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(proposal.Text)
	// Output:
	// # Inferred from people.csv, rows read: 2.
	// name: people
	// location: "."
	// destination: "sqlite:people.db"
	//
	// tables:
	//   people:
	//     key: [id]  # no two rows of this file share it; make sure that none ever will
	//     columns:
	//       - {name: id, type: integer, leading_zeros: reject}
	//       # branch is text, since a number would lose its leading zeros.
	//       - {name: branch}
	//       - {name: day_of_birth, type: date}
	//       - {name: paid, type: decimal, precision: 15, scale: 2, leading_zeros: reject}
	//
	// files:
	//   - name: people.csv
	//     loads:
	//       - table: people
	//         mode: CREATE_ONLY  # once you are sure of the key, use CREATE_OR_UPDATE to update rows too
	//         columns:
	//           day_of_birth: {transform: [{date: dd/MM/yyyy}]}
	//           paid: {transform: [{number: {decimal: ","}}]}
}
