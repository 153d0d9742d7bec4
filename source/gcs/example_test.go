package gcs_test

import (
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/source/gcs"
)

func ExampleOpen() {
	inbox, err := gcs.Open("gs://deliveries/crm", gcs.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer inbox.Close()
	fmt.Println(inbox)
	// Output: gs://deliveries/crm
}
