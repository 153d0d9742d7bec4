package source_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/flatfeed/flatfeed/source"
)

func ExampleMemoryDir() {
	var inbox source.MemoryDir
	inbox.Set("in/customers.csv", "id\n1\n", time.Date(2022, 8, 31, 2, 0, 0, 0, time.UTC))

	if err := inbox.Rename(context.Background(), "in/customers.csv", "done/customers.csv"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(inbox.Names())
	// Output: [done/customers.csv]
}
