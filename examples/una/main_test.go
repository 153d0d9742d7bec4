package main

func Example() {
	main()
	// Output:
	// uploads/north/Budget_Q1.csv SUCCESS staging_north [[00420 100 Q1]]
	// uploads/south/Budget_Q1.csv SUCCESS staging_south [[00420 250 Q1]]
	// uploads/north/Budget_Q2.csv SUCCESS staging_north [[00420 120 Q2]]
	// uploads/south/Budget_Q2.csv FAILED staging_south [[00420 250 Q1]]
}
