package azure_test

import (
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/source/azure"
)

func ExampleOpen() {
	inbox, err := azure.Open("azblob://deliveries/crm", azure.Config{Account: "acme"})
	if err != nil {
		log.Fatal(err)
	}
	defer inbox.Close()

	// It is ready to be a job's Location, and connects when the job runs.
	fmt.Println(inbox)
	// Output: azblob://deliveries/crm
}
