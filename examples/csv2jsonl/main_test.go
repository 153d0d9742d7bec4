package main

import (
	"log"
	"os"
	"strings"
)

func Example() {
	if _, err := clean(strings.NewReader("Email;Country;Zip\nAda@Mail.Example;België;00420\n"), os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output: {"email":"ada@mail.example","country":"BE","zip":"00420","language":null}
}
