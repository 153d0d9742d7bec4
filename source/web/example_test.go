package web_test

import (
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/web"
)

func ExampleOpen() {
	exports, err := web.Open("https://files.example.com/exports", web.Config{
		Headers: map[string]string{"Authorization": "Bearer secret"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer exports.Close()
	fmt.Println(exports, source.IsReadOnly(exports))
	// Output: https://files.example.com/exports true
}
