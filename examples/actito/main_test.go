package main

func Example() {
	main()
	// Output:
	// execution: WARNING
	// customers_20220831.csv: WARNING
	//   customers: read 2, created 1, rejected 1; stages {SUCCESS WARNING SUCCESS}
	//   line 3: INVALID_FIELD_VALUE in Date of birth: 31/02/1985
	// tickets_20220831.csv: WARNING
	//   tickets: read 2, created 1, rejected 1; stages {SUCCESS SUCCESS WARNING}
	//   line 3: UNKNOWN_REFERENCE in customer_id: 2
	// refunds_20220831.csv: MISSING
}
