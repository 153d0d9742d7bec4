// Export prints a made-up customer export as CSV.
package main

import (
	"flag"
	"log"
	"os"

	"github.com/flatfeed/flatfeed/internal/test/sampledata"
)

func main() {
	var export sampledata.Export
	flag.Uint64Var(&export.Seed, "seed", 1, "which people")
	flag.IntVar(&export.Rows, "rows", 640_000, "how many")
	flag.BoolVar(&export.Later, "delta", false, "a later export of the same people")
	flag.Parse()
	if err := export.WriteCSV(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
