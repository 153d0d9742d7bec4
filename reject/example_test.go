package reject_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// A reject file, once corrected, loads through the pipeline that made it.
func Example() {
	folder, err := os.MkdirTemp("", "rejects")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	p := etl.Pipeline{
		Source:  source.Text("id,name\n1,Ada\n2,\n"),
		Columns: []etl.Column{{Name: "id", Key: true}, {Name: "name", Required: true}},
		Mode:    etl.Replace,
		Sink:    new(sink.Memory),
		Rejects: reject.Dir(folder),
	}
	result, err := p.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(folder, result.RejectFiles[0]))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(strings.TrimPrefix(string(text), "\ufeff"))

	p.Source = source.Text(strings.Replace(string(text), "2,,", "2,Ben,", 1))
	result, err = p.Run(context.Background())
	fmt.Println(result.Counters, err)
	// Output:
	// id,name,reject_column,reject_reason,reject_line,reject_detail
	// 2,,name,MISSING_FIELD_VALUE,3,name: a value is required
	// read 1, created 1 <nil>
}
