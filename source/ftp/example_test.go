package ftp_test

import (
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/source/ftp"
)

func ExampleOpen() {
	inbox, err := ftp.Open("ftps://loader:secret@files.example.com/inbox", ftp.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer inbox.Close()

	// It is ready to be a job's Location, and connects when the job runs.
	fmt.Println(inbox)
	// Output: ftps://loader@files.example.com/inbox
}
