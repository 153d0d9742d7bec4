package s3_test

import (
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/source/s3"
)

func ExampleOpen() {
	inbox, err := s3.Open("s3://deliveries/crm", s3.Config{
		Region:     "eu-west-1",
		RoleARN:    "arn:aws:iam::123456789012:role/loader",
		ExternalID: "agreed-with-the-owner",
	})
	if err != nil {
		log.Fatal(err)
	}
	defer inbox.Close()

	// It is ready to be a job's Location, and connects when the job runs.
	fmt.Println(inbox)
	// Output: s3://deliveries/crm
}
