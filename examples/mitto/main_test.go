package main

func Example() {
	main()
	// Output:
	// customer_a.csv: SUCCESS, read 1, created 1
	// customer_b.csv: SUCCESS, read 1, created 1
	// customer_a.csv: SUCCESS, read 2, created 2, cleared 1
	// customer_b.csv: SKIPPED, read 0
	// [item sold __index__ __source__ __mtime__]
	// [rug 1 2 customer_b.csv 2021-01-04 09:00:00]
	// [lamp 3 2 customer_a.csv 2021-01-05 09:00:00]
	// [shelf 1 3 customer_a.csv 2021-01-05 09:00:00]
}
