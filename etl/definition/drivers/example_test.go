package drivers_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/definition/drivers"
	"github.com/flatfeed/flatfeed/etl/job"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "flatfeed")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "job.yaml")
	for name, content := range map[string]string{
		path: `{name: crm, location: ., destination: "sqlite:crm.db", files: [{name: people.csv, loads: [{table: people, mode: REPLACE}]}]}`,

		filepath.Join(dir, "people.csv"): "id,name\n1,Ada\n2,Ben\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			log.Fatal(err)
		}
	}

	set := drivers.New()
	defer set.Close()
	d, err := definition.Load(path, set.Options())
	if err != nil {
		log.Fatal(err)
	}
	record, err := d.Job.Run(ctx, job.Options{})

	fmt.Println(record.Files[0].Loads[0].Counters(), err)
	// Output: read 2, created 2 <nil>
}
