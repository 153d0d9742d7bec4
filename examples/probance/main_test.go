package main

func Example() {
	main()
	// Output:
	// customer_20240315.csv: read 2, created 1, rejected 1, now customer_20240315.csv.ok…
	//   loadingreject: 0
	//   checkschemareject: 0
	//   convertreject: 0
	//   filterrowreject: 1
	// customer_20240315-00.csv: read 1, created 1, now customer_20240315-00.csv.ok…
	// [[1 ada@mail.example] [2 ben@mail.example]]
}
