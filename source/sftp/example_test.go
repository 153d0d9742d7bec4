package sftp_test

import (
	"fmt"
	"log"
	"time"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/sftp"
)

func ExampleOpen() {
	inbox, err := sftp.Open("sftp://loader:secret@files.example.com/~/inbox", sftp.Config{
		HostKey: "SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU",
		Retry:   source.Retry{Timeout: time.Minute},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer inbox.Close()

	// It is ready to be a job's Location, and connects when the job runs.
	fmt.Println(inbox)
	// Output: sftp://loader@files.example.com/~/inbox
}
