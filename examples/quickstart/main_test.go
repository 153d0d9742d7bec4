package main

func Example() {
	main()
	// Output:
	// Loading customers.csv:
	//    read 5, created 2, updated 1, rejected 2
	//    line 6, "cy at mail.example": E-mail: expected one email address by itself, such as name@example.com
	//    line 7, "31/02/1992": Date of birth: expected a real date, and the calendar has no such day
	// Loading the reject file, with its two cells corrected:
	//    read 2, created 2
}
